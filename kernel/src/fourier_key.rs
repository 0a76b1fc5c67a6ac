//! A bootstrap key in the Fourier domain.

use std::fmt;

use p3_maybe_rayon::prelude::*;

use super::backend::Backend;
use super::complex::Scalar;
use super::fft::Plan;
use super::spectra::Interleave;
use crate::{Gadget, Shape};

/// The most polynomials in an accumulator: its rank, plus one for the body.
pub const MAX_POLYS: usize = 5;

/// A GGSW ciphertext for each bit of an LWE secret, ready for [`FourierKey::rotate`].
pub struct FourierKey {
    pub(crate) backend: Backend,
    pub plan: Plan,
    pub shape: Shape,
    pub gadget: Gadget,
    /// By key bit, frequency, row and column, so that a rotation reads it in order.
    spectra: Vec<Scalar>,
}

impl FourierKey {
    /// Transforms `bits` GGSW ciphertexts, which `ggsw(bit, rows)` writes one at a time.
    ///
    /// Rows go by level, most significant first, then by the polynomial that holds the message.
    /// Each is a GLWE ciphertext in the top bits of its words. The degree is a power of two from
    /// 128, the rank is 1 to 4, and the gadget covers at most 48 bits.
    pub fn new(
        backend: Backend,
        shape: Shape,
        gadget: Gadget,
        bits: usize,
        ggsw: impl Fn(usize, &mut [u64]) + Sync,
    ) -> Self {
        assert!(
            (1..MAX_POLYS).contains(&shape.rank) && gadget.levels as u32 * gadget.base_bits <= 48
        );
        let plan = Plan::new(shape.degree);
        let level_len = (shape.rank + 1) * shape.ciphertext_len();
        let len = gadget.levels * level_len;
        let mut spectra = vec![[0.0; 2]; bits * len / 2];
        spectra.par_chunks_mut(len / 2).enumerate().for_each_init(
            || (vec![0; len], vec![0.0; len]),
            |(words, polys), (bit, spectra)| {
                ggsw(bit, words);
                for (level, (polys, words)) in
                    polys.chunks_mut(level_len).zip(words.chunks(level_len)).enumerate()
                {
                    // Digits are kept as fractions of the torus, so the key is divided by their weight.
                    let scale = 1.0 / gadget.weight(level, u64::BITS) as f64;
                    for (value, &word) in polys.iter_mut().zip(words) {
                        *value = word as i64 as f64 * scale;
                    }
                }
                backend.dispatch(Interleave { plan: &plan, polys, spectra });
            },
        );
        Self { backend, plan, shape, gadget, spectra }
    }

    /// A key of the same shape and gadget with `bits` new entries, which `entry(bit, spectra)`
    /// writes in the Fourier domain.
    pub fn derived(&self, bits: usize, entry: impl Fn(usize, &mut [Scalar]) + Sync) -> Self {
        let mut spectra = vec![[0.0; 2]; bits * self.entry_len()];
        let entries = spectra.par_chunks_mut(self.entry_len()).enumerate();
        entries.for_each(|(bit, spectra)| entry(bit, spectra));
        Self { plan: Plan::new(self.shape.degree), spectra, ..*self }
    }

    /// The number of GGSW ciphertexts.
    pub fn bits(&self) -> usize {
        self.spectra.len() / self.entry_len()
    }

    /// The bytes that it holds on the heap, less a few kB of constants.
    pub fn memory(&self) -> usize {
        size_of_val(self.spectra.as_slice())
    }

    /// One GGSW ciphertext, by frequency, row and column.
    pub fn entry(&self, bit: usize) -> &[Scalar] {
        &self.spectra[bit * self.entry_len()..][..self.entry_len()]
    }

    fn entry_len(&self) -> usize {
        self.gadget.levels * (self.shape.rank + 1) * self.shape.ciphertext_len() / 2
    }
}

impl fmt::Debug for FourierKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("FourierKey").field("shape", &self.shape).finish_non_exhaustive()
    }
}
