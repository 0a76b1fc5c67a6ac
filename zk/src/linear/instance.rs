//! One input's public values, lifted to the integers.

use oprf_core::labels;
use oprf_core::linear::{DEGREE, MODULUS_BITS, times_all_ones};

use super::statement::LinearStatement;
use crate::primitives::transcript::Transcript;

pub(super) struct Instance {
    /// The transcript, once it has absorbed the statement and the place in the batch.
    pub(super) transcript: Transcript,
    pub(super) masks: Vec<i32>,
    /// Each body's representative modulo q that is nearest to the mean of mask·s over all binary s.
    /// That keeps the quotients by q so small that the range mask hides them.
    pub(super) bodies: Vec<i64>,
}

impl Instance {
    pub(super) fn new(statement: &LinearStatement<'_>, place: usize) -> Self {
        let mut transcript = Transcript::new(labels::LINEAR_PROOF);
        transcript.absorb("statement", &statement.digest());
        transcript.absorb("place", &(place as u16).to_be_bytes());
        let masks = statement.masks(place);
        let bodies = lift(&masks, &statement.bodies(place));
        Self { transcript, masks, bodies }
    }
}

/// Chooses the [bodies](Instance::bodies). Centred masks keep every sum within 2^35.
fn lift(masks: &[i32], bodies: &[i32]) -> Vec<i64> {
    let mut lifted = Vec::with_capacity(bodies.len());
    for (mask, body) in masks.chunks(DEGREE).zip(bodies.chunks(DEGREE)) {
        let sums = times_all_ones(mask.iter().map(|&value| i64::from(value)));
        lifted.extend(sums.zip(body).map(|(sum, &body)| {
            let gap = (sum >> 1) - i64::from(body);
            i64::from(body) + ((gap + (1 << (MODULUS_BITS - 1))) >> MODULUS_BITS << MODULUS_BITS)
        }));
    }
    lifted
}
