//! Size models of two lattice proof systems, [LaBRADOR](Labrador) and [LNP22](Lnp22).
//!
//! They follow Appendices B, E and F of "Crypto Dark Matter on the Torus". They predict how long a
//! proof would be, and prove nothing.
//!
//! ```
//! use oprf_zk::size::{Labrador, LabradorWitness};
//!
//! // 24 vectors of 7,046 ring elements each, with Euclidean norm 2,326 in all.
//! let witness = LabradorWitness::new(7046, 24, 2326.0);
//! let proof = Labrador::new(32, 100)?.search(&witness, 3, 5)?;
//! assert_eq!(proof.recursion(), [3, 3, 2, 1, 3]);
//! # Ok::<(), oprf_zk::size::SizeError>(())
//! ```

mod labrador;
mod lnp22;

use std::f64::consts::{E, PI};
use std::ops::RangeInclusive;

pub use labrador::{Labrador, LabradorSize, LabradorWitness};
pub use lnp22::{Compression, Lnp22, Lnp22Size, Lnp22Statement, RepetitionRate};

/// Why a model has no size to give.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SizeError {
    /// An argument lies outside what the model covers.
    #[error("{name} must be between {min} and {max}")]
    #[non_exhaustive]
    OutOfRange {
        /// The argument.
        name: &'static str,
        /// Its least value.
        min: f64,
        /// Its greatest value.
        max: f64,
    },
    /// A commitment would not bind, whatever its rank. A larger modulus helps.
    #[error("the SIS bound 2^{log_bound:.1} exceeds the modulus 2^{log_q}")]
    #[non_exhaustive]
    BoundExceedsModulus {
        /// The base-2 logarithm of the bound.
        log_bound: f64,
        /// The base-2 logarithm of the modulus.
        log_q: u32,
    },
    /// The compression drops so much that the commitment no longer binds.
    #[error("the compression makes the SIS problem too easy")]
    CompressionTooLossy,
    /// The compression's γ cannot absorb the carries of the bits that it drops.
    #[error("the compression's gamma is too small for the bits that it drops")]
    GammaTooSmall,
}

/// The root Hermite factor that BKZ reaches with this block size, of 40 or more (Chen's formula).
pub fn root_hermite_factor(block_size: f64) -> f64 {
    let b = block_size;
    (b / (2.0 * PI * E) * (PI * b).powf(1.0 / b)).powf(1.0 / (2.0 * (b - 1.0)))
}

const LOG_Q_RANGE: RangeInclusive<f64> = 2.0..=256.0;
const COUNT_RANGE: RangeInclusive<f64> = 1.0..=1e18;
const NORM_RANGE: RangeInclusive<f64> = 1.0..=1e60;

/// Refuses NaN too, which no range contains.
fn check(name: &'static str, value: f64, range: RangeInclusive<f64>) -> Result<f64, SizeError> {
    if range.contains(&value) {
        return Ok(value);
    }
    Err(SizeError::OutOfRange { name, min: *range.start(), max: *range.end() })
}
