//! Equations for rows under s0, which both proofs have.

use oprf_core::tfhe::parameters::{INPUT, INPUT_NOISE};

use crate::ligero::{Constraints, Error, Integers, Layout, Prover};
use crate::relation::LweRow;

const NOISE_BITS: u32 = 4;
const _: () = assert!(*INPUT_NOISE.end() - *INPUT_NOISE.start() + 1 == 1 << NOISE_BITS);

/// A quotient is committed as its offset from [`expected_quotient`], from −64 to 63. An honest
/// offset has a standard deviation of 3.3, and falls outside with probability below 2^-240.
const QUOTIENT_BITS: u32 = 7;

/// For each of some rows, its noise, and the quotient by q that lifts its equation to the integers.
#[derive(Clone, Copy)]
pub(crate) struct Openings {
    pub(crate) noise: Integers,
    pub(crate) quotients: Integers,
}

impl Openings {
    pub(super) fn new(layout: &mut Layout, rows: usize) -> Self {
        Self {
            noise: layout.integers(rows, *INPUT_NOISE.start(), NOISE_BITS),
            quotients: layout.integers(rows, -(1 << (QUOTIENT_BITS - 1)), QUOTIENT_BITS),
        }
    }

    /// Rows without `bits` encrypt 0.
    pub(super) fn assign(
        &self,
        prover: &mut Prover,
        rows: impl Iterator<Item = LweRow>,
        secret: &[u8],
        bits: Option<&[u8]>,
    ) {
        for (i, row) in rows.enumerate() {
            let (noise, quotient) = row.open(secret, bits.map_or(0, |bits| bits[i]));
            prover.set(self.noise.at(i), noise);
            prover.set(self.quotients.at(i), quotient - expected_quotient(&row));
        }
    }

    pub(super) fn constrain(
        &self,
        constraints: &mut Constraints,
        family: &'static str,
        rows: impl Iterator<Item = LweRow>,
        secret: Integers,
        bits: Option<Integers>,
    ) -> Result<(), Error> {
        for (i, row) in rows.enumerate() {
            let mut sum = constraints.equation(family).plus_each(row.mask(), secret);
            if let Some(bits) = bits {
                sum = sum.plus(row.modulus() / 2, bits.at(i));
            }
            sum.plus(1, self.noise.at(i))
                .plus(row.modulus(), self.quotients.at(i))
                .equals(row.body() - row.modulus() * expected_quotient(&row))?;
        }
        Ok(())
    }
}

/// The quotient if every coefficient of the secret were 1/2.
fn expected_quotient(row: &LweRow) -> i64 {
    -row.mask().iter().copied().map(i64::from).sum::<i64>() >> (INPUT.modulus_bits + 1)
}
