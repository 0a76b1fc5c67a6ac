//! The verifier of one input's proof.

use super::commitment::{leaf, point};
use super::conversation::{Receiver, Refusal, opened_rows, read_elements, take};
use super::equations::{PADDED_ROWS, PerTest, Tests, unpadded, unpadding};
use super::instance::Instance;
use super::parameters::{
    COLUMN_BYTES, COSETS, DIMENSION, EXTENSION_DEGREE, MASK_PIECES, OPENING_BYTES, PADDED_BYTES,
    PATH_BYTES, PROOF_LEN, RANGE_BOUND, RANGE_BYTES, RESPONSE_BYTES, RESPONSE_LEN, ROOT_BYTES,
    ROWS, TESTED_ROWS, TESTS, WIDTH, mask_row,
};
use crate::primitives::field::{Cubic, Element, Vector, from_signed, powers};
use crate::primitives::merkle::{self, Hash};

pub(super) fn verify(instance: &Instance, proof: &[u8; PROOF_LEN]) -> Result<(), Refusal> {
    let (messages, openings) = proof.split_at(PROOF_LEN - COSETS * OPENING_BYTES);
    Expectation::new(instance, messages)?.check(openings)
}

/// What the prover's messages require of the opened columns.
pub(super) struct Expectation {
    root: Hash,
    queries: [usize; COSETS],
    solver: Solver,
}

impl Expectation {
    pub(super) fn new(instance: &Instance, messages: &[u8]) -> Result<Self, Refusal> {
        let mut receiver = Receiver::new(instance.transcript.clone(), messages);
        let (&root, projection) = receiver.receive::<ROOT_BYTES>()?;
        let (padded, range) = receiver.receive::<PADDED_BYTES>()?;
        let (masked_range, tests) = receiver.receive::<RANGE_BYTES>()?;
        let (responses, queries) = receiver.receive::<RESPONSE_BYTES>()?;
        let (padded, responses) = (read_elements(padded)?, read_elements(responses)?);

        let masked_range: Vec<i64> = masked_range
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| i32::from_le_bytes(bytes).into())
            .collect();
        if masked_range.iter().any(|value| value.abs() > RANGE_BOUND) {
            return Err(Refusal::Range);
        }

        let matrices = [&projection.projection(), &range.range()];
        let tests = Tests::new(instance, matrices, &masked_range, tests.tests());
        Ok(Self {
            root,
            queries: queries.queries(),
            solver: Solver::new(tests, &padded, &responses),
        })
    }

    pub(super) fn check(&self, mut openings: &[u8]) -> Result<(), Refusal> {
        let mut cap = Vec::with_capacity(COSETS);
        for column in self.queries {
            let salt = take(&mut openings);
            let opened = read_elements(take::<COLUMN_BYTES>(&mut openings))?;
            let values = self.solver.complete(point(column), &opened);
            let path = take::<PATH_BYTES>(&mut openings).as_chunks().0;
            cap.push(merkle::climb(column, leaf(column, salt, &values), path));
        }
        if merkle::root(&cap) == self.root { Ok(()) } else { Err(Refusal::Opening) }
    }
}

/// Completes an opened column with the masks' values under which it passes every test. The Merkle
/// root then shows whether those are the committed ones.
struct Solver {
    tests: Tests,
    unpadding: Vec<Vector<PADDED_ROWS>>,
    proximity: Vec<Cubic>,
    merged: Vec<PerTest>,
}

impl Solver {
    fn new(tests: Tests, padded: &[Element], responses: &[Element]) -> Self {
        let (proximity, merged) = responses.split_at(EXTENSION_DEGREE * DIMENSION);
        let mut merged = [vec![PerTest::ZERO], vectors(merged)].concat();
        // Over the witnesses' points, X^k sums to WIDTH if WIDTH divides k, and otherwise to 0. So
        // the claimed sum fixes the constant coefficient, which is not sent.
        let others = merged.iter().step_by(WIDTH).fold(PerTest::ZERO, |sum, &term| sum + term);
        merged[0] = tests.claim * (from_signed(1) / from_signed(WIDTH as i64)) - others;
        Self { tests, unpadding: unpadding(padded), proximity: vectors(proximity), merged }
    }

    fn complete(&self, point: Element, opened: &[Element]) -> Vector<ROWS> {
        let powers = powers(point, RESPONSE_LEN);
        let mut column = Vector::<ROWS>::ZERO;
        opened_rows().zip(opened).for_each(|(row, &value)| column.0[row] = value);

        let witness = unpadded(&column.0, &Vector::dot(&self.unpadding, &powers));
        let unmasked = self.tests.merge(&Vector::dot(&self.tests.weights, &powers), &witness.0);
        let masks = Vector::dot(&self.merged, &powers) - unmasked;
        for test in 0..TESTS {
            let piece = |piece| column.0[mask_row(test, piece)] * powers[piece * WIDTH];
            column.0[mask_row(test, 0)] =
                masks.0[test] - (1..MASK_PIECES).map(piece).sum::<Element>();
        }

        let unmasked = Vector::dot(&self.tests.proximity, &column.0);
        let masks = Vector::dot(&self.proximity, &powers) - unmasked;
        column.0[TESTED_ROWS..].copy_from_slice(&masks.0);
        column
    }
}

fn vectors<const N: usize>(elements: &[Element]) -> Vec<Vector<N>> {
    elements.as_chunks().0.iter().copied().map(Vector).collect()
}
