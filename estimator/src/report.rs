//! The answer to an estimate: what was asked, and what the set's model found.

use crate::error::Error;
use crate::models::figure::Unit;
use crate::models::findings::Findings;
use crate::models::paper::{self, ERRATA, Erratum, PaperScheme};
use crate::models::{linear, tfhe};
use crate::options::Options;
use crate::parameters::ParameterSet;
use crate::preset::Preset;

/// Works out every figure for a parameter set. An unsafe set gets [warnings](Report::warnings).
///
/// # Errors
/// If an option is out of range, or parameters contradict each other.
pub fn estimate(set: &ParameterSet, options: &Options) -> Result<Report, Error> {
    options.check(set.preset())?;
    let mut findings = Findings::default();
    let values = &set.values;
    match set.preset() {
        Preset::Tfhe => tfhe::fill(&mut findings, values, options)?,
        Preset::Linear => linear::fill(&mut findings, values, options)?,
        Preset::PaperOprf => paper::fill(&mut findings, values, PaperScheme::Oprf, options)?,
        Preset::PaperVoprf => paper::fill(&mut findings, values, PaperScheme::Voprf, options)?,
    }
    Ok(Report { set: set.clone(), options: *options, findings })
}

/// Every figure for one parameter set. `Display` gives a table, and `Serialize` the JSON.
#[derive(Clone, Debug)]
pub struct Report {
    pub(crate) set: ParameterSet,
    pub(crate) options: Options,
    pub(crate) findings: Findings,
}

impl Report {
    /// A figure by its path in the JSON, such as `wire.request_bytes`.
    ///
    /// `None` if there is no such number, or the model has no value for it at these parameters.
    pub fn figure(&self, name: &str) -> Option<f64> {
        self.findings.figure(name)
    }

    /// What makes the set unsafe or a figure unsound, in a sentence or two each.
    pub fn warnings(&self) -> &[String] {
        &self.findings.warnings
    }

    /// The paths of the figures that are numbers wherever they have a value.
    pub(crate) fn numeric_figures(&self) -> impl Iterator<Item = String> {
        self.findings.figures().filter(|(_, f)| !matches!(f.unit, Unit::List)).map(|(path, _)| path)
    }

    /// The errata that bear on this report, each with the paths of the figures that it affects.
    pub(crate) fn errata(&self) -> impl Iterator<Item = (&'static Erratum, Vec<String>)> {
        ERRATA.iter().filter_map(|erratum| {
            let affected =
                self.findings.figures().filter(|(_, f)| f.errata.contains(&erratum.number));
            let paths: Vec<_> = affected.map(|(path, _)| path).collect();
            (!paths.is_empty()).then_some((erratum, paths))
        })
    }
}
