//! Health and metrics. Neither waits for the database or for a thread.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use crate::service::metrics::{MEDIA_TYPE, render};
use crate::service::shared::Shared;

pub(super) async fn health(State(shared): State<Arc<Shared>>) -> impl IntoResponse {
    if shared.metrics.database_up.get() == 1 {
        (StatusCode::OK, "ok\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "the database is down\n")
    }
}

pub(super) async fn metrics(State(shared): State<Arc<Shared>>) -> impl IntoResponse {
    ([(CONTENT_TYPE, MEDIA_TYPE)], render(&shared))
}
