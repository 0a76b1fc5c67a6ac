//! Bytes on the wire and in memory, and the work of one evaluation.

use oprf_core::tfhe::KeyPart;
use oprf_core::{EvaluationKey, Suite};

use super::parameters::{KeyShape, TfheParameters};
use crate::models::figure::{Figure, Unit};
use crate::models::findings::Findings;
use crate::models::wire::{SEED_BYTES, messages, packed};

pub(super) fn fill(findings: &mut Findings, suite: &TfheParameters, batch: f64) {
    wire(findings, suite, batch);
    memory(findings, suite);
    work(findings, suite);
}

fn wire(findings: &mut Findings, suite: &TfheParameters, batch: f64) {
    let input = SEED_BYTES + packed(suite.encoded_bits(), suite.request_log_q);
    let packing = suite.packing();
    let masks = (suite.output_trits / packing.degree).ceil() * packing.dimension();
    let output = packed(masks + suite.output_trits, suite.response_bits);
    messages(findings, Suite::Tfhe, input, output, batch);

    let bodies = |key: KeyShape, rows: f64| packed(rows * key.degree, key.log_q);
    let switching = |key: KeyShape| bodies(key, key.switching_rows());
    let bootstrap =
        |key: KeyShape| bodies(key, key.bootstrap_rows()) + bodies(key, key.public_rows());
    let parts = [
        ("anchor", "Anchor", packed(suite.anchor_rows, suite.request_log_q)),
        ("mod2_key", "Mod-2 bootstrap and public keys", bootstrap(suite.mod2())),
        ("key_switch_key", "Key switch", switching(suite.key_switch())),
        ("mod3_key", "Mod-3 bootstrap and public keys", bootstrap(suite.mod3())),
        ("packing_key", "Packing key", switching(packing)),
    ];
    let shipped_bodies: usize = KeyPart::ALL.map(KeyPart::encoded_len).iter().sum();
    let framing = (EvaluationKey::encoded_len(0) - shipped_bodies) as f64;
    let total = framing + parts.iter().map(|part| part.2).sum::<f64>();
    let remark = format!("{framing} of framing and seed");
    findings.push(Figure::bytes("key", "Evaluation key, sent once", total).remark(remark));
    for (name, label, size) in parts {
        findings.push(Figure::bytes(name, format!("  {label}"), size));
    }
}

/// The server's memory for one client's key, with the masks expanded. It keeps bootstrap keys as
/// `f64` spectra, and the others as words.
fn memory(findings: &mut Findings, suite: &TfheParameters) {
    let coefficients = |key: KeyShape, rows: f64| rows * (key.rank + 1.0) * key.degree;
    let switching = |key: KeyShape| {
        coefficients(key, key.switching_rows()) * if key.log_q <= 32.0 { 4.0 } else { 8.0 }
    };
    // A public key is split into two limbs, so that its products are exact.
    let bootstrap =
        |key: KeyShape| coefficients(key, key.bootstrap_rows() + 2.0 * key.public_rows()) * 8.0;
    let parts = [
        ("mod2_key", "Mod-2 bootstrap and public keys", bootstrap(suite.mod2())),
        ("key_switch_key", "Key switch", switching(suite.key_switch())),
        ("mod3_key", "Mod-3 bootstrap and public keys", bootstrap(suite.mod3())),
        ("packing_key", "Packing key", switching(suite.packing())),
    ];

    findings.section("memory", "In a server's memory");
    findings.push(Figure::bytes("loaded_key", "Loaded key", parts.iter().map(|part| part.2).sum()));
    for (name, label, size) in parts {
        findings.push(Figure::bytes(name, format!("  {label}"), size));
    }
}

fn work(findings: &mut Findings, suite: &TfheParameters) {
    let (mod2, mod3) = (suite.hidden_bits, suite.output_trits);
    let products = mod2 * suite.request_dimension + mod3 * suite.key_switch_dimension;
    findings.section("work", "Work for one evaluation");
    for (name, label, count) in [
        ("bootstraps", "Bootstraps", mod2 + mod3),
        ("mod2_bootstraps", "  Mod 2", mod2),
        ("mod3_bootstraps", "  Mod 3", mod3),
        ("external_products", "External products", products),
        ("key_switches", "Key switches", mod3),
        // One for each accumulator, one before each key switch and one with each flood.
        ("zero_encryptions", "Fresh encryptions of 0", mod2 + 3.0 * mod3),
    ] {
        findings.push(Figure::new(name, label, count, Unit::Count));
    }
}
