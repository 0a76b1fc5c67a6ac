//! What a client must prove about its key and its requests, and the hooks that carry the proofs.
//!
//! A client calls a [`Prover`] and a server calls a [`Verifier`], so any proof system can be
//! plugged in. [`NoProof`] and [`TrustClients`] are the pair for clients that the server trusts.

mod hooks;
mod statement;

pub use oprf_core::{Error, Proof, ProofSystemId, rand_core};

pub use crate::hooks::{NoProof, Prover, TrustClients, Verifier};
pub use crate::statement::{KeyStatement, KeyWitness, RequestStatement, RequestWitness};
