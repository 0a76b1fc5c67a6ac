//! The Reed-Solomon code.
//!
//! A row is a polynomial of degree below `dimension`, given by its values on the subgroup of that
//! order: first the witnesses, then [`QUERIES`] random values. Its codeword lies on a coset of a
//! larger subgroup, which shares no point with the first.

use ark_ff::{FftField, Field};
use ark_poly::domain::DomainCoeff;
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain};
use zeroize::{Zeroize, Zeroizing};

use super::field::{Element, ONE, ZERO};

/// The number of columns opened, and so of random values in a row.
pub(crate) const QUERIES: usize = 142;

/// The code's length over its dimension.
pub(crate) const EXPANSION: usize = 16;

/// The dimensions that a layout chooses from.
pub(crate) const DIMENSIONS: [usize; 5] = [512, 1024, 2048, 4096, 8192];

pub(crate) type Domain = Radix2EvaluationDomain<Element>;

/// The subgroup whose order is `size`, a power of two.
pub(crate) fn subgroup(size: usize) -> Domain {
    Domain::new(size).expect("the field has subgroups up to order 2^32")
}

#[derive(Clone, Copy)]
pub(crate) struct Code {
    rows: Domain,
    /// Twice as large, for products of two rows. Its even points are those of `rows`.
    products: Domain,
    codeword: Domain,
}

impl Code {
    pub(crate) fn new(dimension: usize) -> Self {
        Self {
            rows: subgroup(dimension),
            products: subgroup(2 * dimension),
            codeword: subgroup(EXPANSION * dimension),
        }
    }

    pub(crate) fn dimension(&self) -> usize {
        self.rows.size()
    }

    /// Turns values on the row subgroup, or on the product subgroup, into coefficients. A short
    /// row is taken to end in zeros.
    pub(crate) fn interpolate<T: DomainCoeff<Element>>(&self, values: &[T]) -> Vec<T> {
        let domain = if values.len() <= self.dimension() { self.rows } else { self.products };
        let mut coefficients = padded(values, domain.size());
        domain.ifft_in_place(&mut coefficients);
        coefficients
    }

    /// A polynomial's values on the product subgroup.
    pub(crate) fn widen<T: DomainCoeff<Element>>(&self, coefficients: &[T]) -> Vec<T> {
        let mut values = padded(coefficients, self.products.size());
        self.products.fft_in_place(&mut values);
        values
    }

    /// Columns `part · dimension` onward of a codeword: one of its [`EXPANSION`] cosets.
    pub(crate) fn encode_part(
        &self,
        coefficients: &[Element],
        powers: &PartPowers,
    ) -> Zeroizing<Vec<Element>> {
        let mut values = Zeroizing::new(vec![ZERO; self.dimension()]);
        let halves = coefficients.chunks(self.dimension()).zip(powers.0.chunks(self.dimension()));
        for (half, powers) in halves {
            for ((value, &coefficient), &power) in values.iter_mut().zip(half).zip(powers) {
                *value += coefficient * power;
            }
        }
        self.rows.fft_in_place(&mut values);
        values
    }

    pub(crate) fn part_powers(&self, part: usize) -> PartPowers {
        PartPowers(self.powers(part * self.dimension()))
    }

    /// The powers of a column's point, enough to evaluate a product of two rows there.
    pub(crate) fn powers(&self, column: usize) -> Vec<Element> {
        let point = self.point(column);
        std::iter::successors(Some(ONE), |&power| Some(power * point))
            .take(self.products.size())
            .collect()
    }

    pub(crate) fn point(&self, column: usize) -> Element {
        let (part, index) = (column / self.dimension(), column % self.dimension());
        Element::GENERATOR * self.codeword.group_gen.pow([(index * EXPANSION + part) as u64])
    }
}

/// The powers of the first point of one coset.
pub(crate) struct PartPowers(Vec<Element>);

/// Allocates once: growing a vector would leave an unwiped copy behind.
fn padded<T: DomainCoeff<Element>>(values: &[T], len: usize) -> Vec<T> {
    let mut padded = vec![T::zero(); len];
    padded[..values.len()].copy_from_slice(values);
    padded
}

/// Wraps a vector of secrets so that it is wiped on drop.
pub(crate) fn secret<T: Zeroize>(values: impl ExactSizeIterator<Item = T>) -> Zeroizing<Vec<T>> {
    let mut vector = Zeroizing::new(Vec::with_capacity(values.len()));
    vector.extend(values);
    vector
}
