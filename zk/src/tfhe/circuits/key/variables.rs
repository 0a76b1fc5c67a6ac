//! What the key proof commits to in its three phases, and the bounds that size it.

use oprf_core::tfhe::parameters::ANCHOR_ROWS;

use super::matrix::ROWS;
use crate::ligero::{Integers, Layout, Products};
use crate::primitives::field::DEGREE;
use crate::relation::{NoiseGroup, Secret};
use crate::tfhe::circuits::lwe::Openings;
use crate::tfhe::negacyclic::RANK;

/// One stage of the projection multiplies a squared norm by this on average.
const MEAN_GAIN: u64 = ROWS as u64 / 2;

/// By the modular Johnson-Lindenstrauss lemma, the gain of one stage is less than this with
/// probability at most 2^-120.9.
const LEAST_GAIN: u64 = 30;

/// Bits of the quotient by q that lifts a projected equation to the integers. An honest one has a
/// standard deviation below 10.
const QUOTIENT_BITS: u32 = 10;

pub(crate) struct KeyVariables {
    pub(crate) layout: Layout,
    /// In the order of [`Secret::ALL`].
    pub(crate) secrets: Vec<SecretVariables>,
    pub(crate) anchor: Openings,
    /// In the order of [`NoiseGroup::ALL`].
    pub(crate) groups: Vec<GroupVariables>,
}

pub(crate) struct SecretVariables {
    pub(crate) bits: Integers,
    /// The weight's distances from its least and from its greatest allowed value.
    pub(crate) margins: Integers,
}

pub(crate) struct GroupVariables {
    pub(crate) group: NoiseGroup,
    pub(crate) projected: Integers,
    pub(crate) quotients: Integers,
    pub(crate) squares: Products,
    /// The threshold less the sum of squares.
    pub(crate) margin: Integers,
    /// In the third phase, for a bootstrap group: [`DEGREE`] triples for each factor.
    pub(crate) bilinear: Option<Products>,
}

impl KeyVariables {
    pub(crate) fn new() -> Self {
        let mut layout = Layout::new();
        let secret = |secret: &Secret| SecretVariables {
            bits: layout.bits(secret.dimension()),
            margins: layout.integers(2, 0, bits_for(secret.weights().count() as u64 - 1)),
        };
        let secrets = Secret::ALL.iter().map(secret).collect();
        let anchor = Openings::new(&mut layout, ANCHOR_ROWS);

        layout.next_phase();
        let group = |&group| {
            let magnitude = bits_for(threshold(group).isqrt());
            GroupVariables {
                group,
                projected: layout.integers(ROWS, -(1 << magnitude), magnitude + 1),
                quotients: layout.integers(ROWS, -(1 << (QUOTIENT_BITS - 1)), QUOTIENT_BITS),
                squares: layout.products(ROWS),
                margin: layout.integers(1, 0, bits_for(threshold(group))),
                bilinear: None,
            }
        };
        let mut groups: Vec<_> = NoiseGroup::ALL.iter().map(group).collect();

        layout.next_phase();
        for variables in groups.iter_mut().filter(|variables| stages(variables.group) == 2) {
            variables.bilinear = Some(layout.products(ROWS * RANK * DEGREE));
        }
        Self { layout, secrets, anchor, groups }
    }

    pub(crate) fn bits(&self, secret: Secret) -> Integers {
        self.secrets[secret as usize].bits
    }
}

/// The most that the squares of a group's projected noise may sum to: 5/4 of the honest mean.
pub(crate) fn threshold(group: NoiseGroup) -> u64 {
    group.expected_squared_norm() * MEAN_GAIN.pow(stages(group)) * 5 / 4
}

/// The bound on the noise's squared norm that follows from a projection within the threshold.
pub(crate) fn verified_squared_norm(group: NoiseGroup) -> f64 {
    threshold(group) as f64 / LEAST_GAIN.pow(stages(group)) as f64
}

fn stages(group: NoiseGroup) -> u32 {
    if group.degree() == 1 { 1 } else { 2 }
}

fn bits_for(largest: u64) -> u32 {
    largest.ilog2() + 1
}
