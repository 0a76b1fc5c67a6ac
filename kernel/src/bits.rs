//! Bit packing, least significant bit first.

/// Bytes that `count` values of `width` bits fill.
pub const fn packed_len(count: usize, width: u32) -> usize {
    (count * width as usize).div_ceil(8)
}

/// Writes the low `width` bits of each value, `width` being at most 56. Spare bits are zero.
#[inline(always)]
pub fn pack(values: impl IntoIterator<Item = u64>, width: u32, bytes: &mut [u8]) {
    let (mut pending, mut pending_bits, mut written) = (0_u64, 0, 0);
    for value in values {
        let value = value & ((1 << width) - 1);
        pending |= value << pending_bits;
        pending_bits += width;
        if pending_bits >= u64::BITS {
            bytes[written..written + 8].copy_from_slice(&pending.to_le_bytes());
            pending_bits -= u64::BITS;
            (pending, written) = (value >> (width - pending_bits), written + 8);
        }
    }
    let rest = pending_bits.div_ceil(8) as usize;
    bytes[written..written + rest].copy_from_slice(&pending.to_le_bytes()[..rest]);
}

/// The value at `index` among values of `width` bits, `width` being at most 56.
#[inline]
pub fn unpack(bytes: &[u8], width: u32, index: usize) -> u64 {
    let position = index * width as usize;
    let rest = &bytes[position / 8..];
    let word = rest.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 8];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    });
    u64::from_le_bytes(word) >> (position % 8) & ((1 << width) - 1)
}

/// Bit `index` of `bytes`, as 0 or 1.
#[inline]
pub fn bit(bytes: &[u8], index: usize) -> u8 {
    bytes[index / 8] >> (index % 8) & 1
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn the_least_significant_bit_comes_first() {
        let mut bytes = [0; 2];
        pack([0b00001, 0b10010, 0b11111], 5, &mut bytes);
        assert_eq!(bytes, [0b0100_0001, 0b0111_1110]);
    }

    #[test]
    fn every_width_round_trips() {
        let mut rng = StdRng::seed_from_u64(1);
        for width in 1..=56 {
            let values: Vec<u64> = (0..rng.random_range(1..40)).map(|_| rng.random()).collect();
            let mut bytes = vec![0; packed_len(values.len(), width)];
            pack(values.iter().copied(), width, &mut bytes);
            for (index, value) in values.iter().enumerate() {
                assert_eq!(unpack(&bytes, width, index), value % (1 << width));
            }
        }
    }
}
