//! The built-in prover for the linear suite alone. `Ligero` would link the TFHE suite's prover too.

use oprf_zk::rand_core::CryptoRng;
use oprf_zk::{Error, Ligero, LinearStatement, LinearWitness, Proof, Prover};

pub struct LinearProver;

impl Prover for LinearProver {
    fn prove_linear_request(
        &self,
        statement: &LinearStatement<'_>,
        witness: &LinearWitness<'_>,
        rng: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        Ligero.prove_linear_request(statement, witness, rng)
    }
}
