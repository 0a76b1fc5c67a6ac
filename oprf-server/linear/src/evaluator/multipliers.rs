//! The multipliers r_i: polynomials with centred binomial coefficients, whose parities are the
//! entries of M. The message is at q/2, so only a coefficient's parity acts on it.

use oprf_core::Seed;
use oprf_core::linear::{
    BLOCK_BITS, BLOCKS, DEGREE, MESSAGE_BLOCKS, MULTIPLIER_BITS, PHASES, StreamLabel,
};
use oprf_kernel::INTERLEAVED;
use oprf_kernel::chacha::{self, Rounds};
use zeroize::Zeroizing;

use super::affine::{AffineMap, BLOCK_WORDS};

const _: () = assert!(MULTIPLIER_BITS == u16::BITS);
const MEAN: i16 = MULTIPLIER_BITS as i16 / 2;

/// A *stripe* is the coefficients that multiply one bit of y: one for each phase of each result of
/// a group.
const STRIPE: usize = PHASES * INTERLEAVED;
/// Columns of M in one word.
const WORD_BITS: usize = u16::BITS as usize;

pub(super) struct Sampler<'a> {
    map: &'a AffineMap<'a>,
    /// The tape is two megabytes, so it takes ChaCha12, under a key that serves nothing else.
    tape_key: Seed,
    /// A random word for each coefficient.
    pub(super) tape: Zeroizing<Vec<u16>>,
    /// The block's part of M, word by word, in the order of a stripe.
    parities: Zeroizing<[[u16; STRIPE]; BLOCK_WORDS]>,
}

impl<'a> Sampler<'a> {
    pub(super) fn new(map: &'a AffineMap<'a>, coins: &Seed) -> Self {
        let mut tape_key = Seed([0; 32]);
        coins.fill(StreamLabel::Multipliers, 0, &mut tape_key.0);
        let tape = Zeroizing::new(vec![0; DEGREE * INTERLEAVED]);
        Self { map, tape_key, tape, parities: Zeroizing::new([[0; _]; _]) }
    }

    /// One block's multipliers for a group of results, by coefficient and then by result.
    #[inline(always)]
    pub(super) fn draw(&mut self, group: usize, block: usize, output: &mut [[i16; INTERLEAVED]]) {
        let first = (group * BLOCKS + block) * size_of_val(&self.tape[..]) / chacha::BLOCK_LEN;
        let tape = bytemuck::cast_slice_mut(&mut self.tape);
        chacha::fill(Rounds::Twelve, &self.tape_key.0, &[0; 12], first as u32, tape);
        let output = output.as_flattened_mut();
        if block == MESSAGE_BLOCKS {
            for (coefficient, &word) in output.iter_mut().zip(self.tape.iter()) {
                *coefficient = free(u16::from_le(word));
            }
            return;
        }

        let (tape, output) =
            (self.tape.as_chunks::<STRIPE>().0, output.as_chunks_mut::<STRIPE>().0);
        let parities = self.parities.as_mut_slice();
        for place in 0..STRIPE {
            let (phase, result) = (place / INTERLEAVED, group * INTERLEAVED + place % INTERLEAVED);
            for (parities, word) in
                parities.iter_mut().zip(self.map.block(result * PHASES + phase, block))
            {
                parities[place] = word;
            }
        }
        for bit in 0..BLOCK_BITS {
            // Bit j of the block stands at X^(8j), so X^(t − 8j) carries it to phase t.
            let stripe = (BLOCK_BITS - bit) % BLOCK_BITS;
            let (words, parities) = (tape[stripe], parities[bit / WORD_BITS]);
            let mut coefficients = [0; STRIPE];
            for place in 0..STRIPE {
                let parity = parities[place] >> (bit % WORD_BITS);
                coefficients[place] = conditioned(u16::from_le(words[place]), parity);
            }
            output[stripe] = coefficients;
        }
    }
}

/// A coefficient of any parity: the sum of 16 bits, less their mean, from −8 to 8.
#[inline(always)]
pub(super) fn free(word: u16) -> i16 {
    ones(word) as i16 - MEAN
}

/// As [`free`], given that the result has the lowest bit of `parity`. It sums 15 bits, and sets the
/// 16th to fit.
#[inline(always)]
pub(super) fn conditioned(word: u16, parity: u16) -> i16 {
    let sum = ones(word & 0x7fff);
    (sum + ((sum ^ parity) & 1)) as i16 - MEAN
}

#[inline(always)]
fn ones(word: u16) -> u16 {
    // In WebAssembly, `count_ones` would take each word out of its vector.
    if cfg!(target_family = "wasm") { ones_by_halves(word) } else { word.count_ones() as u16 }
}

#[inline(always)]
pub(super) fn ones_by_halves(word: u16) -> u16 {
    let pairs = word - (word >> 1 & 0x5555);
    let nibbles = (pairs & 0x3333) + (pairs >> 2 & 0x3333);
    let bytes = (nibbles + (nibbles >> 4)) & 0x0f0f;
    (bytes & 0xff) + (bytes >> 8)
}
