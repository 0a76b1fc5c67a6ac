//! Suite 1's statements, their relations, and their circuits for proof system 1.

pub(crate) mod circuits;
pub mod relation;
mod ring;
pub(crate) mod statement;
