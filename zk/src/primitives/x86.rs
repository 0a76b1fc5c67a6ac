//! The field's butterflies and inner products, on AVX2 and AVX-512.

use std::arch::x86_64::{__m256i, __m512i};
use std::hint::black_box;

use pulp::x86::{V3, V4};

use super::butterflies::{Butterflies, PortableButterflies};
use super::field::{Element, MODULUS, Vector};

/// 2^64 modulo p, and the mask of a word's low half.
const HALF: u64 = u32::MAX as u64;

/// The field's scalar arithmetic, step for step, on `N` residues.
trait Residues<const N: usize>: Copy {
    type Words: Copy;

    fn load(self, words: [u64; N]) -> Self::Words;
    fn store(self, words: Self::Words) -> [u64; N];
    fn wrapping_add(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn wrapping_sub(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn high(self, words: Self::Words) -> Self::Words;
    /// The low halves of `low` and of `high`, as one word.
    fn join(self, low: Self::Words, high: Self::Words) -> Self::Words;
    fn low(self, words: Self::Words) -> Self::Words;
    /// The product of the low halves.
    fn mul_halves(self, a: Self::Words, b: Self::Words) -> Self::Words;
    /// a − b, plus p if that borrows.
    fn sub(self, a: Self::Words, b: Self::Words) -> Self::Words;

    #[inline(always)]
    fn add(self, a: Self::Words, b: Self::Words) -> Self::Words {
        self.sub(a, self.wrapping_sub(self.load([MODULUS; N]), b))
    }

    /// Multiplies residues below p by a twiddle, given as its two halves.
    #[inline(always)]
    fn mul(self, x: Self::Words, [w_low, w_high]: [Self::Words; 2]) -> Self::Words {
        let bottom = self.mul_halves(x, w_low);
        let top = self.mul_halves(self.high(x), w_high);
        // Neither sum carries: (2^32 − 1)² + 2^32 − 1 is below 2^64.
        let first = self.wrapping_add(self.mul_halves(self.high(x), w_low), self.high(bottom));
        let second = self.wrapping_add(self.mul_halves(x, w_high), self.low(first));
        let high = self.wrapping_add(top, self.wrapping_add(self.high(first), self.high(second)));
        let low = self.sub(self.join(bottom, second), self.high(high));
        self.add(low, self.mul_halves(high, self.load([HALF; N])))
    }

    /// Returns what is left over.
    #[inline(always)]
    fn butterflies<const INVERSE: bool>(
        self,
        [a, b]: [&mut [Element]; 2],
        w: Element,
    ) -> [&mut [Element]; 2] {
        // If it sees a splat, the compiler takes 64-bit products, which cost twice as much.
        let twiddle = black_box([self.load([w.value; N]), self.load([w.value >> 32; N])]);
        let ((a, a_rest), (b, b_rest)) = (a.as_chunks_mut::<N>(), b.as_chunks_mut::<N>());
        for (a, b) in a.iter_mut().zip(b) {
            let (mut x, mut y) = ([0; N], [0; N]);
            for lane in 0..N {
                (x[lane], y[lane]) = (a[lane].value, b[lane].value);
            }
            let (x, y) = (self.load(x), self.load(y));
            let y = if INVERSE { y } else { self.mul(y, twiddle) };
            let (x, y) = (self.add(x, y), self.sub(x, y));
            let y = if INVERSE { self.mul(y, twiddle) } else { y };
            let (x, y) = (self.store(x), self.store(y));
            for lane in 0..N {
                (a[lane].value, b[lane].value) = (x[lane], y[lane]);
            }
        }
        [a_rest, b_rest]
    }
}

/// Terms that [`dot`] takes. Each adds less than 2^54 to a word.
pub(super) const MAX_TERMS: usize = 512;

/// [`Vector::dot`] for at least four coordinates. With the scalars in limbs of 22 bits, no sum carries.
pub(super) fn dot<const N: usize>(
    simd: V3,
    vectors: &[Vector<N>],
    scalars: &[Element],
) -> Vector<N> {
    assert!(vectors.len() <= MAX_TERMS);
    let mut result = Vector::ZERO;
    simd.vectorize(
        #[inline(always)]
        || {
            for first in (0..N).step_by(4) {
                // A ragged end takes some coordinates twice.
                let first = first.min(N - 4);
                let mut sums = [[simd.load([0; 4]); 2]; 3];
                for (vector, scalar) in vectors.iter().zip(scalars) {
                    let x = simd.load(std::array::from_fn(|lane| vector.0[first + lane].value));
                    let w = simd.load([scalar.value; 4]);
                    for (shift, [low, high]) in [0, 22, 44].into_iter().zip(&mut sums) {
                        let limb = simd.avx2._mm256_srlv_epi64(w, simd.load([shift; 4]));
                        let limb = simd.avx2._mm256_and_si256(limb, simd.load([(1 << 22) - 1; 4]));
                        *low = simd.wrapping_add(*low, simd.mul_halves(x, limb));
                        *high = simd.wrapping_add(*high, simd.mul_halves(simd.high(x), limb));
                    }
                }
                let mut total = simd.load([0; 4]);
                for [low, high] in sums.into_iter().rev() {
                    total = simd.mul(total, [simd.load([1 << 22; 4]), simd.load([0; 4])]);
                    let high = simd.mul(high, [simd.load([0; 4]), simd.load([1; 4])]);
                    total = simd.add(total, simd.add(low, high));
                }
                for (element, value) in result.0[first..].iter_mut().zip(simd.store(total)) {
                    element.value = value;
                }
            }
        },
    );
    result
}

impl Butterflies for V3 {
    #[inline(always)]
    fn vectorize(self, body: impl FnOnce()) {
        V3::vectorize(self, body);
    }

    #[inline(always)]
    fn apply<const INVERSE: bool>(self, a: &mut [Element], b: &mut [Element], w: Element) {
        let [a, b] = self.butterflies::<INVERSE>([a, b], w);
        PortableButterflies.apply::<INVERSE>(a, b, w);
    }
}

impl Butterflies for V4 {
    #[inline(always)]
    fn vectorize(self, body: impl FnOnce()) {
        V4::vectorize(self, body);
    }

    #[inline(always)]
    fn apply<const INVERSE: bool>(self, a: &mut [Element], b: &mut [Element], w: Element) {
        let [a, b] = Residues::<8>::butterflies::<INVERSE>(self, [a, b], w);
        V3::apply::<INVERSE>(*self, a, b, w);
    }
}

impl Residues<4> for V3 {
    type Words = __m256i;

    #[inline(always)]
    fn load(self, words: [u64; 4]) -> __m256i {
        pulp::cast(words)
    }

    #[inline(always)]
    fn store(self, words: __m256i) -> [u64; 4] {
        pulp::cast(words)
    }

    #[inline(always)]
    fn wrapping_add(self, a: __m256i, b: __m256i) -> __m256i {
        self.avx2._mm256_add_epi64(a, b)
    }

    #[inline(always)]
    fn wrapping_sub(self, a: __m256i, b: __m256i) -> __m256i {
        self.avx2._mm256_sub_epi64(a, b)
    }

    #[inline(always)]
    fn high(self, words: __m256i) -> __m256i {
        self.avx2._mm256_srli_epi64::<32>(words)
    }

    #[inline(always)]
    fn join(self, low: __m256i, high: __m256i) -> __m256i {
        self.avx2._mm256_blend_epi32::<0xaa>(low, self.avx2._mm256_slli_epi64::<32>(high))
    }

    #[inline(always)]
    fn low(self, words: __m256i) -> __m256i {
        self.avx2._mm256_and_si256(words, self.load([HALF; 4]))
    }

    #[inline(always)]
    fn mul_halves(self, a: __m256i, b: __m256i) -> __m256i {
        self.avx2._mm256_mul_epu32(a, b)
    }

    /// AVX2 compares only signed words, hence the flipped signs.
    #[inline(always)]
    fn sub(self, a: __m256i, b: __m256i) -> __m256i {
        let (simd, sign) = (self.avx2, self.load([1 << 63; 4]));
        let borrow =
            simd._mm256_cmpgt_epi64(simd._mm256_xor_si256(b, sign), simd._mm256_xor_si256(a, sign));
        let modulus = simd._mm256_and_si256(borrow, self.load([MODULUS; 4]));
        self.wrapping_add(self.wrapping_sub(a, b), modulus)
    }
}

impl Residues<8> for V4 {
    type Words = __m512i;

    #[inline(always)]
    fn load(self, words: [u64; 8]) -> __m512i {
        pulp::cast(words)
    }

    #[inline(always)]
    fn store(self, words: __m512i) -> [u64; 8] {
        pulp::cast(words)
    }

    #[inline(always)]
    fn wrapping_add(self, a: __m512i, b: __m512i) -> __m512i {
        self.avx512f._mm512_add_epi64(a, b)
    }

    #[inline(always)]
    fn wrapping_sub(self, a: __m512i, b: __m512i) -> __m512i {
        self.avx512f._mm512_sub_epi64(a, b)
    }

    #[inline(always)]
    fn high(self, words: __m512i) -> __m512i {
        self.avx512f._mm512_srli_epi64::<32>(words)
    }

    #[inline(always)]
    fn join(self, low: __m512i, high: __m512i) -> __m512i {
        self.avx512f._mm512_mask_shuffle_epi32::<0xa0>(low, 0xaaaa, high)
    }

    #[inline(always)]
    fn low(self, words: __m512i) -> __m512i {
        self.avx512f._mm512_and_si512(words, self.load([HALF; 8]))
    }

    #[inline(always)]
    fn mul_halves(self, a: __m512i, b: __m512i) -> __m512i {
        self.avx512f._mm512_mul_epu32(a, b)
    }

    #[inline(always)]
    fn sub(self, a: __m512i, b: __m512i) -> __m512i {
        let (simd, difference) = (self.avx512f, self.wrapping_sub(a, b));
        let borrow = simd._mm512_cmplt_epu64_mask(a, b);
        simd._mm512_mask_add_epi64(difference, borrow, difference, self.load([MODULUS; 8]))
    }
}
