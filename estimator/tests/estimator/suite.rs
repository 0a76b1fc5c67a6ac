//! What the estimator concludes about the shipped suite and about changes to it.

use oprf_core::Suite;
use oprf_estimator::{Options, Preset, estimate};
use oprf_zk::Ligero;

use crate::{assert_figures, assert_near, changed, report, warns};

#[test]
fn the_shipped_suite_is_safe() {
    let report = report(Preset::Tfhe, &[], Options::new());
    assert_eq!(report.warnings(), [""; 0]);
    assert!(report.figure("failure.honest_log2").unwrap() < -128.0);
    assert_near(&report, "failure.worst_key_log2", -37.0, 1.0);
    assert_near(&report, "failure.anchor_log2", -193.0, 1.0);
    assert_near(&report, "input_code.parallelograms_log2", -57.0, 0.5);
    assert_figures(&report, &[("work.bootstraps", 337.0), ("work.zero_encryptions", 499.0)]);
}

#[test]
fn privacy_loss_is_the_best_bound_that_renyi_divergence_gives() {
    for evaluations in [1u64 << 16, 1 << 20] {
        let report = report(Preset::Tfhe, &[], Options::new().with_evaluations(evaluations));
        for (noise, loss) in [("mod3_output", "honest"), ("worst_mod3_output", "worst_key")] {
            let noise = report.figure(&format!("noise.{noise}_std_dev")).unwrap();
            let rho = evaluations as f64 * 81.0 * (noise / 0.01).powi(2) / 2.0 / 2f64.ln();
            // An event of probability p becomes one of at most (p·2^(α·ρ))^((α − 1)/α).
            let orders = (11..10_000).map(|tenths| f64::from(tenths) / 10.0);
            let kept = orders.map(|a| (128.0 - a * rho) * (a - 1.0) / a).fold(0.0, f64::max);
            assert_near(&report, &format!("privacy_loss.{loss}_bits"), 128.0 - kept, 0.02);
        }
    }
    let endless = report(Preset::Tfhe, &[], Options::new().with_evaluations(1 << 40));
    assert_figures(&endless, &[("privacy_loss.honest_bits", 128.0)]);
    assert!(warns(&endless, "evaluations under one tag"));
}

#[test]
fn real_proofs_are_sized_only_for_the_relations_that_they_prove() {
    let sizes = |changes| {
        let report = report(Preset::Tfhe, changes, Options::new().with_batch(5));
        ["request", "batch", "key"].map(|proof| {
            assert!(report.figure(&format!("proofs.{proof}_labrador_bytes")).unwrap() > 0.0);
            assert!(report.figure(&format!("proofs.{proof}_lnp22_bytes")).unwrap() > 0.0);
            report.figure(&format!("proofs.{proof}_ligero_bytes")).map(|bytes| bytes as usize)
        })
    };
    let [request, batch, key] =
        [Ligero::request_proof_len(1), Ligero::request_proof_len(5), Ligero::key_proof_len()]
            .map(Some);
    assert_eq!(sizes(&[("flood_std_dev", 0.009)]), [request, batch, key]);
    assert_eq!(sizes(&[("parity_trits", 800.0)]), [None, None, key]);
    assert_eq!(sizes(&[("key_switch_dimension", 740.0)]), [request, batch, None]);
    assert_eq!(sizes(&[("request_dimension", 540.0)]), [None; 3]);
}

#[test]
fn online_totals_are_the_messages_with_their_proofs() {
    let bytes = |inputs| {
        let request = Suite::Tfhe.request_len(inputs, Ligero::request_proof_len(inputs));
        (request + Suite::Tfhe.response_len(inputs)).div_ceil(inputs) as f64
    };
    assert_figures(
        &report(Preset::Tfhe, &[], Options::new()),
        &[("online.total_bytes", bytes(1)), ("online.amortised_total_bytes", bytes(64))],
    );
}

#[test]
fn an_unsafe_set_is_told_what_fails() {
    for (name, value, cause) in [
        ("request_dimension", 480.0, "Request secret s0"),
        ("mod2_log_q", 60.0, "Mod-2 secret S1"),
        ("key_switch_dimension", 600.0, "Key-switch secret s1"),
        ("mod3_glwe_dimension", 3.0, "Mod-3 secret S2"),
        ("packing_glwe_dimension", 4.0, "Packing secret S3"),
        ("request_noise_bits", 5.0, "mostly in the mod-2 bootstrap"),
        ("key_switch_log_q", 17.0, "mostly in the mod-3 bootstrap"),
        ("key_switch_log_q", 17.0, "A key that verifies"),
        ("flood_std_dev", 0.03, "mostly in decryption"),
        ("response_bits", 9.0, "mostly in decryption"),
        ("flood_std_dev", 1e-5, "raise flood_std_dev"),
        ("anchor_rows", 100.0, "anchor_rows"),
        ("parity_trits", 700.0, "needs 749 parity trits"),
        ("input_bits", 128.0, "input_bits"),
        ("hidden_bits", 128.0, "hidden_bits is below"),
        ("output_trits", 40.0, "output_trits is below"),
        ("output_trits", 128.0, "output_trits is above"),
    ] {
        let report = report(Preset::Tfhe, &[(name, value)], Options::new());
        assert!(warns(&report, cause), "{name}: {:?}", report.warnings());
    }
}

#[test]
fn contradictory_parameters_are_both_named() {
    for (preset, name, value, other) in [
        (Preset::Tfhe, "mod3_levels", 4.0, "mod3_log_q"),
        (Preset::Tfhe, "packing_base_log", 13.0, "packing_log_q"),
        (Preset::Tfhe, "key_noise_log_bound", 19.0, "key_switch_log_q"),
        (Preset::Tfhe, "request_noise_bits", 14.0, "request_log_q"),
        (Preset::Tfhe, "response_bits", 26.0, "packing_log_q"),
        (Preset::Linear, "key_noise_log_bound", 26.0, "ring_log_q"),
        (Preset::Linear, "flood_log_width", 26.0, "ring_log_q"),
        (Preset::Linear, "response_bits", 26.0, "ring_log_q"),
        (Preset::Linear, "result_phases", 2048.0, "ring_degree"),
        (Preset::Linear, "queries", 129.0, "coset_points"),
        (Preset::Linear, "range_log_slack", 27.0, "range_log_mask"),
    ] {
        let error = estimate(&changed(preset, &[(name, value)]), &Options::new());
        let message = error.unwrap_err().to_string();
        assert!(message.contains(name) && message.contains(other), "{message}");
    }
}

#[test]
fn results_that_overflow_one_ciphertext_take_another() {
    let report = report(Preset::Tfhe, &[("output_trits", 136.0)], Options::new());
    let framing = Suite::Tfhe.response_len(0) as f64;
    assert_figures(&report, &[("wire.response_bytes", framing + (2048.0 + 136.0) * 11.0 / 8.0)]);
}

#[test]
fn a_bad_batch_is_told_the_suites_own_range() {
    for batch in [0, 257, u64::MAX] {
        let error = estimate(&changed(Preset::Tfhe, &[]), &Options::new().with_batch(batch));
        assert!(error.unwrap_err().to_string().ends_with("from 1 to 256"));
    }
}
