use std::collections::HashSet;
use std::ops::ControlFlow;

use oprf_client::{Error, MAX_BATCH, MAX_INPUT_LEN, Output};
use rand::SeedableRng;
use rand::rngs::StdRng;
use zeroize::ZeroizeOnDrop;

use super::*;

#[test]
fn a_batch_may_mix_tags_and_keeps_its_order() {
    let queries = [("alice", "one"), ("", ""), ("alice", "two")];
    let (state, request) = blind(&queries);
    let mut reported = Vec::new();
    let progress = |done| {
        reported.push(done);
        ControlFlow::Continue(())
    };
    let request = trust(request, &queries.map(|(tag, _)| tag));
    let response =
        SERVER.batch_blind_evaluate(&LOADED, &request, &mut rand::rng(), progress).unwrap();

    assert_eq!(reported, [0, 1, 2]);
    let plain =
        queries.map(|(tag, input)| SERVER.evaluate(tag.as_bytes(), input.as_bytes()).unwrap());
    assert_eq!(CLIENT.batch_finalize(&state, &response).unwrap(), plain);
    assert_eq!(
        CLIENT.finalize(&state, &response),
        Err(Error::CountMismatch { inputs: 3, given: 1 })
    );
}

#[test]
fn progress_can_cancel() {
    let request = trust(blind(&[("tag", "input")]).1, &["tag"]);
    let result = SERVER
        .batch_blind_evaluate(&LOADED, &request, &mut rand::rng(), |_| ControlFlow::Break(()));
    assert_eq!(result, Err(Error::Cancelled));
}

#[test]
fn one_input_never_gives_the_same_request_twice() {
    let [first, second] = [(); 2].map(|()| blind(&[("tag", "input")]).1.to_bytes());
    let equal = first.iter().zip(&second).filter(|(a, b)| a == b).count();
    assert!(equal < 120, "{equal} bytes are equal");
}

#[test]
fn a_generator_that_repeats_itself_gives_other_inputs_other_masks() {
    let mask_seed = |input: &[u8]| {
        let rng = &mut StdRng::seed_from_u64(1);
        CLIENT.blind(b"tag", input, b"", &NoProof, rng).unwrap().1.to_bytes()[42..74].to_vec()
    };
    assert_eq!(mask_seed(b"one"), mask_seed(b"one"));
    assert_ne!(mask_seed(b"one"), mask_seed(b"two"));
}

#[test]
fn no_two_evaluations_of_one_ciphertext_share_their_randomness() {
    let mut bytes = blind(&[("tag", "input"); 2]).1.to_bytes();
    bytes.copy_within(42..42 + 2944, 42 + 2944);
    let twice = trust(Request::from_bytes(&bytes).unwrap(), &["tag"; 2]);
    bytes[41] = 1;
    bytes.drain(42..42 + 2944);
    let once = trust(Request::from_bytes(&bytes).unwrap(), &["tag"]);

    // Within a batch, between requests under a repeating generator, and between calls.
    let results = [(&twice, 1), (&once, 1), (&once, 2)].into_iter().flat_map(|(request, seed)| {
        let response = SERVER.blind_evaluate(&LOADED, request, &mut StdRng::seed_from_u64(seed));
        response.unwrap().to_bytes()[42..].chunks(1520).map(<[u8]>::to_vec).collect::<Vec<_>>()
    });
    assert_eq!(results.collect::<HashSet<_>>().len(), 4);
}

#[test]
fn another_clients_key_is_an_error_at_every_step() {
    let rng = &mut rand::rng();
    let other = OprfClient::new(rng);
    let other_key = load(other.evaluation_key(&NoProof, rng).unwrap());
    let wrong_key =
        Some(Error::WrongKey { expected: other.fingerprint(), found: CLIENT.fingerprint() });

    let (state, request) = blind(&[("tag", "input")]);
    assert_eq!(
        VerifiedRequest::new(request.clone(), &other_key, &["tag"], b"", &TrustClients).err(),
        wrong_key
    );
    let request = trust(request, &["tag"]);
    assert_eq!(SERVER.blind_evaluate(&other_key, &request, rng).err(), wrong_key);

    let response = SERVER.blind_evaluate(&LOADED, &request, rng).unwrap();
    assert_eq!(other.finalize(&state, &response).err(), wrong_key);
    let (other_state, _) = other.blind(b"tag", b"input", b"", &NoProof, rng).unwrap();
    assert_eq!(other.finalize(&other_state, &response), Err(Error::ResponseMismatch));
    assert_eq!(
        CLIENT.finalize(&blind(&[("tag", "input")]).0, &response),
        Err(Error::ResponseMismatch)
    );
}

#[test]
fn a_response_under_another_tag_is_an_error() {
    let (state, request) = blind(&[("alice", "input")]);
    let response =
        SERVER.blind_evaluate(&LOADED, &trust(request, &["bob"]), &mut rand::rng()).unwrap();
    assert_eq!(CLIENT.finalize(&state, &response), Err(Error::ResponseMismatch));
}

#[test]
fn limits_are_enforced_on_both_sides() {
    let rng = &mut rand::rng();
    let (long, short) = (vec![0; MAX_INPUT_LEN + 1], b"".as_slice());
    let too_long = |what| Some(Error::TooLong { what, len: MAX_INPUT_LEN + 1 });
    assert_eq!(CLIENT.blind(&long, short, short, &NoProof, rng).err(), too_long("tag"));
    assert_eq!(CLIENT.blind(short, &long, short, &NoProof, rng).err(), too_long("input"));
    assert_eq!(CLIENT.blind(short, short, &long, &NoProof, rng).err(), too_long("context"));
    assert_eq!(SERVER.evaluate(&long, short).err(), too_long("tag"));
    assert_eq!(SERVER.evaluate(short, &long).err(), too_long("input"));

    for count in [0, MAX_BATCH + 1] {
        let result = CLIENT.batch_blind(&vec![("", ""); count], short, &NoProof, rng);
        assert_eq!(result.err(), Some(Error::BatchSize { count }));
    }
    let verify = |tags: &[&[u8]]| {
        VerifiedRequest::new(blind(&[("", "")]).1, &LOADED, tags, short, &TrustClients).err()
    };
    assert_eq!(verify(&[&long]), too_long("tag"));
    assert_eq!(verify(&[short, short]), Some(Error::CountMismatch { inputs: 1, given: 2 }));
}

#[test]
fn secrets_are_redacted_and_wiped() {
    fn shown(secret: &(impl std::fmt::Debug + ZeroizeOnDrop)) -> String {
        format!("{secret:#?}")
    }
    assert_eq!(shown(&*CLIENT), "OprfClient([redacted])");
    assert_eq!(shown(&*SERVER), "OprfServer([redacted])");
    assert_eq!(shown(&blind(&[("tag", "input")]).0), "BlindState([redacted])");
    assert_eq!(shown(&Output::from([7; 32])), "Output([redacted])");
}
