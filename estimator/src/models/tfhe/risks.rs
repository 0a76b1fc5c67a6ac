//! What the noise means: how often an evaluation fails, and how much it tells of the server's key.

use std::f64::consts::{LN_2, LOG2_E, PI, SQRT_2};

use super::noise::{Decision, Honesty, NoiseByStep};
use super::parameters::TfheParameters;
use crate::models::TARGET_BITS;
use crate::models::figure::{Figure, Unit};
use crate::models::findings::Findings;
use crate::models::tails::log2_sum;

/// A dishonest client may cause a failure in all its evaluations under a tag with this probability.
const MAX_PROVOKED_FAILURE_LOG2: f64 = -10.0;
/// A dishonest client may gain this many bits from the noise that the flood does not hide.
const MAX_PRIVACY_LOSS_BITS: f64 = 16.0;

const MOD2_REMEDY: &str = "raise request_log_q or mod2_polynomial_size, or lower request_noise_bits \
                           (but below 4 the request secret can fall to linearisation)";
const MOD3_REMEDY: &str = "raise key_switch_log_q or mod3_polynomial_size, or retune the levels \
                           and bases of key_switch and mod2";
const RESPONSE_REMEDY: &str = "lower flood_std_dev, raise response_bits, or retune the levels and \
                               bases of packing and mod3";

pub(super) fn fill(findings: &mut Findings, suite: &TfheParameters, evaluations: f64) {
    let (honest, worst) =
        (NoiseByStep::new(suite, Honesty::Honest), NoiseByStep::new(suite, Honesty::Worst));
    stages(findings, &honest, &worst);

    findings.section("failure", "Probability of failure");
    let failure = FailureRisk::of(&decisions(suite, &honest));
    findings.push(Figure::new("honest", "An evaluation, honest client", failure.log2, Unit::Log2));
    if failure.log2 > -TARGET_BITS {
        findings.warn(format!(
            "An honest evaluation fails with probability up to 2^{:.1}, above 2^-{TARGET_BITS}, \
             {}.",
            failure.log2, failure.advice
        ));
    }

    // A client that spoils its own decryption learns nothing by it.
    let [mod2, mod3, _] = decisions(suite, &worst);
    let failure = FailureRisk::of(&[mod2, mod3]);
    let label = "An evaluation, worst key that verifies";
    findings.push(Figure::new("worst_key", label, failure.log2, Unit::Log2));
    if failure.log2 + evaluations.log2() > MAX_PROVOKED_FAILURE_LOG2 {
        findings.warn(format!(
            "A key that verifies can make a bootstrap fail, which leaks the hidden layer, with \
             probability up to 2^{:.1} in each of {evaluations} evaluations, {}.",
            failure.log2, failure.advice
        ));
    }

    let ambiguity = anchor_ambiguity(suite);
    findings.push(Figure::new("anchor", "The anchor opens to a second s0", ambiguity, Unit::Log2));
    if ambiguity > -TARGET_BITS {
        findings.warn(format!(
            "The anchor opens to a second secret with probability up to 2^{ambiguity:.1}, so a \
             request need not be under the proved key: raise anchor_rows."
        ));
    }

    let title =
        format!("Privacy lost, of {TARGET_BITS} bits, to {evaluations} evaluations of a tag");
    findings.section("privacy_loss", title);
    let loss = |noise| privacy_loss(suite, noise, evaluations);
    findings.push(Figure::new("honest", "Honest client", loss(&honest), Unit::Bits));
    findings.push(Figure::new("worst_key", "Worst key that verifies", loss(&worst), Unit::Bits));
    if loss(&worst) > MAX_PRIVACY_LOSS_BITS {
        findings.warn(format!(
            "{evaluations} evaluations under one tag can cost the server's key {:.1} bits of \
             security: allow fewer, or raise flood_std_dev or mod3_levels.",
            loss(&worst)
        ));
    }
}

fn stages(findings: &mut Findings, honest: &NoiseByStep, worst: &NoiseByStep) {
    let stages = |noise: &NoiseByStep| {
        let decided = |decision: Decision| (decision.variance, Some(decision.sigmas()));
        [
            ("key_rows", "1. Rows of the server's key", (noise.key_rows, None)),
            ("mod2_input", "2. Modulus switch", decided(noise.mod2_input)),
            ("mod2_output", "3. Mod-2 bootstrap", (noise.mod2_output, None)),
            ("output_code", "4. Output code", (noise.output_code, None)),
            ("mod3_input", "5. Key switch and modulus switch", decided(noise.mod3_input)),
            ("mod3_output", "6. Mod-3 bootstrap", (noise.mod3_output, None)),
            ("flooded", "7. Flood", (noise.flooded, None)),
            ("response", "8. Packing and rounding", decided(noise.response)),
        ]
    };
    let title = "Noise after each step (standard deviation, as a fraction of the torus)";
    findings.section("noise", title);
    for ((name, label, honest), (_, _, worst)) in stages(honest).into_iter().zip(stages(worst)) {
        let worst_label = format!("{label}, worst key");
        let worst =
            Figure::new(&format!("worst_{name}"), worst_label, worst.0.sqrt(), Unit::StdDev);
        let margin = honest.1.map_or(String::new(), |sigmas| format!("; margin {sigmas:.1} sd"));
        let remark = format!("worst key {worst}{margin}");
        findings.push(Figure::new(name, label, honest.0.sqrt(), Unit::StdDev).remark(remark));
        findings.push(worst.data_only());
        if let Some(sigmas) = honest.1 {
            let (name, label) = (format!("{name}_margin"), format!("{label}, margin"));
            findings.push(Figure::new(&name, label, sigmas, Unit::Sigmas).data_only());
        }
    }
}

/// For each place where noise can give a wrong answer: how likely that is, and what to do about it.
fn decisions(suite: &TfheParameters, noise: &NoiseByStep) -> [FailureRisk; 3] {
    [
        (suite.hidden_bits, noise.mod2_input, "the mod-2 bootstrap", MOD2_REMEDY),
        (suite.output_trits, noise.mod3_input, "the mod-3 bootstrap", MOD3_REMEDY),
        (suite.output_trits, noise.response, "decryption", RESPONSE_REMEDY),
    ]
    .map(|(count, decision, place, remedy)| FailureRisk {
        log2: count.log2() + gaussian_tails(decision.sigmas()),
        advice: format!("mostly in {place}: {remedy}"),
    })
}

struct FailureRisk {
    log2: f64,
    advice: String,
}

impl FailureRisk {
    /// The union bound, with the advice of its largest term.
    fn of(places: &[Self]) -> Self {
        let worst = places.iter().fold(&places[0], |a, b| if b.log2 > a.log2 { b } else { a });
        let log2 = log2_sum(places.iter().map(|place| place.log2)).min(0.0);
        Self { log2, advice: worst.advice.clone() }
    }
}

/// log2 of the probability that a Gaussian is further than `sigmas` from its mean.
fn gaussian_tails(sigmas: f64) -> f64 {
    if sigmas < 30.0 {
        return libm::erfc(sigmas / SQRT_2).log2();
    }
    // erfc would soon underflow, and its leading term is right to a part in a thousand.
    -sigmas * sigmas / 2.0 * LOG2_E - (sigmas * (PI / 2.0).sqrt()).log2()
}

/// log2 of the chance that a client's anchor rows, which commit it to its request secret, fit two
/// secrets.
///
/// Two binary secrets of n bits differ in one of 3^n ways, and each row must take that difference
/// to a difference of two noise terms.
fn anchor_ambiguity(suite: &TfheParameters) -> f64 {
    let row = ((suite.request_noise_bits + 1.0).exp2() - 1.0).log2() - suite.request_log_q;
    (suite.request_dimension * 3f64.log2() + suite.anchor_rows * row).min(0.0)
}

/// The bits of hardness that a search problem on the server's key loses to the leaked noise.
///
/// `rho` is the Rényi divergence divided by its order: over every trit returned, half the ratio of
/// the leaked variance to the flood's. At the best order, a problem with h nats of hardness keeps
/// (√h − √`rho`)².
fn privacy_loss(suite: &TfheParameters, noise: &NoiseByStep, evaluations: f64) -> f64 {
    let results = evaluations * suite.output_trits;
    let rho = results * noise.mod3_output / (2.0 * suite.flood_std_dev.powi(2));
    let kept = ((TARGET_BITS * LN_2).sqrt() - rho.sqrt()).max(0.0).powi(2);
    (TARGET_BITS - kept / LN_2).max(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tails_match_the_normal_table_and_join_up() {
        for (sigmas, probability) in [(0.0, 1.0), (1.959964, 0.05), (6.0, 1.973175e-9)] {
            assert!((gaussian_tails(sigmas) - f64::log2(probability)).abs() < 1e-4);
        }
        assert!((gaussian_tails(30.0 - 1e-9) - gaussian_tails(30.0)).abs() < 0.01);
    }
}
