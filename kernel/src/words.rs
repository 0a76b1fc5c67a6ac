//! Vectors of 32-bit words, with one block of ChaCha20 or one message of SHA-256 in each lane.
//!
//! Nothing that uses them branches on a value or indexes by one.

use bytemuck::Pod;

/// An instruction set. Code that is generic in it must be `#[inline(always)]`, and call no closure.
pub(crate) trait Words: Copy {
    type Vector: Pod;
    const LANES: usize = size_of::<Self::Vector>() / 4;

    /// Enables the instructions for `body`.
    fn vectorize(self, body: impl FnOnce());
    fn splat(self, word: u32) -> Self::Vector;
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn xor(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// The bits of `a` where `mask` is set, and else those of `b`.
    fn select(self, mask: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn shift_right(self, words: Self::Vector, bits: u32) -> Self::Vector;
    fn rotate_left(self, words: Self::Vector, bits: u32) -> Self::Vector;
    fn swap_bytes(self, words: Self::Vector) -> Self::Vector;
    /// One stage of [`Self::transpose`]. In most instruction sets, the words of `a` and `b` in turn.
    fn zip(self, stage: u32, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];

    /// Reads `vectors` as a matrix of `rows` rows, which is 8 or `LANES`, and transposes it.
    #[inline(always)]
    fn transpose<const N: usize>(self, vectors: &mut [Self::Vector; N], rows: usize) {
        for stage in 0..rows.ilog2() {
            let before = *vectors;
            for index in 0..N / 2 {
                [vectors[2 * index], vectors[2 * index + 1]] =
                    self.zip(stage, before[index], before[N / 2 + index]);
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m256i, __m512i};

    use pulp::cast;
    use pulp::x86::{V3, V4};

    use super::Words;

    const SWAPPED: [u8; 16] = [3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12];

    impl Words for V3 {
        type Vector = __m256i;

        #[inline(always)]
        fn vectorize(self, body: impl FnOnce()) {
            V3::vectorize(self, body);
        }

        #[inline(always)]
        fn splat(self, word: u32) -> __m256i {
            self.avx._mm256_set1_epi32(word as i32)
        }

        #[inline(always)]
        fn add(self, a: __m256i, b: __m256i) -> __m256i {
            self.avx2._mm256_add_epi32(a, b)
        }

        #[inline(always)]
        fn xor(self, a: __m256i, b: __m256i) -> __m256i {
            self.avx2._mm256_xor_si256(a, b)
        }

        #[inline(always)]
        fn select(self, mask: __m256i, a: __m256i, b: __m256i) -> __m256i {
            self.xor(b, self.avx2._mm256_and_si256(mask, self.xor(a, b)))
        }

        #[inline(always)]
        fn shift_right(self, words: __m256i, bits: u32) -> __m256i {
            self.avx2._mm256_srlv_epi32(words, self.splat(bits))
        }

        #[inline(always)]
        fn rotate_left(self, words: __m256i, bits: u32) -> __m256i {
            let left = self.avx2._mm256_sllv_epi32(words, self.splat(bits));
            self.avx2._mm256_or_si256(left, self.shift_right(words, 32 - bits))
        }

        #[inline(always)]
        fn swap_bytes(self, words: __m256i) -> __m256i {
            self.avx2._mm256_shuffle_epi8(words, cast([SWAPPED; 2]))
        }

        /// Halves first and then words within them, which is half the shuffles for 8 rows.
        #[inline(always)]
        fn zip(self, stage: u32, a: __m256i, b: __m256i) -> [__m256i; 2] {
            let simd = self.avx2;
            if stage > 0 {
                return [simd._mm256_unpacklo_epi32(a, b), simd._mm256_unpackhi_epi32(a, b)];
            }
            [
                simd._mm256_permute2x128_si256::<0x20>(a, b),
                simd._mm256_permute2x128_si256::<0x31>(a, b),
            ]
        }
    }

    impl Words for V4 {
        type Vector = __m512i;

        #[inline(always)]
        fn vectorize(self, body: impl FnOnce()) {
            V4::vectorize(self, body);
        }

        #[inline(always)]
        fn splat(self, word: u32) -> __m512i {
            self.avx512f._mm512_set1_epi32(word as i32)
        }

        #[inline(always)]
        fn add(self, a: __m512i, b: __m512i) -> __m512i {
            self.avx512f._mm512_add_epi32(a, b)
        }

        #[inline(always)]
        fn xor(self, a: __m512i, b: __m512i) -> __m512i {
            self.avx512f._mm512_xor_si512(a, b)
        }

        #[inline(always)]
        fn select(self, mask: __m512i, a: __m512i, b: __m512i) -> __m512i {
            self.avx512f._mm512_ternarylogic_epi32::<0xca>(mask, a, b)
        }

        #[inline(always)]
        fn shift_right(self, words: __m512i, bits: u32) -> __m512i {
            self.avx512f._mm512_srlv_epi32(words, self.splat(bits))
        }

        #[inline(always)]
        fn rotate_left(self, words: __m512i, bits: u32) -> __m512i {
            self.avx512f._mm512_rolv_epi32(words, self.splat(bits))
        }

        #[inline(always)]
        fn swap_bytes(self, words: __m512i) -> __m512i {
            self.avx512bw._mm512_shuffle_epi8(words, cast([SWAPPED; 4]))
        }

        #[inline(always)]
        fn zip(self, _: u32, a: __m512i, b: __m512i) -> [__m512i; 2] {
            let low = cast([0_u32, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23]);
            let high = self.add(low, self.splat(8));
            let simd = self.avx512f;
            [simd._mm512_permutex2var_epi32(a, low, b), simd._mm512_permutex2var_epi32(a, high, b)]
        }
    }
}
