//! Fresh encryptions of 0 under a client's public key.

use oprf_core::tfhe::parameters::{self, ACCUMULATOR, PUBLIC_KEY_ROWS};
use oprf_core::tfhe::{KeyPart, Label};
use oprf_core::{EvaluationKey, Seed};
use oprf_kernel::{Backend, PolyMatrix, bits, join_limbs, split_limbs};
use rayon::prelude::*;
use zeroize::Zeroizing;

use super::Ciphertexts;
use super::extraction::{EXTRACTED_LEN, extract};

const LEN: usize = ACCUMULATOR.ciphertext_len();
const SPARE_BITS: u32 = u64::BITS - ACCUMULATOR.modulus_bits;
/// Coefficients in the binary polynomials of one encryption.
const SELECTOR_LEN: usize = PUBLIC_KEY_ROWS * ACCUMULATOR.degree;
/// Encryptions in one task: enough to fill the widest lanes.
const TASK: usize = 8;

/// A client's encryptions of 0, as two limbs so that products with them are exact.
#[derive(Debug)]
pub(crate) struct PublicKey(PolyMatrix);

impl PublicKey {
    pub(crate) fn new(key: &EvaluationKey, part: KeyPart, backend: Backend) -> Self {
        let mut rows = vec![0; PUBLIC_KEY_ROWS * LEN];
        key.ciphertexts(part, 0, &mut rows);
        rows.iter_mut().for_each(|word| *word >>= SPARE_BITS);
        let limbs: Vec<i32> = rows.chunks(LEN).flat_map(split_limbs).collect();
        Self::from_limbs(&limbs, backend)
    }

    pub(crate) fn from_limbs(limbs: &[i32], backend: Backend) -> Self {
        Self(PolyMatrix::new(backend, ACCUMULATOR.degree, 2 * (ACCUMULATOR.rank + 1), limbs))
    }

    /// GLWE ciphertexts Σ r_i·pk_i + e, each with its own binary r_i and key noise e.
    pub(crate) fn zeros(&self, count: usize, coins: &Seed) -> Ciphertexts<u64> {
        let mut zeros = Zeroizing::new(vec![0; count * LEN]);
        zeros.par_chunks_mut(TASK * LEN).enumerate().for_each(|(task, zeros)| {
            let count = zeros.len() / LEN;
            let mut random = Zeroizing::new(vec![0; count * (LEN + SELECTOR_LEN / 8)]);
            coins.fill(Label::Fresh, task, &mut random);
            let (noise, selectors) = random.split_at(count * LEN);
            let selectors: Zeroizing<Vec<i32>> = Zeroizing::new(
                (0..count * SELECTOR_LEN).map(|index| bits::bit(selectors, index).into()).collect(),
            );

            let products = self.0.multiply(&selectors);
            for ((zero, limbs), noise) in
                zeros.chunks_mut(LEN).zip(products.chunks(2 * LEN)).zip(noise.chunks(LEN))
            {
                let product = Zeroizing::new(join_limbs(limbs));
                for ((word, value), &byte) in zero.iter_mut().zip(product.iter()).zip(noise) {
                    *word = value.wrapping_add_signed(parameters::key_noise(byte)) << SPARE_BITS;
                }
            }
        });
        zeros
    }

    /// Adds to each extracted LWE ciphertext one coefficient of its own encryption of 0.
    pub(crate) fn rerandomise(&self, ciphertexts: &mut [impl Word], coins: &Seed) {
        let zeros = self.zeros(ciphertexts.len() / EXTRACTED_LEN, coins);
        ciphertexts.par_chunks_mut(EXTRACTED_LEN).zip(zeros.par_chunks(LEN)).for_each(
            |(ciphertext, zero)| {
                let mut extracted = Zeroizing::new([0; EXTRACTED_LEN]);
                extract(zero, 0, extracted.as_mut_slice());
                for (word, &zero) in ciphertext.iter_mut().zip(extracted.iter()) {
                    word.add_top_bits(zero);
                }
            },
        );
    }
}

/// A fraction of the torus, in 32 or 64 bits.
pub(crate) trait Word: Send {
    /// Adds as much of a 64-bit fraction as fits.
    fn add_top_bits(&mut self, other: u64);
}

impl Word for u32 {
    fn add_top_bits(&mut self, other: u64) {
        *self = self.wrapping_add((other >> 32) as u32);
    }
}

impl Word for u64 {
    fn add_top_bits(&mut self, other: u64) {
        *self = self.wrapping_add(other);
    }
}
