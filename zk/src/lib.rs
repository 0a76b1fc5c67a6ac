//! The zero-knowledge proofs of `darkmatter-oprf`. A malformed ciphertext could reveal the server's
//! key, so a client proves that its evaluation key and its requests are well formed. A server can
//! prove in turn that it evaluated honestly: see [`ResponseStatement`].
//!
//! One side calls a [`Prover`] and the other a [`Verifier`]. [`Ligero`] is both, and is the one
//! to use. [`NoProof`] and [`TrustClients`] are the pair for clients that the server trusts.
//!
//! Any other proof system can be plugged in: [`relation`] states what it must show in the TFHE
//! suite, and [`LinearStatement`] in the linear one. The system under the TFHE suite's built-in
//! proofs is in [`ligero`], and works for other statements too. [`size`] predicts the lengths of
//! two lattice proof systems, which are not implemented.
//!
//! In the source, start at `builtin.rs`, which leads to each proof's folder: `linear/`, `tfhe/` or
//! `response/`. All commit and open through `engine/`.

mod builtin;
mod engine;
mod error;
mod hooks;
pub mod ligero;
mod linear;
mod primitives;
mod response;
pub mod size;
mod tfhe;

pub use oprf_core::{Error, Proof, ProofSystemId, Suite, rand_core};

pub use crate::builtin::Ligero;
pub use crate::hooks::{NoProof, Prover, TrustClients, Verifier};
pub use crate::linear::{LinearStatement, LinearWitness, parameters as linear_proof};
pub use crate::response::{
    KeyOpening, ResponseStatement, ResponseWitness, parameters as response_proof,
};
pub use crate::tfhe::relation::{self, NoiseGroup};
pub use crate::tfhe::statement::{KeyStatement, KeyWitness, RequestStatement, RequestWitness};
