//! Verifiable evaluation: its sizes, its worst noise, and the commitment to a tag's key.

mod shape;
mod soundness;

use oprf_core::verifiable::VerifiableResponse;

use self::shape::{MULTIPLIER_GROWTH, Shape};
use super::parameters::LinearParameters;
use super::proof::{ELEMENT_BYTES, FIELD_ORDER};
use crate::error::Error;
use crate::models::TARGET_BITS;
use crate::models::figure::{Figure, Unit};
use crate::models::findings::Findings;
use crate::models::lwe::{Distribution, Lwe, sis};
use crate::models::secrets::LweSecret;

/// The bytes that say which proof system follows, and how long its proof is.
const PROOF_PREFIX_BYTES: f64 = 6.0;

/// `shrinking` is how often a projection falls short of its gain over the integers.
pub(super) fn fill(findings: &mut Findings, suite: &LinearParameters, batch: f64, shrinking: f64) {
    let shape = &Shape::of(suite);
    findings.section("verifiable", "Verifiable evaluation");
    sizes(findings, suite, shape, batch);
    worst_noise(findings, suite, shape);
    binding(findings, suite, shape);
    soundness::fill(findings, suite, shape, shrinking);
}

/// Divided by one of its bases, the commitment's part in κ is a module-LWE sample. One polynomial of
/// κ is its noise, and the others are its secret.
pub(super) fn blinding(suite: &LinearParameters) -> Result<LweSecret, Error> {
    let dimension = ((suite.verifiable_blinding - 1.0) * suite.ring_degree) as u64;
    let (log_q, binary) = (FIELD_ORDER.log2().ceil() as u32, Distribution::BINARY);
    Ok(LweSecret {
        name: "key_commitment",
        label: "The key commitment's blinding",
        lwe: Lwe::new(dimension, log_q, binary, binary)?.with_few_samples(),
        remedy: "raise verifiable_blinding",
        noise_parameter: None,
    })
}

fn sizes(findings: &mut Findings, suite: &LinearParameters, shape: &Shape, batch: f64) {
    let parts = [
        ("results", "  Results", suite.reply_bytes(suite.verifiable_bits)),
        ("commitment", "  The key's commitment", suite.ring_degree * ELEMENT_BYTES),
        ("proof", "  The server's proof", shape.proof_bytes(suite.results())),
    ];
    let framing = VerifiableResponse::encoded_len(0, 0) as f64;
    let each = PROOF_PREFIX_BYTES + parts.iter().map(|part| part.2).sum::<f64>();
    findings.push(Figure::bytes("response", "Response", framing + each));
    for (name, label, size) in parts {
        findings.push(Figure::bytes(name, label, size));
    }
    let label = format!("Response, batch of {batch}");
    findings.push(Figure::bytes("batch_response", label, framing + batch * each));
}

/// The most noise in a phase that verifies, by Cauchy and Schwarz, for any honest request.
fn worst_noise(findings: &mut Findings, suite: &LinearParameters, shape: &Shape) {
    let request = suite.key_noise_log_bound.exp2() * suite.noise_terms().sqrt();
    let centred_secret = suite.ring_degree.sqrt() / 2.0;
    let worst = request * MULTIPLIER_GROWTH.sqrt() * shape.fine.norm
        + centred_secret * shape.coarse.norm
        + shape.flood_bits.exp2() / 4.0;
    let percent = 100.0 * worst / (suite.modulus() / 4.0);

    let label = "The worst noise that verifies";
    findings.push(Figure::new("noise", label, percent, Unit::Percent).remark("of the margin, q/4"));
    for (name, label, group) in [
        ("fine_norm", "  Norm of multipliers and key", &shape.fine),
        ("coarse_norm", "  Norm of rounding errors", &shape.coarse),
    ] {
        findings.push(Figure::new(name, label, group.norm, Unit::Count));
    }
    if percent >= 100.0 {
        findings.warn(format!(
            "A response that verifies can have {percent:.0}% of the noise that spoils a bit, which \
             shows the server something of the input: lower flood_log_width, \
             verifiable_fine_threshold or verifiable_coarse_threshold, or raise ring_log_q."
        ));
    }
}

/// Two openings of one commitment differ by a solution of SIS. Each result's part of each may take
/// the whole fine norm.
fn binding(findings: &mut Findings, suite: &LinearParameters, shape: &Shape) {
    let norm = 2.0 * suite.results().sqrt() * shape.fine.norm;
    let unknowns = suite.results() * shape.key_slots;
    let block = sis::block_size(suite.ring_degree, unknowns, FIELD_ORDER.log2(), norm);
    let bits = sis::CORE_SVP_SLOPE * block;
    findings.push(
        Figure::new("binding", "A second opening of the commitment", bits, Unit::Bits)
            .remark(format!("core-SVP: SIS of norm {norm:.0}, blocks of {block}")),
    );
    if bits < TARGET_BITS {
        findings.warn(format!(
            "A server can open its commitment to another key in about 2^{bits:.1} steps, below \
             2^{TARGET_BITS}: raise ring_degree, or lower verifiable_fine_threshold."
        ));
    }
}
