//! Inviting, listing, revoking and unlocking.

use std::time::{Duration, SystemTime};

use oprf_core::Suite;
use oprf_core::service::{ClientId, Invitation, Tenant};

use super::keys::key_ring::{last_use, system_time};
use super::store::{ClientRow, Terms};
use super::{ClientName, ClientState, Error, Rate, ServerFolder, suites};

/// What the store knows of a client.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClientInfo {
    /// The key with which it signs.
    pub id: ClientId,
    /// The application that it belongs to.
    pub tenant: Tenant,
    /// Whether it is served.
    pub state: ClientState,
    /// When it spent its invitation.
    pub enrolled: SystemTime,
    /// The suite that it last chose.
    pub suite: Suite,
    /// Its own rate, if it has one in place of the server's.
    pub rate: Option<Rate>,
    /// What the operator calls it.
    pub name: Option<ClientName>,
    /// When it last made a request, to the minute.
    pub last_used: Option<SystemTime>,
}

/// The terms of an invitation. Make them from the [`Duration`] for which it is valid.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InviteOptions {
    /// How long the invitation can be used.
    pub valid_for: Duration,
    /// The client's name.
    pub name: Option<ClientName>,
    /// The client's own rate, in place of the server's client rate.
    pub rate: Option<Rate>,
}

impl From<Duration> for InviteOptions {
    fn from(valid_for: Duration) -> Self {
        Self { valid_for, name: None, rate: None }
    }
}

impl ServerFolder {
    /// Makes an invitation with which one client can join `tenant`.
    ///
    /// # Errors
    ///
    /// [`Error::KeyPending`] if the server is new or rekeyed, and has no backup yet.
    pub async fn invite(
        &self,
        tenant: &Tenant,
        options: impl Into<InviteOptions>,
    ) -> Result<Invitation, Error> {
        let InviteOptions { valid_for, name, rate } = options.into();
        self.ring().await?.active()?;
        let invitation = Invitation::new(self.identity(), tenant.clone(), &mut rand::rng());
        let terms = Terms { tenant: tenant.clone(), rate, name };
        self.store.insert_invitation(invitation.signer().public_key(), valid_for, terms).await?;
        Ok(invitation)
    }

    /// Gives a client its own rate, or with `None` the server's again. Its charges so far count.
    ///
    /// # Errors
    ///
    /// If the server serves no such client.
    pub async fn set_client_rate(&self, client: ClientId, rate: Option<Rate>) -> Result<(), Error> {
        self.change_client(client, |row| row.rate = rate).await
    }

    /// Gives a tenant's tags their own rate, or with `None` the server's again. Their charges so
    /// far count.
    pub async fn set_tag_rate(&self, tenant: &Tenant, rate: Option<Rate>) -> Result<(), Error> {
        self.store.set_tag_rate(tenant, rate).await
    }

    /// Each tenant whose tags have their own rate, by name.
    pub async fn tag_rates(&self) -> Result<Vec<(Tenant, Rate)>, Error> {
        let rates = self.store.session().await?.tag_rates().await?;
        Ok(rates.into_iter().map(|own| (own.tenant, own.rate)).collect())
    }

    /// Gives a client a name.
    ///
    /// # Errors
    ///
    /// If the server serves no such client.
    pub async fn set_client_name(&self, client: ClientId, name: ClientName) -> Result<(), Error> {
        self.change_client(client, |row| row.name = Some(name)).await
    }

    async fn change_client(
        &self,
        id: ClientId,
        change: impl FnOnce(&mut ClientRow),
    ) -> Result<(), Error> {
        let is_served = self.store.change_client(id, change).await?;
        self.store.flush().await;
        is_served.then_some(()).ok_or(Error::UnknownClient { id })
    }

    /// Cancels a tenant's unused invitations, and counts them.
    pub async fn cancel_invitations(&self, tenant: &Tenant) -> Result<usize, Error> {
        let cancelled = self.store.delete_invitations(tenant).await?;
        self.store.flush().await;
        Ok(cancelled)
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
            last_used: last_use(row.used_at),
            name: row.name,
            tenant: row.tenant,
        };
        Ok(self.store.session().await?.clients().await?.into_iter().map(describe).collect())
    }

    /// Refuses a client from now on, and deletes its evaluation key. Outputs do not change.
    /// An id that the store does not have changes nothing.
    pub async fn revoke(&self, client: ClientId) -> Result<(), Error> {
        self.store.revoke(client).await?;
        self.store.flush().await;
        Ok(())
    }

    /// Resets a tag's rate, and gives the number of inputs that no longer count. Its lifetime count
    /// stays.
    pub async fn unlock(&self, tenant: &Tenant, tag: &[u8]) -> Result<u64, Error> {
        tenant.prf_tag(tag)?;
        self.store.reset_rate(self.roots.tag_counter(tenant, tag)).await
    }

    /// Resets a client's rate, and gives the number of inputs that no longer count.
    pub async fn unlock_client(&self, client: ClientId) -> Result<u64, Error> {
        self.store.reset_client_rate(client).await
    }
}
