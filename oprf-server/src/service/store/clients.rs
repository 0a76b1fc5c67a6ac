//! Clients.

use std::sync::Arc;
use std::time::Duration;

use oprf_core::Suite;
use oprf_core::service::wire::SuiteChoice;
use oprf_core::service::{ClientId, Tenant};
use serde::{Deserialize, Serialize};

use super::sql::{Lock, Sql, sql};
use super::value::{FromRow, Row, unexpected};
use super::{Session, Store};
use crate::service::keys::secrets::{Mac, RootSecret};
use crate::service::{ClientName, Error, Rate};

pub(super) const COLUMNS: &str = "id, tenant, fingerprint, key_status, enrolled_at, revoked, suite,
    rate_count, rate_period, name, used_at, mac";

/// This erases the MAC too, so the row stays refused even if someone clears the flag.
pub(super) const REVOKE: &str = "UPDATE clients SET revoked = 1, key_status = 0, mac = ''";

/// One client, as the database and backups hold it. Backups leave evaluation keys out.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ClientRow {
    pub(crate) id: ClientId,
    pub(crate) tenant: Tenant,
    /// Zero in a suite that has no key.
    #[serde(with = "hex")]
    pub(crate) fingerprint: [u8; 32],
    #[serde(skip)]
    pub(crate) key_status: KeyStatus,
    pub(crate) enrolled_at: i64,
    pub(crate) revoked: bool,
    #[serde(default = "first_suite")]
    pub(crate) suite: Suite,
    /// Its own rate, in place of the server's.
    #[serde(default)]
    pub(crate) rate: Option<Rate>,
    #[serde(default)]
    pub(crate) name: Option<ClientName>,
    #[serde(default)]
    pub(crate) used_at: i64,
    /// Whether its MAC verified when it was read.
    #[serde(skip)]
    pub(crate) is_authentic: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum KeyStatus {
    #[default]
    Missing = 0,
    Unproved = 1,
    Proved = 2,
}

/// [`COLUMNS`] as they were read: a client, and its MAC.
pub(super) type StoredClient = (ClientRow, Result<Vec<u8>, Error>);

impl FromRow for ClientRow {
    fn from_row(row: &mut Row) -> Result<Self, Error> {
        Ok(Self {
            id: row.read()?,
            tenant: row.read()?,
            fingerprint: row.read()?,
            key_status: match row.read::<i64>()? {
                0 => KeyStatus::Missing,
                1 => KeyStatus::Unproved,
                2 => KeyStatus::Proved,
                _ => return Err(unexpected()),
            },
            enrolled_at: row.read()?,
            revoked: row.read()?,
            suite: match row.read::<i64>()? {
                1 => Suite::Tfhe,
                2 => Suite::Linear,
                _ => return Err(unexpected()),
            },
            rate: row.read()?,
            name: row.read()?,
            used_at: row.read()?,
            is_authentic: false,
        })
    }
}

impl ClientRow {
    pub(super) fn checked((client, mac): StoredClient, root: &RootSecret) -> Self {
        Self { is_authentic: mac.is_ok_and(|mac| client.mac(root).matches(&mac)), ..client }
    }

    pub(crate) fn is_served(&self) -> bool {
        self.is_authentic && !self.revoked
    }

    /// The values of [`COLUMNS`], with a fresh MAC.
    pub(super) fn values(&self, root: &RootSecret) -> [Sql; 12] {
        let [key_status, enrolled_at, revoked, suite, count, period] =
            self.numbers().map(Sql::from);
        [
            self.id.into(),
            self.tenant.clone().into(),
            self.fingerprint.into(),
            key_status,
            enrolled_at,
            revoked,
            suite,
            count,
            period,
            name_text(&self.name).into(),
            self.used_at.into(),
            self.mac(root).0.into(),
        ]
    }

    fn mac(&self, root: &RootSecret) -> Mac {
        let tenant = self.tenant.as_str().as_bytes();
        let name = name_text(&self.name);
        let numbers = self.numbers().map(i64::to_be_bytes);
        let fields = [
            self.id.as_bytes(),
            tenant,
            name.as_bytes(),
            &self.fingerprint,
            numbers.as_flattened(),
        ];
        root.mac("clients", &fields)
    }

    fn numbers(&self) -> [i64; 6] {
        let suite = match self.suite {
            Suite::Tfhe => 1,
            Suite::Linear => 2,
        };
        let [count, period] = rate_numbers(self.rate);
        [self.key_status as i64, self.enrolled_at, self.revoked.into(), suite, count, period]
    }
}

impl Store {
    /// Gives a client this suite and key. If either changes, its stored evaluation key is deleted.
    pub(crate) async fn set_suite(
        self: &Arc<Self>,
        id: ClientId,
        choice: SuiteChoice,
    ) -> Result<(), Error> {
        let change = |client: &mut ClientRow| {
            if client.suite != choice.suite() || client.fingerprint != choice.fingerprint_field() {
                client.suite = choice.suite();
                client.fingerprint = choice.fingerprint_field();
                client.key_status = KeyStatus::Missing;
            }
        };
        self.change_client(id, change).await.map(drop)
    }

    /// Changes a client, and frees its key if that then counts as missing. False if it is not served.
    pub(crate) async fn change_client(
        self: &Arc<Self>,
        id: ClientId,
        change: impl FnOnce(&mut ClientRow),
    ) -> Result<bool, Error> {
        let mut session = self.begin(&[lock(id)]).await?;
        let Some(mut client) = session.served_client(id).await? else { return Ok(false) };
        change(&mut client);
        let is_changed = session.update_client(&client).await?;
        if client.key_status == KeyStatus::Missing {
            session.execute(free_key(id)).await?;
        }
        session.commit().await.map(|()| is_changed)
    }

    /// Revokes a client for good, and frees its key's space.
    pub(crate) async fn revoke(self: &Arc<Self>, id: ClientId) -> Result<(), Error> {
        let revoke = sql!(REVOKE " WHERE id = " id);
        self.write(&[lock(id)], [revoke, free_key(id)]).await.map(drop)
    }
}

impl Session {
    /// None if it is revoked, or not as the server wrote it.
    pub(crate) async fn served_client(&mut self, id: ClientId) -> Result<Option<ClientRow>, Error> {
        let query = sql!("SELECT " COLUMNS " FROM clients WHERE id = " id);
        let stored: Option<StoredClient> = self.optional(query).await?;
        let client = stored.map(|stored| ClientRow::checked(stored, &self.store.root));
        Ok(client.filter(|client| client.id == id && client.is_served()))
    }

    /// A row that cannot be read grants nothing, and must not keep the others from a list or a backup.
    pub(crate) async fn clients(&mut self) -> Result<Vec<ClientRow>, Error> {
        let query = sql!("SELECT " COLUMNS " FROM clients ORDER BY enrolled_at, id");
        let rows: Vec<Result<StoredClient, _>> = self.rows(query).await?;
        Ok(rows
            .into_iter()
            .flatten()
            .map(|row| ClientRow::checked(row, &self.store.root))
            .collect())
    }

    pub(crate) async fn tenants(&mut self) -> Result<Vec<Tenant>, Error> {
        let query = "SELECT tenant FROM clients UNION SELECT tenant FROM invitations ORDER BY 1";
        Ok(self.rows::<Result<Tenant, _>>(query).await?.into_iter().flatten().collect())
    }

    /// Adds clients, and vouches for them.
    pub(crate) async fn insert_clients(&mut self, clients: &[ClientRow]) -> Result<(), Error> {
        for clients in clients.chunks(256) {
            let rows = Sql::values(clients.iter().map(|client| client.values(&self.store.root)));
            self.execute(sql!("INSERT INTO clients (" COLUMNS ") " rows)).await?;
        }
        Ok(())
    }

    /// Writes what can change of a client, and vouches for it. False if a rekey has revoked it.
    pub(super) async fn update_client(&mut self, client: &ClientRow) -> Result<bool, Error> {
        let [id, _, fingerprint, status, _, _, suite, count, period, name, _, mac] =
            client.values(&self.store.root);
        let changes = Sql::Joined(", ", vec![fingerprint, status, suite, count, period, name, mac]);
        let update = sql!(
            "UPDATE clients SET (fingerprint, key_status, suite, rate_count, rate_period, name, mac)
             = (" changes ") WHERE id = " id " AND revoked = 0 RETURNING id"
        );
        Ok(self.optional::<ClientId>(update).await?.is_some())
    }
}

pub(super) fn lock(id: ClientId) -> Lock {
    Lock::named(id.as_bytes())
}

pub(super) fn free_key(id: ClientId) -> Sql {
    sql!("DELETE FROM evaluation_key_parts WHERE client = " id)
}

pub(super) fn rate_numbers(rate: Option<Rate>) -> [i64; 2] {
    rate.map_or([0; 2], |rate| [rate.count(), rate.period_ms()])
}

/// The two columns of [`rate_numbers`].
impl FromRow for Option<Rate> {
    fn from_row(row: &mut Row) -> Result<Self, Error> {
        let (count, period): (u32, i64) = row.read()?;
        let period = Duration::from_millis(period.try_into().map_err(|_| unexpected())?);
        (count > 0).then(|| Rate::new(count, period).map_err(|_| unexpected())).transpose()
    }
}

pub(super) fn name_text(name: &Option<ClientName>) -> String {
    name.as_ref().map_or("", ClientName::as_str).into()
}

/// Text that is no name counts as none, and the row's MAC decides whether that is right.
impl FromRow for Option<ClientName> {
    fn from_row(row: &mut Row) -> Result<Self, Error> {
        Ok(row.read::<String>()?.parse().ok())
    }
}

/// A backup of version 1 names no suite.
fn first_suite() -> Suite {
    Suite::Tfhe
}
