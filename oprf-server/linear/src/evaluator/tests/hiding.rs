//! Each source of the server's randomness, by its distribution.

use std::collections::HashSet;

use oprf_core::linear::BLOCKS;

use super::*;

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}

fn mean_product(a: &[i32], b: &[i32]) -> f64 {
    mean(a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)))
}

fn chi_squared(values: impl Iterator<Item = usize>, probabilities: &[f64]) -> f64 {
    let mut counts = vec![0.0; probabilities.len()];
    values.for_each(|value| counts[value] += 1.0);
    let total: f64 = counts.iter().sum();
    counts.iter().zip(probabilities).map(|(n, p)| (n - total * p).powi(2) / (total * p)).sum()
}

#[track_caller]
fn assert_within(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() < tolerance, "{found}, not {expected}");
}

#[test]
fn ten_million_trits_of_the_pad_are_uniform_and_independent() {
    let pads: Vec<_> = (0..40_000).map(|number| *affine::draw_pad(&seed(number))).collect();
    let trits = pads.as_flattened();
    assert!(chi_squared(trits.iter().map(|&trit| trit.into()), &[1.0 / 3.0; 3]) < 25.0);
    let pairs = trits.chunks(2).map(|pair| usize::from(3 * pair[0] + pair[1]));
    assert!(chi_squared(pairs, &[1.0 / 9.0; 9]) < 40.0);
}

#[test]
fn a_coefficient_is_exactly_binomial_given_its_parity() {
    let binomial = |k: i16| (0..i64::from(k)).fold(1, |product, i| product * (16 - i) / (i + 1));
    let count = |draw: &dyn Fn(u16) -> i16, k| {
        (0..=u16::MAX).filter(|&word| draw(word) + 8 == k).count() as i64
    };
    assert!(
        (0..=u16::MAX).all(|word| multipliers::ones_by_halves(word) == word.count_ones() as u16)
    );
    for k in 0..=16 {
        assert_eq!(count(&multipliers::free, k), binomial(k));
        for parity in [0, 1] {
            // The word's last bit is unused, so each outcome comes twice.
            let expected = if k % 2 == parity as i16 { 2 * binomial(k) } else { 0 };
            assert_eq!(count(&|word| multipliers::conditioned(word, parity), k), expected);
        }
    }
}

#[test]
fn unit_masks_expose_multipliers_of_variance_4_with_no_correlation() {
    let noise = exposed(ZEROS, ZEROS, &seed(3));
    let mut multipliers = Vec::new();
    for block in 0..BLOCKS {
        let mut masks = ZEROS.to_vec();
        masks[block * DEGREE] = 1;
        for (result, noise) in exposed(&masks, ZEROS, &seed(3)).iter().zip(&noise) {
            multipliers.push(Vec::from_iter((0..DEGREE).map(|power| result[power] - noise[power])));
        }
    }
    for (index, multiplier) in multipliers.iter().enumerate() {
        // Each bound is more than six deviations of its estimate.
        assert_within(mean(multiplier.iter().map(|&value| value.into())), 0.0, 0.4);
        assert_within(mean_product(multiplier, multiplier), 4.0, 1.1);
        assert_within(mean_product(multiplier, &multiplier[1..]), 0.0, 0.8);
        for other in &multipliers[..index] {
            assert_within(mean_product(multiplier, other), 0.0, 0.8);
        }
    }
    for block in multipliers.chunks(RESULTS).map(<[_]>::concat) {
        assert_within(mean_product(&block, &block), 4.0, 0.13);
    }
}

#[test]
fn no_run_of_the_tape_comes_twice_in_two_evaluations() {
    let (key, pad, mut runs) = (key(), affine::draw_pad(&seed(7)), HashSet::new());
    let map = AffineMap::new(&key, &pad);
    for coins in [seed(7), seed(8)] {
        let mut sampler = Sampler::new(&map, &coins);
        for number in 0..RESULTS / INTERLEAVED * BLOCKS {
            sampler.draw(number / BLOCKS, number % BLOCKS, &mut [[0; INTERLEAVED]; DEGREE]);
            assert!(sampler.tape.as_chunks::<8>().0.iter().all(|&run| runs.insert(run)));
        }
    }
}

#[test]
fn zero_masks_expose_fresh_key_noise() {
    let results = [exposed(ZEROS, ZEROS, &seed(4)), exposed(ZEROS, ZEROS, &seed(5))].concat();
    let masks: Vec<&[i32]> = results.iter().map(|result| &result[..DEGREE]).collect();
    let probabilities = [&[1.0 / 32.0], &[1.0 / 16.0; 15][..], &[1.0 / 32.0]].concat();
    let values = masks.concat().into_iter().map(|noise| (noise + 8) as usize);
    assert!(chi_squared(values, &probabilities) < 60.0);
    assert_eq!(masks.iter().collect::<HashSet<_>>().len(), masks.len());
}

#[test]
fn a_zero_ciphertext_exposes_a_fresh_flood_on_every_phase() {
    let floods = |number| -> Vec<i32> {
        let results = exposed(ZEROS, ZEROS, &seed(number));
        results.iter().flat_map(|result| result[DEGREE..].to_vec()).collect()
    };
    let floods: Vec<i32> = (0..100).flat_map(floods).collect();
    let variance = mean_product(&floods, &floods);
    assert_within(variance.sqrt() / f64::from(1 << MODULUS_BITS), 0.01804, 0.0003);
    // The lags reach the other phases of a result, other results, and the next evaluation.
    for lag in 1..=RESULTS * PHASES {
        assert_within(mean_product(&floods, &floods[lag..]) / variance, 0.0, 0.027);
    }
    let low_bits = floods.iter().map(|flood| (flood & 255) as usize);
    assert!(chi_squared(low_bits, &[1.0 / 256.0; 256]) < 390.0);
}

#[test]
fn the_flood_is_a_sum_of_sixteen_uniform_terms() {
    let (coins, mut floods) = (seed(6), vec![0; 1 << 23]);
    for (result, bodies) in floods.chunks_mut(PHASES).enumerate() {
        noise::flood(bodies, &coins, result);
    }
    let moment = |power| mean(floods.iter().map(|&flood| f64::from(flood as i32).powi(power)));
    assert_within(moment(1) / moment(2).sqrt(), 0.0, 0.002);
    // The excess kurtosis of n uniform terms is −1.2/n, so fourteen would give −0.086.
    assert_within(moment(4) / moment(2).powi(2) - 3.0, -0.075, 0.006);
}

#[test]
fn each_block_of_a_request_has_key_noise_of_its_own() {
    let opening = encrypt(b"a").2;
    let blocks: Vec<_> = opening.noise.chunks(DEGREE).collect();
    assert_eq!(blocks.len(), BLOCKS);
    for (index, block) in blocks.iter().enumerate() {
        assert_within(mean_product(block, block), 21.5, 3.0);
        blocks[..index]
            .iter()
            .for_each(|other| assert_within(mean_product(block, other), 0.0, 3.5));
    }
}

#[test]
fn the_decrypted_noise_has_the_modelled_deviation() {
    let mut errors = Vec::new();
    for number in 0..60 {
        let (input, secret, _) =
            EncryptedInput::encrypt(&prf::encode(b"t".into(), b"i".into()), &seed(number));
        let reply: Reply = evaluate(Backend::for_products(), &key(), &input, &seed(100 + number));
        let phases = reply.phases(&secret);
        errors.extend(phases.iter().map(|&phase| i32::from(phase as i8)));
    }
    // The flood, then the rounding of the mask under a centred secret, and of the body.
    let modelled = (16.0 / 12.0 * 8.0_f64.powi(2) + 1024.0 / 4.0 / 12.0 + 1.0 / 12.0).sqrt();
    assert_within(mean_product(&errors, &errors).sqrt() / modelled, 1.0, 0.02);
}

#[test]
fn the_pair_of_two_ones_counts_as_zero() {
    let mut result = [0; DEGREE + PHASES];
    result[DEGREE..].copy_from_slice(&[0, 0, 1, 0, 0, 1, 1, 1].map(|bit| bit << 24));
    let reply: Reply = Reply::round(&[result; RESULTS], &Zeroizing::new([0; _]));
    assert_eq!(reply.padded_hidden_layer(&encrypt(b"a").1)[..], [0, 1, 2, 0].repeat(RESULTS));
}
