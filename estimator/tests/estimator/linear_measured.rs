//! The linear suite's estimates against real messages and evaluations.

use oprf_client::{Ligero, linear};
use oprf_core::linear::{EncryptedInput, RESPONSE_BITS};
use oprf_core::prf::{self, Field};
use oprf_core::{Request, Seed, binding};
use oprf_estimator::{Options, Preset};
use oprf_server::{LinearServer, VerifiedLinearRequest};
use oprf_zk::{TrustClients, linear_proof as shape};
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::{assert_figures, assert_near, report};

const TAG: &[u8] = b"tag";

#[test]
fn estimated_bytes_equal_encoded_bytes() {
    let rng = &mut StdRng::seed_from_u64(1);
    let server = LinearServer::new(rng);
    let [one, three] = [1, 3].map(|inputs| {
        let (_, request) =
            linear::batch_blind(&vec![(TAG, "x"); inputs], b"", &Ligero, rng).unwrap();
        let (sent, proof) = (request.to_bytes().len(), request.proof().as_bytes().len());
        let request =
            VerifiedLinearRequest::new(request, &vec![TAG; inputs], b"", &Ligero).unwrap();
        let response = server.blind_evaluate(&request, rng).unwrap().to_bytes().len();
        [sent, proof, response].map(|bytes| bytes as f64)
    });
    let ([sent, proof, response], [batch_sent, batch_proof, batch_response]) = (one, three);
    assert_figures(
        &report(Preset::Linear, &[], Options::new().with_batch(3)),
        &[
            ("wire.request_bytes", sent - proof),
            ("wire.batch_request_bytes", batch_sent - batch_proof),
            ("wire.response_bytes", response),
            ("wire.batch_response_bytes", batch_response),
            ("proof.total_bytes", proof),
            ("online.request_bytes", sent),
            ("online.total_bytes", sent + response),
            ("online.amortised_total_bytes", ((batch_sent + batch_response) / 3.0).ceil()),
        ],
    );
}

#[test]
fn each_part_of_the_proof_has_the_length_that_the_verifier_reads() {
    let parts = [
        ("proof.rows", shape::ROWS),
        ("proof.paths_bytes", shape::ROOT_BYTES + shape::COSETS * shape::PATH_BYTES),
        ("proof.columns_bytes", shape::COSETS * shape::COLUMN_BYTES),
        ("proof.responses_bytes", shape::RESPONSE_BYTES),
        ("proof.padded_values_bytes", shape::PADDED_BYTES),
        ("proof.range_bytes", shape::RANGE_BYTES),
    ];
    let parts = parts.map(|(name, length)| (name, length as f64));
    assert_figures(&report(Preset::Linear, &[], Options::new()), &parts);
}

/// How far each phase of one real evaluation is from 0 or 1/2, as a fraction of the torus.
fn phase_errors(rng: &mut StdRng) -> Vec<f64> {
    let tag = Field::new("tag", TAG).unwrap();
    let (ciphertext, secret, _) =
        EncryptedInput::encrypt(&prf::encode(tag, tag), &Seed::random(rng));
    let request = Request::from_linear(vec![ciphertext]).unwrap();
    let binding = binding(&request, &[tag]).unwrap();
    let request = VerifiedLinearRequest::new(request, &[TAG], b"", &TrustClients).unwrap();
    let response = LinearServer::new(rng).blind_evaluate(&request, rng).unwrap();
    let phases = response.linear_outputs(&binding, 1).unwrap()[0].phases(&secret);
    let torus = phases.iter().map(|&phase| f64::from(phase) / f64::from(1 << RESPONSE_BITS));
    torus.map(|phase| (phase + 0.25) % 0.5 - 0.25).collect()
}

/// `NOISE_EVALUATIONS=2000 cargo test -p oprf-estimator linear_measured -- --nocapture` looks more
/// closely.
#[test]
fn predicted_noise_agrees_with_measured_noise() {
    let evaluations =
        std::env::var("NOISE_EVALUATIONS").map_or(200, |count| count.parse().unwrap());
    let rng = &mut StdRng::seed_from_u64(2);
    let errors: Vec<f64> = (0..evaluations).flat_map(|_| phase_errors(rng)).collect();
    let count = errors.len() as f64;
    let measured = (errors.iter().map(|error| error * error).sum::<f64>() / count).sqrt();
    let largest = errors.iter().fold(0.0, |largest, error| error.abs().max(largest));
    println!("{count} phases: deviation {measured:.5}, largest error {largest:.3}");

    // Four standard errors, and the figure's own rounding.
    let tolerance = 4.0 * measured / (2.0 * count).sqrt() + 5e-6;
    let report = report(Preset::Linear, &[], Options::new());
    assert_near(&report, "noise.response_std_dev", measured, tolerance);
}
