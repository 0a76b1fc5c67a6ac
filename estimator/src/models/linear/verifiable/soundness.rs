//! How often a forgery passes proof system 3, and how often an honest server fails it.

use std::f64::consts::LN_2;

use oprf_zk::response_proof::STRAND_ROUNDS;

use super::shape::{Group, MULTIPLIER_GROWTH, Shape, bit_len};
use crate::models::figure::{Figure, Unit};
use crate::models::findings::Findings;
use crate::models::linear::parameters::LinearParameters;
use crate::models::linear::proof::{EXTENSION_DEGREE, FIELD_ORDER};
use crate::models::linear::proof_errors::{
    ListDecoding, MAX_HONEST_FAILURE_LOG2, UNIFORM_SQUARE_VARIANCE, add_errors,
    over_threshold_log2, wrapped_projection_log2,
};
use crate::models::tails::log2_sum;

pub(super) fn fill(
    findings: &mut Findings,
    suite: &LinearParameters,
    shape: &Shape,
    shrinking: f64,
) {
    forgery(findings, suite, shape, shrinking);
    honest_server(findings, suite, shape);
    check_wrapping(findings, suite, shape);
}

fn forgery(findings: &mut Findings, suite: &LinearParameters, shape: &Shape, shrinking: f64) {
    let [first, second] = &shape.commitments;
    let codes = [first, second].map(|each| ListDecoding::new(each.coefficients, each.columns));
    let lists = codes.each_ref().map(ListDecoding::list_size);
    let ground = |log2: f64| log2.min(0.0) - suite.verifiable_grinding_bits;
    let challenges = |bad: f64| ground(bad.log2() - EXTENSION_DEGREE * FIELD_ORDER.log2());
    let queries = |level: usize, list: f64| {
        let passing =
            list.log2() + shape.commitments[level].queries * codes[level].agreement.log2();
        passing.min(0.0) - suite.verifiable_query_grinding_bits
    };
    let code = |level: usize| {
        format!("agreement {:.4}, a list of {}", codes[level].agreement, lists[level].ceil())
    };
    let agreement = |bad: fn(&ListDecoding) -> f64| {
        challenges(first.pairs * bad(&codes[0]) + second.pairs * bad(&codes[1]))
    };
    let older = agreement(ListDecoding::older_bad_challenges);

    // A false tuple has a long group of slots, and that one alone must pass.
    let wrapped =
        |group: &Group| wrapped_projection_log2(suite, group.threshold, group.slots, FIELD_ORDER);
    let projection = log2_sum([shrinking, wrapped(&shape.fine).max(wrapped(&shape.coarse))]);
    // The degrees in their challenges: of the merged equations, of the table's rounds, of λ and of
    // the mask row's round, and then of the columns' weights and of the strands' rounds.
    let degrees = [
        2.0 * suite.ring_degree + 3.0 * shape.table_rounds + 1.0 + 2.0,
        1.0 + 2.0 * STRAND_ROUNDS as f64,
    ];
    let errors = [
        (
            "first_queries",
            "First queries",
            // The second commitment comes before them, and any row of its list may fit.
            queries(0, lists[1]),
            code(0),
            "raise verifiable_first_queries",
        ),
        (
            "second_queries",
            "Second queries",
            queries(1, 1.0),
            code(1),
            "raise verifiable_second_queries",
        ),
        (
            "projection",
            "Projections",
            ground(lists[0].log2() + projection),
            String::new(),
            "lower projection_gain, or raise projection_rows",
        ),
        (
            "range",
            "Range",
            ground(lists[0].log2() - suite.range_rows),
            String::new(),
            "raise range_rows",
        ),
        (
            "sumchecks",
            "Weights and sumchecks",
            challenges(lists[0] * degrees[0] + lists[1] * degrees[1]),
            String::new(),
            "lower verifiable_first_cosets",
        ),
        (
            "agreement",
            "Mutual correlated agreement",
            agreement(ListDecoding::bad_challenges),
            format!("2^{older:.1} by the older bound"),
            "lower verifiable_first_cosets and verifiable_second_cosets",
        ),
    ];
    findings.section("server_soundness", "A server's forged proof passes, for each hash computed");
    let remedy = "raise verifiable_query_grinding_bits and verifiable_grinding_bits";
    add_errors(findings, "A server's forged proof", remedy, &errors);
    findings.push(Figure::new("older_agreement", "Older agreement", older, Unit::Log2).data_only());
}

fn honest_server(findings: &mut Findings, suite: &LinearParameters, shape: &Shape) {
    let step = (suite.ring_log_q - suite.verifiable_bits).max(0.0).exp2();
    let causes = [
        (
            "thresholds",
            "  A projection past its threshold",
            over_thresholds_log2(suite, shape, step),
        ),
        ("range", "  An entry past its range", out_of_range_log2(suite, shape)),
        ("flood", "  A flood past its bits", long_flood_log2(suite, shape, step)),
    ];
    let failure = log2_sum(causes.map(|cause| cause.2)).min(0.0);
    findings.section("server", "An honest server");
    findings.push(Figure::new("failure", "Fails to prove", failure, Unit::Log2));
    for (name, label, log2) in causes {
        findings.push(Figure::new(name, label, log2.min(0.0), Unit::Log2));
    }
    if failure > MAX_HONEST_FAILURE_LOG2 {
        findings.warn(format!(
            "An honest server fails to prove with probability 2^{failure:.1}: raise verifiable_bits, \
             verifiable_fine_threshold, verifiable_coarse_threshold or verifiable_range_bits."
        ));
    }
}

/// This is for a uniform key, and the worst pad: the one that makes every slope 1.
fn over_thresholds_log2(suite: &LinearParameters, shape: &Shape, step: f64) -> f64 {
    let (degree, terms, variance) =
        (suite.ring_degree, suite.noise_terms(), suite.multiplier_terms / 4.0);
    // Outside the last block, r′ is half of r less a uniform bit.
    let fine =
        (terms - degree) * (variance + 0.5) / 4.0 + degree * variance + shape.key_slots / 2.0;
    // A quotient sums the multipliers times uniform fractions of q.
    let coarse = degree * ((step * step + terms * variance) / 12.0 + suite.key_noise().variance());
    let over = |group: &Group, energy: f64, spread: f64| {
        let factor = group.threshold / (suite.projection_rows / 2.0 * energy);
        suite.results().log2() + over_threshold_log2(suite, factor, spread.sqrt())
    };
    // A Gaussian's square has twice its squared mean as its variance.
    log2_sum([
        over(&shape.fine, fine, 2.0 / terms),
        over(&shape.coarse, coarse, UNIFORM_SQUARE_VARIANCE / degree),
    ])
}

/// Hoeffding's bound on each entry of R·u, if every projection is within its threshold.
fn out_of_range_log2(suite: &LinearParameters, shape: &Shape) -> f64 {
    let energy = suite.results() * (shape.fine.threshold + shape.coarse.threshold);
    let bound = (suite.verifiable_range_bits - 1.0).exp2();
    (2.0 * suite.range_rows).log2() - bound * bound / energy / LN_2
}

/// The proved flood also holds the body's rounding and the centring of the mask's noise. So it can
/// leave its range, if the F drawn terms sum to within x of an end. At most (x + F)^F/F! draws do.
fn long_flood_log2(suite: &LinearParameters, shape: &Shape, step: f64) -> f64 {
    let (terms, width) = (suite.flood_terms, suite.flood_log_width.exp2());
    let extra = (step + suite.ring_degree * suite.key_noise_log_bound.exp2()) / 2.0 + 1.0;
    let spare = shape.flood_bits.exp2() / 4.0 - terms * (width - 1.0) / 2.0;
    let near = (extra - spare).max(0.0) + terms;
    (2.0 * suite.phases()).log2() + terms * (near / width).log2() - libm::lgamma(terms + 1.0) / LN_2
}

/// Warns unless the proof's equations, which hold in its field, also hold over the integers.
fn check_wrapping(findings: &mut Findings, suite: &LinearParameters, shape: &Shape) {
    let margin = bit_len(shape.fine.threshold.max(shape.coarse.threshold)).exp2();
    let squares = suite.projection_rows * (2.0 * suite.verifiable_range_bits).exp2() + margin;
    // The longest equation is a doubled body's. Each of its terms is at most q times one of these.
    let products = ((MULTIPLIER_GROWTH * suite.noise_terms()).sqrt() + 1.0) * shape.fine.norm;
    let errors = (2.0 + suite.ring_degree.sqrt()) * shape.coarse.norm;
    let sums = (products + errors + 2.0) * suite.modulus() + shape.flood_bits.exp2();
    if squares.max(sums) >= FIELD_ORDER {
        findings.warn(
            "The server's equations can wrap around the proof's field, so its proof shows nothing: \
             lower verifiable_range_bits, projection_rows or ring_log_q."
                .to_owned(),
        );
    }
}
