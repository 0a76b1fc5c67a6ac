//! Password records: hashes against which no guess can be tested without the OPRF server.
//!
//! A record keeps its password's digest under a one-time pad, which the server derives from its key.
//! A login takes the pad off with the digest of what was typed, and tests the result by one oblivious
//! evaluation. `docs/spec/records.md` has the details.
//!
//! ```text
//! stored = mix(Argon2id(NFC(password), salt)) XOR pad
//! check  = the start of OPRF(tag, pad)
//! ```
//!
//! With the feature `password`, start at [`Passwords`], which does the whole job over HTTP.
//!
//! # Over your own transport
//!
//! The feature `records` gives the state machine beneath it, with no HTTP, TLS or async runtime. A
//! [`Policy`] starts a job, and each [`Step`] says what the job needs next. The machine decides
//! everything: what to evaluate, how to imitate an unknown user, how long to hold a failure, and
//! when to replace a record. It reads the monotonic clock, which `wasm32-unknown-unknown` lacks, and
//! touches nothing else. Your transport must authenticate the server's answers and keep
//! [its pads](oprf_core::pads) secret, and the server must throttle each tag.
//!
//! [`Step::run`] drives a job over [`KeysAtHand`], and [`Step::run_under`] over a single key:
//!
//! ```
//! use oprf_client::password::{Error, Policy, ServerKey, Tenant};
//!
//! let rng = &mut rand::rng();
//! let tenant: Tenant = "shop".parse()?;
//! let key = ServerKey::new(rng);
//! let policy = Policy::new(key.id(&tenant));
//!
//! let stored = policy.hash(b"correct horse", rng).run_under(&key, &tenant, rng)?.to_string();
//! policy.verify(b"correct horse", &stored, rng).run_under(&key, &tenant, rng)?;
//! let guess = policy.verify(b"wrong horse", &stored, rng).run_under(&key, &tenant, rng);
//! assert!(matches!(guess, Err(Error::WrongPassword)));
//!
//! // A hash that is not wrapped yet verifies too, and yields its record.
//! let plain = "$1$kQ3vT8xw$M1zBl7QSvLAu0wa/gx3t5/";
//! let verified = policy.verify(b"battery staple", plain, rng).run_under(&key, &tenant, rng)?;
//! assert!(verified.replacement().is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! For a server elsewhere, match on each [`Step`] yourself.
//! The repository's `examples/own_transport.rs` is such a driver, and
//! `docs/guide/passwords-in-rust.md` lists its duties.
//!
//! The machine is built from [`PadDraft`], [`LayeredAttempt`] and [`LayerDraft`], which do a record's
//! arithmetic and decide nothing.

// Some links lead to items that only `password` has.
#![cfg_attr(not(feature = "password"), allow(rustdoc::broken_intra_doc_links))]

mod custom;
mod draft;
mod error;
mod existing;
#[cfg(feature = "password")]
pub mod facade;
mod form;
mod formats;
mod inner;
mod layers;
mod limits;
mod machine;
mod named;
mod packed;
mod padded;
mod query;
mod record;
#[cfg(feature = "password")]
mod remote;
mod stored;
#[cfg(test)]
mod tests;

pub use oprf_core::pads::{Issued, Pad, PadId, Receipt, Stem, Update};
#[cfg(feature = "password")]
pub use oprf_core::service::{Grant, Right};
pub use oprf_core::{KeyId, KeyRing, ServerKey, Tenant};

pub use self::custom::CustomDigest;
pub use self::draft::Draft;
pub use self::error::{Error, FormatError};
pub use self::existing::ExistingHash;
pub use self::form::RecordForm;
pub use self::layers::{LayerDraft, LayeredAttempt, Match};
pub use self::machine::{
    Hashing, KeysAtHand, Login, NotUnwrapped, Policy, Query, RecordKinds, Refund, Reply, Rewrapped,
    Step, Verified,
};
pub use self::named::{Apart, HashFormat, UnknownFormat};
pub use self::padded::{PadDraft, PadError, Unwrapped};
pub use self::record::{Record, Summary};
#[cfg(feature = "password")]
pub use self::remote::Passwords;
pub use self::stored::Stored;
pub use crate::service_error::{Error as ServiceError, ErrorKind};
pub use crate::stretch::{Costs, InvalidCosts};
