//! Custom hashes. `src/passwords-custom.ts` calls the application's function.

use std::time::Duration;

use napi::bindgen_prelude::{Buffer, Env};
use napi_derive::napi;
use oprf_client::password::facade::{self, Text};

use crate::{Client, Outcome, Promised, Typed, copy, outcome, start};

#[napi(object, object_from_js = false)]
pub struct CustomParts {
    pub setting: String,
    pub digest: Buffer,
}

#[napi(catch_unwind)]
pub fn custom_hash(setting: String, digest: &[u8]) -> Outcome<String> {
    outcome(facade::custom_hash(&setting, digest).map(|hash| hash.to_string()))
}

#[napi(catch_unwind)]
pub fn custom_parts(hash: String) -> Option<CustomParts> {
    let (setting, digest) = facade::custom_parts(&Text::new(hash))?;
    Some(CustomParts { setting, digest: digest.to_vec().into() })
}

#[napi]
pub fn custom_setting<'env>(
    env: &'env Env,
    client: &Client,
    password: Typed,
    stored: String,
) -> Promised<'env, Option<String>> {
    start(env, client.0.clone().custom_setting(copy(password), stored.into()))
}

#[napi(catch_unwind)]
pub fn with_custom_digest(client: &Client, digest: &[u8], spent_ms: u32) -> Client {
    let spent = Duration::from_millis(spent_ms.into());
    Client(client.0.clone().with_custom_digest(digest.into(), spent))
}
