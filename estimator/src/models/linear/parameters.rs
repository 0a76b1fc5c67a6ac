//! The parameters of the linear suite and of its proofs.

use oprf_core::{linear, prf};
use oprf_zk::{linear_proof as shape, response_proof};

use crate::error::Error;
use crate::models::lwe::Distribution;
use crate::models::wire::packed;
use crate::parameter_spec::ValueDomain::{PowerOfTwo, Real, Whole};
use crate::parameter_spec::parameters;

parameters! {
    /// The PRF's dimensions, the ring and the noise that evaluate it, and the shapes of the proofs.
    struct LinearParameters {
        /// The bits that an input is hashed to.
        input_bits: Whole(1, 1 << 16) => prf::INPUT_BITS,
        /// The input code's parity trits. Each adds two bits to an encoded input.
        parity_trits: Whole(1, 1 << 16) => prf::PARITY_TRITS,
        /// The rows of the server's key. Each takes two phases of a response.
        hidden_bits: Whole(1, 1 << 16) => prf::HIDDEN_BITS,
        /// The trits of an output.
        output_trits: Whole(1, 1 << 16) => prf::OUTPUT_TRITS,
        /// N: polynomials are modulo X^N + 1.
        ring_degree: PowerOfTwo(16, 1 << 16) => linear::DEGREE,
        /// The bits of the modulus q.
        ring_log_q: Whole(4, 64) => linear::MODULUS_BITS,
        /// Noise is uniform up to 2^this in magnitude.
        key_noise_log_bound: Whole(1, 61) => linear::KEY_NOISE_BOUND.ilog2(),
        /// The phases of one result, and the spacing of an input's bits in a block.
        result_phases: PowerOfTwo(1, 1 << 16) => linear::PHASES,
        /// A multiplier's coefficient is the sum of this many uniform bits, less their mean.
        multiplier_terms: Whole(2, 256) => linear::MULTIPLIER_BITS,
        /// The flood is the sum of this many uniform integers, less their mean.
        flood_terms: Whole(2, 256) => linear::FLOOD_TERMS,
        /// Each of them is below 2^this.
        flood_log_width: Whole(1, 64) => linear::FLOOD_TERM_BITS,
        /// The bits that a response keeps of each coefficient.
        response_bits: Whole(2, 64) => linear::RESPONSE_BITS,
        /// The witnesses in a row of the proof's matrix.
        row_witnesses: PowerOfTwo(16, 1 << 16) => shape::WIDTH,
        /// The columns that are opened: one in each coset of the code. A row has as many pads.
        queries: Whole(1, 1024) => shape::COSETS,
        /// The points of a coset.
        coset_points: PowerOfTwo(16, 1 << 20) => shape::COSET_LEN,
        /// The prover grinds this many bits before each challenge.
        grinding_bits: Whole(1, 64) => shape::GRINDING_BITS,
        /// The independent repetitions of the merged linear, quadratic and norm test.
        merged_tests: Whole(1, 16) => shape::TESTS,
        /// The rows of the matrix that projects the noise.
        projection_rows: PowerOfTwo(16, 4096) => shape::PROJECTION_LEN,
        /// A projection is taken to multiply a squared norm by at least this.
        projection_gain: Real(1.0, 2048.0) => shape::PROJECTION_GAIN,
        /// The threshold on the projection's squared norm, as a multiple of the honest mean.
        threshold_factor: Real(1.0, 1024.0) => 1.0,
        /// The rows of the matrix that bounds the projection and the quotients.
        range_rows: Whole(1, 4096) => shape::RANGE_LEN,
        /// The mask of its answer is uniform up to 2^this in magnitude.
        range_log_mask: Whole(2, 62) => (shape::RANGE_MASK_BOUND as f64).log2(),
        /// The prover restarts if the answer comes within 2^this of the mask's bound.
        range_log_slack: Whole(1, 61) => (shape::RANGE_SLACK as f64).log2(),
        /// The bits that a verifiable response keeps of each coefficient.
        verifiable_bits: Whole(2, 64) => linear::VERIFIABLE_BITS,
        /// The binary polynomials that hide a tag's key in its commitment.
        verifiable_blinding: Whole(2, 64) => response_proof::BLINDING_POLYNOMIALS,
        /// The server's proof bounds the squared norm of a result's projected multipliers and key by this.
        verifiable_fine_threshold: Whole(1, 1 << 48) => response_proof::THRESHOLDS[0],
        /// The same for its rounding errors and quotients.
        verifiable_coarse_threshold: Whole(1, 1 << 48) => response_proof::THRESHOLDS[1],
        /// The bits that each entry of the projection of those projections must fit.
        verifiable_range_bits: Whole(2, 62) => response_proof::RANGE_BITS,
        /// The columns of the proof's first commitment, over the least power of two that holds a row.
        verifiable_first_cosets: PowerOfTwo(2, 1024) =>
            response_proof::COLUMNS[0] / response_proof::ROW_LEN.next_power_of_two(),
        /// Its opened columns.
        verifiable_first_queries: Whole(1, 1024) => response_proof::QUERIES[0],
        /// The columns of the second commitment, over the least power of two that holds a strand.
        verifiable_second_cosets: PowerOfTwo(2, 1024) => response_proof::COLUMNS[1]
            / (response_proof::ROW_LEN / response_proof::STRANDS).next_power_of_two(),
        /// Its opened columns.
        verifiable_second_queries: Whole(1, 1024) => response_proof::QUERIES[1],
        /// The server grinds this many bits before each choice of columns.
        verifiable_query_grinding_bits: Whole(1, 64) => response_proof::QUERY_GRINDING_BITS,
        /// It grinds this many before any other challenge.
        verifiable_grinding_bits: Whole(1, 64) => response_proof::GRINDING_BITS,
    }
}

impl LinearParameters {
    /// The suite that `oprf-core` and `oprf-zk` implement. Its threshold depends on the rest.
    pub(crate) fn shipped() -> Self {
        let mut suite = Self::default();
        suite.threshold_factor = shape::THRESHOLD as f64 / suite.honest_projection();
        suite
    }

    /// Refuses values that no implementation could have together.
    pub(super) fn check(&self) -> Result<(), Error> {
        let log_q = ("ring_log_q", self.ring_log_q);
        Error::unless_at_most(("key_noise_log_bound", self.key_noise_log_bound), log_q)?;
        Error::unless_at_most(("flood_log_width", self.flood_log_width), log_q)?;
        Error::unless_at_most(("response_bits", self.response_bits), log_q)?;
        Error::unless_at_most(
            ("result_phases", self.result_phases),
            ("ring_degree", self.ring_degree),
        )?;
        Error::unless_at_most(
            ("row_witnesses + queries", self.row_witnesses + self.queries),
            ("coset_points", self.coset_points),
        )?;
        Error::unless_at_most(
            ("range_log_slack + 1", self.range_log_slack + 1.0),
            ("range_log_mask", self.range_log_mask),
        )
    }

    pub(super) fn modulus(&self) -> f64 {
        self.ring_log_q.exp2()
    }

    pub(super) fn key_noise(&self) -> Distribution {
        Distribution::TUniform { log_bound: self.key_noise_log_bound as u32 }
    }

    pub(super) fn encoded_bits(&self) -> f64 {
        self.input_bits + 2.0 * self.parity_trits
    }

    /// A request's ciphertexts: those that hold the encoded input, and a public key.
    pub(super) fn blocks(&self) -> f64 {
        (self.encoded_bits() * self.result_phases / self.ring_degree).ceil() + 1.0
    }

    /// The coefficients of a request's bodies, each with its noise term.
    pub(super) fn noise_terms(&self) -> f64 {
        self.blocks() * self.ring_degree
    }

    /// The mean squared norm of an honest client's projected noise. Half of the projection matrix's
    /// entries are ±1, and the rest 0.
    pub(super) fn honest_projection(&self) -> f64 {
        self.projection_rows / 2.0 * self.noise_terms() * self.key_noise().variance()
    }

    /// The bits that a client decrypts: two for each padded trit.
    pub(super) fn phases(&self) -> f64 {
        2.0 * self.hidden_bits
    }

    /// A response's ciphertexts.
    pub(super) fn results(&self) -> f64 {
        (self.phases() / self.result_phases).ceil()
    }

    /// The bytes of one input's results, at this many bits for each coefficient, and of G_out·ρ.
    pub(super) fn reply_bytes(&self, bits: f64) -> f64 {
        let coefficients = self.results() * self.ring_degree + self.phases();
        packed(coefficients, bits) + packed(self.output_trits, 2.0)
    }
}
