//! Password records: hashes against which no guess can be tested without the OPRF server.
//!
//! `frame` puts each of its arguments behind its length:
//!
//! ```text
//! digest = Argon2id(NFC(password), salt)
//! tag    = SHA-256(frame("dmoprf-v1 record tag", nonce))
//! hash   = the first 16 bytes of OPRF(tag, frame(nonce, digest))
//! ```
//!
//! With the feature `password`, start at [`Passwords`], which does the whole job over HTTP.
//!
//! # Over your own transport
//!
//! The feature `records` gives the state machine beneath it, with no HTTP, TLS or async runtime. A
//! [`Policy`] starts a job, and each [`Step`] says what the job needs next. The machine decides
//! everything: what to evaluate, how to imitate an unknown user, how long to hold a failure, and
//! when to replace a record. It reads the monotonic clock, and touches nothing else. Your
//! transport must authenticate the server's answers, and the server must throttle each tag.
//!
//! [`Step::run`] drives a job with a function that blocks, here over a key at hand:
//!
//! ```
//! use oprf_client::password::{Error, KeyId, KeyRing, Policy, Query, Tenant};
//! use oprf_server::LinearServer;
//!
//! # let seed = [7; 32];
//! let tenant: Tenant = "shop".parse()?;
//! let server = LinearServer::new_from_seed(&seed);
//! let keys = KeyRing::new(KeyId::derive(&seed, &tenant), vec![], vec![]);
//! let evaluate = |_: KeyId, queries: &[Query]| {
//!     let output = |query: &Query| {
//!         let tag = tenant.prf_tag(query.tag()).expect("a record's tag is short");
//!         server.evaluate(&tag, query.input()).expect("so is its input")
//!     };
//!     Ok(queries.iter().map(output).collect())
//! };
//! let policy = Policy::new(keys.active());
//! let rng = &mut rand::rng();
//!
//! let stored = policy.hash(b"correct horse", rng).run(&keys, evaluate)?.to_string();
//! policy.verify(b"correct horse", &stored, rng).run(&keys, evaluate)?;
//! let guess = policy.verify(b"wrong horse", &stored, rng).run(&keys, evaluate);
//! assert!(matches!(guess, Err(Error::WrongPassword)));
//!
//! // A hash that is not wrapped yet verifies too, and yields its record.
//! let plain = "$1$kQ3vT8xw$M1zBl7QSvLAu0wa/gx3t5/";
//! let verified = policy.verify(b"battery staple", plain, rng).run(&keys, evaluate)?;
//! assert!(verified.replacement().is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! For async code, or keys that rotate, match on each [`Step`] yourself.
//! `docs/guide/passwords-in-rust.md` has such a driver.
//!
//! The machine is built from [`PadDraft`], [`LayeredAttempt`] and [`LayerDraft`], which do a record's
//! arithmetic and decide nothing.

// Some links lead to items that only `password` has.
#![cfg_attr(not(feature = "password"), allow(rustdoc::broken_intra_doc_links))]

mod draft;
mod error;
mod existing;
#[cfg(feature = "password")]
pub mod facade;
mod formats;
mod inner;
mod layers;
mod limits;
mod machine;
mod packed;
mod padded;
mod query;
mod record;
#[cfg(feature = "password")]
mod remote;
mod stored;
#[cfg(test)]
mod tests;

pub use oprf_core::{KeyId, KeyRing, Tenant};

pub use self::draft::Draft;
pub use self::error::{Error, FormatError};
pub use self::existing::ExistingHash;
pub use self::layers::{LayerDraft, LayeredAttempt, Match};
pub use self::machine::{
    Hashing, Login, Policy, Query, RecordKinds, Reply, Rewrapped, Step, Verified,
};
pub use self::padded::{PadDraft, PadError, Unwrapped};
pub use self::record::{Record, Summary};
#[cfg(feature = "password")]
pub use self::remote::Passwords;
pub use self::stored::Stored;
pub use crate::service_error::{Error as ServiceError, ErrorKind};
pub use crate::stretch::{Costs, InvalidCosts};
