//! Step 7: Gaussian noise that drowns what the bootstrap's noise says about the server's key.
//!
//! A sample is Σ 4^i·x_i over 21 draws from one narrow discrete Gaussian. Each partial sum is wide
//! enough to smooth the gaps of the next term (σ/√17 = 2.40, against a smoothing deviation of 2.38
//! for ε = 2^-160), so the sum is a discrete Gaussian on all the integers. A scaled `f64` would
//! give neither constant time nor a bound on how evenly it covers the low bits.

use std::sync::LazyLock;

use chacha20::ChaCha20Rng;
use oprf_core::Seed;
use oprf_core::tfhe::parameters::ACCUMULATOR;
use rand_core::{Rng, SeedableRng};

use super::extraction::EXTRACTED_LEN;

const DRAWS: usize = 21;
const RADIX: i64 = 4;
/// x has the weight (1 - 1/DECAY)^(x²): a deviation of 9.912, which makes the sum's 0.009997·2^50.
const DECAY: u128 = 197;
/// The weight of 0, chosen so that all weights together nearly fill 128 bits.
const PEAK: u128 = 5 << 121;

/// Running totals of the weights, from the least x to the greatest. Each is off by at most `DECAY`,
/// so a draw is within statistical distance 2^-112 of its Gaussian.
static TOTALS: LazyLock<Vec<u128>> = LazyLock::new(|| {
    let by_exponent =
        std::iter::successors(Some(PEAK), |weight| Some(weight - weight.div_ceil(DECAY)));
    let positive: Vec<u128> = (0_usize..)
        .zip(by_exponent.take_while(|&weight| weight > 0))
        .filter_map(|(exponent, weight)| (exponent.isqrt().pow(2) == exponent).then_some(weight))
        .collect();
    let weights = positive.iter().rev().chain(&positive[1..]);
    weights
        .scan(0, |total, weight| {
            *total += weight;
            Some(*total)
        })
        .collect()
});

/// Adds a sample to the body of each extracted ciphertext.
pub(crate) fn add(ciphertexts: &mut [u64], coins: &Seed) {
    let mut rng = ChaCha20Rng::from_seed(coins.0);
    for ciphertext in ciphertexts.chunks_mut(EXTRACTED_LEN) {
        let body = &mut ciphertext[ACCUMULATOR.dimension()];
        *body =
            body.wrapping_add_signed(sample(&mut rng) << (u64::BITS - ACCUMULATOR.modulus_bits));
    }
}

fn sample(rng: &mut impl Rng) -> i64 {
    (0..DRAWS).fold(0, |sum, _| RADIX * sum + draw(rng))
}

/// Reads the whole table whatever the result. A rejected point is independent of the one kept.
fn draw(rng: &mut impl Rng) -> i64 {
    let totals = TOTALS.as_slice();
    let point = loop {
        let point = u128::from(rng.next_u64()) << 64 | u128::from(rng.next_u64());
        if point < totals[totals.len() - 1] {
            break point;
        }
    };
    // The borrow out of point - total, without a comparison that could become a branch.
    let is_below =
        |total: u128| ((!point & total) | (!(point ^ total) & point.wrapping_sub(total))) >> 127;
    let above: i64 = totals.iter().map(|&total| is_below(total) as i64).sum();
    totals.len().div_ceil(2) as i64 - above
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use oprf_core::tfhe::parameters::FLOOD_DEVIATION;

    use super::*;

    const SAMPLES: usize = 40_000;
    const DEVIATION: f64 = FLOOD_DEVIATION * (1_u64 << ACCUMULATOR.modulus_bits) as f64;

    static FLOOD: LazyLock<Vec<i64>> = LazyLock::new(|| {
        let mut rng = ChaCha20Rng::from_seed([7; 32]);
        (0..SAMPLES).map(|_| sample(&mut rng)).collect()
    });

    fn density(x: f64) -> f64 {
        (-x * x / 2.0).exp() / (2.0 * PI).sqrt()
    }

    /// Pearson's test, at about five standard deviations.
    fn fits(bins: impl Iterator<Item = usize>, probabilities: &[f64]) -> bool {
        let mut counts = vec![0.0; probabilities.len()];
        bins.for_each(|bin| counts[bin] += 1.0);
        let total: f64 = counts.iter().sum();
        let statistic: f64 = counts
            .iter()
            .zip(probabilities)
            .map(|(count, p)| (count - total * p).powi(2) / (total * p))
            .sum();
        statistic < counts.len() as f64 + 5.0 * (2.0 * counts.len() as f64).sqrt()
    }

    fn low_bits_are_uniform(samples: &[i64]) -> bool {
        (0..=32).step_by(4).all(|shift| {
            fits(
                samples.iter().map(|sample| usize::from((sample >> shift) as u8)),
                &[1.0 / 256.0; 256],
            )
        })
    }

    #[test]
    fn the_table_is_a_gaussian_that_gives_the_suites_deviation() {
        let narrow = (-0.5 / (-1.0 / DECAY as f64).ln_1p()).sqrt();
        let wide = narrow * (0..DRAWS).map(|power| 16_f64.powi(power as i32)).sum::<f64>().sqrt();
        assert!((wide / DEVIATION - 1.0).abs() < 1e-3);

        let (centre, total) = (TOTALS.len() / 2, TOTALS[TOTALS.len() - 1] as f64);
        assert!(centre as f64 > 12.0 * narrow);
        for x in 0..=90 {
            let found = (TOTALS[centre - x] - TOTALS[centre - x - 1]) as f64 / total;
            assert!((found * narrow / density(x as f64 / narrow) - 1.0).abs() < 1e-11, "{x}");
        }
    }

    #[test]
    fn draws_follow_the_table() {
        let (centre, total) = (TOTALS.len() / 2, TOTALS[TOTALS.len() - 1] as f64);
        let below = [&[0], &TOTALS[centre - 30..centre + 30], &TOTALS[TOTALS.len() - 1..]].concat();
        let probabilities: Vec<f64> =
            below.windows(2).map(|pair| (pair[1] - pair[0]) as f64 / total).collect();
        let mut rng = ChaCha20Rng::from_seed([8; 32]);
        assert!(fits(
            (0..200_000).map(|_| (draw(&mut rng).clamp(-30, 30) + 30) as usize),
            &probabilities
        ));
    }

    #[test]
    fn samples_are_normal() {
        let bin = |x: f64| ((x * 8.0).floor().clamp(-25.0, 24.0) + 25.0) as usize;
        let mut probabilities = [0.0; 50];
        for step in -64_000..64_000 {
            let x = (f64::from(step) + 0.5) / 8000.0;
            probabilities[bin(x)] += density(x) / 8000.0;
        }
        assert!(fits(FLOOD.iter().map(|&sample| bin(sample as f64 / DEVIATION)), &probabilities));
        assert!(!fits(
            FLOOD.iter().map(|&sample| bin(1.05 * sample as f64 / DEVIATION)),
            &probabilities
        ));
    }

    #[test]
    fn samples_have_uniform_low_bits() {
        assert!(low_bits_are_uniform(&FLOOD));
        // The same draws in a radix too wide for them to smooth.
        let mut rng = ChaCha20Rng::from_seed([9; 32]);
        let gappy: Vec<i64> =
            (0..SAMPLES).map(|_| (0..7).fold(0, |sum, _| 64 * sum + draw(&mut rng))).collect();
        assert!(!low_bits_are_uniform(&gappy));
    }
}
