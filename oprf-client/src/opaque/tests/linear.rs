//! Logins on the linear suite: ML-KEM, the server that holds both keys, and the vectors.

use std::convert::Infallible;

use ml_kem::ml_kem_768::DecapsulationKey;
use ml_kem::{Decapsulate, KeyExport, KeyInit};
use oprf_core::codec::Kind;
use oprf_core::rand_core::{TryCryptoRng, TryRng};
use oprf_linear_server::LinearServer;
use serde_json::json;
use sha2::{Digest, Sha256, Sha512};

use super::super::encoding::{Encodable, write};
use super::super::kem::KemSeed;
use super::*;
use crate::Ligero;

fn whole_server() -> LinearLoginServer {
    LinearLoginServer::from_parts(server(), LinearServer::new_from_seed(&SEED))
}

fn start() -> (ClientLogin, LoginRequest) {
    keyless().start_login(NAME, PASSWORD, &Ligero, &mut rng()).unwrap()
}

/// Answers for the stored registration without checking the proof, so that only OPAQUE refuses.
fn respond(request: &LoginRequest) -> (ServerLogin, LoginResponse) {
    let (registration, evaluated) = (saved("registration"), evaluate(&request.oprf));
    server().answer_login(NAME, Some(&registration), request, evaluated, &mut rng()).unwrap()
}

fn end(
    state: &ClientLogin,
    response: &LoginResponse,
) -> Result<(LoginConfirmation, ClientKeys), Error> {
    let state = ClientLogin::from_bytes(&state.to_bytes()).unwrap();
    keyless().finish_login(state, PASSWORD, response, &mut rng())
}

/// Decodes a part after `change` has altered its bytes.
fn altered<T: Encodable>(part: &Option<T>, change: impl FnOnce(&mut Vec<u8>)) -> Option<T> {
    let mut bytes = part.as_ref().unwrap().encode();
    change(&mut bytes);
    Some(T::decode(&bytes, CoreError::Cancelled).unwrap())
}

#[test]
fn a_stored_registration_keeps_its_export_key_on_the_whole_server() {
    let (server, (state, request)) = (sent(whole_server()), start());
    let (pending, response) =
        server.answer_login(NAME, Some(&saved("registration")), &request, &mut rng()).unwrap();
    let (confirmation, keys) = end(&state, &response).unwrap();
    assert_eq!(hex::encode(keys.export_key.as_bytes()), FIXTURE["export_key"]);
    assert_eq!(keys.server_public_key, server.public_key());
    assert_eq!(pending.finish(&confirmation), Ok(keys.session_key));
}

#[test]
fn a_login_that_an_earlier_release_left_pending_still_finishes() {
    let stored = include_str!("../../../fixtures/opaque-linear-pending-v1.json");
    let stored: Value = serde_json::from_str(stored).unwrap();
    let pending: ServerLogin = serde_json::from_value(stored["server_login"].clone()).unwrap();
    let confirmation = serde_json::from_value(stored["login_confirmation"].clone()).unwrap();
    let key = pending.finish(&confirmation).unwrap();
    assert_eq!(hex::encode(key.as_bytes()), stored["session_key"]);
}

/// The export key that a login gives.
fn log_in_at(server: &RotatingLoginServer, stored: &Registration) -> Result<String, Error> {
    let (state, request) = start();
    let (_, response) = server.answer_login(NAME, Some(stored), &request, &mut rng())?;
    Ok(hex::encode(end(&state, &response)?.1.export_key.as_bytes()))
}

#[test]
fn a_registration_logs_in_through_rotations_until_its_key_is_retired() {
    let stored: Registration = saved("registration");
    let mut server = RotatingLoginServer::from(whole_server());
    assert_eq!(server.retire(key_id()), Err(Error::ActiveKey(key_id())));
    let added = [server.add_key(&mut rng()), server.add_key(&mut rng())];
    assert_eq!(server.active_key_id(), key_id());
    server.activate(added[1]).unwrap();
    let mut server = sent(server);
    assert_eq!(server.key_ids(), [added[1], added[0], key_id()]);
    assert_eq!(log_in_at(&server, &stored).unwrap(), FIXTURE["export_key"]);

    server.retire(key_id()).unwrap();
    let mut server = sent(server);
    assert_eq!(server.key_ids(), [added[1], added[0]]);
    assert_eq!(log_in_at(&server, &stored), Err(Error::LoginFailed));
    assert_eq!(server.retire(key_id()), Err(Error::NoSuchKey(key_id())));
    assert_eq!(server.activate(key_id()), Err(Error::NoSuchKey(key_id())));
    let late = server.finish_registration(NAME, stored.upload, key_id());
    assert_eq!(late.unwrap_err(), Error::NoSuchKey(key_id()));
}

#[test]
fn a_machine_may_lag_by_one_step_of_a_rotation_and_says_so_at_two() {
    let mut added = RotatingLoginServer::from(whole_server());
    let needed = added.add_key(&mut rng());
    assert_eq!(LinearLoginServer::from_bytes(&added.to_bytes()).unwrap_err(), Error::SeveralKeys);
    let mut activated = added.clone();
    activated.activate(needed).unwrap();

    let client = keyless();
    let (state, request) = client.start_registration(NAME, PASSWORD, &Ligero, &mut rng()).unwrap();
    let early = added.answer_registration(NAME, &request, &mut rng()).unwrap();
    let response = activated.answer_registration(NAME, &request, &mut rng()).unwrap();
    assert_eq!([early.key_id(), response.key_id()], [key_id(), needed]);
    let (upload, key) = client.finish_registration(state, PASSWORD, &response, &mut rng()).unwrap();
    let stored = added.finish_registration(NAME, upload, needed).unwrap();
    for server in [&added, &activated] {
        assert_eq!(log_in_at(server, &stored), Ok(hex::encode(key.as_bytes())));
    }
    let missed = log_in_at(&whole_server(), &stored);
    assert_eq!(missed, Err(Error::UnknownKey { needed, used: key_id() }));
}

#[test]
fn stored_login_encodings_are_written_unchanged() {
    fn check<T: serde::Serialize + DeserializeOwned>(name: &str) {
        assert_eq!(serde_json::to_value(saved::<T>(name)).unwrap(), FIXTURE[name]);
    }
    check::<ClientLogin>("client_login");
    check::<LoginRequest>("login_request");
    check::<LoginResponse>("login_response");
    check::<ServerLogin>("server_login");
}

#[test]
fn a_stripped_message_is_refused_by_either_side() {
    let (state, request) = start();
    let stripped = LoginRequest { kem: None, ..request.clone() };
    let what = "OPAQUE login request";
    let refusal = LoginRequest::from_bytes(&stripped.to_bytes()).unwrap_err();
    assert_eq!(refusal, CoreError::Truncated { what }.into());

    // Nor does a server that went without it satisfy the client.
    let (_, response) = respond(&stripped);
    let what = "OPAQUE login response";
    let refusal = LoginResponse::from_bytes(&response.to_bytes()).unwrap_err();
    assert_eq!(refusal, CoreError::Truncated { what }.into());
    assert_eq!(end(&state, &response).unwrap_err(), Error::LoginFailed);
    let padded = LoginResponse { kem: respond(&request).1.kem, ..response };
    assert_eq!(end(&state, &padded).unwrap_err(), Error::LoginFailed);
}

#[test]
fn a_swapped_or_altered_key_fails_the_proof_and_the_login() {
    let (state, request) = start();
    // Its last 32 bytes are a seed, so any value is well formed.
    for kem in [start().1.kem, altered(&request.kem, |key| key[1183] ^= 1)] {
        let request = sent(LoginRequest { kem, ..request.clone() });
        let refusal = whole_server().answer_login(NAME, None, &request, &mut rng());
        assert!(matches!(refusal, Err(Error::Oprf(CoreError::ProofRejected(_)))));
        assert_eq!(end(&state, &respond(&request).1).unwrap_err(), Error::LoginFailed);
    }
}

#[test]
fn a_swapped_or_altered_ciphertext_fails_the_login() {
    let (state, request) = start();
    let (_, response) = respond(&request);
    assert!(end(&state, &response).is_ok());
    let flipped = [0, 1087].map(|at| altered(&response.kem, |ciphertext| ciphertext[at] ^= 1));
    for kem in flipped.into_iter().chain([respond(&request).1.kem]) {
        let response = sent(LoginResponse { kem, ..response.clone() });
        assert_eq!(end(&state, &response).unwrap_err(), Error::LoginFailed);
    }
}

#[test]
fn a_malformed_key_or_ciphertext_is_refused() {
    let (_, request) = start();
    let decode = |key: &[u8]| {
        let LoginRequest { costs, opaque, oprf, .. } = &request;
        let parts = vec![costs.encode(), opaque.encode(), oprf.encode(), key.to_vec().into()];
        LoginRequest::from_bytes(&write(Kind::OpaqueLoginRequest, parts)).map(drop)
    };
    let key = request.kem.as_ref().unwrap().encode();
    // The first coefficient is the low 12 bits, and the modulus is 0xd01.
    let starting = |low| [&[low, 0x0d], &key[2..]].concat();
    assert_eq!(decode(&starting(0)), Ok(()));
    for key in [&starting(1), &key[1..], &[&key[..], &[0]].concat(), &[]] {
        assert!(decode(key).unwrap_err().to_string().contains("ML-KEM key"));
    }

    let LoginResponse { opaque, oprf, .. } = respond(&request).1;
    for len in [0, 1087, 1089] {
        let parts = vec![opaque.encode(), oprf.encode(), vec![0; len].into()];
        let refusal = LoginResponse::from_bytes(&write(Kind::OpaqueLoginResponse, parts));
        assert!(matches!(refusal, Err(Error::Oprf(CoreError::Damaged { .. }))));
    }
}

/// The documented construction, on ml-kem and opaque-ke alone.
#[test]
fn the_session_key_hashes_both_secrets_and_the_context() {
    let (state, request) = start();
    let (pending, response) = respond(&request);
    let (confirmation, keys) = end(&state, &response).unwrap();

    let key = DecapsulationKey::new_from_slice(&state.kem.as_ref().unwrap().encode()).unwrap();
    let ciphertext = response.kem.as_ref().unwrap().encode();
    let secret = key.decapsulate_slice(&ciphertext).unwrap();
    let context = Sha256::new_with_prefix(b"\0\x1cdmoprf-v1 opaque kem context\0\x20")
        .chain_update(context(&server().tag(NAME), &request.oprf, &response.oprf))
        .chain_update(b"\0\x20")
        .chain_update(Sha256::digest(key.encapsulation_key().to_bytes()))
        .chain_update(b"\0\x20")
        .chain_update(Sha256::digest(ciphertext))
        .finalize();
    let classical = pending.exchanges.opaque.finish(confirmation.opaque, Default::default());
    let classical = classical.unwrap().session_key;
    let label = b"dmoprf-v1 opaque session key";
    let expected = Sha512::digest([&label[..], &classical, &secret, &context].concat());
    assert_eq!(keys.session_key.as_bytes()[..], expected[..]);
}

#[test]
fn each_login_has_its_own_key_and_secret() {
    assert_ne!(start().1.kem.unwrap().encode(), start().1.kem.unwrap().encode());
    let key = KemSeed::random(&mut rng()).key();
    let secret = || key.encapsulate(&[0; 32], &mut rng()).1.secret;
    assert_ne!(secret(), secret());
}

#[test]
fn an_unknown_users_reply_has_the_same_form() {
    let (state, request) = start();
    let (known_state, known) = respond(&request);
    let (pending, unknown) = whole_server().answer_login(NAME, None, &request, &mut rng()).unwrap();
    assert_eq!(unknown.to_bytes().len(), known.to_bytes().len());
    assert_eq!(pending.to_bytes().len(), known_state.to_bytes().len());
    assert_eq!(end(&state, &sent(unknown)).unwrap_err(), Error::LoginFailed);
}

#[test]
fn the_suites_of_a_request_and_its_evaluation_must_agree() {
    let evaluated = (key_id(), saved::<LoginResponse>("login_response").oprf);
    let refusal = server().answer_login(NAME, None, &start().1, evaluated, &mut rng());
    assert!(matches!(refusal, Err(Error::Oprf(CoreError::WrongSuite { .. }))));
}

#[test]
fn the_whole_server_needs_a_linear_proof_for_the_name() {
    let refusal = |name: &[u8], request: RegistrationRequest| match whole_server()
        .answer_registration(name, &request, &mut rng())
    {
        Err(Error::Oprf(error)) => error,
        other => panic!("{other:?}"),
    };
    let request = |prover| keyless().start_registration(NAME, b"", prover, &mut rng()).unwrap().1;
    assert_eq!(refusal(NAME, request(&NoProof)), CoreError::ProofMissing);
    assert!(matches!(refusal(b"bob", request(&Ligero)), CoreError::ProofRejected(_)));
    assert!(matches!(refusal(NAME, saved("registration_request")), CoreError::WrongSuite { .. }));
}

#[test]
fn saved_keys_and_states_refuse_damage() {
    fn check<T>(bytes: &[u8], decode: fn(&[u8]) -> Result<T, Error>) {
        assert!(decode(bytes).is_ok());
        for at in (0..bytes.len()).step_by(7) {
            let mut altered = bytes.to_vec();
            altered[at] ^= 1;
            assert!(decode(&altered).is_err() && decode(&bytes[..at]).is_err(), "{at}");
        }
        assert!(decode(&[bytes, &[0]].concat()).is_err());
    }
    let (state, request) = start();
    check(&whole_server().to_bytes(), LinearLoginServer::from_bytes);
    let mut rotated = RotatingLoginServer::from(whole_server());
    let added = [rotated.add_key(&mut rng()), rotated.add_key(&mut rng())];
    rotated.retire(added[0]).unwrap();
    check(&rotated.to_bytes(), RotatingLoginServer::from_bytes);
    check(&state.to_bytes(), ClientLogin::from_bytes);
    check(&respond(&request).0.to_bytes(), ServerLogin::from_bytes);
    let refusal = LinearLoginServer::from_bytes(&LinearServer::new_from_seed(&SEED).to_bytes());
    assert!(matches!(refusal, Err(Error::Oprf(CoreError::WrongKind { .. }))));
}

/// A generator that always gives one byte.
struct Stuck(u8);

impl TryRng for Stuck {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(u32::from_le_bytes([self.0; 4]))
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(u64::from_le_bytes([self.0; 8]))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        bytes.fill(self.0);
        Ok(())
    }
}

impl TryCryptoRng for Stuck {}

#[test]
fn the_vectors_hold() {
    let client = keyless();
    let server = LinearLoginServer::new(tenant(), &mut Stuck(1));
    let (state, request) =
        client.start_registration(NAME, PASSWORD, &Ligero, &mut Stuck(2)).unwrap();
    let response = server.answer_registration(NAME, &request, &mut Stuck(3)).unwrap();
    assert_eq!(response.server_public_key(), server.public_key());
    let (upload, _) =
        client.finish_registration(state, PASSWORD, &response, &mut Stuck(4)).unwrap();
    let registration = server.finish_registration(NAME, upload);
    let (state, login) = client.start_login(NAME, PASSWORD, &Ligero, &mut Stuck(5)).unwrap();
    let (pending, answer) =
        server.answer_login(NAME, Some(&registration), &login, &mut Stuck(6)).unwrap();
    let (confirmation, keys) = end(&state, &answer).unwrap();

    let sha256 = |bytes: &[u8]| hex::encode(Sha256::digest(bytes));
    let made = json!({
        "server": server,
        "registration_request_sha256": sha256(&request.to_bytes()),
        "registration_response_sha256": sha256(&response.to_bytes()),
        "registration": registration,
        "client_login": state,
        "login_request_sha256": sha256(&login.to_bytes()),
        "login_response_sha256": sha256(&answer.to_bytes()),
        "server_login": pending,
        "login_confirmation": confirmation,
        "session_key": hex::encode(keys.session_key.as_bytes()),
        "export_key": hex::encode(keys.export_key.as_bytes()),
    });
    let stored = include_str!("../../../fixtures/opaque-linear-v1.json");
    assert_eq!(made, serde_json::from_str::<Value>(stored).unwrap());
}
