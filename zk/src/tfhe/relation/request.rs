//! The request relation: its public rows, its witness and its checker.

use std::sync::LazyLock;

use oprf_core::prf::{INPUT_BITS, INPUT_CODE, mod3};

use super::lwe::{anchor_opens, noise_is_small};
use super::secret::is_binary;
use super::{Condition, LweRow, Secret, Violation};
use crate::tfhe::negacyclic::secret_dot;
use crate::{RequestStatement, RequestWitness};

static PARITY_ROWS: LazyLock<Vec<ParityRow>> = LazyLock::new(|| {
    let signed = |trit: u8| if trit == 2 { -1 } else { trit as i8 };
    let rows = INPUT_CODE.iter().enumerate();
    rows.map(|(trit, row)| ParityRow { trit, coefficients: row.map(signed) }).collect()
});

/// One parity trit of an encoding y: coefficients·y = y\[low\] + 2·y\[high\] modulo 3.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParityRow {
    trit: usize,
    coefficients: [i8; INPUT_BITS],
}

impl ParityRow {
    /// −1, 0 or 1 for each of the first 256 bits of y.
    pub fn coefficients(&self) -> &[i8] {
        &self.coefficients
    }

    /// Where y holds the trit's low and high bits.
    pub fn pair(&self) -> [usize; 2] {
        [0, 1].map(|bit| INPUT_BITS + 2 * self.trit + bit)
    }

    pub(crate) fn pair_sum(&self, encoded: &[u8]) -> i64 {
        self.pair().into_iter().map(|bit| i64::from(encoded[bit])).sum()
    }

    /// The left side less the right, over the integers.
    pub(crate) fn excess(&self, encoded: &[u8]) -> i64 {
        let [low, high] = self.pair().map(|bit| i64::from(encoded[bit]));
        secret_dot(&self.coefficients, encoded) - low - 2 * high
    }
}

impl RequestStatement<'_> {
    /// The number of inputs.
    pub fn input_count(&self) -> usize {
        self.inputs.len()
    }

    /// The key's anchor: encryptions of 0 that open to one binary s0 only.
    pub fn anchor_rows(&self) -> impl ExactSizeIterator<Item = LweRow> {
        LweRow::of_anchor(self.anchor)
    }

    /// An input's ciphertexts, one for each bit of its encoding y.
    ///
    /// # Panics
    ///
    /// If `input` is not below [`input_count`](Self::input_count).
    pub fn input_rows(&self, input: usize) -> impl ExactSizeIterator<Item = LweRow> {
        LweRow::of_input(&self.inputs[input])
    }

    /// The input code, which is the same for every input.
    pub fn parity_rows(&self) -> &[ParityRow] {
        &PARITY_ROWS
    }

    /// Checks a witness against [`Condition::REQUEST`].
    ///
    /// # Errors
    ///
    /// The first condition that fails, with the first input that breaks it.
    pub fn check(&self, witness: &RequestWitness<'_>) -> Result<(), Violation> {
        for &condition in Condition::REQUEST {
            let broken = match condition {
                Condition::Binary(_) => (!is_binary(witness.secret())).then_some(None),
                Condition::Anchor => (!anchor_opens(self.anchor, witness.secret())).then_some(None),
                _ => {
                    (0..self.input_count()).find(|&i| !self.holds(condition, witness, i)).map(Some)
                }
            };
            if let Some(input) = broken {
                return Err(Violation { condition, input });
            }
        }
        Ok(())
    }

    fn holds(&self, condition: Condition, witness: &RequestWitness, input: usize) -> bool {
        if input >= witness.openings.len() {
            return condition != Condition::Encryption;
        }
        let (encoded, noise) = (witness.encoded(input), witness.noise(input));
        let parity_rows = self.parity_rows().iter();
        match condition {
            Condition::InputBinary => is_binary(encoded),
            Condition::InputNoise => noise_is_small(noise.iter().copied()),
            Condition::Encryption => {
                let rows = self.input_rows(input).enumerate();
                all_zero(rows.map(|(i, row)| row.open(witness.secret(), encoded[i]).0 - noise[i]))
            }
            Condition::TritPair => all_zero(parity_rows.map(|row| row.pair_sum(encoded) >> 1)),
            Condition::Parity => all_zero(parity_rows.map(|row| mod3(row.excess(encoded)).into())),
            _ => unreachable!("{condition:?} is not a condition on inputs"),
        }
    }
}

/// Looks at every value, so that the time does not show which one is not zero.
fn all_zero(values: impl Iterator<Item = i64>) -> bool {
    values.fold(0, |all, value| all | value) == 0
}

/// Wipe any copy that you make of these.
impl RequestWitness<'_> {
    /// The coefficients of s0.
    pub fn secret(&self) -> &[u8] {
        self.secrets.bits(Secret::Input.in_core())
    }

    /// An input's encoding y, one bit to a byte.
    ///
    /// # Panics
    ///
    /// If the request has no such input.
    pub fn encoded(&self, input: usize) -> &[u8] {
        &self.openings[input].encoded
    }

    /// The noise of each of an input's rows.
    ///
    /// # Panics
    ///
    /// If the request has no such input.
    pub fn noise(&self, input: usize) -> &[i64] {
        &self.openings[input].noise
    }
}
