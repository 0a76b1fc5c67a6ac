//! Counts, in Prometheus's text format. No label comes from a caller.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::shared::{LOADED_KEY_BYTES, Shared};

const BUCKETS: [f64; 9] = [0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0];

#[derive(Default)]
pub(super) struct Metrics {
    pub(super) evaluations: AtomicU64,
    pub(super) key_loads: AtomicU64,
    routes: Mutex<BTreeMap<String, Route>>,
}

#[derive(Default)]
struct Route {
    outcomes: BTreeMap<&'static str, u64>,
    at_most: [u64; BUCKETS.len()],
    seconds: f64,
}

impl Metrics {
    pub(super) fn record(&self, route: &str, outcome: &'static str, took: Duration) {
        let mut routes = self.routes.lock().expect("no panic under this lock");
        let route = routes.entry(route.to_owned()).or_default();
        *route.outcomes.entry(outcome).or_default() += 1;
        route.seconds += took.as_secs_f64();
        for (count, bound) in route.at_most.iter_mut().zip(BUCKETS) {
            *count += u64::from(took.as_secs_f64() <= bound);
        }
    }
}

pub(super) fn render(shared: &Shared) -> String {
    let Metrics { evaluations, key_loads, routes } = &shared.metrics;
    let in_progress = shared.places.in_use();
    let busy = shared.options.threads.get() - shared.workers.idle();
    let cached = shared.cache.len() * LOADED_KEY_BYTES;
    let mut lines = Vec::new();
    for (name, help, value) in [
        ("evaluations_total", "Inputs whose evaluation began.", evaluations.load(Relaxed)),
        ("key_loads_total", "Evaluation keys loaded into the cache.", key_loads.load(Relaxed)),
        ("requests_in_progress", "Evaluation requests that run or wait.", in_progress as u64),
        ("busy_threads", "Evaluation threads at work.", busy as u64),
        ("key_cache_bytes", "Bytes in loaded keys.", cached as u64),
        ("database_up", "1 if the database answers.", shared.database_up.load(Relaxed).into()),
    ] {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        lines.extend([heading(name, kind, help), format!("dmoprf_{name} {value}")]);
    }

    let routes = routes.lock().expect("no panic under this lock");
    lines.push(heading("requests_total", "counter", "Requests, by route and outcome."));
    for (route, Route { outcomes, .. }) in routes.iter() {
        lines.extend(outcomes.iter().map(|(outcome, count)| {
            format!(r#"dmoprf_requests_total{{route="{route}",outcome="{outcome}"}} {count}"#)
        }));
    }
    lines.push(heading("request_seconds", "histogram", "Time from a request to its answer."));
    for (route, Route { outcomes, at_most, seconds }) in routes.iter() {
        let (name, count) = ("dmoprf_request_seconds", outcomes.values().sum::<u64>());
        let bounds = BUCKETS.iter().map(f64::to_string).chain(["+Inf".into()]);
        for (bound, count) in bounds.zip(at_most.iter().chain([&count])) {
            lines.push(format!(r#"{name}_bucket{{route="{route}",le="{bound}"}} {count}"#));
        }
        lines.push(format!(r#"{name}_sum{{route="{route}"}} {seconds}"#));
        lines.push(format!(r#"{name}_count{{route="{route}"}} {count}"#));
    }
    lines.join("\n") + "\n"
}

fn heading(name: &str, kind: &str, help: &str) -> String {
    format!("# HELP dmoprf_{name} {help}\n# TYPE dmoprf_{name} {kind}")
}
