//! Failure probabilities from measured noise. Variances are on the torus.
//!
//! An external product or a tensor product multiplies two noises. Such a product has far heavier
//! tails than a Gaussian of its variance, so it is kept apart.

use std::f64::consts::{LOG2_E, TAU};

use oprf_transcipher::internal::{LweSample, Switched, Toolkit, small_key};
use oprf_transcipher::{Ciphertext, SecretKey};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// A sum of independent noises.
#[derive(Clone, Debug, Default)]
pub(crate) struct Noise {
    pub(crate) gaussian: f64,
    /// The variance of each product of two Gaussians.
    pub(crate) products: Vec<f64>,
}

impl Noise {
    pub(crate) fn gaussian(variance: f64) -> Self {
        Self { gaussian: variance, products: Vec::new() }
    }

    /// The noise of vertical packing after `digits` digits of four bits, all counted as products.
    /// Each selector but the first gives one at each of two levels, weighted by how often its bit
    /// changes between neighbouring values (its jumps).
    pub(crate) fn packed(variance: f64, digits: usize) -> Self {
        let jumps = &[3.0, 3.0, 1.0, 1.0].repeat(digits)[1..];
        let unit = variance / (2.0 * jumps.iter().sum::<f64>());
        Self { gaussian: 0.0, products: jumps.iter().flat_map(|jumps| [jumps * unit; 2]).collect() }
    }

    pub(crate) fn plus(mut self, variance: f64) -> Self {
        self.gaussian += variance;
        self
    }

    /// The chance that its magnitude passes `margin`, by the saddle-point approximation.
    pub(crate) fn tail(&self, margin: f64) -> f64 {
        let sum = |term: &dyn Fn(f64) -> f64| self.products.iter().map(|&v| term(v)).sum::<f64>();
        let largest = self.products.iter().copied().fold(0.0, f64::max);
        let (mut low, mut high) = (0.0, (margin / self.gaussian).min(largest.powf(-0.5)));
        for _ in 0..60 {
            let t = f64::midpoint(low, high);
            let slope = self.gaussian * t + sum(&|v| v * t / (1.0 - v * t * t));
            *(if slope < margin { &mut low } else { &mut high }) = t;
        }
        let (t, square) = (low, low * low);
        let cumulant = (self.gaussian * square - sum(&|v| (1.0 - v * square).ln())) / 2.0;
        let curve = self.gaussian + sum(&|v| v * (1.0 + v * square) / (1.0 - v * square).powi(2));
        2.0 * ((cumulant - t * margin) * LOG2_E).exp2() / (t * (TAU * curve).sqrt())
    }
}

/// Checks that `values` decrypt to `expected`, and gives the variance of their noise.
pub(crate) fn variance(secret: &SecretKey, values: &[Ciphertext], expected: &[u8]) -> f64 {
    assert_eq!(values.len(), expected.len());
    let key = secret.tfhe_key();
    mean_square(values.iter().zip(expected).map(|(value, &expected)| {
        assert_eq!(secret.decrypt_value(value).ok(), Some(expected.into()));
        phase(value.as_words(), &key).wrapping_sub(u64::from(expected) * value.encoding().unit())
    }))
}

/// What a table key's key switch and modulus switch add to `count` random ciphertexts.
pub(crate) fn switch_variance(
    secret: &SecretKey,
    toolkit: Toolkit<'_>,
    stride: usize,
    count: usize,
) -> f64 {
    let (large, mut rng) = (secret.tfhe_key(), StdRng::seed_from_u64(1));
    let small: Vec<u64> = small_key(secret).iter().map(|&bit| bit.into()).collect();
    let sample = |_| LweSample((0..=Ciphertext::DIMENSION).map(|_| rng.random()).collect());
    let samples: Vec<_> = (0..count).map(sample).collect();
    let switched = samples.chunks(256).flat_map(|batch| toolkit.bootstrapper.switch(batch, stride));
    mean_square(switched.zip(&samples).map(|(Switched { mask, body }, sample)| {
        let words: Vec<_> = mask.iter().chain([&body]).map(|&a| u64::from(a) << 52).collect();
        let centre = phase(&words, &small).wrapping_add((stride as u64) << 51);
        centre.wrapping_sub(phase(&sample.0, &large))
    }))
}

pub(crate) fn phase(words: &[u64], key: &[u64]) -> u64 {
    let (body, mask) = words.split_last().expect("a ciphertext has a body");
    mask.iter().zip(key).fold(*body, |sum, (a, s)| sum.wrapping_sub(a * s))
}

pub(crate) fn mean_square(errors: impl Iterator<Item = u64>) -> f64 {
    let squares = Vec::from_iter(errors.map(|error| (error as i64 as f64 / 64f64.exp2()).powi(2)));
    squares.iter().sum::<f64>() / squares.len() as f64
}
