//! The evaluation step by step, for tests that hold both sides' secrets.

use oprf_core::tfhe::SecretName;
use oprf_core::tfhe::parameters::RESPONSE_BITS;

use super::super::extraction::ORDER;
use super::*;

/// The result of each of the eight steps.
pub(super) struct Trace {
    pub(super) rows: Ciphertexts<u32>,
    switched_rows: Ciphertexts<u16>,
    pub(super) hidden: Ciphertexts<u64>,
    pub(super) sums: Ciphertexts<u32>,
    switched_sums: Ciphertexts<u16>,
    pub(super) trits: Ciphertexts<u64>,
    pub(super) flooded: Ciphertexts<u64>,
    packed: PackedOutput,
}

impl Trace {
    pub(super) fn new(
        evaluator: &Evaluator,
        key: &TagKey,
        input: &EncryptedInput,
        coins: &Coins,
    ) -> Self {
        let Evaluator { backend, mod2, switching, mod3, packing, .. } = evaluator;
        let rows = sums::apply_key(*backend, key, input, &coins.signs);
        let switched_rows = bootstrap::switch_modulus(&rows, INPUT);
        let hidden = mod2.mod2_to_thirds(&switched_rows, &coins.mod2_accumulators);
        let mut sums = sums::apply_output_code(*backend, &hidden);
        mod2.public.rerandomise(&mut sums, &coins.sums);
        let switched_sums = bootstrap::switch_modulus(&switching.switch(&sums), SWITCHED);
        let trits = mod3.refresh_thirds(&switched_sums, &coins.mod3_accumulators, &coins.order);
        let mut flooded = trits.clone();
        mod3.public.rerandomise(&mut flooded, &coins.results);
        flood::add(&mut flooded, &coins.flood);
        let packed = packing.pack(&flooded);
        Self { rows, switched_rows, hidden, sums, switched_sums, trits, flooded, packed }
    }

    /// Each step's phases, as fractions of the torus.
    fn phases(&self) -> [Vec<f64>; 8] {
        let switched = |words: &[u16], secret: SecretName| -> Vec<f64> {
            let phases = lwe_phases(words, ORDER.ilog2(), SECRETS.bits(secret));
            phases.iter().map(|phase| phase + 0.5 / ORDER as f64).collect()
        };
        let packed = self.packed.phases(&SECRETS);
        [
            lwe_phases(&self.rows, u32::BITS, SECRETS.bits(SecretName::Input)),
            switched(&self.switched_rows, SecretName::Input),
            lwe_phases(&self.hidden, u64::BITS, SECRETS.bits(SecretName::Mod2)),
            lwe_phases(&self.sums, u32::BITS, SECRETS.bits(SecretName::Mod2)),
            switched(&self.switched_sums, SecretName::Switched),
            lwe_phases(&self.trits, u64::BITS, SECRETS.bits(SecretName::Mod3)),
            lwe_phases(&self.flooded, u64::BITS, SECRETS.bits(SecretName::Mod3)),
            packed.iter().map(|&phase| f64::from(phase) / f64::from(1 << RESPONSE_BITS)).collect(),
        ]
    }
}

/// What the other tests learn from a trace holds for the real evaluation only because of this one.
#[test]
fn a_trace_ends_in_the_evaluators_own_response() {
    let (key, _, input, mut rng) = query(3);
    let coins = Coins::random(&mut rng);
    let trace = Trace::new(&EVALUATOR, &key, &input, &coins);
    assert_eq!(trace.packed, EVALUATOR.evaluate(&key, &input, coins));
}

/// For steps 1 to 8, how far each ciphertext's phase is from its message, as a fraction of the torus.
#[derive(Default)]
pub(super) struct Noise([Vec<f64>; 8]);

impl Noise {
    /// Adds the samples of one evaluation of `input`, which must encrypt `encoded`.
    pub(super) fn measure(
        &mut self,
        evaluator: &Evaluator,
        key: &TagKey,
        (input, encoded): (&EncryptedInput, &Encoded),
        coins: &Coins,
    ) {
        let hidden = key.hidden_layer(encoded);
        let trits = prf::compress(&hidden);
        let phases = Trace::new(evaluator, key, input, coins).phases();
        for ((samples, phases), step) in self.0.iter_mut().zip(phases).zip(1..) {
            let (messages, modulus) = match step {
                1 | 2 => (hidden.as_slice(), 2.0),
                3 => (hidden.as_slice(), 3.0),
                _ => (trits.as_slice(), 3.0),
            };
            samples.extend(phases.iter().zip(messages).map(|(phase, &message)| {
                let error = phase - f64::from(message) / modulus;
                error - error.round()
            }));
        }
    }

    /// The root mean square after a step, counted from 1.
    pub(super) fn deviation(&self, step: usize) -> f64 {
        deviation(self.0[step - 1].iter().copied())
    }
}

fn lwe_phases<T: Copy + Into<u64>>(
    ciphertexts: &[T],
    modulus_bits: u32,
    secret: &[u8],
) -> Vec<f64> {
    let phases = ciphertexts.chunks(secret.len() + 1).map(|ciphertext| phase(ciphertext, secret));
    phases.map(|phase| (phase << (u64::BITS - modulus_bits)) as f64 / 2_f64.powi(64)).collect()
}
