//! Products in the cubic extension, modulo W³ − 2. Coordinate k is the coefficient of W^k.

use std::iter::Sum;
use std::ops::{Add, Mul, Neg};

use super::field::{Cubic, Element, ONE, Vector, ZERO, dot};

impl Cubic {
    pub(crate) const ONE: Self = Self::lift(ONE);

    pub(crate) const fn lift(element: Element) -> Self {
        Vector([element, ZERO, ZERO])
    }

    /// The first `count` powers, from the 0th.
    pub(crate) fn powers(self, count: usize) -> Vec<Self> {
        std::iter::successors(Some(Self::ONE), |&power| Some(power * self)).take(count).collect()
    }

    pub(crate) fn inner_product(left: &[Self], right: &[Self]) -> Self {
        left.iter().zip(right).map(|(&a, &b)| a * b).sum()
    }
}

impl Mul for Cubic {
    type Output = Self;

    #[inline(always)]
    fn mul(self, Vector([b0, b1, b2]): Self) -> Self {
        let (twice_b1, twice_b2) = (b1 + b1, b2 + b2);
        Vector([
            dot(&self.0, &[b0, twice_b2, twice_b1]),
            dot(&self.0, &[b1, b0, twice_b2]),
            dot(&self.0, &[b2, b1, b0]),
        ])
    }
}

impl Neg for Cubic {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

impl Sum for Cubic {
    #[inline]
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, Add::add)
    }
}

#[cfg(test)]
mod tests {
    use ark_ff::Field;

    use super::*;
    use crate::primitives::field::MODULUS;
    use crate::primitives::transcript::Stream;

    #[test]
    fn the_extension_is_a_field() {
        let two = ONE + ONE;
        assert_ne!(two.pow([(MODULUS - 1) / 3]), ONE, "2 is no cube, so W³ − 2 is irreducible");
        let powers = Vector([ZERO, ONE, ZERO]).powers(4);
        assert_eq!(powers[2..], [Vector([ZERO, ZERO, ONE]), Cubic::lift(two)]);

        let mut stream = Stream::new([1; 32]);
        for _ in 0..100 {
            let [a, b, c]: [Cubic; 3] = std::array::from_fn(|_| stream.vector());
            assert_eq!(a * b, b * a);
            assert_eq!((a * b) * c, a * (b * c));
            assert_eq!(a * (b + c), a * b + a * c);
            assert_eq!(a * Cubic::lift(b.0[0]), a * b.0[0]);
        }
    }
}
