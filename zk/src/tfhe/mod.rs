//! Suite 1's statements, their relations, and their circuits for proof system 1.

pub(crate) mod circuits;
mod negacyclic;
pub mod relation;
pub(crate) mod statement;
