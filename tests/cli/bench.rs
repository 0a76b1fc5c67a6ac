use crate::support::dmoprf;

#[test]
fn the_benchmark_reports_times_and_sizes_as_json() {
    let json = dmoprf(&["bench", "--threads", "2", "--rounds", "1", "--json"], "").success();
    let report: serde_json::Value = serde_json::from_str(&json).unwrap();
    for time in [
        "evaluate_s",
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
fn zero_threads_is_bad_usage() {
    dmoprf(&["bench", "--threads", "0"], "").fails(2, "--threads");
}
