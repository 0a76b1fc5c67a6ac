//! Whole rounds against the plain PRF, and the mix-ups that are refused.

use std::ops::ControlFlow;

use oprf_client::{OprfClient, ProofSystemId, Suite};
use oprf_linear_server::{MAX_BATCH, MAX_INPUT_LEN, Proof, Verifier};
use oprf_zk::Prover;

use super::*;

fn verify(request: &Request, tags: &[&str], context: &str) -> Result<VerifiedLinearRequest, Error> {
    VerifiedLinearRequest::new(request.clone(), tags, context.as_bytes(), &Ligero)
}

#[test]
fn outputs_equal_the_plain_prf_for_thousands_of_keys_tags_and_inputs() {
    let rng = &mut StdRng::seed_from_u64(1);
    for round in 0..2000 {
        let server = LinearServer::new(rng);
        let [tag, input] = [(); 2]
            .map(|()| Vec::<u8>::from_iter((0..rng.random_range(0..80)).map(|_| rng.random())));
        let (prover, verifier): (&dyn Prover, &dyn Verifier) =
            if round % 40 == 0 { (&Ligero, &Ligero) } else { (&NoProof, &TrustClients) };
        let (state, request) = linear::blind(&tag, &input, b"c", prover, rng).unwrap();
        let request = VerifiedLinearRequest::new(request, &[&tag], b"c", verifier).unwrap();
        let response = server.blind_evaluate(&request, rng).unwrap();
        assert_eq!(linear::finalize(&state, &response), server.evaluate(&tag, &input));
    }
}

#[test]
fn a_full_batch_keeps_its_order_and_its_stated_sizes() {
    let rng = &mut StdRng::seed_from_u64(2);
    let queries: Vec<_> = (0..MAX_BATCH).map(|i| (vec![i as u8 % 3], i.to_string())).collect();
    let tags: Vec<_> = queries.iter().map(|(tag, _)| tag).collect();
    let (state, request) = linear::batch_blind(&queries, b"", &Ligero, rng).unwrap();
    let bytes = request.to_bytes();
    assert_eq!(
        bytes.len(),
        Suite::Linear.request_len(MAX_BATCH, Ligero::linear_proof_len(MAX_BATCH))
    );
    let request =
        VerifiedLinearRequest::new(Request::from_bytes(&bytes).unwrap(), &tags, b"", &Ligero);
    let bytes = server().blind_evaluate(&request.unwrap(), rng).unwrap().to_bytes();
    assert_eq!(bytes.len(), Suite::Linear.response_len(MAX_BATCH));

    let (state, response) =
        (BlindState::from_bytes(&state.to_bytes()).unwrap(), Response::from_bytes(&bytes).unwrap());
    let plain = queries.iter().map(|(tag, input)| server().evaluate(tag, input.as_bytes()));
    assert_eq!(linear::batch_finalize(&state, &response), plain.collect());
    assert_eq!(
        linear::finalize(&state, &response),
        Err(Error::CountMismatch { inputs: MAX_BATCH, given: 1 })
    );
}

#[test]
fn the_longest_fields_work_and_longer_ones_are_refused() {
    let (rng, longest, long) = (&mut rand::rng(), &[1; MAX_INPUT_LEN], &[1; MAX_INPUT_LEN + 1]);
    let (state, request) = linear::blind(longest, longest, longest, &Ligero, rng).unwrap();
    let verified = VerifiedLinearRequest::new(request, &[longest], longest, &Ligero).unwrap();
    let response = server().blind_evaluate(&verified, rng).unwrap();
    assert_eq!(linear::finalize(&state, &response), server().evaluate(longest, longest));

    for (index, what) in ["tag", "input", "context"].into_iter().enumerate() {
        let [tag, input, context] =
            [0, 1, 2].map(|field| &long[..if field == index { long.len() } else { 0 }]);
        let refusal = linear::blind(tag, input, context, &Ligero, rng).unwrap_err();
        assert_eq!(refusal, Error::TooLong { what, len: long.len() });
    }
    for count in [0, MAX_BATCH + 1] {
        let refusal = linear::batch_blind(&vec![("", ""); count], b"", &Ligero, rng).unwrap_err();
        assert_eq!(refusal, Error::BatchSize { count });
    }
}

#[test]
fn a_proof_holds_for_its_own_tags_and_context_only() {
    let queries = [("a", "x"), ("b", "y")];
    let (_, request) = linear::batch_blind(&queries, b"c", &Ligero, &mut Frozen(0)).unwrap();
    verify(&request, &["a", "b"], "c").unwrap();
    for (tags, context) in
        [(["a", "a"], "c"), (["b", "b"], "c"), (["b", "a"], "c"), (["a", "b"], "")]
    {
        assert!(matches!(verify(&request, &tags, context), Err(Error::ProofRejected(_))));
    }
    assert_eq!(
        verify(&request, &["a"], "c").unwrap_err(),
        Error::CountMismatch { inputs: 2, given: 1 }
    );

    let with = |proof| verify(&request.clone().with_proof(proof), &["a", "b"], "c").unwrap_err();
    assert_eq!(with(Proof::NONE), Error::ProofMissing);
    let relabelled = Proof::new(Ligero::ID, request.proof().as_bytes().to_vec()).unwrap();
    assert_eq!(
        with(relabelled),
        Error::WrongProofSystem { expected: ProofSystemId(2), found: ProofSystemId(1) }
    );
}

#[test]
fn a_response_to_another_request_or_tag_is_refused() {
    let rng = &mut rand::rng();
    let (state, request) = linear::blind(b"a", b"x", b"", &NoProof, rng).unwrap();
    let (_, other) = linear::blind(b"a", b"x", b"", &NoProof, rng).unwrap();
    for request in [trust(&other, &["a"]), trust(&request, &["b"])] {
        let response = server().blind_evaluate(&request, rng).unwrap();
        assert_eq!(linear::finalize(&state, &response), Err(Error::ResponseMismatch));
    }
}

#[test]
fn values_of_the_other_suite_are_refused_by_name() {
    macro_rules! tfhe {
        ($type:ty, $name:literal) => {{
            let bytes = include_bytes!(concat!(
                "../../../../oprf-client/tests/protocol/fixtures/",
                $name,
                "-v1.bin"
            ));
            <$type>::from_bytes(bytes).unwrap()
        }};
    }
    let (state, request) = linear::blind(b"a", b"x", b"", &NoProof, &mut Frozen(0)).unwrap();
    let response = server().blind_evaluate(&trust(&request, &["a"]), &mut Frozen(0)).unwrap();
    assert_eq!([request.suite(), response.suite(), state.suite()], [Suite::Linear; 3]);
    let (client, tfhe_state, tfhe_response) = (
        tfhe!(OprfClient, "client-key"),
        tfhe!(BlindState, "blind-state"),
        tfhe!(Response, "response"),
    );

    let not_linear = |what| Error::WrongSuite { what, expected: Suite::Linear, found: Suite::Tfhe };
    let trusted = VerifiedLinearRequest::new(tfhe!(Request, "request"), &["a"], b"", &TrustClients);
    assert_eq!(trusted.unwrap_err(), not_linear("request"));
    assert_eq!(linear::finalize(&tfhe_state, &response), Err(not_linear("blind state")));
    assert_eq!(linear::finalize(&state, &tfhe_response), Err(not_linear("response")));
    let not_tfhe = |what| Error::WrongSuite { what, expected: Suite::Tfhe, found: Suite::Linear };
    assert_eq!(client.finalize(&state, &tfhe_response), Err(not_tfhe("blind state")));
    assert_eq!(client.finalize(&tfhe_state, &response), Err(not_tfhe("response")));
}

#[test]
fn hooks_refuse_a_suite_that_they_do_not_cover() {
    struct Bare;
    impl Prover for Bare {}
    impl Verifier for Bare {}
    let refusal = Error::SuiteNotCovered(Suite::Linear);
    assert_eq!(linear::blind(b"", b"", b"", &Bare, &mut Frozen(0)).unwrap_err(), refusal);
    let (_, request) = linear::blind(b"", b"", b"", &Ligero, &mut Frozen(0)).unwrap();
    assert_eq!(VerifiedLinearRequest::new(request, &[""], b"", &Bare).unwrap_err(), refusal);
}

#[test]
fn progress_hears_of_each_input_and_can_cancel() {
    let (_, request) =
        linear::batch_blind(&[("t", "i"); 3], b"", &NoProof, &mut Frozen(0)).unwrap();
    let mut heard = Vec::new();
    let result =
        server().batch_blind_evaluate(&trust(&request, &["t"; 3]), &mut Frozen(0), |done| {
            heard.push(done);
            if done == 1 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
    assert_eq!((result, heard), (Err(Error::Cancelled), vec![0, 1]));
}
