//! The PRF's key.

use rand_core::CryptoRng;
use zeroize::{ZeroizeOnDrop, Zeroizing};

use crate::codec::{self, Kind, Reader};
use crate::labels::DomainLabel;
use crate::prf::{self, Field, TagKey};
use crate::{Error, KeyId, Output, Seed, Tenant};

/// The PRF's key, which serves every suite. Each output depends on it, so losing it loses whatever
/// was derived from them.
#[derive(Clone, ZeroizeOnDrop)]
pub struct ServerKey(Seed);

impl ServerKey {
    /// Draws a new key.
    pub fn new<R: CryptoRng + ?Sized>(rng: &mut R) -> Self {
        Self(Seed::random(rng))
    }

    /// Takes a uniformly random seed as the key.
    pub fn new_from_seed(seed: &[u8; 32]) -> Self {
        Self(Seed(*seed))
    }

    /// The id under which `tenant` knows this key.
    pub fn id(&self, tenant: &Tenant) -> KeyId {
        KeyId::derive(self.expose_seed(), tenant)
    }

    /// The PRF in the clear: the output that a client gets for this tag and input.
    ///
    /// # Errors
    ///
    /// [`Error::TooLong`].
    pub fn evaluate(&self, tag: &[u8], input: &[u8]) -> Result<Output, Error> {
        Ok(prf::evaluate(self.expose_seed(), Field::new("tag", tag)?, Field::new("input", input)?))
    }

    /// The key for one tag, which a suite's evaluator applies.
    ///
    /// # Errors
    ///
    /// [`Error::TooLong`].
    pub fn tag_key(&self, tag: &[u8]) -> Result<TagKey, Error> {
        Ok(TagKey::derive(self.expose_seed(), Field::new("tag", tag)?))
    }

    /// An evaluator's randomness for one operation, [hedged](Seed::hedged) with this key.
    pub fn coins<R: CryptoRng + ?Sized>(
        &self,
        label: DomainLabel,
        operation: &[Field<'_>],
        rng: &mut R,
    ) -> Seed {
        Seed::hedged(label, self.expose_seed().into(), operation, rng)
    }

    /// The secret itself, for a store that seals it.
    pub fn expose_seed(&self) -> &[u8; 32] {
        &self.0.0
    }

    /// Encodes the key. The bytes are secret.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        codec::encode_secret(Kind::ServerKey, &[self.expose_seed()])
    }

    /// Decodes a saved key.
    ///
    /// # Errors
    ///
    /// Anything but one whole, undamaged server key of a known version and suite is refused.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader = Reader::open(Kind::ServerKey, bytes)?;
        let seed = reader.array()?;
        reader.finish_secret()?;
        Ok(Self::new_from_seed(seed))
    }
}

crate::redacted_debug!(ServerKey);
crate::serde_as_bytes!(ServerKey);
