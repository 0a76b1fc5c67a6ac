//! The tfhe suite's server.

use std::ops::ControlFlow;

use oprf_core::rand_core::CryptoRng;
use oprf_core::{Error, Output, Response, ServerKey, labels};
use oprf_tfhe_evaluator::Coins;
use zeroize::{ZeroizeOnDrop, Zeroizing};

use crate::{LinearServer, LoadedKey, VerifiedRequest};

/// Answers the tfhe suite with a [`ServerKey`], whose encoding it shares.
#[derive(Clone, ZeroizeOnDrop)]
pub struct OprfServer(LinearServer);

impl OprfServer {
    /// With [`ServerKey::new`].
    pub fn new<R: CryptoRng + ?Sized>(rng: &mut R) -> Self {
        ServerKey::new(rng).into()
    }

    /// With [`ServerKey::new_from_seed`].
    pub fn new_from_seed(seed: &[u8; 32]) -> Self {
        ServerKey::new_from_seed(seed).into()
    }

    /// Its key.
    pub fn key(&self) -> &ServerKey {
        self.0.key()
    }

    /// [`ServerKey::evaluate`].
    pub fn evaluate(&self, tag: &[u8], input: &[u8]) -> Result<Output, Error> {
        self.key().evaluate(tag, input)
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
        request.check_key(key.fingerprint())?;
        let rng = &mut self.key().coins(labels::RANDOMNESS, &[binding.into()], rng).rng();
        let mut outputs = Vec::with_capacity(tags.len());
        for (input, tag) in request.tfhe_inputs()?.iter().zip(tags) {
            if progress(outputs.len()).is_break() {
                return Err(Error::Cancelled);
            }
            let tag_key = self.key().tag_key(tag)?;
            outputs.push(key.evaluator.evaluate(&tag_key, input, Coins::random(rng)));
        }
        Response::from_tfhe(*binding, outputs)
    }

    /// [`ServerKey::to_bytes`].
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        self.0.to_bytes()
    }

    /// [`ServerKey::from_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        ServerKey::from_bytes(bytes).map(Self::from)
    }
}

impl From<ServerKey> for OprfServer {
    fn from(key: ServerKey) -> Self {
        Self(key.into())
    }
}

oprf_core::redacted_debug!(OprfServer);
oprf_core::serde_as_bytes!(OprfServer);
