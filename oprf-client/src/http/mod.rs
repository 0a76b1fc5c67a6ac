//! The client of the HTTP service. It needs a tokio runtime.
//!
//! An [`Enroller`] makes a client's folder once. An [`HttpClient`] opens it and evaluates.
//!
//! ```no_run
//! use oprf_client::http::{Enroller, HttpClient};
//!
//! # async fn run(token: &str) -> Result<(), Box<dyn std::error::Error>> {
//! let enroller = Enroller::new("client").server("https://oprf.example.com");
//! enroller.invitation(token.parse()?).enrol(|_| ()).await?;
//!
//! let client = HttpClient::open("client")?;
//! let output = client.evaluate(client.key_id(), b"alice", b"a secret").await?;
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
mod exchange;
mod folder;
#[cfg(feature = "password")]
mod login;
#[cfg(feature = "password")]
mod pads;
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
pub(crate) use self::folder::failed as storage_failed;
pub(crate) use self::random::fresh_rng;
pub use crate::service_error::{Error, ErrorKind};
