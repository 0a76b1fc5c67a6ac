//! The root secret, the ring of PRF keys, and the cache of clients' evaluation keys.

pub(crate) mod activation;
pub(crate) mod cache;
pub(crate) mod changes;
pub(crate) mod evaluation_keys;
pub(crate) mod key_ring;
pub(crate) mod secrets;
