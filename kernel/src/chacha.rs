//! ChaCha20 (RFC 8439) and ChaCha12, with one block in each lane.

use chacha20::cipher::{KeyIvInit, StreamCipher, StreamCipherSeek};
use chacha20::{ChaCha12, ChaCha20};

pub const BLOCK_LEN: usize = 64;

#[derive(Clone, Copy, Debug)]
pub enum Rounds {
    Twelve = 12,
    Twenty = 20,
}

/// The key stream from block `first` on. Multiples of 1,024 bytes are fastest.
pub fn fill(rounds: Rounds, key: &[u8; 32], nonce: &[u8; 12], first: u32, bytes: &mut [u8]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = pulp::x86::V4::try_new() {
        return sliced::fill(avx512, rounds, key, nonce, first, bytes);
    } else if let Some(avx2) = pulp::x86::V3::try_new() {
        return sliced::fill(avx2, rounds, key, nonce, first, bytes);
    }
    #[cfg(target_feature = "simd128")]
    if true {
        return sliced::fill(crate::simd128::lanes::Simd128, rounds, key, nonce, first, bytes);
    }
    fill_from_crate(rounds, key, nonce, first, bytes);
}

fn fill_from_crate(rounds: Rounds, key: &[u8; 32], nonce: &[u8; 12], first: u32, bytes: &mut [u8]) {
    fn write(mut cipher: impl StreamCipher + StreamCipherSeek, first: u32, bytes: &mut [u8]) {
        cipher.seek(u64::from(first) * BLOCK_LEN as u64);
        cipher.write_keystream(bytes);
    }
    match rounds {
        Rounds::Twelve => write(ChaCha12::new(key.into(), nonce.into()), first, bytes),
        Rounds::Twenty => write(ChaCha20::new(key.into(), nonce.into()), first, bytes),
    }
}

#[cfg(any(target_arch = "x86_64", target_feature = "simd128"))]
mod sliced {
    use zeroize::Zeroizing;

    use super::{BLOCK_LEN, Rounds};
    use crate::words::Words;

    const LANE_NUMBERS: [u32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

    pub(super) fn fill<W: Words>(
        simd: W,
        rounds: Rounds,
        key: &[u8; 32],
        nonce: &[u8; 12],
        first: u32,
        bytes: &mut [u8],
    ) {
        let mut words = Zeroizing::new([0_u32; 16]);
        let state: &mut [u8] = bytemuck::cast_slice_mut(words.as_mut_slice());
        state[..16].copy_from_slice(b"expand 32-byte k");
        state[16..48].copy_from_slice(key);
        state[52..].copy_from_slice(nonce);
        words[12] = first;
        let group_len = W::LANES * BLOCK_LEN;
        let (whole, rest) = bytes.split_at_mut(bytes.len() / group_len * group_len);
        groups(simd, rounds, &mut words, whole);
        if !rest.is_empty() {
            let mut last = Zeroizing::new([0_u64; 16 * BLOCK_LEN / 8]);
            let last = &mut bytemuck::cast_slice_mut(last.as_mut_slice())[..group_len];
            groups(simd, rounds, &mut words, last);
            rest.copy_from_slice(&last[..rest.len()]);
        }
    }

    /// Writes whole groups, of one block for each lane, and moves the counter past them.
    #[inline(never)]
    fn groups<W: Words>(simd: W, rounds: Rounds, words: &mut [u32; 16], bytes: &mut [u8]) {
        let end = words[12].strict_add((bytes.len() / BLOCK_LEN).try_into().expect("under 256 GB"));
        simd.vectorize(
            #[inline(always)]
            || {
                let mut initial = [simd.splat(0); 16];
                for (vector, &word) in initial.iter_mut().zip(&*words) {
                    *vector = simd.splat(word);
                }
                let lanes = bytemuck::cast_slice(&LANE_NUMBERS[..W::LANES]);
                initial[12] = simd.add(initial[12], bytemuck::pod_read_unaligned(lanes));
                for group in bytes.chunks_exact_mut(W::LANES * BLOCK_LEN) {
                    blocks(simd, rounds, initial, group);
                    initial[12] = simd.add(initial[12], simd.splat(W::LANES as u32));
                }
            },
        );
        words[12] = end;
    }

    #[inline(always)]
    fn blocks<W: Words>(simd: W, rounds: Rounds, initial: [W::Vector; 16], output: &mut [u8]) {
        let mut state = initial;
        for _ in 0..rounds as u8 / 2 {
            quarter_round(simd, &mut state, [0, 4, 8, 12]);
            quarter_round(simd, &mut state, [1, 5, 9, 13]);
            quarter_round(simd, &mut state, [2, 6, 10, 14]);
            quarter_round(simd, &mut state, [3, 7, 11, 15]);
            quarter_round(simd, &mut state, [0, 5, 10, 15]);
            quarter_round(simd, &mut state, [1, 6, 11, 12]);
            quarter_round(simd, &mut state, [2, 7, 8, 13]);
            quarter_round(simd, &mut state, [3, 4, 9, 14]);
        }
        for (vector, addend) in state.iter_mut().zip(initial) {
            *vector = simd.add(*vector, addend);
        }
        let mut state = dealt::<W>(state);
        simd.transpose(&mut state, W::LANES);
        output.copy_from_slice(bytemuck::cast_slice(&dealt::<W>(state)));
    }

    /// One vector from each run of `W::LANES` in turn. Whole vectors move for free, and this leaves
    /// the shuffles only square matrices to transpose.
    #[inline(always)]
    fn dealt<W: Words>(vectors: [W::Vector; 16]) -> [W::Vector; 16] {
        let runs = 16 / W::LANES;
        let mut dealt = vectors;
        for (place, vector) in dealt.iter_mut().enumerate() {
            *vector = vectors[place % runs * W::LANES + place / runs];
        }
        dealt
    }

    #[inline(always)]
    fn quarter_round<W: Words>(simd: W, state: &mut [W::Vector; 16], [a, b, c, d]: [usize; 4]) {
        for (sum, term, mixed, bits) in [(a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)] {
            state[sum] = simd.add(state[sum], state[term]);
            state[mixed] = simd.rotate_left(simd.xor(state[mixed], state[sum]), bits);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Fill = fn(Rounds, &[u8; 32], &[u8; 12], u32, &mut [u8]);

    #[test]
    fn every_instruction_set_gives_the_chacha20_crates_stream() {
        let ways: &[Fill] = &[
            fill,
            fill_from_crate,
            #[cfg(target_arch = "x86_64")]
            |rounds, key, nonce, first, bytes| match pulp::x86::V3::try_new() {
                Some(avx2) => sliced::fill(avx2, rounds, key, nonce, first, bytes),
                None => fill(rounds, key, nonce, first, bytes),
            },
        ];
        let (key, nonce) = (std::array::from_fn(|at| at as u8), *b"twelve bytes");
        let (mut twelve, mut twenty) = (vec![0; 5_000], vec![0; 5_000]);
        ChaCha12::new(&key.into(), &nonce.into()).write_keystream(&mut twelve);
        ChaCha20::new(&key.into(), &nonce.into()).write_keystream(&mut twenty);
        for (way, len) in ways.iter().flat_map(|way| (0..2_100).map(move |len| (way, len))) {
            for (rounds, expected) in [(Rounds::Twelve, &twelve), (Rounds::Twenty, &twenty)] {
                let (first, mut bytes) = (len % 37, vec![0xff; len]);
                way(rounds, &key, &nonce, first as u32, &mut bytes);
                assert!(bytes == expected[first * BLOCK_LEN..][..len], "{rounds:?}, {len}");
            }
        }
    }
}
