//! What a Prometheus scraper expects.

use super::harness::Server;

#[test]
fn metrics_are_in_the_plain_text_format() {
    let metrics = Server::start(&[]).get("/metrics");
    for part in [
        "content-type: text/plain; version=0.0.4; charset=utf-8\r\n",
        "# HELP dmoprf_evaluations_total Inputs",
        "# TYPE dmoprf_evaluations_total counter\ndmoprf_evaluations_total 0\n",
        "# TYPE dmoprf_requests_total counter\n",
        "# TYPE dmoprf_requests_in_progress gauge\n",
        "# TYPE dmoprf_request_seconds histogram\n",
        r#"le="0.005""#,
        r#"le="10""#,
    ] {
        assert!(metrics.contains(part), "{part}: {metrics}");
    }
    assert!(!metrics.contains("# EOF"));
}
