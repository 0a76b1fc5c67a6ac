//! Arithmetic modulo p = 2^64 − 2^32 + 1, on two residues at once. Inputs and results are below p.

use std::arch::wasm32::*;
use std::hint::black_box;

const MODULUS: u64 = 0xffff_ffff_0000_0001;
const HALF: u64 = 0xffff_ffff;

/// a − b, plus p if that borrows. Only signed words can be compared, hence the flipped signs.
#[inline(always)]
pub fn sub(a: v128, b: v128) -> v128 {
    let sign = u64x2_splat(1 << 63);
    let borrow = i64x2_gt(v128_xor(b, sign), v128_xor(a, sign));
    // Modulo 2^64, adding p is subtracting 2^32 − 1.
    u64x2_sub(u64x2_sub(a, b), high(borrow))
}

#[inline(always)]
pub fn add(a: v128, b: v128) -> v128 {
    sub(a, u64x2_sub(u64x2_splat(MODULUS), b))
}

/// A residue's two halves, each in every lane.
#[derive(Clone, Copy)]
pub struct Factor([v128; 2]);

impl Factor {
    #[inline(always)]
    pub fn new(value: u64) -> Self {
        // If it sees a splat, the compiler takes 64-bit products, which cost three times as much.
        Self([value as u32, (value >> 32) as u32].map(|half| black_box(u32x4_splat(half))))
    }
}

/// Uses 2^64 = 2^32 − 1 and 2^96 = −1.
#[inline(always)]
pub fn mul(x: v128, Factor([w_low, w_high]): Factor) -> v128 {
    let (halves, mask) = (u32x4_shuffle::<0, 2, 1, 3>(x, x), u64x2_splat(HALF));
    let bottom = u64x2_extmul_low_u32x4(halves, w_low);
    // Neither sum carries: (2^32 − 1)² + 2^32 − 1 is below 2^64.
    let first = u64x2_add(u64x2_extmul_high_u32x4(halves, w_low), high(bottom));
    let second = u64x2_add(u64x2_extmul_low_u32x4(halves, w_high), v128_and(first, mask));
    let carries = u64x2_add(high(first), high(second));
    let upper = u64x2_add(u64x2_extmul_high_u32x4(halves, w_high), carries);
    let lower = v128_or(v128_and(bottom, mask), u64x2_shl(second, 32));
    // At most p − 2^32, so the last step lands below p even when `lower` does not start there.
    let middle = u64x2_sub(u64x2_shl(upper, 32), v128_and(upper, mask));
    add(sub(lower, high(upper)), middle)
}

/// The sum of up to 2^30 products, reduced once at the end.
#[inline(always)]
pub fn dot(terms: impl Iterator<Item = (v128, u64)>) -> v128 {
    // For the products of halves at 2^0, 2^32 and 2^64: their wrapped sum, and that of their high halves.
    let mut sums = [[u64x2_splat(0); 2]; 3];
    for (x, factor) in terms {
        let halves = u32x4_shuffle::<0, 2, 1, 3>(x, x);
        for (place, w) in Factor::new(factor).0.into_iter().enumerate() {
            let products = [u64x2_extmul_low_u32x4(halves, w), u64x2_extmul_high_u32x4(halves, w)];
            for ([wrapped, highs], product) in sums[place..].iter_mut().zip(products) {
                *wrapped = u64x2_add(*wrapped, product);
                *highs = u64x2_add(*highs, high(product));
            }
        }
    }
    let [first, second, third] =
        sums.map(|[wrapped, highs]| [u64x2_sub(wrapped, u64x2_shl(highs, 32)), highs]);
    let at_32 = mul(u64x2_add(first[1], second[0]), Factor::new(1 << 32));
    let at_64 = mul(u64x2_add(second[1], third[0]), Factor::new(HALF));
    add(sub(first[0], third[1]), add(at_32, at_64))
}

#[inline(always)]
fn high(words: v128) -> v128 {
    u64x2_shr(words, 32)
}

/// The whole product of two words. A product of `u128`s would be a call to a general routine.
#[inline(always)]
pub fn wide_product(a: u64, b: u64) -> u128 {
    let [a_low, a_high, b_low, b_high] = [a & HALF, a >> 32, b & HALF, b >> 32];
    let first = a_high * b_low + ((a_low * b_low) >> 32);
    let (middle, carry) = first.overflowing_add(a_low * b_high);
    let upper = a_high * b_high + (middle >> 32) + (u64::from(carry) << 32);
    u128::from(upper) << 64 | u128::from(a.wrapping_mul(b))
}
