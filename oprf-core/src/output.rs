//! The PRF's result.

use subtle::{Choice, ConstantTimeEq};
use zeroize::ZeroizeOnDrop;

/// The PRF's 32 bytes. They are a secret: compared in constant time, redacted, and wiped on drop.
#[derive(Clone, ZeroizeOnDrop)]
pub struct Output([u8; 32]);

impl Output {
    /// The bytes themselves.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

/// Wraps a stored output, to compare it in constant time.
impl From<[u8; 32]> for Output {
    fn from(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }
}

impl AsRef<[u8]> for Output {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl ConstantTimeEq for Output {
    fn ct_eq(&self, other: &Self) -> Choice {
        self.0.ct_eq(&other.0)
    }
}

impl PartialEq for Output {
    fn eq(&self, other: &Self) -> bool {
        self.ct_eq(other).into()
    }
}

impl Eq for Output {}

crate::redacted_debug!(Output);
