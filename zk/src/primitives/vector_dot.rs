//! Weighted sums of vectors, on each instruction set.

use super::field::{Element, Vector};

impl<const N: usize> Vector<N> {
    /// The sum of `vectors[i] · scalars[i]`, reduced once at the end.
    #[cfg(target_feature = "simd128")]
    pub(crate) fn dot(vectors: &[Self], scalars: &[Element]) -> Self {
        use oprf_kernel::simd128::goldilocks;

        let mut result = Self::ZERO;
        for first in (0..N).step_by(2) {
            // An odd length takes one coordinate twice.
            let first = first.min(N.saturating_sub(2));
            let places = [first, first + usize::from(N > 1)];
            let pairs =
                vectors.iter().map(|vector| pulp::cast(places.map(|at| vector.0[at].value)));
            let sums = goldilocks::dot(pairs.zip(scalars.iter().map(|scalar| scalar.value)));
            for (at, sum) in places.into_iter().zip(pulp::cast::<_, [u64; 2]>(sums)) {
                result.0[at] = Element::from_raw(sum);
            }
        }
        result
    }

    /// The sum of `vectors[i] · scalars[i]`, reduced once at the end.
    #[cfg(not(target_feature = "simd128"))]
    #[inline]
    pub(crate) fn dot(vectors: &[Self], scalars: &[Element]) -> Self {
        #[cfg(target_arch = "x86_64")]
        if N >= 8
            && vectors.len() <= super::x86::MAX_TERMS
            && let Some(avx2) = pulp::x86::V3::try_new()
        {
            return super::x86::dot(avx2, vectors, scalars);
        }
        // Three sums at a time stay in registers.
        let mut result = Self::ZERO;
        for (first, coordinates) in (0..N).step_by(3).zip(result.0.chunks_mut(3)) {
            let mut sums = [super::field::Accumulator::default(); 3];
            for (vector, &scalar) in vectors.iter().zip(scalars) {
                for (offset, sum) in sums.iter_mut().enumerate() {
                    sum.add_product(vector.0[(first + offset).min(N - 1)], scalar);
                }
            }
            for (coordinate, sum) in coordinates.iter_mut().zip(sums) {
                *coordinate = sum.reduce();
            }
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::primitives::field::tests::samples;

    #[test]
    fn delayed_reduction_agrees_with_eager() {
        let values = samples();
        // The longest sum that vector instructions take, and one that they leave.
        for (len, step) in [(512, 0), (513, 0), (512, 1), (100, 7), (0, 0)] {
            let value = |index: usize| values[(1 + step * index) % values.len()];
            let vectors = Vec::from_iter(
                (0..len).map(|at| Vector::<11>(std::array::from_fn(|lane| value(at + lane * 3)))),
            );
            let scalars = Vec::from_iter((0..len).map(|at| value(5 * at)));
            let eager =
                vectors.iter().zip(&scalars).fold(Vector::ZERO, |sum, (&v, &s)| sum + v * s);
            assert_eq!(Vector::dot(&vectors, &scalars), eager);
        }
    }
}
