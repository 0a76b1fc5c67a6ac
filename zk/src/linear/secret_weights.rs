//! The weights on s, given those on the noise.
//!
//! Multiplying by a(1/X) is the transpose of multiplying by a(X), so they are Σ a_i(1/X) times block
//! i of the noise's weights, for the masks a_i. Both are cut into limbs whose products are at most
//! 2^27, which the kernel sums exactly, and far faster than a transform over the field.

use oprf_core::linear::{DEGREE, MODULUS_BITS};
use oprf_kernel::{Backend, INTERLEAVED, Interleaved, PolyPairs};

use super::parameters::{PerTest, TESTS};
use crate::primitives::field::{Element, dot, from_signed};

/// A weight's limbs, of 16 bits each.
const LIMBS: usize = 4;
/// Adding it to a weight, and then flipping these bits, leaves signed limbs that sum to the weight.
const SIGNS: u64 = 0x8000_8000_8000_8000;
/// Bits in a mask's low limb, which is signed too.
const LOW_BITS: u32 = 13;

const _: () = assert!(TESTS * LIMBS == INTERLEAVED && MODULUS_BITS <= 2 * LOW_BITS);

/// The masks must be centred.
pub(super) fn on_secret(masks: &[i32], on_noise: &[PerTest]) -> Vec<PerTest> {
    let mut low = Vec::with_capacity(masks.len());
    for mask in masks.chunks(DEGREE) {
        low.push(mask[0]);
        low.extend(mask[1..].iter().rev().map(|value| -value));
    }
    let high: Vec<_> =
        low.iter().map(|value| (value + (1 << (LOW_BITS - 1))) >> LOW_BITS).collect();
    low.iter_mut().zip(&high).for_each(|(low, high)| *low -= high << LOW_BITS);

    let mut limbs = Limbs { on_noise, on_secret: vec![PerTest::ZERO; DEGREE] };
    PolyPairs::new(Backend::for_products(), [&low, &high]).multiply(1, &mut limbs);
    limbs.on_secret
}

/// One lane for each limb of each test's weight.
struct Limbs<'a> {
    on_noise: &'a [PerTest],
    on_secret: Vec<PerTest>,
}

impl Interleaved for Limbs<'_> {
    #[inline(always)]
    fn polynomials(&mut self, _: usize, block: usize, coefficients: &mut [[i16; INTERLEAVED]]) {
        for (lanes, weights) in coefficients.iter_mut().zip(&self.on_noise[block * DEGREE..]) {
            for (limbs, &weight) in lanes.as_chunks_mut::<LIMBS>().0.iter_mut().zip(&weights.0) {
                let word = (weight + Element::from_raw(SIGNS)).value ^ SIGNS;
                *limbs = std::array::from_fn(|limb| (word >> (16 * limb)) as i16);
            }
        }
    }

    #[inline(always)]
    fn products(&mut self, _: usize, column: usize, coefficients: &[[i64; INTERLEAVED]]) {
        let place = |limb: usize| from_signed(1 << (16 * limb + LOW_BITS as usize * column));
        let places: [_; LIMBS] = std::array::from_fn(place);
        for (weights, lanes) in self.on_secret.iter_mut().zip(coefficients) {
            for (weight, sums) in weights.0.iter_mut().zip(lanes.as_chunks::<LIMBS>().0) {
                *weight += dot(&sums.map(from_signed), &places);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use oprf_core::linear::{COEFFICIENTS, centred};

    use super::*;
    use crate::primitives::field::tests::samples;
    use crate::primitives::field::{ONE, Vector};
    use crate::primitives::transcript::Stream;

    /// The weighted sum of the coefficients of each block's mask·X^power.
    fn by_definition(masks: &[i32], on_noise: &[PerTest], power: usize) -> PerTest {
        let shifted = |mask: &[i32]| {
            let (kept, wrapped) = mask.split_at(DEGREE - power);
            let values = wrapped.iter().map(|value| -value).chain(kept.iter().copied());
            Vec::from_iter(values.map(|value| from_signed(value.into())))
        };
        Vector::dot(on_noise, &Vec::from_iter(masks.chunks(DEGREE).flat_map(shifted)))
    }

    #[test]
    fn the_weights_are_exact_for_random_and_extreme_limbs() {
        let mut stream = Stream::new([1; 32]);
        let random_masks = (0..COEFFICIENTS).map(|_| centred(stream.element().value as i64));
        let mut cases = vec![(random_masks.collect(), stream.vectors(COEFFICIENTS))];
        let edges = samples().into_iter().take(16).map(|edge| Vector([edge, ONE - edge]));
        let edges = Vec::from_iter(edges.cycle().take(COEFFICIENTS));
        // These have the least limbs and about the greatest.
        let least = -Element::from_raw(SIGNS);
        let extremes = vec![Vector([least, least - ONE - ONE]); COEFFICIENTS];
        for mask in [-(1 << 24), (1 << 24) - 1, (1 << 24) - (1 << 12), (1 << 12) - (1 << 24)] {
            cases.push((vec![mask; COEFFICIENTS], extremes.clone()));
            cases.push((vec![mask; COEFFICIENTS], edges.clone()));
        }
        for (masks, on_noise) in cases {
            let found = on_secret(&masks, &on_noise);
            for power in (0..DEGREE).step_by(3) {
                assert_eq!(found[power], by_definition(&masks, &on_noise, power));
            }
        }
    }
}
