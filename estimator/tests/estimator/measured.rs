//! Estimates against real keys, messages and evaluations.

use std::sync::LazyLock;

use oprf_core::internal::codec::HEADER_LEN;
use oprf_core::internal::prf::{self, Field, TagKey};
use oprf_core::internal::tfhe::parameters::{INPUT_NOISE, SWITCH_GADGET};
use oprf_core::internal::tfhe::{ClientSecrets, EncryptedInput, InputOpening, KeyPart};
use oprf_core::{EvaluationKey, Request, Response};
use oprf_estimator::{Options, Preset};
use oprf_kernel::Backend;
use oprf_kernel::bits;
use oprf_tfhe_evaluator::probe::Noise;
use oprf_tfhe_evaluator::{Coins, Evaluator};
use oprf_zk::{Ligero, NoiseGroup};
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::{assert_figures, assert_near, report};

static SECRETS: LazyLock<ClientSecrets> = LazyLock::new(|| ClientSecrets::derive(&[7; 32]));
static KEY: LazyLock<EvaluationKey> = LazyLock::new(|| SECRETS.evaluation_key());
static EVALUATOR: LazyLock<Evaluator> = LazyLock::new(|| Evaluator::new(&KEY, Backend::detect()));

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

fn query(
    index: u8,
    noise: Option<i64>,
    rng: &mut StdRng,
) -> (TagKey, prf::Encoded, EncryptedInput) {
    let bytes = [index];
    let field = Field::new("input", &bytes).unwrap();
    let encoded = prf::encode(field, field);
    let mut opening = InputOpening::new(&encoded, rng);
    opening.noise.iter_mut().for_each(|term| *term = noise.unwrap_or(*term));
    let input = EncryptedInput::new(&SECRETS, &opening, rng);
    (TagKey::derive(&[9; 32], field), encoded, input)
}

#[test]
fn estimated_bytes_equal_encoded_bytes() {
    let rng = &mut StdRng::seed_from_u64(1);
    let (tag_key, _, input) = query(0, None, rng);
    let output = EVALUATOR.evaluate(&tag_key, &input, Coins::random(rng), &mut |_| ());
    let request = |inputs| {
        let request = Request::from_tfhe(KEY.fingerprint(), vec![input.clone(); inputs]);
        request.unwrap().to_bytes().len() as f64
    };
    let response = |inputs| {
        let response = Response::from_tfhe([0; 32], vec![output.clone(); inputs]);
        response.unwrap().to_bytes().len() as f64
    };
    let parts = |parts: &[KeyPart]| parts.iter().map(|part| part.encoded_len() as f64).sum();

    for batch in [1, 7, oprf_core::MAX_BATCH] {
        assert_figures(
            &report(Preset::Default, &[], Options::new().with_batch(batch as u64)),
            &[
                ("wire.request_bytes", request(1)),
                ("wire.batch_request_bytes", request(batch)),
                ("wire.response_bytes", response(1)),
                ("wire.batch_response_bytes", response(batch)),
                ("wire.key_bytes", KEY.to_bytes().len() as f64),
                ("wire.anchor_bytes", parts(&[KeyPart::Anchor])),
                ("wire.mod2_key_bytes", parts(&[KeyPart::Mod2Bootstrap, KeyPart::Mod2Public])),
                ("wire.key_switch_key_bytes", parts(&[KeyPart::KeySwitch])),
                ("wire.mod3_key_bytes", parts(&[KeyPart::Mod3Bootstrap, KeyPart::Mod3Public])),
                ("wire.packing_key_bytes", parts(&[KeyPart::Packing])),
            ],
        );
    }
}

#[test]
fn estimated_memory_is_that_of_a_loaded_key_but_for_padding() {
    let report = report(Preset::Default, &[], Options::new());
    let memory = EVALUATOR.memory() as f64;
    assert_near(&report, "memory.loaded_key_bytes", memory, memory / 100.0);
}

/// Evaluates inputs whose noise is `request_noise`, if given, and compares each step's noise with
/// the figure `noise.{prefix}{step}_std_dev`.
///
/// `NOISE_EVALUATIONS=32 cargo test -p oprf-estimator measured -- --nocapture` looks more closely.
fn compare_noise(evaluator: &Evaluator, request_noise: Option<i64>, prefix: &str) {
    let evaluations = std::env::var("NOISE_EVALUATIONS").map_or(4, |count| count.parse().unwrap());
    let rng = &mut StdRng::seed_from_u64(2);
    let mut noise = Noise::default();
    for index in 0..evaluations {
        let (tag_key, encoded, input) = query(index, request_noise, rng);
        noise.measure(evaluator, &SECRETS, &tag_key, (&input, &encoded), Coins::random(rng));
    }

    let report = report(Preset::Default, &[], Options::new());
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
