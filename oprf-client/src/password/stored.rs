//! Whatever a table holds for a password.

use std::str::FromStr;

use super::record::NONCE_LEN;
use super::{Apart, ExistingHash, FormatError, HashFormat, Record};

/// A record, or a plain hash that is not wrapped yet. Read it with `parse`, which ignores space
/// round it, such as a `CHAR` column adds.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the types say it")]
pub enum Stored {
    Record(Record),
    Hash(ExistingHash),
}

impl Stored {
    /// As `parse`, with the format of any hash whose text does not say what it is.
    ///
    /// # Errors
    /// If it is neither a sound record nor a hash that [`ExistingHash::read`] takes.
    pub fn read(text: &str, format: Option<HashFormat>) -> Result<Self, FormatError> {
        match text.trim_ascii().parse() {
            Err(FormatError::NotARecord | FormatError::NotWrapped) => {
                match ExistingHash::read(text, format, Apart::default()) {
                    Err(FormatError::UnsupportedHash) => Err(FormatError::Unrecognised),
                    hash => hash.map(Self::Hash),
                }
            }
            record => record.map(Self::Record),
        }
    }

    /// A record that takes as long to check as this does, for an unknown user to imitate.
    pub fn stand_in(&self) -> Record {
        match self {
            Self::Record(record) => record.clone(),
            Self::Hash(hash) => {
                Record::new([0; 8].into(), hash.inner.clone(), &[0; NONCE_LEN], &[0; 32])
            }
        }
    }
}

impl FromStr for Stored {
    type Err = FormatError;

    fn from_str(text: &str) -> Result<Self, FormatError> {
        Self::read(text, None)
    }
}
