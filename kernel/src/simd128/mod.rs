//! WebAssembly's vectors, for work that other targets give to AVX2 or the SHA instructions.
//!
//! Nothing here branches on a value or indexes by one. `bindings/js/wasm/simd-check` compares each
//! part with independent scalar code.

pub mod chacha20;
pub mod goldilocks;
pub(crate) mod lanes;
pub mod sha256;

use std::arch::wasm32::*;

#[inline(always)]
fn rotate_left(words: v128, bits: u32) -> v128 {
    v128_or(u32x4_shl(words, bits), u32x4_shr(words, 32 - bits))
}

/// Transposes a 4 × 4 matrix of words: from one stream in each vector to one in each lane, or back.
#[inline(always)]
fn transpose([a, b, c, d]: [v128; 4]) -> [v128; 4] {
    let (ab_low, ab_high) = (u32x4_shuffle::<0, 4, 1, 5>(a, b), u32x4_shuffle::<2, 6, 3, 7>(a, b));
    let (cd_low, cd_high) = (u32x4_shuffle::<0, 4, 1, 5>(c, d), u32x4_shuffle::<2, 6, 3, 7>(c, d));
    [
        u64x2_shuffle::<0, 2>(ab_low, cd_low),
        u64x2_shuffle::<1, 3>(ab_low, cd_low),
        u64x2_shuffle::<0, 2>(ab_high, cd_high),
        u64x2_shuffle::<1, 3>(ab_high, cd_high),
    ]
}
