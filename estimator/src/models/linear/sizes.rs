//! Bytes on the wire: the messages, and each part of the proof.

use oprf_core::Suite;
use oprf_zk::linear_proof::{NONCE_LEN, ROOT_BYTES, ROUNDS, SALT_LEN};

use super::parameters::LinearParameters;
use super::proof::{ELEMENT_BYTES, EXTENSION_DEGREE};
use crate::models::figure::{Figure, Unit};
use crate::models::findings::Findings;
use crate::models::wire::{SEED_BYTES, messages, packed};

pub(super) fn fill(findings: &mut Findings, suite: &LinearParameters, batch: f64) {
    let input = SEED_BYTES + packed(suite.noise_terms(), suite.ring_log_q);
    let output = suite.reply_bytes(suite.response_bits);
    let request_framing = Suite::Linear.request_len(0, 0) as f64;
    let response_framing = Suite::Linear.response_len(0) as f64;

    messages(findings, Suite::Linear, input, output, batch);

    let parts = proof_parts(suite);
    let proof: f64 = parts.iter().map(|part| part.2).sum();
    findings.section("proof", "The proof, one for each input");
    let rows = suite.tested_rows() + EXTENSION_DEGREE;
    let shape = format!("{rows} rows of {} points", suite.code_length());
    findings.push(Figure::bytes("total", "Proof", proof).remark(shape));
    findings.push(Figure::new("rows", "Committed rows", rows, Unit::Count).data_only());
    for (name, label, size) in parts {
        findings.push(Figure::bytes(name, format!("  {label}"), size));
    }

    let (framing, each) = (request_framing + response_framing, input + proof + output);
    findings.section("online", "With the proof");
    findings.push(Figure::bytes("request", "Request", request_framing + input + proof));
    findings.push(Figure::bytes("total", "One query, both ways", framing + each));
    let label = format!("Each query in a batch of {batch}");
    findings.push(Figure::bytes("amortised_total", label, framing / batch + each));
}

fn proof_parts(suite: &LinearParameters) -> [(&'static str, &'static str, f64); 7] {
    let hashes = 1.0 + suite.queries * suite.coset_points.log2();
    // The verifier solves for one value of a column with each response.
    let opened = suite.queries * (suite.tested_rows() - suite.merged_tests);
    // It derives each merged test's constant coefficient from the claimed sum.
    let responses = EXTENSION_DEGREE * suite.row_coefficients()
        + suite.merged_tests * (suite.test_coefficients() - 1.0);
    let padded = suite.projection_rows + suite.margin_bits();
    let range_bytes = ((suite.range_log_mask + 1.0) / 8.0).ceil();
    [
        ("paths", "Paths and root", hashes * ROOT_BYTES as f64),
        ("columns", "Columns", opened * ELEMENT_BYTES),
        ("responses", "Responses", responses * ELEMENT_BYTES),
        ("padded_values", "Padded projection and margin", padded * ELEMENT_BYTES),
        ("range", "Range test's answer", suite.range_rows * range_bytes),
        ("nonces", "Nonces", (ROUNDS * NONCE_LEN) as f64),
        ("salts", "Salts", suite.queries * SALT_LEN as f64),
    ]
}
