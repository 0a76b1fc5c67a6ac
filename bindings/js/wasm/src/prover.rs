//! The built-in prover for the linear suite alone. `Ligero` would link the TFHE suite's prover too.

use oprf_zk::rand_core::CryptoRng;
use oprf_zk::{
    Error, KeyStatement, KeyWitness, Ligero, LinearStatement, LinearWitness, Proof, Prover,
    RequestStatement, RequestWitness, Suite,
};

pub struct LinearProver;

impl Prover for LinearProver {
    fn prove_key(
        &self,
        _: &KeyStatement<'_>,
        _: &KeyWitness<'_>,
        _: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        Err(Error::SuiteNotCovered(Suite::Tfhe))
    }

    fn prove_request(
        &self,
        _: &RequestStatement<'_>,
        _: &RequestWitness<'_>,
        _: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        Err(Error::SuiteNotCovered(Suite::Tfhe))
    }

    fn prove_linear_request(
        &self,
        statement: &LinearStatement<'_>,
        witness: &LinearWitness<'_>,
        rng: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        Ligero.prove_linear_request(statement, witness, rng)
    }
}
