//! The verifier of one reply's proof.

use super::equations;
use super::folding::{Queries, RowSum, claim_on_rows};
use super::parameters::{
    CAPS, CUBIC_LEN, GRINDING_BITS, LATE_BYTES, OPENING_BYTES, PROOF_LEN, QUERIES,
    QUERY_GRINDING_BITS, ROW_LEN, ROWS, SCHEMES, STRAND_LANES, STRAND_ROUNDS, STRANDS,
    TABLE_ROUNDS,
};
use super::projection::Matrices;
use super::statement::ResponseStatement;
use super::sumcheck::{Claim, on_vector};
use crate::engine::merkle::HASH_LEN;
use crate::engine::{Opening, Receiver, check_length};
use crate::error::Error;
use crate::primitives::field::{Cubic, Vector, powers, read_vectors};

pub(crate) fn verify(statement: &ResponseStatement<'_>, proof: &[u8]) -> Result<(), Error> {
    check_length(proof, PROOF_LEN)?;
    let receiver = &mut Receiver { transcript: statement.transcript(), rest: proof };
    let (first_cap, challenge) = receiver.round(CAPS[0] * HASH_LEN, GRINDING_BITS)?;
    let matrices = Matrices::new(challenge);
    let (late, challenge) = receiver.round(LATE_BYTES, GRINDING_BITS)?;
    let (table, mut claim) = equations::merge(statement, &matrices, late, challenge)?;
    let points = sumcheck(receiver, &mut claim, TABLE_ROUNDS)?;

    let (last, challenge) = receiver.round(CUBIC_LEN, GRINDING_BITS)?;
    let last = read_vectors(last)?[0];
    let mut claim = claim_on_rows((&table, &matrices), (&claim, &points), last, challenge);
    let masking = sumcheck(receiver, &mut claim, 1)?[0];

    let (second_cap, challenge) = receiver.round(CAPS[1] * HASH_LEN, QUERY_GRINDING_BITS)?;
    let queries = Queries::new(challenge);
    let openings = queries.columns.iter().map(|&column| opening(receiver, 0, first_cap, column));
    let openings = openings.collect::<Result<Vec<_>, _>>()?;
    queries.bind(&mut claim, &openings, &RowSum::new(&points), masking);
    let on_strands = on_vector(&sumcheck(receiver, &mut claim, STRAND_ROUNDS)?);

    let (strand, challenge) = receiver.round(ROW_LEN / STRANDS * CUBIC_LEN, QUERY_GRINDING_BITS)?;
    let strand: Vec<Cubic> = read_vectors(strand)?;
    if Cubic::inner_product(&claim.on_values, &strand) != claim.sum {
        return Err(Error::LinearTest);
    }
    for column in SCHEMES[1].distinct_columns(challenge, QUERIES[1]) {
        let opening = opening(receiver, 1, second_cap, column)?;
        let strands: Vec<Cubic> =
            opening.values.as_chunks().0.iter().copied().map(Vector).collect();
        let expected = Vector::dot(&strand, &powers(SCHEMES[1].point(column), strand.len()));
        if Cubic::inner_product(&on_strands, &strands) != expected {
            return Err(Error::ProximityTest);
        }
    }
    Ok(())
}

/// Reads some rounds, and returns their points.
fn sumcheck(
    receiver: &mut Receiver<'_>,
    claim: &mut Claim,
    rounds: usize,
) -> Result<Vec<Cubic>, Error> {
    let round = |_| {
        let (message, challenge) =
            receiver.round(claim.message_len() * CUBIC_LEN, GRINDING_BITS)?;
        Ok(claim.reduce(&read_vectors(message)?, challenge))
    };
    (0..rounds).map(round).collect()
}

/// Reads a column of the first or the second commitment, and checks it against that one's cap.
fn opening(
    receiver: &mut Receiver<'_>,
    level: usize,
    cap: &[u8],
    column: usize,
) -> Result<Opening, Error> {
    let scheme = &SCHEMES[level];
    let bytes = receiver.take(OPENING_BYTES[level]);
    let opening = scheme.read_opening(bytes, [ROWS, STRAND_LANES][level])?;
    let node = cap.as_chunks().0[column >> opening.path.len()];
    if scheme.climb(column, &opening) == node { Ok(opening) } else { Err(Error::Opening) }
}
