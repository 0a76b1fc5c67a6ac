//! The built-in proofs for the linear suite alone. `Ligero` would link the TFHE suite's too.

use oprf_zk::rand_core::CryptoRng;
use oprf_zk::{
    Error, Ligero, LinearStatement, LinearWitness, Proof, Prover, ResponseStatement,
    ResponseWitness, Verifier,
};

pub struct LinearProofs;

impl Prover for LinearProofs {
    fn prove_linear_request(
        &self,
        statement: &LinearStatement<'_>,
        witness: &LinearWitness<'_>,
        rng: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        Ligero.prove_linear_request(statement, witness, rng)
    }

    fn prove_response(
        &self,
        statement: &ResponseStatement<'_>,
        witness: &ResponseWitness<'_>,
        rng: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        Ligero.prove_response(statement, witness, rng)
    }
}

impl Verifier for LinearProofs {
    fn verify_linear_request(
        &self,
        statement: &LinearStatement<'_>,
        proof: &Proof,
    ) -> Result<(), Error> {
        Ligero.verify_linear_request(statement, proof)
    }

    fn verify_response(
        &self,
        statement: &ResponseStatement<'_>,
        proof: &Proof,
    ) -> Result<(), Error> {
        Ligero.verify_response(statement, proof)
    }
}
