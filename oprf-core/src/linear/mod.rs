//! The linear suite, on linearly homomorphic ring-LWE encryption: its parameters and ciphertexts.
//! `docs/spec/linear-suite.md` specifies it, and `prf` defines y, w, z and G_out.
//!
//! A client encrypts the encoding y in *blocks* b_i = a_i·s + e_i + (q/2)·m_i. The *mask* a_i is
//! uniform, the secret s is binary, e_i is noise, m_i holds bits of y, and b_i is the *body*.
//!
//! The server draws a *pad* ρ of uniform trits, and computes encryptions of the bits of
//! v = w + ρ mod 3. Each of those *results* holds several bits, one in each of its *phases*: the
//! values body − mask·s. With G_out·ρ, which is sent in the clear, v gives z and nothing more.

mod all_ones;
mod input;
pub(crate) mod parameters;
mod reply;

pub use self::all_ones::times_all_ones;
pub use self::input::{EncryptedInput, InputOpening, RingSecret, centred, message_position};
pub use self::parameters::*;
pub use self::reply::{ExactResult, Reply};
