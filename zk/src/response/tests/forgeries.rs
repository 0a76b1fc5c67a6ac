//! False messages for a false statement. Each makes one test pass, and leaves the lie to the next.

use super::server::Q;
use super::*;
use crate::primitives::field::vector_bytes;
use crate::response::prover::{Folded, Strands, fold};
use crate::response::sumcheck::Claim;
use crate::response::table::{cell, copy_of};

/// It flips one bit of the hidden layer.
fn liar() -> Server {
    let mut server = Server::honest();
    server.sent[0][DEGREE] ^= Q / 2;
    server
}

/// What a claim's sum has over the true one.
fn excess(claim: &Claim, values: &[Cubic]) -> Cubic {
    let squares = Vec::from_iter(values.iter().map(|&value| value * value));
    let on_squares = Cubic::inner_product(&claim.on_squares, &squares);
    claim.sum - on_squares - Cubic::inner_product(&claim.on_values, values)
}

/// The factors with which three vectors sum to `target`, by Cramer's rule.
fn solve(vectors: [Cubic; 3], target: Cubic) -> [Element; 3] {
    let determinant = |[a, b, c]: [Cubic; 3]| {
        let minor = |i: usize, j: usize| b.0[i % 3] * c.0[j % 3];
        (0..3).map(|i| a.0[i] * (minor(i + 1, i + 2) - minor(i + 2, i + 1))).sum::<Element>()
    };
    std::array::from_fn(|index| {
        let mut replaced = vectors;
        replaced[index] = target;
        determinant(replaced) / determinant(vectors)
    })
}

fn divide(dividend: Cubic, divisor: Cubic) -> Cubic {
    let shifted = Vector([ZERO, ONE, ZERO]).powers(3);
    Vector(solve(std::array::from_fn(|power| divisor * shifted[power]), dividend))
}

/// The equations' weights in a run, and by how much a server misses their claim.
fn trial(server: &Server, challenges_from: &Server) -> (Claim, Cubic) {
    let (late, challenge) = challenges_from.with_statement(|statement| {
        let (mut run, late, _) = challenges_from.start(statement, 0);
        let challenge = run.sender.round(&late.bits, GRINDING_BITS);
        (late, challenge)
    });
    server.with_statement(|statement| {
        let (table, claim) =
            equations::merge(statement, &late.matrices, &late.bits, challenge).unwrap();
        let excess = excess(&claim, &table.values(&server.rows, &late.projected));
        (claim, excess)
    })
}

/// No bound covers the key's quotient, so three of its slots can make up for any lie.
#[test]
fn rows_that_are_tuned_to_an_earlier_runs_weights_are_refused() {
    let (liar, mut tuned) = (liar(), liar());
    let (claim, excess) = trial(&liar, &liar);
    let weights = [0, 1, 2].map(|row| claim.on_values[cell(copy_of(KEY_QUOTIENT.start), row)]);
    for (row, change) in solve(weights, excess).into_iter().enumerate() {
        tuned.add(row, KEY_QUOTIENT.start, change);
    }
    assert!(excess != Cubic::ZERO && trial(&tuned, &liar).1 == Cubic::ZERO);
    assert_eq!(tuned.verdict(), BROKEN);
}

#[test]
fn a_commitment_that_is_tuned_to_an_earlier_runs_weights_is_refused() {
    let (liar, mut tuned) = (liar(), liar());
    let excess = trial(&liar, &liar).1;
    let weights = [0, 1, 2].map(|power| {
        let mut moved = liar.clone();
        moved.product[power] += ONE;
        excess - trial(&moved, &liar).1
    });
    tuned.product.iter_mut().zip(solve(weights, excess)).for_each(|(sum, change)| *sum += change);
    assert_eq!(trial(&tuned, &liar).1, Cubic::ZERO);
    assert_eq!(tuned.verdict(), BROKEN);
}

#[test]
fn a_rounds_message_that_is_tuned_to_an_earlier_runs_point_is_refused() {
    let liar = liar();
    let excess = trial(&liar, &liar).1;
    let verdict = liar.with_statement(|statement| {
        let (Run { commitment, mut sender }, late, _) = liar.start(statement, 0);
        let mut rounds = 0;
        let round = &mut |message: &[u8]| {
            rounds += 1;
            if rounds != 2 {
                return sender.round(message, GRINDING_BITS);
            }
            let mut earlier = crate::engine::Sender::new(sender.transcript.clone(), 0);
            let point: Cubic = Stream::new(earlier.round(message, GRINDING_BITS)).vector();
            let mut message: Vec<Cubic> = crate::primitives::field::read_vectors(message).unwrap();
            message[0] -= divide(excess * point, Cubic::ONE - point - point);
            sender.round(&vector_bytes(&message), GRINDING_BITS)
        };
        let folded = fold(statement, &liar.rows, &late, round).unwrap();
        verify(statement, &Strands::fold(&mut sender, &commitment, folded).open(sender))
    });
    assert_eq!(verdict, BROKEN);
}

fn verdict(on_row: fn(&mut Folded), on_strand: fn(&mut Strands)) -> Result<(), Error> {
    let liar = liar();
    liar.with_statement(|statement| {
        let (Run { commitment, mut sender }, late, _) = liar.start(statement, 0);
        let round = &mut |message: &[u8]| sender.round(message, GRINDING_BITS);
        let mut folded = fold(statement, &liar.rows, &late, round).unwrap();
        on_row(&mut folded);
        let mut strands = Strands::fold(&mut sender, &commitment, folded);
        on_strand(&mut strands);
        verify(statement, &strands.open(sender))
    })
}

fn meet(claim: &Claim, values: &mut [Cubic]) {
    values[0] += divide(excess(claim, values), claim.on_values[0]);
    assert_eq!(excess(claim, values), Cubic::ZERO);
}

#[test]
fn a_folded_row_that_meets_the_claim_but_is_not_the_rows_is_refused() {
    assert_eq!(verdict(|folded| meet(&folded.claim, &mut folded.row), |_| ()), BROKEN);
}

#[test]
fn a_strand_that_meets_the_claim_but_is_not_the_committed_one_is_refused() {
    let verdict = verdict(|_| (), |strands| meet(&strands.claim, &mut strands.folded));
    assert_eq!(verdict, Err(Error::ProximityTest));
}

#[test]
fn a_proof_that_is_cut_extended_or_altered_in_any_field_is_refused() {
    let (round, queries) = (|len: usize| vec![len, NONCE_LEN], QUERIES[0] - 1);
    let first_opening = vec![SALT_LEN, 8 * RESULTS, 24, OPENING_BYTES[0] - SALT_LEN - 8 * ROWS];
    let fields = [
        [32 * CAPS[0], LATE_BYTES].map(round).concat(),
        round(3 * CUBIC_LEN).repeat(TABLE_ROUNDS),
        [CUBIC_LEN, 2 * CUBIC_LEN, 32 * CAPS[1]].map(round).concat(),
        [first_opening, vec![queries * OPENING_BYTES[0]]].concat(),
        round(2 * CUBIC_LEN).repeat(STRAND_ROUNDS),
        round(ROW_LEN / STRANDS * CUBIC_LEN),
        vec![STRANDS * CUBIC_LEN, QUERIES[1] * OPENING_BYTES[1] - STRANDS * CUBIC_LEN],
    ];
    Server::honest().with_statement(|statement| {
        let proof = prove(statement, &server::witness(), &mut StdRng::seed_from_u64(1)).unwrap();
        let mut end = 0;
        for len in fields.concat() {
            end += len;
            for at in [end - len, end - 1] {
                let mut altered = proof.clone();
                altered[at] ^= 1 << (at % 8);
                assert!(verify(statement, &altered).is_err(), "byte {at}");
            }
            let found = end - 1;
            let cut = verify(statement, &proof[..found]);
            assert_eq!(cut, Err(Error::Length { expected: PROOF_LEN, found }));
        }
        assert_eq!(end, PROOF_LEN);
        assert!(verify(statement, &[&proof[..], &[0]].concat()).is_err());

        let mut outside = proof;
        outside[PROOF_LEN - OPENING_BYTES[1]..][..8].fill(0xff);
        assert_eq!(verify(statement, &outside), Err(Error::Encoding));
    });
}
