//! The client of the HTTP service. It needs a tokio runtime.
//!
//! An [`Enroller`] makes a client's folder once. An [`HttpClient`] opens it, and an [`Evaluator`]
//! evaluates through it and verifies the server's proofs.
//!
//! ```no_run
//! use oprf_client::http::{Enroller, Evaluator, HttpClient, Trust};
//!
//! # async fn run(token: &str) -> Result<(), Box<dyn std::error::Error>> {
//! let enroller = Enroller::new("client").server("https://oprf.example.com");
//! enroller.invitation(token.parse()?).enrol(|_| ()).await?;
//!
//! let client = HttpClient::open("client")?;
//! let mut evaluator = Evaluator::new(&client, client.key_id(), b"alice", Trust::Pinned).await?;
//! let output = evaluator.evaluate(b"a secret").await?;
//! # Ok(())
//! # }
//! ```

mod background;
mod breaker;
mod call;
mod client;
mod diagnosis;
mod endpoint;
mod enrol;
mod error;
mod evaluator;
mod exchange;
mod folder;
#[cfg(feature = "password")]
mod login;
#[cfg(feature = "password")]
mod pads;
mod proved;
mod random;
mod transport;

pub use oprf_core::service::{
    ClientId, InvalidValue, Invitation, KeyId, KeyRing, KeyState, MAX_TAG_LEN, ServerIdentity,
    Tenant,
};

pub(crate) use self::background::in_background;
pub(crate) use self::call::Call;
pub use self::client::HttpClient;
pub use self::enrol::{Enroller, Step};
pub use self::evaluator::{Assurance, Evaluator, Trust};
pub(crate) use self::folder::failed as storage_failed;
pub(crate) use self::random::fresh_rng;
pub use crate::service_error::{Error, ErrorKind};
pub use crate::verifiable::PublicKey;
