//! What a model finds: named figures in sections, with warnings.

use super::figure::Figure;
use super::lwe::Lwe;

#[derive(Clone, Debug, Default)]
pub(crate) struct Findings {
    pub(crate) sections: Vec<Section>,
    /// The LWE problem of each secret, by its name.
    pub(crate) problems: Vec<(&'static str, Lwe)>,
    pub(crate) warnings: Vec<String>,
    /// Sections of the tfhe suite's findings that this model lacks.
    pub(crate) not_modelled: &'static [&'static str],
}

#[derive(Clone, Debug)]
pub(crate) struct Section {
    pub(crate) key: &'static str,
    pub(crate) title: String,
    pub(crate) figures: Vec<Figure>,
}

impl Findings {
    /// Begins the section that the next figures go into.
    pub(crate) fn section(&mut self, key: &'static str, title: impl Into<String>) {
        self.sections.push(Section { key, title: title.into(), figures: Vec::new() });
    }

    pub(crate) fn push(&mut self, figure: Figure) {
        self.sections.last_mut().expect("a model begins a section first").figures.push(figure);
    }

    pub(crate) fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    /// The number at a path such as `wire.request_bytes`.
    pub(crate) fn figure(&self, name: &str) -> Option<f64> {
        self.figures().find(|(path, _)| path == name)?.1.number()
    }

    /// Each figure with its path.
    pub(crate) fn figures(&self) -> impl Iterator<Item = (String, &Figure)> {
        self.sections.iter().flat_map(|section| {
            section.figures.iter().map(|figure| (format!("{}.{}", section.key, figure.key), figure))
        })
    }
}
