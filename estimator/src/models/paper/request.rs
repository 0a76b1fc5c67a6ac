//! Requests, their LNP22 proofs, and responses (Appendices B.2 and B.3).

use oprf_zk::size::{Compression, Lnp22, Lnp22Size, Lnp22Statement, RepetitionRate, SizeError};

use super::errata::{FIXED_COMPRESSION, PROJECTION_ENCODING, UNCOMPRESSED};
use super::parameters::PaperScheme;
use super::script::{Script, bound_bits, kib};
use crate::models::figure::{Figure, Unit, round};
use crate::models::findings::Findings;

/// The degree of the proof's ring.
pub(super) const DEGREE: f64 = 128.0;
/// B_v, which bounds the quotients of the parity checks.
const QUOTIENT_BOUND: f64 = 128.0;
/// The script compresses every batch with this, in both schemes.
const BATCH_COMPRESSION: Compression = Compression::new(12, 947 * 281 * 2);

/// The rank of the module-LWE problem that hides the witness.
pub(super) fn mlwe_rank(script: &Script<'_>) -> u32 {
    script.pick(11, 20)
}

/// The compression of the commitment that the paper's text gives, for one request and for a batch.
/// Each pair is (D, γ), as in [`Compression::new`].
fn stated_compressions(scheme: PaperScheme, rate: RepetitionRate) -> [Compression; 2] {
    let pairs = match (scheme, rate == RepetitionRate::Three) {
        (PaperScheme::Oprf, false) => [(11, 947 * 281), (12, 947 * 281 * 2)],
        (PaperScheme::Oprf, true) => [(12, 947 * 281 * 5), (13, 947 * 281 * 6)],
        (PaperScheme::Voprf, false) => [(11, 4051 * 41 * 2), (14, 6199 * 101 * 4)],
        (PaperScheme::Voprf, true) => [(12, 4051 * 41 * 4), (17, 6199 * 101 * 41)],
    };
    pairs.map(|(dropped_bits, gamma)| Compression::new(dropped_bits, gamma))
}

/// The γ that the modulus allows: the divisors of Q − 1, for the two primes that the paper names.
/// At any other size the prime can be chosen to suit γ.
fn gammas(log_q: u32) -> Vec<u64> {
    let factors: &[u64] = match log_q {
        32 => &[2, 2, 3, 5, 269, 281, 947],
        64 => &[2, 2, 41, 101, 4051, 6199, 44_347_651],
        _ => return (1..log_q.min(64)).map(|bits| (1 << bits) + 2).collect(),
    };
    let mut divisors = vec![1];
    for factor in factors {
        divisors.extend(divisors.clone().iter().map(|divisor| divisor * factor));
    }
    divisors.sort_unstable();
    divisors.dedup();
    divisors
}

/// A request proof's sizes in KiB, each rounded as the script rounds it.
struct RequestProofSize {
    uncompressed: f64,
    saving: f64,
    remark: String,
}

impl RequestProofSize {
    fn kib(&self) -> f64 {
        round(self.uncompressed - self.saving, 1)
    }
}

pub(super) fn fill(findings: &mut Findings, script: &Script<'_>, batch: f64) {
    let earlier = findings.sections.len();
    let filled = online(findings, script, batch).and_then(|()| {
        variants(findings, script, batch, RepetitionRate::Nine)?;
        variants(findings, script, batch, RepetitionRate::Three)
    });
    if let Err(error) = filled {
        findings.sections.truncate(earlier);
        findings.warn(format!("The request proof has no size: {error}."));
    }
}

/// The figures of Tables 1 and 3.
fn online(findings: &mut Findings, script: &Script<'_>, batch: f64) -> Result<(), SizeError> {
    let paper = script.paper;
    let rate = RepetitionRate::Nine;
    let stated = stated_compressions(script.scheme, rate)[0];
    let single = script.proof(1.0, rate, script.pick(None, Some(stated)))?;
    let batched = script.proof(batch, rate, Some(BATCH_COMPRESSION))?;
    let per_query = round(batched.kib() / batch, 1);
    // A longer batch has a larger bound, so it fails if one input does, and one warning is enough.
    for inputs in [1.0, batch] {
        if let Err(error) = script.request_proof(inputs, rate)?.check_binding() {
            findings.warn(format!(
                "The LNP22 request proof for L = {inputs} is not sound at this log_q: {error}."
            ));
            break;
        }
    }

    let (kept_bits, request_errata) = script.kept_bits(paper.lwe_modular_std_dev);
    let mask_seed_bits = 256.0;
    let request = kib(paper.n_p * kept_bits + mask_seed_bits);
    // The script keeps 24 bits of a mask coefficient and 16 of a body, whatever the parameters.
    let response_kib = |mask_coefficients: f64| kib(24.0 * mask_coefficients + 16.0 * paper.m);
    let response = response_kib(paper.degree());

    let proof_errata = [script.commitment_errata(), &[PROJECTION_ENCODING]].concat();
    let single_errata = [&proof_errata[..], script.pick(&[UNCOMPRESSED][..], &[])].concat();
    let batch_errata = [&proof_errata[..], &[FIXED_COMPRESSION]].concat();
    let figure = |name, label: &str, kib: f64| Figure::new(name, label, kib, Unit::Kib(1));
    let total = |name, label, proof: f64| {
        figure(name, label, request + proof + response).errata(&request_errata)
    };

    findings.section("online", format!("Online, alone and in a batch of {batch}"));
    for figure in [
        figure("request", "Request", request).errata(&request_errata),
        figure("request_proof", "Request proof", single.kib())
            .errata(&single_errata)
            .remark(&single.remark),
        figure("batch_proof", "Proof of the batch", batched.kib())
            .errata(&batch_errata)
            .remark(&batched.remark),
        figure("proof_per_query", "Proof per query", per_query).errata(&batch_errata),
        figure("response", "Response", response),
        figure(
            "unpacked_response",
            "Unpacked response",
            response_kib(paper.m * paper.lwe_dimension),
        ),
        total("total", "Online total", single.kib()).errata(&single_errata),
        total("amortised_total", "Online total per query", per_query).errata(&batch_errata),
    ] {
        findings.push(figure);
    }
    Ok(())
}

/// The figures that the text of B.2 and B.3 gives for one repetition rate.
fn variants(
    findings: &mut Findings,
    script: &Script<'_>,
    batch: f64,
    rate: RepetitionRate,
) -> Result<(), SizeError> {
    let (key, runs) = if rate == RepetitionRate::Three {
        ("request_proof_rate3", 3)
    } else {
        ("request_proof_rate9", 9)
    };
    findings.section(key, format!("Request proofs at repetition rate {runs}"));
    let errata = [script.commitment_errata(), &[PROJECTION_ENCODING]].concat();
    let [single, batched] = stated_compressions(script.scheme, rate);
    let single = script.proof(1.0, rate, Some(single))?;
    let batched = script.proof(batch, rate, Some(batched))?;

    for (name, label, proof) in [("single", "One request", &single), ("batch", "Batch", &batched)] {
        let figure = |part: &str, text: &str, kib: f64| {
            Figure::new(&format!("{name}_{part}"), format!("{label}, {text}"), kib, Unit::Kib(1))
        };
        findings.push(figure("uncompressed", "uncompressed", proof.uncompressed).errata(&errata));
        findings.push(
            figure("saving", "saved by compression", proof.saving)
                .errata(&[FIXED_COMPRESSION])
                .remark(&proof.remark),
        );
        let compressed = figure("compressed", "compressed", proof.kib());
        findings.push(compressed.errata(&errata).errata(&[FIXED_COMPRESSION]));
    }
    let per_query = Figure::new("per_query", "Per query", batched.kib() / batch, Unit::Kib(2));
    findings.push(per_query.errata(&errata).errata(&[FIXED_COMPRESSION]));
    Ok(())
}

impl Script<'_> {
    /// The proof with the compression that the paper fixes or, corrected, with the best one.
    fn proof(
        &self,
        inputs: f64,
        rate: RepetitionRate,
        printed: Option<Compression>,
    ) -> Result<RequestProofSize, SizeError> {
        let size = self.request_proof(inputs, rate)?;
        let compression = match self.corrected {
            true => size.best_compression(&gammas(self.paper.log_q as u32)),
            false => printed,
        };
        let (saving, remark) = match compression.map(|pair| (pair, size.saving(pair))) {
            Some((pair, Ok(bits))) => {
                (kib(bits), format!("D = {}, gamma = {}", pair.dropped_bits(), pair.gamma()))
            }
            // The script stops with an exception here.
            Some((_, Err(_))) => (0.0, "uncompressed: (D, gamma) fails the SIS test".to_owned()),
            None => (0.0, "uncompressed".to_owned()),
        };
        Ok(RequestProofSize { uncompressed: kib(size.bits()), saving, remark })
    }

    fn request_proof(&self, inputs: f64, rate: RepetitionRate) -> Result<Lnp22Size, SizeError> {
        let paper = self.paper;
        let elements = |coefficients: f64| (coefficients / DEGREE).ceil();
        // Beside the encoded input, the VOPRF commits to two binary halves of its ternary form, and
        // a quotient.
        let (vectors, binary_vectors) = self.pick((1.0, 1.0), (4.0, 3.0));
        let exact_bounds = 2.0 + inputs;
        let small =
            elements(paper.lwe_dimension) + inputs * vectors * elements(paper.n_p) + exact_bounds;

        let commitment = paper.commitment_norm();
        let noise = paper.absolute(paper.lwe_modular_std_dev) * paper.n_p.sqrt();
        let exact_energy = paper.lwe_dimension
            + 2.0 * (commitment.powi(2) + bound_bits(commitment))
            + inputs * (binary_vectors * paper.n_p + noise.powi(2) + bound_bits(noise));
        let quotient_energy = inputs * (QUOTIENT_BOUND.powi(2) + self.pick(0.0, paper.n_p));
        let statement = Lnp22Statement::new(
            (elements(paper.e_com) + small) as u64,
            (commitment.powi(2) + DEGREE * small).sqrt(),
            exact_energy.sqrt(),
        );

        let model = Lnp22::new(DEGREE as u64, paper.log_q as u32, mlwe_rank(self)).with_rate(rate);
        let model = if self.corrected { model } else { model.with_misprinted_projections() };
        model.size(&statement.with_approximate_bound(quotient_energy.sqrt()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::models::paper::parameters::PaperParameters;

    #[test]
    fn gammas_divide_the_papers_moduli_less_one() {
        assert_eq!(gammas(32).last(), Some(&((1 << 32) - 316)));
        assert_eq!(gammas(64).last(), Some(&(u64::MAX - 179)));
    }

    #[test]
    fn the_fixed_compression_fails_at_the_known_batch_sizes() {
        let failures = |paper: &PaperParameters, scheme| -> Vec<u32> {
            let script = Script { paper, scheme, corrected: false };
            let size = |inputs: u32| script.request_proof(inputs.into(), RepetitionRate::Nine);
            (1..=1024).filter(|&l| size(l).unwrap().saving(BATCH_COMPRESSION).is_err()).collect()
        };
        let oprf: Vec<_> =
            [1..=26, 102..=111, 347..=349, 987..=988].into_iter().flatten().collect();
        assert_eq!(failures(&PaperParameters::default(), PaperScheme::Oprf), oprf);
        assert_eq!(failures(&PaperParameters::voprf(), PaperScheme::Voprf), [1, 2, 3, 4, 5, 112]);
    }
}
