//! `scripts/check-simd.js` runs this in WebAssembly. A trap there ends in the failed check's name.

use std::arch::wasm32::{u64x2, u64x2_extract_lane, v128};
use std::hint::black_box;

use chacha20::cipher::{KeyIvInit, StreamCipher};
use chacha20::{ChaCha12, ChaCha20};
use oprf_kernel::chacha::{self, Rounds};
use oprf_kernel::simd128::goldilocks::{self, Factor};
use oprf_kernel::{Backend, PolyMatrix, sha256};
use sha2::{Digest, Sha256};

const P: u64 = 0xffff_ffff_0000_0001;

fn main() {
    key_streams_match_the_chacha20_crate();
    hashes_match_the_sha2_crate();
    residues_match_wide_integers();
    polynomial_products_match_the_schoolbook();
}

fn scalar_stream(key: &[u8; 32], nonce: &[u8; 12], len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    ChaCha20::new(key.into(), nonce.into()).write_keystream(&mut bytes);
    bytes
}

fn noise(len: usize) -> Vec<u8> {
    scalar_stream(&[len as u8; 32], &[0; 12], len)
}

#[inline(never)]
fn key_streams_match_the_chacha20_crate() {
    for len in (0..600).chain([16_384, 61_440, 100_001]) {
        let source = noise(44 + len);
        let (key, nonce) = (source.first_chunk().unwrap(), source.last_chunk().unwrap());
        let mut bytes = vec![0xff; len];
        chacha::fill(Rounds::Twenty, key, nonce, 3, &mut bytes);
        assert!(bytes == scalar_stream(key, nonce, 192 + len)[192..]);
        chacha::fill(Rounds::Twelve, key, nonce, 0, &mut bytes);
        ChaCha12::new(key.into(), nonce.into()).apply_keystream(&mut bytes);
        assert!(bytes.iter().all(|&byte| byte == 0));
    }
}

#[inline(never)]
fn hashes_match_the_sha2_crate() {
    for len in 0..400 {
        let (source, mut hashes) = (noise(21 * len), [[0; 32]; 21]);
        let message = |index: usize| &source[index * len..][..len];
        sha256::Hasher::new(len)
            .hash_each(&mut hashes, |index, bytes| bytes.copy_from_slice(message(index)));
        assert!(hashes == std::array::from_fn(|index| Sha256::digest(message(index)).0));
    }
}

#[inline(never)]
fn residues_match_wide_integers() {
    let edges = [0, 1, 2, 0xffff_ffff, 1 << 32, (1 << 32) + 1, 1 << 48, 1 << 63, P / 2];
    let mut samples: Vec<u64> = edges.into_iter().flat_map(|edge| [edge, P - 1 - edge]).collect();
    samples.extend(noise(2400).as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes) % P));
    let lanes = |pair: v128| [u64x2_extract_lane::<0>(pair), u64x2_extract_lane::<1>(pair)];
    let residues = |wide: [u128; 2]| wide.map(|value| (value % u128::from(P)) as u64);
    for &a in &samples {
        for &b in &samples {
            let (left, right) = (u64x2(a, b), u64x2(b, a));
            let [x, y, p] = black_box([a, b, P]).map(u128::from);
            assert!(lanes(goldilocks::add(left, right)) == residues([x + y; 2]));
            assert!(lanes(goldilocks::sub(left, right)) == residues([x + p - y, y + p - x]));
            assert!(lanes(goldilocks::mul(left, Factor::new(b))) == residues([x * y, y * y]));
            let sums = goldilocks::dot(std::iter::repeat_n((left, b), 9));
            assert!(lanes(sums) == residues([x * y % p * 9, y * y % p * 9]));
            assert!(goldilocks::wide_product(a, b) == x * y);
        }
    }
    let terms = samples.iter().cycle().zip(samples[1..].iter().cycle()).take(1 << 16);
    let product = |a: u64, b: u64| u128::from(a) * u128::from(b) % u128::from(P);
    let expected =
        terms.clone().fold([0; 2], |[x, y], (&a, &b)| [x + product(a, b), y + product(b, b)]);
    assert!(lanes(goldilocks::dot(terms.map(|(&a, &b)| (u64x2(a, b), b)))) == residues(expected));
}

#[inline(never)]
fn polynomial_products_match_the_schoolbook() {
    const DEGREE: usize = 1024;
    let bits: Vec<i32> = noise(DEGREE).iter().map(|byte| i32::from(byte & 1)).collect();
    let words = noise(4 * 3 * DEGREE);
    let polys: Vec<i32> =
        words.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word) >> 7).collect();
    let products = PolyMatrix::new(Backend::for_products(), DEGREE, 1, &bits).multiply(&polys);
    for (index, &product) in products.iter().enumerate() {
        let (poly, power) = (&polys[index / DEGREE * DEGREE..], index % DEGREE);
        let term = |at: usize| {
            let sign = if at <= power { 1 } else { -1 };
            i64::from(sign * bits[at] * poly[(power + DEGREE - at) % DEGREE])
        };
        assert!(product == (0..DEGREE).map(term).sum());
    }
}
