//! Expansion of a 32-byte seed by ChaCha20 (RFC 8439), each row under its own nonce.

use chacha20::ChaCha20Rng;
use oprf_kernel::chacha::{self, Rounds};
use rand_core::{CryptoRng, SeedableRng};
use zeroize::ZeroizeOnDrop;

use crate::labels::DomainLabel;
use crate::prf::{self, Field};

/// A ChaCha20 key. Some are public, but all are treated as secrets.
#[derive(Clone, ZeroizeOnDrop)]
pub struct Seed(pub [u8; 32]);

crate::redacted_debug!(Seed);

impl Seed {
    /// Draws a seed.
    pub fn random<R: CryptoRng + ?Sized>(rng: &mut R) -> Self {
        let mut seed = Self([0; 32]);
        rng.fill_bytes(&mut seed.0);
        seed
    }

    /// A seed for one operation, hashed from the caller's randomness, a secret and the operation's
    /// arguments. If `rng` repeats itself, as after a fork or a restored snapshot, only an
    /// identical operation gets the same seed, and its result shows nothing new.
    pub fn hedged<R: CryptoRng + ?Sized>(
        label: DomainLabel,
        secret: Field<'_>,
        operation: &[Field<'_>],
        rng: &mut R,
    ) -> Self {
        let random = Self::random(rng);
        Self(prf::hash(label, &[&[secret, (&random.0).into()], operation].concat()))
    }

    /// The stream under the zero nonce, as a generator.
    pub fn rng(&self) -> impl CryptoRng + use<> {
        ChaCha20Rng::from_seed(self.0)
    }

    /// The key stream under the nonce `le32(label) ‖ le64(row)`, from block 0.
    pub fn fill(&self, label: impl Into<u32>, row: usize, bytes: &mut [u8]) {
        let mut nonce = [0; 12];
        nonce[..4].copy_from_slice(&label.into().to_le_bytes());
        nonce[4..].copy_from_slice(&(row as u64).to_le_bytes());
        chacha::fill(Rounds::Twenty, &self.0, &nonce, 0, bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streams_match_rfc_8439() {
        // Appendix A.1, vectors 1 and 5.
        let mut bytes = [0; 8];
        Seed([0; 32]).fill(0_u32, 0, &mut bytes);
        assert_eq!(hex::encode(bytes), "76b8e0ada0f13d90");
        Seed([0; 32]).fill(0_u32, 2 << 56, &mut bytes);
        assert_eq!(hex::encode(bytes), "c2c64d378cd53637");
    }
}
