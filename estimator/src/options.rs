//! What an estimate depends on, beside the parameters.

use oprf_core::MAX_BATCH;

use crate::error::Error;
use crate::parameter_spec::ValueDomain;
use crate::preset::Preset;

/// The batch size, the number of evaluations, and whether to mend the paper's scripts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub(crate) batch: u64,
    pub(crate) evaluations: u64,
    pub(crate) corrected: bool,
}

impl Options {
    /// The batch size that the paper amortises over.
    pub const DEFAULT_BATCH: u64 = 64;
    /// As many evaluations as the service allows one tag, unless it is told otherwise.
    pub const DEFAULT_EVALUATIONS: u64 = 1 << 20;

    pub(crate) const EVALUATIONS: ValueDomain = ValueDomain::Whole(1, 1 << 52);

    /// The defaults, with the paper's scripts as printed.
    pub fn new() -> Self {
        Self {
            batch: Self::DEFAULT_BATCH,
            evaluations: Self::DEFAULT_EVALUATIONS,
            corrected: false,
        }
    }

    /// Sets the number of inputs that share one request and one proof: the paper's L.
    #[must_use]
    pub fn with_batch(self, batch: u64) -> Self {
        Self { batch, ..self }
    }

    /// Sets the number of evaluations under one tag.
    #[must_use]
    pub fn with_evaluations(self, evaluations: u64) -> Self {
        Self { evaluations, ..self }
    }

    /// Mends the defects of the paper's scripts. The suites' figures never have them.
    #[must_use]
    pub fn with_corrections(self, corrected: bool) -> Self {
        Self { corrected, ..self }
    }

    pub(crate) fn batch_domain(preset: Preset) -> ValueDomain {
        match preset {
            Preset::Tfhe | Preset::Linear => ValueDomain::Whole(1, MAX_BATCH as u64),
            Preset::PaperOprf | Preset::PaperVoprf => ValueDomain::Whole(1, 1 << 20),
        }
    }

    pub(crate) fn check(&self, preset: Preset) -> Result<(), Error> {
        Self::batch_domain(preset).check("batch", self.batch as f64)?;
        Self::EVALUATIONS.check("evaluations", self.evaluations as f64)?;
        Ok(())
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}
