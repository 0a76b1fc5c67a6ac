//! The constraint builder.
//!
//! Equations are written after the last commitment, so each is multiplied by its random weight as
//! it arrives and none is stored. Dense systems cost time but no memory.

use std::fmt;
use std::ops::Range;

use zeroize::Zeroize;

use super::Error;
use super::layout::{Integer, Integers, Product, Variable};
use super::tableau::Tableau;
use super::weights::Weights;
use crate::primitives::field::{
    Accumulator, Cubic, DEGREE, Element, MODULUS, ONE, ZERO, from_signed,
};
use crate::primitives::transcript::Stream;

/// Collects the equations of a statement. Prover and verifier must write the same ones, in the
/// same order.
pub struct Constraints<'a> {
    tableau: &'a Tableau,
    stream: Stream,
    /// The prover's values, with which it finds the families that fail.
    witness: Option<&'a [Element]>,
    weights: Weights,
    target: Cubic,
    families: Vec<EquationFamily>,
}

/// All equations as one: the sum of `weights[i] · witness[i]` is `target`.
pub(super) struct Folded {
    pub(super) weights: Vec<Cubic>,
    pub(super) target: Cubic,
    pub(super) families: Vec<EquationFamily>,
}

/// The equations that share a name.
pub(crate) struct EquationFamily {
    pub(crate) name: &'static str,
    /// The most by which the two sides of any of its integer equations could differ.
    pub(crate) magnitude: u128,
    /// The weighted sum of its errors under the prover's witness.
    pub(super) residual: Cubic,
}

/// The random weights of three equations that are written together, [part](Constraints::part) by
/// part. They are the coordinates of one equation over the cubic extension.
pub(crate) struct Combination([Cubic; DEGREE]);

impl<'a> Constraints<'a> {
    pub(super) fn fold(
        tableau: &'a Tableau,
        stream: Stream,
        witness: Option<&'a [Element]>,
        constrain: impl FnOnce(&mut Constraints) -> Result<(), Error>,
    ) -> Result<Folded, Error> {
        let weights = Weights::new(tableau.rows * tableau.width());
        let mut constraints =
            Self { tableau, stream, witness, weights, target: Cubic::ZERO, families: Vec::new() };
        constrain(&mut constraints)?;
        let Self { weights, target, families, .. } = constraints;
        Ok(Folded { weights: weights.finish(), target, families })
    }

    /// Starts an equation. Errors name it by `family`.
    pub fn equation(&mut self, family: &'static str) -> Equation<'_, 'a> {
        let weight = self.stream.vector();
        self.weighted(family, weight)
    }

    /// Requires the factors of `product` to be `left` and `right`, and returns its result for use
    /// in equations.
    pub fn multiply(
        &mut self,
        family: &'static str,
        product: Product,
        left: Integer,
        right: Integer,
    ) -> Integer {
        let [x, y, z] = product.variables();
        for (factor, integer) in [(x, left), (y, right)] {
            self.equation(family).plus(1, integer).plus_element(-ONE, factor).vanishes_in_field();
        }
        Integer { variable: z, width: 1, min: 0, bound: left.bound.saturating_mul(right.bound) }
    }

    pub(crate) fn combination(&mut self) -> Combination {
        Combination(std::array::from_fn(|_| self.stream.vector()))
    }

    /// Starts a part that enters equation `d` of a combination times coordinate `d` of `factor`.
    pub(crate) fn part(
        &mut self,
        family: &'static str,
        combination: &Combination,
        factor: Cubic,
    ) -> Equation<'_, 'a> {
        self.weighted(family, Cubic::dot(&combination.0, &factor.0))
    }

    fn weighted(&mut self, family: &'static str, weight: Cubic) -> Equation<'_, 'a> {
        Equation { constraints: self, family, weight, constant: ZERO, value: ZERO, magnitude: 0 }
    }
}

impl fmt::Debug for Constraints<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Constraints").finish_non_exhaustive()
    }
}

/// A sum of terms, which becomes a constraint with [`equals`](Self::equals).
#[must_use = "an equation must end with `equals`"]
pub struct Equation<'c, 'a> {
    constraints: &'c mut Constraints<'a>,
    family: &'static str,
    weight: Cubic,
    constant: Element,
    /// The variable terms' sum under the prover's witness.
    value: Element,
    magnitude: u128,
}

impl Equation<'_, '_> {
    /// Adds `coefficient · integer`.
    pub fn plus(mut self, coefficient: i64, integer: Integer) -> Self {
        self.grow(coefficient.unsigned_abs().into(), integer.bound);
        let coefficient = from_signed(coefficient);
        self.constant += coefficient * from_signed(integer.min);
        let powers = std::iter::successors(Some(coefficient), |&power| Some(power + power));
        self.accumulate(integer.variable, integer.width as usize, powers);
        self
    }

    /// Adds the inner product of `coefficients` and `integers`.
    ///
    /// # Panics
    ///
    /// If their lengths differ.
    pub fn plus_each<C: Copy + Into<i64>>(
        mut self,
        coefficients: &[C],
        integers: Integers,
    ) -> Self {
        assert_eq!(coefficients.len(), integers.count, "one coefficient for each integer");
        let coefficients = coefficients.iter().map(|&coefficient| coefficient.into());
        let Integer { variable, width: 1, min: 0, bound } = integers.first else {
            return coefficients.enumerate().fold(self, |sum, (i, c)| sum.plus(c, integers.at(i)));
        };
        let total: u128 = coefficients.clone().map(|c: i64| u128::from(c.unsigned_abs())).sum();
        self.grow(total, bound);
        if total <= i32::MAX as u128 {
            let run =
                self.evaluate(variable, integers.count, coefficients.clone().map(from_signed));
            self.constraints.weights.add_narrow(run, self.weight, coefficients.map(|c| c as i32));
        } else {
            self.accumulate(variable, integers.count, coefficients.map(from_signed));
        }
        self
    }

    /// Requires the sum to equal `constant` over the integers.
    ///
    /// # Errors
    ///
    /// [`Error::Wraps`] if some values within the variables' ranges could make the two sides differ
    /// by the field's modulus or more, since the proof could then not tell them from a solution.
    pub fn equals(mut self, constant: i64) -> Result<(), Error> {
        self.grow(constant.unsigned_abs().into(), 1);
        if self.magnitude >= MODULUS.into() {
            return Err(Error::Wraps { family: self.family });
        }
        self.constant -= from_signed(constant);
        let magnitude = self.magnitude;
        self.close(magnitude);
        Ok(())
    }

    /// Counts towards the bound in [`equals`](Self::equals) the terms, at most `bound` in all, that
    /// other parts of the same [`Combination`] supply.
    pub(crate) fn plus_elsewhere(mut self, bound: u128) -> Self {
        self.grow(1, bound);
        self
    }

    /// Adds a variable of unknown range, which rules out [`equals`](Self::equals).
    pub(crate) fn plus_element(mut self, coefficient: Element, variable: Variable) -> Self {
        self.magnitude = u128::MAX;
        self.accumulate(variable, 1, std::iter::once(coefficient));
        self
    }

    /// Adds bits under coefficients of any size, which rules out [`equals`](Self::equals).
    pub(crate) fn plus_bits(mut self, coefficients: &[Element], bits: Integers) -> Self {
        assert_eq!((bits.count, bits.first.width, bits.first.min), (coefficients.len(), 1, 0));
        self.magnitude = u128::MAX;
        self.accumulate(bits.first.variable, bits.count, coefficients.iter().copied());
        self
    }

    /// Requires the sum to be zero modulo the field's prime.
    pub(crate) fn vanishes_in_field(self) {
        self.close(0);
    }

    fn grow(&mut self, coefficient: u128, bound: u128) {
        self.magnitude = self.magnitude.saturating_add(coefficient.saturating_mul(bound));
    }

    #[inline]
    fn accumulate(
        &mut self,
        first: Variable,
        count: usize,
        coefficients: impl Iterator<Item = Element> + Clone,
    ) {
        let run = self.evaluate(first, count, coefficients.clone());
        self.constraints.weights.add(run, self.weight, coefficients);
    }

    /// Adds the terms' value, if there is a witness. Returns where their variables lie.
    #[inline]
    fn evaluate(
        &mut self,
        first: Variable,
        count: usize,
        coefficients: impl Iterator<Item = Element>,
    ) -> Range<usize> {
        let start = self.constraints.tableau.position(first);
        if let Some(witness) = self.constraints.witness {
            let mut sum = Accumulator::default();
            for (&value, coefficient) in witness[start..start + count].iter().zip(coefficients) {
                sum.add_product(value, coefficient);
            }
            self.value += sum.reduce();
        }
        start..start + count
    }

    fn close(mut self, magnitude: u128) {
        let Constraints { target, families, .. } = &mut *self.constraints;
        *target -= self.weight * self.constant;
        let known = families.iter().position(|family| family.name == self.family);
        let index = known.unwrap_or_else(|| {
            families.push(EquationFamily {
                name: self.family,
                magnitude: 0,
                residual: Cubic::ZERO,
            });
            families.len() - 1
        });
        let family = &mut families[index];
        family.magnitude = family.magnitude.max(magnitude);
        family.residual += self.weight * (self.value + self.constant);
        self.value.zeroize();
    }
}

impl fmt::Debug for Equation<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Equation").field("family", &self.family).finish_non_exhaustive()
    }
}
