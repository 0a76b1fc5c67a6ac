//! The routes, and what happens around every one of them.

mod checkpoints;
mod enrol;
mod evaluate;
mod pads;
mod probes;
mod receipt;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{MatchedPath, Request, State};
use axum::http::HeaderValue;
use axum::http::header::CACHE_CONTROL;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::{get, post, put};
use oprf_core::Suite;
use oprf_core::service::wire::{AUTH_HEADER, Code, Credentials, SIGNATURE_HEADER, route};

use super::refused::Refused;
use crate::service::metrics::{ABANDONED, OK, OTHER_ROUTE};
use crate::service::shared::Shared;

pub(crate) fn router(shared: Arc<Shared>) -> Router {
    let enrol =
        |suite| post(move |State(shared), signed| enrol::spend_invitation(shared, signed, suite));
    Router::new()
        .route(route::ENROL_TFHE, enrol(Suite::Tfhe))
        .route(route::ENROL_LINEAR, enrol(Suite::Linear))
        .route(route::CLIENT, get(enrol::status))
        .route(route::CLIENT_KEY, put(enrol::upload_key))
        .route(route::CLIENT_SUITE, put(enrol::change_suite))
        .route(route::EVALUATE, post(evaluate::evaluate))
        .route(route::EVALUATE_VERIFIABLE, post(evaluate::verifiable))
        .route(route::LOGIN, post(evaluate::login))
        .route(route::PADS, post(pads::handle))
        .route(route::COUNTED_LOGIN, post(evaluate::counted_login))
        .route(route::RECEIPT, post(receipt::handle))
        .route(route::CHECKPOINTS, post(checkpoints::handle))
        .fallback(unknown_route)
        .method_not_allowed_fallback(unknown_route)
        .layer(from_fn_with_state(shared.clone(), sign_and_record))
        // Added after the layer: polled often, these are neither signed nor logged.
        .route("/health", get(probes::health))
        .route("/metrics", get(probes::metrics))
        .with_state(shared)
}

async fn unknown_route() -> Refused {
    let message = "this server has no such method and path: check its URL and both versions";
    Refused::new(Code::UnknownRoute, message)
}

/// Binds every response to its request with the server's signature, and logs and counts it.
async fn sign_and_record(
    State(shared): State<Arc<Shared>>,
    request: Request,
    next: Next,
) -> Response {
    let auth = request.headers().get(AUTH_HEADER).map_or(Vec::new(), |auth| auth.as_bytes().into());
    let mut record = RequestLog {
        shared: &shared,
        route: request.extensions().get::<MatchedPath>().cloned(),
        peer: request.extensions().get().copied(),
        credentials: Credentials::from_header(&auth),
        start: Instant::now(),
        status: None,
        outcome: ABANDONED,
        limit: None,
    };
    let (mut head, body) = next.run(request).await.into_parts();
    // Our own bodies are already in memory, so this cannot fail.
    let body: Bytes = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    let signature = shared.folder.signer.sign_response(&auth, head.status.as_u16(), &body);
    head.headers.insert(SIGNATURE_HEADER, signature.try_into().expect("hex digits"));
    head.headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    record.status = Some(head.status.as_u16());
    let refused = head.extensions.get::<Refused>();
    record.outcome = refused.map_or(OK, |refused| refused.code().as_str());
    record.limit = refused.and_then(|refused| refused.limit);
    Response::from_parts(head, body.into())
}

/// Written on drop, so that a caller who hangs up leaves a trace too. It never holds a tag.
struct RequestLog<'a> {
    shared: &'a Shared,
    route: Option<MatchedPath>,
    peer: Option<SocketAddr>,
    credentials: Option<Credentials>,
    start: Instant,
    status: Option<u16>,
    outcome: &'static str,
    limit: Option<&'static str>,
}

impl Drop for RequestLog<'_> {
    fn drop(&mut self) {
        let route = self.route.as_ref().map_or(OTHER_ROUTE, MatchedPath::as_str);
        let took = self.start.elapsed();
        self.shared.metrics.record(route, self.outcome, took);
        if let Some(limit) = self.limit {
            self.shared.metrics.record_hit(limit);
        }
        let proven = !matches!(self.outcome, "bad_signature" | "unknown_route");
        let client = self.credentials.as_ref().filter(|_| proven).map(|c| c.client.to_string());
        tracing::info!(
            route,
            outcome = self.outcome,
            limit = self.limit,
            status = self.status,
            client,
            peer = self.peer.map(tracing::field::display),
            ms = took.as_millis() as u64,
            "request"
        );
    }
}
