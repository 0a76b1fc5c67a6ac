//! Proof system 3: the server's proof that it answered one input honestly.
//!
//! `docs/spec/response-proof.md` specifies it, names its parts as this code does, and has the
//! arguments. `ResponseStatement` says what is proved. The 64 results obey the same equations, so each
//! has one committed *row* of *slots*, and every step treats all rows alike:
//!
//! 1. `rows` lays the witness out, and `projection` shows that most of it is short.
//! 2. `table` maps each row linearly to the few hundred values that the equations need.
//! 3. `equations` merges all equations into one `sumcheck::Claim` about that table.
//! 4. A sumcheck, whose messages are padded, reduces it to a claim about one sum of the rows.
//! 5. A uniform row masks that sum. The result hides nothing, but is long: so it is committed in
//!    turn, and `folding` ties it to the first commitment.
//!
//! Start at `prover.rs`, which takes these steps one by one.

mod equations;
mod folding;
mod key;
pub mod parameters;
mod projection;
mod prover;
mod rows;
mod statement;
mod sumcheck;
mod table;
#[cfg(test)]
mod tests;
mod verifier;

pub use self::key::KeyOpening;
pub(crate) use self::prover::prove;
pub use self::statement::{ResponseStatement, ResponseWitness};
pub(crate) use self::verifier::verify;
