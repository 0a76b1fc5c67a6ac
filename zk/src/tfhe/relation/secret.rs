//! The secrets that the relations speak of.

use std::fmt;
use std::ops::RangeInclusive;

use oprf_core::tfhe::SecretName;

/// One of a client's binary secrets. The fifth, S3, needs no proof: the server uses its key only
/// on results that the client may see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Secret {
    /// s0, under which requests and the anchor are encrypted.
    Input,
    /// S1, under which the mod-2 bootstrap works.
    Mod2,
    /// s1, to which the key switch leads.
    Switched,
    /// S2, under which the mod-3 bootstrap works.
    Mod3,
}

impl Secret {
    /// All of them, each encrypted under the next.
    pub const ALL: &[Self] = &[Self::Input, Self::Mod2, Self::Switched, Self::Mod3];

    /// The number of coefficients.
    pub fn dimension(self) -> usize {
        self.in_core().shape().dimension()
    }

    /// The Hamming weights that the key relation allows.
    pub fn weights(self) -> RangeInclusive<usize> {
        self.in_core().weights()
    }

    pub(crate) fn in_core(self) -> SecretName {
        match self {
            Self::Input => SecretName::Input,
            Self::Mod2 => SecretName::Mod2,
            Self::Switched => SecretName::Switched,
            Self::Mod3 => SecretName::Mod3,
        }
    }
}

impl fmt::Display for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Input => "s0",
            Self::Mod2 => "S1",
            Self::Switched => "s1",
            Self::Mod3 => "S2",
        })
    }
}

pub(super) fn is_binary(values: &[u8]) -> bool {
    values.iter().fold(0, |all, value| all | value) <= 1
}

pub(crate) fn weight(secret: &[u8]) -> i64 {
    secret.iter().copied().map(i64::from).sum()
}
