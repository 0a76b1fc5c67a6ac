//! Recovers a key at the paper's dimensions from well-formed queries alone, and shows why the same
//! attack finds nothing to start from at ours.
//!
//!     cargo run --release --example paper_dimensions
//!
//! The weak PRF exists only in this example: the libraries cannot be set to its dimensions.

mod attack;
mod echelon;
mod weak_prf;

use std::time::Instant;

use oprf_core::prf::{INPUT_BITS, INPUT_CODE, PARITY_TRITS};

use crate::echelon::Echelon;
use crate::weak_prf::WeakPrf;

fn main() {
    let rng = &mut rand::rng();
    let (n, r) = (weak_prf::INPUT_BITS, weak_prf::PARITY_TRITS);
    println!(
        "The paper: {n} input bits, {r} parity trits, {} output trits",
        weak_prf::OUTPUT_TRITS
    );
    println!(
        "  expected pairs of codewords with disjoint supports: 2^{:.0}",
        log2_expected_pairs(n, r)
    );

    let prf = WeakPrf::random(rng);
    let start = Instant::now();
    let mut queries = 0;
    let mut oracle = |input: &[u8]| {
        queries += 1;
        prf.evaluate(input)
    };
    let key = attack::recover_key(&prf.public, &mut oracle, rng);
    assert!(prf.has_key(&key), "the recovered key is wrong");
    println!("  recovered the whole key from {queries} queries in {:.1?}", start.elapsed());

    println!("Ours: {INPUT_BITS} input bits, {PARITY_TRITS} parity trits");
    println!(
        "  expected pairs of codewords with disjoint supports: below 2^{:.0}",
        log2_expected_pairs(INPUT_BITS, PARITY_TRITS)
    );
    println!(
        "  dimension of the kernel of P, from which the attack starts: {}",
        our_kernel_dimension()
    );
}

/// Four encodings XOR to zero only if two codewords have disjoint supports. There are 5^n such
/// pairs of inputs, and each random parity row keeps a pair disjoint with probability 5/9.
fn log2_expected_pairs(input_bits: usize, parity_trits: usize) -> f64 {
    input_bits as f64 * 5_f64.log2() + parity_trits as f64 * (5.0_f64 / 9.0).log2()
}

fn our_kernel_dimension() -> usize {
    let mut rows = Echelon::new(3, INPUT_BITS);
    let independent = INPUT_CODE.iter().filter(|row| rows.insert(row.to_vec()).is_none());
    INPUT_BITS - independent.take(INPUT_BITS).count()
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn the_papers_dimensions_give_up_their_key() {
        let rng = &mut rand::rngs::StdRng::seed_from_u64(1);
        let prf = WeakPrf::random(rng);
        let mut key = attack::recover_key(&prf.public, &mut |input| prf.evaluate(input), rng);
        assert!(prf.has_key(&key));
        key[3][5] ^= 1;
        assert!(!prf.has_key(&key));
    }

    #[test]
    fn ours_leave_the_attack_nothing() {
        assert_eq!(
            log2_expected_pairs(weak_prf::INPUT_BITS, weak_prf::PARITY_TRITS).round(),
            243.0
        );
        assert_eq!(log2_expected_pairs(INPUT_BITS, PARITY_TRITS).round(), -57.0);
        assert_eq!(our_kernel_dimension(), 0);
    }
}
