//! What the client and the server of `darkmatter-oprf`, a post-quantum, partially oblivious PRF,
//! share: the PRF itself, its messages, keys and errors. It does no I/O.
//!
//! Applications call `oprf-client` or `oprf-server`, which re-export what they need from here. A
//! client sends a [`Request`], gets a [`Response`], and decrypts it to an [`Output`]. The [`Suite`]
//! is the encryption around that exchange. In the source, start at `prf.rs`, which is the function
//! in the clear, and go on to a suite's folder, `linear/` or `tfhe/`.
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

mod codec;
mod error;
mod limits;
mod linear;
mod output;
mod prf;
mod proof;
mod proof_system;
mod request;
mod response;
mod seed;
#[cfg(feature = "service")]
pub mod service;
mod suite;
mod tfhe;

pub use rand_core;

pub use crate::error::Error;
pub use crate::limits::{MAX_BATCH, MAX_INPUT_LEN, MAX_PROOF_LEN};
pub use crate::output::Output;
pub use crate::proof::Proof;
pub use crate::proof_system::ProofSystemId;
pub use crate::request::Request;
pub use crate::response::Response;
pub use crate::suite::{Suite, UnknownSuite};
pub use crate::tfhe::{EvaluationKey, Fingerprint};

/// Shared between this workspace's crates. Not public API: any of it may change in any version.
#[doc(hidden)]
pub mod internal {
    pub use crate::request::{check_batch, read_batch};
    pub use crate::response::binding;
    pub use crate::seed::Seed;

    pub mod codec {
        pub use crate::codec::{HEADER_LEN, Kind, Reader, encode_secret, header};
    }

    /// For `serde_as_bytes!`, whose callers need not depend on these.
    pub mod dependencies {
        pub use {serde, serdect, zeroize};
    }

    pub mod linear {
        pub use crate::linear::parameters::{
            BLOCK_BITS, BLOCKS, COEFFICIENTS, DEGREE, FLOOD_TERM_BITS, FLOOD_TERMS,
            KEY_NOISE_BOUND, MESSAGE_BLOCKS, MODULUS_BITS, MULTIPLIER_BITS, PHASES, RESPONSE_BITS,
            RESULTS, StreamLabel,
        };
        pub use crate::linear::{
            EncryptedInput, ExactResult, InputOpening, Reply, RingSecret, centred,
            message_position, times_all_ones,
        };
    }

    pub mod prf {
        pub use crate::prf::{
            ENCODED_BITS, Encoded, Field, HIDDEN_BITS, INPUT_BITS, INPUT_CODE, OUTPUT_CODE,
            OUTPUT_TRITS, PARITY_TRITS, TagKey, Trits, compress, encode, evaluate, finalize, frame,
            hash, mod3, third,
        };
    }

    pub mod tfhe {
        pub use crate::tfhe::{
            Anchor, ClientSecrets, EncryptedInput, InputOpening, KeyPart, Label, PackedOutput,
            SecretName,
        };

        pub mod parameters {
            pub use crate::tfhe::parameters::{
                ACCUMULATOR, ACCUMULATOR_WEIGHT, ANCHOR_ROWS, FLOOD_DEVIATION, Gadget, INPUT,
                INPUT_NOISE, INPUT_WEIGHT, KEY_NOISE_BOUND, MOD2_GADGET, MOD3_GADGET, PACKED,
                PACKING_GADGET, PUBLIC_KEY_ROWS, RESPONSE_BITS, SWITCH_GADGET, SWITCHED,
                SWITCHED_WEIGHT, Shape, key_noise,
            };
        }
    }
}
