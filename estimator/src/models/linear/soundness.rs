//! What proof system 2 shows, how often a forgery passes, and how often an honest prover fails.
//! [`super::proof`] defines e, u and T.

use std::f64::consts::LN_2;

use super::parameters::LinearParameters;
use super::proof::{EXTENSION_DEGREE, FIELD_ORDER};
use super::proof_errors::{
    ListDecoding, MAX_HONEST_FAILURE_LOG2, UNIFORM_SQUARE_VARIANCE, add_errors,
    over_threshold_log2, wrapped_projection_log2,
};
use crate::models::TARGET_BITS;
use crate::models::figure::{Figure, Unit};
use crate::models::findings::Findings;
use crate::models::tails::{chi_squared_tail_log2, log2_sum};

const MAX_RESTART_RATE: f64 = 0.5;

/// `shrinking` is how often a projection falls short of its gain over the integers.
pub(super) fn fill(findings: &mut Findings, suite: &LinearParameters, shrinking: f64) {
    forgery(findings, suite, shrinking);
    honest_prover(findings, suite);
    check_wrapping(findings, suite);
}

fn forgery(findings: &mut Findings, suite: &LinearParameters, shrinking: f64) {
    let code = ListDecoding::new(suite.row_coefficients(), suite.code_length());
    let (list, spec) = (code.list_size().log2(), FIELD_ORDER.log2());
    let ground = |log2: f64| log2.min(0.0) - suite.grinding_bits;
    let proximity = |bad: f64| ground((suite.tested_rows() * bad).log2() - EXTENSION_DEGREE * spec);
    let wrapped =
        wrapped_projection_log2(suite, suite.threshold(), suite.noise_terms(), suite.modulus());
    let projection = log2_sum([shrinking, wrapped]).min(0.0);
    let errors = [
        (
            "queries",
            "Queries, at the Johnson bound",
            ground(suite.queries * code.agreement.log2()),
            format!("agreement {:.4}", code.agreement),
            "raise queries or coset_points",
        ),
        (
            "merged_tests",
            "Merged tests",
            // Each has degree 2 in its challenges.
            ground(list + suite.merged_tests * (1.0 - spec)),
            format!("a list of {}", code.list_size().ceil()),
            "raise merged_tests",
        ),
        (
            "projection",
            "Projection",
            ground(list + projection),
            format!("2^{projection:.1} for each vector, at a gain of {}", suite.projection_gain),
            "lower projection_gain, or raise projection_rows or ring_log_q",
        ),
        ("range", "Range", ground(list - suite.range_rows), String::new(), "raise range_rows"),
        (
            "agreement",
            "Mutual correlated agreement",
            proximity(code.bad_challenges()),
            format!("2^{:.1} by the older bound", proximity(code.older_bad_challenges())),
            "lower coset_points",
        ),
    ];
    findings.section("soundness", "A forged proof passes, for each hash computed");
    add_errors(findings, "A forged proof", "raise grinding_bits", &errors);
    for (name, label, value, unit) in [
        ("list_size", "List size", code.list_size(), Unit::Count),
        ("each_projection", "Projection of one vector", projection, Unit::Log2),
        ("older_agreement", "Older agreement", proximity(code.older_bad_challenges()), Unit::Log2),
    ] {
        findings.push(Figure::new(name, label, value, unit).data_only());
    }
    let honest = (suite.noise_terms() * suite.key_noise().variance()).sqrt();
    findings.push(
        Figure::new(
            "noise_norm",
            "Otherwise the noise's norm is at most",
            suite.verified_noise_norm(),
            Unit::Count,
        )
        .remark(format!("an honest one is about {honest:.0}")),
    );
}

fn honest_prover(findings: &mut Findings, suite: &LinearParameters) {
    let spread = (UNIFORM_SQUARE_VARIANCE / suite.noise_terms()).sqrt();
    let failure = over_threshold_log2(suite, suite.threshold_factor, spread);
    let accepted = (2.0 * suite.range_bound() + 1.0) / (2.0 * suite.range_log_mask.exp2() + 1.0);
    let restarts = 1.0 - accepted.powf(suite.range_rows);
    let leak = range_leak_log2(suite);

    findings.section("prover", "An honest prover");
    findings.push(Figure::new(
        "failure",
        "Fails, on a projection past the threshold",
        failure,
        Unit::Log2,
    ));
    findings.push(Figure::new(
        "restarts",
        "Restarts, on the range test",
        100.0 * restarts,
        Unit::Percent,
    ));
    let norm = ranged_energy(suite).sqrt();
    findings.push(
        Figure::new("range_leak", "Shows something of its witness there", leak, Unit::Log2)
            .remark(format!("the test bounds a vector of norm about {norm:.0}")),
    );
    findings.push(Figure::new("ranged_norm", "Norm of that vector", norm, Unit::Count).data_only());

    if failure > MAX_HONEST_FAILURE_LOG2 {
        findings.warn(format!(
            "An honest prover fails with probability 2^{failure:.1}: raise threshold_factor."
        ));
    }
    if restarts > MAX_RESTART_RATE {
        findings.warn(format!(
            "An honest prover restarts in {:.1}% of runs: raise range_log_mask, or lower \
             range_log_slack.",
            100.0 * restarts
        ));
    }
    if leak > -TARGET_BITS {
        findings.warn(format!(
            "The range test's answer depends on the witness with probability up to 2^{leak:.1}: \
             raise range_log_slack."
        ));
    }
}

/// The mean squared norm of the vector g that the range test bounds: the projection u, its
/// quotients by q, and the quotients by 3 of the parity checks.
fn ranged_energy(suite: &LinearParameters) -> f64 {
    // A centred quotient sums ±1/2 times uniform fractions of q, and is rounded twice.
    let quotient = (suite.ring_degree / 4.0 + 2.0) / 12.0;
    let quotients = suite.projection_rows / 2.0 * suite.noise_terms() * quotient;
    // Half of the input's bits are set, and two thirds of the input code's entries are ±1.
    let parities = suite.parity_trits * suite.input_bits / 3.0 / 9.0;
    suite.honest_projection() + quotients + parities
}

/// How often an entry of R·g, for the range test's random matrix R, exceeds the slack within which
/// the mask hides it.
///
/// This sums Hoeffding's bound over bands of ‖g‖², which varies no more than the projection's χ².
fn range_leak_log2(suite: &LinearParameters) -> f64 {
    const RATIO: f64 = 1.05;
    let (rows, slack) = (suite.projection_rows, suite.range_log_slack.exp2());
    let bands = (0..100).map(|band| {
        let low = RATIO.powi(band);
        let reached = if band == 0 { 0.0 } else { chi_squared_tail_log2(rows, rows * low) };
        reached - slack * slack / (low * RATIO * ranged_energy(suite)) / LN_2
    });
    let beyond = chi_squared_tail_log2(rows, rows * RATIO.powi(100));
    ((2.0 * suite.range_rows).log2() + log2_sum(bands.chain([beyond]))).min(0.0)
}

/// Warns unless the proof's equations, which hold in its field, also hold over the integers.
fn check_wrapping(findings: &mut Findings, suite: &LinearParameters) {
    let entry = 2.0 * suite.range_bound();
    let squares = suite.projection_rows * entry * entry + suite.margin_bits().exp2();
    let sums = (entry + suite.noise_terms() * (suite.ring_degree + 2.0)) * suite.modulus();
    if squares >= FIELD_ORDER || 2.0 * sums >= FIELD_ORDER {
        findings.warn(
            "Values that pass the range test can wrap around the proof's field, so the proof \
             bounds no noise: lower range_log_mask, projection_rows or ring_log_q."
                .to_owned(),
        );
    }
}
