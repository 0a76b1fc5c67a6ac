//! Zero knowledge: all that is sent must be uniform, whatever the witness.
//!
//! Under fixed challenges, each kind of randomness moves one more part of what is sent, with full rank.
//! So the whole map is triangular, and has full rank too.

use std::collections::HashSet;

use super::*;
use crate::primitives::field::tests::rank;
use crate::primitives::field::{powers, read_elements, read_vectors};
use crate::response::folding::Queries;
use crate::response::prover::{fold, randomness};

/// The honest rows, under other randomness.
fn redrawn(seed: u8) -> Vec<Vector<ROWS>> {
    let mut rows = Server::honest().rows;
    rows::write_randomness(&mut rows, &mut Stream::new([seed; 32]));
    rows
}

struct View {
    /// The table's rounds, and then its last value.
    messages: Vec<Cubic>,
    folded_row: Vec<Cubic>,
    masking: Cubic,
}

fn view(rows: &Rows) -> View {
    let (mut messages, late) = (Vec::new(), late(rows, Matrices::new([0; 32])).0);
    let round = &mut |message: &[u8]| {
        messages.push(message.to_vec());
        [messages.len() as u8; 32]
    };
    let folded = Server::honest().with_statement(|said| fold(said, rows, &late, round).unwrap());
    let messages = read_vectors(&messages[1..TABLE_ROUNDS + 2].concat()).unwrap();
    View { messages, folded_row: folded.row, masking: folded.masking }
}

fn gaps(left: &[Cubic], right: &[Cubic]) -> Vec<Cubic> {
    left.iter().zip(right).map(|(&left, &right)| left - right).collect()
}

#[test]
fn the_mask_row_moves_the_tables_rounds_and_the_folded_row_one_for_one() {
    let (rows, mut other) = (redrawn(1), redrawn(2));
    for (other, slot) in other.iter_mut().zip(&rows) {
        other.0[..RESULTS].copy_from_slice(&slot.0[..RESULTS]);
    }
    let mask =
        |rows: &Rows| Vec::from_iter(rows.iter().map(|s| Vector(*s.0.last_chunk().unwrap())));
    let moved = gaps(&mask(&rows), &mask(&other));
    let (first, second) = (view(&rows), view(&other));
    assert!(gaps(&first.messages, &second.messages)[..3 * TABLE_ROUNDS] == moved[MESSAGE_PADS]);
    let scaled = moved.iter().map(|&gap| gap * first.masking);
    assert!(scaled.eq(gaps(&first.folded_row, &second.folded_row)));
}

#[test]
fn the_results_own_pads_cover_the_last_value_and_the_folded_rows_pads_with_full_rank() {
    let (rows, first) = (redrawn(1), view(&redrawn(1)));
    let moved = [2, 3, 4].map(|seed| {
        let mut other = rows.clone();
        for (other, slot) in other.iter_mut().zip(redrawn(seed)).skip(DUMMY.start) {
            other.0[..RESULTS].copy_from_slice(&slot.0[..RESULTS]);
        }
        let second = view(&other);
        let last = gaps(&first.messages, &second.messages)[3 * TABLE_ROUNDS];
        [&[last], &gaps(&first.folded_row, &second.folded_row)[MESSAGE_PADS]].concat()
    });
    for value in 0..=MESSAGE_PADS.len() {
        assert_eq!(rank(moved.iter().map(|gaps| gaps[value].0.to_vec())), 3, "{value}");
    }
}

#[test]
fn the_slots_that_hide_nothing_else_cover_the_opened_columns_with_full_rank() {
    let (rows, other) = (redrawn(1), redrawn(2));
    let drawn = |&slot: &usize| rows[slot].0.iter().zip(other[slot].0).all(|(&a, b)| a != b);
    let slots = Vec::from_iter((MESSAGE_PADS.end..ROW_LEN).filter(drawn));
    let columns = Queries::new([1; 32]).columns.into_iter().map(|column| {
        let powers = powers(SCHEMES[0].point(column), ROW_LEN);
        slots.iter().map(|&slot| powers[slot]).collect()
    });
    assert_eq!(rank(columns), QUERIES[0]);
}

#[test]
fn no_pad_is_short_or_shared() {
    let (rows, mut seen) = (redrawn(1), HashSet::new());
    for (index, slot) in rows.iter().enumerate() {
        for &value in &slot.0[if index < DUMMY.start { RESULTS } else { 0 }..] {
            assert!(to_signed(value).abs() > 1 << 32 && seen.insert(value), "{index}");
        }
    }
    // The late bits of a slot, and those of a row, are each a fresh and even string.
    let bit = |slot: usize, row: usize| rows[slot].0[row].value;
    let by_slot = LATE.map(|slot| Vec::from_iter((0..RESULTS).map(|row| bit(slot, row))));
    let by_row = (0..RESULTS).map(|row| Vec::from_iter(LATE.map(|slot| bit(slot, row))));
    let strings: HashSet<Vec<u64>> = by_slot.chain(by_row).collect();
    assert_eq!(strings.len(), LATE.len() + RESULTS);
    let share = |bits: &Vec<u64>| 100 * bits.iter().sum::<u64>() / bits.len() as u64;
    assert!(strings.iter().all(|bits| (20..80).contains(&share(bits))));
}

#[test]
fn two_proofs_of_one_witness_show_only_fresh_salts_and_values_and_even_bits() {
    let (mut seen, mut late) = (HashSet::new(), Vec::new());
    let late_at = 32 * CAPS[0] + NONCE_LEN;
    let rounds = 3 * TABLE_ROUNDS + 3;
    let openings_at =
        late_at + LATE_BYTES + rounds * CUBIC_LEN + 32 * CAPS[1] + (TABLE_ROUNDS + 4) * NONCE_LEN;
    Server::honest().with_statement(|statement| {
        for seed in [1, 2] {
            let (witness, rng) = (server::witness(), || StdRng::seed_from_u64(seed));
            let proof = prove(statement, &witness, &mut rng()).unwrap();
            late.extend_from_slice(&proof[late_at..][..LATE_BYTES]);
            // A salt that replayed the rows' stream would show their pads.
            let rows = rows::lay_out(
                statement,
                &witness,
                &mut randomness(statement, &witness, &mut rng()),
            );
            seen.extend(rows.iter().flat_map(|slot| slot.0));
            for opening in proof[openings_at..].chunks(OPENING_BYTES[0]).take(QUERIES[0]) {
                for value in read_elements(&opening[..16 + 8 * ROWS]).unwrap() {
                    assert!(to_signed(value).abs() > 1 << 32 && seen.insert(value));
                }
            }
        }
    });
    // Unpadded, each margin's top bits would be alike in every row.
    for place in 0..LATE.len() {
        let bits =
            (0..2 * RESULTS).map(|row| oprf_kernel::bits::bit(&late, row * LATE.len() + place));
        assert!((40..=88).contains(&bits.sum::<u8>()), "{place}");
    }
}

#[test]
fn no_two_statements_keys_or_generators_share_their_randomness() {
    let first = |client: usize, key: u8, seed: u64| {
        let witness = ResponseWitness { key: &server::opening(key), ..server::witness() };
        let rng = &mut StdRng::seed_from_u64(seed);
        let server = Client::both()[client].server();
        server.with_statement(|statement| randomness(statement, &witness, rng).element())
    };
    let elements = [first(0, 1, 0), first(1, 1, 0), first(0, 2, 0), first(0, 1, 1)];
    assert_eq!(HashSet::from(elements).len(), elements.len());
}

#[test]
fn the_commitments_blinding_is_even_and_differs_by_seed_and_by_tag() {
    let blinding = |seed: u8, tag: &'static [u8; 1]| {
        let opening =
            KeyOpening::derive(&oprf_core::ServerKey::new_from_seed(&[seed; 32]), tag.into());
        let polynomials = opening.coefficients().chunks(DEGREE).rev().take(BLINDING_POLYNOMIALS);
        Vec::from_iter(polynomials.map(<[u8]>::to_vec))
    };
    let all = [blinding(1, b"a"), blinding(2, b"a"), blinding(1, b"b")].concat();
    assert_eq!(HashSet::<&Vec<u8>>::from_iter(&all).len(), 3 * BLINDING_POLYNOMIALS);
    assert!(all.iter().all(|bits| (430..600).contains(&bits.iter().filter(|&&b| b == 1).count())));
}
