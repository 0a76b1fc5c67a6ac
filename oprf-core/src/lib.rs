//! What the client and the server of `darkmatter-oprf`, a post-quantum, partially oblivious PRF,
//! share: the PRF itself, its messages, keys and errors. It does no I/O.
//!
//! Applications call `oprf-client` or `oprf-server`, which re-export what they need from here. A
//! client sends a [`Request`], gets a [`Response`], and decrypts it to an [`Output`]. The [`Suite`]
//! is the encryption around that exchange. The server holds a [`ServerKey`].
//!
//! The modules [`prf`], [`linear`], [`tfhe`], [`codec`] and [`labels`] are the parts from which the
//! sibling crates are built, as are [`Seed`] and the free functions. They can change in any version.
//! To read the source, start at `prf`, which is the function in the clear, and go on to a suite.
//!
//! Every message has `to_bytes`, `from_bytes` and serde, and a decoder refuses anything but one
//! whole encoding of its own kind:
//!
//! ```
//! use oprf_core::{Error, Request};
//!
//! assert!(matches!(Request::from_bytes(b"DMPF"), Err(Error::Truncated { .. })));
//! assert!(matches!(Request::from_bytes(b"GET / HTTP/1.1"), Err(Error::NotAnEncoding { .. })));
//! ```

pub mod codec;
mod error;
mod ids;
mod invalid_value;
mod key_ring;
pub mod labels;
mod limits;
pub mod linear;
mod output;
pub mod pads;
pub mod prf;
mod proof;
mod proof_system;
mod request;
mod response;
mod seed;
mod server_key;
#[cfg(feature = "service")]
pub mod service;
mod suite;
mod tenant;
pub mod tfhe;
pub mod verifiable;

pub use rand_core;
// For `serde_as_bytes!`, whose callers need not depend on these.
#[doc(hidden)]
pub use {serde, serdect, zeroize};

pub use crate::error::Error;
pub use crate::ids::KeyId;
pub use crate::invalid_value::InvalidValue;
pub use crate::key_ring::{KeyRing, KeyState};
pub use crate::limits::{MAX_BATCH, MAX_INPUT_LEN, MAX_PROOF_LEN};
pub use crate::output::Output;
pub use crate::proof::Proof;
pub use crate::proof_system::ProofSystemId;
pub use crate::request::{Request, check_batch, read_batch};
pub use crate::response::{Response, binding};
pub use crate::seed::Seed;
pub use crate::server_key::ServerKey;
pub use crate::suite::{Suite, UnknownSuite};
pub use crate::tenant::{MAX_TAG_LEN, Tenant};
pub use crate::tfhe::{EvaluationKey, Fingerprint};
