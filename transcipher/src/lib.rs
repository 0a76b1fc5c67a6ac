//! PRFs and stream ciphers whose key is encrypted under TFHE.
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
//! accidents. `docs/transciphering.md` and `docs/computing.md` have the parameters, the limits and
//! the formats.

mod bootstrap;
mod ciphertext;
mod container;
mod derive;
mod encoding;
mod error;
mod evaluation_key;
mod external;
mod files;
mod filip;
mod ggsw;
mod lwr;
mod reference;
mod ring;
mod rivals;
mod rotation;
mod secret_key;
mod tables;
#[cfg(test)]
mod testing;

pub use rand_core;

pub use crate::bootstrap::BootstrapKey;
pub use crate::ciphertext::Ciphertext;
pub use crate::container::{FileKind, OVERHEAD};
pub use crate::encoding::{Encoding, Layout};
pub use crate::error::Error;
pub use crate::evaluation_key::EvaluationKey;
pub use crate::files::{FileInfo, Values};
pub use crate::lwr::{Prf, Variant};
pub use crate::rotation::Addends;
pub use crate::secret_key::{Cipher, KeyId, SecretKey};
pub use crate::tables::TableKey;

/// For this crate's benchmark. Not public API: any of it may change in any version.
#[doc(hidden)]
pub mod internal {
    pub use crate::bootstrap::{Bootstrapper, Switch};
    pub use crate::ciphertext::Sample;
    pub use crate::ggsw::List;
    pub use crate::reference::{LwrKey, TfheRotation, constant_phase, deviation};
    pub use crate::ring::{MODULUS_BITS, Ring};
    pub use crate::rivals::{GaloisKey, tree};
    pub use crate::rotation::{Rotate, RotationKey, Switched, indicators};
    pub use crate::tables::{Method, RingKeys, Toolkit, small_key};
}
