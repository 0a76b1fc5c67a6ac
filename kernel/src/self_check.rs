//! The choice of a back end: the fastest one that passes a known-answer test.
//!
//! The test runs inside a `LazyLock`, so it keeps to work of one piece, which rayon does not split.
//! A worker that waited for a split could steal a task that needs the same lock.

use std::sync::LazyLock;

use super::backend::Backend;
use super::fourier_key::FourierKey;
use super::interleaved::{self, INTERLEAVED, Interleaved, PolyPairs};
use super::poly_matrix::PolyMatrix;
use super::word_matrix::WordMatrix;
use crate::{Gadget, Shape};

/// Enough to fill the widest back end and start a second group.
const BATCH: usize = 9;
const ACCUMULATOR: Shape = Shape { rank: 4, degree: 512, modulus_bits: 50 };
const DEGREE: usize = ACCUMULATOR.degree;

impl Backend {
    /// The fastest back end that passes its self-check.
    pub fn detect() -> Self {
        static BEST: LazyLock<Backend> = LazyLock::new(|| Backend::fastest(passes));
        *BEST
    }

    /// The fastest back end that multiplies polynomials correctly. This check is much shorter than
    /// that of [`Self::detect`], and starts no thread.
    pub fn for_products() -> Self {
        static BEST: LazyLock<Backend> = LazyLock::new(|| Backend::fastest(multiplies));
        *BEST
    }

    fn fastest(passes: fn(Self) -> bool) -> Self {
        let mut candidates = Self::native().into_iter().chain([Self::FALLBACK]);
        candidates.find(|&backend| passes(backend)).expect("f64 arithmetic follows IEEE 754")
    }
}

fn passes(backend: Backend) -> bool {
    multiplies_words(backend)
        && multiplies(backend)
        && rotates(backend, Gadget { levels: 1, base_bits: 23 })
        && rotates(backend, Gadget { levels: 2, base_bits: 15 })
}

/// The part of the check that products of polynomials need.
fn multiplies(backend: Backend) -> bool {
    // Only the larger degree's FFT has a pass of radix 2.
    [DEGREE, 2 * DEGREE].into_iter().all(|degree| multiplies_polynomials(backend, degree))
        && multiplies_pairs(backend)
}

fn pattern(len: usize) -> Vec<u64> {
    (1..=len as u64).map(|index| index.pow(3).wrapping_mul(0x9e37_79b9_7f4a_7c15)).collect()
}

/// Coefficient `index` of `poly` times X^`power`.
fn rotated(poly: &[u64], power: usize, index: usize) -> u64 {
    let degree = poly.len();
    let source = (index + 2 * degree - power) % (2 * degree);
    if source < degree { poly[source] } else { poly[source - degree].wrapping_neg() }
}

/// Checks a `WordMatrix` of one row against plain multiples of that row.
fn multiplies_words(backend: Backend) -> bool {
    let row = pattern(DEGREE);
    let weights: [i8; BATCH] = std::array::from_fn(|index| 3 * index as i8 - 11);
    let mut products = vec![0; BATCH * DEGREE];
    WordMatrix::new(backend, 1, DEGREE, |_, words| words.copy_from_slice(&row))
        .multiply_share(&weights, &mut products);
    let multiple =
        |weight: i8| row.iter().map(move |word| ((word >> 32) as u32).wrapping_mul(weight as u32));
    weights.into_iter().flat_map(multiple).eq(products)
}

/// Polynomials of 24 bits, as words and as limbs.
fn polynomials(count: usize, degree: usize) -> (Vec<u64>, Vec<i32>) {
    pattern(count * degree).iter().map(|word| (word >> 40, (word >> 40) as i32)).unzip()
}

/// Checks a `PolyMatrix` by multiplying by 1 + X^7.
fn multiplies_polynomials(backend: Backend, degree: usize) -> bool {
    let factor: Vec<i32> = (0..degree).map(|index| (index == 0 || index == 7).into()).collect();
    let (polys, limbs) = polynomials(BATCH, degree);
    let products = PolyMatrix::new(backend, degree, 1, &factor).multiply(&limbs);
    polys.chunks(degree).zip(products.chunks(degree)).all(|(poly, product)| {
        (0..degree)
            .all(|index| product[index] as u64 == poly[index].wrapping_add(rotated(poly, 7, index)))
    })
}

/// Checks `PolyPairs` by multiplying two rows by monomials, which differ from lane to lane.
fn multiplies_pairs(backend: Backend) -> bool {
    struct Monomials(Vec<[i64; INTERLEAVED]>);
    fn power(row: usize, lane: usize) -> usize {
        131 * lane + 7 * row
    }
    impl Interleaved for Monomials {
        fn polynomials(&mut self, _: usize, row: usize, coefficients: &mut [[i16; INTERLEAVED]]) {
            coefficients.fill([0; _]);
            (0..INTERLEAVED).for_each(|lane| coefficients[power(row, lane)][lane] = -8);
        }

        fn products(&mut self, _: usize, _: usize, products: &[[i64; INTERLEAVED]]) {
            self.0.extend(products);
        }
    }
    let degree = interleaved::DEGREE;
    let ((polys, limbs), mut found) = (polynomials(4, degree), Monomials(Vec::new()));
    PolyPairs::new(backend, limbs.split_at(2 * degree).into()).multiply(1, &mut found);
    let product = |column: &[u64], index, lane| {
        let terms = column.chunks(degree).enumerate();
        let terms = terms.map(|(row, poly)| rotated(poly, power(row, lane), index) as i64);
        -8 * terms.sum::<i64>()
    };
    let expected = polys.chunks(2 * degree).flat_map(|column| {
        (0..degree).map(move |index| std::array::from_fn(|lane| product(column, index, lane)))
    });
    expected.eq(found.0)
}

/// Checks a blind rotation under a noiseless key whose one bit is 1.
fn rotates(backend: Backend, gadget: Gadget) -> bool {
    let polys = ACCUMULATOR.rank + 1;
    let key = FourierKey::new(backend, ACCUMULATOR, gadget, 1, |_, rows| {
        for (row, words) in rows.chunks_mut(ACCUMULATOR.ciphertext_len()).enumerate() {
            words[row % polys * DEGREE] = gadget.weight(row / polys, u64::BITS);
        }
    });
    let before = pattern(BATCH * ACCUMULATOR.ciphertext_len());
    let exponents: [u16; BATCH] = std::array::from_fn(|index| 113 * index as u16 + 1);
    let mut after = before.clone();
    key.rotate_tile(&mut after, &exponents, &[0]);

    let tolerance = gadget.weight(gadget.levels - 1, u64::BITS);
    before.chunks(DEGREE).zip(after.chunks(DEGREE)).enumerate().all(|(poly, (before, after))| {
        (0..DEGREE).all(|index| {
            let expected = rotated(before, exponents[poly / polys].into(), index);
            (after[index].wrapping_sub(expected) as i64).unsigned_abs() <= tolerance
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_back_end_passes() {
        for backend in Backend::native().into_iter().chain(Backend::portable()) {
            assert!(passes(backend), "{backend}");
        }
    }

    /// Every aarch64 processor has it, so the other tests there must not be on a portable back end.
    #[cfg(target_arch = "aarch64")]
    #[test]
    fn neon_is_chosen() {
        let chosen = [Backend::detect(), Backend::for_products()];
        assert!(chosen.iter().all(|backend| backend.to_string().starts_with("NEON")));
    }
}
