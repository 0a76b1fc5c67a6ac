//! WebAssembly's vectors, for work that other targets give to AVX2 or the SHA instructions.
//!
//! Nothing here branches on a value or indexes by one. `bindings/js/wasm/simd-check` compares each
//! part with independent scalar code.

pub mod goldilocks;
pub(crate) mod lanes;
mod words;
