//! The number by which a proof names its system.

use std::fmt;

/// Names a proof system. This project keeps the numbers below `0x8000`; the rest are free.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProofSystemId(pub u16);

impl ProofSystemId {
    /// No proof at all.
    pub const NONE: Self = Self(0);
}

impl fmt::Display for ProofSystemId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:#06x}", self.0)
    }
}
