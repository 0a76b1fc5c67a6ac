//! Batched TFHE arithmetic, with one ciphertext in each SIMD lane.
//!
//! Every operation is vertical, so one generic body serves all lane widths and instruction sets.
//! Sizes are the caller's to get right: a mismatch is a bug, and panics.

#![allow(missing_docs, missing_debug_implementations, reason = "public for sibling crates only")]

mod backend;
pub mod complex;
pub mod fft;
mod fourier_key;
pub mod lanes;
mod poly_matrix;
pub mod rotation;
mod self_check;
pub mod spectra;
pub mod step;
#[cfg(test)]
mod tests;
mod word_matrix;

pub use self::backend::{Backend, Job};
pub use self::fourier_key::{FourierKey, MAX_POLYS};
pub use self::poly_matrix::{PolyMatrix, join_limbs, split_limbs};
pub use self::word_matrix::WordMatrix;
