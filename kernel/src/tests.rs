//! Each back end against plain integer arithmetic.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

fn backends() -> impl Iterator<Item = Backend> {
    Backend::native().into_iter().chain(Backend::portable())
}

/// Adds a·b modulo X^N + 1 and 2^64.
fn add_product(sum: &mut [i64], a: &[i64], b: &[i64]) {
    for (i, a) in a.iter().enumerate().filter(|(_, a)| **a != 0) {
        for (j, b) in b.iter().enumerate() {
            let sign = if i + j < sum.len() { 1 } else { -1 };
            let target = &mut sum[(i + j) % sum.len()];
            *target = target.wrapping_add(a.wrapping_mul(*b).wrapping_mul(sign));
        }
    }
}

#[test]
fn polynomial_products_are_exact_up_to_the_stated_bounds() {
    let mut rng = StdRng::seed_from_u64(1);
    for (degree, rows, count) in [(128, 8, 9), (256, 1, 3), (512, 4, 5), (1024, 2, 2), (2048, 4, 2)]
    {
        let len = rows * degree;
        let mut matrix: Vec<i32> = (0..2 * len).map(|_| rng.random_range(0..1 << 25)).collect();
        let mut vectors: Vec<i32> = (0..count * len).map(|_| rng.random_range(0..2)).collect();
        // The first vector and the first column have the greatest values allowed.
        vectors[..len].fill(1);
        matrix.chunks_mut(degree).step_by(2).for_each(|poly| poly.fill((1 << 25) - 1));

        let wide = |values: &[i32], poly: usize| -> Vec<i64> {
            values[poly * degree..][..degree].iter().map(|&value| value.into()).collect()
        };
        let mut expected = vec![0; count * 2 * degree];
        for (index, sum) in expected.chunks_mut(degree).enumerate() {
            for row in 0..rows {
                add_product(
                    sum,
                    &wide(&vectors, index / 2 * rows + row),
                    &wide(&matrix, 2 * row + index % 2),
                );
            }
        }
        for backend in backends() {
            let found = PolyMatrix::new(backend, degree, 2, &matrix).multiply(&vectors);
            assert!(*found == expected, "degree {degree} on {backend}");
        }
    }
}

#[test]
fn word_products_are_exact_at_ragged_sizes() {
    let mut rng = StdRng::seed_from_u64(2);
    for (rows, columns, count) in [(1, 1, 1), (128, 16, 6), (129, 17, 7), (300, 45, 14), (5, 5, 0)]
    {
        let words: Vec<u64> = (0..rows * columns).map(|_| rng.random()).collect();
        let vectors: Vec<i8> = (0..count * rows).map(|_| rng.random()).collect();
        let expected: Vec<u32> = (0..count * columns)
            .map(|index| {
                let term = |row| {
                    let word = (words[row * columns + index % columns] >> 32) as u32;
                    word.wrapping_mul(vectors[index / columns * rows + row] as u32)
                };
                (0..rows).map(term).fold(0, u32::wrapping_add)
            })
            .collect();
        for backend in backends() {
            let matrix = WordMatrix::new(backend, rows, columns, |row, out| {
                out.copy_from_slice(&words[row * columns..][..columns]);
            });
            assert_eq!(matrix.multiply(&vectors), expected, "{rows} x {columns} on {backend}");
        }
    }
}

#[test]
fn a_noiseless_key_rotates_by_its_bits_at_every_shape() {
    const BITS: [u64; 20] = [1, 0, 1, 1, 0, 0, 1, 0, 1, 1, 1, 0, 1, 0, 0, 1, 1, 0, 1, 1];
    let mut rng = StdRng::seed_from_u64(3);
    for (rank, degree, levels, base_bits, count) in [
        (4, 512, 1, 23, 9),
        (4, 512, 2, 15, 3),
        (1, 2048, 2, 15, 2),
        (2, 1024, 3, 8, 1),
        (3, 128, 4, 6, 70),
        (1, 256, 1, 20, 0),
    ] {
        let (shape, gadget) =
            (Shape { rank, degree, modulus_bits: 50 }, Gadget { levels, base_bits });
        let len = shape.ciphertext_len();
        let before: Vec<u64> = (0..count * len).map(|_| rng.random()).collect();
        let exponents: Vec<u16> =
            (0..count * BITS.len()).map(|_| rng.random_range(0..2 * degree as u16)).collect();

        let mut expected = vec![0; before.len()];
        for (index, (sum, poly)) in
            expected.chunks_mut(degree).zip(before.chunks(degree)).enumerate()
        {
            let row = &exponents[index / (rank + 1) * BITS.len()..];
            let power: usize =
                row.iter().zip(BITS).map(|(&a, bit)| usize::from(a) * bit as usize).sum();
            let mut monomial = vec![0; degree];
            monomial[power % degree] = if (power / degree).is_multiple_of(2) { 1 } else { -1 };
            add_product(sum, &monomial, bytemuck::cast_slice(poly));
        }
        for backend in backends() {
            let key = FourierKey::new(backend, shape, gadget, BITS.len(), |bit, rows| {
                for (row, words) in rows.chunks_mut(len).enumerate() {
                    words[row % (rank + 1) * degree] =
                        BITS[bit] * gadget.weight(row / (rank + 1), 64);
                }
            });
            let mut after = before.clone();
            key.rotate(&mut after, &exponents, &(0..BITS.len()).rev().collect::<Vec<_>>());
            let errors = after
                .iter()
                .zip(&expected)
                .map(|(&found, &expected)| (found as i64).wrapping_sub(expected));
            let worst = errors.map(i64::unsigned_abs).max().unwrap_or(0);
            assert!(worst <= gadget.weight(levels - 1, 64), "{shape:?} on {backend}");
        }
    }
}
