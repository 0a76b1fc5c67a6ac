//! Steps 5 and 8: the key switch and the packing, each one matrix product for the whole batch.

use oprf_core::EvaluationKey;
use oprf_core::tfhe::parameters::{ACCUMULATOR, Gadget, PACKED, Shape};
use oprf_core::tfhe::{KeyPart, PackedOutput};
use oprf_kernel::{Backend, WordMatrix};
use rayon::prelude::*;
use zeroize::Zeroizing;

use super::Ciphertexts;
use super::digits::signed_digits;
use super::extraction::EXTRACTED_LEN;

/// Encryptions of an accumulator's secret under the next secret.
#[derive(Debug)]
pub(crate) struct SwitchingKey {
    rows: WordMatrix,
    target: Shape,
    gadget: Gadget,
}

impl SwitchingKey {
    pub(crate) fn new(key: &EvaluationKey, part: KeyPart, backend: Backend) -> Self {
        let (_, gadget) = part.payload().expect("a switching key encrypts a secret");
        let target = part.shape();
        let rows = WordMatrix::new(backend, part.rows(), target.ciphertext_len(), |row, words| {
            key.ciphertexts(part, row, words);
        });
        Self { rows, target, gadget }
    }

    pub(crate) fn memory(&self) -> usize {
        self.rows.memory()
    }

    /// Re-encrypts extracted ciphertexts under the target secret.
    pub(crate) fn switch(&self, ciphertexts: &[u32]) -> Ciphertexts<u32> {
        let levels = self.gadget.levels;
        let digit_count = ACCUMULATOR.dimension() * levels;
        let mut negated =
            Zeroizing::new(vec![0_i8; ciphertexts.len() / EXTRACTED_LEN * digit_count]);
        negated.par_chunks_mut(digit_count).zip(ciphertexts.par_chunks(EXTRACTED_LEN)).for_each(
            |(digits, ciphertext)| {
                for (digits, &word) in digits.chunks_exact_mut(levels).zip(ciphertext) {
                    for (negated, digit) in
                        digits.iter_mut().rev().zip(signed_digits(word, self.gadget))
                    {
                        *negated = -digit as i8;
                    }
                }
            },
        );

        let mut results = Zeroizing::new(self.rows.multiply(&negated));
        for (result, ciphertext) in
            results.chunks_mut(self.target.ciphertext_len()).zip(ciphertexts.chunks(EXTRACTED_LEN))
        {
            let body = &mut result[self.target.dimension()];
            *body = body.wrapping_add(ciphertext[ACCUMULATOR.dimension()]);
        }
        results
    }

    /// Makes ciphertext i the coefficient of X^i in one rounded GLWE ciphertext.
    pub(crate) fn pack(&self, ciphertexts: &[u64]) -> PackedOutput {
        let narrowed: Vec<u32> = ciphertexts.iter().map(|word| (word >> 32) as u32).collect();
        let mut packed = [0_u32; PACKED.ciphertext_len()];
        for (power, glwe) in self.switch(&narrowed).chunks(PACKED.ciphertext_len()).enumerate() {
            for (sum, poly) in packed.chunks_mut(PACKED.degree).zip(glwe.chunks(PACKED.degree)) {
                let (kept, wrapped) = poly.split_at(PACKED.degree - power);
                let rotated =
                    wrapped.iter().map(|word| word.wrapping_neg()).chain(kept.iter().copied());
                sum.iter_mut().zip(rotated).for_each(|(sum, word)| *sum = sum.wrapping_add(word));
            }
        }
        PackedOutput::round(&packed)
    }
}
