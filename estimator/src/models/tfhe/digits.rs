//! The statistics of a uniform value's signed digits, as tfhe decomposes it.
//!
//! A digit of exactly half the base takes the sign of the next digit up, which then cannot be a tie
//! itself. So neighbouring digits are correlated, and a dishonest key can line its noise up with them.

/// The covariance matrix of the digits, least significant first. It is all but tridiagonal.
pub(super) struct DigitCovariance {
    variances: Vec<f64>,
    /// Between each digit and the next.
    covariances: Vec<f64>,
    /// A factor for the top digit's weak correlation with all the others, which matters only in the
    /// smallest bases.
    allowance: f64,
}

impl DigitCovariance {
    pub(super) fn new(levels: f64, base_log: f64) -> Self {
        let base = base_log.exp2();
        let ties = std::iter::successors(Some(1.0 / base), |tie| Some((1.0 - tie) / base));
        let ties: Vec<f64> = ties.take(levels as usize).collect();
        // Every other non-zero value has probability 1/base.
        let others = (base - 1.0) * (base - 2.0) / 12.0;
        // A tie in the top digit takes the sign opposite to the digits below, which cancels theirs.
        let with_next = &ties[..ties.len().saturating_sub(2)];
        let covariances = with_next.iter().map(|tie| tie * base * (base - 2.0) / 8.0);
        Self {
            variances: ties.iter().map(|tie| others + tie * base * base / 4.0).collect(),
            covariances: covariances.chain([0.0]).collect(),
            allowance: match base_log as u32 {
                1 => 1.4,
                2 => 1.2,
                _ => 1.0,
            },
        }
    }

    /// The mean variance of a digit: the factor by which the digits amplify independent noise.
    pub(super) fn mean_variance(&self) -> f64 {
        self.variances.iter().sum::<f64>() / self.variances.len() as f64
    }

    /// The largest eigenvalue: the most that the digits can amplify any noise of the same norm.
    pub(super) fn worst_variance(&self) -> f64 {
        // For the covariance matrix C, x exceeds every eigenvalue exactly when x·I − C has only
        // positive pivots.
        let exceeds = |x: f64| {
            let mut pivot = x - self.variances[0];
            for (variance, covariance) in self.variances[1..].iter().zip(&self.covariances) {
                if pivot <= 0.0 {
                    return false;
                }
                pivot = x - variance - covariance * covariance / pivot;
            }
            pivot > 0.0
        };
        let (mut low, mut high) = (0.0, 2.0 * self.variances.iter().sum::<f64>());
        for _ in 0..50 {
            let middle = (low + high) / 2.0;
            if exceeds(middle) { high = middle } else { low = middle }
        }
        high * self.allowance
    }
}

#[cfg(test)]
mod tests {
    use tfhe::core_crypto::prelude::{
        DecompositionBaseLog, DecompositionLevelCount, SignedDecomposer,
    };

    use super::*;

    #[test]
    fn the_model_agrees_with_tfhes_decomposition_of_every_value() {
        for (levels, base_log) in [(5, 3), (2, 6), (1, 8), (3, 2), (6, 2), (3, 1), (8, 1)] {
            let decomposer = SignedDecomposer::<u64>::new(
                DecompositionBaseLog(base_log),
                DecompositionLevelCount(levels),
            );
            // One more bit than the digits hold, since the last tie is broken by it.
            let bits = levels * base_log + 1;
            let mut covariance = vec![vec![0.0; levels]; levels];
            for value in 0..1u64 << bits {
                let terms = decomposer.decompose(value << (64 - bits));
                let digits: Vec<f64> = terms.map(|term| term.value() as i64 as f64).collect();
                for (row, a) in covariance.iter_mut().zip(&digits) {
                    for (entry, b) in row.iter_mut().zip(&digits) {
                        *entry += a * b / f64::from(1 << bits);
                    }
                }
            }

            let (mut vector, mut largest) =
                ((1..=levels).map(|i| i as f64).collect::<Vec<_>>(), 0.0);
            for _ in 0..500 {
                let dot = |row: &Vec<f64>| row.iter().zip(&vector).map(|(a, b)| a * b).sum::<f64>();
                let image: Vec<f64> = covariance.iter().map(dot).collect();
                largest = image.iter().map(|x| x * x).sum::<f64>().sqrt();
                vector = image.iter().map(|x| x / largest).collect();
            }
            let mean = (0..levels).map(|i| covariance[i][i]).sum::<f64>() / levels as f64;

            let model = DigitCovariance::new(levels as f64, base_log as f64);
            let tolerance = if base_log < 3 { 0.35 } else { 0.01 };
            assert!((model.mean_variance() / mean - 1.0).abs() < tolerance, "{levels}: {mean}");
            let excess = model.worst_variance() / largest - 1.0;
            assert!((-0.01..tolerance).contains(&excess), "{levels}: {largest}");
        }
    }
}
