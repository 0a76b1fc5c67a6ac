//! The tfhe suite, after "Crypto Dark Matter on the Torus": its parameters, keys and ciphertexts.
//!
//! A client encrypts each bit of the encoding y under its secret s0. The server sums those into the
//! hidden layer w, bootstraps each bit from modulus 2 to modulus 3, sums them into z, bootstraps
//! again, and packs the result. `SecretName` lists the secrets s0, S1, s1, S2 and S3 of those
//! stages, and `prf` defines y, w and z.
//!
//! The *anchor* is the evaluation key's encryptions of 0 under s0. They commit the client to s0, so
//! that a request's proof can show that it uses the same secret as the key.

mod expansion;
mod input;
mod keys;
mod packed_output;
pub mod parameters;

pub use self::expansion::Label;
pub use self::input::{EncryptedInput, InputOpening};
pub use self::keys::{Anchor, ClientSecrets, EvaluationKey, Fingerprint, KeyPart, SecretName};
pub use self::packed_output::PackedOutput;
