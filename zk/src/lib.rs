//! What a client must prove about its key and its requests, and the proofs of it.
//!
//! A client calls a [`Prover`] and a server calls a [`Verifier`]. [`Ligero`] is both, and is the one
//! to use. [`NoProof`] and [`TrustClients`] are the pair for clients that the server trusts.
//!
//! Any other proof system can be plugged in: [`relation`] states what it must show. The system under
//! the built-in proofs is in [`ligero`], and works for other statements too.

mod builtin;
mod hooks;
pub mod ligero;
pub mod relation;
mod ring;
pub mod size;
mod statement;

pub use oprf_core::{Error, Proof, ProofSystemId, rand_core};

pub use crate::builtin::Ligero;
pub use crate::hooks::{NoProof, Prover, TrustClients, Verifier};
pub use crate::relation::NoiseGroup;
pub use crate::statement::{KeyStatement, KeyWitness, RequestStatement, RequestWitness};
