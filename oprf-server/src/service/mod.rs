//! The HTTP service: authenticated, throttled, durable and replicated.
//!
//! A [`ServerFolder`] holds a server's *root secret* and reaches its *store*, the database. The
//! root secret gives the server its identity, and encrypts the PRF keys in the store, which
//! together are the *ring*. [`Setup`] makes a folder, and a [`Service`] serves it to enrolled
//! clients. Each client belongs to a [`Tenant`], an application whose outputs are its own.
//!
//! `docs/guide/server.md` is the operator's manual, and `docs/spec/http-api.md` specifies the API.
//!
//! ```
//! use std::time::Duration;
//!
//! use oprf_server::service::{Options, Service, Setup};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let dir = tempfile::tempdir()?;
//! # let elsewhere = tempfile::tempdir()?;
//! let folder = Setup::new(&dir).create().await?;
//! // No key serves until a backup holds it.
//! folder.backup(elsewhere.path().join("first.backup")).await?;
//! let invitation = folder.invite(&"shop".parse()?, Duration::from_secs(3600)).await?;
//!
//! let mut options = Options::default();
//! options.tag_rate = "10/h".parse()?;
//! let service = Service::bind(folder, "127.0.0.1:0", options).await?;
//! println!("enrol at {} with {}", service.url(), *invitation.to_token());
//! # let stop = async {};
//! service.run(stop).await;
//! # Ok(())
//! # }
//! ```

mod admin;
mod client_state;
mod clock;
mod error;
mod files;
mod folder;
mod heavy_clients;
mod housekeeping;
mod http;
mod keys;
mod metrics;
mod name;
mod options;
mod rate;
mod scheduling;
mod shared;
mod store;
mod suites;

pub use oprf_core::service::{
    ClientId, Grant, InvalidValue, Invitation, KeyId, KeyRing, KeyState, MAX_TAG_LEN, Right,
    ServerIdentity, Tenant,
};

pub use self::admin::{ClientInfo, InviteOptions};
pub use self::client_state::ClientState;
pub use self::error::{Error, ErrorKind};
pub use self::folder::{Backup, BackupSummary, ServerFolder, Setup};
pub use self::http::listener::Service;
pub use self::http::tls::TlsCertificate;
pub use self::keys::activation::Coverage;
pub use self::keys::key_ring::{KeyInfo, TenantKey};
pub use self::name::ClientName;
pub use self::options::{Options, TlsFiles};
pub use self::rate::Rate;

/// What `dmoprf agent` shares with the service. It may change in any release.
#[doc(hidden)]
pub mod plumbing {
    pub use super::files::{read_hex, read_text};
    pub use super::http::connection::Standing;
    pub use super::http::serving::{Listener, Serving};
    pub use super::metrics::{BUCKETS, MEDIA_TYPE, plain_text};
}
