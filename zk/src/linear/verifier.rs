//! The verifier of one input's proof.

use super::equations::{PADDED_ROWS, Tests, unpadded, unpadding};
use super::instance::Instance;
use super::parameters::{
    COSETS, DIMENSION, EXTENSION_DEGREE, GRINDING_BITS, MASK_PIECES, OPENED_LEN, OPENING_BYTES,
    PADDED_BYTES, PROOF_LEN, PerTest, RANGE_BOUND, RANGE_BYTES, RESPONSE_BYTES, RESPONSE_LEN,
    ROOT_BYTES, ROWS, SCHEME, TESTED_ROWS, TESTS, WIDTH, mask_row, opened_rows, projection_matrix,
    range_matrix,
};
use crate::engine::{Receiver, merkle};
use crate::error::Error;
use crate::primitives::field::{
    Cubic, ELEMENT_LEN, Element, Vector, from_signed, powers, read_elements, read_vectors,
};

pub(super) fn verify(instance: &Instance, proof: &[u8; PROOF_LEN]) -> Result<(), Error> {
    let (messages, openings) = proof.split_at(PROOF_LEN - COSETS * OPENING_BYTES);
    Expectation::new(instance, messages)?.check(openings)
}

/// What the prover's messages require of the opened columns.
pub(super) struct Expectation<'a> {
    root: &'a [u8],
    queries: Vec<usize>,
    tests: Tests,
    unpadding: Vec<Vector<PADDED_ROWS>>,
    proximity: Vec<Cubic>,
    merged: Vec<PerTest>,
}

impl<'a> Expectation<'a> {
    pub(super) fn new(instance: &Instance, messages: &'a [u8]) -> Result<Self, Error> {
        let mut receiver = Receiver { transcript: instance.transcript.clone(), rest: messages };
        let (root, projection) = receiver.round(ROOT_BYTES, GRINDING_BITS)?;
        let (padded, range) = receiver.round(PADDED_BYTES, GRINDING_BITS)?;
        let (masked_range, tests) = receiver.round(RANGE_BYTES, GRINDING_BITS)?;
        let (responses, queries) = receiver.round(RESPONSE_BYTES, GRINDING_BITS)?;

        let padded = read_elements(padded)?;
        let (proximity, merged) = responses.split_at(EXTENSION_DEGREE * DIMENSION * ELEMENT_LEN);
        let proximity = read_vectors(proximity)?;
        let mut merged = [vec![PerTest::ZERO], read_vectors(merged)?].concat();
        let words = masked_range.as_chunks().0.iter();
        let masked_range: Vec<i64> = words.map(|&word| i32::from_le_bytes(word).into()).collect();
        if masked_range.iter().any(|value| value.abs() > RANGE_BOUND) {
            return Err(Error::RangeTest);
        }

        let matrices = [&projection_matrix(projection), &range_matrix(range)];
        let tests = Tests::new(instance, matrices, &masked_range, tests);
        // Over the witnesses' points, X^k sums to WIDTH if WIDTH divides k, and otherwise to 0. So
        // the claimed sum fixes the constant coefficient, which is not sent.
        let others = merged.iter().step_by(WIDTH).fold(PerTest::ZERO, |sum, &term| sum + term);
        merged[0] = tests.claim * (from_signed(1) / from_signed(WIDTH as i64)) - others;
        let queries = SCHEME.column_of_each_coset(queries);
        Ok(Self { root, queries, tests, unpadding: unpadding(&padded), proximity, merged })
    }

    pub(super) fn check(&self, openings: &[u8]) -> Result<(), Error> {
        let mut cap = Vec::with_capacity(COSETS);
        for (&column, bytes) in self.queries.iter().zip(openings.chunks(OPENING_BYTES)) {
            let mut opening = SCHEME.read_opening(bytes, OPENED_LEN)?;
            opening.values = self.complete(SCHEME.point(column), &opening.values).0.to_vec();
            cap.push(SCHEME.climb(column, &opening));
        }
        if merkle::root(&cap) == self.root { Ok(()) } else { Err(Error::Root) }
    }

    /// Completes an opened column with the masks' values under which it passes every test. The
    /// Merkle root then shows whether those are the committed ones.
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
