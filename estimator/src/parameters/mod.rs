//! Parameter sets: the built-in ones, and changes to them.

pub(crate) mod file;

use std::str::FromStr;

use crate::error::{Error, excerpt};
use crate::field::Field;
use crate::models::linear::Linear;
use crate::models::paper::{Paper, Scheme};
use crate::models::tfhe::Suite;
use crate::preset::Preset;

impl Preset {
    fn fields(self) -> &'static [Field] {
        match self {
            Self::Default => Suite::FIELDS,
            Self::Linear => Linear::FIELDS,
            Self::PaperOprf | Self::PaperVoprf => Paper::FIELDS,
        }
    }
}

impl FromStr for Preset {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        if name.trim().eq_ignore_ascii_case("tfhe") {
            return Ok(Self::Default);
        }
        let found = Self::ALL.into_iter().find(|set| set.name().eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| Error::unknown("set", name, &Self::ALL.map(Self::name)))
    }
}

/// Values for every parameter of a [`Preset`], each within its range.
#[derive(Clone, Debug, PartialEq)]
pub struct ParameterSet {
    preset: Preset,
    values: Values,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Values {
    Tfhe(Box<Suite>),
    Linear(Box<Linear>),
    Paper(Paper, Scheme),
}

impl ParameterSet {
    /// The preset's own values.
    pub fn new(preset: Preset) -> Self {
        let values = match preset {
            Preset::Default => Values::Tfhe(Box::new(Suite::shipped())),
            Preset::Linear => Values::Linear(Box::new(Linear::shipped())),
            Preset::PaperOprf => Values::Paper(Paper::OPRF, Scheme::Oprf),
            Preset::PaperVoprf => Values::Paper(Paper::VOPRF, Scheme::Voprf),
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
        let (index, field) = self.field(name, &[])?;
        let mut values = match &mut self.values {
            Values::Tfhe(suite) => suite.values_mut(),
            Values::Linear(suite) => suite.values_mut(),
            Values::Paper(paper, _) => paper.values_mut(),
        };
        *values[index] = field.domain.check(name, value)?;
        Ok(())
    }

    pub(crate) fn values(&self) -> &Values {
        &self.values
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (&'static Field, f64)> + use<> {
        self.preset.fields().iter().zip(match &self.values {
            Values::Tfhe(suite) => suite.values(),
            Values::Linear(suite) => suite.values(),
            Values::Paper(paper, _) => paper.values(),
        })
    }

    /// The parameters that differ from the preset's.
    pub(crate) fn changes(&self) -> impl Iterator<Item = (&'static Field, f64)> + use<> {
        let pairs = self.entries().zip(Self::new(self.preset).entries());
        pairs.filter(|(ours, preset)| ours.1 != preset.1).map(|(ours, _)| ours)
    }

    /// `others` are further names that the caller accepts, and that a misspelling may have meant.
    pub(crate) fn field(
        &self,
        name: &str,
        others: &[&str],
    ) -> Result<(usize, &'static Field), Error> {
        let find = |set: Preset| set.fields().iter().enumerate().find(|(_, f)| f.name == name);
        find(self.preset).ok_or_else(|| {
            if let Some(other) = Preset::ALL.into_iter().find(|&set| find(set).is_some()) {
                let hint = format!("it belongs to the set {other}, not to {}", self.preset);
                return Error::UnknownName { kind: "parameter", name: excerpt(name), hint };
            }
            let mut known: Vec<&str> =
                self.preset.fields().iter().map(|field| field.name).collect();
            known.extend(others);
            Error::unknown("parameter", name, &known)
        })
    }
}
