//! What the errors of the client's proof and of the server's have in common.

use std::f64::consts::LN_2;

use super::parameters::LinearParameters;
use crate::models::TARGET_BITS;
use crate::models::figure::{Figure, Unit};
use crate::models::findings::Findings;
use crate::models::tails::{chi_squared_tail_log2, log2_sum, over_gaussian};

/// With m for this number, the analysis takes an agreement of 1 + 1/m times the Johnson bound.
const JOHNSON_SLACK: f64 = 64.0;
/// An honest prover may fail this often. It is never the user's fault, and shows no secret.
pub(super) const MAX_HONEST_FAILURE_LOG2: f64 = -64.0;
/// The variance of a centred uniform variable's square, over that square's squared mean.
pub(super) const UNIFORM_SQUARE_VARIANCE: f64 = 0.8;

/// A Reed-Solomon code, decoded to a list just inside the Johnson bound.
pub(super) struct ListDecoding {
    length: f64,
    rate: f64,
    pub(super) agreement: f64,
}

impl ListDecoding {
    pub(super) fn new(coefficients: f64, length: f64) -> Self {
        let rate = (coefficients - 1.0) / length;
        Self { length, rate, agreement: rate.sqrt() * (1.0 + 1.0 / JOHNSON_SLACK) }
    }

    /// The most codewords that can have this agreement with one word.
    pub(super) fn list_size(&self) -> f64 {
        (self.agreement - self.rate) / (self.agreement.powi(2) - self.rate)
    }

    /// The challenges on a line that break mutual correlated agreement: eprint 2025/2055,
    /// Theorem 4.6.
    pub(super) fn bad_challenges(&self) -> f64 {
        let m = JOHNSON_SLACK + 0.5;
        let distance = (1.0 - self.agreement).max(0.0);
        (2.0 * m.powi(5) + 3.0 * m * distance * self.rate) / (3.0 * self.rate.powf(1.5))
            * self.length
            + m / self.rate.sqrt()
    }

    /// The same by eprint 2025/2110, Theorem 2. That writes the slack as 1/(2m) where the bound
    /// above has 1/m, so its m is half as large.
    pub(super) fn older_bad_challenges(&self) -> f64 {
        let m = JOHNSON_SLACK / 2.0 + 0.5;
        m.powi(7) * self.length.powi(2) / (3.0 * self.rate.powf(1.5))
    }
}

/// One way for a forgery to pass: its figure's name, label, value and remark, and its remedy.
pub(super) type SoundnessError = (&'static str, &'static str, f64, String, &'static str);

/// Adds the errors and their sum. If that is too high, it warns of the largest.
pub(super) fn add_errors(
    findings: &mut Findings,
    forgery: &str,
    remedy: &str,
    errors: &[SoundnessError],
) {
    let total = log2_sum(errors.iter().map(|error| error.2)).min(0.0);
    if total > -TARGET_BITS {
        let worst = errors.iter().fold(&errors[0], |a, b| if b.2 > a.2 { b } else { a });
        findings.warn(format!(
            "{forgery} passes with probability up to 2^{total:.1} for each hash, above \
             2^-{TARGET_BITS}: {remedy}, or {}.",
            worst.4
        ));
    }
    findings.push(Figure::new("total", "All errors together", total, Unit::Log2));
    for (name, label, log2, remark, _) in errors {
        findings.push(Figure::new(name, format!("  {label}"), *log2, Unit::Log2).remark(remark));
    }
}

/// How often reduction by `modulus` brings the projection of a long vector, of this many `entries`,
/// within the threshold T.
///
/// If the vector has an entry above 2√T, each row's sum is short with probability at most ½. If it
/// has none, Hoeffding's bound shows that no row wraps round.
pub(super) fn wrapped_projection_log2(
    suite: &LinearParameters,
    threshold: f64,
    entries: f64,
    modulus: f64,
) -> f64 {
    let room = (modulus - threshold.sqrt()).max(0.0);
    let exponent = room * room / (4.0 * threshold * entries);
    f64::max(-suite.projection_rows, (2.0 * suite.projection_rows).log2() - exponent / LN_2)
}

/// How often an honest vector's projection u has a Σ u² above `factor` times its mean.
///
/// Given the vector, Σ u² is about half its squared norm times a χ² variable. That squared norm is
/// itself about Gaussian, with a deviation of `spread` times its mean.
pub(super) fn over_threshold_log2(suite: &LinearParameters, factor: f64, spread: f64) -> f64 {
    let rows = suite.projection_rows;
    over_gaussian(|sigmas| {
        let energy = (1.0 + sigmas * spread).max(f64::EPSILON);
        chi_squared_tail_log2(rows, rows * factor / energy)
    })
}
