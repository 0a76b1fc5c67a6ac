//! Relations, proof hooks and proofs for darkmatter-oprf.

pub mod ligero;
