//! The root secret, the ring of PRF keys, and the cache of clients' evaluation keys.

pub(crate) mod cache;
pub(crate) mod ring;
pub(crate) mod secrets;
