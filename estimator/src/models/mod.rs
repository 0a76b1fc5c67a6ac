//! The models: parameters in, [findings](findings::Findings) out.

pub(crate) mod figure;
pub(crate) mod findings;
mod input_code;
mod labrador;
pub(crate) mod linear;
pub(crate) mod lwe;
mod modulus;
pub(crate) mod paper;
mod prf;
mod secrets;
pub(crate) mod tfhe;

/// The security level that the PRF aims at, in bits.
const TARGET_BITS: f64 = 128.0;
