//! The randomness that hides the witness in the opened columns and in the responses.

use zeroize::Zeroizing;

use super::parameters::{
    COSETS, DIMENSION, MASK_PIECES, PerTest, RESPONSE_LEN, ROWS, TESTED_ROWS, TESTS, WIDTH,
    WITNESS_ROWS, mask_row,
};
use crate::primitives::field::{Element, Vector};
use crate::primitives::ntt::subgroup;
use crate::primitives::secret;

/// The coefficients of all rows, for the witness rows' values and a source of uniform elements.
pub(super) fn masked_rows(
    slots: &[Element],
    mut uniform: impl FnMut() -> Element,
) -> Zeroizing<Vec<Vector<ROWS>>> {
    let at = |point: usize| Vector(std::array::from_fn(|row| slots[row * WIDTH + point]));
    let mut witness: Zeroizing<Vec<Vector<WITNESS_ROWS>>> = secret((0..WIDTH).map(at));
    subgroup(WIDTH).interpolate(&mut witness);
    let mut rows = Zeroizing::new(vec![Vector::<ROWS>::ZERO; DIMENSION]);
    for (coefficients, witness) in rows.iter_mut().zip(witness.iter()) {
        coefficients.0[..WITNESS_ROWS].copy_from_slice(&witness.0);
    }

    // A multiple of X^WIDTH − 1 leaves the witness alone, and makes any COSETS other values uniform.
    for row in 0..WITNESS_ROWS {
        for power in 0..COSETS {
            let pad = uniform();
            rows[power].0[row] -= pad;
            rows[power + WIDTH].0[row] += pad;
        }
    }
    // A test's mask is longer than a row, so it is committed in pieces. Each overlaps the next by
    // COSETS coefficients. Without that freedom, their opened values would leak the witness.
    for test in 0..TESTS {
        for piece in 0..MASK_PIECES {
            for coefficients in rows.iter_mut().take(RESPONSE_LEN - piece * WIDTH) {
                coefficients.0[mask_row(test, piece)] = uniform();
            }
        }
    }
    // A mask must sum to 0 over the witnesses' points, where only every WIDTH-th power counts.
    let sums = test_masks(&rows).iter().step_by(WIDTH).fold(PerTest::ZERO, |sum, &term| sum + term);
    for test in 0..TESTS {
        rows[0].0[mask_row(test, 0)] -= sums.0[test];
    }
    for coefficients in rows.iter_mut() {
        coefficients.0[TESTED_ROWS..].fill_with(&mut uniform);
    }
    rows
}

/// The coefficients of each test's mask, Σ X^(WIDTH·j)·m_j for its pieces m_j.
pub(super) fn test_masks(rows: &[Vector<ROWS>]) -> Zeroizing<Vec<PerTest>> {
    let mut masks = Zeroizing::new(vec![PerTest::ZERO; RESPONSE_LEN]);
    for piece in 0..MASK_PIECES {
        for (sum, coefficients) in masks[piece * WIDTH..].iter_mut().zip(rows) {
            *sum += Vector(std::array::from_fn(|test| coefficients.0[mask_row(test, piece)]));
        }
    }
    masks
}
