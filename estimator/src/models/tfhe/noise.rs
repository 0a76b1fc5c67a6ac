//! The variance of the noise after each step of an evaluation, as a fraction of the torus.
//!
//! Like all TFHE noise analysis, this treats masks and their digits as uniform and independent of
//! the noise, and sums of many terms as Gaussian.

use std::ops::RangeInclusive;

use oprf_core::tfhe::parameters::{
    ACCUMULATOR, ACCUMULATOR_WEIGHT, INPUT, INPUT_WEIGHT, SWITCHED, SWITCHED_WEIGHT, Shape,
};
use oprf_zk::{Ligero, NoiseGroup};

use super::digits::DigitCovariance;
use super::parameters::{KeyShape, TfheParameters};

/// Whose key and request the server evaluates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Honesty {
    Honest,
    /// The one that adds the most noise and still passes the built-in proofs.
    Worst,
}

/// The noise of a ciphertext that a bootstrap or a decryption is about to round.
#[derive(Clone, Copy, Debug)]
pub(super) struct Decision {
    pub(super) variance: f64,
    /// The distance from the noise's mean to the nearest wrong answer.
    pub(super) margin: f64,
}

impl Decision {
    pub(super) fn sigmas(&self) -> f64 {
        self.margin.max(0.0) / self.variance.sqrt()
    }
}

#[derive(Clone, Debug)]
pub(super) struct NoiseByStep {
    pub(super) key_rows: f64,
    pub(super) mod2_input: Decision,
    pub(super) mod2_output: f64,
    pub(super) output_code: f64,
    pub(super) mod3_input: Decision,
    pub(super) mod3_output: f64,
    pub(super) flooded: f64,
    pub(super) response: Decision,
}

impl NoiseByStep {
    pub(super) fn new(suite: &TfheParameters, client: Honesty) -> Self {
        let model = Model { client, key_variance: suite.key_noise().variance() };
        let (mod2, switch, mod3) = (suite.mod2(), suite.key_switch(), suite.mod3());

        // Half of a row of the server's key is set. Its random signs turn the noise's mean of −1/2
        // into variance.
        let term = match client {
            Honesty::Honest => suite.request_noise().variance() + 0.25,
            Honesty::Worst => suite.request_noise_bound().powi(2),
        };
        let key_rows = suite.encoded_bits() / 2.0 * term * unit(suite.request_log_q).powi(2);
        let excess = model.excess_weight(mod2.source, INPUT, INPUT_WEIGHT);
        let mod2_input = modulus_switch(key_rows, suite.request_log_q, &mod2, excess, 1.0 / 4.0);
        let (mod2_output, mod2_zero) = model.bootstrap(&mod2, NoiseGroup::Mod2Bootstrap);

        // Two thirds of the output code are not zero.
        let output_code = suite.hidden_bits * 2.0 / 3.0 * mod2_output + mod2_zero;
        let switched = output_code
            + model.key_noise(&switch, switch.switching_rows(), NoiseGroup::KeySwitch)
            + model.accumulator_weight(switch.source) * digit_rounding(&switch);
        let excess = model.excess_weight(mod3.source, SWITCHED, SWITCHED_WEIGHT);
        let mod3_input = modulus_switch(switched, switch.log_q, &mod3, excess, 1.0 / 12.0);
        let (rotated, mod3_zero) = model.bootstrap(&mod3, NoiseGroup::Mod3Bootstrap);

        let mod3_output = rotated + mod3_zero;
        let flooded = mod3_output + suite.flood_std_dev.powi(2);
        let variance = flooded + model.packing(suite);
        let response = Decision { variance, margin: 1.0 / 6.0 };
        Self {
            key_rows,
            mod2_input,
            mod2_output,
            output_code,
            mod3_input,
            mod3_output,
            flooded,
            response,
        }
    }
}

struct Model {
    client: Honesty,
    /// The variance of honest key noise, in integers.
    key_variance: f64,
}

impl Model {
    /// How far a secret's weight is from half its dimension. The proofs' allowance for the shipped
    /// shape is scaled, so that it stays the same number of standard deviations.
    fn excess_weight(&self, dimension: f64, shipped: Shape, allowed: RangeInclusive<usize>) -> f64 {
        let shipped = shipped.dimension() as f64;
        let excess = (*allowed.end() as f64 - shipped / 2.0) * (dimension / shipped).sqrt();
        if self.client == Honesty::Worst { excess.min(dimension / 2.0) } else { 0.0 }
    }

    fn accumulator_weight(&self, dimension: f64) -> f64 {
        dimension / 2.0 + self.excess_weight(dimension, ACCUMULATOR, ACCUMULATOR_WEIGHT)
    }

    /// The noise of `terms` coefficients of a key, each multiplied by a digit.
    fn key_noise(&self, key: &KeyShape, terms: f64, group: NoiseGroup) -> f64 {
        let digits = DigitCovariance::new(key.levels, key.base_log);
        let gain = match self.client {
            Honesty::Honest => digits.mean_variance(),
            Honesty::Worst => digits.worst_variance() * Ligero::noise_slack(group).powi(2),
        };
        terms * gain * self.key_variance * unit(key.log_q).powi(2)
    }

    /// The noise of a bootstrap, and of one fresh encryption of 0 under its public key.
    fn bootstrap(&self, key: &KeyShape, group: NoiseGroup) -> (f64, f64) {
        // An error in the mask reaches the phase once for each set bit of the secret.
        let spread = 1.0 + self.accumulator_weight(key.dimension());

        // The kernel multiplies by X^a − 1 after the external product, which doubles its noise.
        let terms = key.bootstrap_rows() * key.degree;
        let key_noise = 2.0 * self.key_noise(key, terms, group);
        // The accumulator is rounded to its digits at every step, whatever the key bit.
        let rounding = key.source * digit_rounding(key) * spread;
        // A product is large before it is reduced modulo 1, and each layer of the FFT errs by about
        // one unit in the last place of that.
        let product =
            2.0 * terms * DigitCovariance::new(key.levels, key.base_log).mean_variance() / 12.0;
        let floating_point = product * FFT_ERROR * key.degree.log2() * unit(53.0).powi(2) * spread;

        // Binary polynomials multiply the public key's noise. A dishonest key may put its group's
        // whole allowance there, in line with their mean.
        let public_terms = key.public_rows() * key.degree;
        let public_key = match self.client {
            Honesty::Honest => public_terms / 2.0,
            Honesty::Worst => {
                let allowance = key.bootstrap_noise_terms() * Ligero::noise_slack(group).powi(2);
                allowance * (public_terms + 1.0) / 4.0
            }
        };
        let zero = (public_key + spread) * self.key_variance * unit(key.log_q).powi(2);
        (zero + key_noise + rounding + floating_point, zero)
    }

    /// What packing and rounding add. No proof covers the packing key, which is taken as honest.
    fn packing(&self, suite: &TfheParameters) -> f64 {
        let key = suite.packing();
        let results = suite.output_trits.min(key.degree);
        let gain = DigitCovariance::new(key.levels, key.base_log).mean_variance();
        results * key.switching_rows() * gain * self.key_variance * unit(key.log_q).powi(2)
            + self.accumulator_weight(key.source) * digit_rounding(&key)
            + (1.0 + key.dimension() / 2.0) * rounding(key.log_q, suite.response_bits)
    }
}

/// The squared relative error of an external product in `f64`, for each layer of its FFTs, in
/// units of 2^−106. It is fitted to the kernel.
const FFT_ERROR: f64 = 1.0;

/// The centred switch to modulus 2N, before a bootstrap with `key`.
///
/// Centring leaves each rounding error weighted by ±1/2. Ties round up, which shifts the mean by
/// half a unit for each bit of `excess` weight.
fn modulus_switch(variance: f64, log_q: f64, key: &KeyShape, excess: f64, margin: f64) -> Decision {
    let error = rounding(log_q, key.degree.log2() + 1.0);
    let shift = if error > 0.0 { excess * unit(log_q) / 2.0 } else { 0.0 };
    Decision { variance: variance + (1.0 + key.source / 4.0) * error, margin: margin - shift }
}

/// The variance of what a key's digits leave out of one coefficient.
fn digit_rounding(key: &KeyShape) -> f64 {
    unit(key.levels * key.base_log).powi(2) / 12.0
}

/// The variance of rounding a value from one modulus to a smaller one.
fn rounding(from_bits: f64, to_bits: f64) -> f64 {
    (unit(to_bits).powi(2) - unit(from_bits).powi(2)).max(0.0) / 12.0
}

/// One step of a modulus, as a fraction of the torus.
fn unit(bits: f64) -> f64 {
    (-bits).exp2()
}
