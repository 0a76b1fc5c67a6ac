//! Health and metrics. Neither waits for the database or for a thread.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use crate::service::metrics::{Load, MEDIA_TYPE};
use crate::service::shared::Shared;

pub(super) async fn health(State(shared): State<Arc<Shared>>) -> impl IntoResponse {
    if shared.metrics.database_up.get() == 1 {
        (StatusCode::OK, "ok\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "the database is down\n")
    }
}

pub(super) async fn metrics(State(shared): State<Arc<Shared>>) -> impl IntoResponse {
    let queues = [&shared.long_work, &shared.short_work.queue, &shared.proof_work];
    let load = Load {
        requests_in_progress: queues.iter().map(|queue| queue.places.in_use()).sum(),
        busy_threads: queues.iter().map(|queue| queue.workers.busy()).sum(),
        key_cache_bytes: shared.evaluation_keys.loaded_bytes(),
    };
    ([(CONTENT_TYPE, MEDIA_TYPE)], shared.metrics.render(load))
}
