//! One step of a blind rotation, for one group of lanes.
//!
//! The step is acc ← digits + (X^a - 1)·(digits ⊡ key). Here acc is the accumulator, a is its
//! exponent for this key bit, ⊡ is the external product, and the digits sum to acc rounded to the
//! gadget. Everything after the digits happens in the Fourier domain, in place, so there is no
//! separate accumulator to read and write.
//!
//! A group's *state* has a polynomial for each gadget level and each polynomial of acc. Between
//! steps, those of level 0 hold acc part way through the inverse FFT, after its block passes.
//! A step visits each value twice: polynomial by polynomial to take the digits, and block by block
//! to apply the key. A polynomial fits the L1 cache, and so does a block of every polynomial.

use super::complex::{Complex, ComplexLanes, Scalar};
use super::fft::{BLOCK, Plan};
use super::fourier_key::{FourierKey, MAX_POLYS};
use super::lanes::{Lanes, lane};
use super::spectra::ROUNDER;

/// The distance between a state's polynomials. Without the padding they would alias in L1.
pub fn stride(key: &FourierKey) -> usize {
    key.plan.frequencies() + BLOCK
}

/// The values in the state of one group of lanes.
pub(super) fn state_len(key: &FourierKey) -> usize {
    key.gadget.levels * (key.shape.rank + 1) * stride(key)
}

/// X^a at each frequency, as a factor for the block times a factor for the slot within it.
#[repr(C, align(64))]
pub struct Factors<L: Lanes> {
    slots: [Complex<L>; BLOCK],
    blocks: Vec<Complex<L>>,
}

/// The exponents may be secret.
impl<L: Lanes> Drop for Factors<L> {
    fn drop(&mut self) {
        for factors in [&mut self.slots[..], &mut self.blocks] {
            zeroize::Zeroize::zeroize(bytemuck::cast_slice_mut::<_, f64>(factors));
        }
    }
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

    /// X^a - 1 at each slot of a block.
    ///
    /// The block is looked up here, once. A bounds check inside the product with the key would
    /// separate its loads from their uses, and slow it by half.
    #[inline(always)]
    pub fn less_one(&self, lanes: L, block: usize) -> impl Fn(usize) -> Complex<L> {
        let factor = &self.blocks[block];
        #[inline(always)]
        move |slot| lanes.product_sum(*factor, self.slots[slot], lanes.broadcast(&[-1.0, 0.0]))
    }
}

/// What the tile loop does to a group with some neighbouring entries of the key.
pub trait Step: Copy + Sync {
    /// The entries that one step takes.
    fn entries(self) -> usize;

    /// Applies the entries from `first`, each with its factors.
    fn run<L: Lanes>(
        self,
        lanes: L,
        key: &FourierKey,
        first: usize,
        factors: &[Factors<L>],
        state: &mut [Complex<L>],
    );
}

/// The usual step.
#[derive(Clone, Copy)]
pub(super) struct OneBit;

impl Step for OneBit {
    fn entries(self) -> usize {
        1
    }

    fn run<L: Lanes>(
        self,
        lanes: L,
        key: &FourierKey,
        first: usize,
        factors: &[Factors<L>],
        state: &mut [Complex<L>],
    ) {
        run(lanes, key, first, &factors[0], state);
    }
}

/// Applies one key bit.
fn run<L: Lanes>(
    lanes: L,
    key: &FourierKey,
    bit: usize,
    factors: &Factors<L>,
    state: &mut [Complex<L>],
) {
    decompose(lanes, key, state);
    // With constants the loops unroll, and the sums stay in registers.
    macro_rules! apply {
        ($polys:expr, $levels:expr) => {
            lanes.vectorize(
                #[inline(always)]
                || apply_key(lanes, key, bit, factors, state, $polys, $levels),
            )
        };
    }
    match (key.shape.rank + 1, key.gadget.levels) {
        (5, 1) => apply!(5, 1),
        (5, 2) => apply!(5, 2),
        (2, 2) => apply!(2, 2),
        (2, 3) => apply!(2, 3),
        (polys, levels) => apply!(polys, levels),
    }
}

/// Replaces the accumulator by its digits, transformed up to the block passes.
///
/// Fusing this with the passes around it is slower on a processor with 16 vector registers.
pub fn decompose<L: Lanes>(lanes: L, key: &FourierKey, state: &mut [Complex<L>]) {
    let (polys, len) = (key.shape.rank + 1, key.plan.frequencies());
    for position in 0..polys {
        let state = &mut state[position * stride(key)..];
        key.plan.outer::<L, false>(lanes, &mut state[..len]);
        lanes.vectorize(
            #[inline(always)]
            || match key.gadget.levels {
                1 => take_digits(lanes, key, state, 1),
                2 => take_digits(lanes, key, state, 2),
                3 => take_digits(lanes, key, state, 3),
                levels => take_digits(lanes, key, state, levels),
            },
        );
        for level in 0..key.gadget.levels {
            key.plan.outer::<L, true>(lanes, &mut state[level * polys * stride(key)..][..len]);
        }
    }
}

/// Divides a polynomial by the gain of the inverse transform, and writes its digits modulo 1.
///
/// A digit is kept times its weight, as a fraction of the torus. Ties go to even, so digits have
/// zero mean. Values must be below 2^51 after the division, for [`ROUNDER`] to round them.
#[inline(always)]
fn take_digits<L: Lanes>(lanes: L, key: &FourierKey, state: &mut [Complex<L>], levels: usize) {
    let level_stride = 2 * (key.shape.rank + 1) * stride(key);
    let scale = lanes.splat(1.0 / key.plan.frequencies() as f64);
    let shrink = 1.0 / (1_u64 << key.gadget.base_bits) as f64;
    let (first, rest) = state.as_flattened_mut().split_at_mut(key.shape.degree);

    for (index, slot) in first.iter_mut().enumerate() {
        let value = *slot;
        // Adding a level's rounder rounds to a multiple of that level's weight. The offset is that
        // rounder, less the value's integer part and the digits already taken.
        let mut rounder = ROUNDER * shrink;
        let integer = lanes.mul_add(value, scale, lanes.splat(ROUNDER));
        let mut offset = lanes.sub(lanes.splat(ROUNDER + rounder), integer);
        for level in 0..levels {
            let rounded = lanes.mul_add(value, scale, offset);
            let digit = lanes.sub(rounded, lanes.splat(rounder));
            match level {
                0 => *slot = digit,
                _ => rest[level * level_stride - key.shape.degree + index] = digit,
            }
            rounder *= shrink;
            offset = lanes.add(lanes.sub(offset, rounded), lanes.splat(rounder));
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

    for (block, (matrices, plan)) in entry.zip(&key.plan.blocks).enumerate() {
        let state = &mut state[block..][..(rows - 1) * stride + 1];
        plan.transform::<L, true>(lanes, state, rows, stride);
        let less_one = factors.less_one(lanes, block);
        for slot in 0..BLOCK {
            let matrix: &[Scalar] = &matrices[slot * rows * polys..][..rows * polys];
            let mut sums = [lanes.broadcast(&[0.0; 2]); MAX_POLYS];
            for column in 0..polys {
                sums[column] = lanes.product(state[0][slot], lanes.broadcast(&matrix[column]));
            }
            for row in 1..rows {
                let digit = state[row * stride][slot];
                for column in 0..polys {
                    let entry = lanes.broadcast(&matrix[row * polys + column]);
                    sums[column] = lanes.product_sum(digit, entry, sums[column]);
                }
            }
            let factor = less_one(slot);
            for column in 0..polys {
                let mut rounded = state[column * stride][slot];
                for level in 1..levels {
                    rounded = lanes.sum(rounded, state[(level * polys + column) * stride][slot]);
                }
                state[column * stride][slot] = lanes.product_sum(factor, sums[column], rounded);
            }
        }
        plan.transform::<L, false>(lanes, state, polys, stride);
    }
}
