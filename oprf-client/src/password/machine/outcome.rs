//! What jobs end in.

use crate::password::{Error, PadError, Record};

/// The password was right.
#[derive(Clone, Debug)]
pub struct Verified {
    pub(super) replacement: Option<Result<Record, Error>>,
    pub(super) is_cut: bool,
    pub(super) sent_receipt: bool,
}

/// What [`Policy::rewrap`](super::Policy::rewrap) made of a record.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Rewrapped {
    /// The record under the active key alone, with its length unchanged. Store it in place of the
    /// old one.
    Moved(Record),
    /// A record of format 1 or 2 under the active key too. Store it in place of the old one. Its
    /// logins still need its earlier keys.
    Layered(Record),
    /// It is under the active key already.
    AlreadyThere,
    /// It has format 1 or 2, and [`Record::MAX_LAYERS`] or no room within [`Record::MAX_LEN`]. Only
    /// its password can move it.
    Full,
    /// It was not moved: see [`PadError::MayBeExposed`].
    MayBeExposed,
    /// It was not moved, since its key is retired or destroyed.
    KeyRetired,
}

/// Why [`Policy::unwrap`](super::Policy::unwrap) gave no hash for a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NotUnwrapped {
    /// It has format 1 or 2, which keep no digest.
    #[error("{}", PadError::OlderFormat)]
    OlderFormat,
    /// See [`PadError::MayBeExposed`].
    #[error("{}", PadError::MayBeExposed)]
    MayBeExposed,
    /// Its key is retired or destroyed.
    #[error(
        "the record's key is retired or destroyed; bring the key back, or have its user set a new \
         password"
    )]
    KeyRetired,
}

impl Rewrapped {
    /// The record to store in place of the old one, if there is a new one.
    pub fn record(&self) -> Option<&Record> {
        match self {
            Self::Moved(record) | Self::Layered(record) => Some(record),
            _ => None,
        }
    }
}

impl Verified {
    /// The record to store in place of a plain hash, or of a record that is out of date.
    pub fn replacement(&self) -> Option<&Record> {
        self.replacement.as_ref()?.as_ref().ok()
    }

    /// Why an out-of-date record has no replacement. The login stands, and the next one tries again.
    ///
    /// [`Error::PasswordCut`] calls for a new password instead. It may come beside a replacement,
    /// which is then the same hash wrapped afresh.
    pub fn replacement_error(&self) -> Option<&Error> {
        static CUT: Error = Error::PasswordCut;
        match &self.replacement {
            Some(Err(error)) => Some(error),
            _ => self.is_cut.then_some(&CUT),
        }
    }

    /// Whether the server asked for a receipt, and so was shown that the password matched. An honest
    /// one asks only when a record is used often, so alert if most logins send one.
    pub fn sent_receipt(&self) -> bool {
        self.sent_receipt
    }
}
