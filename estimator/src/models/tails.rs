//! Tail bounds. Probabilities are base-2 logarithms, so that none underflows.

use std::f64::consts::{LN_2, LOG2_E, TAU};

/// log2(2^a + 2^b).
pub(super) fn add(a: f64, b: f64) -> f64 {
    let (low, high) = (a.min(b), a.max(b));
    if high.is_infinite() { high } else { high + (low - high).exp2().ln_1p() * LOG2_E }
}

/// The logarithm of a sum of probabilities, from the logarithm of each.
pub(super) fn log2_sum(terms: impl IntoIterator<Item = f64>) -> f64 {
    terms.into_iter().reduce(add).unwrap_or(f64::NEG_INFINITY)
}

/// The least value of a function that falls and then rises between `low` and `high`.
pub(super) fn least(mut low: f64, mut high: f64, function: impl Fn(f64) -> f64) -> f64 {
    while high - low > 1e-2 {
        let third = (high - low) / 3.0;
        if function(low + third) < function(high - third) {
            high -= third;
        } else {
            low += third;
        }
    }
    function(low)
}

/// ln E[exp(X)], for X uniform on an interval of this width around zero.
pub(super) fn uniform_log_mgf(width: f64) -> f64 {
    width / 2.0 + (-(-width).exp_m1() / width).ln()
}

/// P(χ² > `value`), for an even number of `degrees` of freedom: a Poisson variable's lower tail.
pub(super) fn chi_squared_tail_log2(degrees: f64, value: f64) -> f64 {
    let mean = value / 2.0;
    let term = |k: f64| (k * mean.ln() - mean - libm::lgamma(k + 1.0)) / LN_2;
    log2_sum((0..degrees as u32 / 2).map(f64::from).map(term)).min(0.0)
}

/// The mean of a probability that depends on a standard Gaussian.
pub(super) fn over_gaussian(probability_log2: impl Fn(f64) -> f64) -> f64 {
    const STEP: f64 = 0.5;
    let weight = |x: f64| (STEP / TAU.sqrt()).log2() - x * x / 2.0 / LN_2;
    let points = (-16..=80).map(|index| f64::from(index) * STEP);
    log2_sum(points.map(|x| weight(x) + probability_log2(x))).min(0.0)
}

/// How often `rows` sums of a vector's entries, each taken with 0 (half the time) or ±1, have a
/// squared norm below `gain` times the vector's. The bound holds for every vector.
pub(super) fn projection_log2(rows: f64, gain: f64) -> f64 {
    let exponent = |lambda: f64| lambda * gain + rows * worst_row_mgf(lambda).ln();
    (least(-8.0, 6.0, |log| exponent(log.exp2())) / LN_2).min(0.0)
}

/// Bounds E[exp(−λ·u²)] for one such sum u of a unit vector e.
///
/// With g a standard Gaussian, that mean is E[Π cos²(g·e_j·√(λ/2))]. Hölder's inequality, with the
/// exponents p = 1/e_j², bounds it by the worst vector of p equal entries, for a real p of 1 or
/// more.
fn worst_row_mgf(lambda: f64) -> f64 {
    const STEP: f64 = 0.04;
    let equal_entries = |p: f64| {
        let frequency = (lambda / 2.0 / p).sqrt();
        let density = |g: f64| (-g * g / 2.0).exp() * (g * frequency).cos().abs().powf(2.0 * p);
        let half: f64 = (0..160).map(|index| density((f64::from(index) + 0.5) * STEP)).sum();
        2.0 * half * STEP / TAU.sqrt()
    };
    let gaussian_limit = (1.0 + lambda).sqrt().recip();
    (0..40).map(|index| equal_entries(1.1f64.powi(index))).fold(gaussian_limit, f64::max)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chi_squared_tails_match_the_table() {
        for (degrees, value, tail) in
            [(2.0, 5.991, 0.05), (10.0, 23.209, 0.01), (100.0, 149.449, 0.001)]
        {
            assert!((chi_squared_tail_log2(degrees, value) - f64::log2(tail)).abs() < 1e-3);
        }
    }

    #[test]
    fn the_projection_bound_is_just_above_the_exact_tails_of_one_entry_and_of_many() {
        for gain in [20, 28, 30, 60, 100] {
            let log_factorial = |n: u32| libm::lgamma(f64::from(n + 1)) / LN_2;
            let ways = |k| log_factorial(256) - log_factorial(k) - log_factorial(256 - k);
            let binomial = log2_sum((0..=gain).map(ways)) - 256.0;
            // Many equal entries give half a χ², whose lower tail is a Poisson variable's upper one.
            let mean = f64::from(gain);
            let poisson = |k| f64::from(k) * mean.log2() - mean / LN_2 - log_factorial(k);
            let exact = binomial.max(log2_sum((128..512).map(poisson)));
            let bound = projection_log2(256.0, gain.into());
            assert!((exact..exact + 6.0).contains(&bound), "{gain}: {exact}, {bound}");
        }
    }
}
