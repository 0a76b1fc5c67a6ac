//! False statements. Each breaks one condition, and keeps to all the others.

use oprf_core::linear::{COEFFICIENTS, MESSAGE_BLOCKS};

use super::server::{Noise, Q, STEP, carrier};
use super::*;
use crate::primitives::ntt::Domain;
use crate::response::key::BASES;

const LAST: usize = RESULTS - 1;

fn fraction(denominator: i64) -> Element {
    ONE / from_signed(denominator)
}

/// A server that added to one slot, and answered from that.
fn with_added(client: &'static Client, row: usize, slot: usize, change: Element) -> Server {
    let mut server = client.server();
    server.add(row, slot, change);
    server.answer(row, &Noise::default());
    server
}

fn with_noise(row: usize, noise: Noise) -> Server {
    let mut server = Server::honest();
    server.answer(row, &noise);
    server
}

/// The selective failure that the proof is for: only the client whose bit is 1 gets a wrong output.
#[test]
fn one_odd_multiplier_is_refused_whatever_bit_it_meets_in_every_block_and_phase() {
    let [first, second] = Client::both();
    for block in 0..MESSAGE_BLOCKS {
        let bit = (128 * block..).find(|&bit| first.encoded[bit] != second.encoded[bit]).unwrap();
        let (row, slot) = (4 * block + 11, carrier(block % PHASES, bit));
        for client in [first, second] {
            let server = with_added(client, row, slot, fraction(2));
            assert_eq!(server.decrypts_right(), client.encoded[bit] == 0);
            assert_eq!(server.verdict(), BROKEN, "{block}");
        }
    }
}

#[test]
fn one_odd_multiplier_is_refused_with_its_half_rounded_or_with_its_squares_wrapped() {
    let slot = carrier(3, 1_000);
    let mut server = with_added(&Client::both()[0], 5, slot, fraction(2));
    assert_eq!(server.verdict_on_a_lucky_try(), BROKEN);
    server.add(5, slot, -fraction(2));
    assert_eq!(server.verdict(), BROKEN);
}

#[test]
fn a_long_multiplier_or_error_is_refused() {
    for (row, slot) in [(0, 0), (LAST, COEFFICIENTS - 1)] {
        let server = with_added(&Client::both()[0], row, slot, from_signed(1 << 20));
        assert_eq!(server.verdict(), BROKEN, "{slot}");
    }
    for (row, power) in [(0, 0), (LAST, DEGREE - 1)] {
        let mut errors = vec![0; DEGREE];
        errors[power] = Q / 2;
        assert_eq!(with_noise(row, Noise { errors, ..Noise::default() }).verdict(), BROKEN);
    }
}

/// Each is just past its proved bound, and would pass a bound on all results or on r′ and ε together.
#[test]
fn no_result_can_use_anothers_slack_nor_the_multipliers_that_of_the_errors() {
    for row in [0, LAST] {
        assert_eq!(with_added(&Client::both()[0], row, 7, from_signed(610)).verdict(), BROKEN);
        let errors = vec![4_600; DEGREE];
        assert_eq!(with_noise(row, Noise { errors, ..Noise::default() }).verdict(), BROKEN);
    }
}

#[test]
fn a_flood_passes_at_each_bound_and_not_past_it() {
    let flooded = |row, phase: usize, flood| {
        let mut noise = Noise::default();
        noise.floods[phase] = flood;
        with_noise(row, noise)
    };
    let (least, most) = (-FLOOD_OFFSET + 2 * STEP - 1, FLOOD_OFFSET - 1);
    for (row, phase, within, past) in [(0, 0, least, -2 * STEP), (LAST, 7, most, 2 * STEP)] {
        assert_eq!(flooded(row, phase, within).verdict(), Ok(()));
        assert_eq!(flooded(row, phase, within + past).verdict(), BROKEN);
    }
    let mut server = flooded(3, 4, Q / 2 + 2 * STEP);
    assert_eq!(server.verdict(), BROKEN);
    server.set(3, FLOODS.start + 5 * FLOOD_BITS - 1, 1);
    assert_eq!(server.verdict(), BROKEN);
}

#[test]
fn a_late_bit_that_is_no_bit_is_refused() {
    for (row, slots) in [0, 1, 2, LAST].into_iter().zip(late_slots()) {
        let mut server = Server::honest();
        server.set(row, slots.start, 2);
        assert_eq!(server.verdict(), BROKEN, "{slots:?}");
    }
}

#[test]
fn a_pad_of_two_ones_or_with_another_trits_slope_is_refused() {
    let verdict = |row: usize, trit: usize, slots: [i64; 3]| {
        let mut server = Server::honest();
        (PAD.start + 3 * trit..).zip(slots).for_each(|(slot, value)| server.set(row, slot, value));
        server.send_image();
        server.answer(row, &Noise::default());
        server.verdict()
    };
    assert_eq!(verdict(0, 0, [0, 0, 1]), Ok(()));
    assert_eq!(verdict(0, 0, [-1, 1, 1]), BROKEN);
    assert_eq!(verdict(0, 0, [1, -1, 1]), BROKEN);
    assert_eq!(verdict(1, 1, [0, 1, 1]), BROKEN);
    assert_eq!(verdict(2, 2, [1, 1, 0]), BROKEN);
    assert_eq!(verdict(LAST, 3, [0, 0, 0]), BROKEN);
}

#[test]
fn a_false_image_of_the_pad_is_refused_with_a_rounded_quotient_or_the_true_one() {
    for index in [0, 80] {
        let mut server = Server::honest();
        let trit = (server.image[index] + 1) % 3;
        let gap = i64::from(std::mem::replace(&mut server.image[index], trit)) - i64::from(trit);
        assert!(!server.decrypts_right());
        assert_eq!(server.verdict(), BROKEN);
        let slot = IMAGE_QUOTIENTS.start + index / RESULTS;
        server.add(index % RESULTS, slot, from_signed(gap) * fraction(3));
        assert_eq!(server.verdict_on_a_lucky_try(), BROKEN);
    }
}

#[test]
fn a_false_mask_or_body_is_refused_with_a_rounded_quotient_or_the_true_one() {
    for (row, index) in [(0, 0), (1, DEGREE - 1), (2, DEGREE), (LAST, DEGREE + PHASES - 1)] {
        let mut server = Server::honest();
        let gap = server.sent[row][index] - (server.sent[row][index] ^ (Q / 2));
        server.sent[row][index] -= gap;
        assert!(!server.decrypts_right());
        assert_eq!(server.verdict(), BROKEN);
        server.add(row, MASK_QUOTIENTS.start + index, from_signed(gap) * fraction(Q));
        assert_eq!(server.verdict_on_a_lucky_try(), BROKEN, "{index}");
    }
}

#[test]
fn a_key_other_than_the_committed_one_is_refused_in_every_piece() {
    for (row, piece) in (0..).step_by(7).zip(key::pieces()) {
        let mut server = Server::honest();
        let slot = piece.slots.end - 1;
        server.set(row, slot, 1 - server.get(row, slot));
        server.answer(row, &Noise::default());
        assert_eq!(server.verdict(), BROKEN, "{slot}");
    }
}

#[test]
fn the_norm_covers_each_constant_term_and_both_ends_of_the_blinding() {
    let client = &Client::both()[0];
    let constants = (1..=TRITS).map(|trit| KEY.start + trit * KEY_ROW_LEN - 1);
    assert_eq!(with_added(client, 9, KEY.end - 1, from_signed(2)).verdict(), Ok(()));
    for slot in constants.chain([KEY.start, BLINDING.start, BLINDING.end - 1]) {
        assert_eq!(with_added(client, 9, slot, from_signed(610)).verdict(), BROKEN, "{slot}");
    }
}

#[test]
fn a_long_blinding_that_opens_the_commitment_to_another_key_is_refused() {
    // One is added to K_0, and B_0/B_449 taken from the first polynomial of κ.
    let roots = Domain::negacyclic(DEGREE);
    let [mut ratio, divisor] = [0, KEY_POLYNOMIALS - BLINDING_POLYNOMIALS].map(|index| {
        let mut base =
            Vec::from_iter(BASES[index * DEGREE..][..DEGREE].iter().map(|&b| Vector([b])));
        roots.evaluate_scrambled(&mut base);
        base
    });
    ratio.iter_mut().zip(divisor).for_each(|(value, divisor)| *value *= -ONE / divisor.0[0]);
    roots.interpolate_scrambled(&mut ratio);

    let mut server = with_added(&Client::both()[0], 0, KEY.start, ONE);
    for (power, change) in ratio.into_iter().enumerate() {
        server.add(power / BLINDING.len(), BLINDING.start + power % BLINDING.len(), change.0[0]);
    }
    assert!(server.commitment() == Server::honest().commitment());
    assert_eq!(server.verdict(), BROKEN);
}

/// A server whose every multiplier, error and flood pushes phase 0 of each end's result one way. The
/// arguments are the norms of r′ and of the errors before their rounding.
fn pushing(sign: i64, multipliers: f64, errors: f64) -> Server {
    let spread = |norm: f64, len: usize| {
        let each = norm / (len as f64).sqrt();
        let share = |count: usize| (each * count as f64) as i64;
        let against = |at: usize| if at.is_multiple_of(DEGREE) { sign } else { -sign };
        Vec::from_iter((0..len).map(|at| against(at) * (share(at + 1) - share(at))))
    };
    let mut server = Client::unluckiest().server();
    for row in [0, LAST] {
        for (slot, value) in spread(multipliers, MESSAGE_BLOCKS * DEGREE).into_iter().enumerate() {
            server.set(row, slot, value);
        }
        let flood = if sign > 0 { FLOOD_OFFSET - 1 } else { -FLOOD_OFFSET + 2 * STEP - 1 };
        server.answer(row, &Noise { errors: spread(errors, DEGREE), floods: [flood; _] });
    }
    server
}

#[test]
fn the_worst_witnesses_decrypt_right_under_the_largest_noise() {
    let [fine, coarse] =
        THRESHOLDS.map(|threshold| (threshold as f64 / PROJECTION_GAIN as f64).sqrt());
    let request_noise = 8.0 * (COEFFICIENTS as f64).sqrt();
    assert!(request_noise * 6_f64.sqrt() * fine + 16.0 * coarse < (Q / 8) as f64);
    for sign in [1, -1] {
        // As long as passes without luck, and then as long as any luck could let pass.
        let accepted = pushing(sign, 215.0, 48_000.0);
        assert_eq!(accepted.verdict(), Ok(()));
        assert!(accepted.decrypts_right());
        let worst = pushing(sign, fine, coarse);
        assert!(worst.decrypts_right() && worst.noise(LAST, 0) > Q / 4 * 88 / 100);
        assert!(!pushing(sign, 1.3 * fine, 1.3 * coarse).decrypts_right());
    }
}
