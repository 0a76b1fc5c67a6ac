//! The routes. Each hands its fields to the facade, which makes every decision.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{FromRequest, Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::middleware::{from_fn_with_state, map_request_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use oprf_client::http::{Evaluator, HttpClient};
use oprf_client::password::facade::{self, Client, EvaluateOptions, Text};
use oprf_server::service::plumbing::{MEDIA_TYPE, Standing};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Semaphore;
use zeroize::Zeroizing;

use super::body::{self, Bytes, Fields};
use super::loopback::{self, Token};
use super::metrics::{self, Metrics};
use super::refusal::{Code, Refusal, json};

const OPENAPI: &str = include_str!("openapi.json");

/// What the routes share.
pub(super) struct Agent {
    pub(super) client: Client,
    pub(super) http: HttpClient,
    pub(super) secret: Zeroizing<[u8; 32]>,
    pub(super) cut_at_nul: bool,
    pub(super) io_timeout: Duration,
    pub(super) queue: Arc<Semaphore>,
    pub(super) metrics: Arc<Metrics>,
}

type Shared = State<Arc<Agent>>;
type Answer = Result<Response, Refusal>;

fn table() -> [(&'static str, MethodRouter<Arc<Agent>>); 6] {
    [
        ("/v1/hash", post(hash)),
        ("/v1/verify", post(verify)),
        ("/v1/eval", post(eval)),
        ("/health", get(health)),
        ("/metrics", get(render_metrics)),
        ("/openapi.json", get(async || ([(CONTENT_TYPE, "application/json")], OPENAPI))),
    ]
}

pub(super) fn paths() -> Vec<&'static str> {
    table().map(|(path, _)| path).into()
}

/// With a token, it is for loopback.
pub(super) fn router(agent: Agent, token: Option<Token>) -> Router {
    let refuse = |code, cause| Refusal::new(code, format!("{cause}: GET /openapi.json lists them"));
    let unknown = refuse(Code::UnknownRoute, "the agent has no such path");
    let wrong_method = refuse(Code::WrongMethod, "this path has no such method");
    let mut router = table()
        .into_iter()
        .fold(Router::new(), |router, (path, methods)| router.route(path, methods))
        .fallback(unknown)
        .method_not_allowed_fallback(wrong_method);
    if let Some(token) = token {
        router = router.layer(map_request_with_state(Arc::new(token), loopback::guard));
    }
    router
        .layer(from_fn_with_state(agent.metrics.clone(), metrics::record))
        .with_state(agent.into())
}

/// The fields of a request that has a place in the queue. It takes that only once it has been read,
/// so slow callers keep nobody out.
struct Queued<T>(T);

impl<T: Fields + Send> FromRequest<Arc<Agent>> for Queued<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, agent: &Arc<Agent>) -> Result<Self, Refusal> {
        let (head, body) = request.into_parts();
        let fields = body::read(body, agent.io_timeout).await?;
        let place = agent.queue.clone().try_acquire_owned().map_err(|_| Refusal::busy())?;
        head.extensions.get::<Standing>().expect("each request has one").mark_as_client(place);
        Ok(Self(fields))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Hash {
    password: Bytes,
}

impl Fields for Hash {
    const USAGE: &str = r#"{"password": STRING}"#;
}

async fn hash(State(agent): Shared, Queued(Hash { password }): Queued<Hash>) -> Answer {
    let record = agent.client.clone().hash(password.into()).await?;
    Ok(json(&json!({ "record": record })))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Verify {
    password: Bytes,
    #[serde(deserialize_with = "body::text_or_null")]
    stored: Option<Text>,
    /// Demanded for real users too. A caller that forgot it would otherwise fail only for unknown
    /// ones, and so show who they are.
    name: Bytes,
    #[serde(default, deserialize_with = "body::text_or_null")]
    like: Option<Text>,
}

impl Fields for Verify {
    const USAGE: &str = r#"{"password": STRING, "stored": STRING or null, "name": STRING}"#;
}

async fn verify(State(agent): Shared, Queued(fields): Queued<Verify>) -> Answer {
    let Verify { password, stored, name, like } = fields;
    let client = agent.client.clone();
    let Some(stored) = stored.filter(|stored| !oprf_client::password::facade::is_unusable(stored))
    else {
        let secret = agent.secret[..].into();
        let failed = client.verify_unknown(password.into(), name.into(), secret, like).await;
        return Err(failed.expect_err("an unknown user never matches").into());
    };
    let verified = client.verify(password.into(), stored, agent.cut_at_nul).await?;
    agent.metrics.replacements.inc_by(verified.replacement.is_some().into());
    agent.metrics.receipts.inc_by(verified.sent_receipt.into());
    let replacement_error = verified.replacement_error.map(Refusal::from);
    if let Some(Refusal { message, .. }) = &replacement_error {
        tracing::warn!(cause = message, "a match had no ordinary replacement");
    }
    Ok(json(&json!({
        "replacement": verified.replacement,
        "replacement_error": replacement_error,
        "sent_receipt": verified.sent_receipt,
    })))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Eval {
    tag: Bytes,
    inputs: Vec<Bytes>,
    key_id: Option<String>,
    public_key: Option<String>,
    #[serde(default)]
    unverified: bool,
}

impl Fields for Eval {
    const USAGE: &str = r#"{"tag": STRING, "inputs": [STRING, ...]}"#;
}

async fn eval(State(agent): Shared, Queued(fields): Queued<Eval>) -> Answer {
    const MOST: usize = Evaluator::BATCH_LEN;
    let Eval { tag, inputs, key_id, public_key, unverified } = fields;
    // For more, the facade would wait out throttles, with a place in the queue that logins need.
    if !(1..=MOST).contains(&inputs.len()) {
        return Err(Refusal::new(Code::Malformed, format!("send 1 to {MOST} inputs at a time")));
    }
    let inputs = inputs.into_iter().map(Into::into).collect();
    let options = EvaluateOptions { key_id, public_key, unverified };
    let evaluated = agent.client.clone().evaluate(tag.0.to_vec(), inputs, options, |_| ()).await?;
    if let Some(cause) = &evaluated.warning {
        tracing::warn!(cause, "an evaluation had a warning");
    }
    Ok(json(&json!({
        "outputs": Vec::from_iter(evaluated.outputs.iter().map(hex::encode)),
        "key_id": evaluated.key_id,
        "public_key": evaluated.public_key,
        "assurance": evaluated.assurance,
        "warning": evaluated.warning,
    })))
}

/// Asks the server for its keys, which counts against no limit.
async fn health(State(agent): Shared) -> Answer {
    let _place = agent.queue.try_acquire().map_err(|_| Refusal::busy())?;
    agent.http.key_ring().await.map_err(facade::Error::from)?;
    Ok(json(&json!({ "status": "ok" })))
}

async fn render_metrics(State(agent): Shared) -> impl IntoResponse {
    ([(CONTENT_TYPE, MEDIA_TYPE)], agent.metrics.render())
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    /// The command's tests hold methods, fields and each answer to it.
    #[test]
    fn the_description_has_exactly_these_paths_and_codes() {
        let description: Value = serde_json::from_str(OPENAPI).unwrap();
        let mut described: Vec<_> = description["paths"].as_object().unwrap().keys().collect();
        let mut served = paths();
        described.sort();
        served.sort();
        assert_eq!(described, served);
        let codes: Vec<_> = Code::ALL.iter().map(|code| code.name()).collect();
        let refusal = &description["components"]["schemas"]["Refusal"];
        assert_eq!(refusal["properties"]["code"]["enum"], json!(codes));
    }
}
