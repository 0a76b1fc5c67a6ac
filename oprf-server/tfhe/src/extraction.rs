//! Sample extraction: one coefficient of an accumulator, as an LWE ciphertext.

use oprf_core::tfhe::parameters::ACCUMULATOR;

const DEGREE: usize = ACCUMULATOR.degree;
/// X has this order, so it is the modulus of a rotation's exponents.
pub(crate) const ORDER: usize = 2 * DEGREE;
/// Words in an LWE ciphertext taken from an accumulator.
pub(crate) const EXTRACTED_LEN: usize = ACCUMULATOR.dimension() + 1;

/// The LWE ciphertext of the constant term of `glwe` times X^-`power`.
///
/// The power depends on the server's key, so nothing branches on it.
pub(crate) fn extract(glwe: &[u64], power: usize, lwe: &mut [u64]) {
    for (words, poly) in lwe.chunks_mut(DEGREE).zip(glwe.chunks_exact(DEGREE)) {
        for (index, word) in words.iter_mut().enumerate() {
            let source = (power + ORDER - index) % ORDER;
            let sign = 1 - 2 * (source / DEGREE) as i64;
            *word = poly[source % DEGREE].wrapping_mul(sign as u64);
        }
    }
}
