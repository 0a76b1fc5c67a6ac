//! From LWE ciphertexts to ring ciphertexts, by automorphisms (section 3.8).
//!
//! The paper's conversion doubles the message at each of its log N stages. Halving before each
//! stage undoes that, and keeps the noise of one stage from doubling in the next.

use tfhe::core_crypto::prelude::slice_algorithms::slice_wrapping_add_assign;

use super::ring_keys::{Link, RingKeys, STAGES};
use crate::bootstrap::GLWE;
use crate::ciphertext::LweSample;

const N: usize = GLWE.degree;

impl RingKeys {
    /// For each sample, a ring ciphertext of its phase as a constant.
    pub fn to_ring(&self, samples: &[LweSample]) -> Vec<u64> {
        self.pack(samples, 1)
    }

    /// For each run of `boxes` samples, the encrypted table that has their phases in its boxes.
    pub fn to_tables(&self, samples: &[LweSample], boxes: usize) -> Vec<u64> {
        let mut tables = self.pack(samples, boxes);
        for doubling in 0..(N / boxes).ilog2() {
            let moved = GLWE.divided(&tables, 2 * N - (1 << doubling));
            slice_wrapping_add_assign(&mut tables, &moved);
        }
        tables
    }

    /// For each run of `count` samples, a power of two, a ring ciphertext with their phases at the
    /// multiples of N/`count`, and 0 between.
    fn pack(&self, samples: &[LweSample], count: usize) -> Vec<u64> {
        let mut glwes = Vec::with_capacity(samples.len() * GLWE.glwe_len());
        samples.iter().for_each(|sample| embed(sample, &mut glwes));
        let merges = count.ilog2() as usize;
        for stage in 1..=merges {
            let half = (count >> stage) * GLWE.glwe_len();
            let (mut sums, mut differences) = (Vec::new(), Vec::new());
            for (even, odd) in glwes.chunks(2 * half).map(|run| run.split_at(half)) {
                for (even, odd) in even.iter().zip(GLWE.divided(odd, 2 * N - (N >> stage))) {
                    sums.push((even / 2).wrapping_add(odd / 2));
                    differences.push((even / 2).wrapping_sub(odd / 2));
                }
            }
            self.switch(&mut differences, &[Link::Automorphism(stage)]);
            slice_wrapping_add_assign(&mut sums, &differences);
            glwes = sums;
        }
        self.switch(&mut glwes, &Vec::from_iter((merges + 1..=STAGES).map(Link::Mean)));
        glwes
    }
}

/// Appends a ring ciphertext whose constant term has the sample's phase. The rest is random.
fn embed(sample: &LweSample, glwes: &mut Vec<u64>) {
    glwes.push(sample.0[0]);
    glwes.extend(sample.0[1..N].iter().rev().map(|word| word.wrapping_neg()));
    glwes.push(sample.0[N]);
    glwes.extend([0; N - 1]);
}
