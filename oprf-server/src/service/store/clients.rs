//! Invitations, clients, their evaluation keys and their nonces.

use std::sync::Arc;
use std::time::Duration;

use oprf_core::service::wire::{Credentials, Enrolment};
use oprf_core::service::{ClientId, Tenant};
use serde::{Deserialize, Serialize};

use super::value::{Row, unexpected};
use super::{Session, Store, patiently};
use crate::service::Error;

/// How far a request's time may be from the database's.
pub(crate) const MAX_CLOCK_SKEW: Duration = Duration::from_secs(300);

/// Keys are stored in parts, so that no driver holds a second copy of a whole one.
const PART_LEN: usize = 1 << 20;

const COLUMNS: &str = "id, tenant, fingerprint, key_status, enrolled_at, revoked";

/// One client, as the database and backups hold it. Backups leave evaluation keys out.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ClientRow {
    pub(crate) id: ClientId,
    pub(crate) tenant: Tenant,
    #[serde(with = "hex")]
    pub(crate) fingerprint: [u8; 32],
    #[serde(skip)]
    pub(crate) key_status: KeyStatus,
    pub(crate) enrolled_at: i64,
    pub(crate) revoked: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum KeyStatus {
    #[default]
    Missing = 0,
    Unproved = 1,
    Proved = 2,
}

/// The store's verdict on a request whose signature holds.
pub(crate) enum Admission {
    Admitted(ClientRow),
    Stale { seconds_ahead: i64 },
    BeforeRestoration { seconds: u64 },
    Replayed,
    Unknown,
    Revoked,
}

impl Store {
    /// Admits a client's request once. An `enrolment` first spends its invitation on a new client.
    pub(crate) async fn admit(
        self: &Arc<Self>,
        credentials: &Credentials,
        enrolment: Option<&Enrolment>,
    ) -> Result<Admission, Error> {
        let id = credentials.client;
        let _place = patiently(async { Ok(self.admissions.acquire().await) }).await?;
        let mut session = self.session().await?;
        let now = session.now().await?;
        let seconds_ahead = i64::try_from(credentials.time).unwrap_or(i64::MAX) - now / 1000;
        if seconds_ahead.unsigned_abs() > MAX_CLOCK_SKEW.as_secs() {
            return Ok(Admission::Stale { seconds_ahead });
        }
        // The nonces from before a restoration are lost. Any allowance for a slow clock would let
        // in as many seconds of replays, so such a client waits instead.
        let restored_at = session.number("SELECT MAX(restored_at) FROM server", &[]).await?;
        let seconds = (restored_at.unsigned_abs() / 1000).saturating_sub(credentials.time);
        if seconds > 0 {
            return Ok(Admission::BeforeRestoration { seconds });
        }
        let mut client = session.client(id).await?;
        let mut locked = false;
        // Only the holder of a live invitation gets as far as a lock.
        if let (None, Some(enrolment)) = (&client, enrolment) {
            let sql = "SELECT COUNT(*) FROM invitations WHERE public_key = $1 AND expires_at > $2";
            locked = session.number(sql, &[(&enrolment.invitation).into(), now.into()]).await? > 0;
            if locked {
                session.begin(b"invitations").await?;
                client = match session.client(id).await? {
                    None => session.spend_invitation(id, enrolment, now).await?,
                    known => known,
                };
            }
        }
        let Some(client) = client else { return Ok(Admission::Unknown) };
        if client.revoked {
            return Ok(Admission::Revoked);
        }
        // Two skews cover a request dated ahead. The third is for a clock that is set back.
        let expires_at = now + 3 * MAX_CLOCK_SKEW.as_millis() as i64;
        let sql = "INSERT INTO nonces (client, nonce, expires_at) VALUES ($1, $2, $3)
                   ON CONFLICT DO NOTHING RETURNING expires_at";
        let values = [id.as_bytes().into(), (&credentials.nonce).into(), expires_at.into()];
        if session.query(sql, &values).await?.is_empty() {
            return Ok(Admission::Replayed);
        }
        if locked {
            session.commit().await?;
        }
        Ok(Admission::Admitted(client))
    }

    /// Stores the whole key or none of it. False if the client was revoked meanwhile.
    pub(crate) async fn put_evaluation_key(
        self: &Arc<Self>,
        id: ClientId,
        key: &[u8],
        status: KeyStatus,
    ) -> Result<bool, Error> {
        let mut session = self.begin(id.as_bytes()).await?;
        let sql = "UPDATE clients SET key_status = $2 WHERE id = $1 AND revoked = 0 RETURNING id";
        if session.query(sql, &[id.as_bytes().into(), (status as i64).into()]).await?.is_empty() {
            return Ok(false);
        }
        session.delete_evaluation_key(id).await?;
        for (part, bytes) in (0_i64..).zip(key.chunks(PART_LEN)) {
            let sql = "INSERT INTO evaluation_key_parts (client, part, bytes) VALUES ($1, $2, $3)";
            session.query(sql, &[id.as_bytes().into(), part.into(), bytes.into()]).await?;
        }
        session.commit().await.map(|()| true)
    }

    pub(crate) async fn evaluation_key(self: &Arc<Self>, id: ClientId) -> Result<Vec<u8>, Error> {
        let mut session = self.begin(id.as_bytes()).await?;
        let sql = "SELECT COUNT(*) FROM evaluation_key_parts WHERE client = $1";
        let parts = session.number(sql, &[id.as_bytes().into()]).await?;
        let mut key = Vec::with_capacity(parts as usize * PART_LEN);
        for part in 0..parts {
            let sql = "SELECT bytes FROM evaluation_key_parts WHERE client = $1 AND part = $2";
            for row in session.query(sql, &[id.as_bytes().into(), part.into()]).await? {
                key.extend_from_slice(row.bytes(0)?);
            }
        }
        session.commit().await.map(|()| key)
    }

    /// Revokes a client for good, and frees its key's space.
    pub(crate) async fn revoke(self: &Arc<Self>, id: ClientId) -> Result<(), Error> {
        let mut session = self.begin(id.as_bytes()).await?;
        let sql = "UPDATE clients SET revoked = 1, key_status = 0 WHERE id = $1";
        session.query(sql, &[id.as_bytes().into()]).await?;
        session.delete_evaluation_key(id).await?;
        session.commit().await
    }
}

impl Session {
    /// From here on, requests dated before this moment are refused.
    pub(crate) async fn mark_restored(&mut self) -> Result<(), Error> {
        let now = self.now().await?;
        self.query("UPDATE server SET restored_at = $1", &[now.into()]).await.map(drop)
    }

    pub(crate) async fn insert_invitation(
        &mut self,
        public_key: &[u8; 32],
        tenant: &Tenant,
        valid_for: Duration,
    ) -> Result<(), Error> {
        let valid_for = i64::try_from(valid_for.as_millis()).unwrap_or(i64::MAX);
        let expires_at = self.now().await?.saturating_add(valid_for);
        let sql = "INSERT INTO invitations (public_key, tenant, expires_at) VALUES ($1, $2, $3)";
        let values = [public_key.into(), tenant.as_str().into(), expires_at.into()];
        self.query(sql, &values).await.map(drop)
    }

    /// Deletes a tenant's unused invitations, and counts them.
    pub(crate) async fn delete_invitations(&mut self, tenant: &Tenant) -> Result<usize, Error> {
        let sql = "DELETE FROM invitations WHERE tenant = $1 RETURNING tenant";
        Ok(self.query(sql, &[tenant.as_str().into()]).await?.len())
    }

    pub(crate) async fn clients(&mut self) -> Result<Vec<ClientRow>, Error> {
        let sql = format!("SELECT {COLUMNS} FROM clients ORDER BY enrolled_at, id");
        self.query(&sql, &[]).await?.iter().map(read_client).collect()
    }

    pub(crate) async fn tenants(&mut self) -> Result<Vec<Tenant>, Error> {
        let sql = "SELECT tenant FROM clients UNION SELECT tenant FROM invitations ORDER BY tenant";
        self.query(sql, &[]).await?.iter().map(|row| row.text(0)).collect()
    }

    pub(crate) async fn insert_client(&mut self, row: &ClientRow) -> Result<(), Error> {
        let sql = format!("INSERT INTO clients ({COLUMNS}) VALUES ($1, $2, $3, $4, $5, $6)");
        let values = [
            row.id.as_bytes().into(),
            row.tenant.as_str().into(),
            (&row.fingerprint).into(),
            (row.key_status as i64).into(),
            row.enrolled_at.into(),
            i64::from(row.revoked).into(),
        ];
        self.query(&sql, &values).await.map(drop)
    }

    pub(super) async fn client(&mut self, id: ClientId) -> Result<Option<ClientRow>, Error> {
        let sql = format!("SELECT {COLUMNS} FROM clients WHERE id = $1");
        self.query(&sql, &[id.as_bytes().into()]).await?.first().map(read_client).transpose()
    }

    async fn spend_invitation(
        &mut self,
        id: ClientId,
        enrolment: &Enrolment,
        now: i64,
    ) -> Result<Option<ClientRow>, Error> {
        let sql = "DELETE FROM invitations WHERE public_key = $1 AND expires_at > $2
                   RETURNING tenant";
        let spent = self.query(sql, &[(&enrolment.invitation).into(), now.into()]).await?;
        let Some(invitation) = spent.first() else { return Ok(None) };
        let client = ClientRow {
            id,
            tenant: invitation.text(0)?,
            fingerprint: enrolment.fingerprint,
            key_status: KeyStatus::Missing,
            enrolled_at: now,
            revoked: false,
        };
        self.insert_client(&client).await.map(|()| Some(client))
    }

    async fn delete_evaluation_key(&mut self, id: ClientId) -> Result<(), Error> {
        let sql = "DELETE FROM evaluation_key_parts WHERE client = $1";
        self.query(sql, &[id.as_bytes().into()]).await.map(drop)
    }
}

fn read_client(row: &Row) -> Result<ClientRow, Error> {
    Ok(ClientRow {
        id: row.bytes::<[u8; 32]>(0)?.into(),
        tenant: row.text(1)?,
        fingerprint: row.bytes(2)?,
        key_status: match row.int::<i64>(3)? {
            0 => KeyStatus::Missing,
            1 => KeyStatus::Unproved,
            2 => KeyStatus::Proved,
            _ => return Err(unexpected()),
        },
        enrolled_at: row.int(4)?,
        revoked: row.int::<i64>(5)? != 0,
    })
}
