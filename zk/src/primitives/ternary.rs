//! Public matrices of 0 and ±1: the proofs' projections, and the input code.
//!
//! Rows are taken in *bands* of 32. Four entries of a column make a byte, which picks one of 81
//! sums in a table. The entries are public, so the table that they index may hold secrets.

use std::ops::{AddAssign, SubAssign};
use std::sync::LazyLock;

use oprf_core::Seed;
use oprf_core::prf::{INPUT_BITS, INPUT_CODE, PARITY_TRITS};
use zeroize::{Zeroize, Zeroizing};

use super::field::{Element, Vector, from_signed};

/// Rows in a byte. Row r is its digit r in base 3, with 2 for −1.
const BYTE_ROWS: usize = 4;
/// Any byte indexes a table without a check. The 81 more keep the used parts of neighbouring tables
/// in different sets of the L1 cache.
const TABLE_LEN: usize = 256 + 81;
/// Bytes of a column in one band.
const BAND_BYTES: usize = 8;
const BAND_ROWS: usize = BAND_BYTES * BYTE_ROWS;

/// One column's entries in a band of rows.
type BandColumn = [u8; BAND_BYTES];

/// The PRF's input code P, with −1 for 2.
pub(crate) static PARITY_CODE: LazyLock<Ternary> = LazyLock::new(|| {
    let entries = |band: &[[u8; INPUT_BITS]], column: usize| {
        let byte = |rows: &[[u8; _]]| rows.iter().rev().fold(0, |byte, row| 3 * byte + row[column]);
        std::array::from_fn(|index| byte(&band[index * BYTE_ROWS..][..BYTE_ROWS]))
    };
    let bands = INPUT_CODE.chunks(BAND_ROWS);
    let held = bands.flat_map(|band| (0..INPUT_BITS).map(move |column| entries(band, column)));
    Ternary { rows: PARITY_TRITS, columns: INPUT_BITS, entries: Entries::Held(held.collect()) }
});

pub(crate) struct Ternary {
    rows: usize,
    columns: usize,
    entries: Entries,
}

enum Entries {
    /// Expanded band by band at each use.
    Drawn(Seed),
    /// Band after band.
    Held(Vec<BandColumn>),
}

impl Ternary {
    /// Each entry is 0 with probability 1/2, and otherwise ±1.
    pub(crate) fn drawn(challenge: [u8; 32], rows: usize, columns: usize) -> Self {
        assert!(rows.is_multiple_of(BAND_ROWS));
        Self { rows, columns, entries: Entries::Drawn(Seed(challenge)) }
    }

    /// The same matrix, expanded once for several uses.
    pub(crate) fn held(self) -> Self {
        let Entries::Drawn(seed) = &self.entries else { return self };
        let mut held = vec![BandColumn::default(); self.rows / BAND_ROWS * self.columns];
        for (number, band) in held.chunks_mut(self.columns).enumerate() {
            pulp::Arch::new().dispatch(DrawBand { seed, number, band });
        }
        Self { entries: Entries::Held(held), ..self }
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
        let mut buckets = Zeroizing::new(vec![[[T::default(); N]; TABLE_LEN]; BAND_BYTES]);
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
        let mut tables = Box::new([[Limbs::ZERO; TABLE_LEN]; BAND_BYTES]);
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
        for number in 0..self.rows / BAND_ROWS {
            let entries = match &self.entries {
                Entries::Drawn(seed) => {
                    pulp::Arch::new().dispatch(DrawBand { seed, number, band: &mut drawn });
                    &drawn
                }
                Entries::Held(held) => &held[number * self.columns..][..self.columns],
            };
            visit(number * BAND_ROWS, entries);
        }
    }
}

/// Each 16 rows have a stream of the seed, with a word for each column. Row r is bit 2r less bit 2r + 1.
struct DrawBand<'a> {
    seed: &'a Seed,
    number: usize,
    band: &'a mut [BandColumn],
}

impl pulp::WithSimd for DrawBand<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        let [first, second] = [0, 1].map(|half| {
            let mut words = vec![[0; 4]; self.band.len()];
            self.seed.fill(0_u32, 2 * self.number + half, words.as_flattened_mut());
            words
        });
        for ((bytes, &first), &second) in self.band.iter_mut().zip(&first).zip(&second) {
            let halves = [u32::from_le_bytes(first), u32::from_le_bytes(second)];
            for (bytes, word) in bytes.as_chunks_mut().0.iter_mut().zip(halves) {
                let digits = word - 3 * (word & word >> 1 & 0x5555_5555);
                let nibbles = digits - (digits >> 2 & 0x3333_3333);
                *bytes = (nibbles - 7 * (nibbles >> 4 & 0x0f0f_0f0f)).to_le_bytes();
            }
        }
    }
}

pub(crate) trait Integer: Copy + Default + AddAssign + SubAssign + Zeroize {}

impl<T: Copy + Default + AddAssign + SubAssign + Zeroize> Integer for T {}

/// Plain loops, which the compiler widens to the vector unit that `pulp` finds.
struct MultiplyBand<'a, T, const N: usize> {
    band: &'a [BandColumn],
    vectors: &'a [[T; N]],
    /// Zero before and after.
    buckets: &'a mut [[[T; N]; TABLE_LEN]],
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
            // Each row in turn, from the highest digit, takes its sums and merges them into the rest.
            for (row, products) in products.iter_mut().enumerate().rev() {
                let place = 3_usize.pow(row as u32);
                for byte in 0..place {
                    for (lane, product) in products.iter_mut().enumerate() {
                        let plus = std::mem::take(&mut buckets[byte + place][lane]);
                        let minus = std::mem::take(&mut buckets[byte + 2 * place][lane]);
                        *product += plus;
                        *product -= minus;
                        buckets[byte][lane] += plus;
                        buckets[byte][lane] += minus;
                    }
                }
            }
            buckets[0] = [T::default(); N];
        }
    }
}

/// Each weight as two halves of 32 bits, with room for 2^29 signed terms.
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
        // The high limb's upper half stands at 2^64, which is 2^32 − 1 modulo p.
        let join = |[low, high]: [i64; 2]| {
            from_signed(low + (high >> 32) * 0xffff_ffff) + Element::from_raw((high as u64) << 32)
        };
        Vector(self.0.map(join))
    }
}

/// As [`MultiplyBand`], for the transpose.
struct AddBand<'a, const N: usize> {
    band: &'a [BandColumn],
    weights: &'a [Vector<N>],
    tables: &'a mut [[Limbs<N>; TABLE_LEN]; BAND_BYTES],
    sums: &'a mut [Limbs<N>],
}

impl<const N: usize> pulp::WithSimd for AddBand<'_, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        for (table, weights) in self.tables.iter_mut().zip(self.weights.chunks(BYTE_ROWS)) {
            for (row, weights) in weights.iter().enumerate() {
                let (place, term) = (3_usize.pow(row as u32), Limbs::split(weights));
                for byte in 0..place {
                    table[byte + place] = table[byte].plus(1, &term);
                    table[byte + 2 * place] = table[byte].plus(-1, &term);
                }
            }
        }
        for (sum, entries) in self.sums.iter_mut().zip(self.band) {
            let mut total = *sum;
            // One load for all the bytes, since loads are what limits this loop.
            let word = u64::from_le_bytes(*entries);
            for (index, table) in self.tables.iter().enumerate() {
                total = total.plus(1, &table[usize::from((word >> (8 * index)) as u8)]);
            }
            *sum = total;
        }
    }
}
