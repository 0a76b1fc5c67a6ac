//! Counts, for Prometheus. No label comes from a caller.

use std::sync::Mutex;
use std::time::Duration;

use oprf_core::service::wire::{Code, route};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};

/// The type of [`plain_text`].
pub const MEDIA_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
pub(super) const OTHER_ROUTE: &str = "other";
pub(super) const OK: &str = "ok";
pub(super) const ABANDONED: &str = "abandoned";

/// The limits, as refusals, logs and metrics name them.
pub(super) mod limit {
    pub(crate) const TAG: &str = "tag";
    pub(crate) const TENANT_TAG: &str = "tenant_tag";
    pub(crate) const CLIENT: &str = "client";
    pub(crate) const LIFETIME_CAP: &str = "lifetime_cap";
}

const ROUTES: [&str; 13] = [
    route::PADS,
    route::ENROL_TFHE,
    route::ENROL_LINEAR,
    route::CLIENT,
    route::CLIENT_KEY,
    route::CLIENT_SUITE,
    route::EVALUATE,
    route::EVALUATE_VERIFIABLE,
    route::LOGIN,
    route::COUNTED_LOGIN,
    route::RECEIPT,
    route::CHECKPOINTS,
    OTHER_ROUTE,
];
/// The bounds of a histogram of requests' times, in seconds.
pub const BUCKETS: [f64; 13] =
    [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0];

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub(super) struct Metrics {
    pub(super) evaluations: Counter,
    pub(super) proofs: Counter,
    pub(super) heavy_client_requests: Counter,
    pub(super) charges_given_back: Counter,
    pub(super) key_loads: Counter,
    pub(super) database_up: Gauge,
    pub(super) backup_due: Gauge,
    pub(super) clock_in_doubt: Gauge,
    pub(super) count_dropped_log_lines: Mutex<Box<dyn Fn() -> u64 + Send>>,
    requests: Family<Labels<2>, Counter>,
    limit_hits: Family<Labels<1>, Counter>,
    request_seconds: Family<Labels<1>, Histogram>,
    /// These four are read off their sources at each scrape.
    dropped_log_lines: Counter,
    requests_in_progress: Gauge,
    busy_threads: Gauge,
    key_cache_bytes: Gauge,
    registry: Registry,
}

/// What the service is doing at the moment of a scrape.
pub(super) struct Load {
    pub(super) requests_in_progress: usize,
    pub(super) busy_threads: usize,
    pub(super) key_cache_bytes: usize,
}

impl Metrics {
    pub(super) fn new() -> Self {
        fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
            let metric = M::default();
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("dmoprf");
        let request_seconds =
            Family::new_with_constructor((|| Histogram::new(BUCKETS)) as fn() -> _);
        registry.register("request_seconds", "Time to a request's answer", request_seconds.clone());
        let to = &mut registry;
        let metrics = Self {
            evaluations: add(to, "evaluations", "Inputs whose evaluation began"),
            proofs: add(to, "proofs", "Those of them that the server was to prove"),
            heavy_client_requests: add(
                to,
                "heavy_client_requests",
                "Requests past 10000/h from a client that has no limit",
            ),
            limit_hits: add(to, "limit_hits", "Refusals, by the limit that was hit"),
            charges_given_back: add(
                to,
                "charges_given_back",
                "Logins that a receipt took off a rate",
            ),
            key_loads: add(to, "key_loads", "Evaluation keys loaded into the cache"),
            database_up: add(to, "database_up", "1 if the database takes writes"),
            backup_due: add(to, "backup_due", "1 if a PRF key is in no backup"),
            clock_in_doubt: add(to, "clock_in_doubt", "1 for an hour after the clock jumps"),
            count_dropped_log_lines: Mutex::new(Box::new(|| 0)),
            requests: add(to, "requests", "Requests, by route and outcome"),
            request_seconds,
            dropped_log_lines: add(to, "log_lines_dropped", "Log lines that nobody read in time"),
            requests_in_progress: add(to, "requests_in_progress", "Evaluations that run or wait"),
            busy_threads: add(to, "busy_threads", "Evaluation threads at work"),
            key_cache_bytes: add(to, "key_cache_bytes", "Bytes in loaded keys"),
            registry,
        };
        // An alert on a rise misses the first event of a series that did not exist before.
        for route in ROUTES {
            drop(metrics.request_seconds.get_or_create(&[("route", route)]));
            for outcome in Code::ALL.iter().map(|code| code.as_str()).chain([OK, ABANDONED]) {
                drop(metrics.requests.get_or_create(&[("route", route), ("outcome", outcome)]));
            }
        }
        for limit in [limit::TAG, limit::TENANT_TAG, limit::CLIENT, limit::LIFETIME_CAP] {
            drop(metrics.limit_hits.get_or_create(&[("limit", limit)]));
        }
        metrics
    }

    pub(super) fn record_hit(&self, limit: &'static str) {
        self.limit_hits.get_or_create(&[("limit", limit)]).inc();
    }

    pub(super) fn record(&self, route: &str, outcome: &'static str, took: Duration) {
        let route = ROUTES.into_iter().find(|&known| known == route).unwrap_or(OTHER_ROUTE);
        self.requests.get_or_create(&[("route", route), ("outcome", outcome)]).inc();
        self.request_seconds.get_or_create(&[("route", route)]).observe(took.as_secs_f64());
    }

    pub(super) fn render(&self, load: Load) -> String {
        let count_dropped = self.count_dropped_log_lines.lock().expect("no panic under this lock");
        let dropped = &self.dropped_log_lines;
        dropped.inc_by(count_dropped().saturating_sub(dropped.get()));
        self.requests_in_progress.set(load.requests_in_progress as i64);
        self.busy_threads.set(load.busy_threads as i64);
        self.key_cache_bytes.set(load.key_cache_bytes as i64);
        plain_text(&self.registry)
    }
}

/// Prometheus's own format has no end mark, and heads a counter with its full name. A bucket's
/// bound is part of its series' name, which queries match as text, so a whole number has no point.
pub fn plain_text(registry: &Registry) -> String {
    let mut open_metrics = String::new();
    prometheus_client::encoding::text::encode(&mut open_metrics, registry).expect("into memory");
    let mut text = open_metrics.replace("# EOF\n", "").replace(".0\"", "\"");
    for line in open_metrics.lines() {
        if let Some(name) = line.strip_prefix("# TYPE ").and_then(|l| l.strip_suffix(" counter")) {
            text = text.replace(&format!(" {name} "), &format!(" {name}_total "));
        }
    }
    text
}
