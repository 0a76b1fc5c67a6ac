//! The estimator's noise model against real evaluations.

use oprf_core::codec::HEADER_LEN;
use oprf_core::tfhe::parameters::{INPUT_NOISE, SWITCH_GADGET};
use oprf_estimator::{Options, ParameterSet, Preset, estimate};
use oprf_kernel::bits;
use oprf_zk::{Ligero, NoiseGroup};

use super::trace::Noise;
use super::*;

const STAGES: [&str; 8] = [
    "key_rows",
    "mod2_input",
    "mod2_output",
    "output_code",
    "mod3_input",
    "mod3_output",
    "flooded",
    "response",
];

/// Evaluates inputs whose noise is `request_noise`, if given, and compares each step's noise with
/// the figure `noise.{prefix}{step}_std_dev`.
///
/// `NOISE_EVALUATIONS=32 cargo test -p oprf-tfhe-evaluator estimates -- --nocapture` looks more closely.
fn compare_noise(evaluator: &Evaluator, request_noise: Option<i64>, prefix: &str) {
    let evaluations = std::env::var("NOISE_EVALUATIONS").map_or(4, |count| count.parse().unwrap());
    let mut noise = Noise::default();
    for index in 0..evaluations {
        let (tag_key, encoded, _, mut rng) = query(index);
        let mut opening = InputOpening::new(&encoded, &mut rng);
        opening.noise.iter_mut().for_each(|term| *term = request_noise.unwrap_or(*term));
        let input = EncryptedInput::new(&SECRETS, &opening, &mut rng);
        noise.measure(evaluator, &tag_key, (&input, &encoded), &Coins::random(&mut rng));
    }

    let report = estimate(&ParameterSet::new(Preset::Tfhe), &Options::new()).unwrap();
    for (stage, step) in STAGES.into_iter().zip(1..) {
        let predicted = report.figure(&format!("noise.{prefix}{stage}_std_dev")).unwrap();
        let measured = noise.deviation(step);
        println!("{prefix}{stage}: predicted {predicted:.3e}, measured {measured:.3e}");
        // Four evaluations give 324 samples or more, and so a standard error below 4%.
        // The worst case is an upper bound, which the noisiest key stays a little below.
        let least = if prefix.is_empty() { 0.85 } else { 0.8 };
        assert!((least..1.15).contains(&(measured / predicted)), "{prefix}{stage}");
    }
}

#[test]
fn predicted_noise_agrees_with_measured_noise() {
    compare_noise(&EVALUATOR, None, "");
}

/// The honest key, with each proved group's noise raised to what the proof's slack allows.
fn noisiest_key() -> EvaluationKey {
    let mut bytes = KEY.to_bytes();
    for (part, group) in [
        (KeyPart::Mod2Bootstrap, NoiseGroup::Mod2Bootstrap),
        (KeyPart::KeySwitch, NoiseGroup::KeySwitch),
        (KeyPart::Mod3Bootstrap, NoiseGroup::Mod3Bootstrap),
    ] {
        let (slack, shape) = (Ligero::noise_slack(group), part.shape());
        // Equal noise at all levels of the key switch lines up with its correlated digits.
        let sign =
            |row: usize| if (row / SWITCH_GADGET.levels).is_multiple_of(2) { 1.0 } else { -1.0 };
        let wanted = |row: usize, honest: i64| match part {
            KeyPart::KeySwitch => slack * 21.5f64.sqrt() * sign(row),
            _ => slack * honest as f64,
        };
        let extra = |row| {
            let honest = SECRETS.noise(part, row).to_vec();
            honest.into_iter().map(move |honest| wanted(row, honest).round() as i64 - honest)
        };

        let bodies = &mut bytes[HEADER_LEN + 32 + part.offset()..][..part.encoded_len()];
        let old = bodies.to_vec();
        let new = (0..part.rows()).flat_map(extra).enumerate().map(|(index, extra)| {
            bits::unpack(&old, shape.modulus_bits, index).wrapping_add_signed(extra)
        });
        bits::pack(new, shape.modulus_bits, bodies);
    }
    EvaluationKey::from_bytes(&bytes).unwrap()
}

#[test]
fn predicted_worst_noise_agrees_with_that_of_the_noisiest_key_and_request() {
    let evaluator = Evaluator::new(&noisiest_key(), Backend::detect());
    compare_noise(&evaluator, Some(*INPUT_NOISE.start()), "worst_");
}
