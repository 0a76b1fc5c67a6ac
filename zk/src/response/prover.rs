//! The prover of one reply.

use oprf_core::Error;
use rand_core::CryptoRng;
use zeroize::Zeroizing;

use super::equations;
use super::folding::{Queries, RowSum, claim_on_rows};
use super::parameters::{
    GRINDING_BITS, MESSAGE_PADS, PROOF_LEN, QUERIES, QUERY_GRINDING_BITS, ROWS, SCHEMES,
    STRAND_LANES, STRAND_ROUNDS, STRANDS,
};
use super::projection::{Matrices, Projected};
use super::rows::{self, Rows};
use super::statement::{ResponseStatement, ResponseWitness};
use super::sumcheck::{Claim, halve};
use crate::engine::{Band, Commitment, Sender};
use crate::primitives::field::{Cubic, DEGREE, Vector, vector_bytes};
use crate::primitives::secret;
use crate::primitives::transcript::Stream;

pub(crate) fn prove(
    statement: &ResponseStatement<'_>,
    witness: &ResponseWitness<'_>,
    rng: &mut dyn CryptoRng,
) -> Result<Vec<u8>, Error> {
    let mut randomness = randomness(statement, witness, rng);
    let rows = rows::lay_out(statement, witness, &mut randomness);
    let (run, matrices) = Run::commit(statement, rows, &mut randomness);
    let projected = matrices.project(run.rows());
    let (late, fits) = projected.late_bits(run.rows());
    if !fits {
        return Err(Error::ProvingFailed(
            "the evaluation's noise is too large; evaluate again".into(),
        ));
    }
    let late = Late { matrices, projected, bits: late };
    run.finish(statement, &late).map_err(|error| Error::ProvingFailed(error.to_string()))
}

/// Whatever the generator gives, no two statements share their randomness, and nobody without the
/// key knows it.
pub(super) fn randomness(
    statement: &ResponseStatement<'_>,
    witness: &ResponseWitness<'_>,
    rng: &mut dyn CryptoRng,
) -> Stream {
    statement.transcript().randomness(rng, witness.key.tag_key().rows().as_flattened())
}

/// The first challenge, and what follows from it.
pub(super) struct Late {
    pub(super) matrices: Matrices,
    pub(super) projected: Projected,
    pub(super) bits: Vec<u8>,
}

pub(super) struct Run {
    pub(super) commitment: Commitment<ROWS>,
    pub(super) sender: Sender,
}

impl Run {
    pub(super) fn commit(
        statement: &ResponseStatement<'_>,
        rows: Band<ROWS>,
        randomness: &mut Stream,
    ) -> (Self, Matrices) {
        let commitment =
            Commitment::new(&SCHEMES[0], vec![rows], SCHEMES[0].draw_salts(randomness));
        let mut sender = Sender::new(statement.transcript(), PROOF_LEN);
        let challenge = sender.round(commitment.tree.cap().as_flattened(), GRINDING_BITS);
        (Self { commitment, sender }, Matrices::new(challenge))
    }

    pub(super) fn rows(&self) -> &Rows {
        &self.commitment.bands[0]
    }

    pub(super) fn finish(
        self,
        statement: &ResponseStatement<'_>,
        late: &Late,
    ) -> Result<Vec<u8>, crate::error::Error> {
        let Self { commitment, mut sender } = self;
        let mut round = |message: &[u8]| sender.round(message, GRINDING_BITS);
        let folded = fold(statement, &commitment.bands[0], late, &mut round)?;
        Ok(Strands::fold(&mut sender, &commitment, folded).open(sender))
    }
}

/// The masked sum of the rows, and the claim about it.
pub(super) struct Folded {
    pub(super) row: Vec<Cubic>,
    pub(super) claim: Claim,
    pub(super) sum: RowSum,
    pub(super) masking: Cubic,
}

/// Sends every message that must hide something. `round` answers each with a challenge.
pub(super) fn fold(
    statement: &ResponseStatement<'_>,
    rows: &Rows,
    late: &Late,
    round: &mut impl FnMut(&[u8]) -> [u8; 32],
) -> Result<Folded, crate::error::Error> {
    let (table, mut claim) =
        equations::merge(statement, &late.matrices, &late.bits, round(&late.bits))?;
    let mut values = table.values(rows, &late.projected);
    let pad = |slot: &Vector<ROWS>| Vector(*slot.0.last_chunk().expect("the mask row is last"));
    let pads = secret(rows[MESSAGE_PADS].iter().map(pad));
    let points = pads.chunks(3).map(|pads| sumcheck_round(&mut claim, &mut values, pads, round));
    let points: Vec<Cubic> = points.collect();

    let challenge = round(&vector_bytes(&values));
    let mut claim =
        claim_on_rows((&table, &late.matrices), (&claim, &points), values[0], challenge);
    let sum = RowSum::new(&points);
    let mut pairs = Zeroizing::new(Vec::with_capacity(2 * rows.len()));
    pairs.extend(rows.iter().flat_map(|slot| sum.with_mask(&slot.0)));
    let masking = sumcheck_round(&mut claim, &mut pairs, &[], round);
    Ok(Folded { row: pairs.to_vec(), claim, sum, masking })
}

/// The second commitment, the one strand that is left of it, and the claim about that.
pub(super) struct Strands {
    commitment: Commitment<STRAND_LANES>,
    pub(super) folded: Vec<Cubic>,
    #[cfg(test)]
    pub(super) claim: Claim,
}

impl Strands {
    /// Commits to the folded row, ties it to the first commitment, and folds it further.
    pub(super) fn fold(sender: &mut Sender, first: &Commitment<ROWS>, folded: Folded) -> Self {
        let Folded { mut row, mut claim, sum, masking } = folded;
        let strands = |slots: &[Cubic]| {
            Vector(std::array::from_fn(|lane| slots[lane / DEGREE].0[lane % DEGREE]))
        };
        let strands = secret(row.chunks(STRANDS).map(strands));
        let commitment = Commitment::new(&SCHEMES[1], vec![strands], Zeroizing::default());

        let cap = commitment.tree.cap().as_flattened();
        let queries = Queries::new(sender.round(cap, QUERY_GRINDING_BITS));
        let openings = Vec::from_iter(queries.columns.iter().map(|&at| first.open_kept(at)));
        openings.iter().for_each(|opening| opening.write(&mut sender.proof));
        queries.bind(&mut claim, &openings, &sum, masking);

        let round = &mut |message: &[u8]| sender.round(message, GRINDING_BITS);
        for _ in 0..STRAND_ROUNDS {
            sumcheck_round(&mut claim, &mut row, &[], round);
        }
        Self {
            commitment,
            folded: row,
            #[cfg(test)]
            claim,
        }
    }

    /// Sends the strand and the columns that it selects, which end the proof.
    pub(super) fn open(self, mut sender: Sender) -> Vec<u8> {
        let challenge = sender.round(&vector_bytes(&self.folded), QUERY_GRINDING_BITS);
        for column in SCHEMES[1].distinct_columns(challenge, QUERIES[1]) {
            self.commitment.open_kept(column).write(&mut sender.proof);
        }
        sender.proof
    }
}

/// Sends a round's message under `pads`, if there are any, and returns its point.
fn sumcheck_round(
    claim: &mut Claim,
    values: &mut Vec<Cubic>,
    pads: &[Cubic],
    round: &mut impl FnMut(&[u8]) -> [u8; 32],
) -> Cubic {
    let mut message = claim.message(values);
    message.iter_mut().zip(pads).for_each(|(coefficient, &pad)| *coefficient += pad);
    let point = claim.reduce(&message, round(&vector_bytes(&message)));
    halve(values, point);
    point
}
