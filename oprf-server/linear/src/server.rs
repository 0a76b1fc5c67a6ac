//! The linear suite's server.

use std::ops::ControlFlow;

use oprf_core::rand_core::CryptoRng;
use oprf_core::{Error, Response, ServerKey, labels};
use oprf_kernel::Backend;

use crate::key_holder::key_holder;
use crate::{VerifiedLinearRequest, evaluator};

key_holder! {
    /// Answers the linear suite with a [`ServerKey`], whose encoding it shares.
    LinearServer
}

impl LinearServer {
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
        progress: impl FnMut(usize) -> ControlFlow<()>,
    ) -> Result<Response, Error> {
        let replies = request.each_input(progress, |place, input, tag| {
            let coins = request.coins(&self.0, labels::LINEAR_EVALUATION, place, rng);
            Ok(evaluator::evaluate(Backend::for_products(), &self.0.tag_key(tag)?, input, &coins))
        })?;
        Response::from_linear(request.binding, replies)
    }
}
