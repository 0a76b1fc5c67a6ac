//! The key proof's equations.

use super::matrix::ROWS;
use super::projection::{ProjectedGroup, Projection};
use super::variables::{GroupVariables, KeyVariables, threshold};
use crate::KeyStatement;
use crate::ligero::{Constraints, Equation, Error, Products};
use crate::primitives::field::{Cubic, DEGREE, Element, ONE};
use crate::primitives::transcript::Stream;
use crate::relation::Secret;
use crate::tfhe::negacyclic::{N, RANK};

/// The names of each group's families, in the order of the groups.
const FAMILIES: [Families; 3] =
    [families!("mod-2 bootstrap"), families!("key switch"), families!("mod-3 bootstrap")];

struct Families {
    projection: &'static str,
    squares: &'static str,
    norm: &'static str,
    payload_factors: &'static str,
    secret_factors: &'static str,
}

macro_rules! families {
    ($group:literal) => {
        Families {
            projection: concat!($group, " projection"),
            squares: concat!($group, " squares"),
            norm: concat!($group, " norm"),
            payload_factors: concat!($group, " payload factors"),
            secret_factors: concat!($group, " secret factors"),
        }
    };
}
use families;

/// The second challenge, which folds a bootstrap group's bilinear equations into one over the cubic
/// extension, and so into three over the field.
pub(crate) struct Folding {
    /// One for each equation.
    factors: Vec<Cubic>,
    /// The second stage's rows, summed under those factors.
    rows: Vec<Cubic>,
}

impl Folding {
    pub(super) fn new(projection: &Projection, challenge: [u8; 32]) -> Self {
        let factors = Stream::new(challenge).vectors(ROWS);
        Self { rows: projection.second.combine_rows(&factors), factors }
    }

    /// The linear form in S_j that multiplies first-stage sum `r`'s payload factor, in coordinate
    /// `d` of the folded equation. It is the same for every j.
    pub(crate) fn coefficients(&self, r: usize, d: usize) -> [Element; N] {
        std::array::from_fn(|c| self.rows[c * ROWS + r].0[d])
    }
}

/// The index of the committed product for first-stage sum r, polynomial j and coordinate d.
pub(super) fn triple(r: usize, j: usize, d: usize) -> usize {
    (r * RANK + j) * DEGREE + d
}

pub(super) struct Equations<'a> {
    pub(super) statement: &'a KeyStatement<'a>,
    pub(super) variables: &'a KeyVariables,
    pub(super) projection: &'a Projection,
    pub(super) folding: &'a Folding,
}

impl Equations<'_> {
    pub(super) fn write(&self, constraints: &mut Constraints) -> Result<(), Error> {
        let Self { statement, variables, .. } = self;
        for (secret, variables) in Secret::ALL.iter().zip(&variables.secrets) {
            let (least, most) = secret.weights().into_inner();
            let sides = [("least weight", -1, least), ("greatest weight", 1, most)];
            for (side, (family, sign, limit)) in sides.into_iter().enumerate() {
                let ones = vec![1; secret.dimension()];
                let weight = constraints.equation(family).plus_each(&ones, variables.bits);
                weight.plus(sign, variables.margins.at(side)).equals(limit as i64)?;
            }
        }
        let input = variables.bits(Secret::Input);
        variables.anchor.constrain(constraints, "anchor", statement.anchor_rows(), input, None)?;

        for (group, projected) in variables.groups.iter().zip(&self.projection.groups) {
            let families = &FAMILIES[group.group as usize];
            norm(constraints, families, group)?;
            match group.bilinear {
                Some(products) => {
                    self.bilinear(constraints, families, group, projected, products)?
                }
                None => (0..ROWS).try_for_each(|t| {
                    self.linear_terms(
                        constraints.equation(families.projection),
                        group,
                        projected,
                        t,
                    )
                })?,
            }
        }
        Ok(())
    }

    /// Adds all of projected equation `t` but its bilinear part.
    fn linear_terms(
        &self,
        equation: Equation,
        variables: &GroupVariables,
        projected: &ProjectedGroup,
        t: usize,
    ) -> Result<(), Error> {
        let group = variables.group;
        equation
            .plus_each(&projected.secret[t], self.variables.bits(group.secret()))
            .plus_each(&projected.payload[t], self.variables.bits(group.payload()))
            .plus(1, variables.projected.at(t))
            .plus(1 << group.modulus_bits(), variables.quotients.at(t))
            .equals(projected.bodies[t])
    }

    /// Writes a bootstrap group's 256 equations, folded into three. Each bilinear term is a
    /// committed product of a linear form in the payload, its *factor*, and one in S_j.
    fn bilinear(
        &self,
        constraints: &mut Constraints,
        families: &Families,
        variables: &GroupVariables,
        projected: &ProjectedGroup,
        products: Products,
    ) -> Result<(), Error> {
        let combination = constraints.combination();
        // In each equation, a factor multiplies a signed sum of at most N bits.
        let coefficients = projected.factors.iter().flatten().map(|c| u128::from(c.unsigned_abs()));
        let bound = coefficients.sum::<u128>() * N as u128;
        for (t, &factor) in self.folding.factors.iter().enumerate() {
            let part = constraints.part(families.projection, &combination, factor);
            self.linear_terms(part.plus_elsewhere(bound), variables, projected, t)?;
        }

        let secret = self.variables.bits(variables.group.secret());
        let payload = self.variables.bits(variables.group.payload());
        for (r, d) in (0..ROWS).flat_map(|r| (0..DEGREE).map(move |d| (r, d))) {
            let folded = self.folding.coefficients(r, d);
            let mut unit = Cubic::ZERO;
            unit.0[d] = ONE;
            for j in 0..RANK {
                let [x, y, z] = products.at(triple(r, j, d)).variables();
                let left = constraints.equation(families.payload_factors).plus_element(-ONE, x);
                left.plus_each(&projected.factors[r * RANK + j], payload).vanishes_in_field();
                let right = constraints.equation(families.secret_factors).plus_element(-ONE, y);
                right.plus_bits(&folded, secret.slice(j * N..(j + 1) * N)).vanishes_in_field();
                let part = constraints.part(families.projection, &combination, unit);
                part.plus_element(-ONE, z).vanishes_in_field();
            }
        }
        Ok(())
    }
}

/// Requires the squares of the projected noise and a non-negative margin to sum to the threshold.
fn norm(
    constraints: &mut Constraints,
    families: &Families,
    variables: &GroupVariables,
) -> Result<(), Error> {
    let square = |t| {
        let value = variables.projected.at(t);
        constraints.multiply(families.squares, variables.squares.at(t), value, value)
    };
    let squares: Vec<_> = (0..ROWS).map(square).collect();
    let margin = constraints.equation(families.norm).plus(1, variables.margin.at(0));
    let sum = squares.into_iter().fold(margin, |sum, square| sum.plus(1, square));
    sum.equals(threshold(variables.group) as i64)
}
