//! Clients.

use std::sync::Arc;
use std::time::Duration;

use oprf_core::Suite;
use oprf_core::service::{ClientId, Tenant};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::sql::{Lock, Statement};
use super::value::{SqlRow, SqlValue, unexpected};
use super::{Session, Store};
use crate::service::keys::secrets::{Mac, RootSecret};
use crate::service::{ClientName, Error, Rate};

pub(super) const COLUMNS: &str = "id, tenant, fingerprint, key_status, enrolled_at, revoked, suite,
    rate_count, rate_period, name, used_at, mac";

/// This erases the MAC too, so the row stays refused even if someone clears the flag.
pub(super) const REVOKE: &str = "UPDATE clients SET revoked = 1, key_status = 0, mac = ''";

/// The suites by their numbers in the store, from 1.
const SUITES: [Suite; 2] = [Suite::Tfhe, Suite::Linear];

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
    #[serde(default, serialize_with = "write_rate", deserialize_with = "read_rate")]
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

impl ClientRow {
    pub(crate) fn is_served(&self) -> bool {
        self.is_authentic && !self.revoked
    }

    /// Reads [`COLUMNS`], which begin at column `at`.
    pub(super) fn read(row: &SqlRow, at: usize, root: &RootSecret) -> Result<Self, Error> {
        let client = Self {
            id: row.bytes::<[u8; 32]>(at)?.into(),
            tenant: row.text(at + 1)?,
            fingerprint: row.bytes(at + 2)?,
            key_status: match row.int::<i64>(at + 3)? {
                0 => KeyStatus::Missing,
                1 => KeyStatus::Unproved,
                2 => KeyStatus::Proved,
                _ => return Err(unexpected()),
            },
            enrolled_at: row.int(at + 4)?,
            revoked: row.int::<i64>(at + 5)? != 0,
            suite: *SUITES.get(row.int::<usize>(at + 6)?.wrapping_sub(1)).ok_or_else(unexpected)?,
            rate: read_rate_numbers(row, at + 7)?,
            name: read_name(row, at + 9)?,
            used_at: row.int(at + 10)?,
            is_authentic: false,
        };
        let is_authentic = client.mac(root).matches(row.bytes(at + 11).unwrap_or_default());
        Ok(Self { is_authentic, ..client })
    }

    /// The values of [`COLUMNS`], with a fresh MAC.
    pub(super) fn values(&self, root: &RootSecret) -> [SqlValue; 12] {
        let [key_status, enrolled_at, revoked, suite, count, period] =
            self.numbers().map(SqlValue::Int);
        [
            self.id.as_bytes().into(),
            self.tenant.as_str().into(),
            (&self.fingerprint).into(),
            key_status,
            enrolled_at,
            revoked,
            suite,
            count,
            period,
            name_text(&self.name).into(),
            self.used_at.into(),
            (&self.mac(root).0).into(),
        ]
    }

    fn mac(&self, root: &RootSecret) -> Mac {
        let (tenant, name) = (self.tenant.as_str().as_bytes(), name_text(&self.name).as_bytes());
        let numbers = self.numbers().map(i64::to_be_bytes);
        let fields = [self.id.as_bytes(), tenant, name, &self.fingerprint, numbers.as_flattened()];
        root.mac("clients", &fields)
    }

    fn numbers(&self) -> [i64; 6] {
        let suite = SUITES.iter().position(|&suite| suite == self.suite).expect("all are listed");
        let [count, period] = rate_numbers(self.rate);
        [
            self.key_status as i64,
            self.enrolled_at,
            self.revoked.into(),
            suite as i64 + 1,
            count,
            period,
        ]
    }
}

impl Store {
    /// Gives a client this suite and fingerprint. If either changes, its stored evaluation key is
    /// deleted.
    pub(crate) async fn set_suite(
        self: &Arc<Self>,
        id: ClientId,
        suite: Suite,
        fingerprint: &[u8; 32],
    ) -> Result<(), Error> {
        let change = |client: &mut ClientRow| {
            if (client.suite, &client.fingerprint) != (suite, fingerprint) {
                (client.suite, client.fingerprint) = (suite, *fingerprint);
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
            session.run(free_key(id)).await?;
        }
        session.commit().await.map(|()| is_changed)
    }

    /// Revokes a client for good, and frees its key's space.
    pub(crate) async fn revoke(self: &Arc<Self>, id: ClientId) -> Result<(), Error> {
        let revoke = Statement::new(format!("{REVOKE} WHERE id = $1"), [id.as_bytes().into()]);
        self.write(&[lock(id)], [revoke, free_key(id)]).await.map(drop)
    }
}

impl Session {
    /// None if it is revoked, or not as the server wrote it.
    pub(crate) async fn served_client(&mut self, id: ClientId) -> Result<Option<ClientRow>, Error> {
        let sql = format!("SELECT {COLUMNS} FROM clients WHERE id = $1");
        let rows = self.query(&sql, &[id.as_bytes().into()]).await?;
        let client =
            rows.first().map(|row| ClientRow::read(row, 0, &self.store.root)).transpose()?;
        Ok(client.filter(|client| client.id == id && client.is_served()))
    }

    /// A row that cannot be read grants nothing, and must not keep the others from a list or a backup.
    pub(crate) async fn clients(&mut self) -> Result<Vec<ClientRow>, Error> {
        let sql = format!("SELECT {COLUMNS} FROM clients ORDER BY enrolled_at, id");
        let rows = self.query(&sql, &[]).await?;
        Ok(rows.iter().filter_map(|row| ClientRow::read(row, 0, &self.store.root).ok()).collect())
    }

    pub(crate) async fn tenants(&mut self) -> Result<Vec<Tenant>, Error> {
        let sql = "SELECT tenant FROM clients UNION SELECT tenant FROM invitations ORDER BY tenant";
        Ok(self.query(sql, &[]).await?.iter().filter_map(|row| row.text(0).ok()).collect())
    }

    /// Adds clients, and vouches for them.
    pub(crate) async fn insert_clients(&mut self, clients: &[ClientRow]) -> Result<(), Error> {
        for clients in clients.chunks(256) {
            let sql = format!("INSERT INTO clients ({COLUMNS}) VALUES ...");
            let rows = clients.iter().map(|client| client.values(&self.store.root));
            self.run(Statement::new(sql, []).with_rows(rows)).await?;
        }
        Ok(())
    }

    /// Writes what can change of a client, and vouches for it. False if a rekey has revoked it.
    pub(super) async fn update_client(&mut self, client: &ClientRow) -> Result<bool, Error> {
        let sql =
            "UPDATE clients SET fingerprint = $2, key_status = $3, suite = $4, rate_count = $5,
                       rate_period = $6, name = $7, mac = $8
                   WHERE id = $1 AND revoked = 0 RETURNING id";
        let [id, _, fingerprint, status, _, _, suite, count, period, name, _, mac] =
            client.values(&self.store.root);
        let values = [id, fingerprint, status, suite, count, period, name, mac];
        Ok(!self.query(sql, &values).await?.is_empty())
    }
}

pub(super) fn lock(id: ClientId) -> Lock {
    Lock::named(id.as_bytes())
}

pub(super) fn free_key(id: ClientId) -> Statement {
    Statement::new("DELETE FROM evaluation_key_parts WHERE client = $1", [id.as_bytes().into()])
}

pub(super) fn rate_numbers(rate: Option<Rate>) -> [i64; 2] {
    rate.map_or([0; 2], |rate| [rate.count(), rate.period_ms()])
}

pub(super) fn read_rate_numbers(row: &SqlRow, at: usize) -> Result<Option<Rate>, Error> {
    match (row.int(at)?, Duration::from_millis(row.int(at + 1)?)) {
        (0, _) => Ok(None),
        (count, period) => Rate::new(count, period).map(Some).map_err(|_| unexpected()),
    }
}

pub(super) fn name_text(name: &Option<ClientName>) -> &str {
    name.as_ref().map_or("", ClientName::as_str)
}

pub(super) fn read_name(row: &SqlRow, at: usize) -> Result<Option<ClientName>, Error> {
    Ok(row.text::<String>(at)?.parse().ok())
}

/// A backup of version 1 names no suite.
fn first_suite() -> Suite {
    Suite::Tfhe
}

fn write_rate<S: Serializer>(rate: &Option<Rate>, serializer: S) -> Result<S::Ok, S::Error> {
    rate.map(|rate| rate.to_string()).serialize(serializer)
}

fn read_rate<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Rate>, D::Error> {
    let text = Option::<String>::deserialize(deserializer)?;
    text.map(|text| text.parse().map_err(de::Error::custom)).transpose()
}
