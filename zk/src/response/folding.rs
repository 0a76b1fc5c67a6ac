//! The steps, alike on both sides, that lead from the table's sumcheck to the committed rows.

use oprf_core::linear::RESULTS;

use super::parameters::{MESSAGE_PADS, QUERIES, ROW_LEN, ROW_ROUNDS, SCHEMES};
use super::projection::Matrices;
use super::sumcheck::{Claim, on_messages, on_vector};
use super::table::Table;
use crate::engine::Opening;
use crate::primitives::field::{Cubic, Element, Vector};
use crate::primitives::transcript::{Stream, seeds};

/// The sum of the results' rows that the table's sumcheck ends on.
pub(super) struct RowSum(Vec<Cubic>);

impl RowSum {
    pub(super) fn new(points: &[Cubic]) -> Self {
        Self(on_vector(&points[..ROW_ROUNDS]))
    }

    /// That sum and the mask row, at one slot or one opened column.
    #[inline]
    pub(super) fn with_mask(&self, values: &[Element]) -> [Cubic; 2] {
        let mask = Vector(std::array::from_fn(|coordinate| values[RESULTS + coordinate]));
        [Vector::dot(&self.0, values), mask]
    }
}

/// What is left to check once the table's sumcheck has ended in `ended`, at `points`, and the prover
/// has sent the table's `last` value. It is a claim about the [pairs](RowSum::with_mask) of all slots:
///
/// - the rows' sum gives that value;
/// - the pads in the mask row account for what the sumcheck's sum has over that value's share.
pub(super) fn claim_on_rows(
    (table, matrices): (&Table, &Matrices),
    (ended, points): (&Claim, &[Cubic]),
    last: Cubic,
    challenge: [u8; 32],
) -> Claim {
    let weight: Cubic = Stream::new(challenge).vector();
    let on_sum = table.weights_on_slots(matrices, on_vector(&points[ROW_ROUNDS..]));
    let mut on_pairs: Vec<[Cubic; 2]> = on_sum.into_iter().map(|on| [on, Cubic::ZERO]).collect();
    for ([_, on_mask], on_pad) in on_pairs[MESSAGE_PADS].iter_mut().zip(on_messages(points)) {
        *on_mask = weight * on_pad;
    }
    let padding = ended.sum - (ended.on_squares[0] * last + ended.on_values[0]) * last;
    Claim {
        on_squares: Vec::new(),
        on_values: on_pairs.into_flattened(),
        sum: last + weight * padding,
    }
}

/// The first commitment's opened columns, each with a random weight.
pub(super) struct Queries {
    pub(super) columns: Vec<usize>,
    weights: Vec<Cubic>,
}

impl Queries {
    pub(super) fn new(challenge: [u8; 32]) -> Self {
        let [columns, weights] = seeds(challenge);
        let columns = SCHEMES[0].distinct_columns(columns, QUERIES[0]);
        Self { columns, weights: Stream::new(weights).vectors(QUERIES[0]) }
    }

    /// Adds to a claim about the folded row that it agrees with each opened column, folded alike.
    /// `masking` is the point of the round that merged the rows' sum with the mask row.
    pub(super) fn bind(
        &self,
        claim: &mut Claim,
        openings: &[Opening],
        sum: &RowSum,
        masking: Cubic,
    ) {
        for (opening, &weight) in openings.iter().zip(&self.weights) {
            let [sum, mask] = sum.with_mask(&opening.values);
            claim.sum += weight * (sum + (mask - sum) * masking);
        }
        let weighted = self.columns.iter().copied().zip(self.weights.iter().copied());
        let on_slots = SCHEMES[0].weights_on_coefficients(weighted, ROW_LEN);
        claim.on_values.iter_mut().zip(on_slots).for_each(|(sum, weight)| *sum += weight);
    }
}
