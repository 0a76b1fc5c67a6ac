//! Two messages at a time on x86's SHA instructions, whose latency leaves room for a second one.

use std::arch::x86_64::*;

use pulp::cast;

use super::{Block, Hash};
use crate::sha2_constants::{INITIAL_256, ROUND_CONSTANTS_256};

/// Exists only where the processor has the instructions.
#[derive(Clone, Copy, Debug)]
pub(super) struct ShaExtensions(());

impl ShaExtensions {
    pub(super) fn detect() -> Option<Self> {
        (is_x86_feature_detected!("sha") && is_x86_feature_detected!("ssse3")).then_some(Self(()))
    }

    #[allow(unsafe_code, reason = "pulp has no SHA instructions")]
    pub(super) fn hash(self, messages: &[&[Block]], hashes: &mut [Hash]) {
        for (hashes, &pair) in hashes.chunks_mut(2).zip(messages.as_chunks().0) {
            // SAFETY: `detect` found both features, and the function has no other condition.
            let both = unsafe { hash_pair(pair) };
            hashes.copy_from_slice(&both[..hashes.len()]);
        }
    }
}

#[target_feature(enable = "sha,ssse3")]
fn hash_pair(messages: [&[Block]; 2]) -> [Hash; 2] {
    let big_endian: __m128i = cast([3_u8, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12]);
    let constants = ROUND_CONSTANTS_256.as_chunks::<4>().0;
    // The instructions hold the state's words in this order.
    let [a, b, c, d, e, f, g, h] = INITIAL_256;
    let mut states: [[__m128i; 2]; 2] = cast([[f, e, b, a, h, g, d, c]; 2]);
    for (&first, &second) in messages[0].iter().zip(messages[1]) {
        let mut schedules: [[__m128i; 4]; 2] = cast([first, second]);
        let before = states;
        macro_rules! four_rounds {
            ($($step:literal)*) => {$(
                for (state, words) in states.iter_mut().zip(&mut schedules) {
                    let [oldest, older, newer, newest] = *words;
                    let next = if $step < 4 {
                        _mm_shuffle_epi8(oldest, big_endian)
                    } else {
                        let early = _mm_sha256msg1_epu32(oldest, older);
                        let sum = _mm_add_epi32(early, _mm_alignr_epi8::<4>(newest, newer));
                        _mm_sha256msg2_epu32(sum, newest)
                    };
                    *words = [older, newer, newest, next];
                    let known = _mm_add_epi32(next, cast(constants[$step]));
                    state[1] = _mm_sha256rnds2_epu32(state[1], state[0], known);
                    let known = _mm_shuffle_epi32::<0x0e>(known);
                    state[0] = _mm_sha256rnds2_epu32(state[0], state[1], known);
                }
            )*};
        }
        four_rounds!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
        for (half, &addend) in states.as_flattened_mut().iter_mut().zip(before.as_flattened()) {
            *half = _mm_add_epi32(*half, addend);
        }
    }
    states.map(|state| {
        let [f, e, b, a, h, g, d, c]: [u32; 8] = cast(state);
        cast([a, b, c, d, e, f, g, h].map(u32::to_be))
    })
}
