//! The keys that a registration or a login yields.

use oprf_core::redacted_debug;
use subtle::ConstantTimeEq;
use zeroize::{Zeroize, ZeroizeOnDrop};

/// A session key or an export key: compared in constant time, redacted, and wiped on drop.
#[derive(Clone, ZeroizeOnDrop)]
pub struct SecretKey([u8; 64]);

redacted_debug!(SecretKey);

impl SecretKey {
    /// The bytes themselves.
    pub fn as_bytes(&self) -> &[u8; 64] {
        &self.0
    }

    /// Moves a key out of one of opaque-ke's results, which do not wipe themselves.
    pub(super) fn take(source: &mut [u8]) -> Self {
        let mut key = Self([0; 64]);
        key.0.copy_from_slice(source);
        source.zeroize();
        key
    }
}

impl PartialEq for SecretKey {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl Eq for SecretKey {}

/// What a client gains from a login.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClientKeys {
    /// New for each login, and shared with the server.
    pub session_key: SecretKey,
    /// The same as at registration, and unknown to the server.
    pub export_key: SecretKey,
    /// The server's [`public_key`](super::HybridServer::public_key), the same as at registration.
    pub server_public_key: [u8; 32],
}
