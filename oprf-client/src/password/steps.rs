//! Making and checking a record, around one evaluation that the caller obtains.

use oprf_core::rand_core::CryptoRng;
use oprf_core::service::KeyId;
use oprf_core::{Output, redacted_debug};
use zeroize::{ZeroizeOnDrop, Zeroizing};

use super::formats::argon2;
use super::inner::InnerHash;
use super::query::{input_of, tag_of};
use super::record::NONCE_LEN;
use super::{Costs, Error, ExistingHash, LayeredAttempt, Record};
use crate::http::{self, ErrorKind};

/// A record that still lacks the PRF's output on [`tag`](Self::tag) and [`input`](Self::input).
pub struct Draft {
    inner: InnerHash,
    nonce: [u8; NONCE_LEN],
    input: Zeroizing<Vec<u8>>,
}

impl Draft {
    /// Starts a record for a password. This runs Argon2id, so it blocks.
    ///
    /// # Errors
    /// [`Error::PasswordTooLong`] and [`Error::OutOfMemory`].
    pub fn new(password: &[u8], costs: Costs, rng: &mut impl CryptoRng) -> Result<Self, Error> {
        let mut salt = [0; argon2::SALT_LEN];
        rng.fill_bytes(&mut salt);
        let inner = argon2::native(costs, &salt);
        let (digest, _) = inner.digest(password)?;
        Ok(Self::of_digest(inner, &digest, rng))
    }

    /// Starts a record that accepts the password of an existing hash.
    pub fn wrap(hash: &ExistingHash, rng: &mut impl CryptoRng) -> Self {
        Self::of_digest(hash.inner.clone(), &hash.digest, rng)
    }

    /// The tag to evaluate under. A bare `OprfServer` needs it framed by `Tenant::prf_tag`.
    pub fn tag(&self) -> [u8; 32] {
        tag_of(&self.nonce)
    }

    /// The secret input to evaluate.
    pub fn input(&self) -> &[u8] {
        &self.input
    }

    /// Completes the record with the output of the key that `key_id` names.
    pub fn finish(self, key_id: KeyId, output: &Output) -> Record {
        Record::new(key_id, self.inner, &self.nonce, output.as_bytes())
    }

    fn of_digest(inner: InnerHash, digest: &[u8], rng: &mut impl CryptoRng) -> Self {
        let mut nonce = [0; NONCE_LEN];
        rng.fill_bytes(&mut nonce);
        Self { inner, nonce, input: input_of(&nonce, digest) }
    }
}

/// A password on its way to being checked against a record with one layer.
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

    /// Whether, after a match, a new record of this password may replace the old one.
    ///
    /// It may not if a wrapped hash ignored a NUL and what follows it, or the spaces around the
    /// password. The match may then be another password's, and the owner would be locked out.
    pub fn may_replace(&self) -> bool {
        self.0.may_replace()
    }

    /// The tag to evaluate under, as for [`Draft::tag`].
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

impl ZeroizeOnDrop for Draft {}
impl ZeroizeOnDrop for Attempt {}

redacted_debug!(Draft);
redacted_debug!(Attempt);

#[cfg(test)]
mod tests {
    use zeroize::Zeroize;

    use super::*;

    #[test]
    fn digests_lie_only_in_buffers_that_wipe_on_drop() {
        fn wiped(secret: &mut (impl Zeroize + ZeroizeOnDrop + AsRef<[u8]>)) -> bool {
            assert!(!secret.as_ref().is_empty());
            secret.zeroize();
            secret.as_ref().is_empty()
        }
        let costs = Costs::new(8, 1, 1).unwrap();
        let record = Record::dummy(&[0; 32], b"", [0; 8].into(), costs);
        assert!(wiped(&mut record.fields.inner.digest(b"pw").unwrap().0));
        assert!(wiped(&mut Attempt::new(b"pw", &record).unwrap().0.input));
        assert!(wiped(&mut Draft::new(b"pw", costs, &mut rand::rng()).unwrap().input));
    }
}
