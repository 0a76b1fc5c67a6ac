//! Checking a password against a record of one layer, with the service's error for a wrong key.

use oprf_core::KeyId;
use oprf_core::{Output, redacted_debug};
use zeroize::ZeroizeOnDrop;

use super::{Error, LayeredAttempt, Record};
use crate::http::{self, ErrorKind};

/// A password on its way to being checked against a record with one layer.
/// [`LayeredAttempt`] checks any record.
pub struct Attempt(LayeredAttempt);

impl Attempt {
    /// Runs the record's inner hash on the password, so it blocks.
    ///
    /// # Errors
    /// [`Error::PasswordTooLong`] and [`Error::OutOfMemory`], and [`Error::Layered`] for a record
    /// that takes a [`LayeredAttempt`].
    pub fn new(password: &[u8], record: &Record) -> Result<Self, Error> {
        match record.key_ids() {
            [_] => LayeredAttempt::new(password, record).map(Self),
            _ => Err(Error::Layered),
        }
    }

    /// As [`LayeredAttempt::may_replace`].
    pub fn may_replace(&self) -> bool {
        self.0.may_replace()
    }

    /// The tag to evaluate under, as for [`Draft::tag`](super::Draft::tag).
    pub fn tag(&self) -> [u8; 32] {
        self.0.record.tag()
    }

    /// The secret input to evaluate.
    pub fn input(&self) -> &[u8] {
        &self.0.input
    }

    /// Compares the output of the key that `key_id` names with the record, in constant time.
    ///
    /// # Errors
    /// [`Error::WrongPassword`] if they differ, and [`Error::UnknownKey`] if that is not the
    /// record's key.
    pub fn finish(mut self, key_id: KeyId, output: &Output) -> Result<(), Error> {
        let needed = self.0.record.key_id();
        if key_id != needed {
            let message = format!("unknown key: the record needs the key {needed}, not {key_id}");
            return Err(http::Error::new(ErrorKind::UnknownKey, message).into());
        }
        self.0.answer(output);
        self.0.finish()
    }
}

impl ZeroizeOnDrop for Attempt {}

redacted_debug!(Attempt);
