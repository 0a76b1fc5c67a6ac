//! The PRF itself, through the service.

use napi::Status;
use napi::bindgen_prelude::Env;
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi_derive::napi;
use oprf_client::password::facade;

use crate::{Client, Promised, Typed, copy, start};

/// Takes the number of inputs that are done, and no error before it.
type Progress = ThreadsafeFunction<u32, (), u32, Status, false>;

#[napi(object, object_to_js = false)]
pub struct EvaluateOptions {
    pub key_id: Option<String>,
    pub public_key: Option<String>,
    pub unverified: bool,
}

#[napi(object, object_from_js = false)]
pub struct Evaluated {
    pub outputs: Vec<String>,
    pub key_id: String,
    pub public_key: Option<String>,
    pub assurance: String,
    pub warning: Option<String>,
}

#[napi]
pub fn evaluate<'env>(
    env: &'env Env,
    client: &Client,
    tag: Typed,
    inputs: Vec<Typed>,
    options: EvaluateOptions,
    progress: Progress,
) -> Promised<'env, Evaluated> {
    let EvaluateOptions { key_id, public_key, unverified } = options;
    let call = client.0.clone().evaluate(
        match tag {
            Typed::A(text) => text.into_bytes(),
            Typed::B(bytes) => bytes.to_vec(),
        },
        inputs.into_iter().map(copy).collect(),
        facade::EvaluateOptions { key_id, public_key, unverified },
        move |done| {
            // This fails only once the caller's thread is ending.
            progress.call(done as u32, ThreadsafeFunctionCallMode::NonBlocking);
        },
    );
    start(env, async {
        let facade::Evaluated { outputs, key_id, public_key, assurance, warning } = call.await?;
        let outputs = outputs.iter().map(hex::encode).collect();
        let assurance = assurance.replace('_', "-");
        Ok(Evaluated { outputs, key_id, public_key, assurance, warning })
    })
}
