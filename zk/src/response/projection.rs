//! How the rows are shown to be short.
//!
//! Two matrices Π project each row's fine and coarse slots to values u, whose squares must sum to at
//! most a threshold. Those sums could wrap round p, so a third matrix R projects all the u, and each
//! result must fit in a few bits. The margins and those results are the *late* integers: they follow
//! from the matrices, so their bits are sent under bits that were committed before.

use std::num::Wrapping;
use std::ops::Range;

use oprf_core::linear::RESULTS;
use oprf_kernel::bits;
use zeroize::Zeroizing;

use super::parameters::{
    LATE, LATE_BYTES, LATE_WIDTHS, PROJECTION_LEN, RANGE_LEN, RANGE_OFFSET, SHORT, THRESHOLDS,
};
use super::rows::Rows;
use crate::primitives::field::{Element, dot, from_signed, to_signed};
use crate::primitives::secret;
use crate::primitives::ternary::{Integer, Ternary};
use crate::primitives::transcript::seeds;

/// Values of u in one row: the fine ones, then the coarse ones.
pub(super) const PROJECTED_LEN: usize = SHORT.len() * PROJECTION_LEN;

pub(super) struct Matrices {
    pub(super) projections: [Ternary; 2],
    pub(super) range: Ternary,
}

impl Matrices {
    pub(super) fn new(challenge: [u8; 32]) -> Self {
        let [fine, coarse, range] = seeds(challenge);
        let projection =
            |seed, group: usize| Ternary::drawn(seed, PROJECTION_LEN, SHORT[group].len());
        Self {
            projections: [projection(fine, 0), projection(coarse, 1)],
            range: Ternary::drawn(range, RANGE_LEN, PROJECTED_LEN * RESULTS),
        }
    }

    /// Projects honest rows, in integers as narrow as their sums allow.
    pub(super) fn project(&self, rows: &Rows) -> Projected {
        let mut values = Zeroizing::new(Vec::with_capacity(PROJECTED_LEN * RESULTS));
        let [fine, coarse] = &self.projections;
        let fine = project(fine, &rows[SHORT[0].clone()], |value| Wrapping(value as i16));
        let coarse = project(coarse, &rows[SHORT[1].clone()], |value| Wrapping(value as i32));
        values.extend(fine.as_flattened().iter().map(|value| i64::from(value.0)));
        values.extend(coarse.as_flattened().iter().map(|value| i64::from(value.0)));
        let ranged = self.range.apply(&values);
        Projected { values: secret(values.iter().map(|&value| from_signed(value))), ranged }
    }
}

fn project<T: Integer>(
    matrix: &Ternary,
    slots: &Rows,
    narrow: impl Fn(i64) -> T,
) -> Zeroizing<Vec<[T; RESULTS]>> {
    let lanes = slots.iter().map(|slot| std::array::from_fn(|row| narrow(to_signed(slot.0[row]))));
    matrix.apply_to_lanes(&secret(lanes))
}

pub(super) struct Projected {
    /// Each u of every row.
    pub(super) values: Zeroizing<Vec<Element>>,
    /// R·u.
    pub(super) ranged: Zeroizing<Vec<i64>>,
}

impl Projected {
    /// The late integers' bits under their pads, row by row, and whether each integer fits its bits.
    pub(super) fn late_bits(&self, rows: &Rows) -> (Vec<u8>, bool) {
        let mut padded = Vec::with_capacity(8 * LATE_BYTES);
        let mut excess = 0;
        for row in 0..RESULTS {
            let margin = |group: usize| {
                let values = self.values[group * PROJECTION_LEN * RESULTS + row..].iter();
                let values = secret(values.step_by(RESULTS).take(PROJECTION_LEN).copied());
                to_signed(from_signed(THRESHOLDS[group]) - dot(&values, &values))
            };
            let ranged = |index: usize| self.ranged[2 * row + index] + RANGE_OFFSET;
            let integers = [margin(0), margin(1), ranged(0), ranged(1)];
            for (integer, slots) in integers.into_iter().zip(late_slots()) {
                excess |= integer >> slots.len();
                for (place, pad) in rows[slots].iter().enumerate() {
                    padded.push((integer >> place) as u64 & 1 ^ pad.0[row].value);
                }
            }
        }
        let mut message = vec![0; LATE_BYTES];
        bits::pack(padded, 1, &mut message);
        (message, excess == 0)
    }
}

/// The slots of each late integer's pads, lowest bit first.
pub(super) fn late_slots() -> [Range<usize>; LATE_WIDTHS.len()] {
    let mut end = LATE.start;
    LATE_WIDTHS.map(|width| {
        end += width;
        end - width..end
    })
}
