//! Sizes, noise and security of a parameter set, worked out without making keys.
//!
//! Start from a [`Preset`], change what you like, and read figures from the [`Report`] by the names
//! that its JSON uses:
//!
//! ```
//! use oprf_estimator::{Options, ParameterSet, Preset, estimate};
//!
//! let paper = estimate(&ParameterSet::new(Preset::PaperOprf), &Options::new())?;
//! assert_eq!(paper.figure("key_proof.labrador_kib"), Some(41.42));
//!
//! let mut weaker = ParameterSet::new(Preset::Default);
//! weaker.set("request_dimension", 400.0)?;
//! let report = estimate(&weaker, &Options::new())?;
//! assert!(report.warnings()[0].contains("request_dimension"));
//! # Ok::<(), oprf_estimator::Error>(())
//! ```

mod error;
mod input_code;
mod labrador;
mod modulus;
mod options;
mod paper;
mod parameters;
mod report;
mod security;
mod suite;
mod sweep;

pub use error::Error;
pub use options::Options;
pub use parameters::{MAX_FILE_LEN, ParameterSet, Preset};
pub use report::Report;
pub use security::{Distribution, Lwe, Security};
pub use sweep::{Sweep, SweepResults};

use parameters::Values;

/// Works out every figure for a parameter set. An unsafe set gets [warnings](Report::warnings).
///
/// # Errors
/// If an option is out of range, or parameters contradict each other.
pub fn estimate(set: &ParameterSet, options: &Options) -> Result<Report, Error> {
    options.check(set.preset())?;
    let mut report = Report::new(set.clone(), *options);
    match set.values() {
        Values::Suite(suite) => suite::fill(&mut report, suite, options)?,
        Values::Paper(paper, scheme) => paper::fill(&mut report, paper, *scheme, options)?,
    }
    Ok(report)
}
