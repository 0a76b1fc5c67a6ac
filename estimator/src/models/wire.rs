//! The sizes of messages, which both suites frame alike.

use oprf_core::Suite;

use super::figure::Figure;
use super::findings::Findings;

/// Masks travel as a seed, and only bodies in full.
pub(super) const SEED_BYTES: f64 = 32.0;

pub(super) fn packed(values: f64, bits: f64) -> f64 {
    (values * bits / 8.0).ceil()
}

/// Begins the section `wire`, from the bytes that each input adds to a request and to a response.
pub(super) fn messages(findings: &mut Findings, suite: Suite, input: f64, output: f64, batch: f64) {
    findings.section("wire", "On the wire, without proofs");
    for (name, label, framing, each) in [
        ("request", "Request", suite.request_len(0, 0) as f64, input),
        ("response", "Response", suite.response_len(0) as f64, output),
    ] {
        let remark = format!("{framing} of framing");
        findings.push(Figure::bytes(name, label, framing + each).remark(remark));
        let label = format!("{label}, batch of {batch}");
        findings.push(Figure::bytes(&format!("batch_{name}"), label, framing + batch * each));
    }
}
