//! False statements and false messages. Each breaks one check and keeps to all the others.

use oprf_core::linear::{BLOCKS, COEFFICIENTS, DEGREE};
use oprf_core::prf::{ENCODED_BITS, INPUT_BITS};

use super::*;

const BROKEN: Result<(), Error> = Err(Error::Root);
const HALF: i32 = 1 << 24;

fn verdict(opening: &InputOpening) -> Result<(), Error> {
    Cheat::default().verdict(opening)
}

/// The index in y of the low bit of the first trit that is 0, from this row of trits on.
fn zero_trit(opening: &InputOpening, row: usize) -> usize {
    let mut lows = (INPUT_BITS + 2 * row * WIDTH..).step_by(2);
    lows.find(|&low| opening.encoded[low..low + 2] == [0, 0]).unwrap()
}

#[test]
fn a_value_that_is_no_bit_is_refused_in_every_row() {
    for row in SECRET_ROWS {
        assert_eq!(verdict(&changed(|o| o.secret[row * WIDTH + row] = 2)), BROKEN, "{row}");
    }
    // Adding 3 keeps every parity right.
    for row in 0..INPUT_ROWS.len() {
        assert_eq!(verdict(&changed(|o| o.encoded[row * WIDTH + 5] += 3)), BROKEN, "{row}");
    }
    for (row, bit) in (0..LOW_ROWS.len()).flat_map(|row| [(row, 0), (row, 1)]) {
        let at = zero_trit(&honest_opening(), row) + bit;
        assert_eq!(verdict(&changed(|o| o.encoded[at] = 3)), BROKEN, "{row}, {bit}");
    }
}

#[test]
fn the_pair_of_two_ones_is_refused_in_every_row() {
    for row in 0..LOW_ROWS.len() {
        let low = zero_trit(&honest_opening(), row);
        assert_eq!(verdict(&changed(|o| o.encoded[low..low + 2].fill(1))), BROKEN, "{row}");
    }
}

#[test]
fn a_wrong_trit_is_refused_with_a_rounded_quotient_or_the_true_one() {
    for row in 0..LOW_ROWS.len() {
        let low = zero_trit(&honest_opening(), row);
        let opening = changed(|o| o.encoded[low] = 1);
        assert_eq!(verdict(&opening), BROKEN);

        let trit = (low - INPUT_BITS) / 2;
        let input: Vec<i64> = opening.encoded[..INPUT_BITS].iter().map(|&bit| bit.into()).collect();
        let quotient = from_signed(PARITY_CODE.apply(&input)[trit] - 1) / from_signed(3);
        let bounded = |g: &mut [Element]| g[2 * PROJECTION_LEN + trit] = quotient;
        let cheat = Cheat { bounded: Some(&bounded), ..Cheat::default() };
        // A third of p does not fit the response's 32 bits, so it is out of range or cut short.
        assert!(cheat.verdict(&opening).is_err());
    }
}

#[test]
fn a_projection_of_zero_is_refused_with_a_rounded_quotient_or_the_true_one() {
    let loud = changed(|o| o.noise[7] = 1 << 20);
    let late_values = |values: &mut [i64]| {
        values[..PROJECTION_LEN].fill(0);
        values[PROJECTION_LEN..]
            .iter_mut()
            .enumerate()
            .for_each(|(bit, value)| *value = THRESHOLD >> bit & 1);
    };
    let rounded = |g: &mut [Element]| g[..PROJECTION_LEN].fill(ZERO);
    let exact = |g: &mut [Element]| {
        for index in 0..PROJECTION_LEN {
            let projection = std::mem::replace(&mut g[index], ZERO);
            g[PROJECTION_LEN + index] += projection / from_signed(1 << 25);
        }
    };
    let cheat = |bounded| Cheat {
        late_values: Some(&late_values),
        bounded: Some(bounded),
        ..Cheat::default()
    };
    assert_eq!(cheat(&rounded).verdict(&loud), BROKEN);
    assert_eq!(cheat(&exact).verdict(&loud), Err(Error::RangeTest));
}

#[test]
fn a_range_response_passes_at_the_bound_and_not_one_past_it() {
    // Everything is 0 here, so g is, and the response is the mask itself.
    let zeros =
        InputOpening { secret: vec![0; DEGREE], encoded: vec![0; ENCODED_BITS], noise: vec![] };
    let instance = Instance {
        masks: vec![0; COEFFICIENTS],
        bodies: vec![0; COEFFICIENTS],
        ..instance_of(&honest_opening())
    };
    for (at, sign) in [(0, 1), (0, -1), (RANGE_LEN - 1, 1), (RANGE_LEN - 1, -1)] {
        for (value, expected) in [(RANGE_BOUND, Ok(())), (RANGE_BOUND + 1, Err(Error::RangeTest))] {
            let slots = |slots: &mut [Element]| {
                slots[RANGE_ROW * WIDTH..].fill(ZERO);
                slots[RANGE_ROW * WIDTH + at] = from_signed(sign * value);
            };
            let proof = Cheat { slots: Some(&slots), ..Cheat::default() }.run(
                &instance,
                &Witness::new(&instance, &zeros),
                0,
            );
            assert_eq!(check(&instance, &proof), expected);
        }
    }
}

#[test]
fn twice_the_noise_is_refused_whatever_the_margin_claims() {
    let loud = changed(|o| o.noise.iter_mut().for_each(|noise| *noise *= 2));
    let failure = prover::prove(&instance_of(&loud), &loud, &mut rng());
    assert!(
        matches!(failure, Err(oprf_core::Error::ProvingFailed(reason)) if reason.contains("noise"))
    );

    assert_eq!(verdict(&loud), BROKEN);
    let projected = |projected: &mut ProjectedWitness| *projected.margin = 0;
    assert_eq!(Cheat { projected: Some(&projected), ..Cheat::default() }.verdict(&loud), BROKEN);

    // The true margin is negative. With a first "bit" that makes up for it, the sum is right.
    let late_values = |values: &mut [i64]| {
        let (projection, margin) = values.split_at_mut(PROJECTION_LEN);
        margin.fill(0);
        margin[0] = THRESHOLD - projection.iter().map(|value| value * value).sum::<i64>();
    };
    assert_eq!(
        Cheat { late_values: Some(&late_values), ..Cheat::default() }.verdict(&loud),
        BROKEN
    );
}

#[test]
fn two_errors_of_half_the_modulus_do_not_cancel() {
    let opening = changed(|o| [3, 900].into_iter().for_each(|at| o.noise[at] += HALF));
    assert!(verdict(&opening).is_err());
}

#[test]
fn a_spike_in_any_block_is_refused_whether_the_prover_admits_it_or_not() {
    let honest = honest_opening();
    let honest_witness = Witness::new(&instance_of(&honest), &honest);
    for block in 0..BLOCKS {
        let opening = changed(|o| o.noise[block * DEGREE + [0, 1023, 517][block % 3]] = 2000);
        assert_eq!(verdict(&opening), BROKEN, "{block}");
        let instance = instance_of(&opening);
        assert_eq!(
            check(&instance, &Cheat::default().prove(&instance, &honest_witness)),
            BROKEN,
            "{block}"
        );
    }
}

#[test]
fn a_spike_in_any_input_of_a_batch_is_refused() {
    for spiked in [None, Some(0), Some(1), Some(2)] {
        let opening =
            |place| changed(|o| o.noise[0] += if Some(place) == spiked { 2000 } else { 0 });
        let openings = [0, 1, 2].map(opening);
        let request = request_of(&openings);
        let proofs = [0, 1, 2].map(|place| {
            let instance = Instance::new(&statement_of(&request), place);
            Cheat::default().prove(&instance, &Witness::new(&instance, &openings[place]))
        });
        assert_eq!(
            verify(&statement_of(&request), &proofs.concat()),
            spiked.map_or(Ok(()), |_| BROKEN)
        );
    }
}

#[test]
fn committed_bits_must_be_the_encrypted_ones() {
    let other = prf::encode(b"tag".into(), b"another input".into());
    let encoding = |slots: &mut [Element]| {
        other
            .iter()
            .enumerate()
            .for_each(|(index, &bit)| slots[slot_of(index)] = from_signed(bit.into()));
    };
    // The parities are the other input's too, so only the encryption is false.
    let input: Vec<i64> = other[..INPUT_BITS].iter().map(|&bit| bit.into()).collect();
    let parities = |projected: &mut ProjectedWitness| {
        for (quotient, sum) in
            projected.bounded[2 * PROJECTION_LEN..].iter_mut().zip(PARITY_CODE.apply(&input).iter())
        {
            *quotient = sum.div_euclid(3);
        }
    };
    let cheat = Cheat { slots: Some(&encoding), projected: Some(&parities), ..Cheat::default() };
    assert_eq!(cheat.verdict(&honest_opening()), BROKEN);
    let secret = |slots: &mut [Element]| slots[9] = ONE - slots[9];
    assert_eq!(
        Cheat { slots: Some(&secret), ..Cheat::default() }.verdict(&honest_opening()),
        BROKEN
    );
}

#[test]
fn each_tests_mask_must_sum_to_zero() {
    for test in 0..TESTS {
        let rows = |rows: &mut [Vector<ROWS>]| rows[0].0[mask_row(test, 1)] += ONE;
        assert_eq!(
            Cheat { rows: Some(&rows), ..Cheat::default() }.verdict(&honest_opening()),
            BROKEN
        );
    }
}

#[test]
fn a_word_outside_the_code_is_refused_though_it_passes_the_merged_tests() {
    for (test, piece) in [(0, 1), (0, 3), (1, 1), (1, 3)] {
        let columns = |point: Element, column: &mut [Element]| {
            let error = ONE / point;
            let shift = (0..WIDTH).map(|_| point).product::<Element>();
            column[mask_row(test, piece)] += error;
            column[mask_row(test, piece - 1)] -= error * shift;
        };
        assert_eq!(
            Cheat { columns: Some(&columns), ..Cheat::default() }.verdict(&honest_opening()),
            BROKEN
        );
    }
}

#[test]
fn each_response_must_be_the_true_one() {
    let first_merged = EXTENSION_DEGREE * DIMENSION;
    for element in
        [0, 1, 2, first_merged - 1, first_merged, first_merged + 1, RESPONSE_BYTES / 8 - 1]
    {
        let responses = |bytes: &mut [u8]| bytes[8 * element] ^= 1;
        assert_eq!(
            Cheat { responses: Some(&responses), ..Cheat::default() }.verdict(&honest_opening()),
            BROKEN
        );
    }
}

#[test]
fn a_proof_holds_for_its_own_place_and_batch_only() {
    let openings = [honest_opening(), honest_opening()];
    let request = request_of(&openings);
    let proofs =
        prove(&statement_of(&request), &LinearWitness::new(&openings), &mut rng()).unwrap();
    assert_eq!(verify(&statement_of(&request), &proofs), Ok(()));
    let (first, second) = proofs.split_at(PROOF_LEN);
    for moved in [[second, first], [first, first], [second, second]] {
        assert_eq!(verify(&statement_of(&request), &moved.concat()), Err(Error::Work));
    }
    assert_eq!(verify(&statement_of(&request_of(&openings[..1])), first), Err(Error::Work));
}

#[test]
fn the_two_tests_and_the_proximity_test_have_weights_of_their_own_on_every_row() {
    let matrices = [&projection_matrix([1; 32]), &range_matrix([2; 32])];
    let tests =
        equations::Tests::new(&instance_of(&honest_opening()), matrices, &[0; RANGE_LEN], [3; 32]);
    let mut weights: Vec<_> = tests.proximity.iter().flat_map(|weight| weight.0).collect();
    // The margin's weights are fixed multiples of the norm's.
    for lane in (0..2 * 27).filter(|lane| lane % 27 != MARGIN_ROW) {
        weights.extend(tests.weights.iter().map(|coefficients| coefficients.0[lane]));
    }
    // With no other weights, the tests show those on the norm and on each row's gates.
    let only_gates = Vector(std::array::from_fn(|lane| from_signed((lane % 27 == 26).into())));
    let merged = |twos: &[usize]| {
        let rows = std::array::from_fn(|row| from_signed(2 * i64::from(twos.contains(&row))));
        tests.merge(&only_gates, &rows)
    };
    let gated = (0..HIGH_ROWS.end).chain([MARGIN_ROW]);
    weights.extend((merged(&[PROJECTION_ROWS.start]) * (ONE / from_signed(2))).0);
    weights.extend(gated.flat_map(|row| merged(&[row]).0));
    let pair = |(low, high)| {
        ((merged(&[low, high]) - merged(&[low]) - merged(&[high])) * (ONE / from_signed(2))).0
    };
    weights.extend(LOW_ROWS.zip(HIGH_ROWS).flat_map(pair).chain([ZERO]));
    weights.sort();
    weights.dedup();
    assert_eq!(weights.len(), 3 * 34 + 2 * (26 * WIDTH + 1 + 29) + 1);
}

/// With more columns than Π has rows, some set of errors of q/2 cancels in every row.
#[test]
fn noise_that_an_earlier_runs_projection_cannot_see_is_refused() {
    let (instance, opening) = (instance_of(&honest_opening()), honest_opening());
    let randomness = &mut Stream::new([0; 32]);
    let slots = Witness::new(&instance, &opening).slots(randomness);
    let rows = masked_rows(&slots, || randomness.element());
    let commitment = Commitment::new(&SCHEME, vec![rows], SCHEME.draw_salts(randomness));
    let earlier = Run::commit(&instance, slots, commitment).1;

    // Elimination modulo 2. Each vector is a sum of columns, and then which columns those are.
    let mut basis: Vec<Vec<i64>> = Vec::new();
    let unseen = (0..=PROJECTION_LEN).find_map(|column| {
        let unit = Vec::from_iter((0..COEFFICIENTS).map(|at| i64::from(at == column)));
        let mut sum = [&earlier.apply(&unit), &unit[..=PROJECTION_LEN]].concat();
        let pivot = |vector: &[i64]| vector.iter().position(|value| value & 1 == 1).unwrap();
        for known in &basis {
            let factor = sum[pivot(known)] & 1;
            sum.iter_mut().zip(known).for_each(|(value, known)| *value ^= factor & known);
        }
        basis.push(sum.clone());
        (pivot(&sum) >= PROJECTION_LEN).then(|| sum.split_off(PROJECTION_LEN))
    });
    let loud = changed(|o| {
        o.noise.iter_mut().zip(unseen.unwrap()).for_each(|(e, bit)| *e += HALF * (bit as i32 & 1));
    });
    assert!(*Witness::new(&instance_of(&loud), &loud).project(&earlier).margin >= 0);
    assert!(verdict(&loud).is_err());
}
