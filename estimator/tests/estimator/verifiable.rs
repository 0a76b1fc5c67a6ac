//! What the estimator concludes about verifiable evaluation.

use oprf_client::{Ligero, verifiable};
use oprf_core::binding;
use oprf_core::prf::Field;
use oprf_estimator::{Options, Preset};
use oprf_server::VerifiedLinearRequest;
use oprf_server::verifiable::VerifiableServer;
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::{assert_figures, assert_near, report, warns};

#[test]
fn estimated_bytes_equal_encoded_bytes() {
    let rng = &mut StdRng::seed_from_u64(1);
    let server = VerifiableServer::new(rng);
    let [(one, proved), (two, _)] = [1, 2].map(|inputs| {
        let tags = vec!["tag"; inputs];
        let queries = vec![("tag", "x"); inputs];
        let (_, request) = verifiable::batch_blind(&queries, b"", &Ligero, rng).unwrap();
        let binding = binding(&request, &Field::tags(&tags).unwrap()).unwrap();
        let request = VerifiedLinearRequest::new(request, &tags, b"", &Ligero).unwrap();
        let response = server.blind_evaluate(&request, rng).unwrap();
        (response.to_bytes().len(), response.replies(&binding, inputs).unwrap()[0].clone())
    });
    let sizes = [
        ("verifiable.response_bytes", one),
        ("verifiable.batch_response_bytes", two),
        ("verifiable.results_bytes", proved.reply.as_bytes().len()),
        ("verifiable.commitment_bytes", proved.commitment.0.len()),
        ("verifiable.proof_bytes", proved.proof.as_bytes().len()),
    ];
    let report = report(Preset::Linear, &[], Options::new().with_batch(2));
    assert_figures(&report, &sizes.map(|(name, length)| (name, length as f64)));
}

/// The expected values come from separate calculations in scipy, with the honest norms sampled.
#[test]
fn the_bounds_agree_with_an_independent_calculation() {
    let shipped = report(Preset::Linear, &[], Options::new());
    for (name, expected, tolerance) in [
        ("verifiable.noise_percent", 95.22, 0.01),
        ("verifiable.coarse_norm", 146_386.0, 0.0),
        ("verifiable.binding_bits", 1872.89, 0.01),
        ("server_soundness.first_queries_log2", -130.07, 0.01),
        ("server_soundness.second_queries_log2", -130.53, 0.01),
        ("server_soundness.projection_log2", -135.27, 0.1),
        ("server_soundness.range_log2", -135.67, 0.01),
        ("server_soundness.sumchecks_log2", -188.61, 0.01),
        ("server_soundness.agreement_log2", -149.91, 0.01),
        ("server_soundness.older_agreement_log2", -130.21, 0.01),
        ("server_soundness.total_log2", -129.24, 0.02),
        ("server.thresholds_log2", -167.5, 1.0),
        ("server.range_log2", -161.2, 0.01),
        ("server.flood_log2", -136.89, 0.1),
        ("server.failure_log2", -136.89, 0.1),
    ] {
        assert_near(&shipped, name, expected, tolerance);
    }
}

#[test]
fn an_unsafe_set_is_told_what_fails() {
    for (name, value, cause) in [
        ("verifiable_bits", 12.0, "An honest server fails"),
        ("verifiable_fine_threshold", 4e6, "An honest server fails"),
        ("verifiable_range_bits", 26.0, "An honest server fails"),
        ("verifiable_range_bits", 28.0, "The server's equations can wrap"),
        ("verifiable_fine_threshold", 2e7, "of the noise that spoils a bit"),
        ("verifiable_coarse_threshold", 9e11, "of the noise that spoils a bit"),
        ("verifiable_blinding", 2.0, "raise verifiable_blinding"),
        ("ring_degree", 64.0, "open its commitment to another key"),
        ("verifiable_first_queries", 180.0, "raise verifiable_first_queries"),
        ("verifiable_second_queries", 68.0, "raise verifiable_second_queries"),
        ("verifiable_second_cosets", 4.0, "raise verifiable_second_queries"),
        ("verifiable_query_grinding_bits", 12.0, "A server's forged proof"),
        ("verifiable_grinding_bits", 4.0, "A server's forged proof"),
    ] {
        let report = report(Preset::Linear, &[(name, value)], Options::new());
        assert!(warns(&report, cause), "{name}: {:?}", report.warnings());
    }
}
