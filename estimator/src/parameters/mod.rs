//! Parameter sets: the built-in ones, and changes to them.

pub(crate) mod file;

use std::str::FromStr;

use crate::error::{Error, excerpt};
use crate::models::linear::LinearParameters;
use crate::models::paper::PaperParameters;
use crate::models::tfhe::TfheParameters;
use crate::parameter_spec::ParameterSpec;
use crate::preset::Preset;

impl Preset {
    fn specs(self) -> &'static [ParameterSpec] {
        match self {
            Self::Tfhe => TfheParameters::SPECS,
            Self::Linear => LinearParameters::SPECS,
            Self::PaperOprf | Self::PaperVoprf => PaperParameters::SPECS,
        }
    }
}

impl FromStr for Preset {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        // Saved parameter files have this name too.
        if name.trim().eq_ignore_ascii_case("default") {
            return Ok(Self::Tfhe);
        }
        let found = Self::ALL.into_iter().find(|set| set.name().eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| Error::unknown("set", name, &Self::ALL.map(Self::name)))
    }
}

/// Values for every parameter of a [`Preset`], each within its range.
#[derive(Clone, Debug, PartialEq)]
pub struct ParameterSet {
    preset: Preset,
    /// In the order of the preset's specs.
    pub(crate) values: Vec<f64>,
}

impl ParameterSet {
    /// The preset's own values.
    pub fn new(preset: Preset) -> Self {
        let values = match preset {
            Preset::Tfhe => TfheParameters::default().values(),
            Preset::Linear => LinearParameters::shipped().values(),
            Preset::PaperOprf => PaperParameters::default().values(),
            Preset::PaperVoprf => PaperParameters::voprf().values(),
        };
        Self { preset, values }
    }

    /// The preset that this set started from.
    pub fn preset(&self) -> Preset {
        self.preset
    }

    /// Changes one parameter.
    ///
    /// # Errors
    /// If the set has no such parameter, or the value is out of its range.
    pub fn set(&mut self, name: &str, value: f64) -> Result<(), Error> {
        let (index, spec) = self.spec(name, &[])?;
        self.values[index] = spec.domain.check(name, value)?;
        Ok(())
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (&'static ParameterSpec, f64)> + use<> {
        self.preset.specs().iter().zip(self.values.clone())
    }

    /// The parameters that differ from the preset's.
    pub(crate) fn changes(&self) -> impl Iterator<Item = (&'static ParameterSpec, f64)> + use<> {
        let pairs = self.entries().zip(Self::new(self.preset).entries());
        pairs.filter(|(ours, preset)| ours.1 != preset.1).map(|(ours, _)| ours)
    }

    /// `others` are further names that the caller accepts, and that a misspelling may have meant.
    pub(crate) fn spec(
        &self,
        name: &str,
        others: &[&str],
    ) -> Result<(usize, &'static ParameterSpec), Error> {
        let find = |set: Preset| set.specs().iter().enumerate().find(|(_, f)| f.name == name);
        find(self.preset).ok_or_else(|| {
            if let Some(other) = Preset::ALL.into_iter().find(|&set| find(set).is_some()) {
                let hint = format!("it belongs to the set {other}, not to {}", self.preset);
                return Error::UnknownName { kind: "parameter", name: excerpt(name), hint };
            }
            let mut known: Vec<&str> = self.preset.specs().iter().map(|spec| spec.name).collect();
            known.extend(others);
            Error::unknown("parameter", name, &known)
        })
    }
}
