//! The PRF key, and evaluation with it.

use std::ops::ControlFlow;

use oprf_core::internal::Seed;
use oprf_core::internal::codec::{self, Kind, Reader};
use oprf_core::internal::evaluator::Coins;
use oprf_core::internal::prf::{self, Field, TagKey};
use oprf_core::rand_core::CryptoRng;
use oprf_core::{Error, Output, Response};
use zeroize::{ZeroizeOnDrop, Zeroizing};

use crate::{LoadedKey, VerifiedRequest};

/// The PRF's key. Every output depends on it, so losing it loses whatever was derived from them.
#[derive(Clone, ZeroizeOnDrop)]
pub struct OprfServer {
    pub(crate) seed: Seed,
}

impl OprfServer {
    /// Draws a new key.
    pub fn new<R: CryptoRng + ?Sized>(rng: &mut R) -> Self {
        Self { seed: Seed::random(rng) }
    }

    /// Takes a uniformly random seed as the key.
    pub fn new_from_seed(seed: &[u8; 32]) -> Self {
        Self { seed: Seed(*seed) }
    }

    /// The PRF in the clear: the output that a client gets for this tag and input.
    ///
    /// # Errors
    ///
    /// [`Error::TooLong`].
    pub fn evaluate(&self, tag: &[u8], input: &[u8]) -> Result<Output, Error> {
        Ok(prf::evaluate(&self.seed.0, Field::new("tag", tag)?, Field::new("input", input)?))
    }

    /// Answers a request. Each of its inputs costs about a second of processor time.
    ///
    /// # Errors
    ///
    /// [`Error::WrongKey`] if the request was verified under another key.
    pub fn blind_evaluate<R: CryptoRng + ?Sized>(
        &self,
        key: &LoadedKey,
        request: &VerifiedRequest,
        rng: &mut R,
    ) -> Result<Response, Error> {
        self.batch_blind_evaluate(key, request, rng, |_| ControlFlow::Continue(()))
    }

    /// Answers a request, and before each input tells `progress` how many are done.
    ///
    /// # Errors
    ///
    /// Those of [`Self::blind_evaluate`], or [`Error::Cancelled`] once `progress` breaks.
    pub fn batch_blind_evaluate<R: CryptoRng + ?Sized>(
        &self,
        key: &LoadedKey,
        request: &VerifiedRequest,
        rng: &mut R,
        mut progress: impl FnMut(usize) -> ControlFlow<()>,
    ) -> Result<Response, Error> {
        let VerifiedRequest { request, tags, binding } = request;
        if request.key_fingerprint() != key.fingerprint() {
            return Err(Error::WrongKey {
                expected: key.fingerprint(),
                found: request.key_fingerprint(),
            });
        }
        let rng = &mut self.seed.hedged_rng(&[binding.into()], rng);
        let mut outputs = Vec::with_capacity(tags.len());
        for (input, tag) in request.inputs().iter().zip(tags) {
            if progress(outputs.len()).is_break() {
                return Err(Error::Cancelled);
            }
            let tag_key = TagKey::derive(&self.seed.0, Field::new("tag", tag)?);
            outputs.push(key.evaluator.evaluate(&tag_key, input, Coins::random(rng), &mut |_| ()));
        }
        Response::from_outputs(*binding, outputs)
    }

    /// Encodes the key. The bytes are secret.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        codec::encode_secret(Kind::ServerKey, &[&self.seed.0])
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

oprf_core::redacted_debug!(OprfServer);
oprf_core::serde_as_bytes!(OprfServer);
