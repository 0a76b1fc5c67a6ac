//! The linear suite's client and server.

use dmoprf_wasm_common::failure::{Result, blame};
use dmoprf_wasm_common::proofs::LinearProofs;
use dmoprf_wasm_common::random::platform;
use dmoprf_wasm_common::values::{SecretBytes, decode, encode};
use oprf_client::{BlindState, Request, Response, linear};
use oprf_linear_server::{LinearServer, VerifiedLinearRequest};
use wasm_bindgen::prelude::*;

#[wasm_bindgen(unchecked_return_type = "[state: string, request: string]")]
pub fn blind(tag: &[u8], input: Vec<u8>, context: &[u8]) -> Result<Vec<JsValue>> {
    let input = SecretBytes::new(input);
    let (state, request) = linear::blind(tag, &input, context, &LinearProofs, &mut platform()?)
        .map_err(blame("input"))?;
    Ok(vec![encode(&state.to_bytes()), encode(&request.to_bytes())])
}

#[wasm_bindgen(unchecked_return_type = "string")]
pub fn finalize(state: Vec<u8>, response: Vec<u8>) -> Result<JsValue> {
    let state = decode("blindState", state.into(), BlindState::from_bytes)?;
    let response = decode("response", response.into(), Response::from_bytes)?;
    Ok(encode(linear::finalize(&state, &response).map_err(blame("response"))?.as_bytes()))
}

#[wasm_bindgen(unchecked_return_type = "string")]
pub fn create_key() -> Result<JsValue> {
    Ok(encode(&LinearServer::new(&mut platform()?).to_bytes()))
}

#[wasm_bindgen(unchecked_return_type = "string")]
pub fn blind_evaluate(
    key: Vec<u8>,
    tag: &[u8],
    context: &[u8],
    request: Vec<u8>,
) -> Result<JsValue> {
    let server = decode("serverKey", key.into(), LinearServer::from_bytes)?;
    let request = decode("request", request.into(), Request::from_bytes)?;
    let request = VerifiedLinearRequest::new(request, &[tag], context, &LinearProofs)
        .map_err(blame("request"))?;
    let response = server.blind_evaluate(&request, &mut platform()?).map_err(blame("request"))?;
    Ok(encode(&response.to_bytes()))
}

#[wasm_bindgen(unchecked_return_type = "string")]
pub fn evaluate(key: Vec<u8>, tag: &[u8], input: Vec<u8>) -> Result<JsValue> {
    let input = SecretBytes::new(input);
    let server = decode("serverKey", key.into(), LinearServer::from_bytes)?;
    Ok(encode(server.evaluate(tag, &input).map_err(blame("input"))?.as_bytes()))
}
