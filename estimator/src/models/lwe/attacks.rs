//! Lattice attacks on LWE, under the geometric series assumption and MATZOV's sieving costs.
//!
//! Costs, lengths and volumes are all base-2 logarithms, so that nothing overflows.

use std::f64::consts::{E, LN_2, LOG2_E, PI};

use oprf_zk::size::root_hermite_factor;

use crate::models::tails::add;

/// A sieve in dimension b costs 2^(SLOPE·b + OFFSET) gates, and yields 2^(YIELD·b) short vectors.
const SIEVE_SLOPE: f64 = 0.296135;
const SIEVE_OFFSET: f64 = 20.387886;
const SIEVE_YIELD: f64 = 0.2075;
/// Below this block size the formulas for BKZ do not hold.
const MIN_BLOCK: f64 = 40.0;
/// Gates for one butterfly of the FFT, and for adding one dual vector to its table.
const FFT_GATES: f64 = 1024.0;
const TABLE_GATES: f64 = 640.0;

/// `secret` and `noise` are standard deviations, with `secret` ≤ `noise`.
pub(super) struct LatticeProblem {
    pub(super) n: f64,
    pub(super) log_q: f64,
    pub(super) secret: f64,
    pub(super) noise: f64,
}

impl LatticeProblem {
    pub(super) fn primal(&self) -> f64 {
        let largest = MIN_BLOCK + 4.0 * self.n;
        let unique_svp = minimise(largest, |block| self.unique_svp(block));
        unique_svp.min(minimise(largest, |block| self.decoding(block)))
    }

    /// The best dimension d for the embedding lattice, and the d-th root of its volume. The
    /// secret's coordinates are scaled up to the size of the noise.
    fn embedding(&self, block: f64) -> (f64, f64) {
        let deficit = self.n * (self.log_q - (self.noise / self.secret).log2());
        let d = (deficit.max(0.0) / log_delta(block)).sqrt().max(self.n + 1.0).max(block + 1.0);
        (d, self.log_q - deficit / d)
    }

    /// BKZ finds the noise once its projection on the last block is shorter than the basis there.
    fn unique_svp(&self, block: f64) -> f64 {
        let (d, volume) = self.embedding(block);
        let basis = volume + (2.0 * block - d - 1.0) * log_delta(block);
        if (self.noise * block.sqrt()).log2() <= basis { bkz(block, d) } else { f64::INFINITY }
    }

    /// A weaker BKZ, then one sieve on as many of the last vectors as make the noise shortest.
    fn decoding(&self, block: f64) -> f64 {
        let (d, volume) = self.embedding(block);
        let room = volume - (self.noise * (2.0 * PI * E).sqrt()).log2();
        let mut last = block;
        for _ in 0..4 {
            let heuristic = (PI * last).log2() / (2.0 * last);
            last = (d - (room + heuristic) / log_delta(block)).max(MIN_BLOCK);
        }
        if last > d { f64::INFINITY } else { add(bkz(block, d), bkz(last, last)) }
    }

    /// MATZOV (2022), Theorem 7.6: some coordinates are enumerated, some guessed modulo p by an
    /// FFT, and short dual vectors tell right guesses from wrong.
    pub(super) fn dual_hybrid(&self) -> f64 {
        let step = (self.n / 256.0).ceil().max(5.0);
        let counts =
            |limit: f64| (0..).map(move |i| f64::from(i) * step).take_while(move |&k| k < limit);
        descend((2..=16).map(|p| {
            descend(counts(self.n).map(|enumerated| {
                descend(counts(self.n - enumerated).map(|transformed| {
                    let d = 2.0 * self.n - enumerated - transformed;
                    minimise(d - 1.0, |block| self.dual(block, enumerated, transformed, p.into()))
                }))
            }))
        }))
    }

    fn dual(&self, block: f64, enumerated: f64, transformed: f64, p: f64) -> f64 {
        // The lattice takes n samples and the coordinates that are not guessed.
        let kept = self.n - enumerated - transformed;
        let d = self.n + kept;
        let length = (self.n * self.noise.log2() + kept * (self.secret.log2() + self.log_q)) / d
            + (4.0 / 3.0 * block / (2.0 * PI * E)).log2() / 2.0
            + (d - block) * log_delta(block);

        let (entropy, enumeration) = self.guess_bits();
        let bias = 4.0 * (PI * (length - self.log_q).exp2()).powi(2)
            + transformed / 3.0 * (PI * self.secret / p).powi(2);
        let vectors = bias * LOG2_E + (enumerated * entropy + transformed * p.ln() + LN_2).log2();

        // The attack needs 2^`vectors` short dual vectors, which a sieve yields after each
        // reduction. A larger sieve yields more, so take the largest that is no dearer than the
        // reduction.
        let reduction = bkz(block, d);
        let sieve_dimension = ((reduction - sieve(0.0)) / SIEVE_SLOPE).min(d);
        let runs = (vectors - SIEVE_YIELD * sieve_dimension).max(0.0);
        let sampling = runs + add(reduction, sieve(sieve_dimension));

        let fft = (FFT_GATES * transformed).log2() + (transformed + 1.0) * p.log2();
        add(sampling, enumerated * enumeration + add(fft, TABLE_GATES.log2() + vectors))
    }

    /// The entropy of a secret coordinate, and the greater cost of enumerating it, likeliest first.
    fn guess_bits(&self) -> (f64, f64) {
        let std_dev = self.secret.max(0.5);
        let alpha = (PI * std_dev).powi(2);
        let entropy = (std_dev * (2.0 * PI * E).sqrt() / alpha.tanh()).log2();
        let excess = LN_2 - 0.5 + 8.0 * alpha * (-2.0 * alpha).exp() * alpha.tanh();
        (entropy, entropy + excess * LOG2_E)
    }
}

pub(super) fn log_delta(block: f64) -> f64 {
    root_hermite_factor(block).log2()
}

/// The factor that a progressive algorithm pays for running through all smaller sizes first.
fn progressive() -> f64 {
    -(1.0 - (-SIEVE_SLOPE).exp2()).log2()
}

fn sieve(dimension: f64) -> f64 {
    progressive() + SIEVE_SLOPE * dimension + SIEVE_OFFSET
}

/// Progressive BKZ in dimension `d`, with Ducas's dimensions for free.
fn bkz(block: f64, d: f64) -> f64 {
    let free = block * (4.0f64 / 3.0).ln() / (block / (2.0 * PI * E)).ln();
    progressive() + (d - block).max(1.0).log2() + sieve(block - free)
}

/// The least cost over block sizes, by bisection. The cost must be infinite or falling up to its
/// minimum, and rise after it.
pub(super) fn minimise(largest_block: f64, cost: impl Fn(f64) -> f64) -> f64 {
    let (mut low, mut high) = (MIN_BLOCK, largest_block.floor());
    if high < low {
        return f64::INFINITY;
    }
    while low < high {
        let middle = ((low + high) / 2.0).floor();
        let here = cost(middle);
        if here.is_infinite() || cost(middle + 1.0) < here {
            low = middle + 1.0;
        } else {
            high = middle;
        }
    }
    cost(low)
}

/// The last of the costs before they stop falling by a noticeable amount.
fn descend(costs: impl Iterator<Item = f64>) -> f64 {
    let mut best = f64::INFINITY;
    for cost in costs {
        if cost >= best - 0.01 {
            return best.min(cost);
        }
        best = cost;
    }
    best
}
