//! False messages for a false statement. Each makes one test pass, and leaves the lie to the next.

use super::server::Q;
use super::*;
use crate::engine::Sender;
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
            let mut earlier = Sender::new(sender.transcript.clone(), 0);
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

/// Each message's length, the bits of work after it, and the bytes of openings after those.
fn messages() -> Vec<(usize, u32, usize)> {
    let plain = |len| (len, 12, 0);
    let openings = |level: usize| QUERIES[level] * OPENING_BYTES[level];
    let parts = [
        [32 * CAPS[0], LATE_BYTES].map(plain).to_vec(),
        vec![plain(3 * CUBIC_LEN); TABLE_ROUNDS],
        vec![plain(CUBIC_LEN), plain(2 * CUBIC_LEN), (32 * CAPS[1], 14, openings(0))],
        vec![plain(2 * CUBIC_LEN); STRAND_ROUNDS],
        vec![(ROW_LEN / STRANDS * CUBIC_LEN, 14, openings(1))],
    ];
    parts.concat()
}

#[test]
fn a_nonce_that_is_one_bit_short_is_refused_in_every_round() {
    Server::honest().with_statement(|statement| {
        let honest = prove(statement, &server::witness(), &mut StdRng::seed_from_u64(1)).unwrap();
        for short in 0..=MESSAGES {
            let (mut sender, mut rest) = (Sender::new(statement.transcript(), 0), &honest[..]);
            for (round, (len, bits, openings)) in messages().into_iter().enumerate() {
                if round == short {
                    sender.send("message", &rest[..len]);
                    let passes = |nonce, bits| sender.transcript.clone().absorb_work(nonce, bits);
                    let mut nonces = (0..).map(u32::to_le_bytes);
                    let nonce = nonces.find(|&n| passes(n, bits - 1) && !passes(n, bits)).unwrap();
                    assert!(sender.transcript.absorb_work(nonce, bits - 1));
                    sender.proof.extend(nonce);
                } else {
                    sender.round(&rest[..len], bits);
                }
                sender.proof.extend(&rest[len + NONCE_LEN..][..openings]);
                rest = &rest[len + NONCE_LEN + openings..];
            }
            let expected = if short < MESSAGES { Err(Error::Work) } else { Ok(()) };
            assert_eq!(verify(statement, &sender.proof), expected, "{short}");
        }
    });
}

/// A forger who knew them could add a polynomial that vanishes at the columns, or hide from a matrix.
#[test]
fn no_two_runs_share_a_matrix_or_their_opened_columns() {
    let server = Server::honest();
    let [first, second] = [0, 1].map(|seed| {
        server.with_statement(|statement| {
            let (run, late, _) = server.start(statement, seed);
            let proof = run.finish(statement, &late).unwrap();
            assert_eq!(verify(statement, &proof), Ok(()));
            let Matrices { projections: [fine, coarse], range } = &late.matrices;
            let matrices = [(fine, SHORT[0].len()), (coarse, SHORT[1].len()), (range, 1 << 15)];
            let mut seen =
                matrices.map(|(matrix, len)| matrix.apply(&vec![1; len]).to_vec()).to_vec();

            // A leaf hashes its column's number, so only that column leads to the cap.
            let (mut at, mut caps) = (0, Vec::new());
            for (len, _, openings) in messages() {
                caps.extend(CAPS.contains(&(len / 32)).then(|| &proof[at..][..len]));
                at += len + NONCE_LEN + openings;
                let Some(level) = (openings > 0).then_some(seen.len() - 3) else { continue };
                let (scheme, bytes) =
                    (&SCHEMES[level], &proof[at - openings..][..OPENING_BYTES[level]]);
                let opening = scheme.read_opening(bytes, [ROWS, STRAND_LANES][level]).unwrap();
                let node = |column: usize| caps[level].as_chunks().0[column >> opening.path.len()];
                let column = (0..COLUMNS[level]).find(|&at| scheme.climb(at, &opening) == node(at));
                seen.push(vec![column.unwrap() as i64]);
            }
            seen
        })
    });
    assert!(first.len() == 5 && first.iter().zip(&second).all(|(first, second)| first != second));
}
