//! The server of a post-quantum, partially oblivious PRF.
//!
//! A server evaluates the PRF on encrypted inputs, and learns only their public tags. It takes only
//! keys and requests that a [`Verifier`] has passed.
//!
//! For the HTTP service, with its store and its rate limits, turn on the feature `service` and
//! start at `service::ServerFolder`. The rest of the crate does no I/O, and is for a server of your
//! own. [`LinearServer`] answers the linear suite, and is also a smaller crate,
//! `oprf-linear-server`. [`verifiable`] has the server that proves each of its answers.
//!
//! [`OprfServer`] answers the TFHE suite, on the current rayon pool. [`OprfServer::linear`] answers
//! the linear suite with the same key.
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
//! Unoptimised, the arithmetic is too slow to use. For debug builds, put `opt-level = 3` under
//! `[profile.dev.package."*"]` in your `Cargo.toml`.
//!
//! Two limits are the caller's to enforce: a rate of evaluations for each tag, which is what stops
//! guessing, and a lifetime cap for each tag, on which the secrecy of its key rests. The project's
//! `SECURITY.md` gives the figures.

mod server;
#[cfg(feature = "service")]
pub mod service;
mod tfhe;

pub use oprf_core::{
    Error, EvaluationKey, Fingerprint, MAX_BATCH, MAX_INPUT_LEN, Output, Proof, ProofSystemId,
    Request, Response, ServerKey, Suite, pads, rand_core,
};
pub use oprf_linear_server::{LinearServer, VerifiedLinearRequest, verifiable};
pub use oprf_zk::{Ligero, TrustClients, Verifier};

pub use crate::server::OprfServer;
pub use crate::tfhe::{LoadedKey, VerifiedKey, VerifiedRequest};
