//! How far a response's masks are from uniform ones that are independent of its phases.
//!
//! `docs/spec/linear-suite.md` has the argument, and names its parts as this code does. Each step is
//! an upper bound in closed form, and sums and chances are base-2 logarithms.

use std::f64::consts::{FRAC_PI_2, LOG2_E, PI};

use super::parameters::LinearParameters;
use crate::models::TARGET_BITS;
use crate::models::tails::{add, log2_sum};

/// The client takes the best of 2^this seeds for its masks.
const SEEDS_LOG2: f64 = TARGET_BITS;
/// Every θ between 0 and 1 gives a bound, and the least of these counts.
const THETAS: [f64; 7] = [0.125, 0.25, 0.5, 0.75, 0.875, 0.9375, 0.984375];
/// The magnitudes in one shell of frequencies differ by less than this factor.
const SHELL_RATIO: f64 = 1.125;

/// The statistical distance for one input: ½·√(Σ |Φ(τ)|²·S(τ)) for each of its results.
pub(super) fn distance_log2(suite: &LinearParameters) -> f64 {
    let (shells, sums, phases) = (shells(suite), Sums::new(suite), suite.result_phases);
    let most = add(0.0, sums.at(0.0));
    let table = shells.iter().map(|shell| sums.at(shell.last));
    let table: Vec<f64> = table.take_while(|&sum| sum < most).collect();

    // Group τ by the shells of its largest entry and of its second largest.
    let mut total = f64::NEG_INFINITY;
    for (index, largest) in shells.iter().enumerate() {
        for second in &shells[..=index] {
            let norm = largest.last + (phases - 1.0) * second.last;
            let sum = table.get(shells.partition_point(|shell| shell.last < norm));
            let others = (phases - 2.0).max(0.0) * second.mass_so_far;
            total = add(total, largest.mass + second.mass + others + sum.unwrap_or(&most));
        }
    }
    let places = 2.0 * phases.log2();
    (suite.results().log2() + (places + total) / 2.0 - 1.0).min(0.0)
}

/// A run of magnitudes of one entry of τ.
struct Shell {
    last: f64,
    /// Bounds the sum of one flood's squared transform over the run, with both signs.
    mass: f64,
    mass_so_far: f64,
}

fn shells(suite: &LinearParameters) -> Vec<Shell> {
    let (modulus, width) = (suite.modulus(), suite.flood_log_width.exp2());
    let mut shells = vec![Shell { last: 0.0, mass: 0.0, mass_so_far: 0.0 }];
    let (mut first, mut mass_so_far) = (1.0, 0.0);
    while first <= modulus / 2.0 {
        let next = (first * SHELL_RATIO).ceil();
        // This bounds a term's transform and falls with the angle, so it holds for the whole shell.
        let angle = PI * first / modulus;
        let term = (width * angle).min(FRAC_PI_2).sin() / (width * angle.sin());
        let mass = (2.0 * (next - first)).log2() + 2.0 * suite.flood_terms * term.log2();
        mass_so_far = add(mass_so_far, mass);
        shells.push(Shell { last: next - 1.0, mass, mass_so_far });
        first = next;
    }
    shells
}

/// Bounds S(τ), the sum over the mask's frequencies w other than 0.
struct Sums<'a> {
    suite: &'a LinearParameters,
    /// For each level m from 1 and each θ, the mean of one coefficient's envelopes in all blocks.
    multipliers: Vec<[f64; THETAS.len()]>,
}

impl<'a> Sums<'a> {
    fn new(suite: &'a LinearParameters) -> Self {
        let (free, fixed) = decays(suite);
        // Under a fixed parity the envelope has the period ½, so twice the frequency counts.
        let mean = |level: f64, theta: f64| {
            gaussian_mean(theta * free, level)
                + (suite.blocks() - 1.0) * gaussian_mean(theta * fixed / 4.0, level - 1.0)
        };
        let levels = (1..=suite.ring_log_q as u32).map(f64::from);
        Self { suite, multipliers: levels.map(|m| THETAS.map(|theta| mean(m, theta))).collect() }
    }

    /// The bound for every τ whose entries' magnitudes sum to at most `norm`.
    fn at(&self, norm: f64) -> f64 {
        let suite = self.suite;
        let (degree, shift, (free, _)) = (suite.ring_degree, norm / suite.modulus(), decays(suite));
        let energy = free * (shift * suite.verified_noise_norm()).powi(2) * LOG2_E;
        let best = |sum: &dyn Fn(usize) -> f64| {
            let each = |(index, theta): (usize, &f64)| theta / (1.0 - theta) * energy + sum(index);
            SEEDS_LOG2 + THETAS.iter().enumerate().map(each).fold(f64::INFINITY, f64::min)
        };

        // Where 2w = 0, by the period of w's coefficients.
        let at_half = noise_near_half(shift);
        let halves = (0..=degree.log2() as u32).map(|log| {
            let period = f64::from(log).exp2();
            let orbit = at_half * degree / period;
            let dimension = (period / 2.0).floor() + 1.0;
            let mean = |index: usize| ((-THETAS[index] * free / 4.0).exp().ln_1p() * LOG2_E) - 1.0;
            let last_block = best(&|index| dimension * mean(index)).min(0.0);
            period.log2() + orbit + period * add(0.0, orbit) + last_block
        });
        // The N ideals between two levels each give at most what one of those levels does.
        let others = self.multipliers.windows(2).zip(1u32..).map(|(means, level)| {
            let [low, high] = [level, level + 1].map(|m| noise_sum(suite, m.into(), shift));
            let each = |index: usize| f64::max(low + means[0][index], high + means[1][index]);
            degree.log2() + best(&|index| degree * each(index))
        });
        log2_sum(halves.chain(others))
    }
}

/// The a for which a multiplier's squared transform is at most exp(−a·x²). For a free coefficient x
/// is the distance from an integer, and under a fixed parity that from a multiple of ½.
fn decays(suite: &LinearParameters) -> (f64, f64) {
    let free = suite.multiplier_terms * PI * PI;
    (free, (free - 32.0).max(0.0))
}

/// Bounds the mean of exp(−`decay`·x²), for x the distance from an integer, over the multiples of
/// 2^−`level`, however they are shifted.
fn gaussian_mean(decay: f64, level: f64) -> f64 {
    // Σ exp(−c·j²) over the integers is below a geometric series, and so is its Poisson dual.
    let series = |c: f64| 1.0 - 2.0 * (-c).exp() / (-3.0 * c).exp_m1();
    let c = decay / (2.0 * level).exp2();
    (series(c).min((PI / c).sqrt() * series(PI * PI / c)).log2() - level).min(0.0)
}

/// Bounds the sum of key noise's squared transform over such multiples, each moved by up to `shift`.
///
/// Unmoved, the mean is at most the chance of a collision modulo 2^`level`, by Parseval. The
/// transform's slope is at most 2π times the deviation.
fn noise_sum(suite: &LinearParameters, level: f64, shift: f64) -> f64 {
    let unmoved = (-level.min(suite.key_noise_log_bound + 1.0) / 2.0).exp2();
    let moved = unmoved + 2.0 * PI * suite.key_noise().variance().sqrt() * shift;
    level + 2.0 * moved.min(1.0).log2()
}

/// Bounds key noise's squared transform within `shift` of ½. Both of its summands, a bit and a
/// uniform integer, have uniform parity, so each vanishes there.
fn noise_near_half(shift: f64) -> f64 {
    let angle = (PI * shift).min(1.0);
    2.0 * (angle.sin() * angle.tan()).min(1.0).log2()
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    /// The squared Fourier transform of these values and their weights, by its definition.
    fn power(weights: &[(f64, f64)], x: f64) -> f64 {
        let sum = |wave: fn(f64) -> f64| -> f64 {
            weights.iter().map(|(value, weight)| weight * wave(TAU * x * value)).sum()
        };
        (sum(f64::cos).powi(2) + sum(f64::sin).powi(2)) / sum(|_| 1.0).powi(2)
    }

    fn grid(level: i32) -> impl Iterator<Item = f64> {
        (0..1 << level).map(move |index| f64::from(index) / 2f64.powi(level))
    }

    #[track_caller]
    fn assert_bounds(bound_log2: f64, exact: f64, slack_bits: f64) {
        let gap = bound_log2 - exact.log2();
        assert!((-1e-6..=slack_bits).contains(&gap), "2^{bound_log2} against {exact}");
    }

    #[test]
    fn the_gaussians_bound_the_multipliers_transforms() {
        let (free, fixed) = decays(&LinearParameters::shipped());
        let mut all: Vec<(f64, f64)> = (0..=16).map(|sum| (f64::from(sum), 0.0)).collect();
        (0..=u16::MAX).for_each(|word| all[word.count_ones() as usize].1 += 1.0);
        let [even, odd] =
            [0, 1].map(|parity| Vec::from_iter(all[parity..].iter().copied().step_by(2)));
        for (weights, decay, period) in [(&all, free, 1.0), (&even, fixed, 0.5), (&odd, fixed, 0.5)]
        {
            for x in grid(10) {
                let distance = x - (x / period).round() * period;
                assert!(power(weights, x) <= (-decay * distance * distance).exp() + 1e-15, "{x}");
            }
            for level in 1..10 {
                let mean = grid(level).map(|x| power(weights, x)).sum::<f64>() / 2f64.powi(level);
                let bound =
                    gaussian_mean(decay * period * period, f64::from(level) + period.log2());
                assert_bounds(bound, mean, 0.2);
            }
        }
    }

    #[test]
    fn the_bounds_on_key_noise_hold_for_the_real_sampler() {
        let suite = LinearParameters::shipped();
        let noise =
            Vec::from_iter((0..=255).map(|byte| (oprf_kernel::key_noise(byte) as f64, 1.0)));
        for shift in [1e-5, 1e-3, 1e-2] {
            let worst = |x: f64| {
                (-4..=4)
                    .map(|step| power(&noise, x + shift * f64::from(step) / 4.0))
                    .fold(0.0, f64::max)
            };
            assert_bounds(noise_near_half(shift), worst(0.5), 0.2);
            for level in 1..7 {
                let bound = noise_sum(&suite, level.into(), shift);
                assert_bounds(bound, grid(level).map(worst).sum(), 0.1 + 340.0 * shift);
            }
        }
    }

    #[test]
    fn each_shell_bounds_the_floods_transform_summed_over_it() {
        let suite = LinearParameters {
            ring_log_q: 11.0,
            flood_log_width: 5.0,
            ..LinearParameters::shipped()
        };
        let term = Vec::from_iter((0..32).map(|value| (f64::from(value), 1.0)));
        let shells = shells(&suite);
        let mut exact = vec![0.0; shells.len()];
        for frequency in (-1023..=1024).map(f64::from) {
            let shell = shells.partition_point(|shell| shell.last < frequency.abs());
            exact[shell] += power(&term, frequency / 2048.0).powi(16);
        }
        assert_bounds(shells.last().unwrap().mass_so_far, exact.iter().sum(), 0.1);
        shells
            .iter()
            .zip(exact)
            .for_each(|(shell, exact)| assert_bounds(shell.mass, exact, f64::INFINITY));
    }
}
