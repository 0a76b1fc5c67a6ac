//! PRFs and stream ciphers whose key is encrypted under TFHE.
//!
//! This crate stands beside the OPRF, and shares only its arithmetic kernel. Start with the
//! client's [`SecretKey`]: it encrypts, decrypts, and writes each public key that a server needs.
//!
//! **Transciphering.** A client uploads data under a stream cipher, at its own size. A server that
//! holds no secret turns it into TFHE ciphertexts, and computes on those.
//!
//! ```
//! use oprf_transcipher::{Cipher, EvaluationKey, OVERHEAD, SecretKey};
//!
//! // The client.
//! let secret = SecretKey::new(Cipher::Lwr, &mut rand::rng());
//! let (mut public, mut upload) = (Vec::new(), Vec::new());
//! secret.write_evaluation_key(&mut public)?;
//! secret.encrypt(&b"hello"[..], &mut upload, &mut rand::rng())?;
//! assert_eq!(upload.len(), 5 + OVERHEAD);
//!
//! // The server. `Values` reads the ciphertexts back.
//! let key = EvaluationKey::read(&public[..])?;
//! let mut converted = Vec::new();
//! key.convert(&upload[..], &mut converted, key.cipher().default_layout())?;
//!
//! // The client again.
//! let mut plain = Vec::new();
//! secret.decrypt(&converted[..], &mut plain)?;
//! assert_eq!(plain, b"hello");
//! # Ok::<(), oprf_transcipher::Error>(())
//! ```
//!
//! **Encrypted randomness.** [`EvaluationKey::evaluate`] gives the server pseudorandom values that
//! only the client can read.
//!
//! **Tables.** A [`TableKey`] maps each byte of a converted file through a table. It also has
//! tables on up to 16 bits, encrypted tables and products. A [`BootstrapKey`] is smaller, and has
//! tables on 4 bits. For anything else, hand [`Ciphertext::as_words`] to tfhe.
//!
//! These ciphers give **no integrity against an attacker**: fingerprints and checksums catch only
//! accidents. `docs/spec/transciphering.md` and `docs/spec/computing.md` have the parameters, the
//! limits and the formats.

// To read the code, start with `files`, which takes a file through the steps above. `lwr` and
// `filip` are the ciphers. `tables` stands on `bootstrap`, and that on `rotation`, `ggsw` and `glwe`.
// Throughout, a ciphertext's "phase" is its message plus noise, and N is a polynomial's length.
mod bootstrap;
mod ciphertext;
mod container;
mod derive;
mod encoding;
mod error;
mod evaluation_key;
mod external_product;
mod files;
mod filip;
mod ggsw;
mod glwe;
mod identity;
#[doc(hidden)]
pub mod internal;
mod layout;
mod lwr;
mod rotation;
mod secret_key;
mod tables;
#[cfg(test)]
mod tests;

pub use rand_core;

pub use crate::bootstrap::BootstrapKey;
pub use crate::ciphertext::Ciphertext;
pub use crate::container::OVERHEAD;
pub use crate::encoding::Encoding;
pub use crate::error::Error;
pub use crate::evaluation_key::EvaluationKey;
pub use crate::files::{FileInfo, Values};
pub use crate::identity::{Cipher, FileKind, KeyId};
pub use crate::layout::Layout;
pub use crate::lwr::{Prf, Variant};
pub use crate::rotation::Addends;
pub use crate::secret_key::SecretKey;
pub use crate::tables::TableKey;
