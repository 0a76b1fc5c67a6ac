//! The linear suite's server.

use std::ops::ControlFlow;

use oprf_core::rand_core::CryptoRng;
use oprf_core::{Error, Output, Response, ServerKey, labels};
use oprf_kernel::Backend;
use zeroize::{ZeroizeOnDrop, Zeroizing};

use crate::{VerifiedLinearRequest, evaluator};

/// Answers the linear suite with a [`ServerKey`], whose encoding it shares.
#[derive(Clone, ZeroizeOnDrop)]
pub struct LinearServer(ServerKey);

impl LinearServer {
    /// With [`ServerKey::new`].
    pub fn new<R: CryptoRng + ?Sized>(rng: &mut R) -> Self {
        Self(ServerKey::new(rng))
    }

    /// With [`ServerKey::new_from_seed`].
    pub fn new_from_seed(seed: &[u8; 32]) -> Self {
        Self(ServerKey::new_from_seed(seed))
    }

    /// Its key.
    pub fn key(&self) -> &ServerKey {
        &self.0
    }

    /// [`ServerKey::evaluate`].
    pub fn evaluate(&self, tag: &[u8], input: &[u8]) -> Result<Output, Error> {
        self.0.evaluate(tag, input)
    }

    /// Answers a request on the calling thread. Each of its inputs takes a few milliseconds.
    pub fn blind_evaluate<R: CryptoRng + ?Sized>(
        &self,
        request: &VerifiedLinearRequest,
        rng: &mut R,
    ) -> Result<Response, Error> {
        self.batch_blind_evaluate(request, rng, |_| ControlFlow::Continue(()))
    }

    /// Answers a request, and before each input tells `progress` how many are done.
    ///
    /// # Errors
    ///
    /// [`Error::Cancelled`] once `progress` breaks.
    pub fn batch_blind_evaluate<R: CryptoRng + ?Sized>(
        &self,
        request: &VerifiedLinearRequest,
        rng: &mut R,
        mut progress: impl FnMut(usize) -> ControlFlow<()>,
    ) -> Result<Response, Error> {
        let VerifiedLinearRequest { request, tags, binding } = request;
        let mut replies = Vec::with_capacity(tags.len());
        for (place, (input, tag)) in request.linear_inputs()?.iter().zip(tags).enumerate() {
            if progress(place).is_break() {
                return Err(Error::Cancelled);
            }
            // The binding hashes the tags and every input, so with the place it names this
            // evaluation alone.
            let place = (place as u16).to_be_bytes();
            let operation = [binding.into(), (&place).into()];
            let coins = self.0.coins(labels::LINEAR_EVALUATION, &operation, rng);
            let key = self.0.tag_key(tag)?;
            replies.push(evaluator::evaluate(Backend::for_products(), &key, input, &coins));
        }
        Response::from_linear(*binding, replies)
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

impl From<ServerKey> for LinearServer {
    fn from(key: ServerKey) -> Self {
        Self(key)
    }
}

oprf_core::redacted_debug!(LinearServer);
oprf_core::serde_as_bytes!(LinearServer);
