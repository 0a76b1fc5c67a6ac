//! The attack costs against those of malb/lattice-estimator at revision 27a581b.

use oprf_estimator::{Distribution, Lwe, Options, Preset};

use crate::{assert_near, report, warns};

#[test]
fn each_of_the_suites_secrets_is_within_a_bit() {
    let report = report(Preset::Tfhe, &[], Options::new());
    for (secret, bits) in [
        ("request", 129.8),
        ("mod2", 134.8),
        ("key_switch", 129.9),
        ("mod3", 134.8),
        ("packing", 132.8),
    ] {
        assert_near(&report, &format!("security.{secret}_bits"), bits, 1.0);
    }
}

/// The figures are in the lattice estimator's README. Kyber's modulus, 3329, lies 70% of the way
/// from 2^11 to 2^12 on a logarithmic scale.
#[test]
fn both_attacks_on_kyber_512_are_within_a_bit() {
    let small = Distribution::Gaussian { std_dev: 1.5f64.sqrt() };
    let [low, high] = [11, 12].map(|log_q| Lwe::new(512, log_q, small, small).unwrap().security());
    let primal = 0.3 * low.primal_bits() + 0.7 * high.primal_bits();
    let dual = 0.3 * low.dual_hybrid_bits() + 0.7 * high.dual_hybrid_bits();
    assert!((primal - 140.2).abs() < 1.0, "{primal}");
    assert!((dual - 139.7).abs() < 1.0, "{dual}");
}

fn bits(dimension: u64, log_q: u32, std_dev: f64) -> f64 {
    let noise = Distribution::Gaussian { std_dev };
    Lwe::new(dimension, log_q, Distribution::BINARY, noise).unwrap().security().bits()
}

#[test]
fn security_rises_with_dimension_and_noise_and_falls_with_the_modulus() {
    let rises = |bits: Vec<f64>| assert!(bits.is_sorted_by(|a, b| a < b), "{bits:?}");
    rises([1, 16, 400, 600, 1000, 4096, 65536].map(|n| bits(n, 18, 4.0)).into());
    rises([0.01, 1.0, 8.0, 512.0, 65536.0].map(|std_dev| bits(800, 24, std_dev)).into());
    rises([64, 50, 40, 30, 20, 12].map(|log_q| bits(1536, log_q, 4.0)).into());
}

#[test]
fn no_lattice_makes_up_for_a_guessable_secret_or_absent_noise() {
    assert!(bits(64, 8, 100.0) < 64.0 + 20.0);
    assert!(bits(65536, 32, 0.01) < 64.0);
}

#[test]
fn degenerate_problems_are_refused() {
    let binary = Distribution::BINARY;
    assert!(Lwe::new(0, 32, binary, binary).unwrap_err().to_string().contains("dimension"));
    assert!(Lwe::new(512, 0, binary, binary).unwrap_err().to_string().contains("log_q"));
    for noise in [
        Distribution::Uniform { low: 3, high: -3 },
        Distribution::TUniform { log_bound: u32::MAX },
        Distribution::Gaussian { std_dev: -1.0 },
        Distribution::Gaussian { std_dev: f64::NAN },
    ] {
        assert!(Lwe::new(512, 32, binary, noise).unwrap_err().to_string().contains("noise"));
    }
}

#[test]
fn the_script_states_each_problem() {
    let script = report(Preset::Tfhe, &[], Options::new()).lattice_estimator_script();
    assert!(script.starts_with("from estimator import *\n"));
    assert!(script.contains("(n=528, q=2**13, Xs=ND.Uniform(0, 1), Xe=ND.Uniform(-8, 7))"));
    assert!(script.contains("(n=1024, q=2**25, Xs=ND.Uniform(0, 1), Xe=ND.TUniform(3))"));
    assert_eq!(script.matches("LWE.estimate(").count(), 5);
    assert_eq!(script.matches("deny_list=SLOW").count(), 5);
}

/// The expected costs come from exact sums of binomial coefficients.
#[test]
fn narrow_noise_falls_to_linearisation() {
    for (noise_bits, dimension, bits) in
        [(1.0, 680.0, 35.6), (2.0, 620.0, 65.0), (3.0, 580.0, 116.2)]
    {
        let changes = [("request_noise_bits", noise_bits), ("request_dimension", dimension)];
        let report = report(Preset::Tfhe, &changes, Options::new());
        assert_near(&report, "security.least_bits", bits, 0.01);
        assert!(warns(&report, "Arora-Ge") && warns(&report, "raise request_noise_bits"));
        assert_eq!(report.lattice_estimator_script().matches("deny_list=('bkw',)").count(), 1);
    }
    let keys = report(Preset::Tfhe, &[("key_noise_log_bound", 1.0)], Options::new());
    assert!(warns(&keys, "raise key_noise_log_bound"));
    // The paper's ternary commitment has too few samples.
    assert!(!warns(&report(Preset::PaperOprf, &[], Options::new()), "Arora-Ge"));
}

#[test]
fn gaussian_noise_that_is_mostly_zeros_is_warned_of() {
    let at = |sigma| report(Preset::PaperOprf, &[("sigma_com", sigma)], Options::new());
    assert!(warns(&at(0.35), "overrated: raise sigma_com"));
    assert!(!warns(&at(0.5), "overrated"));
}
