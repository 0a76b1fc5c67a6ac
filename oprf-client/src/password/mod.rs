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
//! The feature `records` gives the steps alone, with no HTTP, TLS or async runtime. Each step names a
//! tag and an input, and takes the PRF's output on them. A [`Draft`] hashes a password or wraps an
//! [`ExistingHash`], and a [`LayeredAttempt`] verifies. The server must throttle each tag.
//!
//! ```
//! use oprf_client::password::{
//!     Costs, Draft, Error, ExistingHash, KeyId, LayeredAttempt, Record, Tenant,
//! };
//! use oprf_client::{Ligero, Output, Request, Response, linear};
//! # use oprf_server::{LinearServer, VerifiedLinearRequest};
//! # type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
//! # const SEED: [u8; 32] = [7; 32];
//! # fn send(_: KeyId, tag: &[u8], request: Request) -> Result<Response> {
//! #     let request = VerifiedLinearRequest::new(request, &[tag], b"login", &Ligero)?;
//! #     Ok(LinearServer::new_from_seed(&SEED).blind_evaluate(&request, &mut rand::rng())?)
//! # }
//! # let active_key = KeyId::derive(&SEED, &"shop".parse()?);
//!
//! // `send` is your transport. It must authenticate the server's answer.
//! let evaluate = |key_id: KeyId, tag: &[u8], input: &[u8]| -> Result<Output> {
//!     let tag = "shop".parse::<Tenant>()?.prf_tag(tag)?;
//!     let (state, request) = linear::blind(&tag, input, b"login", &Ligero, &mut rand::rng())?;
//!     Ok(linear::finalize(&state, &send(key_id, &tag, request)?)?)
//! };
//! let finish = |draft: Draft| -> Result<String> {
//!     let output = evaluate(active_key, &draft.tag(), draft.input())?;
//!     Ok(draft.finish(active_key, &output).to_string())
//! };
//! let is_right = |password: &[u8], stored: &str| -> Result<bool> {
//!     let mut attempt = LayeredAttempt::new(password, &stored.parse::<Record>()?)?;
//!     while let Some((key_id, tag, input)) = attempt.query() {
//!         attempt.answer(&evaluate(key_id, &tag, input)?);
//!     }
//!     match attempt.finish() {
//!         Ok(()) => Ok(true),
//!         Err(Error::WrongPassword) => Ok(false),
//!         Err(other) => Err(other.into()),
//!     }
//! };
//!
//! let stored = finish(Draft::new(b"correct horse", Costs::default(), &mut rand::rng())?)?;
//! assert!(is_right(b"correct horse", &stored)?);
//! assert!(!is_right(b"wrong horse", &stored)?);
//!
//! let old: ExistingHash = "$1$kQ3vT8xw$M1zBl7QSvLAu0wa/gx3t5/".parse()?;
//! let stored = finish(Draft::wrap(&old, &mut rand::rng()))?;
//! assert!(is_right(b"battery staple", &stored)?);
//! # Result::Ok(())
//! ```
//!
//! After a key rotation, a [`LayerDraft`] puts a record under the new key without its password: it
//! evaluates the PRF once more, on the stored hash. Each such evaluation is a *layer* of the record.
//! For a user who does not exist, verify against a [`Record::dummy`].

// Some links lead to items that only `password` has.
#![cfg_attr(not(feature = "password"), allow(rustdoc::broken_intra_doc_links))]

#[cfg(feature = "password")]
mod attempt;
mod draft;
mod error;
mod existing;
mod formats;
mod inner;
mod layers;
mod limits;
mod packed;
mod query;
mod record;
#[cfg(feature = "password")]
mod remote;
#[cfg(all(test, feature = "password"))]
mod tests;

pub use oprf_core::{KeyId, Tenant};

#[cfg(feature = "password")]
pub use self::attempt::Attempt;
pub use self::draft::Draft;
pub use self::error::{Error, FormatError};
pub use self::existing::ExistingHash;
pub use self::layers::{LayerDraft, LayeredAttempt};
pub use self::record::{Record, Summary};
#[cfg(feature = "password")]
pub use self::remote::{Passwords, Rewrapped, Verified};
pub use crate::stretch::{Costs, InvalidCosts};
