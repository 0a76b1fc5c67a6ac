//! The I/O that darkmatter-oprf's client, server and command share: atomic, durable file writes in
//! `file`, and TLS trust in `tls`. It is no stable interface: use `oprf-client` or `oprf-server`.

#[doc(hidden)]
pub mod file;
#[cfg(feature = "tls")]
#[doc(hidden)]
pub mod tls;
