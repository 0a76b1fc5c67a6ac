//! What the HTTP service and its client share: tenants, key ids, identities and invitations.
//!
//! `docs/spec/http-api.md` specifies every encoding here.

mod checkpoints;
mod grant;
mod invitation;
#[doc(hidden)]
pub mod wire;

pub use self::checkpoints::{Checkpoints, VerifiedCheckpoints};
pub use self::grant::{Grant, Right};
pub use self::invitation::Invitation;
pub use crate::ids::{ClientId, ServerIdentity};
pub use crate::{InvalidValue, KeyId, KeyRing, KeyState, MAX_TAG_LEN, Tenant};
