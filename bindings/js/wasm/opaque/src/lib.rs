//! OPAQUE's client and server, on the linear suite.

use dmoprf_wasm_common::failure::{Result, blame, invalid};
use dmoprf_wasm_common::proofs::LinearProofs;
use dmoprf_wasm_common::random::platform;
use dmoprf_wasm_common::values::{SecretBytes, decode, encode};
use oprf_client::opaque::{
    ClientLogin, ClientRegistration, Costs, Error, HybridClient, KeyId, LinearLoginServer,
    LoginConfirmation, LoginRequest, LoginResponse, Registration, RegistrationRequest,
    RegistrationResponse, RegistrationUpload, RotatingLoginServer, ServerLogin, Tenant,
};
use wasm_bindgen::prelude::*;

const DEFAULT_TENANT: &str = "default";

fn parse_tenant(name: Option<String>) -> Result<Tenant> {
    name.as_deref().unwrap_or(DEFAULT_TENANT).parse().map_err(|error| invalid("tenant", error))
}

fn parse_key_id(text: &str) -> Result<KeyId> {
    text.parse().map_err(|error| invalid("keyId", error))
}

/// `costs` has m, t and p, or nothing for the library's default.
fn client(tenant: Option<String>, costs: &[u32]) -> Result<HybridClient> {
    let costs = match *costs {
        [m, t, p] => Costs::new(m, t, p).map_err(|error| invalid("keyStretching", error))?,
        _ => Costs::default(),
    };
    Ok(HybridClient::linear(parse_tenant(tenant)?).with_costs(costs))
}

/// A state holds its own tenant and costs, so any client finishes it.
fn any_client() -> Result<HybridClient> {
    client(None, &[])
}

fn server(setup: Vec<u8>) -> Result<RotatingLoginServer> {
    decode("serverSetup", setup.into(), RotatingLoginServer::from_bytes)
}

#[wasm_bindgen(unchecked_return_type = "[state: string, request: string]")]
pub fn client_start_registration(
    name: &[u8],
    password: Vec<u8>,
    tenant: Option<String>,
    costs: &[u32],
) -> Result<Vec<JsValue>> {
    let password = SecretBytes::new(password);
    let (state, request) = client(tenant, costs)?
        .start_registration(name, &password, &LinearProofs, &mut platform()?)
        .map_err(blame("password"))?;
    Ok(vec![encode(&state.to_bytes()), encode(&request.to_bytes())])
}

#[wasm_bindgen(unchecked_return_type = "[upload: string, exportKey: string, publicKey: string]")]
pub fn client_finish_registration(
    state: Vec<u8>,
    password: Vec<u8>,
    response: Vec<u8>,
) -> Result<Vec<JsValue>> {
    let password = SecretBytes::new(password);
    let state = decode("clientRegistrationState", state.into(), ClientRegistration::from_bytes)?;
    let response =
        decode("registrationResponse", response.into(), RegistrationResponse::from_bytes)?;
    let (upload, export_key) = any_client()?
        .finish_registration(state, &password, &response, &mut platform()?)
        .map_err(blame("registrationResponse"))?;
    let public_key = response.server_public_key();
    Ok(vec![encode(&upload.to_bytes()), encode(export_key.as_bytes()), encode(&public_key)])
}

#[wasm_bindgen(unchecked_return_type = "[state: string, request: string]")]
pub fn client_start_login(
    name: &[u8],
    password: Vec<u8>,
    tenant: Option<String>,
    costs: &[u32],
) -> Result<Vec<JsValue>> {
    let password = SecretBytes::new(password);
    let (state, request) = client(tenant, costs)?
        .start_login(name, &password, &LinearProofs, &mut platform()?)
        .map_err(blame("password"))?;
    Ok(vec![encode(&state.to_bytes()), encode(&request.to_bytes())])
}

#[wasm_bindgen(
    unchecked_return_type = "[confirmation: string, sessionKey: string, exportKey: string, publicKey: string] | undefined"
)]
pub fn client_finish_login(
    state: Vec<u8>,
    password: Vec<u8>,
    response: Vec<u8>,
) -> Result<Option<Vec<JsValue>>> {
    let password = SecretBytes::new(password);
    let state = decode("clientLoginState", state.into(), ClientLogin::from_bytes)?;
    let response = decode("loginResponse", response.into(), LoginResponse::from_bytes)?;
    match any_client()?.finish_login(state, &password, &response, &mut platform()?) {
        Ok((confirmation, keys)) => Ok(Some(vec![
            encode(&confirmation.to_bytes()),
            encode(keys.session_key.as_bytes()),
            encode(keys.export_key.as_bytes()),
            encode(&keys.server_public_key),
        ])),
        Err(Error::LoginFailed) => Ok(None),
        Err(error) => Err(blame("loginResponse")(error)),
    }
}

#[wasm_bindgen(unchecked_return_type = "string")]
pub fn server_create_setup(tenant: Option<String>) -> Result<JsValue> {
    Ok(encode(&LinearLoginServer::new(parse_tenant(tenant)?, &mut platform()?).to_bytes()))
}

#[wasm_bindgen(unchecked_return_type = "string")]
pub fn server_public_key(setup: Vec<u8>) -> Result<JsValue> {
    Ok(encode(&server(setup)?.public_key()))
}

#[wasm_bindgen]
pub fn server_key_ids(setup: Vec<u8>) -> Result<Vec<String>> {
    Ok(server(setup)?.key_ids().into_iter().map(String::from).collect())
}

#[wasm_bindgen]
pub fn record_key_id(record: Vec<u8>) -> Result<String> {
    Ok(decode("registrationRecord", record.into(), Registration::from_bytes)?.key_id().into())
}

#[wasm_bindgen(unchecked_return_type = "[setup: string, keyId: string]")]
pub fn server_add_key(setup: Vec<u8>) -> Result<Vec<JsValue>> {
    let mut server = server(setup)?;
    let key_id = server.add_key(&mut platform()?);
    Ok(vec![encode(&server.to_bytes()), key_id.to_string().into()])
}

#[wasm_bindgen(unchecked_return_type = "string")]
pub fn server_activate_key(setup: Vec<u8>, key_id: &str) -> Result<JsValue> {
    let mut server = server(setup)?;
    server.activate(parse_key_id(key_id)?).map_err(blame("keyId"))?;
    Ok(encode(&server.to_bytes()))
}

#[wasm_bindgen(unchecked_return_type = "string")]
pub fn server_retire_key(setup: Vec<u8>, key_id: &str) -> Result<JsValue> {
    let mut server = server(setup)?;
    server.retire(parse_key_id(key_id)?).map_err(blame("keyId"))?;
    Ok(encode(&server.to_bytes()))
}

#[wasm_bindgen(unchecked_return_type = "[response: string, keyId: string]")]
pub fn server_answer_registration(
    setup: Vec<u8>,
    name: &[u8],
    request: Vec<u8>,
) -> Result<Vec<JsValue>> {
    let server = server(setup)?;
    let request = decode("registrationRequest", request.into(), RegistrationRequest::from_bytes)?;
    let response = server
        .answer_registration(name, &request, &mut platform()?)
        .map_err(blame("registrationRequest"))?;
    Ok(vec![encode(&response.to_bytes()), response.key_id().to_string().into()])
}

#[wasm_bindgen(unchecked_return_type = "string")]
pub fn server_finish_registration(
    setup: Vec<u8>,
    name: &[u8],
    upload: Vec<u8>,
    key_id: Option<String>,
) -> Result<JsValue> {
    let upload = SecretBytes::new(upload);
    let server = server(setup)?;
    let upload = decode("registrationRecord", upload, RegistrationUpload::from_bytes)?;
    let unsure = "the setup has several keys; pass the keyId that createRegistrationResponse gave";
    let key_id = match (key_id, &server.key_ids()[..]) {
        (Some(text), _) => parse_key_id(&text)?,
        (None, &[only]) => only,
        (None, _) => return Err(invalid("keyId", unsure)),
    };
    let record = server.finish_registration(name, upload, key_id).map_err(blame("keyId"))?;
    Ok(encode(&record.to_bytes()))
}

#[wasm_bindgen(unchecked_return_type = "[state: string, response: string]")]
pub fn server_start_login(
    setup: Vec<u8>,
    name: &[u8],
    record: Option<Vec<u8>>,
    request: Vec<u8>,
) -> Result<Vec<JsValue>> {
    let record = record.map(SecretBytes::new);
    let server = server(setup)?;
    // First, so that a bad request fails as quickly for a known user as for an unknown one.
    let request = decode("startLoginRequest", request.into(), LoginRequest::from_bytes)?;
    let record = record.map(|text| decode("registrationRecord", text, Registration::from_bytes));
    let (state, response) = server
        .answer_login(name, record.transpose()?.as_ref(), &request, &mut platform()?)
        .map_err(blame("startLoginRequest"))?;
    Ok(vec![encode(&state.to_bytes()), encode(&response.to_bytes())])
}

#[wasm_bindgen(unchecked_return_type = "string")]
pub fn server_finish_login(state: Vec<u8>, confirmation: Vec<u8>) -> Result<JsValue> {
    let state = decode("serverLoginState", state.into(), ServerLogin::from_bytes)?;
    let confirmation =
        decode("finishLoginRequest", confirmation.into(), LoginConfirmation::from_bytes)?;
    Ok(encode(state.finish(&confirmation).map_err(blame("finishLoginRequest"))?.as_bytes()))
}
