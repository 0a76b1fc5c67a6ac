//! Suite 2, on linearly homomorphic encryption: its parameters and ciphertexts.
//! `docs/linear-suite.md` specifies it.

mod all_ones;
mod input;
pub(crate) mod parameters;
mod reply;

pub use self::all_ones::times_all_ones;
pub use self::input::{EncryptedInput, InputOpening, RingSecret, centred, message_position};
pub use self::reply::{ExactResult, Reply};
