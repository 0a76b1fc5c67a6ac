use oprf_core::MAX_INPUT_LEN;
use oprf_core::prf::Field;

use super::trace::Noise;
use super::*;

fn blind_equals_plain(backend: Backend, seed: u8) {
    let mut rng = StdRng::seed_from_u64(seed.into());
    let secrets = ClientSecrets::derive(&[seed; 32]);
    let evaluator = Evaluator::new(&secrets.evaluation_key(), backend);
    let longest = vec![seed; MAX_INPUT_LEN];
    let (empty, longest) = (Field::from(b""), Field::new("input", &longest).unwrap());
    for (server_seed, tag, input) in [([seed; 32], empty, longest), ([!seed; 32], longest, empty)] {
        let opening = InputOpening::new(&prf::encode(tag, input), &mut rng);
        let request = EncryptedInput::new(&secrets, &opening, &mut rng);
        let key = TagKey::derive(&server_seed, tag);
        let response = evaluator.evaluate(&key, &request, Coins::random(&mut rng));
        let output = prf::finalize(tag, input, &response.decrypt(&secrets));
        assert_eq!(output, prf::evaluate(&server_seed, tag, input), "{backend}");
    }
}

#[test]
fn blind_equals_plain_in_portable_code_at_widths_1_2_4_and_8() {
    for (backend, width) in Backend::portable().into_iter().zip([1, 2, 4, 8]) {
        assert_eq!(backend.width(), width);
        blind_equals_plain(backend, width as u8);
    }
}

#[test]
fn blind_equals_plain_on_the_best_instruction_set_and_all_others() {
    let native = Backend::native();
    let best = native.first().copied().unwrap_or(Backend::portable()[1]);
    assert_eq!(Backend::detect().to_string(), best.to_string());
    for (backend, seed) in native.into_iter().zip(100..) {
        blind_equals_plain(backend, seed);
    }
}

#[test]
fn the_noise_after_each_step_is_as_documented() {
    let mut noise = Noise::default();
    for seed in 0..5 {
        let (key, encoded, input, mut rng) = query(seed);
        noise.measure(&EVALUATOR, &key, (&input, &encoded), &Coins::random(&mut rng));
    }
    // Step 7 is the flood: without it, the deviation would be that of step 6.
    for (step, expected) in [
        (2, 0.0173),
        (3, (-15.0_f64).exp2()),
        (5, 0.0057),
        (6, (-21.9_f64).exp2()),
        (7, 0.01),
        (8, 0.0110),
    ] {
        assert_near(noise.deviation(step), expected, &format!("step {step}"));
    }
}
