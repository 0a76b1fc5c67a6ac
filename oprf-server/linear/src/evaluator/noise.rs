//! The noise that the server adds to a result.

use oprf_core::Seed;
use oprf_core::linear::{DEGREE, FLOOD_TERM_BITS, FLOOD_TERMS, PHASES, StreamLabel};
use oprf_kernel::key_noise;
use zeroize::Zeroizing;

const LARGEST_TERM: u32 = (1 << FLOOD_TERM_BITS) - 1;
const FLOOD_MEAN: u32 = FLOOD_TERMS as u32 / 2 * LARGEST_TERM;

/// Adds key noise to a result's mask, which makes the mask close to uniform whatever the key. The
/// argument needs this noise's parity to be exactly uniform, and the last block's multiplier to be free.
pub(super) fn add_to_mask(mask: &mut [u32], coins: &Seed, result: usize) {
    let mut bytes = Zeroizing::new([0; DEGREE]);
    coins.fill(StreamLabel::MaskNoise, result, bytes.as_mut_slice());
    for (value, &byte) in mask.iter_mut().zip(bytes.iter()) {
        *value = value.wrapping_add(key_noise(byte) as u32);
    }
}

/// A sum of uniform integers on each body. Its density is smooth enough to hide the parities of the
/// multipliers, which reach the phases through the request's noise.
pub(super) fn flood(bodies: &mut [u32], coins: &Seed, result: usize) {
    let mut words = Zeroizing::new([[[0; 4]; FLOOD_TERMS]; PHASES]);
    coins.fill(StreamLabel::Flood, result, words.as_flattened_mut().as_flattened_mut());
    for (body, words) in bodies.iter_mut().zip(words.iter()) {
        let sum: u32 = words.iter().map(|&word| u32::from_le_bytes(word) & LARGEST_TERM).sum();
        *body = body.wrapping_add(sum).wrapping_sub(FLOOD_MEAN);
    }
}
