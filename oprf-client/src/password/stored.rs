//! Whatever a table holds for a password.

use std::str::FromStr;

use super::record::NONCE_LEN;
use super::{ExistingHash, FormatError, Record};

/// A record, or a plain hash that is not wrapped yet. Read it with `parse`.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the types say it")]
pub enum Stored {
    Record(Record),
    Hash(ExistingHash),
}

impl Stored {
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
        match text.parse() {
            Err(FormatError::NotARecord | FormatError::NotWrapped) => match text.parse() {
                Err(FormatError::UnsupportedHash) => Err(FormatError::Unrecognised),
                hash => hash.map(Self::Hash),
            },
            record => record.map(Self::Record),
        }
    }
}
