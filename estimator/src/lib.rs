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
//! let linear = estimate(&ParameterSet::new(Preset::Linear), &Options::new())?;
//! assert!(linear.figure("soundness.total_log2").is_some_and(|log2| log2 < -128.0));
//!
//! let mut weaker = ParameterSet::new(Preset::Default);
//! weaker.set("request_dimension", 400.0)?;
//! let report = estimate(&weaker, &Options::new())?;
//! assert!(report.warnings()[0].contains("request_dimension"));
//! # Ok::<(), oprf_estimator::Error>(())
//! ```

// Imports run one way: models, parameter sets, the report and sweeps, then their renderings.
mod error;
mod field;
mod models;
mod options;
mod parameters;
mod preset;
mod render;
mod report;
mod sweep;

pub use error::Error;
pub use models::lwe::{Distribution, Lwe, Security};
pub use options::Options;
pub use parameters::ParameterSet;
pub use parameters::file::MAX_FILE_LEN;
pub use preset::Preset;
pub use report::{Report, estimate};
pub use sweep::{Sweep, SweepResults};
