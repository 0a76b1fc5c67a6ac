//! How hard an SIS problem is.

use super::attacks::{log_delta, minimise};

/// In the core-SVP model, BKZ with blocks of b costs one classical sieve: 2^(this·b).
pub(crate) const CORE_SVP_SLOPE: f64 = 0.292;

/// The least block size with which BKZ solves `equations` modulo 2^`log_q` in `unknowns`, within a
/// Euclidean `norm`.
///
/// On d of the unknowns, it finds a vector of norm δ^(d − 1)·q^(equations/d). If no block is large
/// enough, this gives the best d, which is a search of that whole lattice.
pub(crate) fn block_size(equations: f64, unknowns: f64, log_q: f64, norm: f64) -> f64 {
    let (log_volume, log_norm) = (equations * log_q, norm.max(2.0).log2());
    if log_norm >= log_q {
        return 0.0;
    }
    let d = (2.0 * log_volume / log_norm).floor().min(unknowns);
    let suffices = |block| (d - 1.0) * log_delta(block) + log_volume / d <= log_norm;
    minimise(d, |block| if suffices(block) { block } else { f64::INFINITY }).min(d)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Falcon-512's forgery is in the README of malb/lattice-estimator (27a581b), and the small
    /// problem in its `sis.py`.
    #[test]
    fn block_sizes_are_the_lattice_estimators() {
        let falcon = block_size(512.0, 1024.0, 12289f64.log2(), 5833.9072);
        assert_eq!(falcon, 415.0);
        assert!((CORE_SVP_SLOPE * falcon - 121.2).abs() < 0.05);
        assert_eq!(block_size(113.0, 2486.0, 11.0, 512.0), 61.0);
    }

    #[test]
    fn a_norm_that_admits_the_modulus_costs_nothing() {
        assert_eq!(block_size(512.0, 1024.0, 12.0, 4096.0), 0.0);
    }
}
