//! What each side keeps between rounds. All of it is secret, and good for one use.

use opaque_ke::ServerLoginParameters;
use oprf_core::{Output, Tenant};
use zeroize::{ZeroizeOnDrop, Zeroizing};

use super::adapter::{OpaqueSuite, UserId};
use super::encoding::{Encodable, encoded};
use super::kem::{KemOutcome, KemSeed};
use super::{Costs, Error, LoginConfirmation, SecretKey};
use crate::BlindState;

/// The session key and the expected MAC.
const OPAQUE_STATE_LEN: usize = 128;

/// A client's registration in progress. Saved, it allows offline guessing at the password, without
/// even Argon2's cost.
pub struct ClientRegistration {
    pub(super) tenant: Tenant,
    pub(super) costs: Costs,
    pub(super) user: UserId,
    pub(super) password_check: Output,
    pub(super) opaque: opaque_ke::ClientRegistration<OpaqueSuite>,
    pub(super) oprf: BlindState,
}

/// A client's login in progress. Saved, it allows the same guessing as a [`ClientRegistration`].
pub struct ClientLogin {
    pub(super) tenant: Tenant,
    pub(super) costs: Costs,
    pub(super) user: UserId,
    pub(super) opening: [u8; 32],
    pub(super) opaque: opaque_ke::ClientLogin<OpaqueSuite>,
    pub(super) oprf: BlindState,
    pub(super) kem: Option<KemSeed>,
}

/// A server's login in progress. Saved, it holds the session key and is enough to finish the
/// login: keep it from the client, and delete it once used, or a confirmation can be replayed.
pub struct ServerLogin {
    pub(super) exchanges: Exchanges,
}

/// The server's side of both key exchanges. They share a field, whose length tells the suite.
pub(super) struct Exchanges {
    pub(super) opaque: opaque_ke::ServerLogin<OpaqueSuite>,
    pub(super) kem: Option<KemOutcome>,
}

impl Encodable for Exchanges {
    fn encode(&self) -> Zeroizing<Vec<u8>> {
        let opaque = self.opaque.encode();
        match &self.kem {
            Some(kem) => [opaque.as_slice(), &kem.secret, &kem.context].concat().into(),
            None => opaque,
        }
    }

    fn decode(bytes: &[u8], invalid: oprf_core::Error) -> Result<Self, oprf_core::Error> {
        let (opaque, kem) = bytes.split_at_checked(OPAQUE_STATE_LEN).ok_or(invalid.clone())?;
        let kem = match kem.as_chunks() {
            ([], []) => None,
            (&[secret, context], []) => Some(KemOutcome { secret, context }),
            _ => return Err(invalid),
        };
        Ok(Self { opaque: Encodable::decode(opaque, invalid)?, kem })
    }
}

impl ServerLogin {
    /// Checks that the client knew the password, and gives the session key.
    ///
    /// # Errors
    ///
    /// [`Error::LoginFailed`] if it did not.
    pub fn finish(self, confirmation: &LoginConfirmation) -> Result<SecretKey, Error> {
        let Exchanges { opaque, kem } = self.exchanges;
        // Triple Diffie-Hellman bound the context and the identities when it made this state.
        let result = opaque.finish(confirmation.opaque.clone(), ServerLoginParameters::default());
        let key = SecretKey::take(&mut result.map_err(Error::from_opaque)?.session_key);
        Ok(kem.map(|kem| kem.session_key(&key)).unwrap_or(key))
    }
}

encoded!(ClientRegistration as OpaqueClientRegistration { tenant, costs, user, password_check, opaque, oprf });
encoded!(ClientLogin as OpaqueClientLogin { tenant, costs, user, opening, opaque, oprf; kem });
encoded!(ServerLogin as OpaqueServerLogin { exchanges });

impl ZeroizeOnDrop for ClientRegistration {}
impl ZeroizeOnDrop for ClientLogin {}
impl ZeroizeOnDrop for ServerLogin {}
