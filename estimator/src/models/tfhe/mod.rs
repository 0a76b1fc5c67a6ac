//! Estimates for the tfhe suite, at the shipped parameters or at others.

mod digits;
mod noise;
mod parameters;
mod proofs;
mod risks;
mod sizes;

pub(crate) use parameters::TfheParameters;

use super::findings::Findings;
use super::lwe::{Distribution, Lwe};
use super::secrets::{self, LweSecret};
use super::{input_code, prf};
use crate::error::Error;
use crate::options::Options;

pub(crate) fn fill(
    findings: &mut Findings,
    values: &[f64],
    options: &Options,
) -> Result<(), Error> {
    let suite = &TfheParameters::from_values(values);
    suite.check()?;
    let batch = options.batch as f64;
    sizes::fill(findings, suite, batch);
    proofs::fill(findings, suite, batch);
    risks::fill(findings, suite, options.evaluations as f64);
    secrets::fill(findings, secrets(suite)?);
    input_code::add(findings, suite.input_bits, suite.parity_trits, "parity_trits");
    prf::check(findings, suite.input_bits, suite.hidden_bits, suite.output_trits);
    Ok(())
}

fn secrets(suite: &TfheParameters) -> Result<[LweSecret; 5], Error> {
    let binary =
        |n: f64, log_q: f64, noise| Lwe::new(n as u64, log_q as u32, Distribution::BINARY, noise);
    let under = |key: parameters::KeyShape| binary(key.dimension(), key.log_q, suite.key_noise());
    Ok([
        LweSecret {
            name: "request",
            label: "Request secret s0",
            lwe: binary(suite.request_dimension, suite.request_log_q, suite.request_noise())?,
            remedy: "raise request_dimension or request_noise_bits, or lower request_log_q",
            noise_parameter: Some("request_noise_bits"),
        },
        LweSecret {
            name: "mod2",
            label: "Mod-2 secret S1",
            lwe: under(suite.mod2())?,
            remedy: "raise mod2_glwe_dimension or mod2_polynomial_size, or lower mod2_log_q",
            noise_parameter: Some("key_noise_log_bound"),
        },
        LweSecret {
            name: "key_switch",
            label: "Key-switch secret s1",
            lwe: under(suite.key_switch())?,
            remedy: "raise key_switch_dimension, or lower key_switch_log_q",
            noise_parameter: Some("key_noise_log_bound"),
        },
        LweSecret {
            name: "mod3",
            label: "Mod-3 secret S2",
            lwe: under(suite.mod3())?,
            remedy: "raise mod3_glwe_dimension or mod3_polynomial_size, or lower mod3_log_q",
            noise_parameter: Some("key_noise_log_bound"),
        },
        LweSecret {
            name: "packing",
            label: "Packing secret S3",
            lwe: under(suite.packing())?,
            remedy: "raise packing_glwe_dimension or packing_polynomial_size, or lower packing_log_q",
            noise_parameter: Some("key_noise_log_bound"),
        },
    ])
}
