//! The size of a LaBRADOR proof (Beullens and Seiler, Crypto 2023), after the paper's Appendix E.
//!
//! Each level commits to its witness, folds it by a challenge, and hands the folded vector and the
//! commitments' digits to the next level. The tail sends its folded vector in the clear.

use std::f64::consts::{LN_2, SQRT_2};

use super::{COUNT_RANGE, LOG_Q_RANGE, NORM_RANGE, SizeError, check, root_hermite_factor};

const DEGREE: f64 = Labrador::DEGREE as f64;
/// τ, the squared Euclidean norm of a challenge.
const CHALLENGE_WEIGHT: f64 = 71.0;
/// T, the operator norm of a challenge.
const CHALLENGE_NORM: f64 = 15.0;
const PROJECTION_ROWS: f64 = 256.0;
/// Keeps a search well under a second.
const MAX_RECURSIONS: f64 = 65536.0;

/// The model at one modulus and security level.
#[derive(Clone, Debug)]
pub struct Labrador {
    log_q: u32,
    /// The logarithm of the root Hermite factor that an attacker can afford.
    ln_delta: f64,
}

/// The shape of a witness, over the ring of degree [`Labrador::DEGREE`].
#[derive(Clone, Copy, Debug)]
pub struct LabradorWitness {
    rank: u64,
    vectors: u64,
    norm: f64,
}

impl LabradorWitness {
    /// `vectors` vectors of `rank` ring elements each, whose Euclidean norm together is `norm`.
    pub fn new(rank: u64, vectors: u64, norm: f64) -> Self {
        Self { rank, vectors, norm }
    }
}

/// The size of a proof, and the recursion that gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct LabradorSize {
    kib: f64,
    recursion: Vec<u32>,
}

impl LabradorSize {
    /// The size in KiB, rounded to two decimals.
    pub fn kib(&self) -> f64 {
        self.kib
    }

    /// ν for each level: the number of pieces that it cuts its folded vector into.
    pub fn recursion(&self) -> &[u32] {
        &self.recursion
    }
}

impl Labrador {
    /// The degree of the proof's ring.
    pub const DEGREE: u32 = 64;

    /// A model with modulus 2^`log_q`, whose SIS problems cost 2^`security_bits` (core-SVP).
    ///
    /// # Errors
    /// If `log_q` is outside 2 to 256, or `security_bits` outside 20 to 512.
    pub fn new(log_q: u32, security_bits: u32) -> Result<Self, SizeError> {
        check("log_q", log_q.into(), LOG_Q_RANGE)?;
        let bits = check("security_bits", security_bits.into(), 20.0..=512.0)?;
        // Sieving in dimension b costs (3/2)^(b/2). The attacker affords one less than this.
        let block_size = (bits / 1.5f64.sqrt().log2()).ceil();
        Ok(Self { log_q, ln_delta: root_hermite_factor(block_size - 1.0).ln() })
    }

    /// The smallest proof with `levels` levels before the tail, each with ν from 1 to `max_split`.
    ///
    /// Among sizes equal to 0.01 KiB the first wins, with the first level varying fastest.
    ///
    /// # Errors
    /// If no recursion is sound at this modulus, or there are more than 65,536 to try.
    pub fn search(
        &self,
        witness: &LabradorWitness,
        max_split: u32,
        levels: u32,
    ) -> Result<LabradorSize, SizeError> {
        check("levels", levels.into(), 0.0..=16.0)?;
        let count = f64::from(max_split).powi(levels as i32);
        check("max_split^levels", count, 1.0..=MAX_RECURSIONS)?;
        let recursion = |index: u32| -> Vec<u32> {
            (0..levels).map(|level| index / max_split.pow(level) % max_split + 1).collect()
        };

        let mut best = self.size(witness, &recursion(0));
        for index in 1..count as u32 {
            if let Ok(size) = self.size(witness, &recursion(index))
                && best.as_ref().map_or(true, |best| size.kib < best.kib)
            {
                best = Ok(size);
            }
        }
        best
    }

    /// The size with this recursion.
    fn size(
        &self,
        witness: &LabradorWitness,
        recursion: &[u32],
    ) -> Result<LabradorSize, SizeError> {
        let mut relation = LevelWitness {
            rank: check("rank", witness.rank as f64, COUNT_RANGE)?,
            parts: vec![VectorGroup {
                vectors: check("vectors", witness.vectors as f64, COUNT_RANGE)?,
                norm: check("norm", witness.norm, NORM_RANGE)?,
            }],
        };
        let mut bits = 0.0;
        for (level, &split) in recursion.iter().enumerate() {
            let split = check("split", split.into(), COUNT_RANGE)?;
            let (cost, next) = self.level(&relation, split, level + 1 < recursion.len())?;
            bits += cost;
            relation = next;
        }
        bits += self.tail(&relation)?;
        let kib = (bits / 8192.0 * 100.0).round() / 100.0;
        Ok(LabradorSize { kib, recursion: recursion.to_vec() })
    }

    /// The bits that one level sends, and the relation that it leaves.
    fn level(
        &self,
        relation: &LevelWitness,
        split: f64,
        decompose: bool,
    ) -> Result<(f64, LevelWitness), SizeError> {
        let folded = relation.folded_variance().sqrt();
        let (pieces, base) =
            if decompose { (2.0, width(folded).sqrt().round().max(1.0)) } else { (1.0, 1.0) };
        let (uniform, garbage) = self.digits(relation, folded / base);
        let vectors = relation.vectors();
        let pairs = vectors * (vectors + 1.0) / 2.0;

        let folded_norm = folded / base * (pieces * relation.rank * DEGREE).sqrt();
        let digits_norm = |rank: f64| {
            let energy = uniform.energy() * (vectors * rank + pairs) + garbage.energy() * pairs;
            (energy * DEGREE).sqrt()
        };
        let extracted_norm = |rank: f64| slack() * folded_norm.hypot(digits_norm(rank));
        let inner_rank = self.least_binding_rank(|rank| {
            let opening = base * extracted_norm(rank);
            let weak_opening = 2.0 * opening + 4.0 * CHALLENGE_NORM * slack() * relation.norm();
            weak_opening.max(6.0 * CHALLENGE_NORM * opening)
        })?;
        let outer_rank = self.sis_rank(2.0 * extracted_norm(inner_rank))?;
        let bits = self.projection_bits(relation) + 2.0 * outer_rank * self.element_bits();

        let digits = uniform.count * (vectors * inner_rank + pairs) + garbage.count * pairs;
        let piece_rank = (relation.rank / split).ceil();
        let digit_vectors = (digits / piece_rank).round().max(1.0);
        let next = LevelWitness {
            rank: piece_rank.max((digits / digit_vectors).ceil()),
            parts: vec![
                VectorGroup { vectors: pieces * split, norm: folded_norm },
                VectorGroup { vectors: digit_vectors, norm: digits_norm(inner_rank) },
            ],
        };
        Ok((bits, next))
    }

    /// The bits of the last level, which folds its commitments' digits in with the witness.
    fn tail(&self, relation: &LevelWitness) -> Result<f64, SizeError> {
        let mean_std_dev = relation.std_devs().sum::<f64>() / relation.parts.len() as f64;
        let (uniform, garbage) = self.digits(relation, mean_std_dev);
        let vectors = relation.vectors();
        let digit_variance = uniform.base.max(garbage.base).powi(2) / 12.0;

        // For a commitment rank: the vectors of digits, and the opening's rank and deviation.
        let opening = |rank: f64| {
            let digits =
                vectors * rank * uniform.count + vectors * (vectors + 1.0) / 2.0 * garbage.count;
            let extra = (digits / relation.rank).round().max(1.0);
            let variance = relation.folded_variance() + extra * digit_variance * CHALLENGE_WEIGHT;
            (extra, relation.rank.max((digits / extra).ceil()), variance.sqrt())
        };
        let rank = self.least_binding_rank(|rank| {
            let (_, length, std_dev) = opening(rank);
            6.0 * CHALLENGE_NORM * std_dev * (length * DEGREE).sqrt()
        })?;
        let (extra, length, std_dev) = opening(rank);

        let challenge_seed = 128.0;
        let commitments = extra * rank * self.element_bits();
        let quadratic = 2.0 * extra * DEGREE * gaussian_entropy(relation.garbage_std_dev());
        let linear = 2.0 * (vectors - 1.0 + extra) * self.element_bits();
        let folded = length * DEGREE * gaussian_entropy(std_dev);
        let projection = self.projection_bits(relation);
        Ok(projection + challenge_seed + commitments + quadratic + linear + folded)
    }

    /// How to cut uniform values, and inner products, into digits of about this deviation.
    fn digits(&self, relation: &LevelWitness, std_dev: f64) -> (Decomposition, Decomposition) {
        let log_q = f64::from(self.log_q);
        let digit_bits = width(std_dev).log2();
        let count = (log_q / digit_bits).round().clamp(2.0, 14.0);
        let uniform = Decomposition { count, base: (log_q / count).exp2().ceil() };

        // A witness too sparse to fill a bit would otherwise ask for endless digits.
        let range = width(relation.garbage_std_dev());
        let count = (range.log2() / digit_bits.max(0.5)).round().max(1.0);
        (uniform, Decomposition { count, base: range.powf(1.0 / count).ceil() })
    }

    /// The Johnson-Lindenstrauss projection that bounds the norm, and the proof that it is right.
    fn projection_bits(&self, relation: &LevelWitness) -> f64 {
        let repetitions = f64::from(128u32.div_ceil(self.log_q));
        PROJECTION_ROWS * gaussian_entropy(relation.norm() / SQRT_2)
            + repetitions * self.element_bits()
    }

    fn element_bits(&self) -> f64 {
        DEGREE * f64::from(self.log_q)
    }

    /// The least commitment rank that is binding for `bound(rank)`, a norm that itself grows with
    /// the rank.
    ///
    /// The loop ends, because a bound below the modulus needs only a bounded rank, and a larger one
    /// is an error.
    fn least_binding_rank(&self, bound: impl Fn(f64) -> f64) -> Result<f64, SizeError> {
        let mut rank = 1.0;
        while self.sis_rank(bound(rank))? > rank {
            rank += 1.0;
        }
        Ok(rank)
    }

    /// The least module rank at which the attacker finds no solution of norm `bound`.
    ///
    /// With n equations, the best sublattice yields norm exp(2·√(n·ln q·ln δ)) / δ.
    fn sis_rank(&self, bound: f64) -> Result<f64, SizeError> {
        let log_bound = bound.ceil().log2();
        if log_bound > f64::from(self.log_q) {
            return Err(SizeError::BoundExceedsModulus { log_bound, log_q: self.log_q });
        }
        let ln_q = f64::from(self.log_q) * LN_2;
        let equations = (log_bound * LN_2 + self.ln_delta).powi(2) / (4.0 * ln_q * self.ln_delta);
        Ok((equations / DEGREE).floor() + 1.0)
    }
}

/// A level's witness: groups of vectors of one rank.
struct LevelWitness {
    rank: f64,
    parts: Vec<VectorGroup>,
}

struct VectorGroup {
    vectors: f64,
    norm: f64,
}

impl LevelWitness {
    fn vectors(&self) -> f64 {
        self.parts.iter().map(|part| part.vectors).sum()
    }

    fn norm(&self) -> f64 {
        self.parts.iter().fold(0.0, |norm, part| part.norm.hypot(norm))
    }

    /// The deviation of a coefficient, for each part.
    fn std_devs(&self) -> impl Iterator<Item = f64> {
        self.parts.iter().map(|part| part.norm / (part.vectors * self.rank * DEGREE).sqrt())
    }

    /// The variance of a coefficient of Σ c_i·s_i, where the first challenge is 1.
    fn folded_variance(&self) -> f64 {
        let challenged = self.norm().powi(2) / (self.rank * DEGREE) * CHALLENGE_WEIGHT;
        let first = self.std_devs().next().unwrap_or(0.0);
        challenged - first * first * (CHALLENGE_WEIGHT - 1.0)
    }

    /// The deviation of a coefficient of an inner product of two vectors.
    fn garbage_std_dev(&self) -> f64 {
        (2.0 * self.rank * DEGREE).sqrt() * self.std_devs().fold(0.0, f64::max).powi(2)
    }
}

struct Decomposition {
    count: f64,
    base: f64,
}

impl Decomposition {
    /// The expected sum of the squared digits of one value.
    fn energy(&self) -> f64 {
        self.count * self.base * self.base / 12.0
    }
}

/// How much longer than the honest witness an extracted one may be.
fn slack() -> f64 {
    (128.0f64 / 30.0).sqrt()
}

/// The width of the uniform distribution with this deviation.
fn width(std_dev: f64) -> f64 {
    12f64.sqrt() * std_dev
}

/// The entropy of a discrete Gaussian, in bits.
fn gaussian_entropy(std_dev: f64) -> f64 {
    // From here on the continuous entropy is right to the last bit of an f64.
    if std_dev >= 2.0 {
        return (std_dev * (std::f64::consts::TAU * std::f64::consts::E).sqrt()).log2();
    }
    let (mut mass, mut moment) = (1.0, 0.0);
    for i in 1..=(15.0 * std_dev).ceil() as u32 {
        let exponent = (f64::from(i) / std_dev).powi(2) / 2.0;
        mass += 2.0 * (-exponent).exp();
        moment += 2.0 * exponent * (-exponent).exp();
    }
    (moment / mass + mass.ln()) / LN_2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entropy_is_that_of_the_distribution() {
        for std_dev in [0.05, 0.4, 1.0, 1.999, 2.0, 37.5] {
            let weights: Vec<f64> = (-1000..=1000)
                .map(|i| (-f64::from(i * i) / (2.0 * std_dev * std_dev)).exp())
                .filter(|&weight| weight > 1e-300)
                .collect();
            let mass: f64 = weights.iter().sum();
            let entropy: f64 = weights.iter().map(|w| -w / mass * (w / mass).log2()).sum();
            assert!((gaussian_entropy(std_dev) - entropy).abs() < 1e-9, "{std_dev}");
        }
    }

    #[test]
    fn sis_rank_is_the_first_that_bkz_cannot_solve() {
        for (log_q, bits, block_size) in [(32, 100, 342.0), (64, 128, 438.0)] {
            let model = Labrador::new(log_q, bits).unwrap();
            let (q, delta) = (f64::from(log_q).exp2(), root_hermite_factor(block_size - 1.0));
            let shortest = |rank: f64| {
                let d = (rank * 64.0 * q.ln() / delta.ln()).sqrt();
                delta.powf(d - 1.0) * q.powf(rank * 64.0 / d)
            };
            for bound in (1..log_q).map(|log| f64::from(log).exp2()) {
                let rank = model.sis_rank(bound).unwrap();
                assert!(shortest(rank) > bound && (rank == 1.0 || shortest(rank - 1.0) <= bound));
            }
        }
    }

    #[test]
    fn a_witness_too_long_for_the_modulus_has_no_size() {
        let witness = LabradorWitness::new(7046, 24, 25.17f64.exp2());
        let search = |log_q| Labrador::new(log_q, 100).unwrap().search(&witness, 3, 5);
        assert!(matches!(search(36), Err(SizeError::BoundExceedsModulus { log_q: 36, .. })));
        assert!(search(37).is_ok());
    }

    #[test]
    fn bad_arguments_are_named() {
        let model = Labrador::new(32, 128).unwrap();
        let search = |rank, vectors, norm, max_split, levels| {
            model.search(&LabradorWitness::new(rank, vectors, norm), max_split, levels).unwrap_err()
        };
        for (error, name) in [
            (Labrador::new(0, 128).unwrap_err(), "log_q"),
            (Labrador::new(32, u32::MAX).unwrap_err(), "security_bits"),
            (search(0, 1, 9.0, 2, 2), "rank"),
            (search(1, 0, 9.0, 2, 2), "vectors"),
            (search(1, 1, f64::NAN, 2, 2), "norm"),
            (search(1, 1, 9.0, 0, 2), "max_split"),
            (search(1, 1, 9.0, u32::MAX, 16), "max_split"),
            (search(1, 1, 9.0, 1, u32::MAX), "levels"),
        ] {
            assert!(error.to_string().starts_with(name), "{error}");
        }
    }

    #[test]
    fn extreme_witnesses_give_a_finite_size_or_an_error() {
        let counts = [1, 1000, 1_000_000_000_000_000_000];
        for log_q in [2, 32, 256] {
            let model = Labrador::new(log_q, 128).unwrap();
            for (rank, vectors) in counts.into_iter().flat_map(|a| counts.map(|b| (a, b))) {
                for norm in [1.0, 1e6, 1e60] {
                    match model.search(&LabradorWitness::new(rank, vectors, norm), 2, 3) {
                        Ok(size) => assert!(size.kib().is_finite() && size.kib() > 0.0),
                        Err(error) => {
                            assert!(matches!(error, SizeError::BoundExceedsModulus { .. }))
                        }
                    }
                }
            }
        }
    }
}
