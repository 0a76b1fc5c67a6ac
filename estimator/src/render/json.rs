//! A report as data, with its keys in the order of the table.

use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::models::figure::FigureValue;
use crate::parameter_spec::Number;
use crate::report::Report;

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("set", self.set.preset().name())?;
        let parameters = self.set.entries().map(|(spec, value)| (spec.name, Number(value)));
        map.serialize_entry("parameters", &Object(parameters.collect()))?;
        map.serialize_entry("batch", &self.options.batch)?;
        map.serialize_entry("evaluations", &self.options.evaluations)?;
        map.serialize_entry("corrected", &self.options.corrected)?;
        for section in &self.findings.sections {
            let figures = section.figures.iter().map(|figure| (&*figure.key, &figure.value));
            map.serialize_entry(section.key, &Object(figures.collect()))?;
        }
        let errata = self.errata().map(|(erratum, affects)| ErratumEntry {
            number: erratum.number,
            summary: erratum.summary,
            mended: self.options.corrected && erratum.in_script,
            affects,
        });
        map.serialize_entry("errata", &errata.collect::<Vec<_>>())?;
        map.serialize_entry("not_modelled", self.findings.not_modelled)?;
        map.serialize_entry("warnings", &self.findings.warnings)?;
        map.serialize_entry("lattice_estimator", &self.lattice_estimator_script())?;
        map.end()
    }
}

impl Serialize for FigureValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Number(number) => Number(*number).serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Missing => serializer.serialize_none(),
        }
    }
}

#[derive(serde::Serialize)]
struct ErratumEntry {
    number: u8,
    summary: &'static str,
    mended: bool,
    affects: Vec<String>,
}

struct Object<'a, T>(Vec<(&'a str, T)>);

impl<T: Serialize> Serialize for Object<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}
