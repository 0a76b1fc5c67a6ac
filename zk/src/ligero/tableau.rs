//! The *tableau*, Ligero's matrix of committed rows: how a layout is cut into rows, and the
//! challenges that both sides derive for it.

use std::ops::Range;

use oprf_core::labels;

use super::code::{CAP, EXPANSION, QUERIES, SCHEMES};
use super::layout::{Layout, Variable};
use crate::engine::Scheme;
use crate::engine::merkle::HASH_LEN;
use crate::primitives::field::{Cubic, DEGREE, ELEMENT_LEN, Element, Vector, powers};
use crate::primitives::ntt::subgroup;
use crate::primitives::transcript::{Stream, Transcript};

/// Each of the three tests (proximity, linear and quadratic) has a mask over the cubic extension,
/// which takes three rows. They end the last phase.
const MASK_ROWS: usize = 3 * DEGREE;

pub(super) struct Tableau {
    pub(super) scheme: &'static Scheme,
    pub(super) dimension: usize,
    /// For each phase, the rows of each kind of variable.
    sections: Vec<[Range<usize>; 4]>,
    /// The number of witness rows in all phases.
    pub(super) rows: usize,
}

/// Three rows with x·y = z at every witness. A row of bits is all three.
pub(super) type Gate = [usize; 3];

/// The verifier's choices for the three tests.
pub(super) struct TestChallenges {
    pub(super) rows: Vec<Cubic>,
    pub(super) equations: Stream,
    pub(super) gates: Vec<Cubic>,
}

impl Layout {
    /// The length in bytes of every proof with this layout.
    pub fn proof_len(&self) -> usize {
        Tableau::smallest(self).proof_len()
    }
}

impl Tableau {
    /// The shape with the shortest proof.
    pub(super) fn smallest(layout: &Layout) -> Self {
        let shapes = SCHEMES.iter().map(|scheme| Self::new(layout, scheme));
        shapes.min_by_key(Self::proof_len).expect("there are dimensions")
    }

    fn new(layout: &Layout, scheme: &'static Scheme) -> Self {
        let dimension = scheme.coset_len;
        let mut rows = 0;
        let mut take = |variables: usize| {
            let start = rows;
            rows += variables.div_ceil(dimension - QUERIES);
            start..rows
        };
        let phases = layout.phases.iter();
        let sections =
            phases.map(|n| [n.bits, n.products, n.products, n.products].map(&mut take)).collect();
        Self { scheme, dimension, sections, rows }
    }

    /// The number of witnesses in a row.
    pub(super) fn width(&self) -> usize {
        self.dimension - QUERIES
    }

    /// The points of the product subgroup where rows hold no witness.
    pub(super) fn free_points(&self) -> impl Iterator<Item = usize> {
        (0..2 * self.dimension).filter(|point| point % 2 == 1 || point / 2 >= self.width())
    }

    /// Turns values on the row subgroup, or on the product subgroup, into coefficients. A short
    /// row is taken to end in zeros.
    pub(super) fn interpolate<const N: usize>(&self, values: &[Vector<N>]) -> Vec<Vector<N>> {
        // Allocated once: growing a vector would leave an unwiped copy behind.
        let mut coefficients = vec![Vector::ZERO; values.len().next_multiple_of(self.dimension)];
        coefficients[..values.len()].copy_from_slice(values);
        subgroup(coefficients.len()).interpolate(&mut coefficients);
        coefficients
    }

    /// A polynomial's values on the product subgroup.
    pub(super) fn widen<const N: usize>(&self, coefficients: &[Vector<N>]) -> Vec<Vector<N>> {
        let mut values = vec![Vector::ZERO; 2 * self.dimension];
        subgroup(values.len()).encode(coefficients, &mut values, false);
        values
    }

    /// The powers of a column's point, enough to evaluate a product of two rows there.
    pub(super) fn powers(&self, column: usize) -> Vec<Element> {
        powers(self.scheme.point(column), 2 * self.dimension)
    }

    pub(super) fn phases(&self) -> usize {
        self.sections.len()
    }

    pub(super) fn witness_rows(&self, phase: usize) -> Range<usize> {
        let [first, .., last] = &self.sections[phase];
        first.start..last.end
    }

    /// The number of values under a leaf of a phase's tree.
    pub(super) fn column_len(&self, phase: usize) -> usize {
        let masks = if phase + 1 == self.phases() { MASK_ROWS } else { 0 };
        self.witness_rows(phase).len() + masks
    }

    /// Where a variable lies when all rows' witnesses are laid end to end.
    pub(super) fn position(&self, variable: Variable) -> usize {
        self.sections[variable.phase][variable.kind as usize].start * self.width() + variable.index
    }

    pub(super) fn gates(&self) -> Vec<Gate> {
        let mut gates = Vec::new();
        for [bits, x, y, z] in &self.sections {
            gates.extend(bits.clone().map(|row| [row; 3]));
            gates.extend((0..x.len()).map(|i| [x.start + i, y.start + i, z.start + i]));
        }
        gates
    }

    pub(super) fn proof_len(&self) -> usize {
        let opening = |phase| self.scheme.opening_len(self.column_len(phase));
        let phases = (0..self.phases()).map(|phase| CAP * HASH_LEN + QUERIES * opening(phase));
        phases.sum::<usize>() + self.responses_len()
    }

    /// Bytes in the three responses: `dimension` values, twice that, and twice that again less the
    /// quadratic response's zeros at the witnesses' points.
    pub(super) fn responses_len(&self) -> usize {
        (5 * self.dimension - self.width()) * DEGREE * ELEMENT_LEN
    }

    pub(super) fn transcript(&self, statement: &[u8]) -> Transcript {
        let mut transcript = Transcript::new(labels::LIGERO);
        let sections = self.sections.iter().flatten().map(Range::len);
        let numbers = [self.dimension, EXPANSION, QUERIES].into_iter().chain(sections);
        let bytes: Vec<u8> = numbers.flat_map(|n| (n as u64).to_le_bytes()).collect();
        transcript.absorb("shape", &bytes);
        transcript.absorb("statement", statement);
        transcript
    }

    /// To be drawn once every phase is committed.
    pub(super) fn test_challenges(&self, transcript: &Transcript) -> TestChallenges {
        let stream = |label| Stream::new(transcript.challenge(label));
        TestChallenges {
            rows: stream("proximity").vectors(self.rows),
            equations: stream("linear"),
            gates: stream("quadratic").vectors(self.gates().len()),
        }
    }

    /// To be drawn once the responses are sent.
    pub(super) fn queries(&self, transcript: &Transcript) -> Vec<usize> {
        self.scheme.distinct_columns(transcript.challenge("columns"), QUERIES)
    }
}
