//! The unfolded multi-value bootstrap (MOSFHET, section 4.1).
//!
//! The sum Σ (X^a_j - 1)·K_j of each step (see [`super::addends`]) depends on the input, but not on
//! the table. Once it is formed, each table costs only one external product a step.

use oprf_kernel::complex::Scalar;
use oprf_kernel::fft::BLOCK;

use super::{RotationKey, Switched};

impl RotationKey {
    /// Each of the GLWE ciphertexts `tables` divided by X to the input's phase.
    pub(crate) fn rotate_unfolded(&self, tables: &[u64], input: &Switched) -> Vec<u64> {
        let (patterns, exponents) = (self.addends.patterns(), self.exponents(input));
        let (plan, steps) = (&self.key.plan, exponents.len() / patterns);
        let order = plan.roots.len();
        let frequencies = plan.blocks.iter().flat_map(|block| {
            (0..BLOCK).map(move |slot| block.exponent + (slot / 4 + slot % 4 * 4) * (order / BLOCK))
        });
        let frequencies: Vec<_> = frequencies.collect();

        // The kernel's step also multiplies by X^a - 1. It is given a = N, which makes that -2, so
        // the sums are divided by -2 here.
        let sums = self.key.derived(steps, |step, sums| {
            let len = sums.len() / frequencies.len();
            for (entry, &exponent) in
                exponents.iter().enumerate().skip(step * patterns).take(patterns)
            {
                let matrices = sums.chunks_mut(len).zip(self.key.entry(entry).chunks(len));
                for ((sums, terms), frequency) in matrices.zip(&frequencies) {
                    let [re, im] = plan.roots[(usize::from(exponent) * frequency) & (order - 1)];
                    add_multiples(sums, [(1.0 - re) / 2.0, -im / 2.0], terms);
                }
            }
        });
        let mut accumulators = self.params.divided(tables, input.body.into());
        let half_turns =
            vec![self.params.degree as u16; tables.len() / self.params.glwe_len() * steps];
        sums.rotate(&mut accumulators, &half_turns, &Vec::from_iter(0..steps));
        accumulators
    }
}

fn add_multiples(sums: &mut [Scalar], [re, im]: Scalar, terms: &[Scalar]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum = [sum[0] + re * term[0] - im * term[1], sum[1] + re * term[1] + im * term[0]];
    }
}
