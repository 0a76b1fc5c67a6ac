//! What the module's calls share.

pub mod failure;
pub mod proofs;
pub mod random;
pub mod values;
