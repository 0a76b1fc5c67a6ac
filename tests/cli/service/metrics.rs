//! What a scraper of the release expects.

use super::harness::Server;

#[test]
fn metrics_keep_their_format_and_the_names_of_their_series() {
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
