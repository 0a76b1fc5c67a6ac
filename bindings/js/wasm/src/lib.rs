//! What the package's TypeScript calls. That checks each argument's type and size first.
//!
//! Text comes in as bytes and leaves as a `JsValue`, since wasm-bindgen would free its own copy of
//! a `String` unwiped.

mod failure;
mod linear;
mod opaque;
mod prover;
mod random;
mod values;
