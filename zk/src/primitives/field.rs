//! The Goldilocks field, as an arkworks back end, and short vectors over it.
//!
//! The back ends that arkworks derives branch on carries. Witnesses are secret, so this one selects
//! instead. Elements are plain residues below the modulus.

use std::hint::select_unpredictable;
use std::ops::{Add, AddAssign, Mul, MulAssign, Sub, SubAssign};

use ark_ff::{BigInt, Field, SmallFp, SmallFpConfig, SqrtPrecomputation, Zero};
#[cfg(target_feature = "simd128")]
use oprf_kernel::simd128::goldilocks::wide_product;
use zeroize::Zeroize;

use crate::error::Error;

/// p = 2^64 − 2^32 + 1.
pub(crate) const MODULUS: u64 = 0xffff_ffff_0000_0001;

/// The degree of the extension from which challenges are drawn.
pub(crate) const DEGREE: usize = 3;

/// Bytes in an encoded element.
pub(crate) const ELEMENT_LEN: usize = 8;

pub(crate) const ZERO: Element = Element::from_raw(0);
pub(crate) const ONE: Element = Element::from_raw(1);

pub(crate) type Element = SmallFp<Goldilocks>;

/// An element of the cubic extension, by its coordinates.
pub(crate) type Cubic = Vector<DEGREE>;

#[inline(always)]
pub(crate) fn from_signed(value: i64) -> Element {
    Element::from_raw((value as u64).wrapping_add(MODULUS & (value >> 63) as u64))
}

/// The representative in (−p/2, p/2).
#[inline(always)]
pub(crate) fn to_signed(element: Element) -> i64 {
    let excess = select_unpredictable(element.value > MODULUS / 2, MODULUS, 0);
    element.value.wrapping_sub(excess) as i64
}

/// The first `count` powers of `base`, from the 0th.
pub(crate) fn powers(base: Element, count: usize) -> Vec<Element> {
    let mut powers = vec![ONE; count];
    // By doubling, so that no product waits for the one before it.
    let mut known = 1;
    let mut step = base;
    while known < count {
        let (done, rest) = powers.split_at_mut(known);
        rest.iter_mut().zip(done).for_each(|(power, lower)| *power = *lower * step);
        known *= 2;
        step *= step;
    }
    powers
}

/// Appends each element as its little-endian residue.
pub(crate) fn write_elements(elements: &[Element], out: &mut Vec<u8>) {
    for element in elements {
        out.extend(element.value.to_le_bytes());
    }
}

/// Refuses a residue of p or more, so that an element has one encoding.
pub(crate) fn read_elements(bytes: &[u8]) -> Result<Vec<Element>, Error> {
    let values = bytes.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
    let canonical = values.clone().all(|value| value < MODULUS);
    if canonical { Ok(values.map(Element::from_raw).collect()) } else { Err(Error::Encoding) }
}

pub(crate) fn vector_bytes<const N: usize>(vectors: &[Vector<N>]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(size_of_val(vectors));
    vectors.iter().for_each(|vector| write_elements(&vector.0, &mut bytes));
    bytes
}

pub(crate) fn read_vectors<const N: usize>(bytes: &[u8]) -> Result<Vec<Vector<N>>, Error> {
    Ok(read_elements(bytes)?.as_chunks().0.iter().copied().map(Vector).collect())
}

/// The inner product, reduced once at the end.
#[inline]
pub(crate) fn dot(left: &[Element], right: &[Element]) -> Element {
    let mut sum = Accumulator::default();
    for (&a, &b) in left.iter().zip(right) {
        sum.add_product(a, b);
    }
    sum.reduce()
}

/// A sum of up to 2^32 products, unreduced.
#[derive(Clone, Copy, Default)]
pub(crate) struct Accumulator {
    low: u128,
    carries: u64,
}

impl zeroize::DefaultIsZeroes for Accumulator {}

impl Accumulator {
    #[inline(always)]
    pub(crate) fn add_product(&mut self, a: Element, b: Element) {
        let (low, carry) = self.low.overflowing_add(wide_product(a.value, b.value));
        self.low = low;
        self.carries += u64::from(carry);
    }

    #[inline(always)]
    pub(crate) fn reduce(self) -> Element {
        // Each carry stands for 2^128, which is −2^32 modulo p.
        Element::from_raw(subtract(reduce(self.low), self.carries << 32))
    }
}

#[cfg(not(target_feature = "simd128"))]
#[inline(always)]
fn wide_product(a: u64, b: u64) -> u128 {
    u128::from(a) * u128::from(b)
}

/// a − b modulo p, for b up to p. The result is below p if a is.
#[inline(always)]
fn subtract(a: u64, b: u64) -> u64 {
    let (difference, borrow) = a.overflowing_sub(b);
    select_unpredictable(borrow, difference.wrapping_add(MODULUS), difference)
}

/// Reduces any 128-bit value below p, by 2^64 = 2^32 − 1 and 2^96 = −1 modulo p. The middle term is
/// at most p − 2^32, so the last step lands below p even when `low` does not start there.
#[inline(always)]
fn reduce(wide: u128) -> u64 {
    let (low, high) = (wide as u64, (wide >> 64) as u64);
    let middle = (high & 0xffff_ffff) * 0xffff_ffff;
    subtract(subtract(low, high >> 32), MODULUS - middle)
}

pub(crate) struct Goldilocks;

impl SmallFpConfig for Goldilocks {
    type T = u64;

    const MODULUS: u64 = MODULUS;
    const MODULUS_U128: u128 = MODULUS as u128;
    const GENERATOR: Element = Element::from_raw(7);
    const ZERO: Element = ZERO;
    const ONE: Element = ONE;
    const NEG_ONE: Element = Element::from_raw(MODULUS - 1);
    const TWO_ADICITY: u32 = 32;
    const TWO_ADIC_ROOT_OF_UNITY: Element = Element::from_raw(0x1856_29dc_da58_878c);
    const SQRT_PRECOMP: Option<SqrtPrecomputation<Element>> = None;

    #[inline(always)]
    fn add_assign(a: &mut Element, b: &Element) {
        a.value = subtract(a.value, MODULUS - b.value);
    }

    #[inline(always)]
    fn sub_assign(a: &mut Element, b: &Element) {
        a.value = subtract(a.value, b.value);
    }

    #[inline(always)]
    fn double_in_place(a: &mut Element) {
        *a = *a + *a;
    }

    #[inline(always)]
    fn neg_in_place(a: &mut Element) {
        a.value = subtract(0, a.value);
    }

    #[inline(always)]
    fn mul_assign(a: &mut Element, b: &Element) {
        a.value = reduce(wide_product(a.value, b.value));
    }

    fn sum_of_products<const N: usize>(a: &[Element; N], b: &[Element; N]) -> Element {
        dot(a, b)
    }

    #[inline(always)]
    fn square_in_place(a: &mut Element) {
        *a = *a * *a;
    }

    fn inverse(a: &Element) -> Option<Element> {
        (!a.is_zero()).then(|| a.pow([MODULUS - 2]))
    }

    fn new(value: u64) -> Element {
        Element::from_raw(reduce(value.into()))
    }

    fn from_bigint(BigInt([value]): BigInt<1>) -> Option<Element> {
        (value < MODULUS).then(|| Element::from_raw(value))
    }

    fn into_bigint(element: Element) -> BigInt<1> {
        BigInt([element.value])
    }
}

/// `N` elements that move together. One FFT over these transforms `N` polynomials.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Vector<const N: usize>(pub(crate) [Element; N]);

impl<const N: usize> Vector<N> {
    pub(crate) const ZERO: Self = Self([ZERO; N]);
}

impl<const N: usize> AddAssign for Vector<N> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        for i in 0..N {
            Goldilocks::add_assign(&mut self.0[i], &other.0[i]);
        }
    }
}

impl<const N: usize> SubAssign for Vector<N> {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        for i in 0..N {
            Goldilocks::sub_assign(&mut self.0[i], &other.0[i]);
        }
    }
}

impl<const N: usize> MulAssign<Element> for Vector<N> {
    #[inline(always)]
    fn mul_assign(&mut self, scalar: Element) {
        for coordinate in &mut self.0 {
            Goldilocks::mul_assign(coordinate, &scalar);
        }
    }
}

impl<const N: usize> Add for Vector<N> {
    type Output = Self;

    #[inline(always)]
    fn add(mut self, other: Self) -> Self {
        self += other;
        self
    }
}

impl<const N: usize> Sub for Vector<N> {
    type Output = Self;

    #[inline(always)]
    fn sub(mut self, other: Self) -> Self {
        self -= other;
        self
    }
}

impl<const N: usize> Mul<Element> for Vector<N> {
    type Output = Self;

    #[inline(always)]
    fn mul(mut self, scalar: Element) -> Self {
        self *= scalar;
        self
    }
}

impl<const N: usize> Zeroize for Vector<N> {
    fn zeroize(&mut self) {
        // A volatile write for each element would take a tenth of the server's proof.
        *self = Self::ZERO;
        zeroize::optimization_barrier(self);
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use ark_ff::FftField;
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    const P: u128 = MODULUS as u128;

    pub(crate) fn samples() -> Vec<Element> {
        let edges = [0, 1, 2, 0xffff_ffff, 1 << 32, 1 << 48, 1 << 63, MODULUS / 2];
        let edges = edges.into_iter().flat_map(|edge| [edge, MODULUS - 1 - edge]);
        let mut rng = StdRng::seed_from_u64(1);
        edges.chain((0..200).map(|_| rng.random_range(0..MODULUS))).map(Element::from_raw).collect()
    }

    pub(crate) fn rank(vectors: impl Iterator<Item = Vec<Element>>) -> usize {
        let mut basis: Vec<(usize, Vec<Element>)> = Vec::new();
        for mut vector in vectors {
            for (pivot, known) in &basis {
                let factor = vector[*pivot];
                if factor != ZERO {
                    vector
                        .iter_mut()
                        .zip(known)
                        .for_each(|(value, &known)| *value -= factor * known);
                }
            }
            if let Some(pivot) = vector.iter().position(|&value| value != ZERO) {
                let inverse = ONE / vector[pivot];
                basis.push((pivot, vector.iter().map(|&value| value * inverse).collect()));
            }
        }
        basis.len()
    }

    #[test]
    fn arithmetic_agrees_with_wide_integers() {
        for a in samples() {
            assert_eq!(from_signed(to_signed(a)), a);
            assert_eq!(i128::from(to_signed(a)).rem_euclid(P as i128), i128::from(a.value));
            for b in samples() {
                let (x, y) = (u128::from(a.value), u128::from(b.value));
                assert_eq!(u128::from((a + b).value), (x + y) % P);
                assert_eq!(u128::from((a - b).value), (x + P - y) % P);
                assert_eq!(u128::from((a * b).value), x * y % P);
                for wide in [x << 64 | y, !(x << 64 | y), !x << 64 | y, x << 64 | !y >> 64] {
                    assert_eq!(u128::from(reduce(wide)), wide % P);
                }
            }
        }
    }

    #[test]
    fn delayed_reduction_agrees_with_eager() {
        let values = samples();
        assert_eq!(dot(&values, &values), values.iter().map(|&v| v * v).sum());
    }

    #[test]
    fn the_root_of_unity_has_order_two_to_the_32() {
        assert_eq!(Element::GENERATOR.pow([MODULUS >> 32]), Element::TWO_ADIC_ROOT_OF_UNITY);
        assert_eq!(Element::TWO_ADIC_ROOT_OF_UNITY.pow([1 << 31]), -ONE);
    }
}
