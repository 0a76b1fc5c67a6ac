//! The server of `darkmatter-oprf`'s linear suite. `oprf-server` re-exports all of it; depend on
//! this crate alone for the smallest build, as in WebAssembly. It uses no threads, files or clock.
//!
//! Start at [`LinearServer`], which holds the key and answers each [`VerifiedLinearRequest`]:
//!
//! ```
//! use oprf_client::linear;
//! use oprf_linear_server::{Ligero, LinearServer, VerifiedLinearRequest};
//!
//! let rng = &mut rand::rng();
//! let server = LinearServer::new(rng);
//!
//! // One request and one response. Both sides know the tag and the context.
//! let (state, request) = linear::blind(b"alice", b"a password", b"login", &Ligero, rng)?;
//! let request = VerifiedLinearRequest::new(request, &[b"alice"], b"login", &Ligero)?;
//! let response = server.blind_evaluate(&request, rng)?;
//! let output = linear::finalize(&state, &response)?;
//!
//! assert_eq!(output, server.evaluate(b"alice", b"a password")?);
//! # Ok::<(), oprf_client::Error>(())
//! ```
//!
//! [`verifiable::VerifiableServer`] answers the same requests, and proves each answer.
//!
//! Two limits are the caller's to enforce: a rate of evaluations for each tag, which is what stops
//! guessing, and a lifetime cap for each tag. The project's `SECURITY.md` gives the figures.

mod evaluator;
mod key_holder;
mod server;
pub mod verifiable;
mod verified;

pub use oprf_core::{
    Error, MAX_BATCH, MAX_INPUT_LEN, Output, Proof, ProofSystemId, Request, Response, ServerKey,
    Suite, pads, rand_core,
};
pub use oprf_zk::{Ligero, Prover, TrustClients, Verifier};

pub use crate::server::LinearServer;
pub use crate::verified::VerifiedLinearRequest;
