//! The server that proves each of its answers. `oprf_client::verifiable` has an example.

use std::ops::ControlFlow;

use oprf_core::prf::{self, Field};
use oprf_core::rand_core::CryptoRng;
use oprf_core::verifiable::ProvedReply;
pub use oprf_core::verifiable::{PublicKey, VerifiableResponse};
use oprf_core::{Error, Seed, ServerKey, labels};
use oprf_kernel::Backend;
use oprf_zk::{KeyOpening, Ligero, Prover, ResponseStatement, ResponseWitness};

use crate::key_holder::key_holder;
use crate::{VerifiedLinearRequest, evaluator};

key_holder! {
    /// Answers the linear suite with a [`ServerKey`], and proves that it did so honestly. Its outputs
    /// and its encoding are that key's.
    VerifiableServer
}

impl VerifiableServer {
    /// What a client must know to hold this server to its key under `tag`. It never changes.
    ///
    /// # Errors
    ///
    /// [`Error::TooLong`].
    pub fn public_key(&self, tag: &[u8]) -> Result<PublicKey, Error> {
        let tag = Field::new("tag", tag)?;
        Ok(KeyOpening::derive(&self.0, tag).commitment().public_key(tag))
    }

    /// Answers a request on the calling thread, with [`Ligero`]'s proofs. Each of its inputs takes
    /// about 40 times as long as without one.
    pub fn blind_evaluate<R: CryptoRng + ?Sized>(
        &self,
        request: &VerifiedLinearRequest,
        rng: &mut R,
    ) -> Result<VerifiableResponse, Error> {
        self.batch_blind_evaluate(request, &Ligero, rng, |_| ControlFlow::Continue(()))
    }

    /// Answers a request, and before each input tells `progress` how many are done.
    ///
    /// # Errors
    ///
    /// Those of the prover, or [`Error::Cancelled`] once `progress` breaks.
    pub fn batch_blind_evaluate<R: CryptoRng + ?Sized>(
        &self,
        request: &VerifiedLinearRequest,
        prover: &dyn Prover,
        rng: &mut R,
        progress: impl FnMut(usize) -> ControlFlow<()>,
    ) -> Result<VerifiableResponse, Error> {
        let context = Field::new("context", &request.context)?;
        let replies = request.each_input(progress, |place, input, tag| {
            let tag = Field::new("tag", tag)?;
            let key = KeyOpening::derive(&self.0, tag);
            let commitment = key.commitment();
            let coins = request.coins(&self.0, labels::VERIFIABLE_EVALUATION, place, rng);
            let reply = evaluator::evaluate(Backend::for_products(), key.tag_key(), input, &coins);

            let origin = (&request.binding, context, place);
            let statement = ResponseStatement::new(origin, tag, input, &reply, &commitment);
            let pad = evaluator::draw_pad(&coins);
            let multipliers = evaluator::multipliers(key.tag_key(), &coins);
            let witness = ResponseWitness { key: &key, pad: &pad, multipliers: &multipliers };
            let secret_and_statement = [(&coins.0).into(), statement.digest().into()];
            let coins = Seed(prf::hash(labels::RESPONSE_PROVING, &secret_and_statement));
            let proof = prover.prove_response(&statement, &witness, &mut coins.rng())?;
            Ok(ProvedReply { reply, commitment, proof })
        })?;
        VerifiableResponse::new(request.binding, replies)
    }
}
