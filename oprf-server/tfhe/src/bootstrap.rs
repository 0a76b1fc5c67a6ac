//! Steps 2, 3 and 6: the modulus switch and the two bootstraps.

use std::fmt::Debug;

use chacha20::ChaCha20Rng;
use oprf_core::tfhe::KeyPart;
use oprf_core::tfhe::parameters::{ACCUMULATOR, INPUT, SWITCHED, Shape};
use oprf_core::{EvaluationKey, Seed};
use oprf_kernel::{Backend, FourierKey};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use zeroize::Zeroizing;

use super::Ciphertexts;
use super::extraction::{EXTRACTED_LEN, ORDER, extract};
use super::fresh::PublicKey;

const THIRD: u64 = u64::MAX / 3;
const SIXTH: u64 = u64::MAX / 6;

/// The one part of the pipeline that the lane kernel and the reference do differently.
pub(crate) trait BlindRotation: Debug + Send + Sync {
    /// As [`FourierKey::rotate`]. Without an `order`, the key bits go first to last.
    fn rotate(&self, accumulators: &mut [u64], exponents: &[u16], order: Option<&[usize]>);

    fn memory(&self) -> usize;
}

impl BlindRotation for FourierKey {
    fn rotate(&self, accumulators: &mut [u64], exponents: &[u16], order: Option<&[usize]>) {
        let ascending: Vec<usize> = (0..self.bits()).collect();
        self.rotate(accumulators, exponents, order.unwrap_or(&ascending));
    }

    fn memory(&self) -> usize {
        self.memory()
    }
}

pub(crate) fn lane_key(key: &EvaluationKey, part: KeyPart, backend: Backend) -> FourierKey {
    let (secret, gadget) = part.payload().expect("a bootstrap key encrypts a secret");
    FourierKey::new(backend, part.shape(), gadget, secret.shape().dimension(), |bit, rows| {
        key.ciphertexts(part, bit * gadget.levels * part.rows_per_level(), rows);
    })
}

/// Switches LWE ciphertexts under a binary secret to the modulus [`ORDER`].
///
/// The body takes half of each rounding error in the mask, so that the error counts ±1/2 times
/// in the phase, and not 0 or 1 times. The body is rounded down, so that table entry i stands for
/// the phase (i + 1/2)/`ORDER`.
pub(crate) fn switch_modulus(ciphertexts: &[u32], shape: Shape) -> Ciphertexts<u16> {
    const DROPPED_BITS: u32 = u32::BITS - ORDER.ilog2();
    let (len, dimension) = (shape.ciphertext_len(), shape.dimension());
    let mut results = Zeroizing::new(vec![0; ciphertexts.len()]);
    results.par_chunks_mut(len).zip(ciphertexts.par_chunks(len)).for_each(
        |(result, ciphertext)| {
            let mut errors = 0_i64;
            for (result, &word) in result.iter_mut().zip(&ciphertext[..dimension]) {
                let rounded = word.wrapping_add(1 << (DROPPED_BITS - 1)) >> DROPPED_BITS;
                errors += i64::from((rounded << DROPPED_BITS).wrapping_sub(word) as i32);
                *result = rounded as u16;
            }
            let body = ciphertext[dimension].wrapping_add((errors >> 1) as u32);
            result[dimension] = (body >> DROPPED_BITS) as u16;
        },
    );
    results
}

/// The keys that work under one accumulator secret.
#[derive(Debug)]
pub(crate) struct Bootstrap {
    pub(crate) rotation: Box<dyn BlindRotation>,
    pub(crate) public: PublicKey,
}

impl Bootstrap {
    /// Turns w/2 into w/3.
    pub(crate) fn mod2_to_thirds(&self, ciphertexts: &[u16], coins: &Seed) -> Ciphertexts<u64> {
        let table = |entry: usize| if entry < ORDER / 4 { SIXTH.wrapping_neg() } else { SIXTH };
        let mut results = self.look_up(ciphertexts, INPUT, table, coins, None);
        for result in results.chunks_mut(EXTRACTED_LEN) {
            result[EXTRACTED_LEN - 1] = result[EXTRACTED_LEN - 1].wrapping_add(SIXTH);
        }
        results
    }

    /// Gives z/3 new noise, taking the key bits in a random order.
    pub(crate) fn refresh_thirds(
        &self,
        ciphertexts: &[u16],
        coins: &Seed,
        order_coins: &Seed,
    ) -> Ciphertexts<u64> {
        // (entry + 1/2)/ORDER lies between 1/12 and 5/12.
        let table =
            |entry: usize| if (ORDER..5 * ORDER).contains(&(12 * entry + 6)) { THIRD } else { 0 };
        let mut order: Zeroizing<Vec<usize>> = Zeroizing::new((0..SWITCHED.dimension()).collect());
        order.shuffle(&mut ChaCha20Rng::from_seed(order_coins.0));
        self.look_up(ciphertexts, SWITCHED, table, coins, Some(&order))
    }

    /// Each accumulator starts as the table plus its own encryption of 0. The body's rotation is
    /// last, as part of the extraction.
    fn look_up(
        &self,
        ciphertexts: &[u16],
        shape: Shape,
        table: impl Fn(usize) -> u64,
        coins: &Seed,
        order: Option<&[usize]>,
    ) -> Ciphertexts<u64> {
        let (len, count) = (shape.ciphertext_len(), ciphertexts.len() / shape.ciphertext_len());
        let mut accumulators = self.public.zeros(count, coins);
        let mut masks = Zeroizing::new(Vec::with_capacity(count * shape.dimension()));
        for (accumulator, ciphertext) in
            accumulators.chunks_mut(ACCUMULATOR.ciphertext_len()).zip(ciphertexts.chunks(len))
        {
            for (entry, word) in accumulator[ACCUMULATOR.dimension()..].iter_mut().enumerate() {
                *word = word.wrapping_add(table(entry));
            }
            masks.extend_from_slice(&ciphertext[..len - 1]);
        }

        self.rotation.rotate(&mut accumulators, &masks, order);

        let mut results = Zeroizing::new(vec![0; count * EXTRACTED_LEN]);
        let rotated =
            accumulators.par_chunks(ACCUMULATOR.ciphertext_len()).zip(ciphertexts.par_chunks(len));
        results.par_chunks_mut(EXTRACTED_LEN).zip(rotated).for_each(
            |(result, (accumulator, ciphertext))| {
                extract(accumulator, ciphertext[len - 1].into(), result);
                // Fresh encryptions and the flood hide nothing below the key's modulus.
                result.iter_mut().for_each(|word| *word = round_to_modulus(*word));
            },
        );
        results
    }
}

fn round_to_modulus(word: u64) -> u64 {
    let unit = 1 << (u64::BITS - ACCUMULATOR.modulus_bits);
    word.wrapping_add(unit / 2) & !(unit - 1)
}
