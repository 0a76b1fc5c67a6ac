//! ChaCha20 (RFC 8439), with one block in each lane.

use std::arch::wasm32::*;

use zeroize::Zeroizing;

use super::{rotate_left, transpose};

const GROUP_LEN: usize = 4 * 64;

/// The key stream from block 0.
pub fn fill(key: &[u8; 32], nonce: &[u8; 12], bytes: &mut [u8]) {
    let mut words = Zeroizing::new([[0; 4]; 16]);
    words[..4].as_flattened_mut().copy_from_slice(b"expand 32-byte k");
    words[4..12].as_flattened_mut().copy_from_slice(key);
    words[13..].as_flattened_mut().copy_from_slice(nonce);

    let (groups, rest) = bytes.as_chunks_mut();
    for (index, group) in groups.iter_mut().enumerate() {
        four_blocks(&words, 4 * index as u32, group);
    }
    if !rest.is_empty() {
        let mut last = Zeroizing::new([0; GROUP_LEN]);
        four_blocks(&words, 4 * groups.len() as u32, &mut last);
        rest.copy_from_slice(&last[..rest.len()]);
    }
}

#[inline(never)]
fn four_blocks(words: &[[u8; 4]; 16], first: u32, output: &mut [u8; GROUP_LEN]) {
    let initial = |index: usize| match index {
        12 => u32x4_add(u32x4_splat(first), u32x4(0, 1, 2, 3)),
        _ => u32x4_splat(u32::from_le_bytes(words[index])),
    };
    let mut state: [v128; 16] = std::array::from_fn(initial);
    for _ in 0..10 {
        half_round(&mut state, [[0, 4, 8, 12], [1, 5, 9, 13], [2, 6, 10, 14], [3, 7, 11, 15]]);
        half_round(&mut state, [[0, 5, 10, 15], [1, 6, 11, 12], [2, 7, 8, 13], [3, 4, 9, 14]]);
    }
    let output = output.as_chunks_mut::<16>().0;
    for quarter in 0..4 {
        let sum =
            |index: usize| u32x4_add(state[4 * quarter + index], initial(4 * quarter + index));
        for (block, bytes) in transpose([sum(0), sum(1), sum(2), sum(3)]).into_iter().enumerate() {
            output[4 * block + quarter] = bytemuck::cast(bytes);
        }
    }
}

/// Four quarter rounds, step by step together, so that each step has others to overlap with.
#[inline(always)]
fn half_round(state: &mut [v128; 16], quarters: [[usize; 4]; 4]) {
    macro_rules! step {
        ($sum:literal += $term:literal, $mixed:literal, $bits:literal) => {
            step!($sum, $term, $mixed, $bits; 0 1 2 3);
        };
        ($sum:literal, $term:literal, $mixed:literal, $bits:literal; $($quarter:literal)*) => {$(
            let at = quarters[$quarter];
            state[at[$sum]] = u32x4_add(state[at[$sum]], state[at[$term]]);
            state[at[$mixed]] = rotate_left(v128_xor(state[at[$mixed]], state[at[$sum]]), $bits);
        )*};
    }
    step!(0 += 1, 3, 16);
    step!(2 += 3, 1, 12);
    step!(0 += 1, 3, 8);
    step!(2 += 3, 1, 7);
}
