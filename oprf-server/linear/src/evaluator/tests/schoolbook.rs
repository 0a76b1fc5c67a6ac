//! The evaluation again, straight from its specification, on the same random tape.

use chacha20::ChaCha12;
use chacha20::cipher::{KeyIvInit, StreamCipher};
use oprf_kernel::bits::bit;

use super::*;

const Q: i64 = 1 << 25;

fn tape(coins: &Seed, label: u32, row: usize, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    coins.fill(label, row, &mut bytes);
    bytes
}

fn pad(coins: &Seed) -> Vec<u8> {
    let bytes = tape(coins, 0x500, 0, 256 * 16);
    bytes.as_chunks().0.iter().map(|&bytes| (u128::from_le_bytes(bytes) % 3) as u8).collect()
}

/// Adds factor·polynomial modulo X^1024 + 1 and 2^32.
fn add_product(sum: &mut [i32], factor: &[i32], polynomial: &[i32]) {
    let signed: Vec<i32> =
        polynomial.iter().map(|value| -value).chain(polynomial.to_vec()).collect();
    for (power, &coefficient) in factor.iter().enumerate() {
        for (sum, value) in sum.iter_mut().zip(&signed[1024 - power..]) {
            *sum = sum.wrapping_add(value.wrapping_mul(coefficient));
        }
    }
}

fn results(masks: &[i32], bodies: &[i32], coins: &Seed) -> Vec<Vec<i64>> {
    let (key, pad) = (key(), pad(coins));
    // Bit k of v_i if w_i is 0, and if it is 1.
    let bit_of_v = |row: usize, w: u8| ((pad[row / 2] + w) % 3) >> (row % 2) & 1;
    let key_bit = |row: usize, column| bit(&key.rows()[row / 2], column);
    let entry = |row, column| bit_of_v(row, 0) ^ bit_of_v(row, key_bit(row, column));

    let mut stream = vec![0; 2 * 64 * 15 * 1024];
    ChaCha12::new_from_slices(&tape(coins, 0x501, 0, 32), &[0; 12])
        .unwrap()
        .write_keystream(&mut stream);

    let result = |o: usize| {
        let (mut mask, mut body) = (vec![0; 1024], vec![0; 8]);
        for i in 0..15 {
            let words = &stream[(o / 8 * 15 + i) * 2 * 8 * 1024..];
            let sum = |power: usize, bits| -> i32 {
                (0..bits).map(|index| i32::from(bit(words, 16 * (8 * power + o % 8) + index))).sum()
            };
            let mut r: Vec<i32> = (0..1024).map(|power| sum(power, 16) - 8).collect();
            for (t, j) in (0..8).flat_map(|t| (0..128).map(move |j| (t, j))).filter(|_| i < 14) {
                let power = (1024 + t - 8 * j) % 1024;
                let wrong_parity = sum(power, 15) % 2 != entry(8 * o + t, 128 * i + j).into();
                r[power] = sum(power, 15) + i32::from(wrong_parity) - 8;
            }
            add_product(&mut mask, &r, &masks[1024 * i..][..1024]);
            add_product(&mut body, &r, &bodies[1024 * i..][..1024]);
        }
        let noise = tape(coins, 0x502, o, 1024);
        let noise = noise.iter().map(|byte| i64::from((byte >> 1 & 15) + (byte & 1)) - 8);
        let terms = tape(coins, 0x503, o, 8 * 16 * 4);
        let floods = terms.as_chunks().0.chunks(16).enumerate().map(|(t, terms)| {
            let sum: u32 = terms.iter().map(|&term| u32::from_le_bytes(term) % (1 << 19)).sum();
            let constant = bit_of_v(8 * o + t, key_bit(8 * o + t, 1792));
            i64::from(sum) - 8 * ((1 << 19) - 1) + Q / 2 * i64::from(constant)
        });
        let sums = mask.iter().chain(&body).zip(noise.chain(floods));
        sums.map(|(&sum, added)| (i64::from(sum) + added).rem_euclid(Q)).collect()
    };
    (0..64).map(result).collect()
}

fn rounded(result: &[i64], step: i64) -> Vec<i64> {
    let nearest = |value: i64| (value + step / 2).div_euclid(step);
    let errors: Vec<i32> =
        result[..1024].iter().map(|&value| (value - nearest(value) * step) as i32).collect();
    let mut shifts = [0; 8];
    add_product(&mut shifts, &errors, &[1; 1024]);
    let shifts = [0; 1024].into_iter().chain(shifts.map(|shift| i64::from(shift).div_euclid(2)));
    result
        .iter()
        .zip(shifts)
        .map(|(value, shift)| nearest(value - shift).rem_euclid(Q / step))
        .collect()
}

#[test]
fn every_back_end_gives_the_schoolbook_replies_bit_for_bit() {
    compare_replies::<9>(74_325);
    compare_replies::<13>(107_349);
}

fn compare_replies<const BITS: u32>(len: usize) {
    let (input, coins) = (encrypt(b"a").0, seed(1));
    let values = results(&input.masks(), &input.bodies(), &coins);
    let values = values.iter().flat_map(|result| rounded(result, Q >> BITS));
    let mut bits: Vec<_> =
        values.flat_map(|value| (0..BITS).map(move |k| value >> k & 1)).collect();
    for row in prf::OUTPUT_CODE.iter() {
        let terms = row.iter().zip(pad(&coins)).map(|(&entry, trit)| i64::from(entry * trit));
        let trit = terms.sum::<i64>() % 3;
        bits.extend([trit & 1, trit >> 1]);
    }
    let byte = |bits: &[i64]| bits.iter().rev().fold(0, |byte, &bit| byte << 1 | bit as u8);
    let expected: Vec<u8> = bits.chunks(8).map(byte).collect();
    assert_eq!(expected.len(), len);

    for backend in Backend::native().into_iter().chain(Backend::portable()) {
        let reply = evaluate::<BITS>(backend, &key(), &input, &coins);
        assert!(reply.as_bytes() == expected, "{backend}");
    }
}

#[test]
fn the_products_are_exact_on_extreme_ciphertexts() {
    let masks = vec![-(1 << 24); COEFFICIENTS];
    let bodies = [(1 << 24) - 1, -(1 << 24)].repeat(COEFFICIENTS / 2);
    let (key, coins) = (key(), seed(2));
    let pad = affine::draw_pad(&coins);
    let found = exact_results(
        Backend::for_products(),
        &AffineMap::new(&key, &pad),
        &masks,
        &bodies,
        &coins,
    );
    let found = found.as_flattened().iter().map(|&value| i64::from(value) % Q);
    assert!(found.eq(results(&masks, &bodies, &coins).concat()));
}
