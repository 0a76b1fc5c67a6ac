//! What can be wrong with a question put to the estimator.

use crate::preset::Preset;

/// A fault in the parameters, the options or a sweep. Each message names the culprit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A value is not a number, is out of range, or contradicts another.
    #[error("`{name}` is {value}, but must be {expected}")]
    #[non_exhaustive]
    InvalidValue {
        /// The parameter or option.
        name: String,
        /// The value, as text.
        value: String,
        /// What would be accepted.
        expected: String,
    },
    /// No set, parameter or figure has this name.
    #[error("unknown {kind} {name:?}; {hint}")]
    #[non_exhaustive]
    UnknownName {
        /// What was being named.
        kind: &'static str,
        /// The name, cut short if it is long.
        name: String,
        /// What to write instead.
        hint: String,
    },
    /// A file that stands for a whole set lacks parameters.
    #[error("missing {}; add what is missing, or name the set that supplies it", names.join(", "))]
    #[non_exhaustive]
    MissingParameters {
        /// The parameters.
        names: Vec<&'static str>,
        /// The set that has them.
        preset: Preset,
    },
    /// A file has this parameter of the paper, whose two sets have the same keys, and names no set.
    #[error("`{0}` belongs to the paper's sets; name one")]
    UnnamedPaperSet(String),
    /// A file has no keys.
    #[error("no parameters")]
    EmptyFile,
    /// A parameter file cannot be read as one.
    #[error("{reason}")]
    #[non_exhaustive]
    InvalidFile {
        /// What is wrong, and where.
        reason: String,
    },
}

impl Error {
    pub(crate) fn invalid(name: &str, value: impl ToString, expected: impl ToString) -> Self {
        let value = excerpt(&value.to_string());
        Self::InvalidValue { name: name.to_owned(), value, expected: expected.to_string() }
    }

    /// Refuses a value that exceeds another. Each comes with its name.
    pub(crate) fn unless_at_most(
        (name, value): (&str, f64),
        (limit_name, limit): (&str, f64),
    ) -> Result<(), Self> {
        match value <= limit {
            true => Ok(()),
            false => Err(Self::invalid(name, value, format!("at most `{limit_name}`, {limit}"))),
        }
    }

    pub(crate) fn file(reason: impl ToString) -> Self {
        Self::InvalidFile { reason: reason.to_string() }
    }

    /// Suggests the nearest of the `known` names, or lists them all.
    pub(crate) fn unknown(kind: &'static str, name: &str, known: &[&str]) -> Self {
        let name = excerpt(name);
        let lowercase = name.to_lowercase();
        let nearest = known
            .iter()
            .map(|known| (strsim::normalized_damerau_levenshtein(&lowercase, known), known))
            .max_by(|a, b| a.0.total_cmp(&b.0));
        let hint = match nearest {
            Some((likeness, nearest)) if likeness >= 0.6 => format!("did you mean `{nearest}`?"),
            _ => format!("choose from {}", known.join(", ")),
        };
        Self::UnknownName { kind, name, hint }
    }
}

/// Keeps a message short whatever the user wrote.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
