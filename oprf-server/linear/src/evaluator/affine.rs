//! The pad ρ, and the map from y to the bits of v = w + ρ mod 3, which is affine over F_2.

use oprf_core::internal::Seed;
use oprf_core::internal::linear::StreamLabel;
use oprf_core::internal::prf::{ENCODED_BITS, HIDDEN_BITS, TagKey};
use oprf_kernel::bits;
use zeroize::Zeroizing;

/// ρ, one trit to a byte.
pub(super) type Pad = Zeroizing<[u8; HIDDEN_BITS]>;

/// A trit is this many bytes modulo 3, which leaves a bias below 2^-128.
const BYTES_A_TRIT: usize = 16;

pub(super) fn draw_pad(coins: &Seed) -> Pad {
    let mut bytes = Zeroizing::new([[0; BYTES_A_TRIT]; HIDDEN_BITS]);
    coins.fill(StreamLabel::Pad, 0, bytes.as_flattened_mut());
    // 256 is 1 modulo 3, so a number and the sum of its bytes leave the same remainder.
    let trit = |bytes: &[u8]| bytes.iter().map(|&byte| u16::from(byte)).sum::<u16>() % 3;
    Zeroizing::new(std::array::from_fn(|index| trit(&bytes[index]) as u8))
}

/// M and c. Row 2i gives the low bit of v_i, and row 2i + 1 its high bit.
pub(super) struct AffineMap<'a> {
    key: &'a TagKey,
    pad: &'a Pad,
}

impl<'a> AffineMap<'a> {
    pub(super) fn new(key: &'a TagKey, pad: &'a Pad) -> Self {
        Self { key, pad }
    }

    /// Columns 16·`word` onward of a row of M, the first in the lowest bit.
    #[inline(always)]
    pub(super) fn word(&self, row: usize, word: usize) -> u16 {
        let bytes = self.key.rows()[row / 2].as_chunks().0[word];
        u16::from_le_bytes(bytes) & u16::from(self.slope(row)).wrapping_neg()
    }

    /// An entry of c.
    pub(super) fn constant(&self, row: usize) -> u8 {
        let key_bit = bits::bit(&self.key.rows()[row / 2], ENCODED_BITS);
        (self.pad[row / 2] >> (row % 2) & 1) ^ (self.slope(row) & key_bit)
    }

    /// Whether this bit of v_i changes with w_i.
    #[inline(always)]
    fn slope(&self, row: usize) -> u8 {
        let trit = self.pad[row / 2];
        (trit ^ ((trit + 1) % 3)) >> (row % 2) & 1
    }
}
