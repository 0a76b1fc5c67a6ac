//! Inviting, listing, revoking and unlocking.

use std::time::{Duration, SystemTime};

use oprf_core::Suite;
use oprf_core::service::{ClientId, Invitation, Tenant};

use super::keys::ring::system_time;
use super::store::ClientRow;
use super::{Error, Rate, ServerFolder, suites};

/// What the store knows of a client.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClientInfo {
    /// The key with which it signs.
    pub id: ClientId,
    /// The application that it belongs to.
    pub tenant: Tenant,
    /// How far it has come.
    pub state: ClientState,
    /// When it spent its invitation.
    pub enrolled: SystemTime,
    /// The suite that it last chose.
    pub suite: Suite,
    /// Its own rate, if it has one in place of the server's.
    pub rate: Option<Rate>,
}

/// Whether a client is served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClientState {
    /// It has yet to upload its evaluation key.
    Pending,
    /// Its key was taken on trust, so only a server that trusts clients serves it.
    Unproved,
    /// Its key's proof verified.
    Proved,
    /// It is refused for good.
    Revoked,
    /// Its suite needs no key.
    Ready,
}

impl std::fmt::Display for ClientState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Pending => "pending",
            Self::Unproved => "unproved",
            Self::Proved => "proved",
            Self::Revoked => "revoked",
            Self::Ready => "ready",
        })
    }
}

impl ServerFolder {
    /// Makes an invitation with which one client can join `tenant`, within `valid_for`.
    pub async fn invite(&self, tenant: &Tenant, valid_for: Duration) -> Result<Invitation, Error> {
        self.invite_with_rate(tenant, valid_for, None).await
    }

    /// The same for a client that is to have `rate` in place of the server's client rate.
    pub async fn invite_with_rate(
        &self,
        tenant: &Tenant,
        valid_for: Duration,
        rate: Option<Rate>,
    ) -> Result<Invitation, Error> {
        let invitation = Invitation::new(self.identity(), tenant.clone(), &mut rand::rng());
        let public_key = invitation.signer().public_key();
        self.store.insert_invitation(&public_key, tenant, valid_for, rate).await?;
        Ok(invitation)
    }

    /// Gives a client its own rate, or with `None` the server's again. Its charges so far count.
    ///
    /// # Errors
    ///
    /// If there is no such client.
    pub async fn set_client_rate(&self, client: ClientId, rate: Option<Rate>) -> Result<(), Error> {
        if self.store.set_client_rate(client, rate).await? {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "there is no client {client}: `dmoprf server clients` lists them"
        )))
    }

    /// Cancels a tenant's unused invitations, and counts them.
    pub async fn cancel_invitations(&self, tenant: &Tenant) -> Result<usize, Error> {
        self.store.delete_invitations(tenant).await
    }

    /// Every tenant with a client or an invitation, by name.
    pub async fn tenants(&self) -> Result<Vec<Tenant>, Error> {
        self.store.session().await?.tenants().await
    }

    /// Every client, oldest first.
    pub async fn clients(&self) -> Result<Vec<ClientInfo>, Error> {
        let describe = |row: ClientRow| ClientInfo {
            id: row.id,
            state: suites::client_state(&row),
            enrolled: system_time(row.enrolled_at),
            suite: row.suite,
            rate: row.rate,
            tenant: row.tenant,
        };
        Ok(self.store.session().await?.clients().await?.into_iter().map(describe).collect())
    }

    /// Refuses a client from now on, and deletes its evaluation key. Outputs do not change.
    /// An id that the store does not have changes nothing.
    pub async fn revoke(&self, client: ClientId) -> Result<(), Error> {
        self.store.revoke(client).await
    }

    /// Resets a tag's rate, and counts the inputs forgiven. Its lifetime count stays.
    pub async fn unlock(&self, tenant: &Tenant, tag: &[u8]) -> Result<u64, Error> {
        tenant.prf_tag(tag)?;
        self.store.reset_rate(self.root.tag_counter(tenant, tag)).await
    }

    /// Resets a client's rate, and counts the inputs forgiven.
    pub async fn unlock_client(&self, client: ClientId) -> Result<u64, Error> {
        self.store.reset_client_rate(client).await
    }
}
