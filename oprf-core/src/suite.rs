//! The ways of evaluating the PRF blindly.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The encryption around the PRF. Every suite gives the same outputs.
///
/// As text, a suite is `tfhe` or `linear`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Suite {
    /// Suite 1, the paper's protocol: small messages, a second an input, and an evaluation key.
    Tfhe,
    /// Suite 2: larger messages, milliseconds an input, and no key.
    Linear,
}

/// The text names no [`Suite`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no such suite; choose linear or tfhe")]
#[non_exhaustive]
pub struct UnknownSuite;

impl Suite {
    /// Every suite.
    pub const ALL: [Self; 2] = [Self::Tfhe, Self::Linear];

    /// The number that its encodings carry.
    pub(crate) const fn id(self) -> u16 {
        match self {
            Self::Tfhe => 1,
            Self::Linear => 2,
        }
    }

    const fn name(self) -> &'static str {
        match self {
            Self::Tfhe => "tfhe",
            Self::Linear => "linear",
        }
    }
}

impl fmt::Display for Suite {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Suite {
    type Err = UnknownSuite;

    fn from_str(name: &str) -> Result<Self, UnknownSuite> {
        let named = |suite: &Self| name.eq_ignore_ascii_case(suite.name());
        Self::ALL.into_iter().find(named).ok_or(UnknownSuite)
    }
}
