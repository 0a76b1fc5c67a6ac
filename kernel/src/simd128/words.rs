//! Four words to a vector.

use std::arch::wasm32::*;

use super::lanes::Simd128;
use crate::words::Words;

impl Words for Simd128 {
    type Vector = v128;

    #[inline(always)]
    fn vectorize(self, body: impl FnOnce()) {
        body();
    }

    #[inline(always)]
    fn splat(self, word: u32) -> v128 {
        u32x4_splat(word)
    }

    #[inline(always)]
    fn add(self, a: v128, b: v128) -> v128 {
        u32x4_add(a, b)
    }

    #[inline(always)]
    fn xor(self, a: v128, b: v128) -> v128 {
        v128_xor(a, b)
    }

    #[inline(always)]
    fn select(self, mask: v128, a: v128, b: v128) -> v128 {
        v128_bitselect(a, b, mask)
    }

    #[inline(always)]
    fn shift_right(self, words: v128, bits: u32) -> v128 {
        u32x4_shr(words, bits)
    }

    #[inline(always)]
    fn rotate_left(self, words: v128, bits: u32) -> v128 {
        v128_or(u32x4_shl(words, bits), u32x4_shr(words, 32 - bits))
    }

    #[inline(always)]
    fn swap_bytes(self, words: v128) -> v128 {
        u8x16_shuffle::<3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12>(words, words)
    }

    #[inline(always)]
    fn zip(self, _: u32, a: v128, b: v128) -> [v128; 2] {
        [u32x4_shuffle::<0, 4, 1, 5>(a, b), u32x4_shuffle::<2, 6, 3, 7>(a, b)]
    }
}
