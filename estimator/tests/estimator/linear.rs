//! What the estimator concludes about the linear suite and about changes to it.

use oprf_estimator::{Options, Preset};

use crate::{assert_figures, assert_near, report, warns};

#[test]
fn the_shipped_suite_is_safe() {
    let report = report(Preset::Linear, &[], Options::new());
    assert_eq!(report.warnings(), [""; 0]);
    // The lattice estimator's figure.
    assert_near(&report, "security.request_bits", 132.8, 0.5);
}

/// The expected values come from separate calculations in numpy and scipy.
#[test]
fn the_bounds_agree_with_an_independent_calculation() {
    let shipped = report(Preset::Linear, &[], Options::new());
    for (name, expected, tolerance) in [
        ("failure.honest_log2", -206.0, 0.5),
        ("privacy.distance_log2", -97.2, 0.1),
        ("privacy.lifetime_distance_log2", -77.2, 0.1),
        ("privacy.mask_entropy_bits", 32.6, 0.01),
        ("soundness.queries_log2", -129.87, 0.01),
        ("soundness.merged_tests_log2", -130.21, 0.01),
        ("soundness.each_projection_log2", -127.6, 0.1),
        ("soundness.projection_log2", -131.8, 0.1),
        ("soundness.range_log2", -132.21, 0.01),
        ("soundness.agreement_log2", -147.2, 0.1),
        ("soundness.older_agreement_log2", -129.8, 0.1),
        ("soundness.total_log2", -128.7, 0.1),
        ("prover.failure_log2", -111.8, 0.2),
        ("prover.restarts_percent", 11.8, 0.1),
        ("prover.ranged_norm", 9200.0, 20.0),
    ] {
        assert_near(&shipped, name, expected, tolerance);
    }
    assert_figures(&shipped, &[("soundness.list_size", 221.0), ("soundness.noise_norm", 1943.0)]);

    for (terms, log_width, bits, distance, failure, entropy) in [
        (14.0, 19.0, 9.0, -84.1, -237.0, 31.18),
        (12.0, 20.0, 8.0, -82.9, -35.0, 29.54),
        (8.0, 20.0, 9.0, -52.6, -176.0, 25.16),
    ] {
        let changes = [
            ("multiplier_terms", terms),
            ("flood_terms", terms),
            ("flood_log_width", log_width),
            ("response_bits", bits),
        ];
        let report = report(Preset::Linear, &changes, Options::new());
        assert_near(&report, "privacy.distance_log2", distance, 0.1);
        assert_near(&report, "failure.honest_log2", failure, 0.6);
        assert_near(&report, "privacy.mask_entropy_bits", entropy, 0.01);
    }
}

/// The sums are from numpy: the true transforms on a grid, ideal by ideal, with the weight of each
/// ‖τ‖₁ by convolution. A bound must not be below them. It is loosest where the multipliers have
/// the least entropy to spare.
#[test]
fn the_masks_bound_is_a_little_above_a_numerical_sum() {
    for (terms, log_width, sum, slack) in
        [(16.0, 19.0, -110.2, 5.0), (14.0, 19.0, -109.4, 5.0), (12.0, 20.0, -112.8, 32.0)]
    {
        let changes =
            [("multiplier_terms", terms), ("flood_terms", terms), ("flood_log_width", log_width)];
        let report = report(Preset::Linear, &changes, Options::new());
        assert_near(&report, "privacy.mask_distance_log2", sum + slack / 2.0, slack / 2.0);
    }
}

/// With less entropy than a mask has bits, it cannot be near uniform, however well its noise hides.
#[test]
fn masks_that_are_too_long_for_their_randomness_get_no_bound() {
    let changes = [("ring_log_q", 40.0), ("flood_log_width", 34.0)];
    let report = report(Preset::Linear, &changes, Options::new());
    assert_figures(&report, &[("privacy.mask_distance_log2", 0.0)]);
    assert!(warns(&report, "distance of 2^0.0: raise multiplier_terms"), "{:?}", report.warnings());
}

#[test]
fn at_the_key_proofs_gain_a_projection_fails_at_2_to_the_minus_121() {
    let report = report(Preset::Linear, &[("projection_gain", 30.0)], Options::new());
    assert_near(&report, "soundness.each_projection_log2", -120.9, 0.1);
}

#[test]
fn an_unsafe_set_is_told_what_fails() {
    for (name, value, cause) in [
        ("ring_degree", 512.0, "Request secret s"),
        ("flood_log_width", 20.0, "An honest evaluation fails"),
        ("response_bits", 8.0, "An honest evaluation fails"),
        ("flood_log_width", 16.0, "statistical distance"),
        ("flood_terms", 8.0, "statistical distance"),
        ("multiplier_terms", 8.0, "statistical distance"),
        ("queries", 32.0, "raise queries"),
        ("grinding_bits", 8.0, "raise grinding_bits"),
        ("merged_tests", 1.0, "raise merged_tests"),
        ("projection_gain", 30.0, "lower projection_gain"),
        ("ring_log_q", 24.0, "or ring_log_q"),
        ("range_rows", 100.0, "raise range_rows"),
        ("coset_points", 65536.0 * 16.0, "A forged proof"),
        ("threshold_factor", 1.25, "raise threshold_factor"),
        ("range_log_slack", 20.0, "restarts in"),
        ("range_log_slack", 16.0, "depends on the witness"),
        ("range_log_mask", 28.0, "wrap around"),
        ("parity_trits", 700.0, "needs 749 parity trits"),
        ("hidden_bits", 128.0, "hidden_bits is below"),
    ] {
        let report = report(Preset::Linear, &[(name, value)], Options::new());
        assert!(warns(&report, cause), "{name}: {:?}", report.warnings());
    }
}
