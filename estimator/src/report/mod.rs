//! The answer to an estimate: named figures in sections, with warnings.

mod figure;
mod json;
mod table;

pub(crate) use figure::{Figure, Section, Unit, Value, round};

use crate::paper::{ERRATA, Erratum};
use crate::security::SPARSE_STD_DEV;
use crate::{Lwe, Options, ParameterSet};

/// The security level that the PRF aims at, in bits.
pub(crate) const TARGET_BITS: f64 = 128.0;

/// Every figure for one parameter set. `Display` gives a table, and `Serialize` the JSON.
#[derive(Clone, Debug)]
pub struct Report {
    set: ParameterSet,
    options: Options,
    sections: Vec<Section>,
    problems: Vec<(&'static str, Lwe)>,
    warnings: Vec<String>,
    /// Sections of the suite's report that this set's model lacks.
    not_modelled: &'static [&'static str],
}

/// A secret, and the LWE problem that hides it.
pub(crate) struct Secret {
    pub(crate) name: &'static str,
    pub(crate) label: &'static str,
    pub(crate) lwe: Lwe,
    /// How to make the problem harder.
    pub(crate) remedy: &'static str,
    /// The parameter that widens its noise, if there is one.
    pub(crate) noise_parameter: Option<&'static str>,
}

impl Report {
    /// A figure by its path in the JSON, such as `wire.request_bytes`.
    ///
    /// `None` if there is no such number, or the model has no value for it at these parameters.
    pub fn figure(&self, name: &str) -> Option<f64> {
        self.figures().find(|(path, _)| path == name)?.1.number()
    }

    /// What makes the set unsafe or a figure unsound, in a sentence or two each.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// A Sage script that puts each LWE problem to the lattice estimator (malb/lattice-estimator).
    pub fn lattice_estimator_script(&self) -> String {
        let mut script = "from estimator import *\nSLOW = ('arora-gb', 'bkw')\n".to_owned();
        for (name, lwe) in &self.problems {
            let problem = lwe.to_lattice_estimator();
            let skip = if lwe.has_narrow_noise() { "('bkw',)" } else { "SLOW" };
            script += &format!("print('{name}'); _ = LWE.estimate({problem}, deny_list={skip})\n");
        }
        script
    }

    pub(crate) fn new(set: ParameterSet, options: Options) -> Self {
        Self {
            set,
            options,
            sections: Vec::new(),
            problems: Vec::new(),
            warnings: Vec::new(),
            not_modelled: &[],
        }
    }

    pub(crate) fn set_not_modelled(&mut self, sections: &'static [&'static str]) {
        self.not_modelled = sections;
    }

    pub(crate) fn push(&mut self, section: Section) {
        self.sections.push(section);
    }

    pub(crate) fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    /// Adds the section on LWE security, with a warning for each secret below the target.
    pub(crate) fn push_security(&mut self, secrets: impl IntoIterator<Item = Secret>) {
        let mut section =
            Section::new("security", "LWE security (classical gates, MATZOV's costs)");
        let mut least = f64::INFINITY;
        for Secret { name, label, lwe, remedy, noise_parameter } in secrets {
            let security = lwe.security();
            let (primal, dual) = (security.primal_bits(), security.dual_hybrid_bits());
            let bits = round(security.bits(), 1);
            let linearised = security.linearisation_bits();
            let mut remark = format!("{}: primal {primal:.1}, dual hybrid {dual:.1}", lwe.shape());
            if let Some(linearised) = linearised.filter(|&bits| bits < primal.min(dual)) {
                remark += &format!(", linearisation {linearised:.1}");
            }
            section.push(Figure::new(name, label, bits, Unit::Bits).remark(remark));
            for (attack, bits) in [
                ("primal", Some(primal)),
                ("dual_hybrid", Some(dual)),
                ("linearisation", linearised),
            ] {
                let (key, label) = (format!("{name}_{attack}"), format!("{label}, {attack}"));
                section.push(Figure::new(&key, label, bits, Unit::Bits).data_only());
            }
            let widen = noise_parameter.map_or(remedy.to_owned(), |name| format!("raise {name}"));
            if let Some(bits) = linearised.filter(|&bits| round(bits, 1) < TARGET_BITS) {
                self.warn(format!(
                    "{label} has noise so narrow that linearisation (Arora-Ge) finds it in about \
                     2^{bits:.1} steps, below 2^{TARGET_BITS}: {widen}. A larger dimension helps little."
                ));
            }
            let lattice = round(primal.min(dual), 1);
            if lattice < TARGET_BITS {
                self.warn(format!(
                    "{label} has about {lattice:.1} bits of LWE security against lattice attacks, \
                     below {TARGET_BITS}: {remedy}."
                ));
            }
            if lwe.has_sparse_noise() {
                self.warn(format!(
                    "{label} has noise of deviation below {SPARSE_STD_DEV}, which is mostly zeros. \
                     Guessing them is not modelled, so its security is overrated: {widen}."
                ));
            }
            least = least.min(bits);
            self.problems.push((name, lwe));
        }
        section.push(Figure::new("least", "Weakest secret", least, Unit::Bits));
        self.push(section);
    }

    /// Each figure with its path.
    pub(crate) fn figures(&self) -> impl Iterator<Item = (String, &Figure)> {
        self.sections.iter().flat_map(|section| {
            section.figures.iter().map(|figure| (format!("{}.{}", section.key, figure.key), figure))
        })
    }

    /// The paths of the figures that are numbers wherever they have a value.
    pub(crate) fn numeric_figures(&self) -> impl Iterator<Item = String> {
        self.figures().filter(|(_, f)| !matches!(f.unit, Unit::List)).map(|(path, _)| path)
    }

    /// The errata that bear on this report, each with the paths of the figures that it affects.
    fn errata(&self) -> impl Iterator<Item = (&'static Erratum, Vec<String>)> {
        ERRATA.iter().filter_map(|erratum| {
            let affected = self.figures().filter(|(_, f)| f.errata.contains(&erratum.number));
            let paths: Vec<_> = affected.map(|(path, _)| path).collect();
            (!paths.is_empty()).then_some((erratum, paths))
        })
    }
}
