//! The PRF key, and evaluation with it.

use std::ops::ControlFlow;

use oprf_core::internal::prf::{Field, TagKey};
use oprf_core::rand_core::CryptoRng;
use oprf_core::{Error, Output, Response};
use oprf_tfhe_evaluator::Coins;
use zeroize::{ZeroizeOnDrop, Zeroizing};

use crate::{LinearServer, LoadedKey, VerifiedRequest};

/// The PRF's key. Every output depends on it, so losing it loses whatever was derived from them.
#[derive(Clone, ZeroizeOnDrop)]
pub struct OprfServer(LinearServer);

impl OprfServer {
    /// Draws a new key.
    pub fn new<R: CryptoRng + ?Sized>(rng: &mut R) -> Self {
        Self(LinearServer::new(rng))
    }

    /// Takes a uniformly random seed as the key.
    pub fn new_from_seed(seed: &[u8; 32]) -> Self {
        Self(LinearServer::new_from_seed(seed))
    }

    /// The PRF in the clear: the output that a client gets for this tag and input.
    ///
    /// # Errors
    ///
    /// [`Error::TooLong`].
    pub fn evaluate(&self, tag: &[u8], input: &[u8]) -> Result<Output, Error> {
        self.0.evaluate(tag, input)
    }

    /// The same key, to answer requests of the linear suite.
    pub fn linear(&self) -> &LinearServer {
        &self.0
    }

    /// Answers a request of the TFHE suite. Each input costs about a second of processor time.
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
        let rng = &mut self.0.seed().hedged_rng(&[binding.into()], rng);
        let mut outputs = Vec::with_capacity(tags.len());
        for (input, tag) in request.tfhe_inputs()?.iter().zip(tags) {
            if progress(outputs.len()).is_break() {
                return Err(Error::Cancelled);
            }
            let tag_key = TagKey::derive(&self.0.seed().0, Field::new("tag", tag)?);
            outputs.push(key.evaluator.evaluate(&tag_key, input, Coins::random(rng)));
        }
        Response::from_tfhe(*binding, outputs)
    }

    /// Encodes the key. The bytes are secret.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        self.0.to_bytes()
    }

    /// Decodes a saved key.
    ///
    /// # Errors
    ///
    /// Anything but one whole, undamaged server key of a known version and suite is refused.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        LinearServer::from_bytes(bytes).map(Self)
    }
}

oprf_core::redacted_debug!(OprfServer);
oprf_core::serde_as_bytes!(OprfServer);
