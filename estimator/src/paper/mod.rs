//! The size scripts of "Crypto Dark Matter on the Torus" (Appendix F), as printed or corrected.
//!
//! The paper's kB and MB are KiB and MiB.

mod errata;
mod key;
mod request;

pub(crate) use errata::{ERRATA, Erratum};

use crate::parameters::Domain::{PowerOfTwo, Real, Whole};
use crate::parameters::{Number, parameters};
use crate::report::{Figure, Report, Secret, Section, TARGET_BITS, Unit, round};
use crate::{Distribution, Error, Lwe, Options, input_code};

parameters! {
    /// The inputs of the paper's scripts, under the names that they have there.
    struct Paper {
        /// e, the dimension of the LWE secret.
        lwe_dimension: Whole(1, 1 << 16),
        /// k, the number of polynomials in the GLWE secret.
        glwe_dimension: Whole(1, 64),
        /// N, the number of coefficients in a polynomial.
        polynomial_size: PowerOfTwo(64, 1 << 18),
        /// The standard deviation of LWE noise, as a fraction of Q.
        lwe_modular_std_dev: Real(1e-38, 0.25),
        /// The standard deviation of GLWE noise, as a fraction of Q.
        glwe_modular_std_dev: Real(1e-38, 0.25),
        /// The levels of the bootstrap key.
        pbs_level: Whole(1, 64),
        /// The levels of the key-switching and packing keys.
        ks_level: Whole(1, 64),
        /// The bits of the ciphertext modulus Q.
        log_q: Whole(8, 128),
        /// The bits of an encoded input.
        n_p: Whole(1, 1 << 20),
        /// The trits of an output.
        m: Whole(1, 1 << 20),
        /// The dimension of the commitment to the LWE secret.
        e_com: Whole(1, 1 << 20),
        /// The standard deviation of that commitment's randomness, in integers.
        sigma_com: Real(0.1, 1e6),
    }
}

impl Paper {
    pub(crate) const OPRF: Self = Self {
        lwe_dimension: 656.0,
        glwe_dimension: 2.0,
        polynomial_size: 512.0,
        lwe_modular_std_dev: 3.4119201269311964e-5,
        glwe_modular_std_dev: 4.053919869756513e-8,
        pbs_level: 2.0,
        ks_level: 4.0,
        log_q: 32.0,
        n_p: 256.0,
        m: 128.0,
        e_com: 2048.0,
        sigma_com: 2.0,
    };

    pub(crate) const VOPRF: Self = Self {
        lwe_dimension: 1017.0,
        glwe_dimension: 1.0,
        polynomial_size: 32768.0,
        lwe_modular_std_dev: 4.60803851108693e-8,
        glwe_modular_std_dev: 1.0 / (1u64 << 62) as f64,
        ks_level: 5.0,
        log_q: 64.0,
        e_com: 4096.0,
        ..Self::OPRF
    };

    /// d: the scripts treat GLWE as RLWE of this degree.
    fn degree(&self) -> f64 {
        self.glwe_dimension * self.polynomial_size
    }

    /// A relative standard deviation, in integers.
    fn absolute(&self, std_dev: f64) -> f64 {
        std_dev * self.log_q.exp2()
    }

    /// β_com.
    fn commitment_norm(&self) -> f64 {
        self.sigma_com * self.e_com.sqrt()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scheme {
    Oprf,
    Voprf,
}

/// n, which the scripts do not take as a parameter.
const INPUT_BITS: f64 = 128.0;
const KIB: f64 = 8192.0;
const MIB: f64 = 1024.0 * KIB;

/// One run of the scripts.
struct Script<'a> {
    paper: &'a Paper,
    scheme: Scheme,
    corrected: bool,
}

impl Script<'_> {
    fn pick<T>(&self, oprf: T, voprf: T) -> T {
        match self.scheme {
            Scheme::Oprf => oprf,
            Scheme::Voprf => voprf,
        }
    }

    /// The bits that are sent of a coefficient with this noise, and the errata that change them.
    fn kept_bits(&self, std_dev: f64) -> (f64, Vec<u8>) {
        let printed = (1.0 - std_dev.ln() / std::f64::consts::LN_2).ceil();
        let exact = (1.0 - std_dev.log2()).ceil();
        let mut errata = Vec::new();
        errata.extend((printed != exact).then_some(errata::INEXACT_LOGARITHM));
        errata.extend((exact > self.paper.log_q).then_some(errata::UNCHECKED_MODULUS));
        (if self.corrected { exact.min(self.paper.log_q) } else { printed }, errata)
    }

    /// The errata on the commitment's parameters, which every LNP22 proof depends on.
    fn commitment_errata(&self) -> &'static [u8] {
        use errata::{COMMITMENT_DIMENSION, COMMITMENT_NOISE};
        self.pick(&[COMMITMENT_NOISE], &[COMMITMENT_DIMENSION, COMMITMENT_NOISE])
    }
}

/// The bits that it takes to write a bound down. The scripts let them go negative.
fn bound_bits(bound: f64) -> f64 {
    bound.log2().max(0.0)
}

pub(crate) fn fill(
    report: &mut Report,
    paper: &Paper,
    scheme: Scheme,
    options: &Options,
) -> Result<(), Error> {
    let script = Script { paper, scheme, corrected: options.corrected };
    check_modulus(report, &script)?;
    key::fill(report, &script);
    request::fill(report, &script, options.batch as f64);
    if scheme == Scheme::Voprf {
        report.push(check_points());
    }
    report.push_security(secrets(&script)?);
    // An encoding is the input's bits, then two bits for each parity trit.
    let input_bits = INPUT_BITS.min(paper.n_p);
    let parity_trits = ((paper.n_p - input_bits) / 2.0).floor();
    input_code::add(report, input_bits, parity_trits, "n_p by two for each");
    report.set_not_modelled(&["noise", "failure"]);
    let least_trits = (TARGET_BITS / 3f64.log2()).ceil();
    if paper.m < least_trits {
        report.warn(format!(
            "m is below {least_trits}: an output holds fewer than {TARGET_BITS} bits."
        ));
    }
    Ok(())
}

/// The script's own check, which as printed lets everything pass.
fn check_modulus(report: &mut Report, script: &Script<'_>) -> Result<(), Error> {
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
        report.warn(format!(
            "log_q = {} is too small for {name} = {}: the noise is less than one unit of Q.",
            paper.log_q,
            Number(std_dev)
        ));
    }
    Ok(())
}

/// The published evaluations of Section 5, at 256 bits each.
fn check_points() -> Section {
    let mut section = Section::new("check_points", "Check points");
    for (name, power) in [("quadratic", 2), ("cubic", 3)] {
        let mib = INPUT_BITS.powi(power) * 256.0 / MIB;
        section.push(Figure::new(name, format!("{INPUT_BITS}^{power} points"), mib, Unit::Mib));
    }
    section
}

fn secrets(script: &Script<'_>) -> Result<[Secret; 4], Error> {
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
        Secret {
            name: "lwe",
            label: "The LWE secret",
            lwe: tfhe(paper.lwe_dimension, paper.lwe_modular_std_dev)?,
            remedy: "raise lwe_dimension or lwe_modular_std_dev",
            noise_parameter: Some("lwe_modular_std_dev"),
        },
        Secret {
            name: "glwe",
            label: "The GLWE secret",
            lwe: tfhe(paper.degree(), paper.glwe_modular_std_dev)?,
            remedy: "raise glwe_dimension, polynomial_size or glwe_modular_std_dev",
            noise_parameter: Some("glwe_modular_std_dev"),
        },
        Secret {
            name: "commitment",
            label: "The commitment to the LWE secret",
            lwe: problem(paper.e_com, commitment, commitment)?,
            remedy: "raise e_com or sigma_com",
            noise_parameter: Some("sigma_com"),
        },
        Secret {
            name: "request_proof",
            label: "The request proof's commitment",
            lwe: problem(proof_dimension, Distribution::TERNARY, Distribution::TERNARY)?
                .with_few_samples(),
            remedy: "the script fixes its rank, so lower log_q",
            noise_parameter: None,
        },
    ])
}

/// Bits as KiB to one decimal. The scripts round at this point, and then add.
fn kib(bits: f64) -> f64 {
    round(bits / KIB, 1)
}
