//! Sweeps, and their CSV and SVG.

use oprf_estimator::Preset::{PaperOprf, Tfhe};
use oprf_estimator::{Error, Options, ParameterSet, Preset, Sweep, SweepResults};

use crate::report;

fn sweep(preset: Preset, text: &str) -> Result<SweepResults, Error> {
    text.parse::<Sweep>()?.run(&ParameterSet::new(preset), &Options::new())
}

#[test]
fn ranges_include_their_end() {
    for (text, expected) in [
        ("m=100..130:10", &[100.0, 110.0, 120.0, 130.0][..]),
        ("m = 100 ..= 125 : 10", &[100.0, 110.0, 120.0]),
        ("ks_level=2..4", &[2.0, 3.0, 4.0]),
        ("polynomial_size=256..1024", &[256.0, 512.0, 1024.0]),
        ("sigma_com=0.1..0.3:0.1", &[0.1, 0.2, 0.3]),
        ("sigma_com=2..2", &[2.0]),
        ("evaluations=2^40..2^44:x4", &[40f64.exp2(), 42f64.exp2(), 44f64.exp2()]),
        ("batch=8,1,8", &[1.0, 8.0]),
    ] {
        let results = sweep(PaperOprf, text).unwrap();
        let values: Vec<f64> = results.points().iter().map(|point| point.0).collect();
        assert_eq!(values, expected, "{text}");
    }
}

#[test]
fn a_bad_sweep_is_named() {
    for (text, cause) in [
        ("batch", "NAME=FROM..TO"),
        ("batch=", "NAME=FROM..TO"),
        ("batch=1..nan", "NAME=FROM..TO"),
        ("batch=9..1", "a range that rises"),
        ("batch=1..9:0", "`step` is 0"),
        ("batch=1..9:x1", "`step` is x1"),
        ("batch=1..9:0.5", "`batch` is 1.5"),
        ("batch=0..9", "`batch` is 0"),
        ("batch=255,257", "`batch` is 257"),
        ("flood_std_dev=0.001..0.01:1e-300", "at most 256"),
        ("mod3_level=1,2", "did you mean `mod3_levels`?"),
        ("mod3_levels=4..5", "`mod3_levels * mod3_base_log` is 60"),
        ("<b>=1,2", "unknown parameter"),
        ("batchh=1,2", "did you mean `batch`?"),
    ] {
        let message = sweep(Tfhe, text).unwrap_err().to_string();
        assert!(message.contains(cause), "{text} gave {message:?}");
    }
}

#[test]
fn each_csv_cell_is_the_figure_of_a_single_estimate() {
    let csv = sweep(Tfhe, "request_dimension=400,528").unwrap().to_csv(&[]).unwrap();
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let header = reader.headers().unwrap().clone();
    let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
    assert!(rows.len() == 2 && header.len() > 50);
    for (row, value) in rows.iter().zip([400.0, 528.0]) {
        let report = report(Tfhe, &[("request_dimension", value)], Options::new());
        for (name, cell) in header.iter().zip(row) {
            match name {
                "request_dimension" => assert_eq!(cell.parse(), Ok(value)),
                "warnings" => assert_eq!(cell, report.warnings().join(" ")),
                _ => assert_eq!(cell.parse().ok(), report.figure(name), "{name}"),
            }
        }
    }
}

/// The centres of the markers that stand for points.
fn markers(svg: &str) -> Vec<(f64, f64)> {
    let attribute = |line: &str, index| line.split('"').nth(index).unwrap().parse().unwrap();
    let points = svg.lines().filter(|line| line.starts_with("<circle") && line.contains("<title>"));
    points.map(|line| (attribute(line, 1), attribute(line, 3))).collect()
}

#[test]
fn the_plot_draws_each_point_to_scale() {
    let results = sweep(PaperOprf, "m=1024,2048,4096").unwrap();
    let svg = results.to_svg(&["online.response_kib"]).unwrap();
    // The responses are 5, 7 and 11 KiB, y grows downwards, and positions are whole pixels.
    let [a, b, c] = markers(&svg)[..] else { panic!("{svg}") };
    assert!(a.0 < b.0 && b.0 < c.0 && a.1 > b.1);
    assert!(((b.1 - c.1) / (a.1 - b.1) - 2.0).abs() < 0.05);
    assert!(svg.contains("<title>paper-oprf: sweep of m</title>"));
    assert!(svg.contains("<title>2048: 7</title>") && svg.contains("\nKiB\n"));

    let error = results.to_svg(&["online.respons_kib"]).unwrap_err();
    assert!(error.to_string().contains("did you mean `online.response_kib`?"));
}

#[test]
fn the_plot_marks_the_points_that_have_a_warning() {
    // The legend has a hollow marker too.
    for (text, hollow) in [("request_dimension=528,544", 0), ("request_dimension=400,416,528", 3)] {
        let svg = sweep(Tfhe, text).unwrap().to_svg(&["security.least_bits"]).unwrap();
        assert_eq!(svg.matches("stroke=\"#C2410C\"").count(), hollow, "{text}");
        assert_eq!(svg.contains("has a warning"), hollow > 0, "{text}");
    }
}

#[test]
fn the_plot_copes_with_one_point_and_with_gaps() {
    for (text, points) in [("log_q=32", 1), ("log_q=16,32,40", 2), ("log_q=12,16", 0)] {
        let svg = sweep(PaperOprf, text).unwrap().to_svg(&["key_proof.labrador_kib"]).unwrap();
        assert_eq!(markers(&svg).len(), points);
        assert!(!svg.contains("NaN") && !svg.contains("inf"), "{svg}");
    }
}

#[test]
fn a_contradictory_point_gets_an_empty_row_with_the_reason() {
    for (text, bad, reason) in
        [("mod3_levels=2,4", 1, "mod3_base_log"), ("mod3_log_q=20,50", 0, "mod3_log_q")]
    {
        let results = sweep(Tfhe, text).unwrap();
        let csv = results.to_csv(&["wire.key_bytes"]).unwrap();
        let rows: Vec<_> =
            csv::Reader::from_reader(csv.as_bytes()).records().map(Result::unwrap).collect();
        assert!(rows[bad][1].is_empty() && rows[bad][2].contains(reason), "{csv}");
        assert!(!rows[1 - bad][1].is_empty(), "{csv}");
        assert_eq!(markers(&results.to_svg(&["wire.key_bytes"]).unwrap()).len(), 1);
    }
}
