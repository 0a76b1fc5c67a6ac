//! The conditions that make up the two relations.

use std::fmt;

use super::{NoiseGroup, Secret};

/// One requirement on a witness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Condition {
    /// Every coefficient of the secret is 0 or 1.
    Binary(Secret),
    /// The secret's Hamming weight is within [`Secret::weights`].
    Weight(Secret),
    /// Each row of the anchor encrypts 0 under s0, with noise within
    /// [`LweRow::noise_range`](super::LweRow::noise_range).
    Anchor,
    /// Each row of the group holds its [`NoiseGroup::message`] to within half the weight of the
    /// gadget's top level. [`Noise`](Self::Noise) implies this, so it needs no proof of its own: it
    /// tells a wrong key from a noisy one.
    Payload(NoiseGroup),
    /// The group's noise is within [`NoiseGroup::max_squared_norm`]. A proof may show this with
    /// some slack, which costs correctness and privacy as the estimator reports.
    Noise(NoiseGroup),
    /// Every entry of an input's encoding y is 0 or 1.
    InputBinary,
    /// An input's noise is within [`LweRow::noise_range`](super::LweRow::noise_range).
    InputNoise,
    /// Row i of an input has the body mask·s0 + noise + y_i·q/2 modulo q.
    Encryption,
    /// The two bits of a parity trit are not both 1.
    TritPair,
    /// Each [`ParityRow`](super::ParityRow) holds modulo 3.
    Parity,
}

impl Condition {
    /// The key relation, in the order in which it is checked.
    pub const KEY: &[Self] = &[
        Self::Binary(Secret::Input),
        Self::Binary(Secret::Mod2),
        Self::Binary(Secret::Switched),
        Self::Binary(Secret::Mod3),
        Self::Weight(Secret::Input),
        Self::Weight(Secret::Mod2),
        Self::Weight(Secret::Switched),
        Self::Weight(Secret::Mod3),
        Self::Anchor,
        Self::Payload(NoiseGroup::Mod2Bootstrap),
        Self::Noise(NoiseGroup::Mod2Bootstrap),
        Self::Payload(NoiseGroup::KeySwitch),
        Self::Noise(NoiseGroup::KeySwitch),
        Self::Payload(NoiseGroup::Mod3Bootstrap),
        Self::Noise(NoiseGroup::Mod3Bootstrap),
    ];

    /// The request relation, in the order in which it is checked. All but the first two apply to
    /// each input.
    pub const REQUEST: &[Self] = &[
        Self::Binary(Secret::Input),
        Self::Anchor,
        Self::InputBinary,
        Self::InputNoise,
        Self::Encryption,
        Self::TritPair,
        Self::Parity,
    ];
}

/// The first condition that a witness breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Violation {
    pub(super) condition: Condition,
    pub(super) input: Option<usize>,
}

impl Violation {
    /// The broken condition.
    pub fn condition(&self) -> Condition {
        self.condition
    }

    /// The input that breaks it, counted from 0, if it is a condition on inputs.
    pub fn input(&self) -> Option<usize> {
        self.input
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(input) = self.input {
            write!(f, "in input {input}, ")?;
        }
        match self.condition {
            Condition::Binary(secret) => write!(f, "the secret {secret} is not binary"),
            Condition::Weight(secret) => {
                let (least, most) = secret.weights().into_inner();
                write!(f, "the secret {secret} does not have {least} to {most} ones")
            }
            Condition::Anchor => f.write_str("the key's anchor does not open to the secret s0"),
            Condition::Payload(group) => {
                let (payload, secret) = (group.payload(), group.secret());
                write!(f, "the {group} is not one for {payload} under {secret}")
            }
            Condition::Noise(group) => write!(f, "the noise of the {group} is too large"),
            Condition::InputBinary => f.write_str("the encoding is not binary"),
            Condition::InputNoise => f.write_str("the noise is too large"),
            Condition::Encryption => f.write_str("the rows do not encrypt the encoding under s0"),
            Condition::TritPair => f.write_str("a parity trit is the pair (1, 1)"),
            Condition::Parity => f.write_str("a parity trit is wrong"),
        }
    }
}

impl std::error::Error for Violation {}

impl From<Violation> for oprf_core::Error {
    fn from(violation: Violation) -> Self {
        Self::ProvingFailed(violation.to_string())
    }
}
