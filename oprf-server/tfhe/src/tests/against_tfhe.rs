use oprf_core::tfhe::parameters::{ACCUMULATOR, PACKED, SWITCHED};
use rand::RngExt;
use tfhe::core_crypto::algorithms::polynomial_algorithms::polynomial_wrapping_monic_monomial_div_assign;
use tfhe::core_crypto::prelude::*;

use super::super::digits::signed_digits;
use super::super::extraction::{EXTRACTED_LEN, ORDER, extract};
use super::super::reference::{TfheKey, least_significant_first};
use super::*;

const DEGREE: PolynomialSize = PolynomialSize(ACCUMULATOR.degree);

fn narrow(words: &[u64]) -> Vec<u32> {
    words.iter().map(|word| (word >> 32) as u32).collect()
}

fn random_words(len: usize, rng: &mut StdRng) -> Vec<u64> {
    (0..len).map(|_| rng.random()).collect()
}

#[test]
fn the_pipeline_on_tfhes_rotation_gives_the_plain_result() {
    let (key, encoded, input, mut rng) = query(0);
    let response = Evaluator::reference(&KEY).evaluate(&key, &input, Coins::random(&mut rng));
    assert_eq!(response.decrypt(&SECRETS), prf::compress(&key.hidden_layer(&encoded)));
}

#[test]
fn both_rotations_turn_a_table_alike_and_add_the_documented_noise() {
    const COUNT: usize = 64;
    let mut rng = StdRng::seed_from_u64(1);
    for (part, lanes, lane_noise, tfhe_noise) in [
        (KeyPart::Mod2Bootstrap, &EVALUATOR.mod2, -15.0_f64, -15.4),
        (KeyPart::Mod3Bootstrap, &EVALUATOR.mod3, -21.9, -22.3),
    ] {
        let bits = SECRETS.bits(part.payload().unwrap().0);
        let exponents: Vec<u16> =
            (0..COUNT * bits.len()).map(|_| rng.random_range(0..ORDER as u16)).collect();
        let table = random_words(DEGREE.0, &mut rng);
        let start = [vec![0; ACCUMULATOR.dimension()], table.clone()].concat().repeat(COUNT);

        let tfhe = TfheKey::new(&KEY, part);
        for (rotation, noise) in [(&*lanes.rotation, lane_noise), (&tfhe, tfhe_noise)] {
            let mut accumulators = start.clone();
            rotation.rotate(&mut accumulators, &exponents, None);
            let mut errors = Vec::new();
            for (accumulator, row) in
                accumulators.chunks(start.len() / COUNT).zip(exponents.chunks(bits.len()))
            {
                let power: usize =
                    row.iter().zip(bits).map(|(&a, &bit)| usize::from(a * u16::from(bit))).sum();
                for entry in (0..DEGREE.0).step_by(8) {
                    let mut lwe = [0; EXTRACTED_LEN];
                    extract(accumulator, (power + entry) % ORDER, &mut lwe);
                    let error =
                        phase(&lwe, SECRETS.bits(part.secret())).wrapping_sub(table[entry] as i64);
                    errors.push(error as f64 / 2_f64.powi(64));
                }
            }
            assert_near(
                deviation(errors.into_iter()),
                noise.exp2(),
                &format!("{part:?} by {rotation:?}"),
            );
        }
    }
}

#[test]
fn extraction_equals_tfhes() {
    let words = random_words(ACCUMULATOR.ciphertext_len(), &mut StdRng::seed_from_u64(2));
    for power in [0, 1, 511, 512, 513, 1023] {
        let mut glwe =
            GlweCiphertext::from_container(words.clone(), DEGREE, CiphertextModulus::new_native());
        for mut poly in glwe.as_mut_polynomial_list().iter_mut() {
            polynomial_wrapping_monic_monomial_div_assign(&mut poly, MonomialDegree(power));
        }
        let mut expected =
            LweCiphertext::new(0, LweSize(EXTRACTED_LEN), CiphertextModulus::new_native());
        extract_lwe_sample_from_glwe_ciphertext(&glwe, &mut expected, MonomialDegree(0));
        let mut found = vec![0; EXTRACTED_LEN];
        extract(&words, power, &mut found);
        assert_eq!(found, expected.into_container());
    }
}

#[test]
fn the_digits_of_every_value_equal_tfhes() {
    for part in [KeyPart::KeySwitch, KeyPart::Packing] {
        let (_, gadget) = part.payload().unwrap();
        let decomposer = SignedDecomposer::<u32>::new(
            DecompositionBaseLog(gadget.base_bits as usize),
            DecompositionLevelCount(gadget.levels),
        );
        // Only the bits that the digits hold count, and the one that rounds them.
        let ignored = u32::BITS - gadget.levels as u32 * gadget.base_bits - 1;
        for least in (0..=u32::MAX).step_by(1 << ignored) {
            for word in [least, least + ((1 << ignored) - 1)] {
                let expected = decomposer.decompose(word).map(|term| term.value() as i32);
                assert!(signed_digits(word, gadget).eq(expected), "{part:?}: {word:#x}");
            }
        }
    }
}

/// The two can round half of an odd sum of errors differently, which changes one random body in
/// millions. In an evaluation the low bits of every mask are 0, so the sum is even.
#[test]
fn the_modulus_switch_equals_tfhes_centred_one() {
    for shape in [INPUT, SWITCHED] {
        let len = shape.ciphertext_len();
        let mut words = narrow(&random_words(500 * len, &mut StdRng::seed_from_u64(5)));
        // The largest rounding errors, in both directions, and a mask that rounds up to 0.
        for (ciphertext, word) in words.chunks_mut(len).zip([1 << 21, (1 << 21) - 1, u32::MAX]) {
            ciphertext[..len - 1].fill(word);
        }
        let found = bootstrap::switch_modulus(&words, shape);
        for (ciphertext, found) in words.chunks(len).zip(found.chunks(len)) {
            let expected = lwe_ciphertext_centered_binary_modulus_switch::<u32, u32, _>(
                LweCiphertext::from_container(ciphertext, CiphertextModulus::new_native()),
                CiphertextModulusLog(ORDER.ilog2() as usize),
            );
            let expected = expected.mask().chain([expected.body()]);
            assert!(found.iter().map(|&word| u32::from(word)).eq(expected));
        }
    }
}

#[test]
fn the_key_switch_equals_tfhes() {
    let native = CiphertextModulus::new_native();
    let size = LweSize(SWITCHED.ciphertext_len());
    let words = narrow(&least_significant_first(&KEY, KeyPart::KeySwitch));
    let key = LweKeyswitchKey::from_container(
        words,
        DecompositionBaseLog(3),
        DecompositionLevelCount(5),
        size,
        native,
    );
    let inputs = narrow(&random_words(7 * EXTRACTED_LEN, &mut StdRng::seed_from_u64(3)));
    for (input, found) in
        inputs.chunks(EXTRACTED_LEN).zip(EVALUATOR.switching.switch(&inputs).chunks(size.0))
    {
        let mut expected = LweCiphertext::new(0, size, native);
        keyswitch_lwe_ciphertext(
            &key,
            &LweCiphertext::from_container(input, native),
            &mut expected,
        );
        assert_eq!(found, expected.into_container());
    }
}

#[test]
fn the_packing_equals_tfhes() {
    let native = CiphertextModulus::new_native();
    let (size, degree) = (GlweSize(PACKED.rank + 1), PolynomialSize(PACKED.degree));
    let words = narrow(&least_significant_first(&KEY, KeyPart::Packing));
    let key = LwePackingKeyswitchKey::from_container(
        words,
        DecompositionBaseLog(6),
        DecompositionLevelCount(2),
        size,
        degree,
        native,
    );
    let mut inputs = random_words(prf::OUTPUT_TRITS * EXTRACTED_LEN, &mut StdRng::seed_from_u64(4));
    // tfhe's packing rounds before it decomposes, which breaks ties another way.
    inputs.iter_mut().for_each(|word| *word &= !(1 << (63 - 12)));
    let list = LweCiphertextList::from_container(narrow(&inputs), LweSize(EXTRACTED_LEN), native);
    let mut expected = GlweCiphertext::new(0, size, degree, native);
    keyswitch_lwe_ciphertext_list_and_pack_in_glwe_ciphertext(&key, &list, &mut expected);
    assert_eq!(
        EVALUATOR.packing.pack(&inputs),
        PackedOutput::round(&expected.into_container().try_into().unwrap())
    );
}
