//! The request proof: one phase of bits, for any number of inputs.

use oprf_core::prf::{ENCODED_BITS, INPUT_BITS, PARITY_TRITS, third};
use oprf_core::tfhe::parameters::ANCHOR_ROWS;
use rand_core::CryptoRng;

use super::lwe::Openings;
use crate::ligero::{Constraints, Error, Integers, Layout, Prover, Verifier};
use crate::relation::Secret;
use crate::{RequestStatement, RequestWitness};

/// Bits of the quotient by 3 in a parity equation. A row of the input code has fewer than 189
/// coefficients of either sign, so the quotient fits for every input.
const PARITY_QUOTIENT_BITS: u32 = 7;

pub(super) struct RequestVariables {
    pub(super) layout: Layout,
    pub(super) secret: Integers,
    pub(super) anchor: Openings,
    pub(super) inputs: Vec<InputVariables>,
}

pub(super) struct InputVariables {
    pub(super) encoded: Integers,
    pub(super) openings: Openings,
    /// The sum of each trit's two bits, which is a bit unless both are 1.
    pub(super) pair_sums: Integers,
    pub(super) parity_quotients: Integers,
}

impl RequestVariables {
    pub(super) fn new(inputs: usize) -> Self {
        let mut layout = Layout::new();
        let secret = layout.bits(Secret::Input.dimension());
        let anchor = Openings::new(&mut layout, ANCHOR_ROWS);
        let least_quotient = -(1 << (PARITY_QUOTIENT_BITS - 1));
        let input = |_| InputVariables {
            encoded: layout.bits(ENCODED_BITS),
            openings: Openings::new(&mut layout, ENCODED_BITS),
            pair_sums: layout.bits(PARITY_TRITS),
            parity_quotients: layout.integers(PARITY_TRITS, least_quotient, PARITY_QUOTIENT_BITS),
        };
        let inputs = (0..inputs).map(input).collect();
        Self { layout, secret, anchor, inputs }
    }

    /// A prover with every variable set.
    pub(super) fn assign(
        &self,
        statement: &RequestStatement,
        witness: &RequestWitness,
        rng: &mut dyn CryptoRng,
    ) -> Prover {
        let mut prover = Prover::new(&self.layout, &label(statement), rng);
        let secret = witness.secret();
        prover.set_each(self.secret, secret);
        self.anchor.assign(&mut prover, statement.anchor_rows(), secret, None);
        for (index, input) in self.inputs.iter().enumerate() {
            let encoded = witness.encoded(index);
            prover.set_each(input.encoded, encoded);
            input.openings.assign(&mut prover, statement.input_rows(index), secret, Some(encoded));
            for (trit, row) in statement.parity_rows().iter().enumerate() {
                prover.set(input.pair_sums.at(trit), row.pair_sum(encoded));
                prover.set(input.parity_quotients.at(trit), third(row.excess(encoded)));
            }
        }
        prover
    }

    pub(super) fn constrain(
        &self,
        statement: &RequestStatement,
        constraints: &mut Constraints,
    ) -> Result<(), Error> {
        self.anchor.constrain(constraints, "anchor", statement.anchor_rows(), self.secret, None)?;
        for (index, input) in self.inputs.iter().enumerate() {
            let (rows, encoded) = (statement.input_rows(index), input.encoded);
            input.openings.constrain(
                constraints,
                "encryption",
                rows,
                self.secret,
                Some(encoded),
            )?;
            for (trit, row) in statement.parity_rows().iter().enumerate() {
                let [low, high] = row.pair().map(|bit| encoded.at(bit));
                let pair = constraints.equation("trit pairs").plus(1, low).plus(1, high);
                pair.plus(-1, input.pair_sums.at(trit)).equals(0)?;
                constraints
                    .equation("parity")
                    .plus_each(row.coefficients(), encoded.slice(0..INPUT_BITS))
                    .plus(-1, low)
                    .plus(-2, high)
                    .plus(-3, input.parity_quotients.at(trit))
                    .equals(0)?;
            }
        }
        Ok(())
    }
}

pub(crate) fn proof_len(inputs: usize) -> usize {
    RequestVariables::new(inputs).layout.proof_len()
}

pub(crate) fn prove(
    statement: &RequestStatement,
    witness: &RequestWitness,
    rng: &mut dyn CryptoRng,
) -> Result<Vec<u8>, Error> {
    let variables = RequestVariables::new(statement.input_count());
    let prover = variables.assign(statement, witness, rng);
    prover.finish(|constraints| variables.constrain(statement, constraints))
}

pub(crate) fn verify(statement: &RequestStatement, proof: &[u8]) -> Result<(), Error> {
    let variables = RequestVariables::new(statement.input_count());
    let verifier = Verifier::new(&variables.layout, &label(statement), proof)?;
    verifier.finish(|constraints| variables.constrain(statement, constraints))
}

fn label(statement: &RequestStatement) -> Vec<u8> {
    [b"request".as_slice(), &statement.digest()].concat()
}
