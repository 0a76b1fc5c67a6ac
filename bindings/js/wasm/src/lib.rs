//! The WebAssembly half of the npm package: OPAQUE, and the linear suite with and without the
//! server's proof. The TypeScript in `src/` checks each argument's type and size, and then calls this.
//!
//! Text comes in as bytes and leaves as a `JsValue`, since wasm-bindgen would free its own copy of
//! a `String` unwiped.

mod linear;
mod verifiable;

// Links its exports.
use dmoprf_wasm_opaque as _;
