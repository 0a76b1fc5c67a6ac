//! The models: parameters in, [findings](findings::Findings) out.

pub(crate) mod figure;
pub(crate) mod findings;
mod input_code;
pub(crate) mod linear;
pub(crate) mod lwe;
pub(crate) mod paper;
mod prf;
mod search;
mod secrets;
mod tails;
pub(crate) mod tfhe;
mod wire;

/// The security level that the PRF aims at, in bits.
const TARGET_BITS: f64 = 128.0;
