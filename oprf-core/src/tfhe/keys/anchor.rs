//! The part of an evaluation key that request proofs refer to.

use super::{Fingerprint, KeyPart};
use crate::seed::Seed;
use crate::tfhe::expansion::Label;
use crate::tfhe::parameters::{ANCHOR_ROWS, INPUT};

/// A key's fingerprint and its encryptions of 0 under s0, which open to one binary secret only.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Anchor {
    /// The fingerprint of the whole evaluation key.
    pub fingerprint: Fingerprint,
    /// The evaluation key's public seed.
    pub mask_seed: [u8; 32],
    /// The body of each row, below the modulus.
    pub bodies: [u64; ANCHOR_ROWS],
}

impl Anchor {
    /// The mask of a row, below the modulus.
    pub fn mask(&self, row: usize, mask: &mut [u64; INPUT.dimension()]) {
        Seed(self.mask_seed).mask(Label::Mask(KeyPart::Anchor), row, INPUT, mask);
    }
}
