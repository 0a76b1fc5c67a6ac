//! One borrowed connection, and its transaction.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;

use super::sql::{Lock, Statement};
use super::value::{SqlRow, SqlValue, unexpected};
use super::{Location, PATIENCE, Store, patiently, postgres, sqlite, within};
use crate::service::Error;

/// Each method takes `self`, so that a statement that fails or is abandoned closes its connection,
/// and the database rolls back.
pub(super) enum Connection {
    Sqlite(sqlite::SqliteConnection),
    Postgres(postgres::PostgresConnection),
}

impl Connection {
    pub(super) fn is_open(&self) -> bool {
        match self {
            Self::Sqlite(_) => true,
            Self::Postgres(connection) => connection.is_open(),
        }
    }

    async fn query(self, statement: Statement) -> Result<(Self, Vec<SqlRow>), Error> {
        match self {
            Self::Sqlite(connection) => {
                let (connection, rows) = connection.query(statement).await?;
                Ok((Self::Sqlite(connection), rows))
            }
            Self::Postgres(ref connection) => {
                connection.query(statement).await.map(|rows| (self, rows))
            }
        }
    }

    async fn begin(self, locks: BTreeSet<Lock>) -> Result<(Self, ()), Error> {
        match &self {
            Self::Sqlite(_) => Ok((self.query(Statement::new("BEGIN IMMEDIATE", [])).await?.0, ())),
            Self::Postgres(connection) => connection.begin(locks).await.map(|()| (self, ())),
        }
    }

    async fn write(
        self,
        locks: BTreeSet<Lock>,
        statements: Vec<Statement>,
    ) -> Result<(Self, Option<Vec<u64>>), Error> {
        match self {
            Self::Sqlite(connection) => {
                let (connection, changed) = connection.write(statements).await?;
                Ok((Self::Sqlite(connection), changed))
            }
            Self::Postgres(ref connection) => {
                connection.write(locks, statements).await.map(|changed| (self, changed))
            }
        }
    }
}

/// A place in the pool, and perhaps one among its writers.
type Places = (OwnedSemaphorePermit, Option<OwnedSemaphorePermit>);

/// A connection on loan from the pool. Dropping it undoes what was not committed.
pub(crate) struct Session {
    pub(super) store: Arc<Store>,
    pub(super) patience: Duration,
    connection: Option<Connection>,
    places: Option<Places>,
    in_transaction: bool,
}

impl Session {
    pub(super) fn new(store: Arc<Store>, connection: Connection, places: Places) -> Self {
        let (connection, places) = (Some(connection), Some(places));
        Self { store, patience: PATIENCE, connection, places, in_transaction: false }
    }

    pub(super) async fn run(&mut self, statement: Statement) -> Result<Vec<SqlRow>, Error> {
        self.using(|connection| connection.query(statement)).await
    }

    pub(super) async fn query(
        &mut self,
        sql: &str,
        values: &[SqlValue],
    ) -> Result<Vec<SqlRow>, Error> {
        self.run(Statement::new(sql, values)).await
    }

    /// Runs a statement that yields exactly one number.
    pub(super) async fn number(&mut self, sql: &str, values: &[SqlValue]) -> Result<i64, Error> {
        self.query(sql, values).await?.first().ok_or_else(unexpected)?.int(0)
    }

    /// Milliseconds since 1970 by the database's clock, on which all replicas agree.
    pub(crate) async fn now(&mut self) -> Result<i64, Error> {
        self.number("SELECT now_ms()", &[]).await
    }

    /// For a transaction whose statements take as long as their tables are large.
    pub(super) async fn wait_without_limit(&mut self) -> Result<(), Error> {
        self.patience = Duration::MAX;
        if self.is_postgres() {
            self.query("SET LOCAL statement_timeout = 0", &[]).await?;
        }
        Ok(())
    }

    pub(super) fn is_postgres(&self) -> bool {
        matches!(self.store.location, Location::Postgres(_))
    }

    pub(super) async fn write(
        mut self,
        locks: BTreeSet<Lock>,
        statements: Vec<Statement>,
    ) -> Result<Option<Vec<u64>>, Error> {
        self.using(|connection| connection.write(locks, statements)).await
    }

    pub(super) async fn begin(&mut self, locks: BTreeSet<Lock>) -> Result<(), Error> {
        self.in_transaction = true;
        self.using(|connection| connection.begin(locks)).await
    }

    pub(crate) async fn commit(mut self) -> Result<(), Error> {
        self.query("COMMIT", &[]).await?;
        self.in_transaction = false;
        Ok(())
    }

    async fn using<T, F>(&mut self, work: impl FnOnce(Connection) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<(Connection, T), Error>>,
    {
        let lost = || Error::database("the connection to the database was lost");
        let outcome = within(self.patience, work(self.connection.take().ok_or_else(lost)?)).await;
        let (connection, value) = outcome.inspect_err(|_| self.store.close_idle())?;
        self.connection = Some(connection);
        Ok(value)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let Some(connection) = self.connection.take() else { return };
        if !self.in_transaction {
            self.store.put_idle(connection);
        } else if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let (store, places) = (self.store.clone(), self.places.take());
            runtime.spawn(async move {
                let rollback = connection.query(Statement::new("ROLLBACK", []));
                if let Ok((connection, _)) = patiently(rollback).await {
                    store.put_idle(connection);
                }
                drop(places);
            });
        }
    }
}
