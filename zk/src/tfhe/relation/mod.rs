//! What a client must prove, stated as data, with checkers that take the witness.
//!
//! A relation is a list of [`Condition`]s. A statement gives the public rows that they refer to, so
//! a proof system needs nothing else of the protocol. `docs/spec/tfhe-proofs.md` says why each is
//! there.
//!
//! The checkers do the same work for every witness that passes.

mod condition;
mod group;
mod key;
mod lwe;
pub(crate) mod noise;
mod request;
mod secret;

pub use condition::{Condition, Violation};
pub use group::{NoiseGroup, RowMessage};
pub use lwe::LweRow;
pub use request::ParityRow;
pub use secret::Secret;
pub(crate) use secret::weight;
