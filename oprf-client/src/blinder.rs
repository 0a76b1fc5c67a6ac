//! Blinding and finalizing in either suite, for the HTTP client and OPAQUE.

use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe};

use oprf_core::rand_core::CryptoRng;
use oprf_core::{Error, Output, Request, Response, Suite};
use oprf_zk::Prover;

use crate::{BlindState, OprfClient, linear};

/// A client of either suite.
#[derive(Debug)]
pub(crate) enum Blinder {
    Tfhe(Box<dyn TfheSteps>),
    Linear,
}

impl Blinder {
    pub(crate) fn suite(&self) -> Suite {
        match self {
            Self::Tfhe(_) => Suite::Tfhe,
            Self::Linear => Suite::Linear,
        }
    }

    pub(crate) fn blind<R: CryptoRng + ?Sized>(
        &self,
        queries: &[(impl AsRef<[u8]>, impl AsRef<[u8]>)],
        context: &[u8],
        prover: &dyn Prover,
        mut rng: &mut R,
    ) -> Result<(BlindState, Request), Error> {
        match self {
            Self::Tfhe(client) => {
                let queries: Vec<_> =
                    queries.iter().map(|(tag, input)| (tag.as_ref(), input.as_ref())).collect();
                client.blind(&queries, context, prover, &mut rng)
            }
            Self::Linear => linear::batch_blind(queries, context, prover, rng),
        }
    }

    /// A linear state holds all that it needs, so any client finishes it.
    pub(crate) fn finalize(
        &self,
        state: &BlindState,
        response: &Response,
    ) -> Result<Vec<Output>, Error> {
        match (state.suite(), self) {
            (Suite::Linear, _) => linear::batch_finalize(state, response),
            (Suite::Tfhe, Self::Tfhe(client)) => client.finalize(state, response),
            (Suite::Tfhe, Self::Linear) => Err(state.wrong_suite(Suite::Linear)),
        }
    }
}

impl From<OprfClient> for Blinder {
    fn from(client: OprfClient) -> Self {
        Self::Tfhe(Box::new(client))
    }
}

/// The TFHE client's two steps. They sit behind a trait object, so that a program that makes no
/// TFHE client links none of that suite's code.
pub(crate) trait TfheSteps: Debug + Send + Sync + UnwindSafe + RefUnwindSafe {
    fn blind(
        &self,
        queries: &[(&[u8], &[u8])],
        context: &[u8],
        prover: &dyn Prover,
        rng: &mut dyn CryptoRng,
    ) -> Result<(BlindState, Request), Error>;

    fn finalize(&self, state: &BlindState, response: &Response) -> Result<Vec<Output>, Error>;
}

impl TfheSteps for OprfClient {
    fn blind(
        &self,
        queries: &[(&[u8], &[u8])],
        context: &[u8],
        prover: &dyn Prover,
        rng: &mut dyn CryptoRng,
    ) -> Result<(BlindState, Request), Error> {
        self.batch_blind(queries, context, prover, rng)
    }

    fn finalize(&self, state: &BlindState, response: &Response) -> Result<Vec<Output>, Error> {
        self.batch_finalize(state, response)
    }
}
