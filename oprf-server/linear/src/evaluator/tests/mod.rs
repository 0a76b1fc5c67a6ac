//! Slips that would leave every output right. Most are looked for before the rounding hides them.

mod hiding;
mod schoolbook;

use oprf_core::linear::{COEFFICIENTS, InputOpening, RingSecret, centred};

use super::*;

fn key() -> TagKey {
    TagKey::derive(&[1; 32], b"tag".into())
}

fn seed(number: usize) -> Seed {
    Seed(prf::hash(oprf_core::labels::RANDOMNESS, &[(&number.to_le_bytes()).into()]))
}

fn encrypt(input: &'static [u8; 1]) -> (EncryptedInput, RingSecret, InputOpening) {
    EncryptedInput::encrypt(&prf::encode(b"tag".into(), input.into()), &seed(input[0].into()))
}

/// The results before their rounding, less (q/2)·c, and centred.
fn exposed(masks: &[i32], bodies: &[i32], coins: &Seed) -> Vec<Vec<i32>> {
    let (key, pad) = (key(), affine::draw_pad(coins));
    let map = AffineMap::new(&key, &pad);
    let mut results = exact_results(Backend::for_products(), &map, masks, bodies, coins);
    for row in 0..RESULTS * PHASES {
        results[row / PHASES][DEGREE + row % PHASES] ^= u32::from(map.constant(row)) << 24;
    }
    results
        .iter()
        .map(|result| result.iter().map(|&value| centred(value.into())).collect())
        .collect()
}

const ZEROS: &[i32] = &[0; COEFFICIENTS];
