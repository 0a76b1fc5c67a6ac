//! The shape of proof system 2, and the norms that it checks.
//!
//! The proof projects a request's noise e to a short vector u, and shows that Σ u² is at most a
//! threshold T.

use oprf_zk::linear_proof as shape;

use super::parameters::LinearParameters;

/// The prime of the proof's field.
pub(super) const FIELD_ORDER: f64 = shape::FIELD_ORDER as f64;
pub(super) const ELEMENT_BYTES: f64 = (shape::FIELD_ORDER.ilog2() + 1).div_ceil(8) as f64;
/// The degree of the extension that the proximity test is over.
pub(super) const EXTENSION_DEGREE: f64 = shape::EXTENSION_DEGREE as f64;

impl LinearParameters {
    /// The coefficients of a row's polynomial: its witnesses, and a random pad for each query.
    pub(super) fn row_coefficients(&self) -> f64 {
        self.row_witnesses + self.queries
    }

    pub(super) fn code_length(&self) -> f64 {
        self.queries * self.coset_points
    }

    /// The coefficients of a merged test's response: a challenge row times the product of two rows.
    pub(super) fn test_coefficients(&self) -> f64 {
        self.row_witnesses + 2.0 * self.row_coefficients() - 2.0
    }

    /// The rows that the proximity test covers: every committed row but its own masks.
    pub(super) fn tested_rows(&self) -> f64 {
        let rows = |values: f64| (values / self.row_witnesses).ceil();
        let witness =
            rows(self.ring_degree) + rows(self.input_bits) + 2.0 * rows(self.parity_trits);
        let pads = rows(self.projection_rows) + rows(self.margin_bits()) + rows(self.range_rows);
        // A test's mask is cut into rows that overlap, each starting `row_witnesses` further on.
        let pieces = rows(self.test_coefficients());
        witness + pads + self.merged_tests * pieces
    }

    /// T, the most that Σ u² may be.
    pub(super) fn threshold(&self) -> f64 {
        (self.threshold_factor * self.honest_projection()).round()
    }

    /// The bits of the margin T − Σ u², which the prover commits to, to show that it is not
    /// negative.
    pub(super) fn margin_bits(&self) -> f64 {
        self.threshold().log2().floor() + 1.0
    }

    /// The most that the Euclidean norm of a request's noise can be, if its proof verifies.
    pub(super) fn verified_noise_norm(&self) -> f64 {
        (self.threshold() / self.projection_gain).sqrt()
    }

    /// The greatest magnitude that the verifier accepts in the range test's answer.
    pub(super) fn range_bound(&self) -> f64 {
        self.range_log_mask.exp2() - self.range_log_slack.exp2()
    }
}
