//! Which secrets there are, and which rows the evaluation key holds under each.

use std::ops::RangeInclusive;

use crate::tfhe::parameters::{self, Gadget, Shape};
use oprf_kernel::bits;

/// Names one of a client's binary secrets. Each is encrypted only under the next, so they form no
/// cycle. A small s is an LWE secret, and a capital S a GLWE one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecretName {
    /// s0, under which requests are encrypted.
    Input = 0,
    /// S1, under which the mod-2 bootstrap works.
    Mod2 = 1,
    /// s1, to which the key switch leads.
    Switched = 2,
    /// S2, under which the mod-3 bootstrap works.
    Mod3 = 3,
    /// S3, under which responses are encrypted.
    Packing = 4,
}

impl SecretName {
    /// All of them, in the order of the chain.
    pub const ALL: [Self; 5] = [Self::Input, Self::Mod2, Self::Switched, Self::Mod3, Self::Packing];

    /// The ciphertexts under this secret.
    pub const fn shape(self) -> Shape {
        match self {
            Self::Input => parameters::INPUT,
            Self::Mod2 | Self::Mod3 => parameters::ACCUMULATOR,
            Self::Switched => parameters::SWITCHED,
            Self::Packing => parameters::PACKED,
        }
    }

    /// The Hamming weights that it may have. S3 may have any, since it meets only results that the
    /// client may see.
    pub const fn weights(self) -> RangeInclusive<usize> {
        match self {
            Self::Input => parameters::INPUT_WEIGHT,
            Self::Mod2 | Self::Mod3 => parameters::ACCUMULATOR_WEIGHT,
            Self::Switched => parameters::SWITCHED_WEIGHT,
            Self::Packing => 0..=parameters::PACKED.dimension(),
        }
    }
}

/// A list of rows in the evaluation key. Each row is body = mask·secret + noise + message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyPart {
    /// Encryptions of 0 under s0.
    Anchor = 0,
    /// A GGSW ciphertext of each bit of s0, under S1.
    Mod2Bootstrap = 1,
    /// Encryptions of 0 under S1.
    Mod2Public = 2,
    /// Each bit of S1 at each level, under s1.
    KeySwitch = 3,
    /// A GGSW ciphertext of each bit of s1, under S2.
    Mod3Bootstrap = 4,
    /// Encryptions of 0 under S2.
    Mod3Public = 5,
    /// Each bit of S2 at each level, under S3.
    Packing = 6,
}

impl KeyPart {
    /// All of them, in the order of the encoding.
    pub const ALL: [Self; 7] = [
        Self::Anchor,
        Self::Mod2Bootstrap,
        Self::Mod2Public,
        Self::KeySwitch,
        Self::Mod3Bootstrap,
        Self::Mod3Public,
        Self::Packing,
    ];

    /// The secret that the rows are encrypted under.
    pub const fn secret(self) -> SecretName {
        match self {
            Self::Anchor => SecretName::Input,
            Self::Mod2Bootstrap | Self::Mod2Public => SecretName::Mod2,
            Self::KeySwitch => SecretName::Switched,
            Self::Mod3Bootstrap | Self::Mod3Public => SecretName::Mod3,
            Self::Packing => SecretName::Packing,
        }
    }

    /// The shape of each row.
    pub const fn shape(self) -> Shape {
        self.secret().shape()
    }

    /// The secret that the rows encrypt, and its gadget, unless they encrypt 0.
    pub const fn payload(self) -> Option<(SecretName, Gadget)> {
        match self {
            Self::Anchor | Self::Mod2Public | Self::Mod3Public => None,
            Self::Mod2Bootstrap => Some((SecretName::Input, parameters::MOD2_GADGET)),
            Self::KeySwitch => Some((SecretName::Mod2, parameters::SWITCH_GADGET)),
            Self::Mod3Bootstrap => Some((SecretName::Switched, parameters::MOD3_GADGET)),
            Self::Packing => Some((SecretName::Mod3, parameters::PACKING_GADGET)),
        }
    }

    /// Rows for each level of each payload bit: the rank plus one in a GGSW ciphertext, and
    /// otherwise one.
    ///
    /// Rows are ordered by bit, then level, then position. With g the level's weight, the last
    /// position encrypts bit·g, and each position j before it encrypts -bit·g·S_j, where S_j is
    /// polynomial j of the rows' secret.
    pub const fn rows_per_level(self) -> usize {
        match self {
            Self::Mod2Bootstrap | Self::Mod3Bootstrap => self.shape().rank + 1,
            _ => 1,
        }
    }

    /// The number of rows.
    pub const fn rows(self) -> usize {
        match (self, self.payload()) {
            (_, Some((secret, gadget))) => {
                secret.shape().dimension() * gadget.levels * self.rows_per_level()
            }
            (Self::Anchor, None) => parameters::ANCHOR_ROWS,
            (_, None) => parameters::PUBLIC_KEY_ROWS,
        }
    }

    /// Bytes that the bodies of `rows` rows fill.
    pub(super) const fn packed_len(self, rows: usize) -> usize {
        bits::packed_len(rows * self.shape().degree, self.shape().modulus_bits)
    }

    /// Bytes that all its bodies fill.
    pub const fn encoded_len(self) -> usize {
        self.packed_len(self.rows())
    }

    /// Where its bodies start among those of all parts.
    pub const fn offset(self) -> usize {
        match self as usize {
            0 => 0,
            index => Self::ALL[index - 1].offset() + Self::ALL[index - 1].encoded_len(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_have_the_documented_sizes() {
        assert_eq!(
            KeyPart::ALL.map(KeyPart::encoded_len),
            [208, 8_448_000, 12_800, 23_040, 23_296_000, 12_800, 1_638_400]
        );
    }
}
