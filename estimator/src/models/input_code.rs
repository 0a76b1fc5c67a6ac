//! Whether the input code lets a client build a "parallelogram": four encodings that XOR to zero,
//! which give the server's key away.

use super::figure::{Figure, Unit};
use super::findings::Findings;

/// A random code has a parallelogram with at most this probability, or the set is unsafe.
const MAX_PARALLELOGRAMS_LOG2: f64 = -40.0;

/// Adds a bound on the expected number of parallelograms: that of pairs of non-zero codewords with
/// disjoint supports.
///
/// Two ternary vectors have disjoint supports in 5 of the 9 ways to fill a position. For n input
/// bits that leaves 5^n pairs of messages, each of which survives a random parity row with
/// probability 5/9.
pub(crate) fn add(findings: &mut Findings, input_bits: f64, parity_trits: f64, remedy: &str) {
    let log2 = input_bits * 5f64.log2() + parity_trits * (5.0f64 / 9.0).log2();
    findings.section("input_code", "Input code");
    findings.push(
        Figure::new("parallelograms", "Expected parallelograms, at most", log2, Unit::Log2)
            .remark(format!("{input_bits} input bits, {parity_trits} parity trits")),
    );

    if log2 > MAX_PARALLELOGRAMS_LOG2 {
        let needed = parity_trits + (log2 - MAX_PARALLELOGRAMS_LOG2) / (9.0f64 / 5.0).log2();
        findings.warn(format!(
            "The input code is expected to hold up to 2^{log2:.1} parallelograms, with which a \
             client recovers the server's key from well-formed requests. It needs {} parity \
             trits: raise {remedy}.",
            needed.ceil()
        ));
    }
}
