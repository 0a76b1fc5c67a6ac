//! Invitations and clients.

use std::sync::Arc;
use std::time::Duration;

use oprf_core::Suite;
use oprf_core::service::wire::Enrolment;
use oprf_core::service::{ClientId, Tenant};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::statement::{Lock, Statement};
use super::value::{Row, Value, unexpected};
use super::{Session, Store, sweep};
use crate::service::{Error, Rate};

pub(super) const COLUMNS: &str =
    "id, tenant, fingerprint, key_status, enrolled_at, revoked, suite, rate_count, rate_period";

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
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum KeyStatus {
    #[default]
    Missing = 0,
    Unproved = 1,
    Proved = 2,
}

impl Store {
    pub(crate) async fn insert_invitation(
        self: &Arc<Self>,
        public_key: &[u8; 32],
        tenant: &Tenant,
        valid_for: Duration,
        rate: Option<Rate>,
    ) -> Result<(), Error> {
        let sql =
            "INSERT INTO invitations (public_key, tenant, expires_at, rate_count, rate_period)
                   VALUES ($1, $2, now_ms() + $3, $4, $5)";
        let valid_for = valid_for.as_millis().min(1 << 62) as i64;
        let [count, period] = rate_values(rate);
        let values = [public_key.into(), tenant.as_str().into(), valid_for.into(), count, period];
        self.write(&[], [Statement::new(sql, values)]).await.map(drop)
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

    /// Spends a live invitation on a new client. If either is not so, nothing changes.
    pub(crate) async fn enrol(
        self: &Arc<Self>,
        id: ClientId,
        enrolment: &Enrolment,
        suite: Suite,
    ) -> Result<(), Error> {
        let invitation = Value::from(&enrolment.invitation);
        let insert = format!(
            "INSERT INTO clients ({COLUMNS})
             SELECT $2, tenant, $3, 0, now_ms(), 0, $4, rate_count, rate_period FROM invitations
             WHERE public_key = $1 AND expires_at > now_ms()"
        );
        let (id, fingerprint) = (id.as_bytes().into(), (&enrolment.fingerprint).into());
        let statements = vec![
            Statement::new(insert, [invitation.clone(), id, fingerprint, suite_value(suite)]),
            Statement::new("DELETE FROM invitations WHERE public_key = $1", [invitation]),
        ];
        // The second lock keeps a cancellation from passing between the two statements.
        let locks = [Lock::named("invitations"), sweep::lock()].into();
        self.try_write(locks, statements).await.map(drop)
    }

    /// Gives a client this suite and key. Unless it had both, its stored key goes.
    pub(crate) async fn set_suite(
        self: &Arc<Self>,
        id: ClientId,
        suite: Suite,
        fingerprint: &[u8; 32],
    ) -> Result<(), Error> {
        let sql = "UPDATE clients SET suite = $2, fingerprint = $3, key_status = 0
                   WHERE id = $1 AND (suite <> $2 OR fingerprint <> $3)";
        let values = [id.as_bytes().into(), suite_value(suite), fingerprint.into()];
        self.change_client(id, Statement::new(sql, values)).await
    }

    /// False if there is no such client.
    pub(crate) async fn set_client_rate(
        self: &Arc<Self>,
        id: ClientId,
        rate: Option<Rate>,
    ) -> Result<bool, Error> {
        let sql = "UPDATE clients SET rate_count = $2, rate_period = $3 WHERE id = $1";
        let [count, period] = rate_values(rate);
        let statement = Statement::new(sql, [id.as_bytes().into(), count, period]);
        self.write(&[], [statement]).await.map(|[changed]| changed > 0)
    }

    /// Revokes a client for good, and frees its key's space.
    pub(crate) async fn revoke(self: &Arc<Self>, id: ClientId) -> Result<(), Error> {
        let sql = "UPDATE clients SET revoked = 1, key_status = 0 WHERE id = $1";
        self.change_client(id, Statement::new(sql, [id.as_bytes().into()])).await
    }
}

impl Session {
    pub(crate) async fn client(&mut self, id: ClientId) -> Result<ClientRow, Error> {
        let sql = format!("SELECT {COLUMNS} FROM clients WHERE id = $1");
        read_client(
            self.query(&sql, &[id.as_bytes().into()]).await?.first().ok_or_else(unexpected)?,
            0,
        )
    }

    pub(crate) async fn clients(&mut self) -> Result<Vec<ClientRow>, Error> {
        let sql = format!("SELECT {COLUMNS} FROM clients ORDER BY enrolled_at, id");
        self.query(&sql, &[]).await?.iter().map(|row| read_client(row, 0)).collect()
    }

    pub(crate) async fn tenants(&mut self) -> Result<Vec<Tenant>, Error> {
        let sql = "SELECT tenant FROM clients UNION SELECT tenant FROM invitations ORDER BY tenant";
        self.query(sql, &[]).await?.iter().map(|row| row.text(0)).collect()
    }

    pub(crate) async fn insert_clients(&mut self, clients: &[ClientRow]) -> Result<(), Error> {
        let values = |row: &ClientRow| {
            let [rate_count, rate_period] = rate_values(row.rate);
            [
                row.id.as_bytes().into(),
                row.tenant.as_str().into(),
                (&row.fingerprint).into(),
                (row.key_status as i64).into(),
                row.enrolled_at.into(),
                i64::from(row.revoked).into(),
                suite_value(row.suite),
                rate_count,
                rate_period,
            ]
        };
        for clients in clients.chunks(256) {
            let sql = format!("INSERT INTO clients ({COLUMNS}) VALUES ...");
            self.run(Statement::new(sql, []).with_rows(clients.iter().map(values))).await?;
        }
        Ok(())
    }
}

/// Reads [`COLUMNS`], which begin at column `at`.
pub(super) fn read_client(row: &Row, at: usize) -> Result<ClientRow, Error> {
    Ok(ClientRow {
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
        rate: match (row.int(at + 7)?, Duration::from_millis(row.int(at + 8)?)) {
            (0, _) => None,
            (count, period) => Some(Rate::new(count, period).map_err(|_| unexpected())?),
        },
    })
}

fn suite_value(suite: Suite) -> Value {
    (1_i64..)
        .zip(SUITES)
        .find(|&(_, other)| other == suite)
        .expect("every suite is listed")
        .0
        .into()
}

fn rate_values(rate: Option<Rate>) -> [Value; 2] {
    rate.map_or([0; 2], |rate| [rate.count(), rate.period_ms()]).map(Into::into)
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
