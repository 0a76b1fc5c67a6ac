//! What the HTTP service and its client share: tenants, key ids, identities and invitations.
//!
//! `docs/spec/http-api.md` specifies every encoding here.

mod checkpoints;
mod ids;
mod invitation;
mod key_ring;
mod tenant;
#[doc(hidden)]
pub mod wire;

pub use checkpoints::{Checkpoints, VerifiedCheckpoints};
pub use ids::{ClientId, KeyId, ServerIdentity};
pub use invitation::Invitation;
pub use key_ring::{KeyRing, KeyState};
pub use tenant::{MAX_TAG_LEN, Tenant};

/// A value that is not what its type requires. The message says what is expected.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidValue(&'static str);
