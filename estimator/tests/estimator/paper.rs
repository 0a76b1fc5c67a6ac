//! The figures that the paper prints, and what its errata do to them.

use oprf_estimator::Preset::{PaperOprf, PaperVoprf};
use oprf_estimator::{Options, estimate};
use serde_json::json;

use crate::{assert_figures, assert_near, changed, report, warns};

fn corrected() -> Options {
    Options::new().with_corrections(true)
}

#[test]
fn the_oprf_has_the_printed_figures() {
    let report = report(PaperOprf, &[], Options::new());
    assert_figures(
        &report,
        &[
            ("key.public_mib", 16.8),
            ("key_proof.labrador_kib", 41.42),
            ("key_proof.unpacked_witness_elements", 168_464.0),
            ("key_proof.lnp22_mib", 23.2),
            ("key_proof.lnp22_rate3_mib", 25.2),
            ("online.request_kib", 0.5),
            ("online.request_proof_kib", 26.7),
            ("online.batch_proof_kib", 83.4),
            ("online.proof_per_query_kib", 1.3),
            ("online.response_kib", 3.2),
            ("online.unpacked_response_kib", 246.2),
            ("online.total_kib", 30.4),
            ("online.amortised_total_kib", 5.0),
            ("request_proof_rate3.batch_uncompressed_kib", 93.1),
            ("request_proof_rate9.batch_uncompressed_kib", 85.1),
            ("request_proof_rate3.per_query_kib", 1.42),
            ("request_proof_rate3.single_saving_kib", 1.7),
            ("request_proof_rate9.single_saving_kib", 1.4),
            ("request_proof_rate3.batch_saving_kib", 2.0),
            ("request_proof_rate9.batch_saving_kib", 1.7),
        ],
    );
    assert_near(&report, "key_proof.witness_norm_log2", 11.0, 0.2);
    assert_eq!(json!(report)["key_proof"]["labrador_recursion"], json!([3, 3, 2, 1, 3]));
}

#[test]
fn the_voprf_has_the_printed_figures() {
    let report = report(PaperVoprf, &[], Options::new());
    assert_figures(
        &report,
        &[
            ("key.public_mib", 4077.8),
            ("key_proof.labrador_kib", 57.86),
            ("key_proof.labrador_narrow_search_kib", 69.85),
            ("online.request_kib", 0.8),
            ("online.request_proof_kib", 37.6),
            ("online.batch_proof_kib", 217.1),
            ("online.proof_per_query_kib", 3.4),
            ("online.response_kib", 96.2),
            ("online.total_kib", 134.6),
            ("request_proof_rate3.single_compressed_kib", 40.8),
            ("check_points.quadratic_mib", 0.5),
            ("check_points.cubic_mib", 64.0),
        ],
    );
    // The paper prints these with fewer digits, the first two cut short.
    assert_near(&report, "key_proof.lnp22_mib", 2572.5, 0.5);
    assert_near(&report, "key_proof.lnp22_rate3_mib", 2763.5, 0.5);
    assert_near(&report, "key.all_bits_kept_mib", 4091.0, 0.5);
    assert_near(&report, "request_proof_rate3.per_query_kib", 3.7, 0.05);
}

/// The expected figures from here on come from a separate implementation of the scripts.
#[test]
fn the_corrected_oprf_needs_a_larger_modulus() {
    let report = report(PaperOprf, &[], corrected());
    assert_figures(
        &report,
        &[
            ("key_proof.witness_norm_log2", 25.17),
            ("key_proof.labrador_least_modulus_log2", 37.0),
            ("key_proof.labrador_modulus_log2", 40.0),
            ("key_proof.labrador_kib", 56.01),
            ("request_proof_rate9.single_uncompressed_kib", 26.8),
            ("online.request_proof_kib", 25.4),
            ("online.total_kib", 29.1),
        ],
    );
    assert!(warns(&report, "no sound key proof at log_q = 32"));
}

#[test]
fn the_corrected_voprf_keeps_its_modulus() {
    let report = report(PaperVoprf, &[], corrected());
    assert_figures(
        &report,
        &[
            ("key.public_mib", 4014.3),
            ("key_proof.labrador_modulus_log2", 64.0),
            ("key_proof.labrador_doubled_packing_kib", 85.52),
            ("online.batch_proof_kib", 216.9),
        ],
    );
    // One set of packing keys fewer: 15 automorphisms, 5 levels, 512 elements each.
    let printed = crate::report(PaperVoprf, &[], Options::new());
    let elements = "key_proof.witness_elements";
    assert_near(&report, elements, printed.figure(elements).unwrap() - 38_400.0, 0.0);
}

#[test]
fn overrides_reach_the_figures() {
    assert_figures(
        &report(PaperVoprf, &[("e_com", 2048.0)], Options::new()),
        &[
            ("online.request_proof_kib", 32.6),
            ("online.batch_proof_kib", 211.4),
            ("online.total_kib", 129.6),
            ("key_proof.lnp22_mib", 2557.2),
        ],
    );
    assert_figures(
        &report(PaperOprf, &[("sigma_com", 4.0)], Options::new()),
        &[
            ("online.request_proof_kib", 27.1),
            ("online.batch_proof_kib", 84.7),
            ("key_proof.lnp22_mib", 24.0),
        ],
    );
}

#[test]
fn the_plain_report_says_which_figures_each_erratum_affects() {
    let affects = |preset, number: u64, figure: &str| {
        let errata = json!(report(preset, &[], Options::new()))["errata"].take();
        let erratum = errata.as_array().unwrap().iter().find(|e| e["number"] == number);
        erratum.is_some_and(|e| e["affects"].as_array().unwrap().contains(&json!(figure)))
    };
    assert!(affects(PaperOprf, 1, "key_proof.labrador_kib"));
    assert!(
        affects(PaperOprf, 8, "online.total_kib") && !affects(PaperVoprf, 8, "online.total_kib")
    );
    assert!(affects(PaperVoprf, 5, "key.public_mib") && !affects(PaperOprf, 5, "key.public_mib"));
}

#[test]
fn every_figure_that_a_correction_moves_is_marked() {
    for preset in [PaperOprf, PaperVoprf] {
        let plain = json!(report(preset, &[], Options::new()));
        let mended = json!(report(preset, &[], corrected()));
        let marked = plain["errata"].to_string();
        let sections = plain.as_object().unwrap().iter().filter(|(_, value)| value.is_object());
        for (section, figures) in sections {
            for (key, value) in figures.as_object().unwrap() {
                let path = format!("\"{section}.{key}\"");
                assert!(mended[section][key] == *value || marked.contains(&path), "{path}");
            }
        }
    }
}

#[test]
fn a_batch_that_breaks_the_fixed_compression_goes_uncompressed_until_corrected() {
    let proof = |options: Options| {
        let report = report(PaperOprf, &[], options.with_batch(10));
        let uncompressed = report.figure("request_proof_rate9.batch_uncompressed_kib").unwrap();
        uncompressed - report.figure("online.batch_proof_kib").unwrap()
    };
    assert_eq!(proof(Options::new()), 0.0);
    assert!(proof(corrected()) > 1.0);
}

#[test]
fn a_modulus_below_the_noise_is_a_warning_and_corrected_an_error() {
    let set = changed(PaperOprf, &[("log_q", 20.0)]);
    let report = estimate(&set, &Options::new()).unwrap();
    assert!(warns(&report, "log_q = 20 is too small for glwe_modular_std_dev"));
    assert!(warns(&report, "LaBRADOR has no sound key proof"));
    assert_eq!(report.figure("key_proof.labrador_kib"), None);
    assert!(estimate(&set, &corrected()).unwrap_err().to_string().starts_with("`log_q` is 20"));

    // At 25 bits the noise fits, but the script would keep 26.
    let report = crate::report(PaperOprf, &[("log_q", 25.0)], corrected());
    assert!(report.figure("key.public_mib") <= report.figure("key.all_bits_kept_mib"));
}

#[test]
fn the_papers_input_code_is_called_unsafe() {
    let report = report(PaperOprf, &[], Options::new());
    assert_near(&report, "input_code.parallelograms_log2", 243.0, 0.5);
    assert!(warns(&report, "parallelograms"));
}

#[test]
fn a_small_witness_gets_a_shape_that_suits_it() {
    for size in [256.0, 512.0] {
        let at = |options| report(PaperVoprf, &[("polynomial_size", size)], options);
        let (plain, mended) = (at(Options::new()), at(corrected()));
        let kib = mended.figure("key_proof.labrador_kib").unwrap();
        assert!(kib < 100.0, "{size}: {kib}");
        assert!(warns(&mended, "does not suit") && warns(&plain, "does not suit"));
        assert!(!warns(&plain, "Raise log_q"), "{:?}", plain.warnings());
    }
    for preset in [PaperOprf, PaperVoprf] {
        for options in [Options::new(), corrected()] {
            assert!(!warns(&report(preset, &[], options), "does not suit"));
        }
    }
}

#[test]
fn the_report_owns_up_to_what_it_leaves_out_and_to_short_outputs() {
    let at = |m| report(PaperOprf, &[("m", m)], Options::new());
    let (short, enough) = (at(80.0), at(81.0));
    assert!(warns(&short, "m is below 81") && !warns(&enough, "m is below"));
    assert_eq!(json!(enough)["not_modelled"], json!(["noise", "failure"]));
    assert!(enough.to_string().contains("never warned of: noise and failure"));
}
