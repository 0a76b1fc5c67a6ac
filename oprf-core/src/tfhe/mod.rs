//! Suite 1, the paper's protocol on TFHE: its parameters, keys and ciphertexts.

mod expansion;
mod input;
mod keys;
mod packed_output;
pub(crate) mod parameters;

pub use self::expansion::Label;
pub use self::input::{EncryptedInput, InputOpening};
pub use self::keys::{Anchor, ClientSecrets, EvaluationKey, Fingerprint, KeyPart, SecretName};
pub use self::packed_output::PackedOutput;
