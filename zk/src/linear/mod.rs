//! Proof system 2: a Ligero proof for each input of a linear request.
//!
//! `docs/spec/linear-proof.md` specifies it, names its parts as this code does, and has the
//! arguments. `LinearStatement` says what is proved. The noise is too long to commit to, so the
//! prover commits to s and y, and shows that a random projection of the noise is short. In order:
//!
//! | Symbol | Is |
//! |---|---|
//! | v | body − mask·s − (q/2)·m over the integers: the noise, plus multiples of q |
//! | Π | The first challenge, a matrix of 0 and ±1 |
//! | u | Π·v mod q, the projected noise. It is sent under *pads* that were committed before Π. |
//! | T | The *threshold* for Σu². The *margin* T − Σu² is sent likewise, as bits. |
//! | g | All that must be small: u, (Π·v − u)/q, and (P·x − low − 2·high)/3 for y's parity trits |
//! | R | The second challenge, another matrix of 0 and ±1 |
//! | μ | The committed *range mask*. R·g + μ is sent, and bounds g if it is small. |
//!
//! The third challenge merges all equations into two tests, and the fourth picks the columns to
//! open. Start at `prover.rs`, which takes these steps one by one.

mod equations;
mod instance;
mod masks;
pub mod parameters;
mod prover;
mod secret_weights;
mod statement;
#[cfg(test)]
mod tests;
mod verifier;
mod witness;

use rand_core::CryptoRng;

use self::instance::Instance;
pub(crate) use self::parameters::PROOF_LEN;
pub use self::statement::{LinearStatement, LinearWitness};
use crate::engine::check_length;
use crate::error::Error;

/// Each input has its own proof, so that a client cannot pool the slack of a batch.
pub(crate) fn prove(
    statement: &LinearStatement<'_>,
    witness: &LinearWitness<'_>,
    rng: &mut dyn CryptoRng,
) -> Result<Vec<u8>, oprf_core::Error> {
    let mut proofs = Vec::with_capacity(statement.input_count() * PROOF_LEN);
    for (place, opening) in witness.openings.iter().enumerate() {
        proofs.extend(prover::prove(&Instance::new(statement, place), opening, rng)?);
    }
    Ok(proofs)
}

pub(crate) fn verify(statement: &LinearStatement<'_>, proofs: &[u8]) -> Result<(), Error> {
    check_length(proofs, statement.input_count() * PROOF_LEN)?;
    let mut proofs = proofs.as_chunks().0.iter().enumerate();
    proofs.try_for_each(|(place, proof)| verifier::verify(&Instance::new(statement, place), proof))
}
