//! The names of the built-in parameter sets.

use std::fmt;

/// A built-in parameter set. It also decides which model is applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Preset {
    /// The tfhe suite, which evaluates by TFHE bootstraps.
    Tfhe,
    /// The OPRF of "Crypto Dark Matter on the Torus".
    PaperOprf,
    /// The verifiable OPRF of the same paper.
    PaperVoprf,
    /// The linear suite, which evaluates by linearly homomorphic encryption.
    Linear,
}

impl Preset {
    pub(crate) const ALL: [Self; 4] = [Self::Tfhe, Self::Linear, Self::PaperOprf, Self::PaperVoprf];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Tfhe => "tfhe",
            Self::Linear => "linear",
            Self::PaperOprf => "paper-oprf",
            Self::PaperVoprf => "paper-voprf",
        }
    }
}

impl fmt::Display for Preset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
