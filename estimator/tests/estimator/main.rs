//! The estimator against the paper, the implementation and the lattice estimator.

mod files;
mod linear;
mod linear_measured;
mod measured;
mod paper;
mod ranges;
mod security;
mod suite;
mod sweep;
mod verifiable;

use oprf_estimator::{Options, ParameterSet, Preset, Report, estimate};

fn changed(preset: Preset, changes: &[(&str, f64)]) -> ParameterSet {
    let mut set = ParameterSet::new(preset);
    for &(name, value) in changes {
        set.set(name, value).unwrap();
    }
    set
}

fn report(preset: Preset, changes: &[(&str, f64)], options: Options) -> Report {
    estimate(&changed(preset, changes), &options).unwrap()
}

#[track_caller]
fn assert_figures(report: &Report, expected: &[(&str, f64)]) {
    for &(name, value) in expected {
        assert_eq!(report.figure(name), Some(value), "{name}");
    }
}

#[track_caller]
fn assert_near(report: &Report, name: &str, expected: f64, tolerance: f64) {
    let value = report.figure(name).unwrap();
    assert!((value - expected).abs() <= tolerance, "{name} is {value}, not {expected}");
}

fn warns(report: &Report, text: &str) -> bool {
    report.warnings().iter().any(|warning| warning.contains(text))
}
