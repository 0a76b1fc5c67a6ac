//! Arithmetic modulo p = 2^64 − 2^32 + 1, on two residues at once. Inputs and results are below p.

use std::arch::wasm32::*;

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

/// Uses 2^64 = 2^32 − 1 and 2^96 = −1.
#[inline(always)]
pub fn mul(x: v128, factor: u64) -> v128 {
    let (w_low, w_high) = (u32x4_splat(factor as u32), u32x4_splat((factor >> 32) as u32));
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
