//! How frameworks want a record to begin.

pub(super) const SPRING_LABEL: &str = "{dmoprf}";

/// How a table spells its records. [`Record`](super::Record)'s `parse` reads each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RecordForm {
    /// `$dmoprf$…`
    #[default]
    Plain,
    /// `dmoprf$…`
    Django,
    /// `{dmoprf}$dmoprf$…`, for Spring Security's `DelegatingPasswordEncoder`.
    Spring,
}

impl RecordForm {
    /// The form that a stored record has.
    pub fn of(record: &str) -> Self {
        match record.trim_ascii_start() {
            text if text.starts_with(SPRING_LABEL) => Self::Spring,
            text if text.starts_with("dmoprf$") => Self::Django,
            _ => Self::Plain,
        }
    }

    /// The characters, in this form, of a record that has `record_len` in the plain one.
    pub fn len(self, record_len: usize) -> usize {
        match self {
            Self::Plain => record_len,
            Self::Django => record_len.saturating_sub("$".len()),
            Self::Spring => record_len + SPRING_LABEL.len(),
        }
    }
}
