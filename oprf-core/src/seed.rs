//! Expansion of a 32-byte seed by ChaCha20 (RFC 8439), each row under its own nonce.

use chacha20::cipher::{KeyIvInit, StreamCipher};
use chacha20::{ChaCha20, ChaCha20Rng};
use rand_core::{CryptoRng, SeedableRng};
use zeroize::ZeroizeOnDrop;

use crate::keys::{KeyPart, Secret};
use crate::prf::{self, Field};
use crate::suite::Shape;

/// What a stream is for. Its code is the first word of the nonce.
#[derive(Clone, Copy, Debug)]
pub enum Label {
    /// The mask of a row of a request.
    RequestMask,
    /// The evaluation key's public seed.
    MaskSeed,
    /// The mask of a row of the evaluation key.
    Mask(KeyPart),
    /// The noise of a row of the evaluation key.
    Noise(KeyPart),
    /// One attempt at drawing a secret.
    Secret(Secret),
    /// Randomness from a seed that has one use only.
    Fresh,
}

impl Label {
    fn code(self) -> u32 {
        match self {
            Self::Fresh => 0,
            Self::RequestMask => 1,
            Self::MaskSeed => 2,
            Self::Mask(part) => 0x100 + part as u32,
            Self::Noise(part) => 0x200 + part as u32,
            Self::Secret(secret) => 0x300 + secret as u32,
        }
    }
}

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

    /// A generator for one operation, from the caller's randomness, this secret seed and
    /// what the operation is given. If `rng` repeats itself, as after a fork or a restored snapshot,
    /// only an identical operation repeats, and that shows nothing new.
    pub fn hedged_rng<R: CryptoRng + ?Sized>(
        &self,
        operation: &[Field<'_>],
        rng: &mut R,
    ) -> impl CryptoRng + use<R> {
        let random = Self::random(rng);
        let fields = [&[(&self.0).into(), (&random.0).into()], operation].concat();
        ChaCha20Rng::from_seed(Self(prf::hash("randomness", &fields)).0)
    }

    /// The key stream under the nonce `le32(label) ‖ le64(row)`, from block 0.
    pub fn fill(&self, label: Label, row: usize, bytes: &mut [u8]) {
        let mut nonce = [0; 12];
        nonce[..4].copy_from_slice(&label.code().to_le_bytes());
        nonce[4..].copy_from_slice(&(row as u64).to_le_bytes());
        ChaCha20::new((&self.0).into(), &nonce.into()).write_keystream(bytes);
    }

    /// A uniform mask: the low bits of little-endian words of 2, 4 or 8 bytes, the least that fit.
    pub fn mask(&self, label: Label, row: usize, shape: Shape, mask: &mut [u64]) {
        match shape.modulus_bits {
            ..=16 => self.words::<2>(label, row, shape, mask),
            17..=32 => self.words::<4>(label, row, shape, mask),
            _ => self.words::<8>(label, row, shape, mask),
        }
    }

    fn words<const LEN: usize>(&self, label: Label, row: usize, shape: Shape, mask: &mut [u64]) {
        // ChaCha20 is several times faster on whole groups of four blocks.
        let mut stream = vec![0; (mask.len() * LEN).next_multiple_of(256)];
        self.fill(label, row, &mut stream);
        for (value, word) in mask.iter_mut().zip(stream.as_chunks::<LEN>().0) {
            let mut bytes = [0; 8];
            bytes[..LEN].copy_from_slice(word);
            *value = u64::from_le_bytes(bytes) & shape.modulus_mask();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite;

    #[test]
    fn streams_match_rfc_8439() {
        // Appendix A.1, vectors 1 and 5.
        let mut bytes = [0; 8];
        Seed([0; 32]).fill(Label::Fresh, 0, &mut bytes);
        assert_eq!(hex::encode(bytes), "76b8e0ada0f13d90");
        Seed([0; 32]).fill(Label::Fresh, 2 << 56, &mut bytes);
        assert_eq!(hex::encode(bytes), "c2c64d378cd53637");
    }

    #[test]
    fn masks_are_the_low_bits_of_little_endian_words() {
        let mut mask = [0; 2];
        Seed([0; 32]).mask(Label::Fresh, 0, suite::INPUT, &mut mask);
        assert_eq!(mask, [0xb876 % (1 << 13), 0xade0 % (1 << 13)]);
        Seed([0; 32]).mask(Label::Fresh, 0, suite::PACKED, &mut mask);
        assert_eq!(mask, [0xade0_b876 % (1 << 25), 0x903d_f1a0 % (1 << 25)]);
    }
}
