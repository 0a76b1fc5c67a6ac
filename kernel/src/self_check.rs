//! A known-answer test that a back end must pass before it is chosen.
//!
//! It runs inside a `LazyLock`, so it keeps to work of one piece, which rayon does not split.
//! A worker that waited for a split could steal a task that needs the same lock.

use super::backend::Backend;
use super::fourier_key::FourierKey;
use super::interleaved::{INTERLEAVED, Interleaved, PolyPairs};
use super::poly_matrix::PolyMatrix;
use super::word_matrix::WordMatrix;
use crate::{Gadget, Shape};

/// Enough to fill the widest back end and start a second group.
const BATCH: usize = 9;
const ACCUMULATOR: Shape = Shape { rank: 4, degree: 512, modulus_bits: 50 };
const DEGREE: usize = ACCUMULATOR.degree;

pub(super) fn passes(backend: Backend) -> bool {
    multiplies_words(backend)
        && multiplies(backend)
        && rotates(backend, Gadget { levels: 1, base_bits: 23 })
        && rotates(backend, Gadget { levels: 2, base_bits: 15 })
}

/// The part that products of polynomials need.
pub(super) fn multiplies(backend: Backend) -> bool {
    multiplies_polynomials(backend) && multiplies_pairs(backend)
}

fn pattern(len: usize) -> Vec<u64> {
    (1..=len as u64).map(|index| index.pow(3).wrapping_mul(0x9e37_79b9_7f4a_7c15)).collect()
}

/// Coefficient `index` of `poly` times X^`power`.
fn rotated(poly: &[u64], power: usize, index: usize) -> u64 {
    let source = (index + 2 * DEGREE - power) % (2 * DEGREE);
    if source < DEGREE { poly[source] } else { poly[source - DEGREE].wrapping_neg() }
}

/// Takes multiples of one row.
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

/// Multiplies by 1 + X^7.
fn multiplies_polynomials(backend: Backend) -> bool {
    let factor: Vec<i32> = (0..DEGREE).map(|index| (index == 0 || index == 7).into()).collect();
    let polys: Vec<u64> = pattern(BATCH * DEGREE).iter().map(|word| word >> 39).collect();
    let limbs: Vec<i32> = polys.iter().map(|&value| value as i32).collect();
    let products = PolyMatrix::new(backend, DEGREE, 1, &factor).multiply(&limbs);
    polys.chunks(DEGREE).zip(products.chunks(DEGREE)).all(|(poly, product)| {
        (0..DEGREE)
            .all(|index| product[index] as u64 == poly[index].wrapping_add(rotated(poly, 7, index)))
    })
}

/// Multiplies by multiples of the all-ones polynomial, at a degree that takes every kind of pass.
fn multiplies_pairs(backend: Backend) -> bool {
    const FACTORS: [i16; INTERLEAVED] = [8, -8, 7, -5, 3, -2, 1, 0];
    struct Multiples<'a>([&'a [i32]; 2], bool);
    impl Interleaved for Multiples<'_> {
        fn polynomials(&mut self, _: usize, _: usize, coefficients: &mut [[i16; INTERLEAVED]]) {
            coefficients.fill(FACTORS);
        }

        fn products(&mut self, _: usize, column: usize, products: &[[u32; INTERLEAVED]]) {
            let mut sum = -self.0[column].iter().map(|&value| i64::from(value)).sum::<i64>();
            for (&value, products) in self.0[column].iter().zip(products) {
                sum += 2 * i64::from(value);
                self.1 &= *products == FACTORS.map(|factor| (sum * i64::from(factor)) as u32);
            }
        }
    }
    let polys: Vec<i32> =
        pattern(4 * DEGREE).iter().map(|&word| (word as i64 >> 39) as i32).collect();
    let mut multiples = Multiples(polys.split_at(2 * DEGREE).into(), true);
    PolyPairs::new(backend, 2 * DEGREE, multiples.0).multiply(1, &mut multiples);
    multiples.1
}

/// Rotates under a noiseless key whose one bit is 1.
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
}
