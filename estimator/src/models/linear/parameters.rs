//! The parameters of the linear suite and of its proof.

use oprf_core::{linear, prf};
use oprf_zk::internal::linear as shape;

use crate::error::Error;
use crate::models::lwe::Distribution;
use crate::parameter_spec::ValueDomain::{PowerOfTwo, Real, Whole};
use crate::parameter_spec::parameters;

parameters! {
    /// The PRF's dimensions, the ring and the noise that evaluate it, and the shape of the proof.
    struct LinearParameters {
        /// The bits that an input is hashed to.
        input_bits: Whole(1, 1 << 16),
        /// The input code's parity trits. Each adds two bits to an encoded input.
        parity_trits: Whole(1, 1 << 16),
        /// The rows of the server's key. Each takes two phases of a response.
        hidden_bits: Whole(1, 1 << 16),
        /// The trits of an output.
        output_trits: Whole(1, 1 << 16),
        /// N: polynomials are modulo X^N + 1.
        ring_degree: PowerOfTwo(16, 1 << 16),
        /// The bits of the modulus q.
        ring_log_q: Whole(4, 64),
        /// Noise is uniform up to 2^this in magnitude.
        key_noise_log_bound: Whole(1, 61),
        /// The phases of one result, and the spacing of an input's bits in a block.
        result_phases: PowerOfTwo(1, 1 << 16),
        /// A multiplier's coefficient is the sum of this many uniform bits, less their mean.
        multiplier_terms: Whole(2, 256),
        /// The flood is the sum of this many uniform integers, less their mean.
        flood_terms: Whole(2, 256),
        /// Each of them is below 2^this.
        flood_log_width: Whole(1, 64),
        /// The bits that a response keeps of each coefficient.
        response_bits: Whole(2, 64),
        /// The witnesses in a row of the proof's matrix.
        row_witnesses: PowerOfTwo(16, 1 << 16),
        /// The columns that are opened: one in each coset of the code. A row has as many pads.
        queries: Whole(1, 1024),
        /// The points of a coset.
        coset_points: PowerOfTwo(16, 1 << 20),
        /// The prover grinds this many bits before each challenge.
        grinding_bits: Whole(1, 64),
        /// The independent repetitions of the merged linear, quadratic and norm test.
        merged_tests: Whole(1, 16),
        /// The rows of the matrix that projects the noise.
        projection_rows: PowerOfTwo(16, 4096),
        /// A projection is taken to multiply a squared norm by at least this.
        projection_gain: Real(1.0, 2048.0),
        /// The threshold on the projection's squared norm, as a multiple of the honest mean.
        threshold_factor: Real(1.0, 1024.0),
        /// The rows of the matrix that bounds the projection and the quotients.
        range_rows: Whole(1, 4096),
        /// The mask of its answer is uniform up to 2^this in magnitude.
        range_log_mask: Whole(2, 62),
        /// The prover restarts if the answer comes within 2^this of the mask's bound.
        range_log_slack: Whole(1, 61),
    }
}

impl LinearParameters {
    /// The suite that `oprf-core` and `oprf-zk` implement.
    pub(crate) fn shipped() -> Self {
        let mut suite = Self {
            input_bits: prf::INPUT_BITS as f64,
            parity_trits: prf::PARITY_TRITS as f64,
            hidden_bits: prf::HIDDEN_BITS as f64,
            output_trits: prf::OUTPUT_TRITS as f64,
            ring_degree: linear::DEGREE as f64,
            ring_log_q: linear::MODULUS_BITS.into(),
            key_noise_log_bound: linear::KEY_NOISE_BOUND.ilog2().into(),
            result_phases: linear::PHASES as f64,
            multiplier_terms: linear::MULTIPLIER_BITS.into(),
            flood_terms: linear::FLOOD_TERMS as f64,
            flood_log_width: linear::FLOOD_TERM_BITS.into(),
            response_bits: linear::RESPONSE_BITS.into(),
            row_witnesses: shape::WIDTH as f64,
            queries: shape::COSETS as f64,
            coset_points: shape::COSET_LEN as f64,
            grinding_bits: shape::GRINDING_BITS.into(),
            merged_tests: shape::TESTS as f64,
            projection_rows: shape::PROJECTION_LEN as f64,
            projection_gain: shape::PROJECTION_GAIN as f64,
            threshold_factor: 1.0,
            range_rows: shape::RANGE_LEN as f64,
            range_log_mask: (shape::RANGE_MASK_BOUND as f64).log2(),
            range_log_slack: (shape::RANGE_SLACK as f64).log2(),
        };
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

    /// A request's ciphertexts: those that hold the encoded input, and a public key.
    pub(super) fn blocks(&self) -> f64 {
        let encoded_bits = self.input_bits + 2.0 * self.parity_trits;
        (encoded_bits * self.result_phases / self.ring_degree).ceil() + 1.0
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
}
