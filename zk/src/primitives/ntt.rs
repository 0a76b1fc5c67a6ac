//! The number-theoretic transform, over any coset of a subgroup whose order is a power of two.
//!
//! Each layer splits every modulus X^m − c by the two roots of c, so a coset needs no scaling and
//! a block needs one twiddle. Values come out in bit-reversed order, which is called scrambled here.

use std::sync::OnceLock;

use ark_ff::{FftField, Field};

use super::butterflies::Butterflies;
#[cfg(not(target_feature = "simd128"))]
use super::butterflies::PortableButterflies as Baseline;
#[cfg(target_feature = "simd128")]
use super::butterflies::Simd128Butterflies as Baseline;
use super::field::{Element, ONE, Vector, ZERO, powers};

/// The generator of the subgroup of this order, a power of two up to 2^32.
pub(crate) fn root_of_unity(order: usize) -> Element {
    Element::TWO_ADIC_ROOT_OF_UNITY.pow([(1 << 32) / order as u64])
}

/// The subgroup of this order, a power of two up to 2^14.
pub(crate) fn subgroup(order: usize) -> &'static Domain {
    static SUBGROUPS: [OnceLock<Domain>; 15] = [const { OnceLock::new() }; _];
    SUBGROUPS[order.ilog2() as usize].get_or_init(|| Domain::coset(order, ONE))
}

/// The points offset·g^i, for the generator g of a subgroup.
pub(crate) struct Domain {
    offset: Element,
    /// Block b of a layer with n blocks has its twiddle at n + b.
    twiddles: Vec<Element>,
    inverse_twiddles: OnceLock<Vec<Element>>,
}

impl Domain {
    pub(crate) fn coset(size: usize, offset: Element) -> Self {
        assert!(size.is_power_of_two() && size >= 4);
        let twiddles = twiddles(size, root_of_unity(size), offset);
        Self { offset, twiddles, inverse_twiddles: OnceLock::new() }
    }

    /// The roots of X^degree + 1. Values there multiply as polynomials do modulo it.
    pub(crate) fn negacyclic(degree: usize) -> Self {
        Self::coset(degree, root_of_unity(2 * degree))
    }

    pub(crate) fn size(&self) -> usize {
        self.twiddles.len()
    }

    /// The point whose value stands at `index` in scrambled order.
    pub(crate) fn scrambled_point(&self, index: usize) -> Element {
        let root = self.twiddles[(self.size() + index) / 2];
        if index.is_multiple_of(2) { root } else { -root }
    }

    /// Writes the values of polynomials of any degree, `scrambled` or in the order of the points.
    pub(crate) fn encode<const N: usize>(
        &self,
        coefficients: &[Vector<N>],
        values: &mut Vec<Vector<N>>,
        scrambled: bool,
    ) {
        let size = self.size();
        let (low, high) = coefficients.split_at(size.min(coefficients.len()));
        values.clear();
        values.reserve_exact(size);
        values.extend_from_slice(low);
        values.resize(size, Vector::ZERO);
        // X^size has one value all over a coset.
        for (run, power) in high.chunks(size).zip((size..).step_by(size)) {
            let factor = self.offset.pow([power as u64]);
            values.iter_mut().zip(run).for_each(|(value, &term)| *value += term * factor);
        }
        self.evaluate_scrambled(values);
        if !scrambled {
            scramble(values);
        }
    }

    /// Turns values, in the order of the points, into coefficients.
    pub(crate) fn interpolate<const N: usize>(&self, values: &mut [Vector<N>]) {
        scramble(values);
        self.interpolate_scrambled(values);
    }

    pub(crate) fn evaluate_scrambled<const N: usize>(&self, polynomial: &mut [Vector<N>]) {
        transform::<N, false>(&self.twiddles, polynomial);
    }

    pub(crate) fn interpolate_scrambled<const N: usize>(&self, values: &mut [Vector<N>]) {
        let size = self.size();
        let twiddles = self
            .inverse_twiddles
            .get_or_init(|| twiddles(size, ONE / root_of_unity(size), ONE / self.offset));
        transform::<N, true>(twiddles, values);
        let scale = Element::from(size as u64).inverse().expect("a size is not 0");
        values.iter_mut().for_each(|value| *value *= scale);
    }
}

fn twiddles(size: usize, generator: Element, offset: Element) -> Vec<Element> {
    let mut roots = powers(generator, size / 2);
    scramble(&mut roots);
    let mut twiddles = vec![ZERO; size];
    let mut shift = offset;
    for blocks in (0..size.ilog2()).rev().map(|layer| 1 << layer) {
        for (twiddle, &root) in twiddles[blocks..2 * blocks].iter_mut().zip(&roots) {
            *twiddle = shift * root;
        }
        shift *= shift;
    }
    twiddles
}

/// Where the value at point `index` of `size` stands in scrambled order.
pub(crate) fn bit_reversed(index: usize, size: usize) -> usize {
    index.reverse_bits() >> (usize::BITS - size.ilog2())
}

fn scramble<T>(values: &mut [T]) {
    for index in 0..values.len() {
        let reversed = bit_reversed(index, values.len());
        if index < reversed {
            values.swap(index, reversed);
        }
    }
}

fn transform<const N: usize, const INVERSE: bool>(twiddles: &[Element], values: &mut [Vector<N>]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = pulp::x86::V4::try_new() {
        return layers::<N, INVERSE>(avx512, twiddles, values);
    } else if let Some(avx2) = pulp::x86::V3::try_new() {
        return layers::<N, INVERSE>(avx2, twiddles, values);
    }
    layers::<N, INVERSE>(Baseline, twiddles, values);
}

fn layers<const N: usize, const INVERSE: bool>(
    butterflies: impl Butterflies,
    twiddles: &[Element],
    values: &mut [Vector<N>],
) {
    assert_eq!(values.len(), twiddles.len());
    let size = values.len();
    butterflies.vectorize(
        #[inline(always)]
        || {
            // Depth first, so that a block is finished while it is in the cache. Going forward, each
            // pair comes after the blocks that start at it. The inverse undoes the steps in reverse.
            for pair in (0..size).step_by(2) {
                let start = if INVERSE { size - 2 - pair } else { pair };
                let levels = (start | size).trailing_zeros();
                for step in 0..levels {
                    let level = if INVERSE { step + 1 } else { levels - step };
                    let twiddle = twiddles[(size + start) >> level];
                    let (low, high) = values[start..][..1 << level].split_at_mut(1 << (level - 1));
                    for (a, b) in low.iter_mut().zip(high) {
                        butterflies.apply::<INVERSE>(&mut a.0, &mut b.0, twiddle);
                    }
                }
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::primitives::butterflies::PortableButterflies;
    use crate::primitives::field::tests::samples;
    use crate::primitives::transcript::Stream;

    #[test]
    fn transforms_agree_with_evaluation_point_by_point() {
        let mut stream = Stream::new([2; 32]);
        for (size, offset) in [(4, ONE), (128, ONE), (256, Element::GENERATOR)] {
            let domain = Domain::coset(size, offset);
            let polynomial: Vec<Vector<5>> = (0..size).map(|_| stream.vector()).collect();
            let at = |point| Vector::dot(&polynomial, &powers(point, size));

            let mut values = polynomial.clone();
            domain.encode(&polynomial, &mut values, false);
            let points = powers(root_of_unity(size), size);
            assert!(points.iter().map(|&point| at(offset * point)).eq(values.iter().copied()));
            domain.interpolate(&mut values);
            assert_eq!(values, polynomial);
            domain.evaluate_scrambled(&mut values);
            assert!((0..size).map(|index| at(domain.scrambled_point(index))).eq(values));
        }
    }

    #[test]
    fn every_instruction_set_gives_the_portable_residues() {
        // Seven lanes are left over by the widest vectors, and three by the others.
        type Pair = [Vector<39>; 2];
        fn both(butterflies: impl Butterflies, twiddle: Element, start: Pair) -> [Pair; 2] {
            let mut results = [start; 2];
            layers::<_, false>(butterflies, &[twiddle; 2], &mut results[0]);
            layers::<_, true>(butterflies, &[twiddle; 2], &mut results[1]);
            results
        }
        let samples = &samples()[..39];
        for (&a, &twiddle) in samples.iter().flat_map(|a| samples.iter().map(move |w| (a, w))) {
            let start = [Vector([a; 39]), Vector(samples.try_into().unwrap())];
            let expected = start[1].0.map(|b| a + b * twiddle);
            let portable = both(PortableButterflies, twiddle, start);
            assert_eq!(portable[0][0].0, expected);
            #[cfg(target_arch = "x86_64")]
            {
                let avx2 = pulp::x86::V3::try_new().map(|simd| both(simd, twiddle, start));
                let avx512 = pulp::x86::V4::try_new().map(|simd| both(simd, twiddle, start));
                assert!(avx2.into_iter().chain(avx512).all(|results| results == portable));
            }
        }
    }
}
