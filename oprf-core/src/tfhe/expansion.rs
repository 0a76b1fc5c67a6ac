//! The streams that the tfhe suite draws from a seed.

use rand_core::CryptoRng;

use super::keys::{KeyPart, SecretName};
use super::parameters::Shape;
use crate::labels;
use crate::prf::Field;
use crate::seed::Seed;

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
    Secret(SecretName),
    /// Randomness from a seed that has one use only.
    Fresh,
}

impl From<Label> for u32 {
    fn from(label: Label) -> u32 {
        match label {
            Label::Fresh => 0,
            Label::RequestMask => 1,
            Label::MaskSeed => 2,
            Label::Mask(part) => 0x100 + part as u32,
            Label::Noise(part) => 0x200 + part as u32,
            Label::Secret(secret) => 0x300 + secret as u32,
        }
    }
}

impl Seed {
    /// The generator for one of the tfhe suite's operations, [hedged](Self::hedged) with this seed.
    pub fn hedged_rng<R: CryptoRng + ?Sized>(
        &self,
        operation: &[Field<'_>],
        rng: &mut R,
    ) -> impl CryptoRng + use<R> {
        Self::hedged(labels::RANDOMNESS, (&self.0).into(), operation, rng).rng()
    }

    /// A uniform mask: the low bits of little-endian words of 2, 4 or 8 bytes, the least that fit.
    pub(super) fn mask(&self, label: Label, row: usize, shape: Shape, mask: &mut [u64]) {
        match shape.modulus_bits {
            ..=16 => self.words::<2>(label, row, shape, mask),
            17..=32 => self.words::<4>(label, row, shape, mask),
            _ => self.words::<8>(label, row, shape, mask),
        }
    }

    fn words<const LEN: usize>(&self, label: Label, row: usize, shape: Shape, mask: &mut [u64]) {
        // The `chacha20` crate is several times faster on whole groups of four blocks.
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
    use crate::tfhe::parameters;

    #[test]
    fn masks_are_the_low_bits_of_little_endian_words() {
        let mut mask = [0; 2];
        Seed([0; 32]).mask(Label::Fresh, 0, parameters::INPUT, &mut mask);
        assert_eq!(mask, [0xb876 % (1 << 13), 0xade0 % (1 << 13)]);
        Seed([0; 32]).mask(Label::Fresh, 0, parameters::PACKED, &mut mask);
        assert_eq!(mask, [0xade0_b876 % (1 << 25), 0x903d_f1a0 % (1 << 25)]);
    }
}
