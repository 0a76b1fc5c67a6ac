//! The messages, keys and errors that the client and the server of `darkmatter-oprf` share.
//!
//! Applications call `oprf-client` or `oprf-server`, which re-export what they need from here.
//! Every message has `to_bytes`, `from_bytes` and serde, and a decoder refuses anything but one
//! whole encoding of its own kind:
//!
//! ```
//! use oprf_core::{Error, Request};
//!
//! assert!(matches!(Request::from_bytes(b"DMPF"), Err(Error::Truncated { .. })));
//! assert!(matches!(Request::from_bytes(b"GET / HTTP/1.1"), Err(Error::NotAnEncoding { .. })));
//! ```

mod bits;
mod codec;
mod error;
#[cfg(feature = "evaluator")]
mod evaluator;
mod kernel;
mod keys;
mod output;
mod prf;
mod proof;
mod request;
mod response;
mod seed;
#[cfg(feature = "service")]
pub mod service;
mod suite;

pub use rand_core;

pub use crate::error::Error;
pub use crate::keys::{EvaluationKey, Fingerprint};
pub use crate::output::Output;
pub use crate::prf::MAX_INPUT_LEN;
pub use crate::proof::{MAX_PROOF_LEN, Proof, ProofSystemId};
pub use crate::request::{MAX_BATCH, Request};
pub use crate::response::Response;

/// Shared between this workspace's crates. Not public API: any of it may change in any version.
#[doc(hidden)]
pub mod internal {
    pub use crate::keys::{Anchor, ClientSecrets, KeyPart, Secret};
    pub use crate::request::{EncryptedInput, InputOpening, check_batch};
    pub use crate::response::{PackedOutput, binding};
    pub use crate::seed::{Label, Seed};

    pub mod bits {
        pub use crate::bits::*;
    }
    pub mod codec {
        pub use crate::codec::*;
    }
    #[cfg(feature = "evaluator")]
    pub mod evaluator {
        pub use crate::evaluator::*;
    }
    pub mod kernel {
        pub use crate::kernel::*;
    }
    pub mod prf {
        pub use crate::prf::*;
    }
    pub mod suite {
        pub use crate::suite::*;
    }
}
