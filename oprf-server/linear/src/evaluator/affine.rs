//! The pad ρ, and the map from y to the bits of v = w + ρ mod 3, which is affine over F_2.

use oprf_core::Seed;
use oprf_core::linear::{BLOCK_BITS, StreamLabel};
use oprf_core::prf::{ENCODED_BITS, HIDDEN_BITS, TagKey, mod3};
use oprf_kernel::bits;
use zeroize::Zeroizing;

/// The pad ρ, one trit to a byte.
pub(crate) type Pad = Zeroizing<[u8; HIDDEN_BITS]>;

/// Words that hold one block's columns of a row of M.
pub(super) const BLOCK_WORDS: usize = BLOCK_BITS / u16::BITS as usize;

/// A trit is this many bytes modulo 3, which leaves a bias below 2^-128.
const BYTES_A_TRIT: usize = 16;

pub(crate) fn draw_pad(coins: &Seed) -> Pad {
    let mut bytes = Zeroizing::new([[0; BYTES_A_TRIT]; HIDDEN_BITS]);
    coins.fill(StreamLabel::Pad, 0, bytes.as_flattened_mut());
    // 256 is 1 modulo 3, so a number and the sum of its bytes leave the same remainder.
    let trit = |bytes: &[u8]| mod3(bytes.iter().map(|&byte| u16::from(byte)).sum::<u16>());
    Zeroizing::new(std::array::from_fn(|index| trit(&bytes[index])))
}

/// The matrix M and the vector c for which M·y + c mod 2 is the bits of v. Row 2i gives the low bit
/// of v_i, and row 2i + 1 its high bit.
pub(super) struct AffineMap<'a> {
    key: &'a TagKey,
    pad: &'a Pad,
    /// For each row, all ones if that bit of v_i changes with w_i, and otherwise 0.
    slopes: Zeroizing<[u16; 2 * HIDDEN_BITS]>,
}

impl<'a> AffineMap<'a> {
    pub(super) fn new(key: &'a TagKey, pad: &'a Pad) -> Self {
        let slope = |row: usize| {
            let trit = pad[row / 2];
            u16::from((trit ^ mod3(trit + 1)) >> (row % 2) & 1).wrapping_neg()
        };
        Self { key, pad, slopes: Zeroizing::new(std::array::from_fn(slope)) }
    }

    /// One block's columns of a row of M, the first in the lowest bit.
    #[inline(always)]
    pub(super) fn block(&self, row: usize, block: usize) -> [u16; BLOCK_WORDS] {
        let words = &self.key.rows()[row / 2].as_chunks().0.as_chunks::<BLOCK_WORDS>().0[block];
        std::array::from_fn(|word| u16::from_le_bytes(words[word]) & self.slopes[row])
    }

    /// An entry of c.
    pub(super) fn constant(&self, row: usize) -> u8 {
        let key_bit = bits::bit(&self.key.rows()[row / 2], ENCODED_BITS);
        (self.pad[row / 2] >> (row % 2) & 1) ^ (self.slopes[row] as u8 & key_bit)
    }
}
