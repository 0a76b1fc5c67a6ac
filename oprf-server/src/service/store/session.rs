//! One borrowed connection, and its transaction.

use std::sync::Arc;

use oprf_core::service::wire::body_hash;
use tokio::sync::OwnedSemaphorePermit;

use super::value::{Row, Value, unexpected};
use super::{Location, Store, patiently, postgres, sqlite};
use crate::service::Error;

pub(super) enum Connection {
    Sqlite(rusqlite::Connection),
    Postgres(postgres::Connection),
}

impl Connection {
    pub(super) fn is_open(&self) -> bool {
        match self {
            Self::Sqlite(_) => true,
            Self::Postgres(connection) => connection.is_open(),
        }
    }

    /// Takes `self`, so that a statement that fails or is abandoned closes its connection, and the
    /// database rolls back.
    async fn query(self, sql: &str, values: &[Value]) -> Result<(Self, Vec<Row>), Error> {
        match self {
            Self::Sqlite(connection) => {
                let (connection, rows) = sqlite::query(connection, sql, values).await?;
                Ok((Self::Sqlite(connection), rows))
            }
            Self::Postgres(connection) => {
                let rows = connection.query(sql, values).await?;
                Ok((Self::Postgres(connection), rows))
            }
        }
    }
}

/// A connection on loan from the pool. Dropping it undoes what was not committed.
pub(crate) struct Session {
    store: Arc<Store>,
    connection: Option<Connection>,
    place: Option<OwnedSemaphorePermit>,
    in_transaction: bool,
}

impl Session {
    pub(super) fn new(
        store: Arc<Store>,
        connection: Connection,
        place: OwnedSemaphorePermit,
    ) -> Self {
        Self { store, connection: Some(connection), place: Some(place), in_transaction: false }
    }

    /// Runs one statement, whose parameters are `$1`, `$2` and so on.
    pub(super) async fn query(&mut self, sql: &str, values: &[Value]) -> Result<Vec<Row>, Error> {
        let lost = || Error::database("the connection to the database was lost");
        let connection = self.connection.take().ok_or_else(lost)?;
        let outcome = patiently(connection.query(sql, values)).await;
        let (connection, rows) = outcome.inspect_err(|_| self.store.close_idle())?;
        self.connection = Some(connection);
        Ok(rows)
    }

    /// Runs a statement that yields exactly one number.
    pub(super) async fn number(&mut self, sql: &str, values: &[Value]) -> Result<i64, Error> {
        self.query(sql, values).await?.first().ok_or_else(unexpected)?.int(0)
    }

    /// Milliseconds since 1970 by the database's clock, on which all replicas agree.
    pub(crate) async fn now(&mut self) -> Result<i64, Error> {
        let sql = match self.store.location {
            Location::Sqlite(_) => "SELECT CAST(unixepoch('subsec') * 1000 AS BIGINT)",
            Location::Postgres(_) => {
                "SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)"
            }
        };
        self.number(sql, &[]).await
    }

    pub(super) async fn begin(&mut self, lock: &[u8]) -> Result<(), Error> {
        self.in_transaction = true;
        if matches!(self.store.location, Location::Sqlite(_)) {
            return self.query("BEGIN IMMEDIATE", &[]).await.map(drop);
        }
        // At this level each statement sees what the lock's last holder committed.
        self.query("BEGIN ISOLATION LEVEL READ COMMITTED", &[]).await?;
        let hash = body_hash(lock);
        let lock = i64::from_be_bytes(std::array::from_fn(|i| hash[i]));
        let sql = "SELECT COUNT(*) FROM pg_advisory_xact_lock($1)";
        self.query(sql, &[lock.into()]).await.map(drop)
    }

    pub(crate) async fn commit(mut self) -> Result<(), Error> {
        self.query("COMMIT", &[]).await?;
        self.in_transaction = false;
        Ok(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let Some(connection) = self.connection.take() else { return };
        if !self.in_transaction {
            self.store.put_idle(connection);
        } else if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let (store, place) = (self.store.clone(), self.place.take());
            runtime.spawn(async move {
                if let Ok((connection, _)) = patiently(connection.query("ROLLBACK", &[])).await {
                    store.put_idle(connection);
                }
                drop(place);
            });
        }
    }
}
