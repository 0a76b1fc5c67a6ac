//! The transform's inner step, on each instruction set. All of them give the same residues.

use super::field::Element;

/// Butterflies on two runs of elements of one length, with one twiddle.
pub(super) trait Butterflies: Copy {
    /// Enables the instructions for `body`, all of which must be `#[inline(always)]`.
    fn vectorize(self, body: impl FnOnce());

    /// (a, b) becomes (a + w·b, a − w·b), or with `INVERSE`, (a + b, w·(a − b)).
    fn apply<const INVERSE: bool>(self, a: &mut [Element], b: &mut [Element], w: Element);
}

#[derive(Clone, Copy)]
pub(super) struct PortableButterflies;

impl Butterflies for PortableButterflies {
    fn vectorize(self, body: impl FnOnce()) {
        body();
    }

    #[inline(always)]
    fn apply<const INVERSE: bool>(self, a: &mut [Element], b: &mut [Element], w: Element) {
        for (a, b) in a.iter_mut().zip(b) {
            (*a, *b) = if INVERSE {
                (*a + *b, (*a - *b) * w)
            } else {
                let product = *b * w;
                (*a + product, *a - product)
            };
        }
    }
}

#[cfg(target_feature = "simd128")]
#[derive(Clone, Copy)]
pub(super) struct Simd128Butterflies;

#[cfg(target_feature = "simd128")]
impl Butterflies for Simd128Butterflies {
    fn vectorize(self, body: impl FnOnce()) {
        body();
    }

    #[inline(always)]
    fn apply<const INVERSE: bool>(self, a: &mut [Element], b: &mut [Element], w: Element) {
        use oprf_kernel::simd128::goldilocks::{add, mul, sub};

        let load = |[first, second]: &[Element; 2]| pulp::cast([first.value, second.value]);
        let store = |vector| pulp::cast::<_, [u64; 2]>(vector).map(Element::from_raw);
        let ((a, a_rest), (b, b_rest)) = (a.as_chunks_mut(), b.as_chunks_mut());
        for (a, b) in a.iter_mut().zip(b) {
            let (x, y) = (load(a), load(b));
            let y = if INVERSE { y } else { mul(y, w.value) };
            *a = store(add(x, y));
            *b = store(if INVERSE { mul(sub(x, y), w.value) } else { sub(x, y) });
        }
        PortableButterflies.apply::<INVERSE>(a_rest, b_rest, w);
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::__m256i;

    use pulp::core_arch::x86::{Avx, Avx2};
    use pulp::x86::V3;

    use super::{Butterflies, Element, PortableButterflies};
    use crate::primitives::field::MODULUS;

    impl Butterflies for V3 {
        #[inline(always)]
        fn vectorize(self, body: impl FnOnce()) {
            V3::vectorize(self, body);
        }

        #[inline(always)]
        fn apply<const INVERSE: bool>(self, a: &mut [Element], b: &mut [Element], w: Element) {
            let lanes = Residues(self.avx, self.avx2);
            let twiddle = [lanes.splat(w.value), lanes.splat(w.value >> 32)];
            let ((a, a_rest), (b, b_rest)) = (a.as_chunks_mut(), b.as_chunks_mut());
            for (a, b) in a.iter_mut().zip(b) {
                let (x, y) = (load(a), load(b));
                let y = if INVERSE { y } else { lanes.mul(y, twiddle) };
                let (sum, difference) = (lanes.add(x, y), lanes.sub(x, y));
                store(a, sum);
                store(b, if INVERSE { lanes.mul(difference, twiddle) } else { difference });
            }
            PortableButterflies.apply::<INVERSE>(a_rest, b_rest, w);
        }
    }

    #[inline(always)]
    fn load([a, b, c, d]: &[Element; 4]) -> __m256i {
        pulp::cast([a.value, b.value, c.value, d.value])
    }

    #[inline(always)]
    fn store([a, b, c, d]: &mut [Element; 4], vector: __m256i) {
        [a.value, b.value, c.value, d.value] = pulp::cast(vector);
    }

    /// The field's scalar arithmetic, step for step, on four residues.
    #[derive(Clone, Copy)]
    struct Residues(Avx, Avx2);

    impl Residues {
        #[inline(always)]
        fn splat(self, value: u64) -> __m256i {
            self.0._mm256_set1_epi64x(value as i64)
        }

        #[inline(always)]
        fn high(self, words: __m256i) -> __m256i {
            self.1._mm256_srli_epi64::<32>(words)
        }

        /// a − b, plus p if that borrows. AVX2 compares only signed words, hence the flipped signs.
        #[inline(always)]
        fn sub(self, a: __m256i, b: __m256i) -> __m256i {
            let (simd, sign) = (self.1, self.splat(1 << 63));
            let borrow = simd
                ._mm256_cmpgt_epi64(simd._mm256_xor_si256(b, sign), simd._mm256_xor_si256(a, sign));
            let modulus = simd._mm256_and_si256(borrow, self.splat(MODULUS));
            simd._mm256_add_epi64(simd._mm256_sub_epi64(a, b), modulus)
        }

        #[inline(always)]
        fn add(self, a: __m256i, b: __m256i) -> __m256i {
            self.sub(a, self.1._mm256_sub_epi64(self.splat(MODULUS), b))
        }

        /// Multiplies residues below p by a twiddle, given as its two 32-bit halves.
        #[inline(always)]
        fn mul(self, x: __m256i, [w_low, w_high]: [__m256i; 2]) -> __m256i {
            let (simd, half) = (self.1, self.splat(u32::MAX.into()));
            let bottom = simd._mm256_mul_epu32(x, w_low);
            let top = simd._mm256_mul_epu32(self.high(x), w_high);
            // Neither sum carries: (2^32 − 1)² + 2^32 − 1 is below 2^64.
            let first = simd._mm256_mul_epu32(self.high(x), w_low);
            let first = simd._mm256_add_epi64(first, self.high(bottom));
            let second = simd._mm256_mul_epu32(x, w_high);
            let second = simd._mm256_add_epi64(second, simd._mm256_and_si256(first, half));
            let carries = simd._mm256_add_epi64(self.high(first), self.high(second));
            let high = simd._mm256_add_epi64(top, carries);
            let low = simd._mm256_blend_epi32::<0xaa>(bottom, simd._mm256_slli_epi64::<32>(second));
            self.add(self.sub(low, self.high(high)), simd._mm256_mul_epu32(high, half))
        }
    }
}
