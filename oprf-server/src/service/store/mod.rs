//! Everything that replicas share. One set of SQL statements serves SQLite and PostgreSQL.
//!
//! A write is either a [`Store::write`], which the database gets whole and finishes by itself, or
//! a [`Session`]'s transaction, which waits for this process between its statements. Only the first
//! kind touches a counter, so a replica that freezes holds up no other's logins.
//!
//! A row that grants trust carries a MAC under the root secret, and to *vouch* for a row is to
//! write that MAC. Whatever rewrites such a row checks the old MAC first, so that it does not vouch
//! for a row that someone else wrote. The exceptions are the operator's to ask for: the upgrade
//! that brings the first MACs, and retiring or reinstating a key, which repairs its row.

mod admission;
mod charges;
mod clients;
mod evaluation_keys;
mod group_commit;
mod invitations;
mod keys;
mod lifetime;
mod owner;
mod postgres;
mod rekey;
mod schema;
mod session;
mod sql;
mod sqlite;
mod sweep;
#[cfg(test)]
mod tests;
mod uses;
mod value;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use oprf_core::service::ServerIdentity;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub(crate) use self::admission::{Admitted, Nonce, Rejection};
pub(crate) use self::charges::{Charge, Denial, Limits};
pub(crate) use self::clients::{ClientRow, KeyStatus};
pub(crate) use self::invitations::Terms;
pub(crate) use self::keys::KeyRow;
pub(crate) use self::lifetime::LifetimeCount;
use self::session::Connection;
pub(crate) use self::session::Session;
use self::sql::{Lock, Statement};
pub(crate) use self::uses::Uses;
use self::value::SqlRow;
use super::Error;
use super::keys::secrets::RootSecret;

/// How long a connection or a statement may take.
const PATIENCE: Duration = Duration::from_secs(15);

/// A pool of connections. Each is opened when needed, so an outage ends by itself.
pub(crate) struct Store {
    location: Location,
    pub(crate) root: RootSecret,
    identity: ServerIdentity,
    idle: Mutex<Vec<Connection>>,
    places: Arc<Semaphore>,
    writers: Arc<Semaphore>,
    /// Anyone can make the server look up a caller, so those look-ups get half of the connections
    /// at most.
    admissions: Semaphore,
    waiting: Mutex<group_commit::Waiting>,
}

enum Location {
    Sqlite(Arc<std::path::Path>),
    Postgres(Box<postgres::PostgresTarget>),
}

impl Store {
    /// The store in a file that exists.
    pub(crate) fn sqlite(path: PathBuf, root: RootSecret) -> Arc<Self> {
        // SQLite has one writer, and our queue is fairer than its polling.
        Self::new(Location::Sqlite(path.into()), root, 4, 1)
    }

    pub(crate) fn postgres(url: &str, root: RootSecret) -> Result<Arc<Self>, Error> {
        Ok(Self::new(Location::Postgres(Box::new(postgres::PostgresTarget::new(url)?)), root, 8, 8))
    }

    fn new(location: Location, root: RootSecret, connections: usize, writers: usize) -> Arc<Self> {
        Arc::new(Self {
            location,
            identity: root.identity(),
            root,
            idle: Mutex::default(),
            places: Arc::new(Semaphore::new(connections)),
            writers: Arc::new(Semaphore::new(writers)),
            admissions: Semaphore::new(connections / 2),
            waiting: Mutex::default(),
        })
    }

    /// A connection for reading.
    pub(crate) async fn session(self: &Arc<Self>) -> Result<Session, Error> {
        patiently(self.lend(None)).await
    }

    async fn writing_session(self: &Arc<Self>) -> Result<Session, Error> {
        patiently(async {
            let writer = self.writers.clone().acquire_owned().await.expect("never closed");
            self.lend(Some(writer)).await
        })
        .await
    }

    async fn lend(
        self: &Arc<Self>,
        writer: Option<OwnedSemaphorePermit>,
    ) -> Result<Session, Error> {
        let place = self.places.clone().acquire_owned().await.expect("never closed");
        let connection = match (self.take_idle(), &self.location) {
            (Some(connection), _) => connection,
            (None, Location::Sqlite(path)) => Connection::Sqlite(sqlite::open(path.clone()).await?),
            (None, Location::Postgres(target)) => Connection::Postgres(target.connect().await?),
        };
        Ok(Session::new(self.clone(), connection, (place, writer)))
    }

    async fn read(self: &Arc<Self>, statement: Statement) -> Result<Vec<SqlRow>, Error> {
        self.session().await?.run(statement).await
    }

    /// Begins a transaction under `locks`.
    async fn begin(self: &Arc<Self>, locks: &[Lock]) -> Result<Session, Error> {
        let mut session = self.writing_session().await?;
        session.begin(locks.iter().copied().collect()).await?;
        Ok(session)
    }

    /// Commits `statements` durably under `locks`, in one round trip, and counts the rows that each
    /// changed. `None` if one of them broke a constraint, and so none had any effect.
    async fn try_write(
        self: &Arc<Self>,
        locks: BTreeSet<Lock>,
        statements: Vec<Statement>,
    ) -> Result<Option<Vec<u64>>, Error> {
        self.writing_session().await?.write(locks, statements).await
    }

    /// The same for statements that cannot break a constraint.
    async fn write<const N: usize>(
        self: &Arc<Self>,
        locks: &[Lock],
        statements: [Statement; N],
    ) -> Result<[u64; N], Error> {
        let changed = self.try_write(locks.iter().copied().collect(), statements.into()).await?;
        changed.and_then(|changed| changed.try_into().ok()).ok_or_else(value::unexpected)
    }

    fn take_idle(&self) -> Option<Connection> {
        let mut idle = self.idle.lock().expect("no panic under this lock");
        std::iter::from_fn(|| idle.pop()).find(Connection::is_open)
    }

    fn put_idle(&self, connection: Connection) {
        self.idle.lock().expect("no panic under this lock").push(connection);
    }

    /// After one connection has failed, the idle ones are unlikely to be alive.
    pub(crate) fn close_idle(&self) {
        self.idle.lock().expect("no panic under this lock").clear();
    }
}

async fn patiently<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    within(PATIENCE, work).await
}

/// Gives the database `patience` for `work`.
pub(crate) async fn within<T>(
    patience: Duration,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let late = || Error::database(format!("the database did not answer within {patience:?}"));
    tokio::time::timeout(patience, work).await.map_err(|_| late())?
}
