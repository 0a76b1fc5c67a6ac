//! The verifier.

use std::fmt;

use p3_maybe_rayon::prelude::*;
use sha2::Digest;

use super::Error;
use super::code::ReedSolomon;
use super::constraints::Constraints;
use super::layout::Layout;
use super::proof::{ColumnOpening, ProofParts};
use super::tableau::Tableau;
use crate::primitives::field::{Cubic, DEGREE, Element, Vector, write_elements};
use crate::primitives::merkle::{climb, leaf_hasher};
use crate::primitives::transcript::{Stream, Transcript};

/// Replays a proof's challenges, and checks it.
pub struct Verifier {
    tableau: Tableau,
    transcript: Transcript,
    proof: ProofParts,
    phase: usize,
}

/// A proof that has passed every check but the linear test, which alone needs the equations.
struct Opened {
    tableau: Tableau,
    code: ReedSolomon,
    equations: Stream,
    linear_sum: Cubic,
    columns: Vec<Column>,
}

/// An opened column, across all phases.
struct Column {
    index: usize,
    values: Vec<Element>,
    /// Each test's response at this column, less its mask.
    unmasked: [Cubic; 3],
}

impl Verifier {
    /// Reads a proof for `statement`, which must be the prover's byte for byte.
    ///
    /// # Errors
    ///
    /// [`Error::Length`], before any allocation, or [`Error::Encoding`].
    pub fn new(layout: &Layout, statement: &[u8], proof: &[u8]) -> Result<Self, Error> {
        let tableau = Tableau::smallest(layout);
        let proof = ProofParts::from_bytes(&tableau, proof)?;
        Ok(Self { transcript: tableau.transcript(statement), tableau, proof, phase: 0 })
    }

    /// The challenge that the prover got at the end of the current phase.
    ///
    /// # Panics
    ///
    /// In the last phase, which [`finish`](Self::finish) ends.
    pub fn next_phase(&mut self) -> [u8; 32] {
        assert!(self.phase + 1 < self.tableau.phases(), "this is the last phase");
        self.absorb_commitment();
        self.transcript.challenge("phase")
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
        self.open()?.check_equations(constrain)
    }

    fn absorb_commitment(&mut self) {
        self.transcript.absorb("commitment", self.proof.caps[self.phase].as_flattened());
        self.phase += 1;
    }

    fn open(mut self) -> Result<Opened, Error> {
        while self.phase < self.tableau.phases() {
            self.absorb_commitment();
        }
        let challenges = self.tableau.test_challenges(&self.transcript);
        let queries = self.proof.responses.queries(&self.tableau, &mut self.transcript);
        let openings = || queries.iter().copied().zip(&self.proof.openings);
        if !openings().all(|(index, openings)| self.is_committed(index, openings)) {
            return Err(Error::Opening);
        }

        let code = ReedSolomon::new(self.tableau.dimension);
        let responses = self.proof.responses.polynomials().map(|values| code.interpolate(values));
        let gates = self.tableau.gates();
        let mut columns = Vec::with_capacity(queries.len());
        for (index, openings) in openings() {
            let mut values: Vec<_> = openings.iter().flat_map(|o| &o.values).copied().collect();
            let masks = values.split_off(self.tableau.rows);
            let (masks, powers) = (masks.as_chunks::<DEGREE>().0, code.powers(index));
            let unmasked =
                std::array::from_fn(|i| Cubic::dot(&responses[i], &powers) - Vector(masks[i]));
            let [proximity, _, quadratic] = unmasked;
            if proximity != Cubic::dot(&challenges.rows, &values) {
                return Err(Error::ProximityTest);
            }
            let errors: Vec<_> =
                gates.iter().map(|&[x, y, z]| values[x] * values[y] - values[z]).collect();
            if quadratic != Cubic::dot(&challenges.gates, &errors) {
                return Err(Error::QuadraticTest);
            }
            columns.push(Column { index, values, unmasked });
        }
        let linear_sum = self.proof.responses.linear_sum();
        Ok(Opened {
            tableau: self.tableau,
            code,
            equations: challenges.equations,
            linear_sum,
            columns,
        })
    }

    fn is_committed(&self, index: usize, openings: &[ColumnOpening]) -> bool {
        openings.iter().zip(&self.proof.caps).all(|(opening, cap)| {
            let mut bytes = Vec::new();
            write_elements(&opening.values, &mut bytes);
            let leaf = leaf_hasher(&opening.salt).chain_update(bytes).finalize().into();
            cap.get(index >> opening.path.len()) == Some(&climb(index, leaf, &opening.path))
        })
    }
}

impl Opened {
    fn check_equations(
        self,
        constrain: impl FnOnce(&mut Constraints) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Self { tableau, code, equations, linear_sum, columns } = self;
        let folded = Constraints::fold(&tableau, equations, None, constrain)?;
        if linear_sum != folded.target {
            return Err(Error::LinearTest);
        }
        let powers: Vec<_> = columns.par_iter().map(|column| code.powers(column.index)).collect();
        let rows = folded.weights.par_chunks(tableau.width()).enumerate();
        let terms = rows.map(|(row, weights)| {
            let weights = code.interpolate(weights);
            let columns = columns.iter().zip(&powers);
            columns.map(|(column, at)| Cubic::dot(&weights, at) * column.values[row]).collect()
        });
        let add = |a: Vec<Cubic>, b: Vec<Cubic>| a.into_iter().zip(b).map(|(a, b)| a + b).collect();
        let sums = terms.par_fold_reduce(|| vec![Cubic::ZERO; columns.len()], add, add);
        let agrees = columns.iter().zip(sums).all(|(column, sum)| column.unmasked[1] == sum);
        if agrees { Ok(()) } else { Err(Error::LinearTest) }
    }
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verifier").field("phase", &self.phase).finish_non_exhaustive()
    }
}
