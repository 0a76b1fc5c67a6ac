use oprf_client::Ligero;
use oprf_core::Suite;
use oprf_core::verifiable::VerifiableResponse;
use serde_json::Value;

use crate::support::dmoprf;

fn bench(args: &[&str]) -> String {
    dmoprf(&[&["bench", "--rounds", "1"], args].concat(), "").success()
}

fn json(args: &[&str]) -> Value {
    serde_json::from_str(&bench(&[args, &["--json"]].concat())).unwrap()
}

fn assert_linear_and_baselines(report: &Value) {
    let linear = &report["linear"];
    for time in ["blind_s", "evaluate_s", "finalize_s", "request_prove_s", "request_verify_s"] {
        assert!(linear[time].as_f64().unwrap() > 0.0, "{time}");
    }
    assert_eq!(linear["request_bytes"], Suite::Linear.request_len(1, 0));
    assert_eq!(linear["request_proof_bytes"], 35_352);
    assert_eq!(linear["response_bytes"], Suite::Linear.response_len(1));
    let verifiable = &report["verifiable"];
    for time in ["response_prove_s", "response_verify_s"] {
        assert!(verifiable[time].as_f64().unwrap() > 0.0, "{time}");
    }
    let whole = VerifiableResponse::encoded_len(1, Ligero::response_proof_len());
    assert_eq!(verifiable["response_bytes"], whole);
    for time in ["argon2id_s", "classical_evaluate_s"] {
        assert!(report[time].as_f64().unwrap() > 0.0, "{time}");
    }
}

#[test]
fn the_benchmark_reports_times_and_sizes_as_json() {
    let report = json(&["--threads", "2"]);
    assert_linear_and_baselines(&report);
    for time in [
        "evaluate_s",
        #[cfg(feature = "transcipher")]
        "reference_evaluate_s",
        "keygen_s",
        "blind_s",
        "finalize_s",
        "request_prove_s",
        "request_verify_s",
        "key_prove_s",
        "key_verify_s",
    ] {
        assert!(report[time].as_f64().unwrap() > 0.0, "{time}");
    }
    for (size, limit) in [
        ("request_bytes", 3000),
        ("response_bytes", 1600),
        ("key_bytes", 34_000_000),
        ("loaded_key_bytes", 260_000_000),
        ("request_proof_bytes", 210_000),
        ("batch_proof_bytes", 64 * 25_000),
        ("key_proof_bytes", 500_000),
    ] {
        assert!((limit / 2..=limit).contains(&report[size].as_u64().unwrap()), "{size}");
    }
}

#[test]
fn the_linear_suite_runs_alone() {
    let report = json(&["--suite", "linear"]);
    assert_linear_and_baselines(&report);
    let fields: Vec<_> = report.as_object().unwrap().keys().collect();
    assert_eq!(fields.len(), 7, "{fields:?}");

    let table = bench(&["--suite", "Linear"]);
    assert!(table.contains("proving a request (mean)") && table.contains("35,352 B"), "{table}");
    assert!(table.contains("evaluating and proving"), "{table}");
    assert!(!table.contains("Suite 1") && !table.contains("E/"), "{table}");
}

#[test]
fn zero_threads_or_an_unknown_suite_is_bad_usage() {
    dmoprf(&["bench", "--suite", "3"], "").fails(2, "choose linear or tfhe");
    dmoprf(&["bench", "--threads", "0"], "").fails(2, "--threads");
}
