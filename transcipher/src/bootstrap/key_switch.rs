//! From the TFHE key to the small key, and on to the modulus 2N: what precedes each rotation.

use oprf_kernel::{Backend, WordMatrix, bits, key_noise};
use rand_core::Rng;
use rayon::prelude::*;
use tfhe::core_crypto::prelude::*;

use super::GLWE;
use crate::Ciphertext;
use crate::ciphertext::LweSample;
use crate::derive::{self, Seed};
use crate::rotation::Switched;

/// The rows' masks share a seed with the GGSW ciphertexts, so their streams start far beyond those.
const FIRST_STREAM: u64 = 1 << 32;

/// The parameters of a small key and of the key switch to it, whose noise is `TUniform(3)`.
#[derive(Clone, Copy, Debug)]
pub struct Switch {
    /// The length of the small key.
    pub dimension: usize,
    /// The modulus is 2 to this power.
    pub modulus_bits: u32,
    /// The digits of the gadget.
    pub levels: usize,
    /// The bits in a digit.
    pub base_bits: usize,
}

impl Switch {
    /// As in tfhe's `PARAM_MESSAGE_2_CARRY_2`. The dimension divides into steps of 2 or 3 key bits.
    pub const BOOTSTRAP: Self = Self { dimension: 918, modulus_bits: 22, levels: 4, base_bits: 4 };
    /// A value without padding has twice the room for noise, so a shorter key does.
    pub const TABLES: Self = Self { dimension: 846, modulus_bits: 21, levels: 5, base_bits: 3 };

    /// The LWE ciphertexts in the switching key: one for each bit of the TFHE key and each level,
    /// least significant first.
    pub fn rows(self) -> usize {
        Ciphertext::DIMENSION * self.levels
    }

    /// What a row encrypts, if its bit of the TFHE key is set.
    pub fn weight(self, row: usize) -> u64 {
        1 << (self.modulus_bits as usize - self.base_bits * (self.levels - row % self.levels))
    }

    /// The gadget digits of each sample's mask, one for each row.
    pub fn digits(self, samples: &[LweSample]) -> Vec<i8> {
        let base = DecompositionBaseLog(self.base_bits);
        let decomposer = SignedDecomposer::new(base, DecompositionLevelCount(self.levels));
        let masks = samples.iter().flat_map(|sample| &sample.0[..Ciphertext::DIMENSION]);
        masks.flat_map(|&word| decomposer.decompose(word)).map(|term| term.value() as i8).collect()
    }

    pub(super) fn stored_len(self) -> usize {
        bits::packed_len(self.rows(), self.modulus_bits)
    }

    /// The bodies of the key that switches from `large` to `small`.
    pub(super) fn encrypt(self, large: &[u8], small: &[u8], masks: &Seed, noise: &Seed) -> Vec<u8> {
        let body = |row| {
            let message = u64::from(large[row / self.levels]) * self.weight(row);
            let terms = self.mask(masks, row).zip(small).map(|(a, &bit)| a * u64::from(bit));
            let noise = key_noise(derive::stream(noise, row as u64).next_u32() as u8);
            (terms.sum::<u64>() + message).wrapping_add_signed(noise) % (1 << self.modulus_bits)
        };
        let bodies: Vec<_> = (0..self.rows()).into_par_iter().map(body).collect();
        let mut bytes = vec![0; self.stored_len()];
        bits::pack(bodies, self.modulus_bits, &mut bytes);
        bytes
    }

    fn mask(self, seed: &Seed, row: usize) -> impl Iterator<Item = u64> {
        let mut words = vec![[0; 4]; self.dimension];
        derive::stream(seed, FIRST_STREAM + row as u64).fill_bytes(words.as_flattened_mut());
        let modulus = 1 << self.modulus_bits;
        words.into_iter().map(move |word| u64::from(u32::from_le_bytes(word)) & (modulus - 1))
    }
}

#[derive(Debug)]
pub(super) struct KeySwitchKey {
    switch: Switch,
    rows: WordMatrix,
}

impl KeySwitchKey {
    pub(super) fn new(switch: Switch, masks: &Seed, bodies: &[u8]) -> Self {
        let Switch { dimension, modulus_bits, .. } = switch;
        let rows =
            WordMatrix::new(Backend::detect(), switch.rows(), dimension + 1, |row, words| {
                let values =
                    switch.mask(masks, row).chain([bits::unpack(bodies, modulus_bits, row)]);
                for (word, value) in words.iter_mut().zip(values) {
                    *word = value << (64 - modulus_bits);
                }
            });
        Self { switch, rows }
    }

    /// Switches key, then modulus. The second is centred and rounds down: a phase x in [0, 1)
    /// becomes the greatest multiple of `stride` that is at most 2N·x.
    pub(super) fn apply(&self, samples: &[LweSample], stride: usize) -> Vec<Switched> {
        let dimension = self.switch.dimension;
        let products = self.rows.multiply(&self.switch.digits(samples));
        let switch = |(product, sample): (&[u32], &LweSample)| {
            let mut words: Vec<_> =
                product.iter().map(|word| u64::from(word.wrapping_neg()) << 32).collect();
            words[dimension] = words[dimension].wrapping_add(sample.0[Ciphertext::DIMENSION]);
            let switched = lwe_ciphertext_centered_binary_modulus_switch::<_, usize, _>(
                LweCiphertext::from_container(words, CiphertextModulus::new_native()),
                PolynomialSize(GLWE.degree / stride).to_blind_rotation_input_modulus_log(),
            );
            Switched {
                mask: switched.mask().map(|a| (a * stride) as u16).collect(),
                body: (switched.body() * stride) as u16,
            }
        };
        products.chunks(dimension + 1).zip(samples).map(switch).collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::tests::LWR;

    fn dot(mask: impl Iterator<Item = u64>, key: &[u8]) -> u64 {
        mask.zip(key).map(|(a, &bit)| a * u64::from(bit)).sum()
    }

    #[test]
    fn rows_carry_the_stated_noise() {
        for switch in [Switch::BOOTSTRAP, Switch::TABLES] {
            let small = derive::secret_bits(&[2; 32], switch.dimension);
            let bodies = switch.encrypt(&[0; 2048], &small, &[3; 32], &[4; 32]);
            let spare = 64 - switch.modulus_bits;
            let squares = (0..switch.rows()).map(|row| {
                let body = bits::unpack(&bodies, switch.modulus_bits, row);
                let phase = body.wrapping_sub(dot(switch.mask(&[3; 32], row), &small));
                (((phase << spare) as i64 >> spare) as f64).powi(2)
            });
            let variance = squares.sum::<f64>() / switch.rows() as f64;
            assert!((variance / 21.5 - 1.0).abs() < 0.05, "the variance is {variance}");
        }
    }

    /// The failure probability of every bootstrap rests on this deviation. The expected ones, in
    /// steps of 1/4096, come from the usual formulas.
    #[test]
    fn the_noise_before_a_rotation_is_as_modelled() {
        for (switch, stride, expected) in [(Switch::BOOTSTRAP, 1, 4.81), (Switch::TABLES, 2, 8.8)] {
            let small = derive::secret_bits(&[2; 32], switch.dimension);
            let bodies = switch.encrypt(&LWR.tfhe_bits, &small, &[3; 32], &[4; 32]);
            let key = KeySwitchKey::new(switch, &[3; 32], &bodies);
            let mut rng = StdRng::seed_from_u64(1);
            let zero = |_| {
                let sample = LweSample((0..=Ciphertext::DIMENSION).map(|_| rng.random()).collect());
                let phase = sample.phase(&LWR.tfhe_bits);
                sample.plus(phase.wrapping_neg())
            };
            let error = |Switched { mask, body }: &Switched| {
                let phase =
                    u64::from(*body).wrapping_sub(dot(mask.iter().map(|&a| a.into()), &small));
                (((phase << 52) as i64 >> 52) as f64 + stride as f64 / 2.0) / expected
            };
            let switched = key.apply(&(0..1000).map(zero).collect::<Vec<_>>(), stride);
            let errors: Vec<f64> = switched.iter().map(error).collect();
            let mean = errors.iter().sum::<f64>() / 1000.0;
            let deviation = (errors.iter().map(|e| e * e).sum::<f64>() / 1000.0).sqrt();
            assert!(mean.abs() < 0.125 && (deviation - 1.0).abs() < 0.08, "{mean}, {deviation}");
        }
    }
}
