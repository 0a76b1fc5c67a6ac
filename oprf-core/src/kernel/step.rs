//! One step of a blind rotation, for one group of lanes.
//!
//! The step is acc ← digits + (X^a - 1)·(digits ⊡ key), where the digits sum to acc rounded to the
//! gadget. Everything after the digits happens in the Fourier domain, in place, so there is no
//! separate accumulator to read and write.
//!
//! A state holds a polynomial for each level and position. Between steps, those of level 0 hold
//! the accumulator with only the block passes undone. A step visits each value twice: polynomial by
//! polynomial to take the digits, and block by block to apply the key. Both pieces fit the L1 cache.

use super::complex::{Complex, ComplexLanes, Scalar};
use super::fft::{self, BLOCK, Plan};
use super::fourier_key::{FourierKey, MAX_POLYS};
use super::lanes::{Lanes, lane};
use super::spectra::ROUNDER;

/// The distance between a state's polynomials. Without the padding they would alias in L1.
pub(super) fn stride(key: &FourierKey) -> usize {
    key.plan.frequencies() + BLOCK
}

/// X^a at each frequency, as a factor for the block times a factor for the slot within it.
pub(super) struct Factors<L: Lanes> {
    slots: [Complex<L>; BLOCK],
    blocks: Vec<Complex<L>>,
}

impl<L: Lanes> Factors<L> {
    pub(super) fn new(plan: &Plan) -> Self {
        let zero: Complex<L> = bytemuck::Zeroable::zeroed();
        Self { slots: [zero; BLOCK], blocks: vec![zero; plan.blocks.len()] }
    }

    /// Takes the exponent a of each lane.
    pub(super) fn set(&mut self, plan: &Plan, exponents: impl Iterator<Item = u16>) {
        let order = plan.roots.len();
        for (index, exponent) in exponents.take(L::WIDTH).enumerate() {
            let set = |[re, im]: &mut Complex<L>, power: usize| {
                [*lane(re, index), *lane(im, index)] =
                    plan.roots[(usize::from(exponent) * power) & (order - 1)];
            };
            for (slot, factor) in self.slots.iter_mut().enumerate() {
                set(factor, (slot / 4 + slot % 4 * 4) * (order / BLOCK));
            }
            for (factor, block) in self.blocks.iter_mut().zip(&plan.blocks) {
                set(factor, block.exponent);
            }
        }
    }
}

/// Applies one key bit.
pub(super) fn run<L: Lanes>(
    lanes: L,
    key: &FourierKey,
    bit: usize,
    factors: &Factors<L>,
    state: &mut [Complex<L>],
) {
    // Constants let the loops unroll, and the sums stay in registers.
    macro_rules! with_shape {
        ($polys:expr, $levels:expr) => {{
            for position in 0..$polys {
                let (state, level_stride) =
                    (&mut state[position * stride(key)..], $polys * stride(key));
                key.plan.middle::<L, false>(lanes, &mut state[..key.plan.frequencies()]);
                lanes.vectorize(
                    #[inline(always)]
                    || take_digits(lanes, key, state, level_stride, $levels),
                );
                for level in 0..$levels {
                    key.plan.middle::<L, true>(
                        lanes,
                        &mut state[level * level_stride..][..key.plan.frequencies()],
                    );
                }
            }
            lanes.vectorize(
                #[inline(always)]
                || apply_key(lanes, key, bit, factors, state, $polys, $levels),
            );
        }};
    }
    match (key.shape.rank + 1, key.gadget.levels) {
        (5, 1) => with_shape!(5, 1),
        (5, 2) => with_shape!(5, 2),
        (2, 2) => with_shape!(2, 2),
        (polys, levels) => with_shape!(polys, levels),
    }
}

/// The last inverse pass, the decomposition and the first forward pass, fused.
///
/// A digit is kept times its weight. Ties go to even, so digits have zero mean.
#[inline(always)]
fn take_digits<L: Lanes>(
    lanes: L,
    key: &FourierKey,
    state: &mut [Complex<L>],
    level_stride: usize,
    levels: usize,
) {
    let quarter = key.plan.frequencies() / 4;
    let twiddles = fft::broadcast(lanes, &key.plan.edge);
    let scale = lanes.splat(1.0 / key.plan.frequencies() as f64);
    let shrink = 1.0 / (1_u64 << key.gadget.base_bits) as f64;
    let state = &mut state[..(levels - 1) * level_stride + 4 * quarter];

    for index in 0..quarter {
        let places = [index, index + quarter, index + 2 * quarter, index + 3 * quarter];
        let spectrum = [state[places[0]], state[places[1]], state[places[2]], state[places[3]]];
        let values = fft::join4(lanes, spectrum, twiddles);
        let values = values.as_flattened();

        // Each offset is a level's rounder, less the integer part and the digits already taken.
        let mut rounder = ROUNDER * shrink;
        let mut offsets = [scale; 8];
        for part in 0..8 {
            let integer = lanes.mul_add(values[part], scale, lanes.splat(ROUNDER));
            offsets[part] = lanes.sub(lanes.splat(ROUNDER + rounder), integer);
        }
        for level in 0..levels {
            let mut digits = [[scale; 2]; 4];
            for (part, digit) in digits.as_flattened_mut().iter_mut().enumerate() {
                let rounded = lanes.mul_add(values[part], scale, offsets[part]);
                *digit = lanes.sub(rounded, lanes.splat(rounder));
                offsets[part] =
                    lanes.add(lanes.sub(offsets[part], rounded), lanes.splat(rounder * shrink));
            }
            rounder *= shrink;
            let spectrum = fft::split4(lanes, digits, twiddles);
            for part in 0..4 {
                state[level * level_stride + places[part]] = spectrum[part];
            }
        }
    }
}

/// The last forward passes, the product with the key, and the first inverse passes.
#[inline(always)]
fn apply_key<L: Lanes>(
    lanes: L,
    key: &FourierKey,
    bit: usize,
    factors: &Factors<L>,
    state: &mut [Complex<L>],
    polys: usize,
    levels: usize,
) {
    let (rows, stride) = (levels * polys, stride(key) / BLOCK);
    let state = state.as_chunks_mut::<BLOCK>().0;
    let entry = key.entry(bit).chunks_exact(BLOCK * rows * polys);
    let minus_one = lanes.broadcast([-1.0, 0.0]);

    for (block, (matrices, plan)) in entry.zip(&key.plan.blocks).enumerate() {
        let state = &mut state[block..][..(rows - 1) * stride + 1];
        for row in 0..rows {
            plan.transform::<L, true>(lanes, &mut state[row * stride]);
        }
        for slot in 0..BLOCK {
            let matrix: &[Scalar] = &matrices[slot * rows * polys..][..rows * polys];
            let mut sums = [minus_one; MAX_POLYS];
            for column in 0..polys {
                sums[column] = lanes.product(state[0][slot], lanes.broadcast(matrix[column]));
            }
            for row in 1..rows {
                let digit = state[row * stride][slot];
                for column in 0..polys {
                    let entry = lanes.broadcast(matrix[row * polys + column]);
                    sums[column] = lanes.product_sum(digit, entry, sums[column]);
                }
            }
            let factor = lanes.product_sum(factors.blocks[block], factors.slots[slot], minus_one);
            for column in 0..polys {
                let mut rounded = state[column * stride][slot];
                for level in 1..levels {
                    rounded = lanes.sum(rounded, state[(level * polys + column) * stride][slot]);
                }
                state[column * stride][slot] = lanes.product_sum(factor, sums[column], rounded);
            }
        }
        for column in 0..polys {
            plan.transform::<L, false>(lanes, &mut state[column * stride]);
        }
    }
}
