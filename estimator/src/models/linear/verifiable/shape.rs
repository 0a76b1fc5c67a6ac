//! The shape of proof system 3, with the names of `docs/spec/response-proof.md`.

use oprf_zk::linear_proof::ROOT_BYTES;
use oprf_zk::response_proof::{CAPS, NONCE_LEN, SALT_LEN, STRAND_ROUNDS};

use crate::models::linear::parameters::LinearParameters;
use crate::models::linear::proof::{ELEMENT_BYTES, EXTENSION_DEGREE};
use crate::models::wire::packed;

/// ‖r‖ ≤ 2‖r′‖ + √2·‖A‖, so ‖r‖² is at most this many times the fine slots' squared norm.
pub(super) const MULTIPLIER_GROWTH: f64 = 6.0;

/// Slots of a row that are projected together.
pub(super) struct Group {
    pub(super) slots: f64,
    pub(super) threshold: f64,
    /// The most that their Euclidean norm can be, if the proof verifies.
    pub(super) norm: f64,
}

pub(super) struct Commitment {
    pub(super) coefficients: f64,
    pub(super) columns: f64,
    pub(super) queries: f64,
    /// The pairs that are folded, over all rounds, to make one polynomial of its polynomials.
    pub(super) pairs: f64,
    /// Its cap and its openings.
    bytes: f64,
}

pub(super) struct Shape {
    pub(super) fine: Group,
    pub(super) coarse: Group,
    /// A result's entries of the key, and its share of κ.
    pub(super) key_slots: f64,
    /// The bits of a doubled flood.
    pub(super) flood_bits: f64,
    pub(super) table_rounds: f64,
    pub(super) commitments: [Commitment; 2],
    late_bits: f64,
}

impl Shape {
    pub(super) fn of(suite: &LinearParameters) -> Self {
        let (degree, phases, results) = (suite.ring_degree, suite.result_phases, suite.results());
        let share = |total: f64| (total / results).ceil();
        let group = |slots, threshold: f64| Group {
            slots,
            threshold,
            norm: (threshold / suite.projection_gain).sqrt(),
        };
        let trits = share(suite.hidden_bits);
        let entries = trits * (suite.encoded_bits() + 1.0);
        let key_slots = entries + share(suite.verifiable_blinding * degree);
        let quotients = phases + share(suite.output_trits);
        let fine = group(suite.noise_terms() + key_slots, suite.verifiable_fine_threshold);
        let coarse = group(2.0 * degree + quotients, suite.verifiable_coarse_threshold);

        let flood_bits = suite.flood_terms.log2().ceil() + suite.flood_log_width + 1.0;
        let late_bits = bit_len(fine.threshold)
            + bit_len(coarse.threshold)
            + share(suite.range_rows) * suite.verifiable_range_bits;
        // The bits, the share of Q, and the slot that hides the table's last value.
        let others = phases * flood_bits + 3.0 * trits + late_bits + share(degree) + 1.0;
        // L and S for each phase, P and P′, and the key's pieces.
        let forms = 2.0 * phases + 2.0 + (entries / degree).floor() + 2.0;
        let table_columns = 2.0 * suite.projection_rows + quotients + others + forms;
        let table_rounds = results.log2().ceil() + table_columns.log2().ceil();

        let strands = (STRAND_ROUNDS as f64).exp2();
        let pads = 3.0 * table_rounds + suite.verifiable_first_queries;
        let strand_len = ((fine.slots + coarse.slots + others + pads) / strands).ceil();
        let commitments = [
            Commitment::new(
                (strands * strand_len, suite.verifiable_first_cosets),
                (suite.verifiable_first_queries, CAPS[0]),
                results,
                SALT_LEN as f64 + (results + EXTENSION_DEGREE) * ELEMENT_BYTES,
            ),
            Commitment::new(
                (strand_len, suite.verifiable_second_cosets),
                (suite.verifiable_second_queries, CAPS[1]),
                strands - 1.0,
                strands * EXTENSION_DEGREE * ELEMENT_BYTES,
            ),
        ];
        Self { fine, coarse, key_slots, flood_bits, table_rounds, commitments, late_bits }
    }

    pub(super) fn proof_bytes(&self, results: f64) -> f64 {
        let [first, second] = &self.commitments;
        // One round folds in the mask row. It and the strands' have no squares.
        let plain_rounds = 1.0 + STRAND_ROUNDS as f64;
        let values = 3.0 * self.table_rounds + 1.0 + 2.0 * plain_rounds + second.coefficients;
        // Besides the rounds: two caps, the late bits, the table's last value and the folded strand.
        let messages = self.table_rounds + plain_rounds + 5.0;
        first.bytes
            + second.bytes
            + packed(results, self.late_bits)
            + values * EXTENSION_DEGREE * ELEMENT_BYTES
            + messages * NONCE_LEN as f64
    }
}

impl Commitment {
    fn new(
        (coefficients, cosets): (f64, f64),
        (queries, cap): (f64, usize),
        pairs: f64,
        leaf_bytes: f64,
    ) -> Self {
        let columns = cosets * coefficients.log2().ceil().exp2();
        let cap = columns.min(cap as f64);
        let hashes = cap + queries * (columns / cap).log2();
        let bytes = hashes * ROOT_BYTES as f64 + queries * leaf_bytes;
        Self { coefficients, columns, queries, pairs, bytes }
    }
}

pub(super) fn bit_len(value: f64) -> f64 {
    f64::from((value as u64).ilog2() + 1)
}
