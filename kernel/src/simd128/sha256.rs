//! SHA-256 (FIPS 180-4), with one message in each lane.

use std::arch::wasm32::*;

use zeroize::Zeroizing;

use super::{rotate_left, transpose};

const BLOCK_LEN: usize = 64;
const INITIAL: [u32; 8] = root_fractions(2);
static ROUND_CONSTANTS: [u32; 64] = root_fractions(3);

/// The hashes of four messages of one length.
pub fn digest_four(messages: [&[u8]; 4]) -> [[u8; 32]; 4] {
    let len = messages[0].len();
    assert!(messages.iter().all(|message| message.len() == len));
    let mut state = INITIAL.map(|word| u32x4_splat(word));
    for block in 0..len / BLOCK_LEN {
        compress(&mut state, messages.map(|message| &message.as_chunks().0[block]));
    }

    let rest = len % BLOCK_LEN;
    let blocks = (rest + 9).div_ceil(BLOCK_LEN);
    // Held as words, since wiping takes one volatile write for each element.
    let mut tails = Zeroizing::new([[0_u64; 16]; 4]);
    for (tail, message) in tails.iter_mut().zip(messages) {
        tail[8 * blocks - 1] = (8 * len as u64).to_be();
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(tail);
        bytes[..rest].copy_from_slice(&message[len - rest..]);
        bytes[rest] = 0x80;
    }
    let tails: &[[[u8; BLOCK_LEN]; 2]; 4] = bytemuck::cast_ref(&*tails);
    for block in 0..blocks {
        compress(&mut state, tails.each_ref().map(|tail| &tail[block]));
    }

    let [a, b, c, d, e, f, g, h] = state.map(swap_bytes);
    let (low, high) = (transpose([a, b, c, d]), transpose([e, f, g, h]));
    std::array::from_fn(|lane| bytemuck::cast([low[lane], high[lane]]))
}

#[inline(never)]
fn compress(state: &mut [v128; 8], blocks: [&[u8; BLOCK_LEN]; 4]) {
    let mut schedule = [u32x4_splat(0); 64];
    for (quarter, words) in schedule[..16].as_chunks_mut().0.iter_mut().enumerate() {
        let load =
            |lane: usize| swap_bytes(bytemuck::cast(blocks[lane].as_chunks::<16>().0[quarter]));
        *words = transpose([load(0), load(1), load(2), load(3)]);
    }
    for t in 16..64 {
        let (early, late) = (schedule[t - 15], schedule[t - 2]);
        let early = v128_xor(rotations(early, [7, 18]), u32x4_shr(early, 3));
        let late = v128_xor(rotations(late, [17, 19]), u32x4_shr(late, 10));
        schedule[t] =
            u32x4_add(u32x4_add(schedule[t - 16], early), u32x4_add(schedule[t - 7], late));
    }

    let [mut a, mut b, mut c, mut d, mut e, mut f, mut g, mut h] = *state;
    for (words, constants) in
        schedule.as_chunks::<8>().0.iter().zip(ROUND_CONSTANTS.as_chunks::<8>().0)
    {
        macro_rules! rounds {
            ($($t:literal)*) => {$(
                let known = u32x4_add(h, u32x4_add(words[$t], u32x4_splat(constants[$t])));
                let first = u32x4_add(u32x4_add(known, v128_bitselect(f, g, e)), rotations(e, [6, 11, 25]));
                let majority = v128_bitselect(c, b, v128_xor(a, b));
                let second = u32x4_add(rotations(a, [2, 13, 22]), majority);
                [a, b, c, d, e, f, g, h] = [u32x4_add(first, second), a, b, c, u32x4_add(d, first), e, f, g];
            )*};
        }
        rounds!(0 1 2 3 4 5 6 7);
    }
    for (word, addend) in state.iter_mut().zip([a, b, c, d, e, f, g, h]) {
        *word = u32x4_add(*word, addend);
    }
}

/// The XOR of these rotations to the right.
#[inline(always)]
fn rotations<const N: usize>(words: v128, counts: [u32; N]) -> v128 {
    counts.iter().fold(u32x4_splat(0), |sum, bits| v128_xor(sum, rotate_left(words, 32 - bits)))
}

#[inline(always)]
fn swap_bytes(words: v128) -> v128 {
    u8x16_shuffle::<3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12>(words, words)
}

/// The standard's constants: 32 bits of the fraction of this root of each of the first primes.
const fn root_fractions<const N: usize>(degree: u32) -> [u32; N] {
    let (mut fractions, mut found, mut number) = ([0; N], 0, 2_u128);
    while found < N {
        let mut divisor = 2;
        while !number.is_multiple_of(divisor) {
            divisor += 1;
        }
        if divisor == number {
            let (mut root, mut bit) = (0_u128, 1 << 36);
            while bit > 0 {
                if (root | bit).pow(degree) <= number << (32 * degree) {
                    root |= bit;
                }
                bit /= 2;
            }
            fractions[found] = root as u32;
            found += 1;
        }
        number += 1;
    }
    fractions
}
