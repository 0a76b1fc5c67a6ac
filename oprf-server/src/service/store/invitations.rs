//! Invitations, and their spending.

use std::sync::Arc;
use std::time::Duration;

use oprf_core::service::wire::SuiteChoice;
use oprf_core::service::{ClientId, Tenant};

use super::clients::{self, name_text, rate_numbers};
use super::sql::{Lock, NOW, Sql, sql};
use super::value::{FromRow, Row};
use super::{ClientRow, KeyStatus, Session, Store};
use crate::service::keys::secrets::{Mac, RootSecret};
use crate::service::{ClientName, Error, Rate};

const COLUMNS: &str = "public_key, expires_at, tenant, rate_count, rate_period, name, mac";

/// What an invitation gives its client.
pub(crate) struct Terms {
    pub(crate) tenant: Tenant,
    pub(crate) rate: Option<Rate>,
    pub(crate) name: Option<ClientName>,
}

struct InvitationRow {
    public_key: [u8; 32],
    expires_at: i64,
    terms: Terms,
}

/// All of [`COLUMNS`] but the MAC.
impl FromRow for InvitationRow {
    fn from_row(row: &mut Row) -> Result<Self, Error> {
        Ok(Self {
            public_key: row.read()?,
            expires_at: row.read()?,
            terms: Terms { tenant: row.read()?, rate: row.read()?, name: row.read()? },
        })
    }
}

impl InvitationRow {
    fn mac(&self, root: &RootSecret) -> Mac {
        let Terms { tenant, rate, name } = &self.terms;
        let [count, period] = rate_numbers(*rate);
        let numbers = [self.expires_at, count, period].map(i64::to_be_bytes);
        let name = name_text(name);
        let fields =
            [&self.public_key, tenant.as_str().as_bytes(), name.as_bytes(), numbers.as_flattened()];
        root.mac("invitations", &fields)
    }
}

impl Store {
    pub(crate) async fn insert_invitation(
        self: &Arc<Self>,
        public_key: [u8; 32],
        valid_for: Duration,
        terms: Terms,
    ) -> Result<(), Error> {
        let now = self.session().await?.now().await?;
        let expires_at = now.saturating_add(valid_for.as_millis().min(1 << 62) as i64);
        let row = InvitationRow { public_key, expires_at, terms };
        let mac = row.mac(&self.root).0.into();
        let [count, period] = rate_numbers(row.terms.rate).map(Sql::from);
        let name = name_text(&row.terms.name).into();
        let tenant = row.terms.tenant.into();
        let row =
            Sql::values([[public_key.into(), expires_at.into(), tenant, count, period, name, mac]]);
        let insert = sql!("INSERT INTO invitations (" COLUMNS ") " row);
        self.write(&[], [insert]).await.map(drop)
    }

    /// Deletes a tenant's unused invitations, and counts them.
    pub(crate) async fn delete_invitations(
        self: &Arc<Self>,
        tenant: &Tenant,
    ) -> Result<usize, Error> {
        let statement = sql!("DELETE FROM invitations WHERE tenant = " {tenant.clone()});
        self.write(&[Lock::of_sweep()], [statement]).await.map(|[deleted]| deleted as usize)
    }

    /// The terms of an invitation that this server made, and that is still good at `now`.
    pub(super) async fn live_invitation(
        self: &Arc<Self>,
        key: [u8; 32],
        now: i64,
    ) -> Result<Option<Terms>, Error> {
        let query = sql!("SELECT " COLUMNS " FROM invitations WHERE public_key = " key);
        let row: Option<(_, Result<Vec<u8>, _>)> = self.session().await?.optional(query).await?;
        let Some((found, mac)) = row else { return Ok(None) };
        // The database chose the row, so the MAC must hold for the key that was asked for.
        let invitation = InvitationRow { public_key: key, ..found };
        if !mac.is_ok_and(|mac| invitation.mac(&self.root).matches(&mac)) {
            tracing::warn!("an invitation in the database was not written by this server");
            return Ok(None);
        }
        Ok((invitation.expires_at > now).then_some(invitation.terms))
    }

    /// Spends an invitation with these `terms` on a new client. If the invitation is gone or the
    /// client exists, nothing changes.
    pub(crate) async fn enrol(
        self: &Arc<Self>,
        id: ClientId,
        invitation: [u8; 32],
        choice: SuiteChoice,
        Terms { tenant, rate, name }: Terms,
    ) -> Result<(), Error> {
        let client = ClientRow {
            id,
            tenant,
            fingerprint: choice.fingerprint_field(),
            key_status: KeyStatus::Missing,
            enrolled_at: self.session().await?.now().await?,
            revoked: false,
            suite: choice.suite(),
            rate,
            name,
            used_at: 0,
            is_authentic: true,
        };
        let insert = sql!(
            "WITH enrolled AS (" {Sql::values([client.values(&self.root)])} ")
             INSERT INTO clients (" {clients::COLUMNS} ") SELECT enrolled.*
             FROM enrolled, invitations WHERE public_key = " invitation " AND expires_at > " NOW
        );
        let spend = sql!("DELETE FROM invitations WHERE public_key = " invitation);
        // The second lock keeps a cancellation from passing between the two statements.
        let locks = [Lock::named("invitations"), Lock::of_sweep()];
        self.try_write(&locks, vec![insert, spend]).await.map(drop)
    }
}

impl Session {
    pub(super) async fn vouch_for_invitations(&mut self) -> Result<(), Error> {
        let query = sql!("SELECT " COLUMNS " FROM invitations");
        for invitation in self.rows::<Result<InvitationRow, _>>(query).await?.into_iter().flatten()
        {
            let mac = invitation.mac(&self.store.root).0;
            let key = invitation.public_key;
            self.execute(sql!("UPDATE invitations SET mac = " mac " WHERE public_key = " key))
                .await?;
        }
        Ok(())
    }
}
