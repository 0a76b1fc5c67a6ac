//! Sizes, noise and security of the OPRF at any parameters, worked out without making keys. This is
//! the library behind `dmoprf estimate`.
//!
//! Start from a [`Preset`], change what you like, and pass it to [`estimate`]. A [`Sweep`] does
//! that for many values of one parameter. Read figures from the [`Report`] by the names that its
//! JSON uses:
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
//! let mut weaker = ParameterSet::new(Preset::Tfhe);
//! weaker.set("request_dimension", 400.0)?;
//! let report = estimate(&weaker, &Options::new())?;
//! assert!(report.warnings()[0].contains("request_dimension"));
//! # Ok::<(), oprf_estimator::Error>(())
//! ```

// To read the code, start with `report::estimate`, which calls one folder of `models`. Imports run
// one way: `render` uses `report` and `sweep`, which use `parameters`, which uses `models`.
mod error;
mod models;
mod options;
mod parameter_spec;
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
