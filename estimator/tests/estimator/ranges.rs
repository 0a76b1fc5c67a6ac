//! No value of any parameter makes the models panic, hang or give NaN.

use oprf_estimator::Preset::{Linear, PaperOprf, PaperVoprf, Tfhe};
use oprf_estimator::{Options, ParameterSet, Preset, estimate};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

fn names(preset: Preset) -> Vec<String> {
    let report = serde_json::json!(crate::report(preset, &[], Options::new()));
    report["parameters"].as_object().unwrap().keys().cloned().collect()
}

#[test]
fn zero_negative_and_huge_values_are_refused_by_name() {
    for preset in [Tfhe, Linear, PaperOprf] {
        for name in names(preset) {
            for value in [0.0, -1.0, 1e15, 1e300, f64::INFINITY, f64::NAN] {
                let error = ParameterSet::new(preset).set(&name, value).unwrap_err().to_string();
                assert!(error.starts_with(&format!("`{name}` is ")), "{error}");
            }
        }
        let set = ParameterSet::new(preset);
        for (options, name) in [
            (Options::new().with_batch(0), "batch"),
            (Options::new().with_batch(u64::MAX), "batch"),
            (Options::new().with_evaluations(0), "evaluations"),
            (Options::new().with_evaluations(u64::MAX), "evaluations"),
        ] {
            assert!(estimate(&set, &options).unwrap_err().to_string().contains(name));
        }
    }
}

/// Sets a parameter to its least or greatest power of two, or to a value between.
fn scramble(set: &mut ParameterSet, name: &str, rng: &mut StdRng) {
    let powers = (-126..=20).map(|exponent| f64::from(exponent).exp2());
    let valid: Vec<f64> = powers.filter(|&value| set.clone().set(name, value).is_ok()).collect();
    let index = [0, valid.len() - 1, rng.random_range(0..valid.len())][rng.random_range(0..3)];
    set.set(name, valid[index]).unwrap();
}

#[test]
fn extreme_sets_give_finite_figures() {
    let rng = &mut StdRng::seed_from_u64(3);
    for preset in [Tfhe, Linear, PaperOprf, PaperVoprf] {
        let (names, mut reports) = (names(preset), 0);
        while reports < 12 {
            let mut set = ParameterSet::new(preset);
            for _ in 0..12 {
                scramble(&mut set, &names[rng.random_range(0..names.len())], rng);
            }
            let options = Options::new()
                .with_batch(1 << rng.random_range(0..=8))
                .with_evaluations(1 << rng.random_range(0..=52))
                .with_corrections(rng.random());
            let Ok(report) = estimate(&set, &options) else { continue };
            let text = report.to_string();
            let finite = !text.contains("NaN") && !text.contains("inf");
            assert!(finite && report.figure("security.least_bits").is_some(), "{text}");
            reports += 1;
        }
    }
}
