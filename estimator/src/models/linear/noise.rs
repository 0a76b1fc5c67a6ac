//! The noise of a response's phases: its size, how often it spoils a bit, and what it hides.
//!
//! All noise here is in integers modulo q. A response's mask is taken to be uniform, and so are the
//! errors of rounding it.

use std::f64::consts::LN_2;

use super::masks;
use super::parameters::LinearParameters;
use crate::models::TARGET_BITS;
use crate::models::figure::{Figure, Unit};
use crate::models::findings::Findings;
use crate::models::tails::{add, least, uniform_log_mgf};

/// The greatest statistical distance allowed between all evaluations under a tag and ones whose
/// noise and masks are independent of the tag's key.
const MAX_DISTANCE_LOG2: f64 = -40.0;

pub(super) fn fill(findings: &mut Findings, suite: &LinearParameters, evaluations: f64) {
    deviations(findings, suite);

    let failure = failure_log2(suite);
    findings.section("failure", "Probability of failure");
    let remark = format!("Chernoff, with every noise term at {}", suite.key_noise_log_bound.exp2());
    findings.push(
        Figure::new("honest", "An evaluation, honest client", failure, Unit::Log2).remark(remark),
    );
    if failure > -TARGET_BITS {
        findings.warn(format!(
            "An honest evaluation fails with probability up to 2^{failure:.1}, above \
             2^-{TARGET_BITS}: lower flood_log_width, or raise ring_log_q or response_bits."
        ));
    }

    privacy(findings, suite, evaluations);
}

fn deviations(findings: &mut Findings, suite: &LinearParameters) {
    let key = suite.key_noise().variance();
    let products = suite.noise_terms() * suite.multiplier_terms / 4.0 * key;
    // Half of the secret is set.
    let mask = suite.ring_degree / 2.0 * key;
    let flood = suite.flood_terms * uniform_variance(suite.flood_log_width.exp2());
    // Centring leaves each of the mask's rounding errors weighted by ±1/2.
    let rounding = (1.0 + suite.ring_degree / 4.0) * uniform_variance(rounding_step(suite));
    let total = products + mask + flood + rounding;

    let title = "Noise of a phase (standard deviation, as a fraction of the torus)";
    findings.section("noise", title);
    let figure = |name, label, variance: f64| {
        Figure::new(name, label, variance.sqrt() / suite.modulus(), Unit::StdDev)
    };
    let sigmas = suite.modulus() / 4.0 / total.sqrt();
    findings.push(figure("response", "Response", total).remark(format!("margin {sigmas:.1} sd")));
    findings.push(Figure::new("response_margin", "Margin", sigmas, Unit::Sigmas).data_only());
    findings.push(figure("products", "  Multipliers times the request's noise", products));
    findings.push(figure("mask", "  The mask's noise times the secret", mask));
    findings.push(figure("flood", "  Flood", flood));
    findings.push(match rounding > 0.0 {
        true => figure("rounding", "  Rounding", rounding),
        false => Figure::new("rounding", "  Rounding", None, Unit::StdDev),
    });
}

/// A Chernoff bound on either tail of any phase, for the worst noise that an honest client draws.
fn failure_log2(suite: &LinearParameters) -> f64 {
    let (step, width) = (rounding_step(suite), suite.flood_log_width.exp2());
    let largest = suite.key_noise_log_bound.exp2();
    // A rounding error has a mean of half a unit, and the centring may lose another half.
    let margin = (suite.modulus() / 4.0 - suite.ring_degree / 4.0 - 1.0).max(1.0);
    let exponent = |t: f64| {
        // For K = `multiplier_terms`, a sum of K bits of a fixed parity has the moment generating
        // function cosh^K ± sinh^K.
        let half = t * largest / 2.0;
        let multiplier = suite.multiplier_terms * half * half / 2.0
            + half.tanh().powf(suite.multiplier_terms).ln_1p();
        suite.noise_terms() * multiplier
            + suite.ring_degree * ((t * largest).powi(2) / 2.0 + uniform_log_mgf(t * step / 2.0))
            + suite.flood_terms * uniform_log_mgf(t * width)
            + uniform_log_mgf(t * step)
            - t * margin
    };
    // t·margin runs from 1 to 2^20, which is more bits than any set needs.
    let tail = least(0.0, 20.0, |log| exponent(log.exp2() / margin)) / LN_2;
    (tail + (2.0 * suite.phases()).log2()).min(0.0)
}

fn privacy(findings: &mut Findings, suite: &LinearParameters, evaluations: f64) {
    let (noise, masks) = (distance_log2(suite), masks::distance_log2(suite));
    let all = (add(noise, masks) + evaluations.log2()).min(0.0);
    let entropy = mask_entropy(suite);

    let title = "What a response shows of the server's key, under the worst request that verifies";
    findings.section("privacy", title);
    findings.push(Figure::new("distance", "Statistical distance of the noise", noise, Unit::Log2));
    findings.push(Figure::new(
        "mask_distance",
        "Statistical distance of the masks",
        masks,
        Unit::Log2,
    ));
    let label = format!("Both, over {evaluations} evaluations");
    findings.push(Figure::new("lifetime_distance", label, all, Unit::Log2));
    findings.push(
        Figure::new("mask_entropy", "Randomness in a mask's coefficient", entropy, Unit::Bits)
            .remark(format!("collision entropy, against {} bits of q", suite.ring_log_q)),
    );

    if all > MAX_DISTANCE_LOG2 {
        let remedy = match noise >= masks {
            true => "raise flood_log_width, or both flood_terms and multiplier_terms",
            false => {
                "raise multiplier_terms, key_noise_log_bound or flood_log_width, or lower ring_log_q"
            }
        };
        findings.warn(format!(
            "{evaluations} evaluations under one tag hide its key only to a statistical distance \
             of 2^{all:.1}: {remedy}."
        ));
    }
}

/// The statistical distance from an evaluation's noise to what it would be if the multipliers'
/// parities, which hold the server's key, were random.
///
/// Let W be the width of a flood term, w = `result_phases`, and d the lesser of `multiplier_terms`
/// and `flood_terms`. A multiplier's distributions under the two parities differ by a finite
/// difference of order d or more, and each flood term absorbs one order. So making one parity
/// random costs ½·(‖u‖₁/W)^d, where u is the window of w noise terms that it multiplies. Last, ‖u‖₁
/// ≤ √w·‖u‖₂, and each noise term is in w windows of each result.
fn distance_log2(suite: &LinearParameters) -> f64 {
    let order = suite.multiplier_terms.min(suite.flood_terms);
    let window = suite.result_phases;
    let shift = (window.sqrt() * suite.verified_noise_norm()).log2() - suite.flood_log_width;
    ((suite.results() * window / 2.0).log2() + order * shift).min(0.0)
}

/// The collision entropy of one coefficient of each multiplier and of the mask's noise.
fn mask_entropy(suite: &LinearParameters) -> f64 {
    let terms = suite.multiplier_terms;
    let mut collisions = [0.0; 2];
    let mut probability = (-terms).exp2();
    for sum in 0..=terms as u32 {
        collisions[sum as usize % 2] += probability * probability;
        probability *= (terms - f64::from(sum)) / f64::from(sum + 1);
    }
    let [even, odd] = collisions;
    let (conditioned, free) = (4.0 * f64::max(even, odd), even + odd);
    // The two ends of the noise's range are half as likely as the rest.
    let values = (suite.key_noise_log_bound + 1.0).exp2();
    let noise = (values - 0.5) / (values * values);
    -(suite.blocks() - 1.0) * conditioned.log2() - free.log2() - noise.log2()
}

fn rounding_step(suite: &LinearParameters) -> f64 {
    (suite.ring_log_q - suite.response_bits).exp2()
}

/// The variance of a uniform choice among this many consecutive integers.
fn uniform_variance(values: f64) -> f64 {
    (values * values - 1.0) / 12.0
}
