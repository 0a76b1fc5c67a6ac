//! The published vectors: the PRF's, and this suite's messages under a fixed generator.

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::*;

pub(super) fn cases(json: &str) -> Vec<Value> {
    let cases: Vec<Value> = serde_json::from_str(json).unwrap();
    assert!(!cases.is_empty());
    cases
}

pub(super) fn bytes(value: &Value) -> Vec<u8> {
    hex::decode(value.as_str().unwrap()).unwrap()
}

fn server_of(case: &Value) -> LinearServer {
    LinearServer::new_from_seed(&bytes(&case["seed"]).try_into().unwrap())
}

#[test]
fn the_prfs_vectors_come_out_of_a_blind_round() {
    let rng = &mut rand::rng();
    for case in cases(include_str!("../../../../oprf-core/tests/vectors/prf-v1.json")) {
        let (tag, input) = (bytes(&case["tag"]), bytes(&case["input"]));
        let (state, request) = linear::blind(&tag, &input, b"", &Ligero, rng).unwrap();
        let request = VerifiedLinearRequest::new(request, &[tag], b"", &Ligero).unwrap();
        let response = server_of(&case).blind_evaluate(&request, rng).unwrap();
        assert_eq!(hex::encode(linear::finalize(&state, &response).unwrap()), case["output"]);
    }
}

#[test]
fn every_message_matches_its_vector() {
    for case in cases(include_str!("fixtures/linear-v1.json")) {
        let queries = case["queries"].as_array().unwrap();
        let queries: Vec<_> =
            queries.iter().map(|query| (bytes(&query["tag"]), bytes(&query["input"]))).collect();
        let (context, rng) = (bytes(&case["context"]), &mut Frozen(bytes(&case["random_byte"])[0]));
        let hash = |bytes: &[u8]| hex::encode(Sha256::digest(bytes));

        let (_, unproved) = linear::batch_blind(&queries, &context, &NoProof, rng).unwrap();
        assert_eq!(hash(&unproved.to_bytes()), case["unproved_request_sha256"]);
        let (state, request) = linear::batch_blind(&queries, &context, &Ligero, rng).unwrap();
        assert_eq!(hash(request.proof().as_bytes()), case["proof_sha256"]);
        assert_eq!(hex::encode(state.to_bytes()), case["state"]);
        let tags: Vec<_> = queries.iter().map(|(tag, _)| tag).collect();
        let request = VerifiedLinearRequest::new(request, &tags, &context, &Ligero).unwrap();
        let response = server_of(&case).blind_evaluate(&request, rng).unwrap();
        assert_eq!(hash(&response.to_bytes()), case["response_sha256"]);
        let outputs = linear::batch_finalize(&state, &response).unwrap();
        assert_eq!(Value::from_iter(outputs.iter().map(hex::encode)), case["outputs"]);
    }
}
