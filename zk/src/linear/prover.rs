//! The prover of one input.

use oprf_core::Error;
use oprf_core::linear::InputOpening;
use rand_core::CryptoRng;
use zeroize::Zeroizing;

use super::equations::{TestWeights, Tests, unpadded, unpadding};
use super::instance::Instance;
use super::masks::{masked_rows, test_masks};
use super::parameters::{
    DIMENSION, GRINDING_BITS, PROJECTION_ROWS, PROOF_LEN, PerTest, RANGE_BOUND, RANGE_ROW,
    RESPONSE_BYTES, RESPONSE_LEN, ROWS, SCHEME, TESTED_ROWS, WIDTH, opened_rows, projection_matrix,
    range_matrix,
};
use super::witness::{Slots, Witness};
use crate::engine::{Commitment, Sender, merkle};
use crate::primitives::field::{Element, Vector, from_signed, powers, to_signed, write_elements};
use crate::primitives::ntt::subgroup;
use crate::primitives::secret;
use crate::primitives::ternary::Ternary;
use crate::primitives::transcript::Stream;

/// About one run in eight fails its range test and starts again. All 64 do with probability 2^-197.
const MAX_RUNS: u8 = 64;

pub(super) fn prove(
    instance: &Instance,
    opening: &InputOpening,
    rng: &mut dyn CryptoRng,
) -> Result<Vec<u8>, Error> {
    let witness = Witness::new(instance, opening);
    for number in 0..MAX_RUNS {
        let mut randomness = run_randomness(instance, opening, number, rng);
        let slots = witness.slots(&mut randomness);
        let rows = masked_rows(&slots, || randomness.element());
        let commitment = Commitment::new(&SCHEME, vec![rows], SCHEME.draw_salts(&mut randomness));
        let (mut run, projection) = Run::commit(instance, slots, commitment);

        let projected = witness.project(&projection);
        if *projected.margin < 0 {
            return Err(Error::ProvingFailed(
                "the noise is too large; blind the input again".into(),
            ));
        }
        let range = run.send_late_values(&projected.late_values());

        // Rejection sampling: near the edge of its mask's range, a value would show something of
        // R·g. `excess` is negative if any value is there, and finding it takes no branch.
        let masked_range = run.masked_range(&range, &projected.bounded);
        let excess =
            masked_range.iter().fold(0, |excess, value| excess | (RANGE_BOUND - value.abs()));
        if excess >= 0 {
            let tests = run.send_range([&projection, &range], &masked_range);
            let responses = run.responses(&tests);
            return Ok(run.finish(&responses));
        }
    }
    Err(Error::ProvingFailed("every run failed its range test; blind the input again".into()))
}

/// Whatever the generator gives, no two statements, witnesses or runs share their randomness.
pub(super) fn run_randomness(
    instance: &Instance,
    opening: &InputOpening,
    number: u8,
    rng: &mut dyn CryptoRng,
) -> Stream {
    let secrets = Zeroizing::new([&[number][..], &opening.secret, &opening.encoded].concat());
    instance.transcript.randomness(rng, &secrets)
}

/// One attempt at a proof, message by message.
pub(super) struct Run<'a> {
    instance: &'a Instance,
    slots: Slots,
    commitment: Commitment<ROWS>,
    padded: Vec<Element>,
    sender: Sender,
}

impl<'a> Run<'a> {
    /// Sends the Merkle root, and returns the challenge Π.
    pub(super) fn commit(
        instance: &'a Instance,
        slots: Slots,
        commitment: Commitment<ROWS>,
    ) -> (Self, Ternary) {
        let mut sender = Sender::new(instance.transcript.clone(), PROOF_LEN);
        let root = merkle::root(commitment.tree.cap());
        let projection = projection_matrix(sender.round(&root, GRINDING_BITS)).held();
        (Self { instance, slots, commitment, padded: Vec::new(), sender }, projection)
    }

    /// Sends u and the margin's bits, less their pads, and returns the challenge R.
    pub(super) fn send_late_values(&mut self, values: &[i64]) -> Ternary {
        let pads = &self.slots[PROJECTION_ROWS.start * WIDTH..];
        self.padded =
            values.iter().zip(pads).map(|(&value, &pad)| from_signed(value) - pad).collect();
        let mut message = Vec::new();
        write_elements(&self.padded, &mut message);
        range_matrix(self.sender.round(&message, GRINDING_BITS))
    }

    /// R·g + μ, which is a secret until it is known to be in range.
    pub(super) fn masked_range(&self, range: &Ternary, bounded: &[i64]) -> Zeroizing<Vec<i64>> {
        let products = range.apply(bounded);
        let masks = &self.slots[RANGE_ROW * WIDTH..];
        secret(products.iter().zip(masks).map(|(product, &mask)| product + to_signed(mask)))
    }

    pub(super) fn send_range(&mut self, matrices: [&Ternary; 2], masked_range: &[i64]) -> Tests {
        let message: Vec<u8> =
            masked_range.iter().flat_map(|&value| (value as i32).to_le_bytes()).collect();
        let challenge = self.sender.round(&message, GRINDING_BITS);
        Tests::new(self.instance, matrices, masked_range, challenge)
    }

    pub(super) fn responses(&self, tests: &Tests) -> Vec<u8> {
        responses(&self.commitment.bands[0], &self.padded, tests)
    }

    /// Sends the responses, and opens the columns that they select.
    pub(super) fn finish(mut self, responses: &[u8]) -> Vec<u8> {
        for column in SCHEME.column_of_each_coset(self.sender.round(responses, GRINDING_BITS)) {
            let mut opening =
                self.commitment.open(column, &powers(SCHEME.point(column), DIMENSION));
            opening.values = opened_rows().map(|row| opening.values[row]).collect();
            opening.write(&mut self.sender.proof);
        }
        self.sender.proof
    }
}

/// The coefficients of the proximity response, then all but the first of the merged tests'.
pub(super) fn responses(rows: &[Vector<ROWS>], padded: &[Element], tests: &Tests) -> Vec<u8> {
    let mut message = Vec::with_capacity(RESPONSE_BYTES);
    for coefficients in rows {
        let mask = Vector(std::array::from_fn(|index| coefficients.0[TESTED_ROWS + index]));
        write_elements(&(Vector::dot(&tests.proximity, &coefficients.0) + mask).0, &mut message);
    }

    let domain = subgroup(RESPONSE_LEN.next_power_of_two());
    let mut witness = Zeroizing::new(vec![Vector::ZERO; domain.size()]);
    let unpadding = unpadding(padded);
    for (power, (witness, committed)) in witness.iter_mut().zip(rows).enumerate() {
        *witness = unpadded(&committed.0, unpadding.get(power).unwrap_or(&Vector::ZERO));
    }
    let mut weights = tests.weights.clone();
    weights.resize(domain.size(), TestWeights::ZERO);
    domain.evaluate_scrambled(&mut witness);
    domain.evaluate_scrambled(&mut weights);
    let mut merged: Zeroizing<Vec<PerTest>> = secret(
        weights.iter().zip(witness.iter()).map(|(weights, rows)| tests.merge(weights, &rows.0)),
    );
    domain.interpolate_scrambled(&mut merged);
    for (&coefficient, &mask) in merged.iter().zip(test_masks(rows).iter()).skip(1) {
        write_elements(&(coefficient + mask).0, &mut message);
    }
    message
}
