//! Products of a [`PolyMatrix`] with many short vectors that are made as they are needed.
//!
//! The vectors come interleaved, coefficient by coefficient, so they move into the lanes with no
//! shuffle, and only one polynomial of each exists at a time.

use zeroize::Zeroizing;

use super::backend::Job;
use super::complex::{Complex, ComplexLanes};
use super::fft::BLOCK;
use super::lanes::{Buffer, Lanes};
use super::poly_matrix::PolyMatrix;
use super::spectra::nearest;

/// Vectors in a group. Every lane width divides it, so all back ends see the same layout.
pub const INTERLEAVED: usize = 8;

/// Where the vectors come from, and where their products go.
///
/// Mark both methods `#[inline(always)]`, and they are compiled for the back end's instructions.
pub trait Interleaved {
    /// Writes the polynomials with which a group's vectors multiply one row.
    fn polynomials(&mut self, group: usize, row: usize, coefficients: &mut [[i16; INTERLEAVED]]);

    /// Takes a group's products with one column, modulo 2^32.
    fn products(&mut self, group: usize, column: usize, coefficients: &[[u32; INTERLEAVED]]);
}

impl PolyMatrix {
    /// Multiplies `groups` groups of row vectors by the matrix.
    pub fn multiply_interleaved(&self, groups: usize, vectors: &mut impl Interleaved) {
        self.backend.dispatch(Multiply { matrix: self, groups, vectors });
    }
}

struct Multiply<'a, V> {
    matrix: &'a PolyMatrix,
    groups: usize,
    vectors: &'a mut V,
}

impl<V: Interleaved> Job for Multiply<'_, V> {
    type Output = ();

    fn run<L: Lanes>(self, lanes: L) {
        let Self { matrix, groups, vectors } = self;
        let (plan, frequencies) = (&matrix.plan, matrix.plan.frequencies());
        let part_len = matrix.columns * frequencies;
        let mut buffer = Buffer::zeroed(frequencies + INTERLEAVED / L::WIDTH * part_len);
        let (poly, sums) = buffer.as_mut_slice().split_at_mut(frequencies);
        let mut inputs = Zeroizing::new(vec![[0; INTERLEAVED]; 2 * frequencies]);
        let mut outputs = Zeroizing::new(vec![[0; INTERLEAVED]; 2 * frequencies]);

        for group in 0..groups {
            sums.fill(bytemuck::Zeroable::zeroed());
            for row in 0..matrix.rows {
                lanes.vectorize(
                    #[inline(always)]
                    || vectors.polynomials(group, row, &mut inputs),
                );
                for (part, sums) in sums.chunks_mut(part_len).enumerate() {
                    load(lanes, poly, &inputs, part);
                    plan.outer::<L, true>(lanes, poly);
                    finish_and_add(lanes, matrix, row, poly, sums);
                }
            }
            for column in 0..matrix.columns {
                for (part, sums) in sums.chunks_mut(part_len).enumerate() {
                    let sum = &mut sums[column * frequencies..][..frequencies];
                    plan.inverse(lanes, sum);
                    store(lanes, sum, &mut outputs, part);
                }
                lanes.vectorize(
                    #[inline(always)]
                    || vectors.products(group, column, &outputs),
                );
            }
        }
    }
}

/// Folds one lane width's part of a group into the lanes.
fn load<L: Lanes>(lanes: L, poly: &mut [Complex<L>], inputs: &[[i16; INTERLEAVED]], part: usize) {
    let (low, high) = inputs.split_at(poly.len());
    let first = part * L::WIDTH % INTERLEAVED;
    lanes.vectorize(
        #[inline(always)]
        || {
            for ((value, low), high) in poly.iter_mut().zip(low).zip(high) {
                for (vector, integers) in value.iter_mut().zip([low, high]) {
                    let mut floats: L::Vector = bytemuck::Zeroable::zeroed();
                    let slots: &mut [f64] =
                        bytemuck::cast_slice_mut(std::slice::from_mut(&mut floats));
                    for (slot, &integer) in slots.iter_mut().zip(&integers[first..][..L::WIDTH]) {
                        *slot = integer.into();
                    }
                    *vector = floats;
                }
            }
        },
    );
}

/// The transform's last passes and the products with one row, block by block while each is in L1.
fn finish_and_add<L: Lanes>(
    lanes: L,
    matrix: &PolyMatrix,
    row: usize,
    poly: &mut [Complex<L>],
    sums: &mut [Complex<L>],
) {
    let (frequencies, stride) = (poly.len(), matrix.rows * matrix.columns);
    lanes.vectorize(
        #[inline(always)]
        || {
            let blocks = poly.as_chunks_mut::<BLOCK>().0.iter_mut().zip(&matrix.plan.blocks);
            for (index, (block, plan)) in blocks.enumerate() {
                plan.transform::<L, true>(lanes, std::slice::from_mut(block), 1, 0);
                let entries = &matrix.spectra[index * BLOCK * stride..][..BLOCK * stride];
                for column in 0..matrix.columns {
                    let sums = &mut sums[column * frequencies + index * BLOCK..][..BLOCK];
                    for slot in 0..BLOCK {
                        let entry = &entries[slot * stride + row * matrix.columns + column];
                        sums[slot] =
                            lanes.product_sum(block[slot], lanes.broadcast(entry), sums[slot]);
                    }
                }
            }
        },
    );
}

/// The inverse of [`load`], rounding to exact integers.
fn store<L: Lanes>(lanes: L, poly: &[Complex<L>], outputs: &mut [[u32; INTERLEAVED]], part: usize) {
    let (low, high) = outputs.split_at_mut(poly.len());
    let first = part * L::WIDTH % INTERLEAVED;
    lanes.vectorize(
        #[inline(always)]
        || {
            for ((value, low), high) in poly.iter().zip(low).zip(high) {
                for (vector, integers) in value.iter().zip([low, high]) {
                    let floats: &[f64] = bytemuck::cast_slice(std::slice::from_ref(vector));
                    for (integer, &float) in integers[first..][..L::WIDTH].iter_mut().zip(floats) {
                        *integer = nearest(float) as u32;
                    }
                }
            }
        },
    );
}
