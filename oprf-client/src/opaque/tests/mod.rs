//! Real logins. The fixture holds a registration and a login that another device once made.

mod linear;

use std::sync::LazyLock;

use opaque_ke::errors::{InternalError, ProtocolError};
use opaque_ke::generic_array::GenericArray;
use opaque_ke::generic_array::typenum::U64;
use opaque_ke::ksf::Ksf;
use opaque_ke::{ClientLoginFinishParameters, ClientRegistrationFinishParameters};
use oprf_core::{Error as CoreError, KeyId, MAX_INPUT_LEN, Suite, Tenant};
use rand::rng;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::adapter::{OpaqueRng, UserId};
use super::*;
use crate::blinder::Blinder;
use crate::tests::{CLIENT, blind_evaluate};
use crate::{NoProof, OprfClient, Request, Response};

const SEED: [u8; 32] = [1; 32];
const NAME: &[u8] = b"alice";
const PASSWORD: &[u8] = "caf\u{e9}".as_bytes();

static FIXTURE: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../fixtures/opaque-v1.json")).unwrap()
});

fn saved<T: DeserializeOwned>(name: &str) -> T {
    T::deserialize(&FIXTURE[name]).unwrap()
}

fn tenant() -> Tenant {
    "shop".parse().unwrap()
}

fn key_id() -> KeyId {
    KeyId::derive(&SEED, &tenant())
}

fn device(oprf: OprfClient) -> HybridClient {
    HybridClient::new(tenant(), oprf).with_costs(Costs::new(64, 1, 1).unwrap())
}

fn keyless() -> HybridClient {
    HybridClient::linear(tenant()).with_costs(Costs::new(64, 1, 1).unwrap())
}

fn server() -> HybridServer {
    saved("server")
}

fn evaluate(request: &Request) -> (KeyId, Response) {
    (key_id(), blind_evaluate(&SEED, &server().tag(NAME), request))
}

/// Sends a value through its encoding.
fn sent<T: serde::Serialize + DeserializeOwned>(value: T) -> T {
    serde_json::from_value(serde_json::to_value(value).unwrap()).unwrap()
}

/// Gives the export key.
fn log_in(
    client: &HybridClient,
    registration: &Registration,
    password: &[u8],
) -> Result<SecretKey, Error> {
    let (state, request) = sent(client.start_login(NAME, password, &NoProof, &mut rng())?);
    let evaluated = evaluate(request.oprf_request());
    let (pending, response) =
        sent(server().answer_login(NAME, Some(registration), &request, evaluated, &mut rng())?);
    let (confirmation, keys) = client.finish_login(state, password, &response, &mut rng())?;
    assert_eq!(pending.finish(&sent(confirmation))?, keys.session_key);
    Ok(keys.export_key)
}

/// Answers the fixture's login again, with its evaluation.
fn answer(
    registration: Option<&Registration>,
    key_id: KeyId,
) -> Result<(ServerLogin, LoginResponse), Error> {
    let evaluated = (key_id, saved::<LoginResponse>("login_response").oprf);
    server().answer_login(NAME, registration, &saved("login_request"), evaluated, &mut rng())
}

fn finish(response: &LoginResponse) -> Result<(LoginConfirmation, ClientKeys), Error> {
    device(saved("device")).finish_login(saved("client_login"), PASSWORD, response, &mut rng())
}

#[test]
fn a_user_registers_through_either_suite_and_logs_in_through_the_other() {
    register_and_log_in(&keyless(), &device(CLIENT.clone()));
    register_and_log_in(&device(CLIENT.clone()), &keyless());
}

/// Every state and message is saved on the way.
fn register_and_log_in(client: &HybridClient, other: &HybridClient) {
    let (state, request) =
        sent(client.start_registration(NAME, b"pw", &NoProof, &mut rng()).unwrap());
    let response = sent(
        server().answer_registration(NAME, &request, evaluate(request.oprf_request())).unwrap(),
    );
    // The state, not the client that finishes it, decides the tenant and the costs.
    let restarted = HybridClient::new("other".parse().unwrap(), CLIENT.clone());
    let (upload, export_key) =
        restarted.finish_registration(state, b"pw", &response, &mut rng()).unwrap();
    let registration = server().finish_registration(NAME, sent(upload), response.key_id());
    assert_eq!((registration.key_id(), registration.costs()), (key_id(), request.costs()));
    assert_eq!(log_in(other, &sent(registration.clone()), b"pw"), Ok(export_key));
    assert_eq!(log_in(other, &registration, b"pw "), Err(Error::LoginFailed));
}

#[test]
fn a_stored_registration_serves_a_new_device_and_another_spelling() {
    for client in [device(CLIENT.clone()), keyless()] {
        let export_key = log_in(&client, &saved("registration"), "cafe\u{301}".as_bytes()).unwrap();
        assert_eq!(hex::encode(export_key.as_bytes()), FIXTURE["export_key"]);
    }
}

#[test]
fn a_state_or_response_of_the_other_suite_is_refused_by_name() {
    let linear_state = keyless().start_login(NAME, PASSWORD, &NoProof, &mut rng()).unwrap().0;
    for state in [saved("client_login"), linear_state] {
        let result = keyless().finish_login(state, PASSWORD, &saved("login_response"), &mut rng());
        assert!(matches!(result, Err(Error::Oprf(CoreError::WrongSuite { .. }))), "{result:?}");
    }
}

#[test]
fn stored_states_still_finish() {
    let (confirmation, keys) = finish(&saved("login_response")).unwrap();
    assert_eq!(
        confirmation.to_bytes(),
        saved::<LoginConfirmation>("login_confirmation").to_bytes()
    );
    assert_eq!(format!("{keys:?}").matches("SecretKey([redacted])").count(), 2);
    assert_eq!(saved::<ServerLogin>("server_login").finish(&confirmation), Ok(keys.session_key));

    let register = |password| {
        let (state, response) = (saved("client_registration"), saved("registration_response"));
        device(saved("device")).finish_registration(state, password, &response, &mut rng())
    };
    assert!(register(PASSWORD).is_ok());
    assert_eq!(register(b"other").unwrap_err(), Error::PasswordChanged);
}

#[test]
fn an_unknown_user_looks_like_a_wrong_password() {
    let (_, known) = answer(Some(&saved("registration")), key_id()).unwrap();
    let (pending, unknown) = answer(None, key_id()).unwrap();
    assert!(finish(&known).is_ok());
    assert_eq!(finish(&unknown).unwrap_err(), Error::LoginFailed);
    assert_eq!(pending.finish(&saved("login_confirmation")), Err(Error::LoginFailed));
    assert_eq!(known.to_bytes().len(), unknown.to_bytes().len());
    // The classical OPRF's answer is the only part that is not drawn afresh each time.
    assert_eq!(known.opaque.serialize()[..32], unknown.opaque.serialize()[..32]);
}

#[test]
fn a_confirmation_serves_one_login() {
    let (pending, _) = answer(Some(&saved("registration")), key_id()).unwrap();
    assert_eq!(pending.finish(&saved("login_confirmation")), Err(Error::LoginFailed));
}

#[test]
fn another_server_key_is_an_unknown_key() {
    let used = KeyId::derive(&[2; 32], &tenant());
    let error = answer(Some(&saved("registration")), used).unwrap_err();
    assert_eq!(error, Error::UnknownKey { needed: key_id(), used });
}

#[test]
fn another_server_or_name_is_no_wrong_password() {
    for (server, name) in [(HybridServer::new(tenant(), &mut rng()), NAME), (server(), b"bob")] {
        let evaluated = (key_id(), saved::<LoginResponse>("login_response").oprf);
        let (registration, request) = (saved("registration"), saved("login_request"));
        let result =
            server.answer_login(name, Some(&registration), &request, evaluated, &mut rng());
        assert_eq!(result.unwrap_err(), Error::ForeignRegistration);
    }
}

#[test]
fn our_request_is_bound_to_its_login() {
    let mut request: LoginRequest = saved("login_request");
    let other: RegistrationRequest = saved("registration_request");
    assert_ne!(request.proof_context(), other.proof_context());

    request.oprf = other.oprf;
    let evaluated = (key_id(), saved::<LoginResponse>("login_response").oprf);
    let registration = saved("registration");
    let answered =
        server().answer_login(NAME, Some(&registration), &request, evaluated, &mut rng());
    assert_eq!(finish(&answered.unwrap().1).unwrap_err(), Error::LoginFailed);
}

#[test]
fn the_context_catches_a_change_that_keeps_the_output() {
    let mut response: LoginResponse = saved("login_response");
    let (client, state): (OprfClient, ClientLogin) = (saved("device"), saved("client_login"));
    let output = client.finalize(&state.oprf, &response.oprf).unwrap();
    let mut bytes = response.oprf.to_bytes();
    bytes[Suite::Tfhe.response_len(0)] ^= 1;
    response.oprf = Response::from_bytes(&bytes).unwrap();
    assert_eq!(client.finalize(&state.oprf, &response.oprf).unwrap(), output);
    assert_eq!(finish(&response).unwrap_err(), Error::LoginFailed);
}

/// The client's last step as a user of opaque-ke alone would write it, on the plain PRF.
fn finish_by_hand(ksf: Option<&HybridKsf>) -> Result<(), ProtocolError> {
    let (request, response): (LoginRequest, LoginResponse) =
        (saved("login_request"), saved("login_response"));
    let context = context(&server().tag(NAME), &request.oprf, &response.oprf);
    let (user, tenant) = (UserId::new(NAME), tenant());
    let parameters =
        ClientLoginFinishParameters::new(Some(&context), user.identifiers(&tenant), ksf);
    let state: ClientLogin = saved("client_login");
    state
        .opaque
        .finish(&mut OpaqueRng(&mut rng()), &prepared_password(), response.opaque, parameters)
        .map(drop)
}

fn prepared_password() -> Vec<u8> {
    use sha2::Digest;
    sha2::Sha512::digest(
        [b"dmoprf-v1 opaque password", &UserId::new(NAME).0[..], PASSWORD].concat(),
    )
    .to_vec()
}

fn argon2id<const N: usize>(password: &[u8], salt: &[u8]) -> [u8; N] {
    let mut digest = [0; N];
    argon2::Argon2::from(argon2::Params::new(64, 1, 1, None).unwrap())
        .hash_password_into_with_memory(password, salt, &mut digest, [argon2::Block::new(); 64])
        .unwrap();
    digest
}

#[test]
fn the_login_needs_this_prfs_output() {
    let tag = server().tag(NAME);
    let input: [u8; 32] = argon2id(&prepared_password(), &tag);
    let ksf = |seed| {
        let output = oprf_server::OprfServer::new_from_seed(seed).evaluate(&tag, &input).unwrap();
        HybridKsf::new(output, Costs::new(64, 1, 1).unwrap())
    };
    assert_eq!(finish_by_hand(Some(&ksf(&SEED))), Ok(()));
    assert_eq!(finish_by_hand(Some(&ksf(&[2; 32]))), Err(ProtocolError::InvalidLoginError));
}

#[test]
fn a_ksf_without_our_output_fails() {
    let failure = Some(ProtocolError::LibraryError(InternalError::KsfError));
    assert_eq!(finish_by_hand(None).err(), failure);
    assert_eq!(finish_by_hand(Some(&HybridKsf::default())).err(), failure);

    let (state, response): (ClientRegistration, RegistrationResponse) =
        (saved("client_registration"), saved("registration_response"));
    let parameters = ClientRegistrationFinishParameters::default();
    let result =
        state.opaque.finish(&mut OpaqueRng(&mut rng()), PASSWORD, response.opaque, parameters);
    assert_eq!(result.err(), failure);
}

#[test]
fn the_ksf_is_argon2id_over_both_outputs() {
    let ksf = HybridKsf::new([2; 32].into(), Costs::new(64, 1, 1).unwrap());
    let expected: [u8; 64] = argon2id(&[&[1; 64][..], &[2; 32]].concat(), b"dmoprf-v1 opaque ksf");
    assert_eq!(ksf.hash::<U64>(GenericArray::from([1; 64])).unwrap()[..], expected);
}

#[test]
fn a_password_past_the_limit_is_refused() {
    let (client, long) = (device(saved("device")), vec![b'a'; MAX_INPUT_LEN + 1]);
    assert_eq!(
        client.start_login(NAME, &long, &NoProof, &mut rng()).unwrap_err(),
        Error::PasswordTooLong
    );
    assert!(client.start_login(NAME, &long[1..], &NoProof, &mut rng()).is_ok());
}

#[test]
fn a_login_cannot_carry_a_batch_of_guesses() {
    for blinder in [saved::<OprfClient>("device").into(), Blinder::Linear] {
        let (_, oprf) =
            blinder.blind(&[(b"t", b"1"), (b"t", b"2")], b"", &NoProof, &mut rng()).unwrap();
        let bytes = LoginRequest { oprf, ..saved("login_request") }.to_bytes();
        assert!(matches!(
            LoginRequest::from_bytes(&bytes),
            Err(Error::Oprf(CoreError::Damaged { .. }))
        ));
    }
}

fn check_decoder<T: std::fmt::Debug>(name: &str, decode: fn(&[u8]) -> Result<T, Error>) {
    let bytes = hex::decode(FIXTURE[name].as_str().unwrap()).unwrap();
    assert!(format!("{:?}", decode(&bytes).unwrap()).ends_with("([redacted])"));
    let refusal = |bytes: &[u8]| match decode(bytes) {
        Err(Error::Oprf(error)) => error,
        other => panic!("{name}: {other:?}"),
    };
    // Each try decodes curve points, so the long middle of a ciphertext is sampled.
    for at in (0..bytes.len()).filter(|at| *at < 64 || at % 61 == 0 || bytes.len() - at <= 20) {
        assert!(matches!(refusal(&bytes[..at]), CoreError::Truncated { .. }), "{name} {at}");
        let mut altered = bytes.clone();
        altered[at] ^= 1;
        refusal(&altered);
    }
    assert!(matches!(refusal(&[&bytes[..], &[0]].concat()), CoreError::TrailingBytes { .. }));
    assert!(matches!(refusal(&[&bytes[..8], &[0xff; 8]].concat()), CoreError::Truncated { .. }));
    let newer = [&bytes[..5], &[2], &bytes[6..]].concat();
    assert!(refusal(&newer).to_string().contains("newer"));
}

#[test]
fn every_decoder_refuses_damage() {
    check_decoder("server", HybridServer::from_bytes);
    check_decoder("client_registration", ClientRegistration::from_bytes);
    check_decoder("registration_request", RegistrationRequest::from_bytes);
    check_decoder("registration_response", RegistrationResponse::from_bytes);
    check_decoder("registration_upload", RegistrationUpload::from_bytes);
    check_decoder("registration", Registration::from_bytes);
    check_decoder("client_login", ClientLogin::from_bytes);
    check_decoder("login_request", LoginRequest::from_bytes);
    check_decoder("login_response", LoginResponse::from_bytes);
    check_decoder("server_login", ServerLogin::from_bytes);
    check_decoder("login_confirmation", LoginConfirmation::from_bytes);
}
