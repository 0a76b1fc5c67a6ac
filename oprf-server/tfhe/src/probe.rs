//! Measures the noise after each step, for a test that holds both sides' secrets.

use super::bootstrap::ORDER;
use super::{Coins, Evaluator, Stage};
use oprf_core::internal::prf::{self, Encoded, TagKey};
use oprf_core::internal::tfhe::EncryptedInput;
use oprf_core::internal::tfhe::parameters::RESPONSE_BITS;
use oprf_core::internal::tfhe::{ClientSecrets, Secret};

/// For steps 1 to 8, how far each ciphertext's phase is from its message, as a fraction of the torus.
#[derive(Clone, Debug, Default)]
pub struct Noise(pub [Vec<f64>; 8]);

impl Noise {
    /// Adds the samples of one evaluation of `input`, which must encrypt `encoded`.
    pub fn measure(
        &mut self,
        evaluator: &Evaluator,
        secrets: &ClientSecrets,
        key: &TagKey,
        (input, encoded): (&EncryptedInput, &Encoded),
        coins: Coins,
    ) {
        let hidden = key.hidden_layer(encoded);
        let trits = prf::compress(&hidden);
        let mut steps = self.0.iter_mut().zip(1..);
        evaluator.evaluate(key, input, coins, &mut |stage| {
            let Some((samples, step)) = steps.next() else { return };
            let (messages, modulus) = match step {
                1 | 2 => (hidden.as_slice(), 2.0),
                3 => (hidden.as_slice(), 3.0),
                _ => (trits.as_slice(), 3.0),
            };
            samples.extend(phases(stage, secrets).iter().zip(messages).map(|(phase, &message)| {
                let error = phase - f64::from(message) / modulus;
                error - error.round()
            }));
        });
    }

    /// The root mean square after a step, counted from 1.
    pub fn deviation(&self, step: usize) -> f64 {
        let samples = &self.0[step - 1];
        (samples.iter().map(|error| error * error).sum::<f64>() / samples.len() as f64).sqrt()
    }
}

fn phases(stage: Stage<'_>, secrets: &ClientSecrets) -> Vec<f64> {
    let switched = |words: &[u16], secret: Secret| -> Vec<f64> {
        let phases = lwe_phases(words, ORDER.ilog2(), secrets.bits(secret));
        phases.iter().map(|phase| phase + 0.5 / ORDER as f64).collect()
    };
    match stage {
        Stage::Rows(words) => lwe_phases(words, u32::BITS, secrets.bits(Secret::Input)),
        Stage::RowsSwitched(words) => switched(words, Secret::Input),
        Stage::Hidden(words) => lwe_phases(words, u64::BITS, secrets.bits(Secret::Mod2)),
        Stage::Sums(words) => lwe_phases(words, u32::BITS, secrets.bits(Secret::Mod2)),
        Stage::SumsSwitched(words) => switched(words, Secret::Switched),
        Stage::Trits(words) | Stage::Flooded(words) => {
            lwe_phases(words, u64::BITS, secrets.bits(Secret::Mod3))
        }
        Stage::Packed(output) => output
            .phases(secrets)
            .iter()
            .map(|&phase| f64::from(phase) / f64::from(1 << RESPONSE_BITS))
            .collect(),
    }
}

fn lwe_phases<T: Copy + Into<u64>>(
    ciphertexts: &[T],
    modulus_bits: u32,
    secret: &[u8],
) -> Vec<f64> {
    let phase = |ciphertext: &[T]| {
        let terms =
            ciphertext.iter().zip(secret).map(|(&word, &bit)| word.into().wrapping_mul(bit.into()));
        let phase = terms.fold(ciphertext[secret.len()].into(), u64::wrapping_sub);
        (phase << (u64::BITS - modulus_bits)) as f64 / 2_f64.powi(64)
    };
    ciphertexts.chunks(secret.len() + 1).map(phase).collect()
}
