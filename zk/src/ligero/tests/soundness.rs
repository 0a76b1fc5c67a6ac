//! Each of the verifier's checks, against a prover that passes all the others.

use ark_ff::Field;

use super::*;
use crate::engine::merkle::HASH_LEN;
use crate::ligero::prover::{PRODUCTS, RANGES};
use crate::primitives::field::MODULUS;

#[track_caller]
fn assert_refused(attempt: UncheckedProof, family: &'static str, error: Error) {
    assert_eq!(attempt.broken(), [family]);
    assert_eq!(Toy::new().verify(STATEMENT, &attempt.proof), Err(error));
    assert_eq!(attempt.checked(), Err(Error::Unsatisfied { family }));
}

#[test]
fn a_broken_equation_is_refused_even_with_a_forged_sum() {
    for sabotage in [Sabotage::None, Sabotage::ForgedSum] {
        let attempt = Toy::new().attempt(&[1; TOY_BITS], sabotage, |_, _| ());
        assert_refused(attempt, "weight", Error::LinearTest);
    }
}

#[test]
fn a_value_that_is_no_bit_is_refused() {
    let mut bits = Toy::witness();
    (bits[0], bits[1]) = (2, 0);
    assert_refused(
        Toy::new().attempt(&bits, Sabotage::None, |_, _| ()),
        RANGES,
        Error::QuadraticTest,
    );
}

#[test]
fn a_wrong_product_is_refused() {
    let toy = Toy::new();
    let attempt = toy.attempt(&Toy::witness(), Sabotage::None, |prover, sum| {
        prover.slots(toy.product.variables()[2], 1)[0] += ONE;
        prover.set(toy.square, sum * sum + 1);
    });
    assert_refused(attempt, PRODUCTS, Error::QuadraticTest);
}

#[test]
fn a_product_of_other_factors_is_refused() {
    let toy = Toy::new();
    for left in [false, true] {
        let attempt = toy.attempt(&Toy::witness(), Sabotage::None, |prover, sum| {
            prover.set_product(toy.product, if left { sum } else { 0 }, if left { 0 } else { sum });
            prover.set(toy.square, 0);
        });
        assert_refused(attempt, "factors", Error::LinearTest);
    }
}

#[test]
fn a_row_that_is_no_codeword_is_refused() {
    let toy = Toy::new();
    let attempt = toy.attempt(&Toy::witness(), Sabotage::HighDegree, |_, _| ());
    assert_eq!(toy.verify(STATEMENT, &attempt.proof), Err(Error::ProximityTest));
}

#[test]
fn a_challenge_depends_on_the_statement_the_layout_and_every_earlier_phase() {
    let challenges = |statement: &[u8], bits: [i64; 2], last: usize| {
        let mut layout = Layout::new();
        let first = layout.bits(1).at(0);
        layout.next_phase();
        let second = layout.bits(1).at(0);
        layout.next_phase();
        layout.bits(last);
        let mut prover = Prover::new(&layout, b"same masks", &mut rng(1));
        prover.set(first, bits[0]);
        prover.set(second, bits[1]);
        let proof = prover.finish(|_| Ok(())).unwrap();
        let mut verifier = Verifier::new(&layout, statement, &proof).unwrap();
        [verifier.next_phase(), verifier.next_phase()]
    };
    let base = challenges(b"a", [0, 0], 1);
    let same = |other: [[u8; 32]; 2]| [other[0] == base[0], other[1] == base[1]];
    assert_eq!(same(challenges(b"a", [0, 0], 1)), [true, true]);
    assert_eq!(same(challenges(b"b", [0, 0], 1)), [false, false]);
    assert_eq!(same(challenges(b"a", [0, 0], 400)), [false, false]);
    assert_eq!(same(challenges(b"a", [1, 0], 1)), [false, false]);
    assert_eq!(same(challenges(b"a", [0, 1], 1)), [true, false]);
}

#[test]
fn a_proof_is_refused_for_another_statement() {
    let toy = Toy::new();
    assert_eq!(toy.verify(b"toy\0", &toy.proof()), Err(Error::Opening));
}

#[test]
fn a_proof_is_refused_with_any_part_altered() {
    let toy = Toy::new();
    let proof = toy.proof();
    let tableau = Tableau::smallest(&toy.layout);
    let openings = tableau.phases() * CAP * HASH_LEN + tableau.responses_len();
    let query_len = (proof.len() - openings) / QUERIES;
    // Every word of the first and last queries, and a spread over everything.
    let words = (openings..openings + query_len).chain(proof.len() - query_len..proof.len());
    for at in words.step_by(8).chain((0..proof.len()).step_by(211)) {
        let mut altered = proof.clone();
        altered[at] ^= 1 << (at % 7);
        assert_eq!(toy.verify(STATEMENT, &altered), Err(Error::Opening), "byte {at}");
    }
}

#[test]
fn other_lengths_and_numbers_outside_the_field_are_refused() {
    let toy = Toy::new();
    let mut proof = toy.proof();
    let expected = proof.len();
    for found in [0, 1, expected - 1, expected + 1, 2 * expected] {
        let resized: Vec<_> = proof.iter().copied().cycle().take(found).collect();
        assert_eq!(toy.verify(STATEMENT, &resized), Err(Error::Length { expected, found }));
    }
    proof[2 * CAP * HASH_LEN..][..8].copy_from_slice(&MODULUS.to_le_bytes());
    assert_eq!(toy.verify(STATEMENT, &proof), Err(Error::Encoding));
}

#[test]
fn the_builder_refuses_exactly_the_equations_that_could_wrap() {
    let mut layout = Layout::new();
    let x = layout.integers(1, 0, 32).at(0);
    let bits = layout.bits(2);
    let product = layout.products(1).at(0);
    let build = |constrain: &dyn Fn(&mut Constraints) -> Result<(), Error>| {
        let tableau = Tableau::smallest(&layout);
        Constraints::fold(&tableau, Stream::new([0; 32]), None, constrain).map(drop)
    };
    let wraps = Err(Error::Wraps { family: "f" });
    // 2^32 · (2^32 − 1) = p − 1.
    assert_eq!(build(&|c| c.equation("f").plus(1 << 32, x).equals(0)), Ok(()));
    assert_eq!(build(&|c| c.equation("f").plus(1 << 32, x).equals(-1)), wraps);
    assert_eq!(build(&|c| c.equation("f").plus_each(&[i64::MAX; 2], bits).equals(0)), wraps);
    assert_eq!(build(&|c| c.equation("f").plus(1 << 32, x).plus_elsewhere(1).equals(0)), wraps);
    for (coefficient, expected) in [(1, Ok(())), (2, wraps)] {
        let result = build(&|c| {
            let square = c.multiply("f", product, x, x);
            c.equation("f").plus(coefficient, square).equals(0)
        });
        assert_eq!(result, expected);
    }
}

/// 2·k = 1 has no solution in the integers, but has one in the field.
#[test]
fn a_quotient_that_wraps_is_refused() {
    let half = from_signed(2).inverse().unwrap();
    let mut layout = Layout::new();
    let quotient = layout.integers(1, 0, 10).at(0);
    let constrain = |c: &mut Constraints| c.equation("odd").plus(2, quotient).equals(1);
    let mut prover = Prover::new(&layout, b"", &mut rng(1));
    prover.slots(quotient.variable, 1)[0] = half;
    let attempt = prover.attempt(constrain).unwrap();
    assert_eq!(attempt.broken(), [RANGES]);
    let verifier = Verifier::new(&layout, b"", &attempt.proof).unwrap();
    assert_eq!(verifier.finish(constrain), Err(Error::QuadraticTest));

    // A quotient wide enough to hold the field's solution in honest bits.
    let mut layout = Layout::new();
    let quotient = layout.integers(1, 0, 63).at(0);
    let one = layout.integers(1, 1, 1).at(0);
    let mut prover = Prover::new(&layout, b"", &mut rng(1));
    prover.set(quotient, half.value as i64);
    let in_field = |c: &mut Constraints| {
        c.equation("odd").plus(2, quotient).plus(-1, one).vanishes_in_field();
        Ok(())
    };
    let proof = prover.finish(in_field).unwrap();
    let verifier = || Verifier::new(&layout, b"", &proof).unwrap();
    assert_eq!(verifier().finish(in_field), Ok(()));
    let lifted = verifier().finish(|c| c.equation("odd").plus(2, quotient).equals(1));
    assert_eq!(lifted, Err(Error::Wraps { family: "odd" }));
}
