//! How hard an LWE problem is.

mod attacks;
pub(crate) mod sis;

use crate::error::Error;
use crate::parameter_spec::{Number, ValueDomain};

/// Noise with more values than this is not linearised: other attacks are far cheaper there.
const MAX_LINEARISED_VALUES: f64 = 1024.0;
/// From this many values of noise on, the lattice estimator's Arora-Ge attack is too slow to run.
const SLOW_ARORA_GE_VALUES: f64 = 16.0;
/// Below this deviation a Gaussian is mostly zeros, and guessing some beats the attacks modelled.
pub(crate) const SPARSE_STD_DEV: f64 = 0.5;

/// How the coefficients of a secret or of the noise are drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Distribution {
    /// Uniform on the integers from `low` to `high`.
    Uniform {
        /// The least value.
        low: i64,
        /// The greatest value.
        high: i64,
    },
    /// tfhe's `TUniform`: uniform from −2^`log_bound` to 2^`log_bound`, the ends half as likely.
    TUniform {
        /// The base-2 logarithm of the bound.
        log_bound: u32,
    },
    /// A discrete Gaussian around zero.
    Gaussian {
        /// The standard deviation, in integers and not relative to the modulus.
        std_dev: f64,
    },
}

impl Distribution {
    /// Uniform on {0, 1}.
    pub const BINARY: Self = Self::Uniform { low: 0, high: 1 };
    /// Uniform on {−1, 0, 1}.
    pub const TERNARY: Self = Self::Uniform { low: -1, high: 1 };

    pub(crate) fn variance(self) -> f64 {
        match self {
            Self::Uniform { low, high } => {
                ((high as f64 - low as f64 + 1.0).max(1.0).powi(2) - 1.0) / 12.0
            }
            Self::TUniform { log_bound } => ((2.0 * f64::from(log_bound)).exp2() + 0.5) / 3.0,
            Self::Gaussian { std_dev } => std_dev * std_dev.max(0.0),
        }
    }

    /// How many values a coefficient can take, if it is bounded.
    fn values(self) -> Option<f64> {
        match self {
            Self::Uniform { low, high } => Some(high as f64 - low as f64 + 1.0),
            Self::TUniform { log_bound } => Some((f64::from(log_bound) + 1.0).exp2() + 1.0),
            Self::Gaussian { .. } => None,
        }
    }

    /// The bits that it costs to hit a coefficient by guessing its likeliest value.
    fn min_entropy(self) -> f64 {
        match self {
            Self::Uniform { low, high } => (high as f64 - low as f64 + 1.0).log2(),
            Self::TUniform { log_bound } => f64::from(log_bound) + 1.0,
            Self::Gaussian { std_dev } if std_dev >= 1.0 => {
                (std_dev * std::f64::consts::TAU.sqrt()).log2()
            }
            Self::Gaussian { std_dev } => {
                let weight = |i: i32| (-(f64::from(i) / std_dev).powi(2) / 2.0).exp();
                (-8..=8).map(weight).sum::<f64>().log2()
            }
        }
    }

    fn to_sage(self) -> String {
        match self {
            Self::Uniform { low, high } => format!("ND.Uniform({low}, {high})"),
            Self::TUniform { log_bound } => format!("ND.TUniform({log_bound})"),
            Self::Gaussian { std_dev } => format!("ND.DiscreteGaussian({std_dev:?})"),
        }
    }
}

/// An LWE problem with unlimited samples. GLWE counts as LWE of dimension k·N.
///
/// ```
/// use oprf_estimator::{Distribution, Lwe};
///
/// let lwe = Lwe::new(2048, 50, Distribution::BINARY, Distribution::TUniform { log_bound: 3 })?;
/// assert!(lwe.security().bits() > 128.0);
/// # Ok::<(), oprf_estimator::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lwe {
    dimension: u64,
    log_q: f64,
    secret: Distribution,
    noise: Distribution,
    few_samples: bool,
}

impl Lwe {
    /// The problem in this dimension, modulo 2^`log_q`.
    ///
    /// # Errors
    /// If the dimension or the modulus is zero or huge, or a distribution has no spread.
    pub fn new(
        dimension: u64,
        log_q: u32,
        secret: Distribution,
        noise: Distribution,
    ) -> Result<Self, Error> {
        ValueDomain::Whole(1, 1 << 24).check("dimension", dimension as f64)?;
        let log_q = ValueDomain::Whole(1, 1024).check("log_q", log_q.into())?;
        let spread = ValueDomain::Real(1e-50, 1e50);
        spread.check("the secret's standard deviation", secret.variance().sqrt())?;
        spread.check("the noise's standard deviation", noise.variance().sqrt())?;
        Ok(Self { dimension, log_q, secret, noise, few_samples: false })
    }

    /// A commitment gives away only about as many samples as its dimension: too few to linearise.
    pub(crate) fn with_few_samples(self) -> Self {
        Self { few_samples: true, ..self }
    }

    /// The cost of the attacks that are modelled, in classical gates.
    ///
    /// It is too high for a Gaussian of deviation below 0.5, where guessing zeros pays.
    pub fn security(&self) -> Security {
        let n = self.dimension as f64;
        let noise = self.noise.variance().sqrt();
        // With samples to spare, the attacker can swap a wider secret for some of the noise.
        let secret = self.secret.variance().sqrt().min(noise);
        let problem = attacks::LatticeProblem { n, log_q: self.log_q, secret, noise };

        // Guess the secret, or guess n noise terms and solve for it.
        let guessing = n * self.secret.min_entropy().min(self.noise.min_entropy()) + 3.0 * n.log2();
        Security {
            primal: problem.primal().min(guessing),
            dual_hybrid: problem.dual_hybrid().min(guessing),
            linearisation: self.linearised_values().map(|values| linearisation(n, values)),
        }
    }

    fn linearised_values(&self) -> Option<f64> {
        self.noise.values().filter(|&values| !self.few_samples && values <= MAX_LINEARISED_VALUES)
    }

    pub(crate) fn has_narrow_noise(&self) -> bool {
        self.linearised_values().is_some_and(|values| values < SLOW_ARORA_GE_VALUES)
    }

    pub(crate) fn has_sparse_noise(&self) -> bool {
        matches!(self.noise, Distribution::Gaussian { std_dev } if std_dev < SPARSE_STD_DEV)
    }

    /// The problem as a Python expression for the lattice estimator (malb/lattice-estimator).
    pub(crate) fn to_lattice_estimator(self) -> String {
        let (secret, noise) = (self.secret.to_sage(), self.noise.to_sage());
        format!(
            "LWE.Parameters(n={}, q=2**{}, Xs={secret}, Xe={noise})",
            self.dimension, self.log_q
        )
    }

    pub(crate) fn shape(&self) -> String {
        format!("n = {}, q = 2^{}", self.dimension, Number(self.log_q))
    }
}

/// Arora and Ge: noise with w values makes each sample an equation of degree w in the secret.
/// Solving for all monomials of a binary secret costs at least the square of their number.
fn linearisation(n: f64, values: f64) -> f64 {
    let (mut binomial, mut monomials) = (0.0, 0.0);
    for degree in (1..=values.min(n) as u32).map(f64::from) {
        binomial += ((n - degree + 1.0) / degree).log2();
        monomials = super::tails::add(monomials, binomial);
    }
    2.0 * monomials
}

/// The base-2 logarithms of attacks' costs. Those on lattices are capped by the cost of plain guessing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Security {
    primal: f64,
    dual_hybrid: f64,
    linearisation: Option<f64>,
}

impl Security {
    /// The cheapest attack.
    pub fn bits(&self) -> f64 {
        self.primal.min(self.dual_hybrid).min(self.linearisation.unwrap_or(f64::INFINITY))
    }

    /// The cheaper of the unique-SVP and bounded-distance-decoding attacks.
    pub fn primal_bits(&self) -> f64 {
        self.primal
    }

    /// MATZOV's dual attack, which guesses part of the secret.
    pub fn dual_hybrid_bits(&self) -> f64 {
        self.dual_hybrid
    }

    /// Arora and Ge's linearisation, if the noise takes at most 1,024 values.
    pub fn linearisation_bits(&self) -> Option<f64> {
        self.linearisation
    }
}
