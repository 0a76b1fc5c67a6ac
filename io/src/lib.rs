//! File writes and TLS trust, for the sibling crates. Not a stable interface.

#[doc(hidden)]
pub mod file;
#[cfg(feature = "tls")]
#[doc(hidden)]
pub mod tls;
