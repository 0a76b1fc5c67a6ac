//! The size scripts of "Crypto Dark Matter on the Torus" (Appendix F), as printed or corrected.
//!
//! The paper's kB and MB are KiB and MiB.

mod errata;
mod key;
mod parameters;
mod request;
mod script;

pub(crate) use errata::{ERRATA, Erratum};
pub(crate) use parameters::{PaperParameters, PaperScheme};

use self::script::{MIB, Script};
use super::figure::{Figure, Unit};
use super::findings::Findings;
use super::lwe::{Distribution, Lwe};
use super::secrets::{self, LweSecret};
use super::{TARGET_BITS, input_code};
use crate::error::Error;
use crate::options::Options;
use crate::parameter_spec::Number;

/// The bits of an input: the paper's n, which its scripts do not take as a parameter.
const INPUT_BITS: f64 = 128.0;

pub(crate) fn fill(
    findings: &mut Findings,
    values: &[f64],
    scheme: PaperScheme,
    options: &Options,
) -> Result<(), Error> {
    let paper = &PaperParameters::from_values(values);
    let script = Script { paper, scheme, corrected: options.corrected };
    check_modulus(findings, &script)?;
    key::fill(findings, &script);
    request::fill(findings, &script, options.batch as f64);
    if scheme == PaperScheme::Voprf {
        check_points(findings);
    }
    secrets::fill(findings, secrets(&script)?);
    // An encoding is the input's bits, then two bits for each parity trit.
    let input_bits = INPUT_BITS.min(paper.n_p);
    let parity_trits = ((paper.n_p - input_bits) / 2.0).floor();
    input_code::add(findings, input_bits, parity_trits, "n_p by two for each");
    findings.not_modelled = &["noise", "failure"];
    let least_trits = (TARGET_BITS / 3f64.log2()).ceil();
    if paper.m < least_trits {
        findings.warn(format!(
            "m is below {least_trits}: an output holds fewer than {TARGET_BITS} bits."
        ));
    }
    Ok(())
}

/// Checks that the modulus can hold the noise. The script as printed has this check, but it never
/// fails.
fn check_modulus(findings: &mut Findings, script: &Script<'_>) -> Result<(), Error> {
    let paper = script.paper;
    for (name, std_dev) in [
        ("lwe_modular_std_dev", paper.lwe_modular_std_dev),
        ("glwe_modular_std_dev", paper.glwe_modular_std_dev),
    ] {
        let noise_bits = -std_dev.log2();
        if noise_bits < paper.log_q {
            continue;
        }
        if script.corrected {
            let expected = format!("above {noise_bits:.1}, so that Q can hold `{name}`");
            return Err(Error::invalid("log_q", paper.log_q, expected));
        }
        findings.warn(format!(
            "log_q = {} is too small for {name} = {}: the noise is less than one unit of Q.",
            paper.log_q,
            Number(std_dev)
        ));
    }
    Ok(())
}

/// The size of the PRF outputs that a verifiable server publishes (Section 5), at 256 bits each.
fn check_points(findings: &mut Findings) {
    findings.section("check_points", "Check points");
    for (name, power) in [("quadratic", 2), ("cubic", 3)] {
        let mib = INPUT_BITS.powi(power) * 256.0 / MIB;
        findings.push(Figure::new(name, format!("{INPUT_BITS}^{power} points"), mib, Unit::Mib));
    }
}

fn secrets(script: &Script<'_>) -> Result<[LweSecret; 4], Error> {
    let paper = script.paper;
    let problem = |n: f64, secret, noise| Lwe::new(n as u64, paper.log_q as u32, secret, noise);
    let tfhe = |n, std_dev| {
        problem(
            n,
            Distribution::BINARY,
            Distribution::Gaussian { std_dev: paper.absolute(std_dev) },
        )
    };
    let commitment = Distribution::Gaussian { std_dev: paper.sigma_com };
    let proof_dimension = request::DEGREE * f64::from(request::mlwe_rank(script));
    Ok([
        LweSecret {
            name: "lwe",
            label: "The LWE secret",
            lwe: tfhe(paper.lwe_dimension, paper.lwe_modular_std_dev)?,
            remedy: "raise lwe_dimension or lwe_modular_std_dev",
            noise_parameter: Some("lwe_modular_std_dev"),
        },
        LweSecret {
            name: "glwe",
            label: "The GLWE secret",
            lwe: tfhe(paper.degree(), paper.glwe_modular_std_dev)?,
            remedy: "raise glwe_dimension, polynomial_size or glwe_modular_std_dev",
            noise_parameter: Some("glwe_modular_std_dev"),
        },
        LweSecret {
            name: "commitment",
            label: "The commitment to the LWE secret",
            lwe: problem(paper.e_com, commitment, commitment)?,
            remedy: "raise e_com or sigma_com",
            noise_parameter: Some("sigma_com"),
        },
        LweSecret {
            name: "request_proof",
            label: "The request proof's commitment",
            lwe: problem(proof_dimension, Distribution::TERNARY, Distribution::TERNARY)?
                .with_few_samples(),
            remedy: "the script fixes its rank, so lower log_q",
            noise_parameter: None,
        },
    ])
}
