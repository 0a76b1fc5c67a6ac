//! Proof system 2: a Ligero proof for each input of a linear request.
//!
//! `docs/linear-proof.md` specifies it, names its parts as this code does, and has the arguments.

mod commitment;
mod conversation;
mod equations;
mod instance;
mod masks;
pub(crate) mod parameters;
mod prover;
mod statement;
mod ternary;
#[cfg(test)]
mod tests;
mod verifier;
mod witness;

use oprf_core::Error;
use rand_core::CryptoRng;

use self::conversation::Refusal;
use self::instance::Instance;
pub(crate) use self::parameters::PROOF_LEN;
pub use self::statement::{LinearStatement, LinearWitness};

/// Each input has its own proof, so that a client cannot pool the slack of a batch.
pub(crate) fn prove(
    statement: &LinearStatement<'_>,
    witness: &LinearWitness<'_>,
    rng: &mut dyn CryptoRng,
) -> Result<Vec<u8>, Error> {
    let mut proofs = Vec::with_capacity(statement.input_count() * PROOF_LEN);
    for (place, opening) in witness.openings.iter().enumerate() {
        proofs.extend(prover::prove(&Instance::new(statement, place), opening, rng)?);
    }
    Ok(proofs)
}

pub(crate) fn verify(statement: &LinearStatement<'_>, proofs: &[u8]) -> Result<(), Refusal> {
    let expected = statement.input_count() * PROOF_LEN;
    if proofs.len() != expected {
        return Err(Refusal::Length { expected, found: proofs.len() });
    }
    let mut proofs = proofs.as_chunks().0.iter().enumerate();
    proofs.try_for_each(|(place, proof)| verifier::verify(&Instance::new(statement, place), proof))
}
