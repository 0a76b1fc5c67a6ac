//! The table: all that the equations see of the rows.
//!
//! Each of its columns is one linear form, applied to every row alike. A sum of the table's rows is
//! then the same forms of that sum of the committed rows, so the table needs no commitment.

use std::ops::Range;

use oprf_core::linear::{PHASES, RESULTS};
use zeroize::Zeroizing;

use super::key::PIECES;
use super::parameters::{
    BODY_QUOTIENTS, DUMMY, PROJECTION_LEN, ROW_LEN, SHORT, TABLE_COLUMNS, after,
};
use super::projection::{Matrices, PROJECTED_LEN, Projected};
use super::rows::{Rows, still_slot};
use crate::primitives::field::{Accumulator, Cubic, DEGREE, Vector};

/// The slots that are columns as they stand.
const COPIED_SLOTS: Range<usize> = BODY_QUOTIENTS.start..DUMMY.end;

/// The columns of u.
pub(super) const PROJECTED: Range<usize> = 0..PROJECTED_LEN;
const COPIED: Range<usize> = after(PROJECTED, COPIED_SLOTS.end - COPIED_SLOTS.start);
/// For each phase, what the key adds to the result's equations where the slope is 1.
pub(super) const SLOPED: Range<usize> = after(COPIED, PHASES);
/// What the multipliers add to them, and then the errors with their quotients.
pub(super) const PLAIN: Range<usize> = after(SLOPED, 2);
/// Each piece of the key's polynomials, at a random point.
pub(super) const KEY_PIECES: Range<usize> = after(PLAIN, PIECES);
/// Each sloped column plus its phase's still bit. The square of that holds their product.
pub(super) const SLOPED_SUMS: Range<usize> = after(KEY_PIECES, PHASES);

const _: () = assert!(SLOPED_SUMS.end <= TABLE_COLUMNS);

/// The column that is a copy of a slot.
pub(super) const fn copy_of(slot: usize) -> usize {
    COPIED.start + slot - COPIED_SLOTS.start
}

/// Where a row's value in a column lies in the table.
pub(super) const fn cell(column: usize, row: usize) -> usize {
    column * RESULTS + row
}

/// Weights on consecutive slots.
pub(super) struct Form {
    pub(super) first_slot: usize,
    pub(super) weights: Vec<Cubic>,
}

/// The forms of the columns from [`SLOPED`] to [`KEY_PIECES`].
pub(super) struct Table(pub(super) Vec<Form>);

impl Table {
    pub(super) fn values(&self, rows: &Rows, projected: &Projected) -> Zeroizing<Vec<Cubic>> {
        let mut values = Zeroizing::new(Vec::with_capacity(TABLE_COLUMNS * RESULTS));
        let copied = rows[COPIED_SLOTS].iter().flat_map(|slot| &slot.0[..RESULTS]);
        values.extend(projected.values.iter().chain(copied).map(|&value| Cubic::lift(value)));
        self.0.iter().for_each(|form| form.apply(rows, &mut values));
        for (phase, column) in SLOPED.enumerate() {
            for row in 0..RESULTS {
                let sum = values[cell(column, row)] + values[cell(copy_of(still_slot(phase)), row)];
                values.push(sum);
            }
        }
        values.resize(TABLE_COLUMNS * RESULTS, Cubic::ZERO);
        values
    }

    /// The weights on a row's slots that give the same sum as these on its columns.
    pub(super) fn weights_on_slots(
        &self,
        matrices: &Matrices,
        mut on_columns: Vec<Cubic>,
    ) -> Vec<Cubic> {
        for (phase, (sum, sloped)) in SLOPED_SUMS.zip(SLOPED).enumerate() {
            let weight = on_columns[sum];
            on_columns[sloped] += weight;
            on_columns[copy_of(still_slot(phase))] += weight;
        }
        let projections =
            matrices.projections.iter().zip(on_columns[PROJECTED].chunks(PROJECTION_LEN));
        let mut on_slots = vec![Cubic::ZERO; ROW_LEN];
        for (slots, (matrix, weights)) in SHORT.into_iter().zip(projections) {
            on_slots[slots].copy_from_slice(&matrix.fold(weights));
        }
        for (sum, &weight) in on_slots[COPIED_SLOTS].iter_mut().zip(&on_columns[COPIED]) {
            *sum += weight;
        }
        for (form, &factor) in self.0.iter().zip(&on_columns[SLOPED.start..]) {
            for (sum, &weight) in on_slots[form.first_slot..].iter_mut().zip(&form.weights) {
                *sum += weight * factor;
            }
        }
        on_slots
    }
}

impl Form {
    /// Slots that each row is summed over at once. With more, the reads outrun the prefetcher.
    const TILE: usize = 4;

    /// Appends the form's value on each row.
    fn apply(&self, rows: &Rows, column: &mut Vec<Cubic>) {
        let mut sums = Zeroizing::new([[Accumulator::default(); DEGREE]; RESULTS]);
        let tiles = rows[self.first_slot..].chunks(Self::TILE).zip(self.weights.chunks(Self::TILE));
        for (slots, weights) in tiles {
            for (row, sums) in sums.iter_mut().enumerate() {
                let mut running = *sums;
                for (slot, weight) in slots.iter().zip(weights) {
                    for (sum, &coordinate) in running.iter_mut().zip(&weight.0) {
                        sum.add_product(coordinate, slot.0[row]);
                    }
                }
                *sums = running;
            }
        }
        column.extend(sums.iter().map(|sums| Vector(sums.map(Accumulator::reduce))));
    }
}
