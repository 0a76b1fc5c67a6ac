//! The three groups of an evaluation key's rows whose noise is bounded.

use std::fmt;

use oprf_core::tfhe::KeyPart;
use oprf_core::tfhe::parameters::{self, Gadget};

use super::Secret;

/// Rows under one secret, each with body = mask·secret + noise + message, in the ring
/// Z\[X\]/(X^degree + 1) modulo 2^modulus_bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NoiseGroup {
    /// The bootstrap key for s0 under S1, then S1's public key.
    Mod2Bootstrap,
    /// The key switch from S1 to s1.
    KeySwitch,
    /// The bootstrap key for s1 under S2, then S2's public key.
    Mod3Bootstrap,
}

/// What a row encrypts: `payload[bit] · weight`, times −S_j if `polynomial` is j.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RowMessage {
    /// An index into the group's [payload](NoiseGroup::payload).
    pub bit: usize,
    /// A power of two from the gadget.
    pub weight: u64,
    /// Which polynomial of the group's [secret](NoiseGroup::secret) is a factor, if any.
    pub polynomial: Option<usize>,
}

impl NoiseGroup {
    /// All of them.
    pub const ALL: &[Self] = &[Self::Mod2Bootstrap, Self::KeySwitch, Self::Mod3Bootstrap];

    /// The secret that the rows are encrypted under.
    pub fn secret(self) -> Secret {
        Secret::ALL[self as usize + 1]
    }

    /// The secret that the rows encrypt.
    pub fn payload(self) -> Secret {
        Secret::ALL[self as usize]
    }

    /// The number of rows.
    pub fn rows(self) -> usize {
        self.parts().iter().map(|part| part.rows()).sum()
    }

    /// The number of coefficients in a body. A mask has as many as the secret.
    pub fn degree(self) -> usize {
        self.parts()[0].shape().degree
    }

    /// The modulus is 2 to this power.
    pub fn modulus_bits(self) -> u32 {
        self.parts()[0].shape().modulus_bits
    }

    /// What a row encrypts. The rows of a public key encrypt 0, and give `None`.
    pub fn message(self, row: usize) -> Option<RowMessage> {
        let (part, gadget) = (self.parts()[0], self.gadget());
        let (digit, position) = (row / part.rows_per_level(), row % part.rows_per_level());
        (row < part.rows()).then(|| RowMessage {
            bit: digit / gadget.levels,
            weight: gadget.weight(digit % gadget.levels, self.modulus_bits()),
            polynomial: (position + 1 < part.rows_per_level()).then_some(position),
        })
    }

    /// The mean of the sum of squares of an honest key's noise.
    pub fn expected_squared_norm(self) -> u64 {
        let squares: i64 = (0..=u8::MAX).map(|byte| parameters::key_noise(byte).pow(2)).sum();
        (self.rows() * self.degree()) as u64 * squares as u64 / 256
    }

    /// The most that the relation allows for that sum: an eighth more, which is over 13 standard
    /// deviations in the smallest group.
    pub fn max_squared_norm(self) -> u64 {
        self.expected_squared_norm() * 9 / 8
    }

    pub(super) fn gadget(self) -> Gadget {
        self.parts()[0].payload().expect("each group starts with a payload").1
    }

    /// The part of the key that holds a row, and the row's index there.
    pub(crate) fn locate(self, row: usize) -> (KeyPart, usize) {
        assert!(row < self.rows(), "the {self} has no row {row}");
        let parts = self.parts();
        row.checked_sub(parts[0].rows()).map_or((parts[0], row), |row| (parts[1], row))
    }

    fn parts(self) -> &'static [KeyPart] {
        match self {
            Self::Mod2Bootstrap => &[KeyPart::Mod2Bootstrap, KeyPart::Mod2Public],
            Self::KeySwitch => &[KeyPart::KeySwitch],
            Self::Mod3Bootstrap => &[KeyPart::Mod3Bootstrap, KeyPart::Mod3Public],
        }
    }
}

impl fmt::Display for NoiseGroup {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Mod2Bootstrap => "mod-2 bootstrap key (with its public key)",
            Self::KeySwitch => "key-switching key",
            Self::Mod3Bootstrap => "mod-3 bootstrap key (with its public key)",
        })
    }
}
