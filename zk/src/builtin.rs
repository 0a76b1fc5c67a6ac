//! The built-in prover and verifier, which take each suite to its own proof system.

use oprf_core::{Error, MAX_BATCH, Proof, ProofSystemId};
use rand_core::CryptoRng;

use crate::relation::NoiseGroup;
use crate::tfhe::circuits::{key, rejected, request, unproved};
use crate::{
    KeyStatement, KeyWitness, LinearStatement, LinearWitness, Prover, RequestStatement,
    RequestWitness, ResponseStatement, ResponseWitness, Verifier, linear, response,
};

/// The built-in prover and verifier: zero-knowledge, hash-based and without a set-up.
///
/// Refusing a false proof can cost nearly as much as accepting a true one, so a server should admit
/// and charge a client before it verifies.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ligero;

impl Ligero {
    /// The number that its proofs for the TFHE suite carry. A change to their format takes a new one.
    pub const ID: ProofSystemId = ProofSystemId(1);

    /// The number that its proofs for the linear suite carry.
    pub const LINEAR_ID: ProofSystemId = ProofSystemId(2);

    /// The number that its proofs for a verifiable response carry.
    pub const RESPONSE_ID: ProofSystemId = ProofSystemId(3);

    /// The exact length in bytes of the server's proof for one input.
    pub const fn response_proof_len() -> usize {
        response::parameters::PROOF_LEN
    }

    /// The exact length in bytes of the proof for a linear request with this many inputs. More than
    /// [`MAX_BATCH`] count as that many.
    pub fn linear_proof_len(inputs: usize) -> usize {
        inputs.min(MAX_BATCH) * linear::PROOF_LEN
    }

    /// The exact length in bytes of the proof for a TFHE request with this many inputs. More than
    /// [`MAX_BATCH`] count as that many.
    pub fn request_proof_len(inputs: usize) -> usize {
        request::proof_len(inputs.min(MAX_BATCH))
    }

    /// The exact length in bytes of a key's proof.
    pub fn key_proof_len() -> usize {
        key::proof_len()
    }

    /// The largest Euclidean norm that a verified key's noise can have in a group, over the square
    /// root of [`NoiseGroup::expected_squared_norm`].
    pub fn noise_slack(group: NoiseGroup) -> f64 {
        (key::verified_squared_norm(group) / group.expected_squared_norm() as f64).sqrt()
    }
}

impl Prover for Ligero {
    fn prove_key(
        &self,
        statement: &KeyStatement<'_>,
        witness: &KeyWitness<'_>,
        rng: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        Proof::new(Self::ID, key::prove(statement, witness, rng)?)
    }

    fn prove_request(
        &self,
        statement: &RequestStatement<'_>,
        witness: &RequestWitness<'_>,
        rng: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        statement.check(witness)?;
        Proof::new(Self::ID, request::prove(statement, witness, rng).map_err(unproved)?)
    }

    fn prove_linear_request(
        &self,
        statement: &LinearStatement<'_>,
        witness: &LinearWitness<'_>,
        rng: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        Proof::new(Self::LINEAR_ID, linear::prove(statement, witness, rng)?)
    }

    fn prove_response(
        &self,
        statement: &ResponseStatement<'_>,
        witness: &ResponseWitness<'_>,
        rng: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        Proof::new(Self::RESPONSE_ID, response::prove(statement, witness, rng)?)
    }
}

impl Verifier for Ligero {
    fn verify_key(&self, statement: &KeyStatement<'_>, proof: &Proof) -> Result<(), Error> {
        key::verify(statement, proof.bytes_for(Self::ID)?).map_err(rejected)
    }

    fn verify_request(&self, statement: &RequestStatement<'_>, proof: &Proof) -> Result<(), Error> {
        request::verify(statement, proof.bytes_for(Self::ID)?).map_err(rejected)
    }

    fn verify_linear_request(
        &self,
        statement: &LinearStatement<'_>,
        proof: &Proof,
    ) -> Result<(), Error> {
        linear::verify(statement, proof.bytes_for(Self::LINEAR_ID)?).map_err(rejected)
    }

    fn verify_response(
        &self,
        statement: &ResponseStatement<'_>,
        proof: &Proof,
    ) -> Result<(), Error> {
        response::verify(statement, proof.bytes_for(Self::RESPONSE_ID)?).map_err(rejected)
    }
}
