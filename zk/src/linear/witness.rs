//! The prover's secret values: those that it commits to, and those that follow from a challenge.

use oprf_core::linear::{InputOpening, MODULUS_BITS, centred};
use oprf_core::prf::{self, INPUT_BITS};
use zeroize::Zeroizing;

use super::instance::Instance;
use super::parameters::{
    BOUNDED_LEN, PADDED_LEN, PROJECTION_LEN, PROJECTION_ROWS, RANGE_MASK_BOUND, RANGE_ROW,
    SECRET_ROWS, THRESHOLD, WIDTH, WITNESS_ROWS, slot_of,
};
use crate::primitives::field::{Element, ZERO, from_signed};
use crate::primitives::secret;
use crate::primitives::ternary::{PARITY_CODE, Ternary};
use crate::primitives::transcript::Stream;

/// The values of the witness rows, row after row.
pub(super) type Slots = Zeroizing<Vec<Element>>;

pub(super) struct Witness<'a> {
    opening: &'a InputOpening,
    /// v = b − a·s − (q/2)·m over the integers: the noise, plus multiples of q.
    residues: Zeroizing<Vec<i64>>,
    /// (P·x − low − 2·high)/3 for each parity trit of y.
    parity_quotients: Zeroizing<Vec<i64>>,
}

/// The values that follow from the challenge Π.
pub(super) struct ProjectedWitness {
    /// g, the values that the range test bounds. The first are the projected noise u.
    pub(super) bounded: Zeroizing<Vec<i64>>,
    /// T − Σu², which must not be negative.
    pub(super) margin: Zeroizing<i64>,
}

impl<'a> Witness<'a> {
    pub(super) fn new(instance: &Instance, opening: &'a InputOpening) -> Self {
        let noiseless = opening.noiseless_bodies(&instance.masks);
        let residues =
            secret(instance.bodies.iter().zip(noiseless.iter()).map(|(b, rest)| b - rest));
        let (input, pairs) = opening.encoded.split_at(INPUT_BITS);
        let sums = PARITY_CODE.apply(&secret(input.iter().map(|&bit| bit.into())));
        let trits = pairs.as_chunks().0.iter().map(|&[low, high]| i64::from(low + 2 * high));
        let parity_quotients =
            secret(sums.iter().zip(trits).map(|(sum, trit)| prf::third(sum - trit)));
        Self { opening, residues, parity_quotients }
    }

    /// The witness rows' values: s and y, fresh pads for what is sent later, and a fresh range
    /// mask.
    pub(super) fn slots(&self, randomness: &mut Stream) -> Slots {
        let mut slots = Zeroizing::new(vec![ZERO; WITNESS_ROWS * WIDTH]);
        for (slot, &bit) in slots[SECRET_ROWS.start * WIDTH..].iter_mut().zip(&self.opening.secret)
        {
            *slot = from_signed(bit.into());
        }
        for (index, &bit) in self.opening.encoded.iter().enumerate() {
            slots[slot_of(index)] = from_signed(bit.into());
        }
        slots[PROJECTION_ROWS.start * WIDTH..][..PADDED_LEN].fill_with(|| randomness.element());
        slots[RANGE_ROW * WIDTH..].fill_with(|| {
            let shifted = randomness.below(2 * RANGE_MASK_BOUND as u32 + 1);
            from_signed(i64::from(shifted) - RANGE_MASK_BOUND)
        });
        slots
    }

    pub(super) fn project(&self, projection: &Ternary) -> ProjectedWitness {
        let sums = projection.apply(&self.residues);
        let mut bounded = Zeroizing::new(Vec::with_capacity(BOUNDED_LEN));
        bounded.extend(sums.iter().map(|&sum| i64::from(centred(sum))));
        bounded.extend(sums.iter().map(|&sum| (sum - i64::from(centred(sum))) >> MODULUS_BITS));
        bounded.extend(self.parity_quotients.iter());
        let squares: i64 = bounded[..PROJECTION_LEN].iter().map(|value| value * value).sum();
        ProjectedWitness { bounded, margin: Zeroizing::new(THRESHOLD - squares) }
    }
}

impl ProjectedWitness {
    /// What the second message hides: the projected noise u, then the margin's bits.
    pub(super) fn late_values(&self) -> Zeroizing<Vec<i64>> {
        secret((0..PADDED_LEN).map(|index| match index.checked_sub(PROJECTION_LEN) {
            None => self.bounded[index],
            Some(bit) => *self.margin >> bit & 1,
        }))
    }
}
