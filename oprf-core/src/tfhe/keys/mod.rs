//! A client's secrets, and the evaluation key that it gives the server.

mod anchor;
mod evaluation_key;
mod fingerprint;
mod generate;
mod parts;
mod secrets;

pub use self::anchor::Anchor;
pub use self::evaluation_key::EvaluationKey;
pub use self::fingerprint::Fingerprint;
pub use self::parts::{KeyPart, SecretName};
pub use self::secrets::ClientSecrets;

/// The product of a mask of at most 32 bits and a binary secret, modulo 2^32.
pub(crate) fn dot(mask: &[u64], secret: &[u8]) -> u64 {
    let terms = mask.iter().zip(secret).map(|(&value, &bit)| value as u32 * u32::from(bit));
    terms.fold(0, u32::wrapping_add).into()
}
