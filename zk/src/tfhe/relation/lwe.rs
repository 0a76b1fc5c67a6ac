//! The rows under s0: those of the anchor and of requests.

use std::ops::RangeInclusive;

use oprf_core::prf;
use oprf_core::tfhe::parameters::{ANCHOR_ROWS, INPUT, INPUT_NOISE};
use oprf_core::tfhe::{Anchor, EncryptedInput};

use crate::tfhe::negacyclic::{centred, secret_dot};

/// A ciphertext under s0: body = mask·s0 + noise + bit·q/2 modulo q. Numbers are in [−q/2, q/2).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LweRow {
    mask: [i16; INPUT.dimension()],
    body: i64,
}

impl LweRow {
    /// One coefficient for each of s0.
    pub fn mask(&self) -> &[i16] {
        &self.mask
    }

    /// The body.
    pub fn body(&self) -> i64 {
        self.body
    }

    /// The modulus q.
    pub fn modulus(&self) -> i64 {
        1 << INPUT.modulus_bits
    }

    /// The noise that the relations allow.
    pub fn noise_range(&self) -> RangeInclusive<i64> {
        INPUT_NOISE
    }

    pub(super) fn of_anchor(anchor: &Anchor) -> impl ExactSizeIterator<Item = Self> {
        (0..ANCHOR_ROWS).map(|row| Self::new(|mask| anchor.mask(row, mask), anchor.bodies[row]))
    }

    pub(super) fn of_input(input: &EncryptedInput) -> impl ExactSizeIterator<Item = Self> {
        (0..prf::ENCODED_BITS).map(|row| Self::new(|mask| input.mask(row, mask), input.body(row)))
    }

    /// The noise and the quotient k for which mask·s0 + noise + bit·q/2 + k·q = body.
    pub(crate) fn open(&self, secret: &[u8], bit: u8) -> (i64, i64) {
        let rest = self.body - secret_dot(&self.mask, secret) - i64::from(bit) * self.modulus() / 2;
        let noise = centred(rest as u64, INPUT.modulus_bits);
        (noise, (rest - noise) >> INPUT.modulus_bits)
    }

    fn new(expand: impl FnOnce(&mut [u64; INPUT.dimension()]), body: u64) -> Self {
        let mut mask = [0; INPUT.dimension()];
        expand(&mut mask);
        let mask = mask.map(|value| centred(value, INPUT.modulus_bits) as i16);
        Self { mask, body: centred(body, INPUT.modulus_bits) }
    }
}

pub(super) fn anchor_opens(anchor: &Anchor, secret: &[u8]) -> bool {
    noise_is_small(LweRow::of_anchor(anchor).map(|row| row.open(secret, 0).0))
}

pub(super) fn noise_is_small(noise: impl Iterator<Item = i64>) -> bool {
    let (least, most) = INPUT_NOISE.into_inner();
    noise.fold(true, |all, value| all & (least <= value) & (value <= most))
}
