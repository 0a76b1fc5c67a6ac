//! The tfhe suite's proofs. `statement` has the public values and the witnesses, `relation` says
//! what must hold between them, and `circuits` proves that in proof system 1.

pub(crate) mod circuits;
mod negacyclic;
pub mod relation;
pub(crate) mod statement;
