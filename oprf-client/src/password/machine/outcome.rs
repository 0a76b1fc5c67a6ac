//! What jobs end in.

use crate::password::{Error, Record};

/// The password was right.
#[derive(Clone, Debug)]
pub struct Verified {
    pub(super) replacement: Option<Result<Record, Error>>,
    pub(super) is_cut: bool,
}

/// What [`Policy::rewrap`](super::Policy::rewrap) made of a record.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Rewrapped {
    /// The record under the active key too. Store it in place of the old one.
    Layered(Record),
    /// It is under the active key already.
    AlreadyThere,
    /// It has [`Record::MAX_LAYERS`], or would pass [`Record::MAX_LEN`]. Only its password can move it.
    Full,
}

impl Verified {
    /// The record to store in place of a plain hash, or of a record that is out of date.
    pub fn replacement(&self) -> Option<&Record> {
        self.replacement.as_ref()?.as_ref().ok()
    }

    /// Why an out-of-date record has no replacement. The login stands, and the next one tries again.
    ///
    /// [`Error::PasswordCut`] calls for a new password instead. For a plain hash it comes beside a
    /// replacement, which is that hash wrapped.
    pub fn replacement_error(&self) -> Option<&Error> {
        static CUT: Error = Error::PasswordCut;
        match &self.replacement {
            Some(Err(error)) => Some(error),
            _ => self.is_cut.then_some(&CUT),
        }
    }
}
