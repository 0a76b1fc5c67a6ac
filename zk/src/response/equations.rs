//! Every equation of the statement, merged under random weights into one claim about the table.
//!
//! The equations are over the field. They hold over the integers too, since all their values are
//! bits or are shown to be short. Polynomials are compared at one random point.

use oprf_core::linear::{DEGREE, MESSAGE_BLOCKS, MODULUS_BITS, PHASES, RESULTS};
use oprf_core::prf::{ENCODED_BITS, OUTPUT_CODE};
use oprf_kernel::bits;

use super::key::{bases_at, pieces};
use super::parameters::{
    BITS, BODY_QUOTIENTS, ERRORS, FLOOD_BITS, FLOOD_OFFSET, FLOODS, KEY_QUOTIENT, LATE,
    MULTIPLIERS, PAD, PROJECTION_LEN, RANGE_LEN, RANGE_OFFSET, TABLE_COLUMNS, THRESHOLDS,
};
use super::projection::{Matrices, late_slots};
use super::rows::{carrier_slot, image_quotient, key_slot, pad_slot, still_slot};
use super::statement::ResponseStatement;
use super::sumcheck::Claim;
use super::table::{Form, KEY_PIECES, PLAIN, PROJECTED, SLOPED, SLOPED_SUMS, Table, cell, copy_of};
use crate::error::Error;
use crate::primitives::field::{Cubic, Element, ONE, Vector, from_signed, read_elements};
use crate::primitives::transcript::Stream;

const Q: i64 = 1 << MODULUS_BITS;

/// `late` is the message with the late integers' padded bits.
pub(super) fn merge(
    statement: &ResponseStatement<'_>,
    matrices: &Matrices,
    late: &[u8],
    challenge: [u8; 32],
) -> Result<(Table, Claim), Error> {
    let commitment = read_elements(statement.commitment().0.as_slice())?;
    let mut weights = Stream::new(challenge);
    let powers = Cubic::powers(weights.vector(), DEGREE + 1);
    let on_bodies = weights.vectors(PHASES);
    let mut forms = result_forms(statement, &powers, &on_bodies);
    forms.extend(pieces().map(|piece| Form {
        first_slot: piece.slots.start,
        weights: powers[..piece.slots.len()].to_vec(),
    }));

    let zeros = vec![Cubic::ZERO; TABLE_COLUMNS * RESULTS];
    let claim = Claim { on_squares: zeros.clone(), on_values: zeros, sum: Cubic::ZERO };
    let mut merged = Merged { claim, weights };
    merged.results(statement, &powers[..DEGREE], &on_bodies);
    merged.key(&commitment, &powers);
    merged.pad(statement);
    merged.bits();
    merged.norms(late);
    merged.range(matrices, late);
    Ok((Table(forms), merged.claim))
}

/// The forms that weigh a result's equations: those of its mask by `powers`, and those of its doubled
/// bodies by `on_bodies`.
fn result_forms(
    statement: &ResponseStatement<'_>,
    powers: &[Cubic],
    on_bodies: &[Cubic],
) -> Vec<Form> {
    let mut on_multipliers = on_multipliers(statement, powers, on_bodies);
    let sloped = |phase: usize| {
        let on_entries = (0..ENCODED_BITS).map(|bit| on_multipliers[carrier_slot(phase, bit)]);
        let on_constant = on_bodies[phase] * from_signed(Q);
        Form { first_slot: key_slot(phase), weights: on_entries.chain([on_constant]).collect() }
    };
    let mut forms: Vec<Form> = (0..PHASES).map(sloped).collect();
    on_multipliers[..MESSAGE_BLOCKS * DEGREE].iter_mut().for_each(|weight| *weight += *weight);
    forms.push(Form { first_slot: MULTIPLIERS.start, weights: on_multipliers });

    // Coefficient t of ε·1 adds the errors up to t, and takes away the others.
    let on_error = |power: usize| {
        let (before, rest) = on_bodies.split_at(power.min(PHASES));
        before.iter().copied().sum::<Cubic>() - rest.iter().copied().sum() - powers[power]
    };
    let on_quotients = powers[..DEGREE].iter().map(|&power| power * from_signed(-Q));
    let weights = (0..DEGREE).map(on_error).chain(on_quotients).collect();
    forms.push(Form { first_slot: ERRORS.start, weights });
    forms
}

/// The weight on coefficient n of r_i: X^n·a_i at the point, plus twice the weighted first
/// coefficients of X^n·b_i.
fn on_multipliers(
    statement: &ResponseStatement<'_>,
    powers: &[Cubic],
    on_bodies: &[Cubic],
) -> Vec<Cubic> {
    let elements = |values: Vec<i32>| values.into_iter().map(|value| from_signed(value.into()));
    let masks: Vec<Element> = elements(statement.input().masks()).collect();
    let bodies: Vec<Element> = elements(statement.input().bodies()).map(|b| b + b).collect();
    let modulus = powers[DEGREE] + Cubic::ONE;
    let mut weights = Vec::with_capacity(MULTIPLIERS.len());
    for (mask, body) in masks.chunks(DEGREE).zip(bodies.chunks(DEGREE)) {
        // Coefficient t of X^n·b stands at N − n + t.
        let wrapped = body.iter().map(|&value| -value);
        let extended: Vec<Element> = wrapped.chain(body[..PHASES].iter().copied()).collect();
        let mut shifted = Vector::dot(powers, mask);
        for power in 0..DEGREE {
            weights.push(shifted + Vector::dot(on_bodies, &extended[DEGREE - power..]));
            shifted = shifted * powers[1] - modulus * mask[DEGREE - 1 - power];
        }
    }
    weights
}

struct Merged {
    claim: Claim,
    weights: Stream,
}

impl Merged {
    fn add(&mut self, column: usize, row: usize, weight: Cubic) {
        self.claim.on_values[cell(column, row)] += weight;
    }

    fn add_square(&mut self, column: usize, row: usize, weight: Cubic) {
        self.claim.on_squares[cell(column, row)] += weight;
    }

    /// Σ r·a − ε − q·k is the mask, and 2·Σ r·b + q·c − ε·1 + f − 2q·k′ is twice the bodies.
    fn results(
        &mut self,
        statement: &ResponseStatement<'_>,
        powers: &[Cubic],
        on_bodies: &[Cubic],
    ) {
        let half = ONE / from_signed(2);
        for (row, sent) in statement.sent().enumerate() {
            let weight: Cubic = self.weights.vector();
            self.claim.sum += weight * Vector::dot(powers, &sent.map(from_signed));
            PLAIN.for_each(|column| self.add(column, row, weight));
            for phase in 0..PHASES {
                // With the still bit e, the slope times L is L − ((L + e)² − L² − e)/2.
                self.add(SLOPED.start + phase, row, weight);
                self.add_square(SLOPED_SUMS.start + phase, row, -weight * half);
                self.add_square(SLOPED.start + phase, row, weight * half);
                self.add(copy_of(still_slot(phase)), row, weight * half);

                let weight = weight * on_bodies[phase];
                self.claim.sum += weight * from_signed(2 * sent[DEGREE + phase] + FLOOD_OFFSET);
                self.add(copy_of(pad_slot(phase)), row, weight * from_signed(Q));
                self.add(copy_of(BODY_QUOTIENTS.start + phase), row, weight * from_signed(-2 * Q));
                for place in 0..FLOOD_BITS {
                    let slot = FLOODS.start + phase * FLOOD_BITS + place;
                    self.add(copy_of(slot), row, weight * from_signed(1 << place));
                }
            }
        }
    }

    /// Σ B_j·K_j, less the quotient times X^1024 + 1, is the commitment.
    fn key(&mut self, commitment: &[Element], powers: &[Cubic]) {
        let weight: Cubic = self.weights.vector();
        self.claim.sum += weight * Vector::dot(powers, commitment);
        let bases = bases_at(powers);
        let on_quotient = -weight * (powers[DEGREE] + Cubic::ONE);
        for row in 0..RESULTS {
            for (column, piece) in KEY_PIECES.zip(pieces()) {
                let start = piece.start(row);
                self.add(column, row, weight * bases[start / DEGREE] * powers[start % DEGREE]);
            }
            for (slot, &power) in KEY_QUOTIENT.zip(&powers[row * KEY_QUOTIENT.len()..]) {
                self.add(copy_of(slot), row, on_quotient * power);
            }
        }
    }

    /// Each trit has exactly one value, and G_out·ρ less three times a quotient is the reply's.
    fn pad(&mut self, statement: &ResponseStatement<'_>) {
        let on_image: Vec<Cubic> = self.weights.vectors(OUTPUT_CODE.len());
        for (index, (&weight, trit)) in
            on_image.iter().zip(statement.reply().pad_image()).enumerate()
        {
            self.claim.sum += weight * from_signed(trit.into());
            let (row, slot) = image_quotient(index);
            self.add(copy_of(slot), row, weight * from_signed(-3));
        }
        let trits = (0..RESULTS).flat_map(|row| PAD.step_by(3).map(move |slot| (row, slot)));
        for (index, (row, slot)) in trits.enumerate() {
            let code: Vec<Element> =
                OUTPUT_CODE.iter().map(|code| from_signed(code[index].into())).collect();
            let on_trit = Vector::dot(&on_image, &code);
            let on_sum: Cubic = self.weights.vector();
            self.claim.sum += on_sum;
            for value in 0..3 {
                self.add(copy_of(slot + value), row, on_sum + on_trit * from_signed(value as i64));
            }
        }
    }

    /// b² − b is 0.
    fn bits(&mut self) {
        for slot in BITS {
            for row in 0..RESULTS {
                let weight = self.weights.vector();
                self.add_square(copy_of(slot), row, weight);
                self.add(copy_of(slot), row, -weight);
            }
        }
    }

    /// In each row, and for each of its two projections, Σu² plus the margin is the threshold.
    fn norms(&mut self, late: &[u8]) {
        for row in 0..RESULTS {
            for (group, threshold) in THRESHOLDS.into_iter().enumerate() {
                let weight: Cubic = self.weights.vector();
                self.claim.sum += weight * from_signed(threshold);
                self.add_late(late, group, row, weight);
                for column in PROJECTED.skip(group * PROJECTION_LEN).take(PROJECTION_LEN) {
                    self.add_square(column, row, weight);
                }
            }
        }
    }

    /// Each entry of R·u is a late integer, less its offset.
    fn range(&mut self, matrices: &Matrices, late: &[u8]) {
        let on_entries: Vec<Cubic> = self.weights.vectors(RANGE_LEN);
        for (sum, weight) in self.claim.on_values.iter_mut().zip(matrices.range.fold(&on_entries)) {
            *sum += weight;
        }
        for (entry, &weight) in on_entries.iter().enumerate() {
            self.claim.sum -= weight * from_signed(RANGE_OFFSET);
            self.add_late(late, THRESHOLDS.len() + entry % 2, entry / 2, -weight);
        }
    }

    /// Adds one of a row's late integers. Each bit is its pad where 0 was sent, and else 1 less that.
    fn add_late(&mut self, late: &[u8], integer: usize, row: usize, mut weight: Cubic) {
        for slot in late_slots()[integer].clone() {
            if bits::bit(late, row * LATE.len() + slot - LATE.start) == 0 {
                self.add(copy_of(slot), row, weight);
            } else {
                self.add(copy_of(slot), row, -weight);
                self.claim.sum -= weight;
            }
            weight += weight;
        }
    }
}
