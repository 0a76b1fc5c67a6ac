//! The PRF's own security has no model, only the rules that its dimensions were chosen by.

use super::TARGET_BITS;
use super::findings::Findings;

pub(super) fn check(findings: &mut Findings, input_bits: f64, hidden_bits: f64, output_trits: f64) {
    let wide = 2.0 * TARGET_BITS;
    if input_bits < wide {
        findings.warn(format!(
            "input_bits is below {wide}: a collision, which one evaluation answers twice, costs \
             only 2^{} hashes.",
            input_bits / 2.0
        ));
    }
    if hidden_bits < wide {
        findings.warn(format!("hidden_bits is below {wide}, the least that the PRF is meant for."));
    }
    let trits = |bits: f64| (bits / 3f64.log2()).ceil();
    if output_trits < trits(TARGET_BITS) {
        findings.warn(format!(
            "output_trits is below {}: an output holds fewer than {TARGET_BITS} bits.",
            trits(TARGET_BITS)
        ));
    }
    if output_trits > trits(hidden_bits / 2.0) {
        findings.warn(format!(
            "output_trits is above {}: an output tells more than half of the hidden_bits.",
            trits(hidden_bits / 2.0)
        ));
    }
}
