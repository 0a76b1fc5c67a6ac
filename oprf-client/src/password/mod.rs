//! Password records: hashes that cannot be guessed at without the OPRF server.
//!
//! ```text
//! digest = Argon2id(NFC(password), salt)
//! tag    = SHA-256(frame("dmoprf-v1 record tag", nonce))
//! hash   = the first 16 bytes of OPRF(tag, frame(nonce, digest))
//! ```
//!
//! [`Passwords`] does the whole job over HTTP, from async code:
//!
//! ```no_run
//! use oprf_client::http::HttpClient;
//! use oprf_client::password::{Error, Passwords};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let passwords = Passwords::new(HttpClient::open("client")?);
//! let mut stored = passwords.hash(b"correct horse").await?.to_string();
//!
//! match passwords.verify(b"correct horse", &stored).await {
//!     Ok(verified) => {
//!         if let Some(replacement) = verified.replacement() {
//!             stored = replacement.to_string();
//!         }
//!     }
//!     Err(Error::WrongPassword) => println!("wrong password"),
//!     Err(Error::Throttled(_)) => println!("too many attempts"),
//!     Err(other) => return Err(other.into()),
//! }
//! # Ok(())
//! # }
//! ```
//!
//! [`Draft`] and [`Attempt`] are the same steps without I/O, for another transport or for a
//! machine that holds the server's key.
//!
//! [`Passwords::rewrap`] puts records under a new key without their passwords, as a further layer.
//! [`LayerDraft`] and [`LayeredAttempt`] make and check such records without I/O.

mod error;
mod existing;
mod formats;
mod inner;
mod layers;
mod limits;
mod packed;
mod query;
mod record;
mod remote;
mod steps;
#[cfg(test)]
mod tests;

pub use self::error::{Error, FormatError};
pub use self::existing::ExistingHash;
pub use self::layers::{LayerDraft, LayeredAttempt};
pub use self::record::{Record, Summary};
pub use self::remote::{Passwords, Rewrapped, Verified};
pub use self::steps::{Attempt, Draft};
pub use crate::stretch::{Costs, InvalidCosts};
