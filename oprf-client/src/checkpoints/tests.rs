use oprf_core::Suite;
use oprf_core::service::wire::Signer;
use oprf_core::service::{KeyId, ServerIdentity, Tenant};
use oprf_server::OprfServer;
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::*;
use crate::tests::{CLIENT, blind_evaluate};
use crate::{MAX_BATCH, NoProof, Output, Response};

const IDENTITY: [u8; 32] = [3; 32];
const STORED: &[u8] = include_bytes!("../../fixtures/checkpoints-v1.bin");

fn seed() -> [u8; 32] {
    std::array::from_fn(|index| index as u8)
}

fn tenant() -> Tenant {
    "shop".parse().unwrap()
}

fn key_id() -> KeyId {
    KeyId::derive(&seed(), &tenant())
}

fn tag() -> Vec<u8> {
    tenant().prf_tag(b"tag").unwrap()
}

fn identity(secret: &[u8; 32]) -> ServerIdentity {
    Signer::from_seed(secret).public_key().into()
}

fn evaluate(input: &[u8]) -> Output {
    OprfServer::new_from_seed(&seed()).evaluate(&tag(), input).unwrap()
}

fn verified() -> VerifiedCheckpoints {
    let stored = Checkpoints::from_bytes(STORED).unwrap();
    stored.verify(identity(&IDENTITY), &tenant(), key_id(), b"tag").unwrap()
}

fn check(inputs: &[&str], count: usize, rng_seed: u64) -> SpotCheck {
    SpotCheck::new(&verified(), inputs, count, &mut StdRng::seed_from_u64(rng_seed)).unwrap()
}

#[test]
fn published_checkpoints_are_pinned() {
    let evaluate = |input: &[u8]| Ok::<_, ()>(evaluate(input));
    let published = Checkpoints::publish(&IDENTITY, &tenant(), key_id(), b"tag", evaluate).unwrap();
    assert_eq!(published.to_bytes(), STORED);
    // From a separate implementation in Python.
    assert_eq!(
        hex::encode(verified().answers().next().unwrap().1),
        "654315931ff94a7154006b2f00bd1a487fca82af8badcb31f7effc2ba70d1cda"
    );
}

#[test]
fn the_signature_covers_server_tenant_key_tag_and_answers() {
    let stored = Checkpoints::from_bytes(STORED).unwrap();
    let server = identity(&IDENTITY);
    assert!(stored.verify(server, &tenant(), key_id(), b"tag").is_ok());
    assert!(stored.verify(identity(&[4; 32]), &tenant(), key_id(), b"tag").is_err());
    assert!(stored.verify(server, &"blog".parse().unwrap(), key_id(), b"tag").is_err());
    assert!(stored.verify(server, &tenant(), [0; 8].into(), b"tag").is_err());
    assert!(stored.verify(server, &tenant(), key_id(), b"other").is_err());
    for at in (8..STORED.len()).step_by(32) {
        let mut altered = STORED.to_vec();
        altered[at] ^= 1;
        let altered = Checkpoints::from_bytes(&altered).unwrap();
        assert!(altered.verify(server, &tenant(), key_id(), b"tag").is_err(), "byte {at}");
    }
}

#[test]
fn only_one_whole_encoding_is_read() {
    assert!((0..STORED.len()).all(|end| Checkpoints::from_bytes(&STORED[..end]).is_err()));
    assert!(Checkpoints::from_bytes(&[STORED, &[0]].concat()).is_err());
    let newer = [&STORED[..5], &[2], &STORED[6..]].concat();
    assert!(Checkpoints::from_bytes(&newer).unwrap_err().to_string().contains("newer"));
}

#[test]
fn an_honest_batch_yields_the_callers_outputs_in_order() {
    for rng_seed in 0..8 {
        let check = check(&["a", "b", "a", "c"], 5, rng_seed);
        let outputs: Vec<_> = check.inputs().map(evaluate).collect();
        assert_eq!(outputs.len(), 9);
        assert_eq!(
            check.finish(&outputs).unwrap(),
            [b"a", b"b", b"a", b"c"].map(|input| evaluate(input))
        );
    }
}

#[test]
fn a_server_with_the_wrong_key_is_caught() {
    let check = check(&["secret"], 1, 0);
    let queries: Vec<_> = check.inputs().map(|input| (tag(), input)).collect();
    let (state, request) = CLIENT.batch_blind(&queries, b"", &NoProof, &mut rand::rng()).unwrap();
    let outputs =
        CLIENT.batch_finalize(&state, &blind_evaluate(&[7; 32], &tag(), &request)).unwrap();
    assert!(matches!(check.finish(&outputs), Err(Error::Mismatch)));
}

#[test]
fn a_server_that_alters_one_answer_is_caught_unless_it_guesses_the_place() {
    let check = || check(&["secret"], 2, 0);
    let queries: Vec<_> = check().inputs().map(|input| (tag(), input.to_vec())).collect();
    let (state, request) = CLIENT.batch_blind(&queries, b"", &NoProof, &mut rand::rng()).unwrap();
    let honest = blind_evaluate(&seed(), &tag(), &request).to_bytes();
    let finish = |bytes: &[u8]| {
        check()
            .finish(&CLIENT.batch_finalize(&state, &Response::from_bytes(bytes).unwrap()).unwrap())
    };
    assert_eq!(finish(&honest).unwrap(), [evaluate(b"secret")]);

    for (place, (_, input)) in queries.iter().enumerate() {
        let mut altered = honest.clone();
        altered[Suite::Tfhe.response_len(place)..][..64].fill(0);
        match finish(&altered) {
            // The limit of a spot check.
            Ok(outputs) => assert!(input == b"secret" && outputs != [evaluate(b"secret")]),
            Err(error) => assert!(input != b"secret" && matches!(error, Error::Mismatch)),
        }
    }
}

#[test]
fn equal_inputs_must_agree_and_no_answer_may_be_missing() {
    let check = || check(&["a", "a"], 1, 0);
    let mut outputs: Vec<_> = check().inputs().map(evaluate).collect();
    assert!(matches!(check().finish(&outputs[1..]), Err(Error::Mismatch)));
    outputs[check().inputs().position(|input| input == b"a").unwrap()] = evaluate(b"b");
    assert!(matches!(check().finish(&outputs), Err(Error::Mismatch)));
}

#[test]
fn the_input_is_as_likely_in_each_place_and_every_checkpoint_is_drawn() {
    let mut places = [0; 4];
    let mut drawn = std::collections::HashSet::new();
    for rng_seed in 0..2000 {
        let check = check(&["secret"], 3, rng_seed);
        places[check.inputs().position(|input| input == b"secret").unwrap()] += 1;
        drawn.extend(check.inputs().map(<[u8]>::to_vec));
    }
    // The mean is 500, and the standard deviation 19.
    assert!(places.iter().all(|count| (400..600).contains(count)), "{places:?}");
    assert_eq!(drawn.len(), 64 + 1);
}

#[test]
fn a_batch_must_fit() {
    let stored = verified();
    let fits = |inputs, count| {
        SpotCheck::new(&stored, &vec![b"a"; inputs], count, &mut rand::rng()).is_ok()
    };
    assert!(fits(1, MAX_BATCH - 1));
    assert!(!fits(1, MAX_BATCH) && !fits(0, 1) && !fits(1, 0) && !fits(1, usize::MAX));
}

#[test]
fn the_first_pin_makes_its_folder_and_stays() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("pins/subject");
    assert_eq!(client::pin(&path, b"first".to_vec()).unwrap(), b"first");
    assert_eq!(client::pin(&path, b"second".to_vec()).unwrap(), b"first");
    assert_eq!(std::fs::read(&path).unwrap(), b"first");
}
