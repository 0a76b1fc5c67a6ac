//! The client of a post-quantum, partially oblivious PRF.
//!
//! A client gets the PRF of a public tag and a secret input from a server, which never sees the
//! input or the output. The steps do no I/O: messages have `to_bytes`, `from_bytes` and serde.
//! The [`linear`] suite takes milliseconds, and needs no key:
//!
//! ```
//! use oprf_client::{Ligero, linear};
//! use oprf_server::{LinearServer, VerifiedLinearRequest};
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
//! With [`verifiable`], the server also proves that it evaluated honestly.
//!
//! [`OprfClient`] gets the same outputs by the paper's protocol, the TFHE suite:
//!
//! ```
//! use oprf_client::{Ligero, OprfClient};
//! use oprf_server::{OprfServer, VerifiedKey, VerifiedRequest};
//!
//! let rng = &mut rand::rng();
//! let server = OprfServer::new(rng);
//!
//! // Once for each client: it sends its evaluation key, and the server checks its proof.
//! let client = OprfClient::new(rng);
//! let key = VerifiedKey::new(client.evaluation_key(&Ligero, rng)?, &Ligero)?.load();
//!
//! // For each evaluation: one request and one response. Both sides know the tag and the context.
//! let (state, request) = client.blind(b"alice", b"a password", b"login", &Ligero, rng)?;
//! let request = VerifiedRequest::new(request, &key, &[b"alice"], b"login", &Ligero)?;
//! let response = server.blind_evaluate(&key, &request, rng)?;
//! let output = client.finalize(&state, &response)?;
//!
//! assert_eq!(output, server.evaluate(b"alice", b"a password")?);
//! # Ok::<(), oprf_client::Error>(())
//! ```
//!
//! # Where to start
//!
//! Most programs want one of the features, each of which adds a module:
//!
//! | Feature | Job | Start at |
//! |---|---|---|
//! | `password` | Harden stored passwords through the HTTP service | `password::Passwords` |
//! | `records` | The same over a transport of your own | `password::Policy` |
//! | `http` | Enrol with the service, and evaluate the PRF | `http::Enroller` |
//! | `opaque` | Add this OPRF to OPAQUE logins | `opaque::HybridClient` |
//!
//! Unoptimised, the arithmetic is too slow to use. For debug builds, put `opt-level = 3` under
//! `[profile.dev.package."*"]` in your `Cargo.toml`.

#[cfg(feature = "http")]
mod advice;
#[cfg(any(feature = "http", feature = "opaque"))]
mod blinder;
#[cfg(feature = "http")]
pub mod checkpoints;
#[cfg(feature = "http")]
pub mod http;
pub mod linear;
#[cfg(feature = "opaque")]
pub mod opaque;
#[cfg(feature = "records")]
pub mod password;
#[cfg(any(feature = "http", feature = "records"))]
mod service_error;
mod state;
#[cfg(any(feature = "opaque", feature = "records"))]
mod stretch;
#[cfg(all(test, any(feature = "http", feature = "opaque")))]
mod tests;
mod tfhe;
pub mod verifiable;

pub use oprf_core::{
    Error, EvaluationKey, Fingerprint, MAX_BATCH, MAX_INPUT_LEN, Output, Proof, ProofSystemId,
    Request, Response, Suite, rand_core,
};
pub use oprf_zk::{Ligero, NoProof, Prover, Verifier};

pub use crate::state::BlindState;
pub use crate::tfhe::OprfClient;
