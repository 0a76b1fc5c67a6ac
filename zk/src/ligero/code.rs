//! The Reed-Solomon code.
//!
//! A row is a polynomial of degree below `dimension`, given by its values on the *row subgroup* of
//! that order: first the witnesses, then [`QUERIES`] random pads. A product of two rows is given on
//! the *product subgroup*, of twice the order. A codeword lies on a coset of a larger subgroup,
//! which shares no point with either.

use ark_ff::{FftField, Field};
use zeroize::Zeroizing;

use crate::primitives::field::{Element, ZERO, powers};
use crate::primitives::merkle::HASH_LEN;
use crate::primitives::ntt::{Coefficient, Domain, root_of_unity, subgroup};

/// The number of columns opened, and so of random values in a row.
pub(crate) const QUERIES: usize = 142;

/// The code's length over its dimension.
pub(crate) const EXPANSION: usize = 16;

/// The dimensions that a layout chooses from.
pub(crate) const DIMENSIONS: [usize; 5] = [512, 1024, 2048, 4096, 8192];

/// A commitment is the *cap* of its Merkle tree, the level with this many nodes, in place of the
/// root. With about as many queries as that, sharing nodes between paths would save little more,
/// and this way every proof for a layout has one length.
pub(crate) const CAP: usize = 128;

pub(crate) type Salt = [u8; HASH_LEN];

/// The number of siblings between a column's leaf and the cap.
pub(crate) fn path_len(columns: usize) -> usize {
    (columns / CAP).ilog2() as usize
}

#[derive(Clone, Copy)]
pub(crate) struct ReedSolomon {
    rows: &'static Domain,
    /// Twice as large, for products of two rows. Its even points are those of `rows`.
    products: &'static Domain,
    /// Generates the subgroup of which the codeword's points are a coset.
    generator: Element,
}

impl ReedSolomon {
    pub(crate) fn new(dimension: usize) -> Self {
        Self {
            rows: subgroup(dimension),
            products: subgroup(2 * dimension),
            generator: root_of_unity(EXPANSION * dimension),
        }
    }

    pub(crate) fn dimension(&self) -> usize {
        self.rows.size()
    }

    /// Turns values on the row subgroup, or on the product subgroup, into coefficients. A short
    /// row is taken to end in zeros.
    pub(crate) fn interpolate<T: Coefficient>(&self, values: &[T]) -> Vec<T> {
        let domain = if values.len() <= self.dimension() { self.rows } else { self.products };
        let mut coefficients = padded(values, domain.size());
        domain.interpolate(&mut coefficients);
        coefficients
    }

    /// A polynomial's values on the product subgroup.
    pub(crate) fn widen<T: Coefficient>(&self, coefficients: &[T]) -> Vec<T> {
        let mut values = padded(coefficients, self.products.size());
        self.products.evaluate(&mut values);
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
        self.rows.evaluate(&mut values);
        values
    }

    pub(crate) fn part_powers(&self, part: usize) -> PartPowers {
        PartPowers(self.powers(part * self.dimension()))
    }

    /// The powers of a column's point, enough to evaluate a product of two rows there.
    pub(crate) fn powers(&self, column: usize) -> Vec<Element> {
        powers(self.point(column), self.products.size())
    }

    pub(crate) fn point(&self, column: usize) -> Element {
        let (part, index) = (column / self.dimension(), column % self.dimension());
        Element::GENERATOR * self.generator.pow([(index * EXPANSION + part) as u64])
    }
}

/// The powers of the first point of one coset.
pub(crate) struct PartPowers(Vec<Element>);

/// Allocates once: growing a vector would leave an unwiped copy behind.
fn padded<T: Coefficient>(values: &[T], len: usize) -> Vec<T> {
    let mut padded = vec![T::ZERO; len];
    padded[..values.len()].copy_from_slice(values);
    padded
}
