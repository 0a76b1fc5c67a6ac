//! Every equation of the statement, folded under random weights into one sum for each test.
//!
//! The parent module defines the symbols. The equations are that R·g + μ is what was sent, that
//! Σu² + margin = T, and the *gates*: b·(b − 1) = 0 for each bit, and low·high = 0 for each trit.
//! g is linear in the committed values, so its weights pass back through R and Π to theirs. A name
//! such as `on_noise` means the weights on those values.

use oprf_core::linear::{MODULUS_BITS, message_position};
use oprf_core::prf::{ENCODED_BITS, INPUT_BITS};

use super::instance::Instance;
use super::parameters::{
    HIGH_ROWS, LOW_ROWS, MARGIN_BITS, MARGIN_ROW, PROJECTION_LEN, PROJECTION_ROWS, PerTest,
    RANGE_LEN, RANGE_ROW, SECRET_ROWS, TESTED_ROWS, TESTS, THRESHOLD, WIDTH, WITNESS_ROWS, slot_of,
};
use super::secret_weights::on_secret;
use crate::primitives::field::{Cubic, Element, ONE, Vector, ZERO, dot, from_signed};
use crate::primitives::ntt::subgroup;
use crate::primitives::ternary::{PARITY_CODE, Ternary};
use crate::primitives::transcript::Stream;

/// For each test, a weight on each witness row and then one on the gates.
pub(super) type TestWeights = Vector<{ TESTS * (WITNESS_ROWS + 1) }>;

/// The rows of u and of the margin. These are committed as pads, since their values follow from Π.
pub(super) const PADDED_ROWS: usize = MARGIN_ROW + 1 - PROJECTION_ROWS.start;
/// One gate for each row of bits, and one for each pair of a low and a high row.
const GATES: usize = HIGH_ROWS.end + 1 + (LOW_ROWS.end - LOW_ROWS.start);

/// The random weights of the merged tests and of the proximity test.
pub(super) struct Tests {
    /// The coefficients of the polynomials that interpolate the weights, [`WIDTH`] in each.
    pub(super) weights: Vec<TestWeights>,
    /// What [`Self::merge`] must sum to over the witnesses' points.
    pub(super) claim: PerTest,
    /// A weight on each tested row.
    pub(super) proximity: Vec<Cubic>,
    norm: PerTest,
    gates: Vec<PerTest>,
}

impl Tests {
    pub(super) fn new(
        instance: &Instance,
        [projection, range]: [&Ternary; 2],
        masked_range: &[i64],
        challenge: [u8; 32],
    ) -> Self {
        let mut challenge = Stream::new(challenge);
        let on_range: Vec<PerTest> = challenge.vectors(RANGE_LEN);
        let norm: PerTest = challenge.vector();
        let on_gate_points: Vec<PerTest> = challenge.vectors(WIDTH);
        let gates = challenge.vectors(GATES);
        let proximity = challenge.vectors(TESTED_ROWS);

        let on_bounded = range.fold(&on_range);
        let (on_projection, on_quotients) = on_bounded.split_at(PROJECTION_LEN);
        let (on_sums, on_parities) = on_quotients.split_at(PROJECTION_LEN);
        let on_sums = divided(on_sums, 1 << MODULUS_BITS);
        let on_parities = divided(on_parities, 3);
        let on_noise = projection.fold(&on_sums);

        // Row after row, with the gates' weights as a last row.
        let mut slots = vec![PerTest::ZERO; WITNESS_ROWS * WIDTH];
        for (slot, weight) in
            row(&mut slots, SECRET_ROWS.start).zip(on_secret(&instance.masks, &on_noise))
        {
            *slot -= weight;
        }
        for bit in 0..ENCODED_BITS {
            slots[slot_of(bit)] -=
                on_noise[message_position(bit)] * from_signed(1 << (MODULUS_BITS - 1));
        }
        for (bit, weight) in PARITY_CODE.fold(&on_parities).into_iter().enumerate() {
            slots[slot_of(bit)] += weight;
        }
        for (trit, &weight) in on_parities.iter().enumerate() {
            slots[slot_of(INPUT_BITS + 2 * trit)] -= weight;
            slots[slot_of(INPUT_BITS + 2 * trit + 1)] -= weight + weight;
        }
        for (index, slot) in row(&mut slots, PROJECTION_ROWS.start).take(PROJECTION_LEN).enumerate()
        {
            *slot = on_projection[index] - on_sums[index];
        }
        for (bit, slot) in row(&mut slots, MARGIN_ROW).take(MARGIN_BITS).enumerate() {
            *slot = norm * from_signed(1 << bit);
        }
        slots[RANGE_ROW * WIDTH..].copy_from_slice(&on_range);
        slots.extend(on_gate_points);

        let claim = weighted_sum(&on_range, masked_range)
            - weighted_sum(&on_noise, &instance.bodies)
            + norm * from_signed(THRESHOLD);
        Self { weights: interpolate_weights(&slots), claim, proximity, norm, gates }
    }

    /// Each test's polynomial at one point, from the weights and the witness rows there.
    pub(super) fn merge(&self, weights: &TestWeights, rows: &[Element; WITNESS_ROWS]) -> PerTest {
        let bits = rows[..HIGH_ROWS.end].iter().chain([&rows[MARGIN_ROW]]);
        let pairs = rows[LOW_ROWS].iter().zip(&rows[HIGH_ROWS]).map(|(&low, &high)| low * high);
        let mut gates = [ZERO; GATES];
        for (gate, value) in gates.iter_mut().zip(bits.map(|&bit| bit * (bit - ONE)).chain(pairs)) {
            *gate = value;
        }
        let gates = Vector::dot(&self.gates, &gates);
        let squares = dot(&rows[PROJECTION_ROWS], &rows[PROJECTION_ROWS]);
        let weights = weights.0.as_chunks::<{ WITNESS_ROWS + 1 }>().0;
        Vector(std::array::from_fn(|test| {
            let [on_rows @ .., on_gates] = &weights[test];
            dot(on_rows, rows) + *on_gates * gates.0[test] + self.norm.0[test] * squares
        }))
    }
}

/// The polynomials whose addition turns the committed pads into the values that they hide. `padded`
/// is what the prover sent: each value less its pad.
pub(super) fn unpadding(padded: &[Element]) -> Vec<Vector<PADDED_ROWS>> {
    let value = |slot: usize| padded.get(slot).copied().unwrap_or(ZERO);
    let mut rows: Vec<_> = (0..WIDTH)
        .map(|point| Vector(std::array::from_fn(|row| value(row * WIDTH + point))))
        .collect();
    subgroup(WIDTH).interpolate(&mut rows);
    rows
}

/// The witness rows of a column or a coefficient, with the [`unpadding`] there added.
pub(super) fn unpadded(
    committed: &[Element],
    unpadding: &Vector<PADDED_ROWS>,
) -> Vector<WITNESS_ROWS> {
    let mut rows = Vector(std::array::from_fn(|row| committed[row]));
    for (value, &shift) in rows.0[PROJECTION_ROWS.start..].iter_mut().zip(&unpadding.0) {
        *value += shift;
    }
    rows
}

/// The slots from the start of a row onward, on into the rows after it.
fn row(slots: &mut [PerTest], row: usize) -> impl Iterator<Item = &mut PerTest> {
    slots[row * WIDTH..].iter_mut()
}

fn divided(weights: &[PerTest], divisor: i64) -> Vec<PerTest> {
    let inverse = ONE / from_signed(divisor);
    weights.iter().map(|&weight| weight * inverse).collect()
}

fn weighted_sum(weights: &[PerTest], values: &[i64]) -> PerTest {
    Vector::dot(weights, &values.iter().map(|&value| from_signed(value)).collect::<Vec<_>>())
}

fn interpolate_weights(slots: &[PerTest]) -> Vec<TestWeights> {
    let rows = WITNESS_ROWS + 1;
    let at = |point: usize, lane: usize| slots[lane % rows * WIDTH + point].0[lane / rows];
    let mut weights: Vec<TestWeights> =
        (0..WIDTH).map(|point| Vector(std::array::from_fn(|lane| at(point, lane)))).collect();
    subgroup(WIDTH).interpolate(&mut weights);
    weights
}
