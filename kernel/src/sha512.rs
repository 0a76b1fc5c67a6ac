//! SHA-512 in counter mode, with one block in each lane.

use sha2::{Digest, Sha512};
use zeroize::Zeroizing;

const HASH_LEN: usize = 64;

/// The hashes of `root ‖ be32(counter)` from counter 0, end to end. The root may be secret.
pub fn fill(root: &[u8; HASH_LEN], bytes: &mut [u8]) {
    #[cfg(target_arch = "x86_64")]
    if pulp::x86::V3::is_available() && bytes.len() > 2 * HASH_LEN {
        return pulp::Arch::new().dispatch(sliced::Fill { root, bytes });
    }
    fill_from_crate(root, bytes);
}

fn fill_from_crate(root: &[u8; HASH_LEN], bytes: &mut [u8]) {
    for (counter, chunk) in (0_u32..).zip(bytes.chunks_mut(HASH_LEN)) {
        let hasher = Sha512::new_with_prefix(root).chain_update(counter.to_be_bytes());
        let hash = Zeroizing::new(<[u8; HASH_LEN]>::from(hasher.finalize()));
        chunk.copy_from_slice(&hash[..chunk.len()]);
    }
}

/// Plain loops over the lanes, which the compiler widens to the vector unit that `pulp` finds.
#[cfg(target_arch = "x86_64")]
mod sliced {
    use zeroize::Zeroizing;

    use super::HASH_LEN;
    use crate::sha2_constants::{INITIAL, ROUND_CONSTANTS};

    const LANES: usize = 16;
    const ROUNDS: usize = 80;

    type Words = [u64; LANES];

    pub(super) struct Fill<'a> {
        pub(super) root: &'a [u8; HASH_LEN],
        pub(super) bytes: &'a mut [u8],
    }

    impl pulp::WithSimd for Fill<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: pulp::Simd>(self, _: S) {
            let mut schedule = Zeroizing::new([[0; LANES]; ROUNDS]);
            for (words, &bytes) in schedule.iter_mut().zip(self.root.as_chunks().0) {
                words.fill(u64::from_be_bytes(bytes));
            }
            schedule[15].fill(8 * (HASH_LEN as u64 + 4));
            // A round makes a new a and a new e. The rest of the state is their three values before.
            let mut history = Zeroizing::new([[[0; LANES]; 2]; 4 + ROUNDS]);
            for (age, [a, e]) in history[..4].iter_mut().rev().enumerate() {
                a.fill(INITIAL[age]);
                e.fill(INITIAL[4 + age]);
            }
            let mut hash = Zeroizing::new([[0; 8]; 8]);
            let groups = self.bytes.chunks_mut(LANES * HASH_LEN);
            for (first, group) in (0_u64..).step_by(LANES).zip(groups) {
                for (counter, word) in (first..).zip(&mut schedule[8]) {
                    *word = counter << 32 | 0x8000_0000;
                }
                compress(&mut schedule, &mut history);
                for (lane, chunk) in group.chunks_mut(HASH_LEN).enumerate() {
                    for (index, bytes) in hash.iter_mut().enumerate() {
                        let word = history[3 + ROUNDS - index % 4][index / 4][lane];
                        *bytes = word.wrapping_add(INITIAL[index]).to_be_bytes();
                    }
                    chunk.copy_from_slice(&hash.as_flattened()[..chunk.len()]);
                }
            }
        }
    }

    #[inline(always)]
    fn compress(schedule: &mut [Words; ROUNDS], history: &mut [[Words; 2]; 4 + ROUNDS]) {
        for round in 16..ROUNDS {
            let mut next = [0; LANES];
            for (lane, next) in next.iter_mut().enumerate() {
                let (early, late) = (schedule[round - 15][lane], schedule[round - 2][lane]);
                *next = (early.rotate_right(1) ^ early.rotate_right(8) ^ early >> 7)
                    .wrapping_add(late.rotate_right(19) ^ late.rotate_right(61) ^ late >> 6)
                    .wrapping_add(schedule[round - 16][lane])
                    .wrapping_add(schedule[round - 7][lane]);
            }
            schedule[round] = next;
        }
        for round in 0..ROUNDS {
            let Some([[d, h], [c, g], [b, f], [a, e], next]) = history[round..].first_chunk_mut()
            else {
                unreachable!("there is a place for each round");
            };
            for lane in 0..LANES {
                let (a, e) = (a[lane], e[lane]);
                let first = (e.rotate_right(14) ^ e.rotate_right(18) ^ e.rotate_right(41))
                    .wrapping_add(e & f[lane] | !e & g[lane])
                    .wrapping_add(h[lane])
                    .wrapping_add(schedule[round][lane])
                    .wrapping_add(ROUND_CONSTANTS[round]);
                let second = (a.rotate_right(28) ^ a.rotate_right(34) ^ a.rotate_right(39))
                    .wrapping_add(a & b[lane] | c[lane] & (a | b[lane]));
                next[0][lane] = first.wrapping_add(second);
                next[1][lane] = first.wrapping_add(d[lane]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_gives_the_sha2_crates_hashes() {
        let root = std::array::from_fn(|index| (37 * index) as u8);
        let hash = |counter: u32| Sha512::digest([&root[..], &counter.to_be_bytes()].concat());
        let expected: Vec<u8> = (0..1_000).flat_map(hash).collect();
        for len in (0..2_200).chain([expected.len()]) {
            let mut bytes = vec![0xff; len];
            fill(&root, &mut bytes);
            assert!(bytes == expected[..len], "{len}");
        }
    }
}
