//! The batched lattice arithmetic under `darkmatter-oprf`, with one ciphertext in each SIMD lane.
//! It knows nothing of the protocol, and is not public API: any of it may change in any version.
//!
//! Start at `Backend`, which picks an instruction set, and then at the operation that you need:
//!
//! | Type | Does |
//! |---|---|
//! | `FourierKey` | Blind rotation, the costly part of a TFHE bootstrap |
//! | `WordMatrix` | Matrix products modulo 2^32, such as key switches |
//! | `PolyMatrix` | Exact products modulo X^N + 1, for encryption |
//! | `PolyPairs` | The same for many short vectors that are made on the fly |
//!
//! `chacha`, `sha256` and `sha512` run several blocks or messages at once.
//!
//! The arithmetic never mixes lanes, so one body that is generic in `lanes::Lanes` serves all
//! widths and instruction sets. Sizes are the caller's to get right: a mismatch panics.

#![doc(hidden)]
#![allow(missing_docs, missing_debug_implementations, reason = "public for sibling crates only")]

mod backend;
pub mod bits;
pub mod chacha;
pub mod complex;
pub mod fft;
mod fourier_key;
mod interleaved;
mod key_noise;
pub mod lanes;
mod poly_matrix;
mod rotation;
mod self_check;
pub mod sha256;
#[cfg(any(target_arch = "x86_64", target_feature = "simd128"))]
mod sha2_constants;
pub mod sha512;
mod shape;
#[cfg(target_feature = "simd128")]
pub mod simd128;
pub mod spectra;
pub mod step;
#[cfg(test)]
mod tests;
mod word_matrix;
#[cfg(any(target_arch = "x86_64", target_feature = "simd128"))]
mod words;

pub use self::backend::{Backend, Job};
pub use self::fourier_key::{FourierKey, MAX_POLYS};
pub use self::interleaved::{INTERLEAVED, Interleaved, PolyPairs};
pub use self::key_noise::{KEY_NOISE_BOUND, key_noise};
pub use self::poly_matrix::{PolyMatrix, join_limbs, split_limbs};
pub use self::shape::{Gadget, Shape};
pub use self::word_matrix::WordMatrix;
