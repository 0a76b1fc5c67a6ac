//! Zero-knowledge Ligero with several commitment phases, for any statement.
//!
//! It is hash-based and has no set-up. A [`Layout`] declares integers of known range and triples
//! with x·y = z, phase by phase. Each phase ends with a challenge, on which later values and all
//! equations may depend. Equations hold over the integers: [`Constraints`] refuses one that could
//! wrap round the field. `docs/spec/ligero.md` has the parameters and the security arguments.
//!
//! The [`Prover`] and [`Verifier`] here make and check one proof. They are not the traits
//! [`crate::Prover`] and [`crate::Verifier`], by which the protocol calls any proof system.
//!
//! # Example
//!
//! Knowing two 16-bit factors of a number, neither of them 1:
//!
//! ```
//! use oprf_zk::ligero::{Constraints, Layout, Prover, Verifier};
//!
//! let mut layout = Layout::new();
//! let factors = layout.integers(2, 2, 16);
//! let product = layout.products(1).at(0);
//! let constrain = |constraints: &mut Constraints| {
//!     let n = constraints.multiply("factors", product, factors.at(0), factors.at(1));
//!     constraints.equation("result").plus(1, n).equals(60_491)
//! };
//!
//! let mut prover = Prover::new(&layout, b"factors of 60491", &mut rand::rng());
//! prover.set_each(factors, &[241, 251]);
//! prover.set_product(product, 241, 251);
//! let proof = prover.finish(constrain)?;
//!
//! assert_eq!(proof.len(), layout.proof_len());
//! Verifier::new(&layout, b"factors of 60491", &proof)?.finish(constrain)?;
//! # Ok::<(), oprf_zk::ligero::Error>(())
//! ```

mod code;
mod constraints;
mod layout;
mod proof;
pub(crate) mod prover;
mod tableau;
#[cfg(test)]
mod tests;
mod verifier;
mod weights;

pub use constraints::{Constraints, Equation};
pub use layout::{Integer, Integers, Layout, Product, Products};
pub use prover::Prover;
pub use verifier::Verifier;

pub use crate::error::Error;
