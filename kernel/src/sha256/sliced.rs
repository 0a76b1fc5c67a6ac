//! One message in each lane of a vector.

use super::{Block, Hash};
use crate::sha2_constants::{INITIAL_256, ROUND_CONSTANTS_256};
use crate::words::Words;

pub(super) fn hash<W: Words>(simd: W, messages: &[&[Block]], hashes: &mut [Hash]) {
    for (hashes, messages) in hashes.chunks_mut(W::LANES).zip(messages.chunks_exact(W::LANES)) {
        simd.vectorize(
            #[inline(always)]
            || hash_lanes(simd, messages, hashes),
        );
    }
}

#[inline(always)]
fn hash_lanes<W: Words>(simd: W, messages: &[&[Block]], hashes: &mut [Hash]) {
    let mut state = [simd.splat(0); 8];
    for (vector, word) in state.iter_mut().zip(INITIAL_256) {
        *vector = simd.splat(word);
    }
    for block in 0..messages[0].len() {
        let mut schedule = [simd.splat(0); 16];
        for (parts, message) in schedule.chunks_exact_mut(16 / W::LANES).zip(messages) {
            for (part, bytes) in parts.iter_mut().zip(message[block].chunks_exact(4 * W::LANES)) {
                *part = simd.swap_bytes(bytemuck::pod_read_unaligned(bytes));
            }
        }
        simd.transpose(&mut schedule, W::LANES);
        compress(simd, &mut state, schedule);
    }
    for vector in &mut state {
        *vector = simd.swap_bytes(*vector);
    }
    simd.transpose(&mut state, 8);
    hashes.copy_from_slice(&bytemuck::cast_slice(&state)[..hashes.len()]);
}

#[inline(always)]
fn compress<W: Words>(simd: W, state: &mut [W::Vector; 8], mut schedule: [W::Vector; 16]) {
    let [mut a, mut b, mut c, mut d, mut e, mut f, mut g, mut h] = *state;
    for (pass, constants) in ROUND_CONSTANTS_256.as_chunks::<16>().0.iter().enumerate() {
        macro_rules! rounds {
            ($($t:literal)*) => {
                if pass > 0 {$(
                    let (early, late) = (schedule[($t + 1) % 16], schedule[($t + 14) % 16]);
                    let early = mix(simd, early, [7, 18], simd.shift_right(early, 3));
                    let late = mix(simd, late, [17, 19], simd.shift_right(late, 10));
                    let sum = simd.add(simd.add(schedule[$t], early), schedule[($t + 9) % 16]);
                    schedule[$t] = simd.add(sum, late);
                )*}
                $(
                    let known = simd.add(h, simd.add(schedule[$t], simd.splat(constants[$t])));
                    let first = simd.add(known, simd.select(e, f, g));
                    let first = simd.add(first, mix(simd, e, [6, 11], simd.rotate_left(e, 7)));
                    let majority = simd.select(simd.xor(a, b), c, b);
                    let second = simd.add(mix(simd, a, [2, 13], simd.rotate_left(a, 10)), majority);
                    [a, b, c, d, e, f, g, h] =
                        [simd.add(first, second), a, b, c, simd.add(d, first), e, f, g];
                )*
            };
        }
        rounds!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    }
    for (word, addend) in state.iter_mut().zip([a, b, c, d, e, f, g, h]) {
        *word = simd.add(*word, addend);
    }
}

/// The XOR of two rotations to the right, and `third`.
#[inline(always)]
fn mix<W: Words>(simd: W, words: W::Vector, bits: [u32; 2], third: W::Vector) -> W::Vector {
    let rotations = [simd.rotate_left(words, 32 - bits[0]), simd.rotate_left(words, 32 - bits[1])];
    simd.xor(simd.xor(rotations[0], rotations[1]), third)
}
