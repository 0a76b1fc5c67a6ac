//! The parameters of the tfhe suite.

use oprf_core::prf;
use oprf_core::tfhe::parameters::*;

use crate::error::Error;
use crate::models::lwe::Distribution;
use crate::parameter_spec::ValueDomain::{PowerOfTwo, Real, Whole};
use crate::parameter_spec::parameters;

parameters! {
    /// The PRF's dimensions, and the TFHE parameters that evaluate it. By default, those shipped.
    struct TfheParameters {
        /// The bits that an input is hashed to.
        input_bits: Whole(1, 1 << 16) => prf::INPUT_BITS,
        /// The input code's parity trits. Each adds two bits to an encoded input.
        parity_trits: Whole(1, 1 << 16) => prf::PARITY_TRITS,
        /// The rows of the server's key. Each costs one mod-2 bootstrap.
        hidden_bits: Whole(1, 1 << 16) => prf::HIDDEN_BITS,
        /// The trits of an output. Each costs one mod-3 bootstrap.
        output_trits: Whole(1, 1 << 16) => prf::OUTPUT_TRITS,
        /// n of s0, the LWE secret of requests.
        request_dimension: Whole(1, 1 << 16) => INPUT.dimension(),
        /// The bits of a request's modulus.
        request_log_q: Whole(2, 64) => INPUT.modulus_bits,
        /// Request noise is uniform on 2^this values around zero.
        request_noise_bits: Whole(1, 62) => INPUT_NOISE.count().ilog2(),
        /// The encryptions of 0 that commit a client to s0.
        anchor_rows: Whole(1, 1 << 16) => ANCHOR_ROWS,
        /// Key noise is uniform up to 2^this in magnitude, at each key's own modulus.
        key_noise_log_bound: Whole(1, 61) => KEY_NOISE_BOUND.ilog2(),
        /// k of S1, the GLWE secret of the mod-2 bootstrap.
        mod2_glwe_dimension: Whole(1, 32) => ACCUMULATOR.rank,
        /// N of S1.
        mod2_polynomial_size: PowerOfTwo(16, 1 << 16) => ACCUMULATOR.degree,
        /// The bits of the mod-2 bootstrap key's modulus.
        mod2_log_q: Whole(2, 64) => ACCUMULATOR.modulus_bits,
        /// That key's levels.
        mod2_levels: Whole(1, 32) => MOD2_GADGET.levels,
        /// The bits of each of its digits.
        mod2_base_log: Whole(1, 63) => MOD2_GADGET.base_bits,
        /// n of s1, the LWE secret that the key switch leads to.
        key_switch_dimension: Whole(1, 1 << 16) => SWITCHED.dimension(),
        /// The bits of the key switch's modulus.
        key_switch_log_q: Whole(2, 64) => SWITCHED.modulus_bits,
        /// That key's levels.
        key_switch_levels: Whole(1, 32) => SWITCH_GADGET.levels,
        /// The bits of each of its digits.
        key_switch_base_log: Whole(1, 63) => SWITCH_GADGET.base_bits,
        /// k of S2, the GLWE secret of the mod-3 bootstrap.
        mod3_glwe_dimension: Whole(1, 32) => ACCUMULATOR.rank,
        /// N of S2.
        mod3_polynomial_size: PowerOfTwo(16, 1 << 16) => ACCUMULATOR.degree,
        /// The bits of the mod-3 bootstrap key's modulus.
        mod3_log_q: Whole(2, 64) => ACCUMULATOR.modulus_bits,
        /// That key's levels.
        mod3_levels: Whole(1, 32) => MOD3_GADGET.levels,
        /// The bits of each of its digits.
        mod3_base_log: Whole(1, 63) => MOD3_GADGET.base_bits,
        /// k of S3, the GLWE secret of responses.
        packing_glwe_dimension: Whole(1, 128) => PACKED.rank,
        /// N of S3.
        packing_polynomial_size: PowerOfTwo(16, 1 << 16) => PACKED.degree,
        /// The bits of the packing key's modulus.
        packing_log_q: Whole(2, 64) => PACKED.modulus_bits,
        /// That key's levels.
        packing_levels: Whole(1, 32) => PACKING_GADGET.levels,
        /// The bits of each of its digits.
        packing_base_log: Whole(1, 63) => PACKING_GADGET.base_bits,
        /// The standard deviation of the noise that hides the server's key, as a fraction of q.
        flood_std_dev: Real(1e-18, 0.25) => FLOOD_DEVIATION,
        /// The bits that a response keeps of each coefficient.
        response_bits: Whole(2, 64) => RESPONSE_BITS,
    }
}

/// Encryptions of one secret's bits under the next secret. LWE is the case of degree 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct KeyShape {
    /// What its parameters' names start with.
    prefix: &'static str,
    /// The dimension of the secret that it encrypts.
    pub(super) source: f64,
    pub(super) rank: f64,
    pub(super) degree: f64,
    pub(super) log_q: f64,
    pub(super) levels: f64,
    pub(super) base_log: f64,
}

impl KeyShape {
    /// The coefficients of the secret that it is under.
    pub(super) fn dimension(&self) -> f64 {
        self.rank * self.degree
    }

    /// Its ciphertexts, if it is a key-switching or packing key.
    pub(super) fn switching_rows(&self) -> f64 {
        self.source * self.levels
    }

    /// Its ciphertexts, if it is a bootstrap key.
    pub(super) fn bootstrap_rows(&self) -> f64 {
        self.switching_rows() * (self.rank + 1.0)
    }

    /// The ciphertexts in the public key that goes with a bootstrap key.
    pub(super) fn public_rows(&self) -> f64 {
        self.rank
    }

    /// The noise terms of a bootstrap key and its public key, which a proof bounds together.
    pub(super) fn bootstrap_noise_terms(&self) -> f64 {
        (self.bootstrap_rows() + self.public_rows()) * self.degree
    }
}

impl TfheParameters {
    /// Refuses values that no implementation could have together.
    pub(super) fn check(&self) -> Result<(), Error> {
        for key in [self.mod2(), self.key_switch(), self.mod3(), self.packing()] {
            let prefix = key.prefix;
            let log_q = (&*format!("{prefix}_log_q"), key.log_q);
            let digits = format!("{prefix}_levels * {prefix}_base_log");
            Error::unless_at_most((&digits, key.levels * key.base_log), log_q)?;
            Error::unless_at_most(("key_noise_log_bound", self.key_noise_log_bound), log_q)?;
        }
        Error::unless_at_most(
            ("request_noise_bits", self.request_noise_bits),
            ("request_log_q", self.request_log_q),
        )?;
        Error::unless_at_most(
            ("response_bits", self.response_bits),
            ("packing_log_q", self.packing_log_q),
        )
    }

    pub(super) fn encoded_bits(&self) -> f64 {
        self.input_bits + 2.0 * self.parity_trits
    }

    /// The magnitude of the most negative request noise.
    pub(super) fn request_noise_bound(&self) -> f64 {
        (self.request_noise_bits - 1.0).exp2()
    }

    pub(super) fn request_noise(&self) -> Distribution {
        let bound = self.request_noise_bound() as i64;
        Distribution::Uniform { low: -bound, high: bound - 1 }
    }

    pub(super) fn key_noise(&self) -> Distribution {
        Distribution::TUniform { log_bound: self.key_noise_log_bound as u32 }
    }

    pub(super) fn mod2(&self) -> KeyShape {
        KeyShape {
            prefix: "mod2",
            source: self.request_dimension,
            rank: self.mod2_glwe_dimension,
            degree: self.mod2_polynomial_size,
            log_q: self.mod2_log_q,
            levels: self.mod2_levels,
            base_log: self.mod2_base_log,
        }
    }

    pub(super) fn key_switch(&self) -> KeyShape {
        KeyShape {
            prefix: "key_switch",
            source: self.mod2().dimension(),
            rank: self.key_switch_dimension,
            degree: 1.0,
            log_q: self.key_switch_log_q,
            levels: self.key_switch_levels,
            base_log: self.key_switch_base_log,
        }
    }

    pub(super) fn mod3(&self) -> KeyShape {
        KeyShape {
            prefix: "mod3",
            source: self.key_switch_dimension,
            rank: self.mod3_glwe_dimension,
            degree: self.mod3_polynomial_size,
            log_q: self.mod3_log_q,
            levels: self.mod3_levels,
            base_log: self.mod3_base_log,
        }
    }

    pub(super) fn packing(&self) -> KeyShape {
        KeyShape {
            prefix: "packing",
            source: self.mod3().dimension(),
            rank: self.packing_glwe_dimension,
            degree: self.packing_polynomial_size,
            log_q: self.packing_log_q,
            levels: self.packing_levels,
            base_log: self.packing_base_log,
        }
    }
}
