//! Public matrices of 0 and ±1: the two projections, and the input code.
//!
//! Rows are taken in *bands* of 16. Four entries of a column make a byte, which picks one of 256
//! sums in a table. The entries are public, so the table that they index may hold secrets.

use std::sync::LazyLock;

use oprf_core::Seed;
use oprf_core::linear::COEFFICIENTS;
use oprf_core::prf::{INPUT_BITS, INPUT_CODE, PARITY_TRITS};
use zeroize::Zeroizing;

use super::parameters::{BOUNDED_LEN, PROJECTION_LEN, RANGE_LEN, TESTS};
use crate::primitives::field::{Element, Vector, from_signed};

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

pub(super) struct Ternary {
    rows: usize,
    columns: usize,
    /// None for the input code. A drawn matrix is expanded band by band, and never held whole.
    seed: Option<Seed>,
}

impl Ternary {
    pub(super) const PARITY_CODE: Self =
        Self { rows: PARITY_TRITS, columns: INPUT_BITS, seed: None };

    /// Π, which projects the noise.
    pub(super) fn projection(challenge: [u8; 32]) -> Self {
        Self::drawn(challenge, PROJECTION_LEN, COEFFICIENTS)
    }

    /// R, which projects the values that must be small.
    pub(super) fn range(challenge: [u8; 32]) -> Self {
        Self::drawn(challenge, RANGE_LEN, BOUNDED_LEN)
    }

    /// Each entry is 0 with probability 1/2, and otherwise ±1.
    pub(super) fn drawn(challenge: [u8; 32], rows: usize, columns: usize) -> Self {
        Self { rows, columns, seed: Some(Seed(challenge)) }
    }

    /// The matrix times a vector, whose magnitudes must sum to less than 2^63.
    pub(super) fn apply(&self, vector: &[i64]) -> Zeroizing<Vec<i64>> {
        assert_eq!(vector.len(), self.columns);
        let mut products = Zeroizing::new(vec![0; self.rows]);
        let mut buckets = Zeroizing::new([[0; 256]; BAND_BYTES]);
        self.for_each_band(|first_row, band| {
            buckets.as_flattened_mut().fill(0);
            for (entries, value) in band.iter().zip(vector) {
                for (buckets, &byte) in buckets.iter_mut().zip(entries) {
                    buckets[usize::from(byte)] += value;
                }
            }
            let products = products[first_row..].as_chunks_mut::<BYTE_ROWS>().0;
            for (products, buckets) in products.iter_mut().zip(buckets.iter()) {
                for (row, product) in products.iter_mut().enumerate() {
                    let terms = buckets.iter().enumerate();
                    *product = terms.map(|(byte, sum)| entry(byte, row) * sum).sum();
                }
            }
        });
        products
    }

    /// The sum of the rows, each times its public weights.
    pub(super) fn fold(&self, weights: &[Vector<TESTS>]) -> Vec<Vector<TESTS>> {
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

/// Each test's weight as two halves of 32 bits, with room for 2^31 signed terms.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Limbs([i64; 2 * TESTS]);

impl Limbs {
    const ZERO: Self = Self([0; _]);

    #[inline(always)]
    fn split(weights: &Vector<TESTS>) -> Self {
        Self(std::array::from_fn(|limb| {
            ((weights.0[limb / 2].value >> (limb % 2 * 32)) as u32).into()
        }))
    }

    #[inline(always)]
    fn plus(mut self, factor: i64, other: &Self) -> Self {
        for limb in 0..2 * TESTS {
            self.0[limb] += factor * other.0[limb];
        }
        self
    }

    fn reduce(&self) -> Vector<TESTS> {
        Vector(std::array::from_fn(|test| {
            let [low, high] = [0, 1].map(|half| from_signed(self.0[2 * test + half]));
            low + high * Element::from_raw(1 << 32)
        }))
    }
}

/// Plain loops, which the compiler widens to the vector unit that `pulp` finds.
struct AddBand<'a> {
    band: &'a [BandColumn],
    weights: &'a [Vector<TESTS>],
    tables: &'a mut [[Limbs; 256]; BAND_BYTES],
    sums: &'a mut [Limbs],
}

impl pulp::WithSimd for AddBand<'_> {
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
            // An entry with both bits set is 0. Clearing such pairs leaves 81 of each table's 256
            // places in use, few enough to stay in the L1 cache.
            let word = u32::from_le_bytes(*entries);
            let word = word ^ (3 * (word & word >> 1 & 0x5555_5555));
            let mut total = *sum;
            for (table, byte) in self.tables.iter().zip(word.to_le_bytes()) {
                total = total.plus(1, &table[usize::from(byte)]);
            }
            *sum = total;
        }
    }
}
