//! The size of a proof by Lyubashevsky, Nguyen and Plançon (Crypto 2022), after the paper's
//! Appendices B and F. One formula serves keys, requests and batches: only the statement differs.

use super::{COUNT_RANGE, LOG_Q_RANGE, NORM_RANGE, SizeError, check};

/// η, which bounds how much a challenge stretches a vector.
const CHALLENGE_NORM: f64 = 59.0;
/// κ, which bounds a challenge's coefficients.
const CHALLENGE_BOUND: f64 = 2.0;
/// The root Hermite factor that the SIS problem must withstand.
const DELTA: f64 = 1.0045;
const PROJECTION_ROWS: f64 = 256.0;
/// A Gaussian of deviation s is encoded in log2(s) plus this many bits.
const GAUSSIAN_OVERHEAD: f64 = 2.57;
/// What the hints of a compressed coefficient cost, in bits.
const HINT_BITS: f64 = 2.25;

/// How often the prover expects to start again. Wider masks mean fewer runs and longer proofs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RepetitionRate {
    /// Fewer than three runs: γ₁ = 40, and the other γ are 10.
    Three,
    /// Fewer than nine runs: γ₁ = 10, and the other γ are 5.
    Nine,
}

/// The model at one ring and modulus.
#[derive(Clone, Debug)]
pub struct Lnp22 {
    degree: u64,
    log_q: u32,
    mlwe_rank: u32,
    lambda: u32,
    rate: RepetitionRate,
    projection_overhead: f64,
}

/// What a proof is about.
#[derive(Clone, Copy, Debug)]
pub struct Lnp22Statement {
    elements: u64,
    witness_norm: f64,
    exact_norm: f64,
    approximate_norm: Option<f64>,
}

impl Lnp22Statement {
    /// A committed witness of `elements` ring elements (m₁ + vₑ) and norm `witness_norm`, with exact
    /// bounds on vectors whose norm together is `exact_norm`.
    pub fn new(elements: u64, witness_norm: f64, exact_norm: f64) -> Self {
        Self { elements, witness_norm, exact_norm, approximate_norm: None }
    }

    /// Adds an approximate range proof for a vector of this norm.
    #[must_use]
    pub fn with_approximate_bound(self, norm: f64) -> Self {
        Self { approximate_norm: Some(norm), ..self }
    }
}

impl Lnp22 {
    /// A model at repetition rate 9. The caller answers for the hardness of ternary module LWE of
    /// rank `mlwe_rank`, which hides the witness.
    pub fn new(degree: u64, log_q: u32, mlwe_rank: u32) -> Self {
        Self {
            degree,
            log_q,
            mlwe_rank,
            lambda: 128u32.div_ceil(log_q.max(1)),
            rate: RepetitionRate::Nine,
            projection_overhead: GAUSSIAN_OVERHEAD,
        }
    }

    /// Sets the repetition rate.
    #[must_use]
    pub fn with_rate(self, rate: RepetitionRate) -> Self {
        Self { rate, ..self }
    }

    /// Sets λ, the number of garbage polynomials. The default is the least with q^−λ ≤ 2^−128.
    #[must_use]
    pub fn with_lambda(self, lambda: u32) -> Self {
        Self { lambda, ..self }
    }

    /// Encodes projections as the paper's script for requests does, with 2.57 in place of 2^2.57.
    #[must_use]
    pub fn with_misprinted_projections(self) -> Self {
        Self { projection_overhead: GAUSSIAN_OVERHEAD.log2(), ..self }
    }

    /// The size at the least SIS rank that withstands lattice reduction.
    ///
    /// Like the paper, this does not ask that the SIS bound stay below the modulus. See
    /// [`Lnp22Size::check_binding`].
    ///
    /// # Errors
    /// If a dimension or a norm is zero or out of range.
    pub fn size(&self, statement: &Lnp22Statement) -> Result<Lnp22Size, SizeError> {
        let degree = check("degree", self.degree as f64, COUNT_RANGE)?;
        let log_q = check("log_q", self.log_q.into(), LOG_Q_RANGE)?;
        let mlwe_rank = check("mlwe_rank", self.mlwe_rank.into(), COUNT_RANGE)?;
        let lambda = check("lambda", self.lambda.into(), COUNT_RANGE)?;
        let elements = check("elements", statement.elements as f64, COUNT_RANGE)?;
        let witness_norm = check("witness_norm", statement.witness_norm, NORM_RANGE)?;
        let (witness_gamma, gamma) = match self.rate {
            RepetitionRate::Three => (40.0, 10.0),
            RepetitionRate::Nine => (10.0, 5.0),
        };

        let projection = |name, norm| {
            let std_dev = gamma * 337f64.sqrt() * check(name, norm, NORM_RANGE)?;
            Ok(PROJECTION_ROWS * (std_dev.log2() + self.projection_overhead))
        };
        let mut projections = projection("exact_norm", statement.exact_norm)?;
        if let Some(norm) = statement.approximate_norm {
            projections += projection("approximate_norm", norm)?;
        }

        let witness = MaskedVector {
            coefficients: elements * degree,
            std_dev: witness_gamma * CHALLENGE_NORM * witness_norm,
        };
        let garbage = 2.0 * (PROJECTION_ROWS / degree).ceil() + lambda + 2.0;
        let challenge = (2.0 * CHALLENGE_BOUND + 1.0).log2() * degree;
        // The bound grows as a power of the rank and the attack's reach exponentially, so this ends.
        let mut sis_rank = 1.0;
        loop {
            let coefficients = (mlwe_rank + sis_rank + lambda + 4.0) * degree;
            let randomness = MaskedVector {
                coefficients,
                std_dev: gamma * CHALLENGE_NORM * coefficients.sqrt(),
            };
            let commitments = (sis_rank + garbage) * degree * log_q;
            let size = Lnp22Size {
                bits: commitments + challenge + witness.bits() + randomness.bits() + projections,
                degree,
                log_q: self.log_q,
                sis_rank,
                witness,
                randomness,
            };
            if size.sis_bound(0.0) <= size.shortest_found() {
                return Ok(size);
            }
            sis_rank += 1.0;
        }
    }
}

/// The size of a proof, before compression.
#[derive(Clone, Debug)]
pub struct Lnp22Size {
    bits: f64,
    degree: f64,
    log_q: u32,
    sis_rank: f64,
    witness: MaskedVector,
    randomness: MaskedVector,
}

/// Dilithium's compression of a commitment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compression {
    dropped_bits: u32,
    gamma: u64,
}

impl Compression {
    /// Drops `dropped_bits` (D) low bits of the commitment, and rounds its mask to multiples of
    /// `gamma`, which should divide q − 1.
    pub const fn new(dropped_bits: u32, gamma: u64) -> Self {
        Self { dropped_bits, gamma }
    }

    /// The low bits of the commitment that are dropped, D in the paper.
    pub fn dropped_bits(&self) -> u32 {
        self.dropped_bits
    }

    /// The step γ to which the mask is rounded.
    pub fn gamma(&self) -> u64 {
        self.gamma
    }
}

impl Lnp22Size {
    /// The size in bits.
    pub fn bits(&self) -> f64 {
        self.bits
    }

    /// Checks that the SIS bound is below the modulus, without which (q, 0, …, 0) is a solution.
    ///
    /// # Errors
    /// If it is not.
    pub fn check_binding(&self) -> Result<(), SizeError> {
        let log_bound = self.sis_bound(0.0).log2();
        if log_bound >= f64::from(self.log_q) {
            return Err(SizeError::BoundExceedsModulus { log_bound, log_q: self.log_q });
        }
        Ok(())
    }

    /// The bits that this compression saves.
    ///
    /// # Errors
    /// If it would need a greater SIS rank, or its γ is too small for its D.
    pub fn saving(&self, compression: Compression) -> Result<f64, SizeError> {
        let (dropped, gamma) = (f64::from(compression.dropped_bits), compression.gamma as f64);
        let coefficients = self.sis_rank * self.degree;
        let rounding = (dropped.exp2() * CHALLENGE_NORM + gamma) * coefficients.sqrt();
        if self.sis_bound(rounding) >= self.shortest_found() {
            return Err(SizeError::CompressionTooLossy);
        }
        if (dropped - 1.0).exp2() * CHALLENGE_BOUND * self.degree >= gamma {
            return Err(SizeError::GammaTooSmall);
        }
        Ok((dropped - HINT_BITS) * coefficients)
    }

    /// The compression that saves most, with its γ among `gammas`, if any saves anything.
    pub fn best_compression(&self, gammas: &[u64]) -> Option<Compression> {
        (HINT_BITS.ceil() as u32..self.log_q)
            .rev()
            .flat_map(|dropped| gammas.iter().map(move |&gamma| Compression::new(dropped, gamma)))
            .find(|&compression| self.saving(compression).is_ok())
    }

    /// The norm of the SIS solution that two openings give, when compression adds `rounding`.
    fn sis_bound(&self, rounding: f64) -> f64 {
        let randomness = 2.0 * self.randomness.norm_bound() + rounding;
        4.0 * CHALLENGE_NORM * (2.0 * self.witness.norm_bound()).hypot(randomness)
    }

    /// The norm of the shortest SIS solution that lattice reduction finds.
    fn shortest_found(&self) -> f64 {
        (2.0 * (self.sis_rank * self.degree * f64::from(self.log_q) * DELTA.log2()).sqrt()).exp2()
    }
}

/// A vector behind a Gaussian mask.
#[derive(Clone, Copy, Debug)]
struct MaskedVector {
    coefficients: f64,
    std_dev: f64,
}

impl MaskedVector {
    fn bits(&self) -> f64 {
        self.coefficients * (self.std_dev.log2() + GAUSSIAN_OVERHEAD)
    }

    fn norm_bound(&self) -> f64 {
        self.std_dev * (2.0 * self.coefficients).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The request of the paper's Appendix B.2, where β_com² = 8,192 and β_ct ≈ 2^21.
    fn request(rate: RepetitionRate) -> Lnp22Size {
        let statement = Lnp22Statement::new(27, (8192.0f64 + 128.0 * 11.0).sqrt(), 21f64.exp2());
        let model = Lnp22::new(128, 32, 11).with_rate(rate);
        model.size(&statement.with_approximate_bound(128.0)).unwrap()
    }

    #[test]
    fn ranks_are_those_that_the_paper_states() {
        let ranks = |size: Lnp22Size| (size.randomness.coefficients / size.degree, size.sis_rank);
        assert_eq!(ranks(request(RepetitionRate::Three)), (30.0, 11.0));
        assert_eq!(ranks(request(RepetitionRate::Nine)), (29.0, 10.0));
    }

    #[test]
    fn compression_is_refused_when_it_breaks_either_condition() {
        let size = request(RepetitionRate::Nine);
        let saving = |dropped, gamma| size.saving(Compression::new(dropped, gamma));
        assert_eq!(saving(11, 947 * 281), Ok(8.75 * 1280.0));
        assert_eq!(saving(12, 947 * 281 * 2), Err(SizeError::CompressionTooLossy));
        assert_eq!(saving(11, 1 << 18), Err(SizeError::GammaTooSmall));
        assert_eq!(saving(u32::MAX, u64::MAX), Err(SizeError::CompressionTooLossy));
        assert_eq!(size.best_compression(&[7]), None);
        let best = size.best_compression(&[947, 947 * 281, 947 * 281 * 2]);
        assert_eq!(best, Some(Compression::new(11, 947 * 281)));
    }

    #[test]
    fn a_bound_above_the_modulus_does_not_bind() {
        assert_eq!(request(RepetitionRate::Nine).check_binding(), Ok(()));
        assert!(request(RepetitionRate::Three).check_binding().is_err());
    }

    #[test]
    fn bad_arguments_are_named() {
        let good = Lnp22Statement::new(9, 9.0, 9.0);
        let model = Lnp22::new(128, 32, 11);
        for (result, name) in [
            (Lnp22::new(0, 32, 11).size(&good), "degree"),
            (Lnp22::new(128, 0, 11).size(&good), "log_q"),
            (Lnp22::new(128, 32, 0).size(&good), "mlwe_rank"),
            (model.clone().with_lambda(0).size(&good), "lambda"),
            (model.size(&Lnp22Statement::new(0, 9.0, 9.0)), "elements"),
            (model.size(&Lnp22Statement::new(9, f64::INFINITY, 9.0)), "witness_norm"),
            (model.size(&Lnp22Statement::new(9, 9.0, -1.0)), "exact_norm"),
            (model.size(&good.with_approximate_bound(f64::NAN)), "approximate_norm"),
        ] {
            assert!(result.unwrap_err().to_string().starts_with(name), "{name}");
        }
    }
}
