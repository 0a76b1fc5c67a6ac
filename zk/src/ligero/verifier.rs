//! The verifier.

use std::fmt;

use p3_maybe_rayon::prelude::*;

use super::Error;
use super::constraints::Constraints;
use super::layout::Layout;
use super::proof::ProofParts;
use super::tableau::Tableau;
use crate::primitives::field::{Cubic, DEGREE, Element, Vector};

/// Replays a proof's challenges, and checks it.
pub struct Verifier {
    tableau: Tableau,
    proof: ProofParts,
    phase: usize,
}

/// An opened column, across all phases.
struct Column {
    index: usize,
    values: Vec<Element>,
    /// The linear test's response at this column, less its mask.
    linear: Cubic,
}

impl Verifier {
    /// Reads a proof for `statement`, which must be the prover's byte for byte.
    ///
    /// # Errors
    ///
    /// [`Error::Length`], before any allocation, or [`Error::Encoding`].
    pub fn new(layout: &Layout, statement: &[u8], proof: &[u8]) -> Result<Self, Error> {
        let tableau = Tableau::smallest(layout);
        let proof = ProofParts::read(&tableau, statement, proof)?;
        Ok(Self { tableau, proof, phase: 0 })
    }

    /// The challenge that the prover got at the end of the current phase.
    ///
    /// # Panics
    ///
    /// In the last phase, which [`finish`](Self::finish) ends.
    pub fn next_phase(&mut self) -> [u8; 32] {
        assert!(self.phase + 1 < self.tableau.phases(), "this is the last phase");
        self.phase += 1;
        self.proof.phase_challenges[self.phase - 1]
    }

    /// Checks the proof against the equations that `constrain` writes. It is called only once all
    /// cheaper checks have passed, but anyone can pass those: a false proof can cost nearly as much
    /// to check as a true one, so admit and charge its sender first.
    ///
    /// # Errors
    ///
    /// The first check that fails, or any error of `constrain`.
    pub fn finish(
        self,
        constrain: impl FnOnce(&mut Constraints) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.check_openings()?;
        let columns = self.check_columns()?;
        self.check_equations(&columns, constrain)
    }

    fn check_openings(&self) -> Result<(), Error> {
        for (&column, openings) in self.proof.queries.iter().zip(&self.proof.openings) {
            for (opening, cap) in openings.iter().zip(&self.proof.caps) {
                if self.tableau.scheme.climb(column, opening) != cap[column >> opening.path.len()] {
                    return Err(Error::Opening);
                }
            }
        }
        Ok(())
    }

    /// The proximity test and the quadratic test, which need no equations.
    fn check_columns(&self) -> Result<Vec<Column>, Error> {
        let Self { tableau, proof, .. } = self;
        let responses = proof.responses.polynomials().map(|values| tableau.interpolate(values));
        let gates = tableau.gates();
        let mut columns = Vec::with_capacity(proof.queries.len());
        for (&index, openings) in proof.queries.iter().zip(&proof.openings) {
            let mut values: Vec<_> = openings.iter().flat_map(|o| &o.values).copied().collect();
            let masks = values.split_off(tableau.rows);
            let masks = masks.as_chunks::<DEGREE>().0;
            let powers = tableau.powers(index);
            let [proximity, linear, quadratic] =
                std::array::from_fn(|i| Cubic::dot(&responses[i], &powers) - Vector(masks[i]));
            if proximity != Cubic::dot(&proof.test_challenges.rows, &values) {
                return Err(Error::ProximityTest);
            }
            let errors: Vec<_> =
                gates.iter().map(|&[x, y, z]| values[x] * values[y] - values[z]).collect();
            if quadratic != Cubic::dot(&proof.test_challenges.gates, &errors) {
                return Err(Error::QuadraticTest);
            }
            columns.push(Column { index, values, linear });
        }
        Ok(columns)
    }

    fn check_equations(
        self,
        columns: &[Column],
        constrain: impl FnOnce(&mut Constraints) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Self { tableau, proof, .. } = self;
        let folded = Constraints::fold(&tableau, proof.test_challenges.equations, None, constrain)?;
        if proof.responses.linear_sum() != folded.target {
            return Err(Error::LinearTest);
        }
        let powers: Vec<_> =
            columns.par_iter().map(|column| tableau.powers(column.index)).collect();
        let rows = folded.weights.par_chunks(tableau.width()).enumerate();
        let terms = rows.map(|(row, weights)| {
            let weights = tableau.interpolate(weights);
            let columns = columns.iter().zip(&powers);
            columns.map(|(column, at)| Cubic::dot(&weights, at) * column.values[row]).collect()
        });
        let add = |a: Vec<Cubic>, b: Vec<Cubic>| a.into_iter().zip(b).map(|(a, b)| a + b).collect();
        let sums = terms.par_fold_reduce(|| vec![Cubic::ZERO; columns.len()], add, add);
        let agrees = columns.iter().zip(sums).all(|(column, sum)| column.linear == sum);
        if agrees { Ok(()) } else { Err(Error::LinearTest) }
    }
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verifier").field("phase", &self.phase).finish_non_exhaustive()
    }
}
