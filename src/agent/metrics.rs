//! Counting and logging requests. No label and no log field comes from a caller.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use oprf_server::service::plumbing::{BUCKETS, plain_text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use super::refusal::{Code, Refusal};

const OTHER_ROUTE: &str = "other";
const OK: &str = "ok";
const ABANDONED: &str = "abandoned";

pub(super) struct Metrics {
    pub(super) replacements: Counter,
    pub(super) receipts: Counter,
    routes: Vec<&'static str>,
    requests: Family<[(&'static str, &'static str); 2], Counter>,
    request_seconds: Family<[(&'static str, &'static str); 1], Histogram>,
    in_progress: Gauge,
    registry: Registry,
}

impl Metrics {
    pub(super) fn new(routes: Vec<&'static str>) -> Arc<Self> {
        let mut metrics = Self {
            replacements: Counter::default(),
            receipts: Counter::default(),
            routes,
            requests: Family::default(),
            request_seconds: Family::new_with_constructor(|| Histogram::new(BUCKETS)),
            in_progress: Gauge::default(),
            registry: Registry::with_prefix("dmoprf_agent"),
        };
        let Self {
            replacements,
            receipts,
            routes,
            requests,
            request_seconds,
            in_progress,
            registry,
        } = &mut metrics;
        registry.register("requests", "Requests, by route and outcome", requests.clone());
        registry.register("request_seconds", "Time to an answer", request_seconds.clone());
        registry.register("requests_in_progress", "Requests now", in_progress.clone());
        registry.register("replacements", "Matches with a replacement", replacements.clone());
        registry.register("receipts", "Matches that sent a receipt", receipts.clone());
        // An alert on a rise misses the first event of a series that did not exist before.
        for &route in routes.iter().chain([&OTHER_ROUTE]) {
            for outcome in Code::ALL.iter().map(|code| code.name()).chain([OK, ABANDONED]) {
                drop(requests.get_or_create(&[("route", route), ("outcome", outcome)]));
            }
        }
        Arc::new(metrics)
    }

    pub(super) fn render(&self) -> String {
        plain_text(&self.registry)
    }
}

pub(super) async fn record(
    State(metrics): State<Arc<Metrics>>,
    request: Request,
    next: Next,
) -> Response {
    let path = request.extensions().get().map(MatchedPath::as_str);
    let route = metrics.routes.iter().find(|route| Some(**route) == path).unwrap_or(&OTHER_ROUTE);
    metrics.in_progress.inc();
    let mut entry =
        Entry { metrics: &metrics, route, start: Instant::now(), outcome: ABANDONED, cause: None };
    let response = next.run(request).await;
    let refusal = response.extensions().get::<Refusal>();
    entry.outcome = refusal.map_or(OK, |refusal| refusal.code.name());
    let fault = refusal.filter(|_| response.status().is_server_error());
    entry.cause = fault.map(|refusal| refusal.message.clone());
    response
}

/// Written on drop, so that a caller who hangs up leaves a trace too.
struct Entry<'a> {
    metrics: &'a Metrics,
    route: &'static str,
    start: Instant,
    outcome: &'static str,
    /// What the operator must mend.
    cause: Option<String>,
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        let Self { metrics, route, start, outcome, .. } = *self;
        let took = start.elapsed();
        metrics.in_progress.dec();
        metrics.requests.get_or_create(&[("route", route), ("outcome", outcome)]).inc();
        metrics.request_seconds.get_or_create(&[("route", route)]).observe(took.as_secs_f64());
        let ms = took.as_millis() as u64;
        match &self.cause {
            Some(cause) => tracing::warn!(route, outcome, ms, cause, "request"),
            None => tracing::info!(route, outcome, ms, "request"),
        }
    }
}
