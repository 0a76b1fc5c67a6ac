//! From the TFHE key to the small key, and on to the modulus 2N: what precedes each rotation.

use oprf_kernel::{Backend, WordMatrix};
use oprf_kernel::{bits, key_noise};
use rand_core::Rng;
use rayon::prelude::*;
use tfhe::core_crypto::prelude::*;

use super::{DIMENSION, RING};
use crate::Ciphertext;
use crate::ciphertext::Sample;
use crate::derive::{self, Seed};
use crate::rotation::Switched;

/// `TUniform(3)` at this modulus is tfhe's `TUniform(45)` at 2^64.
const MODULUS_BITS: u32 = 22;
const LEVELS: usize = 4;
const BASE_BITS: usize = 4;

/// A row for each bit of the TFHE key and each level, least significant first.
const ROWS: usize = Ciphertext::DIMENSION * LEVELS;
/// The rows take their masks from streams far beyond those of the GGSW ciphertexts.
const FIRST_STREAM: u64 = 1 << 32;

pub(super) const STORED_LEN: usize = bits::packed_len(ROWS, MODULUS_BITS);

pub(super) struct KeySwitchKey(WordMatrix);

/// The bodies of the key that switches from `large` to `small`.
pub(super) fn encrypt(large: &[u8], small: &[u8], masks: &Seed, noise: &Seed) -> Vec<u8> {
    let body = |row| {
        let weight = MODULUS_BITS as usize - BASE_BITS * (LEVELS - row % LEVELS);
        let message = u64::from(large[row / LEVELS]) << weight;
        let product: u64 = mask(masks, row).zip(small).map(|(a, &bit)| a * u64::from(bit)).sum();
        let noise = key_noise(derive::stream(noise, row as u64).next_u32() as u8);
        (product + message).wrapping_add_signed(noise) % (1 << MODULUS_BITS)
    };
    let bodies: Vec<_> = (0..ROWS).into_par_iter().map(body).collect();
    let mut bytes = vec![0; STORED_LEN];
    bits::pack(bodies, MODULUS_BITS, &mut bytes);
    bytes
}

impl KeySwitchKey {
    pub(super) fn new(masks: &Seed, bodies: &[u8]) -> Self {
        Self(WordMatrix::new(Backend::detect(), ROWS, DIMENSION + 1, |row, words| {
            let values = mask(masks, row).chain([bits::unpack(bodies, MODULUS_BITS, row)]);
            words
                .iter_mut()
                .zip(values)
                .for_each(|(word, value)| *word = value << (64 - MODULUS_BITS));
        }))
    }

    /// The modulus switch is centred, and rounds down: the phase x lands on ⌊2N·x⌋.
    pub(super) fn apply(&self, samples: &[Sample]) -> Vec<Switched> {
        let decomposer =
            SignedDecomposer::new(DecompositionBaseLog(BASE_BITS), DecompositionLevelCount(LEVELS));
        let masks = samples.iter().flat_map(|sample| &sample.0[..Ciphertext::DIMENSION]);
        let terms = masks.flat_map(|&word| decomposer.decompose(word));
        let products = self.0.multiply(&terms.map(|term| term.value() as i8).collect::<Vec<_>>());

        let switch = |(product, sample): (&[u32], &Sample)| {
            let mut words: Vec<_> =
                product.iter().map(|word| u64::from(word.wrapping_neg()) << 32).collect();
            words[DIMENSION] = words[DIMENSION].wrapping_add(sample.0[Ciphertext::DIMENSION]);
            let switched = lwe_ciphertext_centered_binary_modulus_switch::<_, usize, _>(
                LweCiphertext::from_container(words, CiphertextModulus::new_native()),
                RING.polynomial_size().to_blind_rotation_input_modulus_log(),
            );
            Switched {
                mask: switched.mask().map(|a| a as u16).collect(),
                body: switched.body() as u16,
            }
        };
        products.chunks(DIMENSION + 1).zip(samples).map(switch).collect()
    }
}

fn mask(seed: &Seed, row: usize) -> impl Iterator<Item = u64> {
    let mut words = [[0; 4]; DIMENSION];
    derive::stream(seed, FIRST_STREAM + row as u64).fill_bytes(words.as_flattened_mut());
    words.into_iter().map(|word| u64::from(u32::from_le_bytes(word)) % (1 << MODULUS_BITS))
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::testing::LWR;

    fn dot(mask: impl Iterator<Item = u64>, key: &[u8]) -> u64 {
        mask.zip(key).map(|(a, &bit)| a * u64::from(bit)).sum()
    }

    #[test]
    fn rows_carry_the_stated_noise() {
        let small = derive::secret_bits(&[2; 32], DIMENSION);
        let bodies = encrypt(&[0; 2048], &small, &[3; 32], &[4; 32]);
        let squares = (0..ROWS).map(|row| {
            let body = bits::unpack(&bodies, MODULUS_BITS, row);
            let phase = body.wrapping_sub(dot(mask(&[3; 32], row), &small));
            (((phase << 42) as i64 >> 42) as f64).powi(2)
        });
        let variance = squares.sum::<f64>() / ROWS as f64;
        assert!((variance / 21.5 - 1.0).abs() < 0.05, "the variance is {variance}");
    }

    /// The failure probability of every bootstrap rests on this deviation, which is 4.81 steps of
    /// 1/4096 by the usual formulas.
    #[test]
    fn the_noise_before_a_rotation_is_as_modelled() {
        let (small, mut rng) = (derive::secret_bits(&[2; 32], DIMENSION), StdRng::seed_from_u64(1));
        let key = KeySwitchKey::new(&[3; 32], &encrypt(&LWR.tfhe_bits, &small, &[3; 32], &[4; 32]));
        let zero = |_| {
            let sample = Sample((0..=Ciphertext::DIMENSION).map(|_| rng.random()).collect());
            let phase = sample.phase(&LWR.tfhe_bits);
            sample.plus(phase.wrapping_neg())
        };
        let errors: Vec<f64> = (key.apply(&(0..1000).map(zero).collect::<Vec<_>>()).iter())
            .map(|Switched { mask, body }| {
                let phase =
                    u64::from(*body).wrapping_sub(dot(mask.iter().map(|&a| a.into()), &small));
                ((phase << 52) as i64 >> 52) as f64 + 0.5
            })
            .collect();
        let mean = errors.iter().sum::<f64>() / 1000.0;
        let deviation = (errors.iter().map(|e| e * e).sum::<f64>() / 1000.0).sqrt();
        assert!(mean.abs() < 0.6 && (deviation / 4.81 - 1.0).abs() < 0.08, "{mean}, {deviation}");
    }
}
