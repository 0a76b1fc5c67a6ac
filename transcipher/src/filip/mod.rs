//! FiLIP-144 in the clear, as in section 2.3 of Méaux, Park and Pereira, "Towards Practical
//! Transciphering for FHE with Setup Independent of the Plaintext Space".
//!
//! Each keystream bit filters 144 key bits, which the nonce picks, orders and whitens.

pub(crate) mod encrypted;

use rand_core::Rng;

use crate::derive::{self, Seed};

pub(crate) const KEY_BITS: usize = 1 << 14;

const TAPS: usize = 144;
/// The filter XORs this many taps with a threshold function of the other 63.
const XOR_TAPS: usize = 81;
const THRESHOLD: u8 = 32;

/// One input of the filter: a key bit, negated if `whitened`.
#[derive(Clone, Copy, Debug, Default)]
struct Tap {
    position: usize,
    whitened: bool,
}

type Taps = [Tap; TAPS];

/// The public part of one file's keystream: the taps, which its nonce decides.
pub(crate) struct Keystream(Seed);

impl Keystream {
    pub(crate) fn new(nonce: &Seed) -> Self {
        Self(derive::hash("filip file", &[nonce]))
    }

    /// The eight bits of keystream for the byte at `offset`.
    pub(crate) fn byte(&self, key: &[u8], offset: u64) -> u8 {
        (0..8).fold(0, |byte, bit| byte | filter(key, &self.taps(offset, bit)) << bit)
    }

    /// Drawing without replacement picks the subset and its permutation at once.
    fn taps(&self, offset: u64, bit: u8) -> Taps {
        let mut stream = derive::stream(&self.0, 8 * offset + u64::from(bit));
        let mut taken = [0u64; KEY_BITS / 64];
        let (mut taps, mut filled) = ([Tap::default(); TAPS], 0);
        loop {
            let word = stream.next_u32() as usize;
            for draw in [word, word >> 16] {
                let position = draw % KEY_BITS;
                let (seen, flag) = (&mut taken[position / 64], 1 << (position % 64));
                if *seen & flag == 0 {
                    *seen |= flag;
                    taps[filled] = Tap { position, whitened: draw & KEY_BITS != 0 };
                    filled += 1;
                    if filled == TAPS {
                        return taps;
                    }
                }
            }
        }
    }
}

/// The paper's filter XTHR[81, 32, 63]. It runs in constant time, since the positions are public.
fn filter(key: &[u8], taps: &Taps) -> u8 {
    let weight = |taps: &[Tap]| -> u8 {
        taps.iter().map(|tap| key[tap.position] ^ u8::from(tap.whitened)).sum()
    };
    // The second weight is below twice the threshold, so the shift compares the two.
    (weight(&taps[..XOR_TAPS]) & 1) ^ (weight(&taps[XOR_TAPS..]) >> THRESHOLD.ilog2())
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    /// Whitens `taps` so that `ones` of the XOR's inputs and `weight` of the threshold's are set.
    pub(super) fn steer(mut taps: Taps, key: &[u8], ones: usize, weight: usize) -> Taps {
        for (index, tap) in taps.iter_mut().enumerate() {
            let wanted = if index < XOR_TAPS { index < ones } else { index - XOR_TAPS < weight };
            tap.whitened = wanted != (key[tap.position] == 1);
        }
        taps
    }

    #[test]
    fn the_filter_is_parity_plus_majority() {
        let key = derive::secret_bits(&[1; 32], KEY_BITS);
        let taps = Keystream::new(&[2; 32]).taps(0, 0);
        for ones in 0..=81 {
            for weight in 0..=63 {
                let expected = (ones % 2 == 1) != (weight >= 32);
                assert_eq!(filter(&key, &steer(taps, &key, ones, weight)) == 1, expected);
            }
        }
    }

    #[test]
    fn taps_are_distinct_and_reach_the_whole_key() {
        let keystream = Keystream::new(&[3; 32]);
        let (mut reached, mut whitened) = (HashSet::new(), 0);
        for index in 0..4000 {
            let taps = keystream.taps(index / 8, (index % 8) as u8);
            let positions: HashSet<_> = taps.iter().map(|tap| tap.position).collect();
            assert_eq!(positions.len(), TAPS);
            reached.extend(positions);
            whitened += taps.iter().filter(|tap| tap.whitened).count();
        }
        assert_eq!(reached.len(), KEY_BITS);
        // Five deviations of 576,000 fair coins.
        assert!(whitened.abs_diff(288_000) < 1900, "{whitened}");
    }
}
