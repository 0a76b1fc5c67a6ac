//! Times the proof inside a client's step, so that the two can be reported apart.

use std::sync::atomic::{AtomicU64, Ordering};

use oprf_core::rand_core::CryptoRng;
use oprf_core::{Error, Proof};
use oprf_zk::{
    KeyStatement, KeyWitness, Ligero, LinearStatement, LinearWitness, Prover, RequestStatement,
    RequestWitness,
};

use crate::progress::timed;

/// The built-in prover, remembering how long its last proof took.
#[derive(Debug, Default)]
pub(super) struct Stopwatch(AtomicU64);

impl Stopwatch {
    pub(super) fn last_seconds(&self) -> f64 {
        f64::from_bits(self.0.load(Ordering::Relaxed))
    }

    fn time<T>(&self, prove: impl FnOnce() -> T) -> T {
        let (proof, seconds) = timed(prove);
        self.0.store(seconds.to_bits(), Ordering::Relaxed);
        proof
    }
}

impl Prover for Stopwatch {
    fn prove_key(
        &self,
        statement: &KeyStatement<'_>,
        witness: &KeyWitness<'_>,
        rng: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        self.time(|| Ligero.prove_key(statement, witness, rng))
    }

    fn prove_request(
        &self,
        statement: &RequestStatement<'_>,
        witness: &RequestWitness<'_>,
        rng: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        self.time(|| Ligero.prove_request(statement, witness, rng))
    }

    fn prove_linear_request(
        &self,
        statement: &LinearStatement<'_>,
        witness: &LinearWitness<'_>,
        rng: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        self.time(|| Ligero.prove_linear_request(statement, witness, rng))
    }
}
