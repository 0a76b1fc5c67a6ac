//! One borrowed connection, and its transaction.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use deadpool::managed::{Object, PoolError};
use tokio::sync::OwnedSemaphorePermit;

use super::pool::{Connection, Location};
use super::sql::{Dialect, Lock, NOW, Sql, sql};
use super::value::{Effect, FromRow, unexpected};
use super::{PATIENCE, Store, within};
use crate::service::Error;

/// A connection on loan from the pool. Dropping it undoes what was not committed.
pub(crate) struct Session {
    pub(super) store: Arc<Store>,
    pub(super) patience: Duration,
    /// `None` only while the session is dropped.
    connection: Option<Object<Location>>,
    /// Whether a statement is running, has failed, or was abandoned.
    is_unfinished: bool,
    in_transaction: bool,
    writer: Option<OwnedSemaphorePermit>,
}

/// The pool takes a connection back as it is, and would lend it with its work still open. So such a
/// one is taken out of the pool and closed, which makes the database roll back.
impl Drop for Session {
    fn drop(&mut self) {
        if self.is_unfinished || self.in_transaction {
            drop(self.connection.take().map(Object::take));
        }
    }
}

impl Store {
    /// A connection for reading.
    pub(crate) async fn session(self: &Arc<Self>) -> Result<Session, Error> {
        let get = async {
            self.pool.get().await.map_err(|error| match error {
                PoolError::Backend(error) => error,
                other => Error::database(other.to_string()),
            })
        };
        Ok(Session {
            store: self.clone(),
            patience: PATIENCE,
            // Boxed, or every caller's future would have room for a TLS handshake.
            connection: Some(Box::pin(within(self.pool.manager().patience(), get)).await?),
            is_unfinished: false,
            in_transaction: false,
            writer: None,
        })
    }

    pub(super) async fn writing_session(self: &Arc<Self>) -> Result<Session, Error> {
        within(self.pool.manager().patience(), async {
            let writer = self.writers.clone().acquire_owned().await.expect("never closed");
            let mut session = self.session().await?;
            session.writer = Some(writer);
            Ok(session)
        })
        .await
    }

    /// Begins a transaction under `locks`, which SQLite's one writer does not need.
    pub(super) async fn begin(self: &Arc<Self>, locks: &[Lock]) -> Result<Session, Error> {
        let begin = async |connection: &Connection| match connection {
            Connection::Sqlite(sqlite) => sqlite.query("BEGIN IMMEDIATE".into()).await.map(drop),
            Connection::Postgres(postgres) => postgres.begin(locks).await,
        };
        let mut session = self.writing_session().await?;
        session.in_transaction = true;
        session.using(begin).await.map(|()| session)
    }

    /// Commits `statements` durably under `locks`, in one round trip, and gives the effect of
    /// each. `None` if one of them broke a constraint, and so none had any effect.
    pub(super) async fn try_write(
        self: &Arc<Self>,
        locks: &[Lock],
        statements: Vec<Sql>,
    ) -> Result<Option<Vec<Effect>>, Error> {
        let write = async |connection: &Connection| match connection {
            Connection::Sqlite(sqlite) => sqlite.write(statements).await,
            Connection::Postgres(postgres) => postgres.write(locks, statements).await,
        };
        let outcome = self.writing_session().await?.using(write).await;
        outcome.inspect_err(|_| self.has_failed_write.store(true, Relaxed))
    }

    /// The same for statements that cannot break a constraint. It counts the rows that each changed.
    pub(super) async fn write<const N: usize>(
        self: &Arc<Self>,
        locks: &[Lock],
        statements: [Sql; N],
    ) -> Result<[u64; N], Error> {
        let effects = self.try_write(locks, statements.into()).await?;
        let effects: Option<[Effect; N]> = effects.and_then(|effects| effects.try_into().ok());
        Ok(effects.ok_or_else(unexpected)?.map(|effect| effect.rows))
    }
}

impl Session {
    pub(super) async fn rows<T: FromRow>(&mut self, sql: impl Into<Sql>) -> Result<Vec<T>, Error> {
        let query = sql.into();
        let run = async |connection: &Connection| match connection {
            Connection::Sqlite(sqlite) => sqlite.query(query).await,
            Connection::Postgres(postgres) => postgres.query(query).await,
        };
        self.using(run).await?.into_iter().map(|mut row| row.read()).collect()
    }

    /// For a query that yields at most one row.
    pub(super) async fn optional<T: FromRow>(
        &mut self,
        sql: impl Into<Sql>,
    ) -> Result<Option<T>, Error> {
        Ok(self.rows(sql).await?.into_iter().next())
    }

    /// For a query that yields exactly one row.
    pub(super) async fn one<T: FromRow>(&mut self, sql: impl Into<Sql>) -> Result<T, Error> {
        self.optional(sql).await?.ok_or_else(unexpected)
    }

    pub(super) async fn execute(&mut self, statement: impl Into<Sql>) -> Result<(), Error> {
        self.rows::<()>(statement).await.map(drop)
    }

    /// Milliseconds since 1970 by the database's clock, on which all replicas agree.
    pub(crate) async fn now(&mut self) -> Result<i64, Error> {
        self.one(sql!("SELECT " NOW)).await
    }

    /// For a transaction whose statements take as long as their tables are large.
    pub(super) async fn wait_without_limit(&mut self) -> Result<(), Error> {
        self.patience = Duration::MAX;
        match self.dialect() {
            Dialect::Sqlite => Ok(()),
            Dialect::Postgres => self.execute("SET LOCAL statement_timeout = 0").await,
        }
    }

    pub(super) fn dialect(&self) -> Dialect {
        match self.store.pool.manager() {
            Location::Sqlite(_) => Dialect::Sqlite,
            Location::Postgres(_) => Dialect::Postgres,
        }
    }

    pub(crate) async fn commit(mut self) -> Result<(), Error> {
        self.execute("COMMIT").await?;
        self.in_transaction = false;
        Ok(())
    }

    async fn using<T>(
        &mut self,
        work: impl AsyncFnOnce(&Connection) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let lost = || Error::database("the connection to the database was lost");
        let connection =
            self.connection.as_ref().filter(|_| !self.is_unfinished).ok_or_else(lost)?;
        self.is_unfinished = true;
        let outcome = within(self.patience, work(connection)).await;
        let value = outcome.inspect_err(|_| self.store.close_idle())?;
        self.is_unfinished = false;
        Ok(value)
    }
}
