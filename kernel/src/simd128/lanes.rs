//! Two `f64`s in a vector. Left to itself, the compiler keeps much of the portable FFT scalar.

use std::arch::wasm32::*;

use crate::lanes::Lanes;

/// It has no fused products, so it gives the portable back end's bits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Simd128;

impl Lanes for Simd128 {
    type Vector = v128;

    #[inline(never)]
    fn vectorize<T>(self, body: impl FnOnce() -> T) -> T {
        body()
    }

    #[inline(always)]
    fn splat(self, value: f64) -> v128 {
        f64x2_splat(value)
    }

    #[inline(always)]
    fn add(self, a: v128, b: v128) -> v128 {
        f64x2_add(a, b)
    }

    #[inline(always)]
    fn sub(self, a: v128, b: v128) -> v128 {
        f64x2_sub(a, b)
    }

    #[inline(always)]
    fn mul(self, a: v128, b: v128) -> v128 {
        f64x2_mul(a, b)
    }

    #[inline(always)]
    fn mul_add(self, a: v128, b: v128, c: v128) -> v128 {
        f64x2_add(c, f64x2_mul(a, b))
    }

    #[inline(always)]
    fn mul_sub(self, a: v128, b: v128, c: v128) -> v128 {
        f64x2_sub(c, f64x2_mul(a, b))
    }

    #[inline(always)]
    fn convert(self, integers: &[i16]) -> v128 {
        let pair = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&integers[..2]));
        f64x2_convert_low_i32x4(i32x4_extend_low_i16x8(u32x4_splat(pair)))
    }
}
