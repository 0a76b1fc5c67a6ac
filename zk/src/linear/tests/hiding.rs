//! Zero knowledge: all that is sent must be uniform, whatever the witness.

use std::collections::HashSet;

use super::*;
use crate::linear::equations::Tests;
use crate::primitives::field::read_elements;
use crate::primitives::field::tests::rank;

const ROW_PADS: usize = WITNESS_ROWS * COSETS;

fn matrices() -> [Ternary; 2] {
    [projection_matrix([1; 32]), range_matrix([2; 32])]
}

/// The rows' pads alone decide the opened witness rows. Given those, the rest of what is sent is
/// affine in the masks. So two full ranks make all of it uniform.
#[test]
fn the_map_from_pads_and_masks_to_what_is_sent_has_full_rank() {
    let [projection, range] = matrices();
    let tests = Tests::new(
        &instance_of(&honest_opening()),
        [&projection, &range],
        &[0; RANGE_LEN],
        [3; 32],
    );
    let queries: Vec<_> = (0..COSETS)
        .map(|coset| powers(SCHEME.point(coset * COSET_LEN + 3 * coset), DIMENSION))
        .collect();
    let zeros = vec![ZERO; WITNESS_ROWS * WIDTH];
    let rows_for = |unit: usize| {
        let mut draws = (0..).map(|draw| if draw == unit { ONE } else { ZERO });
        masked_rows(&zeros, || draws.next().unwrap())
    };
    let opened = |rows: &[Vector<ROWS>], witness: bool| -> Vec<Element> {
        let wanted = || opened_rows().filter(move |&row| (row < WITNESS_ROWS) == witness);
        let columns = queries.iter().map(|powers| Vector::dot(rows, powers));
        columns.flat_map(|column| wanted().map(move |row| column.0[row])).collect()
    };
    let mut draws = 0;
    masked_rows(&zeros, || {
        draws += 1;
        ZERO
    });

    assert_eq!(rank((0..ROW_PADS).map(|unit| opened(&rows_for(unit), true))), ROW_PADS);
    let rest = (ROW_PADS..draws).rev().map(|unit| {
        let rows = rows_for(unit);
        assert!(opened(&rows, true).iter().all(|&value| value == ZERO));
        [read_elements(&prover::responses(&rows, &[], &tests)).unwrap(), opened(&rows, false)]
            .concat()
    });
    assert_eq!(rank(rest), RESPONSE_BYTES / 8 + (OPENED_LEN - WITNESS_ROWS) * COSETS);
}

#[test]
fn real_proofs_show_only_fresh_values_and_an_even_range() {
    let opening = honest_opening();
    let rng = &mut rng();
    let instance = instance_of(&opening);
    let mut seen = HashSet::new();
    let mut range = Vec::new();
    for _ in 0..24 {
        let proof = prover::prove(&instance, &opening, rng).unwrap();
        assert_eq!(check(&instance, &proof), Ok(()));
        let (padded, rest) = proof[ROOT_BYTES + NONCE_LEN..].split_at(PADDED_BYTES);
        let (masked, rest) = rest[NONCE_LEN..].split_at(RANGE_BYTES);
        range
            .extend(masked.as_chunks().0.iter().map(|&bytes| f64::from(i32::from_le_bytes(bytes))));
        let openings = proof[OPENINGS_AT..]
            .chunks(OPENING_BYTES)
            .map(|opening| &opening[..SALT_LEN + COLUMN_BYTES]);
        for part in [padded, &rest[NONCE_LEN..][..RESPONSE_BYTES]].into_iter().chain(openings) {
            for value in read_elements(part).unwrap() {
                assert!(to_signed(value).abs() > 1 << 32 && seen.insert(value));
            }
        }
    }
    let moment = |power| {
        range.iter().map(|z| (z / RANGE_BOUND as f64).powi(power)).sum::<f64>() / range.len() as f64
    };
    assert!(moment(1).abs() < 0.05 && (moment(2) - 1.0 / 3.0).abs() < 0.025);
}

#[test]
fn the_range_mask_covers_the_quotients_of_any_secret() {
    for opening in [honest_opening(), changed(|o| o.secret.fill(0)), changed(|o| o.secret.fill(1))]
    {
        let projected = Witness::new(&instance_of(&opening), &opening).project(&matrices()[0]);
        let norm = (projected.bounded.iter().map(|value| value * value).sum::<i64>() as f64).sqrt();
        // Without the centring, the secret of all ones would give 14,500.
        assert!((7_500.0..11_000.0).contains(&norm), "{norm}");
    }
}

#[test]
fn no_two_runs_statements_or_witnesses_share_their_randomness() {
    let opening = honest_opening();
    let instance = instance_of(&honest_opening());
    let first = |instance, opening, number, seed| {
        prover::run_randomness(instance, opening, number, &mut StdRng::seed_from_u64(seed))
            .element()
    };
    let other_secret = changed(|o| o.secret[1023] ^= 1);
    let other_input = changed(|o| o.encoded[0] ^= 1);
    let other_instance = instance_of(&other_secret);
    let elements = [
        first(&instance, &opening, 0, 0),
        first(&instance, &opening, 0, 1),
        first(&instance, &opening, 1, 0),
        first(&instance, &other_secret, 0, 0),
        first(&instance, &other_input, 0, 0),
        first(&other_instance, &opening, 0, 0),
    ];
    assert_eq!(HashSet::from(elements).len(), elements.len());
}

#[test]
fn a_leaf_hashes_its_position_and_its_salt() {
    let leaves = [(0, 0), (1, 0), (256, 0), (0, 1)]
        .map(|(at, salt)| SCHEME.leaf(at, &[salt; SALT_LEN], &[ZERO; ROWS]));
    assert_eq!(HashSet::from(leaves).len(), leaves.len());
}

/// A mask that stopped at the bound would make the edges of what is sent depend on R·g.
#[test]
fn the_range_mask_reaches_past_the_bound_on_both_sides() {
    let (opening, randomness) = (honest_opening(), &mut Stream::new([1; 32]));
    let witness = Witness::new(&instance_of(&opening), &opening);
    let masks = (0..4_000).flat_map(|_| witness.slots(randomness).split_off(RANGE_ROW * WIDTH));
    let masks = Vec::from_iter(masks.map(to_signed));
    for sign in [1, -1] {
        // One in 2,048 is past the bound on each side, and half of those by half the slack.
        let past = |bound: i64| masks.iter().filter(|&&mask| sign * mask > bound).count();
        assert!((190..310).contains(&past(RANGE_BOUND)));
        assert!((85..165).contains(&past(RANGE_BOUND + (1 << 16))));
    }
}

#[test]
fn no_opened_salt_shows_a_pad_or_a_mask() {
    let (opening, mut drawn) = (honest_opening(), HashSet::new());
    let (instance, replay) = (instance_of(&opening), &mut rng());
    for number in 0..8 {
        let mut randomness = prover::run_randomness(&instance, &opening, number, replay);
        let slots = Witness::new(&instance, &opening).slots(&mut randomness);
        drawn.extend(slots.iter().copied());
        masked_rows(&slots, || {
            let pad = randomness.element();
            drawn.insert(pad);
            pad
        });
    }
    let proof = prover::prove(&instance, &opening, &mut rng()).unwrap();
    for opening in proof[OPENINGS_AT..].chunks(OPENING_BYTES) {
        assert!(
            read_elements(&opening[..SALT_LEN]).unwrap().iter().all(|word| !drawn.contains(word))
        );
    }
}
