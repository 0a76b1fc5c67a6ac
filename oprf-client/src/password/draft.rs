//! Making a record of format 2, around one evaluation that the caller obtains.

use oprf_core::KeyId;
use oprf_core::rand_core::CryptoRng;
use oprf_core::{Output, redacted_debug};
use zeroize::{ZeroizeOnDrop, Zeroizing};

use super::formats::argon2;
use super::inner::InnerHash;
use super::query::{input_of, tag_of};
use super::record::NONCE_LEN;
use super::{Costs, Error, ExistingHash, Record};

/// A record of format 2 that still lacks the PRF's output on [`tag`](Self::tag) and
/// [`input`](Self::input).
///
/// It is for a server that only evaluates. Such a record can never leave its key or give its hash
/// back, so where the server issues pads, use a [`PadDraft`](super::PadDraft).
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
        let inner = argon2::native(&argon2::NATIVE, costs, &salt);
        let (digest, _) = inner.digest(password)?;
        Ok(Self::of_digest(inner, &digest, rng))
    }

    /// Starts a record that accepts the password of an existing hash.
    pub fn wrap(hash: &ExistingHash, rng: &mut impl CryptoRng) -> Self {
        Self::of_digest(hash.inner.clone(), &hash.digest, rng)
    }

    /// The tag to evaluate under. The service adds the tenant to it. With any other server, do that
    /// yourself, by [`Tenant::prf_tag`](super::Tenant::prf_tag).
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

impl ZeroizeOnDrop for Draft {}

redacted_debug!(Draft);
