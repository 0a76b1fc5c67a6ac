//! Blind evaluation at the real parameters.

mod against_tfhe;
mod correctness;
mod estimates;
mod hiding;
mod trace;

use std::sync::LazyLock;

use oprf_core::prf::{self, Encoded};
use oprf_core::tfhe::{ClientSecrets, InputOpening};
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::*;

static SECRETS: LazyLock<ClientSecrets> = LazyLock::new(|| ClientSecrets::derive(&[1; 32]));
static KEY: LazyLock<EvaluationKey> = LazyLock::new(|| SECRETS.evaluation_key());
static EVALUATOR: LazyLock<Evaluator> = LazyLock::new(|| Evaluator::new(&KEY, Backend::detect()));

/// A key and an input that differ with the seed, and the generator that made them.
fn query(seed: u8) -> (TagKey, Encoded, EncryptedInput, StdRng) {
    let mut rng = StdRng::seed_from_u64(seed.into());
    let encoded = prf::encode(b"tag".into(), (&[seed]).into());
    let input = EncryptedInput::new(&SECRETS, &InputOpening::new(&encoded, &mut rng), &mut rng);
    (TagKey::derive(&[seed; 32], b"tag".into()), encoded, input, rng)
}

fn deviation(errors: impl Iterator<Item = f64>) -> f64 {
    let (count, squares) =
        errors.fold((0.0, 0.0), |(count, sum), error| (count + 1.0, sum + error * error));
    (squares / count).sqrt()
}

/// The phase of an LWE ciphertext, as a signed word.
fn phase<T: Copy + Into<u64>>(ciphertext: &[T], secret: &[u8]) -> i64 {
    let terms = ciphertext.iter().zip(secret).map(|(&word, &bit)| word.into() * u64::from(bit));
    terms.fold(ciphertext[secret.len()].into(), u64::wrapping_sub) as i64
}

#[track_caller]
fn assert_near(found: f64, expected: f64, what: &str) {
    assert!((found / expected - 1.0).abs() < 0.15, "{what}: {found:e}, not {expected:e}");
}
