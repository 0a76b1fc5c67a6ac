//! What each side keeps between rounds. All of it is secret, and good for one use.

use opaque_ke::ServerLoginParameters;
use oprf_core::Output;
use oprf_core::service::Tenant;
use zeroize::ZeroizeOnDrop;

use super::encoding::encoded;
use super::suite::{Suite, UserId};
use super::{Costs, Error, LoginConfirmation, SecretKey};
use crate::BlindState;

/// A client's registration in progress. Saved, it allows offline guessing at the password, without
/// even Argon2's cost.
pub struct ClientRegistration {
    pub(super) tenant: Tenant,
    pub(super) costs: Costs,
    pub(super) user: UserId,
    pub(super) password_check: Output,
    pub(super) opaque: opaque_ke::ClientRegistration<Suite>,
    pub(super) oprf: BlindState,
}

/// A client's login in progress. Saved, it allows the same guessing as a [`ClientRegistration`].
pub struct ClientLogin {
    pub(super) tenant: Tenant,
    pub(super) costs: Costs,
    pub(super) user: UserId,
    pub(super) opening: [u8; 32],
    pub(super) opaque: opaque_ke::ClientLogin<Suite>,
    pub(super) oprf: BlindState,
}

/// A server's login in progress. Saved, it holds the session key and is enough to finish the
/// login: keep it from the client, and delete it once used, or a confirmation can be replayed.
pub struct ServerLogin {
    pub(super) opaque: opaque_ke::ServerLogin<Suite>,
}

impl ServerLogin {
    /// Checks that the client knew the password, and gives the session key.
    ///
    /// # Errors
    ///
    /// [`Error::LoginFailed`] if it did not.
    pub fn finish(self, confirmation: &LoginConfirmation) -> Result<SecretKey, Error> {
        // Triple Diffie-Hellman bound the context and the identities when it made this state.
        let result =
            self.opaque.finish(confirmation.opaque.clone(), ServerLoginParameters::default());
        Ok(SecretKey::take(&mut result.map_err(Error::from_opaque)?.session_key))
    }
}

encoded!(ClientRegistration as OpaqueClientRegistration { tenant, costs, user, password_check, opaque, oprf });
encoded!(ClientLogin as OpaqueClientLogin { tenant, costs, user, opening, opaque, oprf });
encoded!(ServerLogin as OpaqueServerLogin { opaque });

impl ZeroizeOnDrop for ClientRegistration {}
impl ZeroizeOnDrop for ClientLogin {}
impl ZeroizeOnDrop for ServerLogin {}
