//! `oprf-client`'s facade as a Node addon. `src/passwords-addon.ts` states its types.
//!
//! Each call copies its arguments, and does the rest on tokio's threads.

pub mod custom;
pub mod evaluate;

use std::time::Duration;

use napi::bindgen_prelude::{Either, Env, PromiseRaw, ToNapiValue, Uint8Array};
use napi_derive::napi;
use oprf_client::password::facade::{self, Error, Secret, Text};

/// A password, a name, a tag or an input.
type Typed = Either<String, Uint8Array>;
/// A failure is returned and not thrown, so that the error's stack is the caller's.
type Outcome<T> = Either<T, Failure>;
type Promised<'env, T> = napi::Result<PromiseRaw<'env, Outcome<T>>>;

#[napi(object, object_to_js = false)]
pub struct Options {
    pub costs: Option<(u32, u32, u32)>,
    pub timeout_ms: Option<u32>,
    pub min_layers: Option<u32>,
    pub records_only: bool,
    pub hold_failures: Option<bool>,
    pub format: Option<String>,
    pub has_custom_digest: bool,
}

#[napi(object, object_from_js = false)]
pub struct Failure {
    pub error_class: String,
    pub message: String,
    pub retry_after: Option<f64>,
}

#[napi(object, object_from_js = false)]
pub struct Verified {
    pub replacement: Option<String>,
    pub replacement_error: Option<Failure>,
    pub sent_receipt: bool,
}

#[napi(object, object_from_js = false)]
pub struct Rewrapped {
    pub record: String,
    pub outcome: String,
    pub needs_old_key: bool,
}

#[napi(object, object_from_js = false)]
pub struct Unwrapped {
    pub hash: Option<String>,
    pub outcome: String,
}

#[napi]
pub struct Client(facade::Client);

#[napi(catch_unwind)]
pub fn open(folder: String, options: Options) -> Outcome<Client> {
    let settings = facade::Options {
        costs: options.costs,
        timeout: options.timeout_ms.map(|timeout| Duration::from_millis(timeout.into())),
        min_layers: options.min_layers.map(|layers| layers as usize),
        records_only: options.records_only,
        hold_failures: options.hold_failures,
    };
    outcome(facade::Client::open(folder, settings).and_then(|mut client| {
        if let Some(name) = &options.format {
            client = client.with_format(name)?;
        }
        Ok(Client(if options.has_custom_digest { client.with_custom_hash() } else { client }))
    }))
}

#[napi]
impl Client {
    #[napi(catch_unwind)]
    pub fn needs_rehash(&self, stored: String) -> Outcome<bool> {
        outcome(self.0.needs_rehash(stored.into()))
    }

    #[napi]
    pub fn hash<'env>(&self, env: &'env Env, password: Typed) -> Promised<'env, String> {
        start(env, self.0.clone().hash(copy(password)))
    }

    #[napi]
    pub fn verify<'env>(
        &self,
        env: &'env Env,
        password: Typed,
        stored: String,
        cut_at_nul: bool,
    ) -> Promised<'env, Verified> {
        let call = self.0.clone().verify(copy(password), stored.into(), cut_at_nul);
        start(env, async {
            let facade::Verified { replacement, replacement_error, sent_receipt } = call.await?;
            let replacement_error = replacement_error.map(failure);
            Ok(Verified { replacement, replacement_error, sent_receipt })
        })
    }

    #[napi]
    pub fn verify_unknown<'env>(
        &self,
        env: &'env Env,
        password: Typed,
        name: Typed,
        secret: &[u8],
        like: Option<String>,
    ) -> Promised<'env, ()> {
        let like = like.map(Into::into);
        start(env, self.0.clone().verify_unknown(copy(password), copy(name), secret.into(), like))
    }

    #[napi]
    pub fn wrap<'env>(
        &self,
        env: &'env Env,
        hashes: Vec<String>,
        cut_at_nul: bool,
    ) -> Promised<'env, Vec<String>> {
        start(env, self.0.clone().wrap(hashes.into(), cut_at_nul))
    }

    #[napi]
    pub fn rewrap<'env>(
        &self,
        env: &'env Env,
        records: Vec<String>,
        grant: Option<String>,
    ) -> Promised<'env, Vec<Rewrapped>> {
        let call = self.0.clone().rewrap(records, grant.map(Into::into));
        let convert = |facade::Rewrapped { record, outcome, needs_old_key }| Rewrapped {
            record,
            outcome: outcome.replace('_', "-"),
            needs_old_key,
        };
        start(env, async move { Ok(call.await?.into_iter().map(convert).collect()) })
    }

    #[napi]
    pub fn unwrap<'env>(
        &self,
        env: &'env Env,
        records: Vec<String>,
        grant: Option<String>,
    ) -> Promised<'env, Vec<Unwrapped>> {
        let call = self.0.clone().unwrap(records, grant.map(Into::into));
        let convert = |facade::Unwrapped { hash, outcome }| Unwrapped {
            hash,
            outcome: outcome.replace('_', "-"),
        };
        start(env, async move { Ok(call.await?.into_iter().map(convert).collect()) })
    }
}

#[napi]
pub fn enrol<'env>(
    env: &'env Env,
    folder: String,
    server: String,
    invitation: String,
    ca_certificates: Option<String>,
    allow_http: bool,
) -> Promised<'env, ()> {
    start(env, facade::enrol(folder.into(), server, invitation.into(), ca_certificates, allow_http))
}

fn start<T: ToNapiValue + Send + 'static>(
    env: &Env,
    call: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Promised<'_, T> {
    env.spawn_future(async { Ok(outcome(call.await)) })
}

fn copy(typed: Typed) -> Secret {
    match typed {
        Either::A(text) => Text::new(text).as_bytes().into(),
        Either::B(bytes) => bytes[..].into(),
    }
}

fn outcome<T>(result: Result<T, Error>) -> Outcome<T> {
    result.map_err(failure).map_or_else(Either::B, Either::A)
}

fn failure(error: Error) -> Failure {
    Failure {
        error_class: format!("{:?}", error.class),
        message: error.to_string(),
        retry_after: error.retry_after.map(|wait| wait.as_secs_f64()),
    }
}
