//! The paper's two parameter sets.

use crate::parameter_spec::ValueDomain::{PowerOfTwo, Real, Whole};
use crate::parameter_spec::parameters;

parameters! {
    /// The inputs of the paper's scripts, under the names that they have there. By default, the
    /// OPRF's.
    struct PaperParameters {
        /// e, the dimension of the LWE secret.
        lwe_dimension: Whole(1, 1 << 16) => 656.0,
        /// k, the number of polynomials in the GLWE secret.
        glwe_dimension: Whole(1, 64) => 2.0,
        /// N, the number of coefficients in a polynomial.
        polynomial_size: PowerOfTwo(64, 1 << 18) => 512.0,
        /// The standard deviation of LWE noise, as a fraction of Q.
        lwe_modular_std_dev: Real(1e-38, 0.25) => 3.4119201269311964e-5,
        /// The standard deviation of GLWE noise, as a fraction of Q.
        glwe_modular_std_dev: Real(1e-38, 0.25) => 4.053919869756513e-8,
        /// The levels of the bootstrap key.
        pbs_level: Whole(1, 64) => 2.0,
        /// The levels of the key-switching and packing keys.
        ks_level: Whole(1, 64) => 4.0,
        /// The bits of the ciphertext modulus Q.
        log_q: Whole(8, 128) => 32.0,
        /// The bits of an encoded input.
        n_p: Whole(1, 1 << 20) => 256.0,
        /// The trits of an output.
        m: Whole(1, 1 << 20) => 128.0,
        /// The dimension of the commitment to the LWE secret.
        e_com: Whole(1, 1 << 20) => 2048.0,
        /// The standard deviation of that commitment's randomness, in integers.
        sigma_com: Real(0.1, 1e6) => 2.0,
    }
}

impl PaperParameters {
    pub(crate) fn voprf() -> Self {
        Self {
            lwe_dimension: 1017.0,
            glwe_dimension: 1.0,
            polynomial_size: 32768.0,
            lwe_modular_std_dev: 4.60803851108693e-8,
            glwe_modular_std_dev: 1.0 / (1u64 << 62) as f64,
            ks_level: 5.0,
            log_q: 64.0,
            e_com: 4096.0,
            ..Self::default()
        }
    }

    /// The scripts treat GLWE as RLWE of this degree, which they call d.
    pub(super) fn degree(&self) -> f64 {
        self.glwe_dimension * self.polynomial_size
    }

    /// A relative standard deviation, in integers.
    pub(super) fn absolute(&self, std_dev: f64) -> f64 {
        std_dev * self.log_q.exp2()
    }

    /// The norm of the commitment's randomness: the paper's β_com.
    pub(super) fn commitment_norm(&self) -> f64 {
        self.sigma_com * self.e_com.sqrt()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PaperScheme {
    Oprf,
    Voprf,
}
