//! Estimates for the linear suite, at the shipped parameters or at others.

mod masks;
mod noise;
mod parameters;
mod proof;
mod proof_errors;
mod sizes;
mod soundness;
mod verifiable;

pub(crate) use parameters::LinearParameters;

use super::findings::Findings;
use super::lwe::{Distribution, Lwe};
use super::secrets::{self, LweSecret};
use super::tails::projection_log2;
use super::{input_code, prf};
use crate::error::Error;
use crate::options::Options;

pub(crate) fn fill(
    findings: &mut Findings,
    values: &[f64],
    options: &Options,
) -> Result<(), Error> {
    let suite = &LinearParameters::from_values(values);
    suite.check()?;
    sizes::fill(findings, suite, options.batch as f64);
    noise::fill(findings, suite, options.evaluations as f64);
    let shrinking = projection_log2(suite.projection_rows, suite.projection_gain);
    soundness::fill(findings, suite, shrinking);
    verifiable::fill(findings, suite, options.batch as f64, shrinking);
    secrets::fill(findings, [secret(suite)?, verifiable::blinding(suite)?]);
    input_code::add(findings, suite.input_bits, suite.parity_trits, "parity_trits");
    prf::check(findings, suite.input_bits, suite.hidden_bits, suite.output_trits);
    Ok(())
}

fn secret(suite: &LinearParameters) -> Result<LweSecret, Error> {
    let (degree, log_q) = (suite.ring_degree as u64, suite.ring_log_q as u32);
    Ok(LweSecret {
        name: "request",
        label: "Request secret s",
        lwe: Lwe::new(degree, log_q, Distribution::BINARY, suite.key_noise())?,
        remedy: "raise ring_degree or key_noise_log_bound, or lower ring_log_q",
        noise_parameter: Some("key_noise_log_bound"),
    })
}
