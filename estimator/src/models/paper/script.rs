//! What the paper's scripts share.

use super::errata;
use super::parameters::{PaperParameters, PaperScheme};
use crate::models::figure::round;

const KIB: f64 = 8192.0;
pub(super) const MIB: f64 = 1024.0 * KIB;

/// One run of the scripts.
pub(super) struct Script<'a> {
    pub(super) paper: &'a PaperParameters,
    pub(super) scheme: PaperScheme,
    pub(super) corrected: bool,
}

impl Script<'_> {
    pub(super) fn pick<T>(&self, oprf: T, voprf: T) -> T {
        match self.scheme {
            PaperScheme::Oprf => oprf,
            PaperScheme::Voprf => voprf,
        }
    }

    /// The bits that are sent of a coefficient with this noise, and the errata that change them.
    pub(super) fn kept_bits(&self, std_dev: f64) -> (f64, Vec<u8>) {
        let printed = (1.0 - std_dev.ln() / std::f64::consts::LN_2).ceil();
        let exact = (1.0 - std_dev.log2()).ceil();
        let mut errata = Vec::new();
        errata.extend((printed != exact).then_some(errata::INEXACT_LOGARITHM));
        errata.extend((exact > self.paper.log_q).then_some(errata::UNCHECKED_MODULUS));
        (if self.corrected { exact.min(self.paper.log_q) } else { printed }, errata)
    }

    /// The errata on the commitment's parameters, which every LNP22 proof depends on.
    pub(super) fn commitment_errata(&self) -> &'static [u8] {
        use errata::{COMMITMENT_DIMENSION, COMMITMENT_NOISE};
        self.pick(&[COMMITMENT_NOISE], &[COMMITMENT_DIMENSION, COMMITMENT_NOISE])
    }
}

/// The bits that it takes to write a bound down. The scripts let them go negative.
pub(super) fn bound_bits(bound: f64) -> f64 {
    bound.log2().max(0.0)
}

/// Bits as KiB to one decimal. The scripts round at this point, and then add.
pub(super) fn kib(bits: f64) -> f64 {
    round(bits / KIB, 1)
}
