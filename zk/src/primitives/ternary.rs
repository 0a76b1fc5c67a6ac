//! Public matrices of 0 and ±1: the proofs' projections, and the input code.
//!
//! Rows are taken in *bands* of 16. Four entries of a column make a byte, which picks one of 256
//! sums in a table. The entries are public, so the table that they index may hold secrets.

use std::ops::{AddAssign, SubAssign};
use std::sync::LazyLock;

use oprf_core::Seed;
use oprf_core::prf::{INPUT_BITS, INPUT_CODE, PARITY_TRITS};
use zeroize::{Zeroize, Zeroizing};

use super::field::{Element, Vector, from_signed};

/// Rows in a byte. Row r is bit 2r less bit 2r + 1.
const BYTE_ROWS: usize = 4;
/// Bytes of a column in one band.
const BAND_BYTES: usize = 4;
const BAND_ROWS: usize = BAND_BYTES * BYTE_ROWS;

/// One column's entries in a band of rows.
type BandColumn = [u8; BAND_BYTES];

/// The PRF's input code P, with −1 for 2, band after band.
static PARITY_CODE: LazyLock<Vec<BandColumn>> = LazyLock::new(|| {
    let entries = |band: &[[u8; INPUT_BITS]], column: usize| {
        band.iter().rev().fold(0, |word, row| word << 2 | u32::from(row[column])).to_le_bytes()
    };
    let bands = INPUT_CODE.chunks(BAND_ROWS);
    bands.flat_map(|band| (0..INPUT_BITS).map(move |column| entries(band, column))).collect()
});

pub(crate) struct Ternary {
    rows: usize,
    columns: usize,
    /// None for the input code. A drawn matrix is expanded band by band, and never held whole.
    seed: Option<Seed>,
}

impl Ternary {
    pub(crate) const PARITY_CODE: Self =
        Self { rows: PARITY_TRITS, columns: INPUT_BITS, seed: None };

    /// Each entry is 0 with probability 1/2, and otherwise ±1.
    pub(crate) fn drawn(challenge: [u8; 32], rows: usize, columns: usize) -> Self {
        Self { rows, columns, seed: Some(Seed(challenge)) }
    }

    /// The matrix times a vector, whose magnitudes must sum to less than 2^63.
    pub(crate) fn apply(&self, vector: &[i64]) -> Zeroizing<Vec<i64>> {
        let mut products = self.apply_to_lanes::<_, 1>(vector.as_chunks().0);
        Zeroizing::new(std::mem::take(&mut *products).into_flattened())
    }

    /// The matrix times `N` vectors that lie side by side. No sum may overflow.
    pub(crate) fn apply_to_lanes<T: Integer, const N: usize>(
        &self,
        vectors: &[[T; N]],
    ) -> Zeroizing<Vec<[T; N]>> {
        assert_eq!(vectors.len(), self.columns);
        let mut products = Zeroizing::new(vec![[T::default(); N]; self.rows]);
        let mut buckets = Zeroizing::new(vec![[[T::default(); N]; 256]; BAND_BYTES]);
        self.for_each_band(|first_row, band| {
            let products = &mut products[first_row..][..BAND_ROWS];
            pulp::Arch::new().dispatch(MultiplyBand {
                band,
                vectors,
                buckets: &mut buckets,
                products,
            });
        });
        products
    }

    /// The sum of the rows, each times its public weights.
    pub(crate) fn fold<const N: usize>(&self, weights: &[Vector<N>]) -> Vec<Vector<N>> {
        assert_eq!(weights.len(), self.rows);
        let mut sums = vec![Limbs::ZERO; self.columns];
        let mut tables = Box::new([[Limbs::ZERO; 256]; BAND_BYTES]);
        self.for_each_band(|first_row, band| {
            let weights = &weights[first_row..][..BAND_ROWS];
            pulp::Arch::new().dispatch(AddBand {
                band,
                weights,
                tables: &mut tables,
                sums: &mut sums,
            });
        });
        sums.iter().map(Limbs::reduce).collect()
    }

    fn for_each_band(&self, mut visit: impl FnMut(usize, &[BandColumn])) {
        let mut drawn = vec![BandColumn::default(); self.columns];
        for band in 0..self.rows / BAND_ROWS {
            let entries = match &self.seed {
                Some(seed) => {
                    seed.fill(0_u32, band, drawn.as_flattened_mut());
                    drawn.iter_mut().for_each(clear_pairs);
                    &drawn
                }
                None => &PARITY_CODE[band * self.columns..][..self.columns],
            };
            visit(band * BAND_ROWS, entries);
        }
    }
}

#[inline(always)]
fn entry(byte: usize, row: usize) -> i64 {
    (byte >> (2 * row) & 1) as i64 - (byte >> (2 * row + 1) & 1) as i64
}

/// An entry with both bits set is 0. Clearing such pairs leaves 81 of a table's 256 places in use, few
/// enough to stay in the L1 cache.
fn clear_pairs(entries: &mut BandColumn) {
    let word = u32::from_le_bytes(*entries);
    let both = word & word >> 1 & 0x5555_5555;
    *entries = (word ^ both ^ both << 1).to_le_bytes();
}

pub(crate) trait Integer: Copy + Default + AddAssign + SubAssign + Zeroize {}

impl<T: Copy + Default + AddAssign + SubAssign + Zeroize> Integer for T {}

/// Plain loops, which the compiler widens to the vector unit that `pulp` finds.
struct MultiplyBand<'a, T, const N: usize> {
    band: &'a [BandColumn],
    vectors: &'a [[T; N]],
    /// Zero before and after.
    buckets: &'a mut [[[T; N]; 256]],
    products: &'a mut [[T; N]],
}

impl<T: Integer, const N: usize> pulp::WithSimd for MultiplyBand<'_, T, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        let buckets = &mut self.buckets[..BAND_BYTES];
        for (entries, &values) in self.band.iter().zip(self.vectors) {
            for (buckets, &byte) in buckets.iter_mut().zip(entries) {
                let sums = buckets[usize::from(byte)].iter_mut();
                sums.zip(values).for_each(|(sum, value)| *sum += value);
            }
        }
        for (products, buckets) in self.products.chunks_mut(BYTE_ROWS).zip(buckets) {
            for (byte, bucket) in buckets.iter_mut().enumerate() {
                let sums = std::mem::replace(bucket, [T::default(); N]);
                for (row, products) in products.iter_mut().enumerate() {
                    let pairs = products.iter_mut().zip(sums);
                    match entry(byte, row) {
                        1 => pairs.for_each(|(product, sum)| *product += sum),
                        -1 => pairs.for_each(|(product, sum)| *product -= sum),
                        _ => {}
                    }
                }
            }
        }
    }
}

/// Each weight as two halves of 32 bits, with room for 2^31 signed terms.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Limbs<const N: usize>([[i64; 2]; N]);

impl<const N: usize> Limbs<N> {
    const ZERO: Self = Self([[0; 2]; N]);

    #[inline(always)]
    fn split(weights: &Vector<N>) -> Self {
        Self(weights.0.map(|weight| [(weight.value as u32).into(), (weight.value >> 32) as i64]))
    }

    #[inline(always)]
    fn plus(mut self, factor: i64, other: &Self) -> Self {
        for (limb, other) in self.0.as_flattened_mut().iter_mut().zip(other.0.as_flattened()) {
            *limb += factor * other;
        }
        self
    }

    fn reduce(&self) -> Vector<N> {
        let shift = Element::from_raw(1 << 32);
        Vector(self.0.map(|[low, high]| from_signed(low) + from_signed(high) * shift))
    }
}

/// As [`MultiplyBand`], for the transpose.
struct AddBand<'a, const N: usize> {
    band: &'a [BandColumn],
    weights: &'a [Vector<N>],
    tables: &'a mut [[Limbs<N>; 256]; BAND_BYTES],
    sums: &'a mut [Limbs<N>],
}

impl<const N: usize> pulp::WithSimd for AddBand<'_, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        for (table, weights) in self.tables.iter_mut().zip(self.weights.chunks(BYTE_ROWS)) {
            for bit in 0..2 * BYTE_ROWS {
                let term =
                    Limbs::ZERO.plus(entry(1 << bit, bit / 2), &Limbs::split(&weights[bit / 2]));
                let (without, with) = table.split_at_mut(1 << bit);
                for (with, without) in with.iter_mut().zip(without) {
                    *with = without.plus(1, &term);
                }
            }
        }
        for (sum, entries) in self.sums.iter_mut().zip(self.band) {
            let mut total = *sum;
            for (table, &byte) in self.tables.iter().zip(entries) {
                total = total.plus(1, &table[usize::from(byte)]);
            }
            *sum = total;
        }
    }
}
