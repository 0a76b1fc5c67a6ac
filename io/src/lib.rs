//! The I/O that darkmatter-oprf's client, server and command share: atomic, durable file writes in
//! `file`, TLS trust in `tls`, and connections to PostgreSQL in `postgres`. It is no stable
//! interface: use `oprf-client` or `oprf-server`.

#[doc(hidden)]
pub mod file;
#[cfg(feature = "postgres")]
#[doc(hidden)]
pub mod postgres;
#[cfg(feature = "tls")]
#[doc(hidden)]
pub mod tls;

use std::fmt;

/// A failure, whose message has the next step and never a secret.
#[doc(hidden)]
#[derive(Debug)]
pub enum Error {
    /// A URL, or a file that it names, is at fault.
    Invalid(String),
    /// No host gave a connection.
    Unreachable(String),
}

#[cfg(feature = "tls")]
impl Error {
    fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid(message.into())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Invalid(message) | Self::Unreachable(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for Error {}
