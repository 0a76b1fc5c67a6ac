//! The steps that only protect the server's key. Outputs stay right without them, so each needs a
//! test of its own.

use std::collections::HashSet;

use oprf_core::prf::ENCODED_BITS;
use oprf_core::tfhe::SecretName;
use oprf_core::tfhe::parameters::{ACCUMULATOR, INPUT};

use super::super::extraction::{EXTRACTED_LEN, extract};
use super::trace::{Noise, Trace};
use super::*;

/// The ciphertexts after steps 1, 3, 4, 6 and 7.
fn trace(key: &TagKey, input: &EncryptedInput, coins: &Coins) -> Vec<Vec<Vec<u64>>> {
    fn split<T: Copy + Into<u64>>(words: &[T], len: usize) -> Vec<Vec<u64>> {
        words
            .chunks(len)
            .map(|ciphertext| ciphertext.iter().map(|&word| word.into()).collect())
            .collect()
    }
    let Trace { rows, hidden, sums, trits, flooded, .. } =
        Trace::new(&EVALUATOR, key, input, coins);
    vec![
        split(&rows, INPUT.ciphertext_len()),
        split(&hidden, EXTRACTED_LEN),
        split(&sums, EXTRACTED_LEN),
        split(&trits, EXTRACTED_LEN),
        split(&flooded, EXTRACTED_LEN),
    ]
}

#[test]
fn each_use_of_randomness_changes_every_ciphertext_of_its_step() {
    let (key, _, input, mut rng) = query(1);
    let coins = Coins::random(&mut rng);
    let usual = trace(&key, &input, &coins);
    // The low bits of a mask are out of reach of the fresh encryptions, so they must be zero.
    assert!(
        usual[4]
            .iter()
            .flatten()
            .all(|word| word.trailing_zeros() >= 64 - ACCUMULATOR.modulus_bits)
    );

    let mut other = || Seed::random(&mut rng);
    for (name, step, changes_masks, varied) in [
        ("signs", 0, true, Coins { signs: other(), ..coins.clone() }),
        ("mod-2 accumulators", 1, true, Coins { mod2_accumulators: other(), ..coins.clone() }),
        ("sums", 2, true, Coins { sums: other(), ..coins.clone() }),
        ("mod-3 accumulators", 3, true, Coins { mod3_accumulators: other(), ..coins.clone() }),
        ("order", 3, true, Coins { order: other(), ..coins.clone() }),
        ("results", 4, true, Coins { results: other(), ..coins.clone() }),
        ("flood", 4, false, Coins { flood: other(), ..coins.clone() }),
    ] {
        let varied = trace(&key, &input, &varied);
        assert!(varied[..step] == usual[..step], "{name} act before their step");
        let mut differences = HashSet::new();
        for (varied, usual) in varied[step].iter().zip(&usual[step]) {
            let difference: Vec<u64> =
                varied.iter().zip(usual).map(|(a, b)| a.wrapping_sub(*b)).collect();
            let changed = difference.iter().filter(|&&word| word != 0).count();
            assert!(
                if changes_masks { changed > difference.len() * 9 / 10 } else { changed == 1 },
                "{name}"
            );
            assert!(differences.insert(difference), "two ciphertexts share their {name}");
        }
    }
}

#[test]
fn noise_that_a_client_lines_up_does_not_add_up() {
    let (key, encoded, _, mut rng) = query(2);
    let opening = InputOpening { encoded: encoded.to_vec(), noise: vec![7; ENCODED_BITS] };
    let input = EncryptedInput::new(&SECRETS, &opening, &mut rng);
    let mut noise = Noise::default();
    noise.measure(&EVALUATOR, &key, (&input, &encoded), &Coins::random(&mut rng));
    // A random walk of 896 steps. With one sign it would reach 0.77 of the torus.
    assert_near(noise.deviation(1), 7.0 * 896_f64.sqrt() / 8192.0, "step 1");
}

#[test]
fn fresh_encryptions_are_distinct_zeros_with_noise_on_mask_and_body() {
    let zeros = EVALUATOR.mod3.public.zeros(200, &Seed([3; 32]));
    let zeros = zeros.chunks(ACCUMULATOR.ciphertext_len());
    assert_eq!(zeros.clone().map(|zero| zero[0]).collect::<HashSet<_>>().len(), 200);

    let noise = zeros.flat_map(|zero| {
        (0..ACCUMULATOR.degree).step_by(16).map(move |power| {
            let mut lwe = [0; EXTRACTED_LEN];
            extract(zero, power, &mut lwe);
            (phase(&lwe, SECRETS.bits(SecretName::Mod3)) >> (64 - ACCUMULATOR.modulus_bits)) as f64
        })
    });
    // 1,024 terms from the public key's noise, and as many from the noise on the mask.
    assert_near(deviation(noise), 4.64 * 2049_f64.sqrt(), "a fresh encryption");
}

#[test]
fn an_all_zero_public_key_leaves_key_noise_on_all_five_polynomials() {
    let limbs =
        vec![0; 2 * oprf_core::tfhe::parameters::PUBLIC_KEY_ROWS * ACCUMULATOR.ciphertext_len()];
    let zeros = PublicKey::from_limbs(&limbs, Backend::detect()).zeros(2, &Seed([4; 32]));
    for poly in zeros.chunks(ACCUMULATOR.degree) {
        let noise =
            poly.iter().map(|&word| (word as i64 >> (64 - ACCUMULATOR.modulus_bits)) as f64);
        assert_near(deviation(noise), 4.64, "one polynomial");
    }
}
