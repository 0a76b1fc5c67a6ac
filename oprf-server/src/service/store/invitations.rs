//! Invitations, and their spending.

use std::sync::Arc;
use std::time::Duration;

use oprf_core::Suite;
use oprf_core::service::wire::Enrolment;
use oprf_core::service::{ClientId, Tenant};

use super::clients::{self, name_text, rate_numbers, read_name, read_rate_numbers};
use super::sql::{Lock, Statement};
use super::value::{SqlRow, SqlValue};
use super::{ClientRow, KeyStatus, Session, Store, sweep};
use crate::service::keys::secrets::{Mac, RootSecret};
use crate::service::{ClientName, Error, Rate};

const COLUMNS: &str = "public_key, tenant, expires_at, rate_count, rate_period, name, mac";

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

impl InvitationRow {
    fn read(row: &SqlRow) -> Result<Self, Error> {
        let (rate, name) = (read_rate_numbers(row, 3)?, read_name(row, 5)?);
        let terms = Terms { tenant: row.text(1)?, rate, name };
        Ok(Self { public_key: row.bytes(0)?, expires_at: row.int(2)?, terms })
    }

    fn mac(&self, root: &RootSecret) -> Mac {
        let Terms { tenant, rate, name } = &self.terms;
        let [count, period] = rate_numbers(*rate);
        let numbers = [self.expires_at, count, period].map(i64::to_be_bytes);
        let (tenant, name) = (tenant.as_str().as_bytes(), name_text(name).as_bytes());
        root.mac("invitations", &[&self.public_key, tenant, name, numbers.as_flattened()])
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
        let [count, period] = rate_numbers(row.terms.rate).map(SqlValue::from);
        let values = [
            (&public_key).into(),
            row.terms.tenant.as_str().into(),
            expires_at.into(),
            count,
            period,
            name_text(&row.terms.name).into(),
            (&row.mac(&self.root).0).into(),
        ];
        let sql = format!("INSERT INTO invitations ({COLUMNS}) VALUES ...");
        self.write(&[], [Statement::new(sql, []).with_rows([values])]).await.map(drop)
    }

    /// Deletes a tenant's unused invitations, and counts them.
    pub(crate) async fn delete_invitations(
        self: &Arc<Self>,
        tenant: &Tenant,
    ) -> Result<usize, Error> {
        let sql = "DELETE FROM invitations WHERE tenant = $1";
        let statement = Statement::new(sql, [tenant.as_str().into()]);
        self.write(&[sweep::lock()], [statement]).await.map(|[deleted]| deleted as usize)
    }

    /// The terms of an invitation that this server made, and that is still good at `now`.
    pub(super) async fn live_invitation(
        self: &Arc<Self>,
        public_key: &[u8; 32],
        now: i64,
    ) -> Result<Option<Terms>, Error> {
        let sql = format!("SELECT {COLUMNS} FROM invitations WHERE public_key = $1");
        let rows = self.read(Statement::new(sql, [public_key.into()])).await?;
        let Some(row) = rows.first() else { return Ok(None) };
        let invitation = InvitationRow { public_key: *public_key, ..InvitationRow::read(row)? };
        if !invitation.mac(&self.root).matches(row.bytes(6).unwrap_or_default()) {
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
        enrolment: &Enrolment,
        suite: Suite,
        Terms { tenant, rate, name }: Terms,
    ) -> Result<(), Error> {
        let client = ClientRow {
            id,
            tenant,
            fingerprint: enrolment.fingerprint,
            key_status: KeyStatus::Missing,
            enrolled_at: self.session().await?.now().await?,
            revoked: false,
            suite,
            rate,
            name,
            used_at: 0,
            is_authentic: true,
        };
        let invitation = [SqlValue::from(&enrolment.invitation)];
        let insert = format!(
            "WITH enrolled AS (VALUES ...)
             INSERT INTO clients ({}) SELECT enrolled.* FROM enrolled, invitations
             WHERE public_key = $1 AND expires_at > now_ms()",
            clients::COLUMNS
        );
        let statements = vec![
            Statement::new(insert, invitation.clone()).with_rows([client.values(&self.root)]),
            Statement::new("DELETE FROM invitations WHERE public_key = $1", invitation),
        ];
        // The second lock keeps a cancellation from passing between the two statements.
        let locks = [Lock::named("invitations"), sweep::lock()].into();
        self.try_write(locks, statements).await.map(drop)
    }
}

impl Session {
    pub(super) async fn vouch_for_invitations(&mut self) -> Result<(), Error> {
        for row in self.query(&format!("SELECT {COLUMNS} FROM invitations"), &[]).await? {
            let Ok(invitation) = InvitationRow::read(&row) else { continue };
            let mac = invitation.mac(&self.store.root);
            let sql = "UPDATE invitations SET mac = $2 WHERE public_key = $1";
            self.query(sql, &[(&invitation.public_key).into(), (&mac.0).into()]).await?;
        }
        Ok(())
    }
}
