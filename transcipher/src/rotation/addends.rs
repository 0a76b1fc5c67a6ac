//! Several key bits a step, from Zhou et al., "Faster Bootstrapping with Multiple Addends".
//!
//! Let K_j be a GGSW ciphertext of whether the step's key bits are the pattern j, and a_j the sum
//! of the mask's entries that j picks. With ⊡ for the external product, a step is
//! acc ← acc + Σ (X^a_j - 1)·(acc ⊡ K_j). The pattern 0 needs no key (MOSFHET, section 3.9). All
//! the products share one decomposition and one round of transforms.

use oprf_kernel::complex::{Complex, ComplexLanes};
use oprf_kernel::fft::BLOCK;
use oprf_kernel::lanes::Lanes;
use oprf_kernel::step::{self, Factors, Step};
use oprf_kernel::{FourierKey, MAX_POLYS};

/// A step of the rotation that has this many patterns, and an entry of the key for each.
#[derive(Clone, Copy)]
pub(super) struct Patterns(pub(super) usize);

impl Step for Patterns {
    fn entries(self) -> usize {
        self.0
    }

    fn run<L: Lanes>(
        self,
        lanes: L,
        key: &FourierKey,
        first: usize,
        factors: &[Factors<L>],
        state: &mut [Complex<L>],
    ) {
        StepEntries { lanes, key, first, factors }.run(state);
    }
}

/// The entries of the key from `first`, one for each of the `factors`.
struct StepEntries<'a, L: Lanes> {
    lanes: L,
    key: &'a FourierKey,
    first: usize,
    factors: &'a [Factors<L>],
}

impl<L: Lanes> StepEntries<'_, L> {
    fn run(&self, state: &mut [Complex<L>]) {
        step::decompose(self.lanes, self.key, state);
        // With a constant shape, the compiler keeps the sums in registers. The first two shapes are
        // those of the OPRF, for the benchmark.
        self.lanes.vectorize(
            #[inline(always)]
            || match (self.key.shape.rank + 1, self.key.gadget.levels) {
                (5, 1) => self.apply(state, 5, 1),
                (5, 2) => self.apply(state, 5, 2),
                (2, 2) => self.apply(state, 2, 2),
                (2, 3) => self.apply(state, 2, 3),
                (polys, levels) => self.apply(state, polys, levels),
            },
        );
    }

    /// From the digits to the new accumulator, one block of frequencies at a time.
    #[inline(always)]
    fn apply(&self, state: &mut [Complex<L>], polys: usize, levels: usize) {
        let Self { lanes, key, first, factors } = *self;
        let (rows, stride) = (levels * polys, step::stride(key) / BLOCK);
        let (matrix_len, zero) = (rows * polys, lanes.broadcast(&[0.0; 2]));
        let blocks = state.as_chunks_mut::<BLOCK>().0;
        let Aligned(totals) = &mut Aligned([[zero; MAX_POLYS]; BLOCK]);

        for (block, plan) in key.plan.blocks.iter().enumerate() {
            let digits = &mut blocks[block..][..(rows - 1) * stride + 1];
            plan.transform::<L, true>(lanes, digits, rows, stride);
            for (slot, totals) in totals.iter_mut().enumerate() {
                for (column, total) in totals[..polys].iter_mut().enumerate() {
                    *total = digits[column * stride][slot];
                    for level in 1..levels {
                        *total = lanes.sum(*total, digits[(level * polys + column) * stride][slot]);
                    }
                }
            }
            for (entry, factors) in (first..).zip(factors) {
                let matrices =
                    &key.entry(entry)[block * BLOCK * matrix_len..][..BLOCK * matrix_len];
                let less_one = factors.less_one(lanes, block);
                for (slot, totals) in totals.iter_mut().enumerate() {
                    let matrix = &matrices[slot * matrix_len..][..matrix_len];
                    let mut products = [zero; MAX_POLYS];
                    for (row, values) in matrix.chunks_exact(polys).enumerate() {
                        let digit = digits[row * stride][slot];
                        for (product, value) in products.iter_mut().zip(values) {
                            *product = lanes.product_sum(digit, lanes.broadcast(value), *product);
                        }
                    }
                    let factor = less_one(slot);
                    for (total, product) in totals[..polys].iter_mut().zip(products) {
                        *total = lanes.product_sum(factor, product, *total);
                    }
                }
            }
            for (slot, totals) in totals.iter().enumerate() {
                for (column, total) in totals[..polys].iter().enumerate() {
                    digits[column * stride][slot] = *total;
                }
            }
            plan.transform::<L, false>(lanes, digits, polys, stride);
        }
    }
}

/// pulp's vectors are aligned only as their elements are, and would straddle cache lines.
#[repr(align(64))]
struct Aligned<T>(T);
