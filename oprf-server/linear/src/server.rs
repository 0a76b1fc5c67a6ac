//! The PRF key, and evaluation with it.

use std::ops::ControlFlow;

use oprf_core::internal::Seed;
use oprf_core::internal::codec::{self, Kind, Reader};
use oprf_core::internal::prf::{self, Field, TagKey};
use oprf_core::rand_core::CryptoRng;
use oprf_core::{Error, Output, Response};
use oprf_kernel::Backend;
use zeroize::{ZeroizeOnDrop, Zeroizing};

use crate::{VerifiedLinearRequest, evaluator};

/// The PRF's key, for the linear suite. Every output depends on it, so losing it loses whatever was
/// derived from them.
///
/// Its seed and its encoding are those of `oprf_server::OprfServer`, and so are its outputs.
#[derive(Clone, ZeroizeOnDrop)]
pub struct LinearServer {
    seed: Seed,
}

impl LinearServer {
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

    /// Answers a request on the calling thread. Each of its inputs takes a few milliseconds.
    ///
    /// # Errors
    ///
    /// None in this version.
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
            let coins = Seed::hedged("linear evaluation", (&self.seed.0).into(), &operation, rng);
            let key = TagKey::derive(&self.seed.0, Field::new("tag", tag)?);
            replies.push(evaluator::evaluate(Backend::for_products(), &key, input, &coins));
        }
        Response::from_linear(*binding, replies)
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

    /// For the other suite's server, which shares the key.
    #[doc(hidden)]
    pub fn seed(&self) -> &Seed {
        &self.seed
    }
}

oprf_core::redacted_debug!(LinearServer);
oprf_core::serde_as_bytes!(LinearServer);
