//! `dmoprf estimate`.

use std::fs;

use serde_json::Value;

use crate::support::{Run, dmoprf};

fn estimate(args: &[&str]) -> Run {
    dmoprf(&[&["estimate"], args].concat(), "")
}

fn json(args: &[&str]) -> Value {
    serde_json::from_str(&estimate(&[args, &["--json"]].concat()).success()).unwrap()
}

fn row<'a>(table: &'a str, label: &str) -> &'a str {
    table.lines().find(|line| line.starts_with(&format!("  {label}"))).unwrap()
}

#[test]
fn the_suite_is_the_default_and_has_no_warning() {
    let table = estimate(&[]).success();
    assert_eq!(table, estimate(&["default"]).success());
    assert_eq!(table, estimate(&["TFHE"]).success());
    assert!(row(&table, "Evaluation key").contains("33,431,294 B"));
    assert!(table.contains(&estimate(&["--lattice-estimator"]).success()));
    assert!(!table.contains("WARNING"));
}

#[test]
fn the_linear_suite_has_a_table_json_and_sweeps() {
    let table = estimate(&["linear"]).success();
    assert!(row(&table, "Proof").contains("35,352 B"));
    assert!(row(&table, "The worst noise that verifies").contains("95.2 %"));
    assert!(row(&table, "Restarts").contains("11.8 %"));
    assert!(!table.contains("WARNING"));

    let report = json(&["linear", "--batch", "3"]);
    assert_eq!(report["wire"]["batch_response_bytes"], oprf_core::Suite::Linear.response_len(3));
    estimate(&["linear", "--batch", "257"]).fails(2, "from 1 to 256");

    let csv = estimate(&["linear", "--sweep", "queries=32,40", "--figures", "proof.total_bytes"]);
    let csv = csv.success();
    assert!(csv.contains("A forged proof passes") && csv.ends_with("\n40,35352,\n"), "{csv}");
}

#[test]
fn the_papers_figures_carry_binary_units_and_their_errata() {
    let table = estimate(&["paper-oprf"]).success();
    assert!(row(&table, "Public key").contains("16.8 MiB"));
    assert!(row(&table, "LaBRADOR").contains("41.42 KiB   [1,2,3]"));
    assert!(table.contains("WARNING: The input code"));
    assert!(row(&estimate(&["paper-oprf", "--corrected"]).success(), "LaBRADOR").contains("56.01"));
}

#[test]
fn options_reach_the_report() {
    let report = json(&["--batch", "3", "--evaluations", "2^16"]);
    assert_eq!(report["wire"]["batch_request_bytes"], oprf_core::Suite::Tfhe.request_len(3, 0));
    assert_eq!(report["evaluations"], 1 << 16);
    assert!(report["privacy_loss"]["honest_bits"].as_f64().unwrap() < 2.0);
}

#[test]
fn a_printed_set_can_be_edited_and_estimated() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("mine");
    let file = path.to_str().unwrap();
    for args in [&["--print-params"][..], &["--print-params", "--json"]] {
        fs::write(file, estimate(args).success().replace("528", "400")).unwrap();
        let report = json(&["--params", file]);
        assert_eq!(report["parameters"]["request_dimension"], 400);
        assert!(report["warnings"][0].as_str().unwrap().contains("request_dimension"));
    }

    fs::write(file, "sigma_com = 4\n").unwrap();
    assert_eq!(json(&["paper-oprf", "--params", file])["online"]["request_proof_kib"], 27.1);
}

#[test]
fn a_sweep_prints_csv_and_draws_a_plot_over_no_other_file() {
    let dir = tempfile::tempdir().unwrap();
    let sweep = |file: &str| {
        let path = dir.path().join(file);
        let figures = "work.bootstraps,work.key_switches";
        let args = ["--sweep", "hidden_bits=256..512:256", "--figures", figures, "--svg"];
        estimate(&[&args[..], &[path.to_str().unwrap()]].concat())
    };
    let csv = "hidden_bits,work.bootstraps,work.key_switches,warnings\n256,337,81,\n512,593,81,\n";
    assert_eq!(sweep("plot.svg").success(), csv);
    assert!(fs::read_to_string(dir.path().join("plot.svg")).unwrap().contains("512: 593"));

    fs::write(dir.path().join("mine.toml"), "m = 1").unwrap();
    sweep("mine.toml").fails(2, "ends in .svg");
    assert_eq!(fs::read_to_string(dir.path().join("mine.toml")).unwrap(), "m = 1");
    sweep("absent/plot.svg").fails(4, "cannot write the plot");
}

#[test]
fn bad_input_exits_2_and_is_named() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("mine.toml");
    let file = path.to_str().unwrap();
    estimate(&["--params", file]).fails(2, "cannot read the parameter file");
    fs::write(file, "mod2_levels = 1").unwrap();
    estimate(&["--params", file]).fails(2, "mine.toml: missing input_bits, parity_trits");
    fs::write(file, "log_q = 0").unwrap();
    estimate(&["--params", file]).fails(2, "`dmoprf estimate paper-oprf --params FILE`");
    estimate(&["paper-voprf", "--params", file]).fails(2, "mine.toml: `log_q` is 0");
    fs::write(file, vec![b' '; 1 << 20]).unwrap();
    estimate(&["--params", file]).fails(2, "at most 65536 bytes");

    estimate(&["paper-opfr"]).fails(2, "did you mean `paper-oprf`?");
    estimate(&["--batch", "0"]).fails(2, "`batch` is 0");
    estimate(&["--batch", "-1"]).fails(2, "--batch");
    estimate(&["--batch", "257"]).fails(2, "from 1 to 256");
    estimate(&["--evaluations", "2^64"]).fails(2, "--evaluations");
    estimate(&["--sweep", "batch=1,2", "--figures", "wire.key"]).fails(2, "wire.key_bytes");
    estimate(&["--svg", "plot.svg"]).fails(2, "--sweep");
}
