//! The tfhe suite's parameters. A change here needs a new suite, a new noise measurement and a
//! new security estimate.

use std::ops::RangeInclusive;

pub use oprf_kernel::{Gadget, KEY_NOISE_BOUND, Shape, key_noise};

/// Under s0: requests and the anchor.
pub const INPUT: Shape = Shape { rank: 528, degree: 1, modulus_bits: 13 };
/// Under S1 and under S2: the accumulators of both bootstraps.
pub const ACCUMULATOR: Shape = Shape { rank: 4, degree: 512, modulus_bits: 50 };
/// Under s1: what the key switch hands to the mod-3 bootstrap.
pub const SWITCHED: Shape = Shape { rank: 728, degree: 1, modulus_bits: 18 };
/// Under S3: the packed result.
pub const PACKED: Shape = Shape { rank: 8, degree: 128, modulus_bits: 25 };

/// The decomposition in the mod-2 bootstrap.
pub const MOD2_GADGET: Gadget = Gadget { levels: 1, base_bits: 23 };
/// The decomposition in the key switch.
pub const SWITCH_GADGET: Gadget = Gadget { levels: 5, base_bits: 3 };
/// The decomposition in the mod-3 bootstrap.
pub const MOD3_GADGET: Gadget = Gadget { levels: 2, base_bits: 15 };
/// The decomposition in the packing key switch.
pub const PACKING_GADGET: Gadget = Gadget { levels: 2, base_bits: 6 };

/// Encryptions of 0 that commit a client to s0.
pub const ANCHOR_ROWS: usize = 128;
/// Encryptions of 0 in each public key.
pub const PUBLIC_KEY_ROWS: usize = 4;
/// Bits that a response keeps of each coefficient.
pub const RESPONSE_BITS: u32 = 11;

/// Request and anchor noise is uniform on this range.
pub const INPUT_NOISE: RangeInclusive<i64> = -8..=7;
/// The standard deviation of the *flood*, as a fraction of the torus. The server adds that noise to
/// each result, to hide what the result's own noise would show of its key.
pub const FLOOD_DEVIATION: f64 = 0.01;

/// The Hamming weights that s0 may have.
pub const INPUT_WEIGHT: RangeInclusive<usize> = 264 - 80..=264 + 80;
/// The Hamming weights that s1 may have.
pub const SWITCHED_WEIGHT: RangeInclusive<usize> = 364 - 96..=364 + 96;
/// The Hamming weights that S1 and S2 may have.
pub const ACCUMULATOR_WEIGHT: RangeInclusive<usize> = 896..=1151;

/// Maps a uniform byte to request or anchor noise.
pub(crate) const fn input_noise(byte: u8) -> i64 {
    (byte & 15) as i64 + *INPUT_NOISE.start()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn histogram(noise: fn(u8) -> i64) -> Vec<usize> {
        (-8..=8).map(|value| (0..=255).filter(|&byte| noise(byte) == value).count()).collect()
    }

    #[test]
    fn noise_has_the_stated_distributions() {
        assert_eq!(histogram(input_noise), [[16; 16].as_slice(), &[0]].concat());
        assert_eq!(histogram(key_noise), [[8].as_slice(), &[16; 15], &[8]].concat());
    }
}
