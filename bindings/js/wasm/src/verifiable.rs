//! The linear suite with the server's proof. One input is a batch of one.

use std::ops::ControlFlow;

use dmoprf_wasm_common::failure::{Result, blame, invalid, rejected};
use dmoprf_wasm_common::proofs::LinearProofs;
use dmoprf_wasm_common::random::platform;
use dmoprf_wasm_common::values::{SecretBytes, decode, encode, split};
use oprf_client::verifiable::{self, PublicKey, VerifiableResponse, VerifiableState};
use oprf_client::{Error, Request};
use oprf_linear_server::VerifiedLinearRequest;
use oprf_linear_server::verifiable::VerifiableServer;
use wasm_bindgen::prelude::*;

fn server(key: Vec<u8>) -> Result<VerifiableServer> {
    decode("serverKey", key.into(), VerifiableServer::from_bytes)
}

#[wasm_bindgen]
pub fn verifiable_public_key(key: Vec<u8>, tag: &[u8]) -> Result<String> {
    Ok(server(key)?.public_key(tag).map_err(blame("tag"))?.to_string())
}

#[wasm_bindgen(unchecked_return_type = "[state: string, request: string]")]
pub fn verifiable_blind(tags: &[u8], inputs: Vec<u8>, context: &[u8]) -> Result<Vec<JsValue>> {
    let inputs = SecretBytes::new(inputs);
    let queries: Vec<_> = split(tags).into_iter().zip(split(&inputs)).collect();
    let (state, request) =
        verifiable::batch_blind(&queries, context, &LinearProofs, &mut platform()?)
            .map_err(blame("queries"))?;
    Ok(vec![encode(&state.to_bytes()), encode(&request.to_bytes())])
}

#[wasm_bindgen(unchecked_return_type = "string")]
pub fn verifiable_blind_evaluate(
    key: Vec<u8>,
    tags: &[u8],
    context: &[u8],
    request: Vec<u8>,
) -> Result<JsValue> {
    let server = server(key)?;
    let request = decode("request", request.into(), Request::from_bytes)?;
    let request = VerifiedLinearRequest::new(request, &split(tags), context, &LinearProofs)
        .map_err(blame("request"))?;
    let go_on = |_| ControlFlow::Continue(());
    let response = server
        .batch_blind_evaluate(&request, &LinearProofs, &mut platform()?, go_on)
        .map_err(blame("request"))?;
    Ok(encode(&response.to_bytes()))
}

/// `parameter` is what the caller knows the keys as.
#[wasm_bindgen(unchecked_return_type = "[string, ...string[]]")]
pub fn verifiable_finalize(
    state: Vec<u8>,
    response: Vec<u8>,
    public_keys: Vec<String>,
    parameter: &str,
) -> Result<Vec<JsValue>> {
    let state = decode("blindState", state.into(), VerifiableState::from_bytes)?;
    let parse = |text: &String| text.parse().map_err(|error| invalid(parameter, error));
    let public_keys: Vec<PublicKey> = public_keys.iter().map(parse).collect::<Result<_>>()?;
    let response = decode("response", response.into(), VerifiableResponse::from_bytes)?;
    let outputs = verifiable::batch_finalize_with(&state, &response, &public_keys, &LinearProofs)
        .map_err(|error| match error {
        Error::CountMismatch { .. } => invalid(parameter, error),
        _ => rejected(error),
    })?;
    Ok(outputs.iter().map(|output| encode(output.as_bytes())).collect())
}
