//! Verifiable evaluation. `oprf-zk` has the servers that cheat inside the proof.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::Mutex;

use oprf_client::verifiable::{self, PublicKey, VerifiableResponse, VerifiableState};
use oprf_client::{Output, Proof};
use oprf_core::rand_core::CryptoRng;
use oprf_core::verifiable::ProvedReply;
use oprf_linear_server::verifiable::VerifiableServer;
use oprf_zk::{Prover, ResponseStatement, ResponseWitness, Verifier};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::vectors::{bytes, cases};
use super::*;

const STATE: &[u8] = include_bytes!("fixtures/verifiable-state-v1.bin");
const RESPONSE: &[u8] = include_bytes!("fixtures/verifiable-response-v1.bin");
const TAG: &[u8] = b"alice";
/// Where the binding, count, results, G_out·ρ, commitment, proof's system, length and bytes start.
const FIELDS: [usize; 9] = [0, 8, 40, 42, 107_370, 107_391, 115_583, 115_585, 115_589];

fn server() -> VerifiableServer {
    VerifiableServer::new_from_seed(&[7; 32])
}

fn finalize(state: &[u8], response: &[u8], key: &PublicKey) -> Result<Output, Error> {
    let state = VerifiableState::from_bytes(state)?;
    verifiable::finalize(&state, &VerifiableResponse::from_bytes(response)?, key)
}

fn replies(response: &VerifiableResponse, count: usize) -> ([u8; 32], Vec<ProvedReply>) {
    let binding = *response.to_bytes()[8..].first_chunk().unwrap();
    (binding, response.replies(&binding, count).unwrap().to_vec())
}

#[test]
fn the_prfs_vectors_come_out_of_a_verified_round() {
    let rng = &mut rand::rng();
    for case in cases(include_str!("../../../../oprf-core/tests/vectors/prf-v1.json")) {
        let server = VerifiableServer::new_from_seed(&bytes(&case["seed"]).try_into().unwrap());
        let (tag, input) = (bytes(&case["tag"]), bytes(&case["input"]));
        let (state, request) = verifiable::blind(&tag, &input, b"", &NoProof, rng).unwrap();
        let response = server.blind_evaluate(&trust(&request, &[&tag]), rng).unwrap();
        let output = verifiable::finalize(&state, &response, &server.public_key(&tag).unwrap());
        assert_eq!(hex::encode(output.unwrap()), case["output"]);
    }
}

#[test]
fn every_message_matches_its_vector() {
    for case in cases(include_str!("fixtures/verifiable-v1.json")) {
        let server = VerifiableServer::new_from_seed(&bytes(&case["seed"]).try_into().unwrap());
        let queries = case["queries"].as_array().unwrap().iter();
        let queries = Vec::from_iter(queries.map(|one| (bytes(&one["tag"]), bytes(&one["input"]))));
        let (context, rng) = (bytes(&case["context"]), &mut Frozen(bytes(&case["random_byte"])[0]));
        let hash = |bytes: &[u8]| hex::encode(Sha256::digest(bytes));

        let tags = Vec::from_iter(queries.iter().map(|(tag, _)| tag));
        let keys = Vec::from_iter(tags.iter().map(|tag| server.public_key(tag).unwrap()));
        assert_eq!(Value::from_iter(keys.iter().map(ToString::to_string)), case["public_keys"]);
        let (state, request) = verifiable::batch_blind(&queries, &context, &Ligero, rng).unwrap();
        assert_eq!(hash(&state.to_bytes()), case["state_sha256"]);
        let request = VerifiedLinearRequest::new(request, &tags, &context, &Ligero).unwrap();
        let response = server.blind_evaluate(&request, rng).unwrap();
        assert_eq!(hash(&response.to_bytes()), case["response_sha256"]);
        assert_eq!(response.claimed_public_keys(&tags).unwrap(), keys);
        let outputs = verifiable::batch_finalize(&state, &response, &keys).unwrap();
        assert_eq!(Value::from_iter(outputs.iter().map(hex::encode)), case["outputs"]);
    }
}

#[test]
fn stored_values_still_complete_their_round() {
    let expected = server().evaluate(TAG, b"correct horse battery staple");
    assert_eq!(finalize(STATE, RESPONSE, &server().public_key(TAG).unwrap()), expected);
    assert_eq!(VerifiableResponse::encoded_len(1, Ligero::response_proof_len()), RESPONSE.len());
    let json = serde_json::to_string(&[STATE, RESPONSE].map(hex::encode)).unwrap();
    let values: (VerifiableState, VerifiableResponse) = serde_json::from_str(&json).unwrap();
    assert!(serde_json::to_string(&values).unwrap() == json);
    let shown = format!("{:?} {:?}", values.0, server());
    assert_eq!(shown, "VerifiableState([redacted]) VerifiableServer([redacted])");
}

#[test]
fn a_response_or_state_that_is_cut_extended_or_altered_is_refused() {
    let (key, rng) = (server().public_key(TAG).unwrap(), &mut StdRng::seed_from_u64(1));
    let ends = FIELDS[1..].iter().map(|start| start - 1).chain([RESPONSE.len() - 1]);
    let places = Vec::from_iter(ends.chain(FIELDS));
    let sample = Vec::from_iter((0..100).map(|_| rng.random_range(0..RESPONSE.len())));
    for at in [places, sample].concat() {
        let mut altered = RESPONSE.to_vec();
        altered[at] ^= 1 << rng.random_range(0..8);
        assert!(finalize(STATE, &altered, &key).is_err(), "byte {at}");
        assert!(matches!(finalize(STATE, &RESPONSE[..at], &key), Err(Error::Truncated { .. })));

        let (at, mut altered) = (at % STATE.len(), STATE.to_vec());
        altered[at] ^= 1;
        assert!(VerifiableState::from_bytes(&altered).is_err(), "byte {at}");
        assert!(VerifiableState::from_bytes(&STATE[..at]).is_err());
    }
    for [state, response] in [[&[0][..], &[]], [&[], &[0]]] {
        let result = finalize(&[STATE, state].concat(), &[RESPONSE, response].concat(), &key);
        assert!(matches!(result, Err(Error::TrailingBytes { extra: 1, .. })));
    }
}

#[test]
fn another_key_or_another_tags_key_is_refused() {
    let found = server().public_key(TAG).unwrap();
    let other = VerifiableServer::new_from_seed(&[8; 32]);
    for expected in [other.public_key(TAG).unwrap(), server().public_key(b"bob").unwrap()] {
        let refusal = Err(Error::WrongPublicKey { expected, found });
        assert_eq!(finalize(STATE, RESPONSE, &expected), refusal);
    }
}

#[test]
fn an_unproved_response_never_passes_for_a_proved_one() {
    let key = server().public_key(TAG).unwrap();
    assert!(VerifiableResponse::from_bytes(include_bytes!("fixtures/response-v1.bin")).is_err());
    assert!(Response::from_bytes(RESPONSE).is_err() && BlindState::from_bytes(STATE).is_err());

    let state = VerifiableState::from_bytes(STATE).unwrap();
    let (binding, mut replies) = replies(&VerifiableResponse::from_bytes(RESPONSE).unwrap(), 1);
    let relabelled = Proof::new(Ligero::LINEAR_ID, replies[0].proof.as_bytes().to_vec()).unwrap();
    for proof in [Proof::NONE, relabelled, Proof::new(Ligero::RESPONSE_ID, vec![]).unwrap()] {
        replies[0].proof = proof;
        let response = VerifiableResponse::new(binding, replies.clone()).unwrap();
        let result = verifiable::finalize(&state, &response, &key);
        assert!(matches!(result, Err(Error::ResponseRejected(_))), "{result:?}");
        let trusting = verifiable::batch_finalize_with(&state, &response, &[key], &TrustClients);
        assert_eq!(trusting, Err(Error::ResponsesNotCovered));
    }
}

/// Any check on what decrypts would tell these states apart.
#[test]
fn the_verdict_does_not_depend_on_the_clients_secret() {
    let (key, mut other) = (server().public_key(TAG).unwrap(), STATE.to_vec());
    let end = 12 + u32::from_be_bytes(*STATE[8..].first_chunk().unwrap()) as usize;
    other[end - 16 - 128..end - 16].iter_mut().for_each(|byte| *byte = !*byte);
    for summed in [12..end - 16, 0..STATE.len() - 16] {
        let checksum = Sha256::digest(&other[summed.clone()]);
        other[summed.end..][..16].copy_from_slice(&checksum[..16]);
    }
    assert_ne!(finalize(&other, RESPONSE, &key).unwrap(), finalize(STATE, RESPONSE, &key).unwrap());

    // The lowest bit of a value is far too small to change what decrypts.
    let mut false_response = RESPONSE.to_vec();
    false_response[FIELDS[3]] ^= 1;
    let refusal = finalize(STATE, &false_response, &key);
    assert!(matches!(refusal, Err(Error::ResponseRejected(_))));
    assert_eq!(finalize(&other, &false_response, &key), refusal);
}

#[test]
fn one_false_proof_in_a_batch_gives_no_output() {
    let (rng, keys) = (&mut rand::rng(), [server().public_key(TAG).unwrap(); 2]);
    let queries = [(TAG, b"1"), (TAG, b"2")];
    let (state, request) = verifiable::batch_blind(&queries, b"", &NoProof, rng).unwrap();
    let response = server().blind_evaluate(&trust(&request, &[TAG; 2]), rng).unwrap();
    let too_few = verifiable::batch_finalize(&state, &response, &keys[..1]);
    assert_eq!(too_few, Err(Error::CountMismatch { inputs: 2, given: 1 }));
    let (binding, replies) = replies(&response, 2);
    for order in [[0, 0], [1, 1], [1, 0]] {
        let response = VerifiableResponse::new(binding, order.map(|at| replies[at].clone()).into());
        let result = verifiable::batch_finalize(&state, &response.unwrap(), &keys);
        assert!(matches!(result, Err(Error::ResponseRejected(_))));
    }
}

#[test]
fn a_first_use_refuses_two_keys_for_one_tag() {
    let rng = &mut rand::rng();
    let (state, request) = verifiable::batch_blind(&[(TAG, b"1"); 2], b"", &NoProof, rng).unwrap();
    let [(binding, first), (_, second)] = [7, 8].map(|seed| {
        let server = VerifiableServer::new_from_seed(&[seed; 32]);
        replies(&server.blind_evaluate(&trust(&request, &[TAG; 2]), rng).unwrap(), 2)
    });
    let response =
        VerifiableResponse::new(binding, vec![first[0].clone(), second[1].clone()]).unwrap();
    let keys = response.claimed_public_keys(&[TAG; 2]).unwrap();
    let result = verifiable::batch_finalize(&state, &response, &keys);
    assert!(matches!(result, Err(Error::WrongPublicKey { .. })));
}

#[test]
fn a_state_with_another_rounds_request_is_refused() {
    let mut spliced = STATE.to_vec();
    spliced[20_000] ^= 1;
    let (summed, checksum) = spliced.split_at_mut(STATE.len() - 16);
    checksum.copy_from_slice(&Sha256::digest(summed)[..16]);
    assert!(matches!(VerifiableState::from_bytes(&spliced), Err(Error::Damaged { .. })));
}

/// A proof system whose proof is the statement's digest. It keeps each pad and first random word.
#[derive(Default)]
struct Echo(Mutex<Vec<Vec<u8>>>);

impl Prover for Echo {
    fn prove_response(
        &self,
        statement: &ResponseStatement<'_>,
        witness: &ResponseWitness<'_>,
        rng: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        self.0.lock().unwrap().extend([witness.pad.to_vec(), rng.next_u64().to_le_bytes().into()]);
        Proof::new(oprf_core::ProofSystemId(0x8000), statement.digest().to_vec())
    }
}

impl Verifier for Echo {
    fn verify_response(
        &self,
        statement: &ResponseStatement<'_>,
        proof: &Proof,
    ) -> Result<(), Error> {
        let matches = proof.as_bytes() == statement.digest();
        matches.then_some(()).ok_or_else(|| Error::ProofRejected("another digest".into()))
    }
}

#[test]
fn hooks_get_a_statement_that_binds_each_part_and_randomness_that_never_repeats() {
    let echo = Echo::default();
    let round = |queries: &[(&str, &str)], context: &[u8], seed: u8, rng: u8| {
        let server = VerifiableServer::new_from_seed(&[seed; 32]);
        let (state, request) = verifiable::batch_blind(queries, b"", &NoProof, &mut Frozen(0))?;
        let tags = Vec::from_iter(queries.iter().map(|(tag, _)| tag.as_bytes()));
        let request = VerifiedLinearRequest::new(request, &tags, context, &TrustClients)?;
        let go_on = |_| ControlFlow::Continue(());
        let response = server.batch_blind_evaluate(&request, &echo, &mut Frozen(rng), go_on)?;
        let keys = response.claimed_public_keys(&tags)?;
        verifiable::batch_finalize_with(&state, &response, &keys, &echo)
    };
    assert_eq!(round(&[("t", "i")], b"", 7, 0), Ok(vec![server().evaluate(b"t", b"i").unwrap()]));
    round(&[("t", "i")], b"", 7, 1).unwrap();
    round(&[("t", "i")], b"", 8, 0).unwrap();
    round(&[("u", "i")], b"", 7, 0).unwrap();
    round(&[("t", "i"); 2], b"", 7, 0).unwrap();
    assert_eq!(HashSet::<&Vec<u8>>::from_iter(echo.0.lock().unwrap().iter()).len(), 12);

    // The same evaluation under another context is another statement, with other masks.
    let refusal = Err(Error::ResponseRejected("another digest".into()));
    assert_eq!(round(&[("t", "i")], b"other", 7, 0), refusal);
    let drawn = echo.0.lock().unwrap();
    assert!(drawn[12] == drawn[0] && drawn[13] != drawn[1]);
}

#[test]
fn the_digest_depends_on_each_part_alone() {
    let (binding, replies) = replies(&VerifiableResponse::from_bytes(RESPONSE).unwrap(), 1);
    let request = Request::from_bytes(include_bytes!("fixtures/request-v1.bin")).unwrap();
    let digest = |binding, place, tag: &'static [u8; 1], proved: &ProvedReply| {
        let (origin, input) = ((binding, b"".into(), place), &request.linear_inputs().unwrap()[0]);
        *ResponseStatement::new(origin, tag.into(), input, &proved.reply, &proved.commitment)
            .digest()
    };
    let of_altered = |at: usize| {
        let mut bytes = RESPONSE.to_vec();
        bytes[at] = u8::from(bytes[at] == 0);
        let response = VerifiableResponse::from_bytes(&bytes).unwrap();
        digest(&binding, 0, b"t", &response.replies(&binding, 1).unwrap()[0])
    };
    let origins =
        [(&binding, 0, b"t"), (&[0; 32], 0, b"t"), (&binding, 1, b"t"), (&binding, 0, b"u")];
    let mut digests = HashSet::from(origins.map(|(a, b, c)| digest(a, b, c, &replies[0])));
    digests.extend([FIELDS[3], FIELDS[4], FIELDS[5], FIELDS[6] - 1].map(of_altered));
    assert_eq!(digests.len(), 8);
}

#[test]
fn a_proved_and_an_unproved_answer_never_share_their_pad() {
    let (_, request) = linear::blind(TAG, b"i", b"", &NoProof, &mut Frozen(0)).unwrap();
    let request = trust(&request, &[TAG]);
    let unproved = super::server().blind_evaluate(&request, &mut Frozen(0)).unwrap().to_bytes();
    let proved = server().blind_evaluate(&request, &mut Frozen(0)).unwrap().to_bytes();
    assert_ne!(unproved[unproved.len() - 21..], proved[FIELDS[4]..FIELDS[5]]);
}
