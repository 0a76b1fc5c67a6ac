//! Everything that replicas share. One set of SQL statements serves SQLite and PostgreSQL.

mod clients;
mod counters;
mod keys;
mod postgres;
mod schema;
mod session;
mod sqlite;
#[cfg(test)]
mod tests;
mod value;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Semaphore;

pub(crate) use self::clients::{Admission, ClientRow, KeyStatus, MAX_CLOCK_SKEW};
pub(crate) use self::counters::{Charge, Denial, LifetimeCount, Limits};
pub(crate) use self::keys::KeyRow;
use self::session::Connection;
pub(crate) use self::session::Session;
use super::Error;

/// How long a connection or a statement may take.
const PATIENCE: Duration = Duration::from_secs(15);

/// A pool of connections. Each is opened when needed, so an outage ends by itself.
pub(crate) struct Store {
    location: Location,
    idle: Mutex<Vec<Connection>>,
    places: Arc<Semaphore>,
    /// Strangers can cause admissions, so few may stand ahead of a charge.
    admissions: Semaphore,
}

enum Location {
    Sqlite(PathBuf),
    Postgres(Box<postgres::Target>),
}

impl Store {
    /// The store in a file that exists.
    pub(super) fn sqlite(path: PathBuf) -> Arc<Self> {
        // SQLite has one writer, and our queue is fairer than its polling.
        Self::new(Location::Sqlite(path), 1)
    }

    pub(super) fn postgres(url: &str) -> Result<Arc<Self>, Error> {
        Ok(Self::new(Location::Postgres(Box::new(postgres::Target::new(url)?)), 8))
    }

    fn new(location: Location, connections: usize) -> Arc<Self> {
        let places = Arc::new(Semaphore::new(connections));
        Arc::new(Self { location, idle: Mutex::default(), places, admissions: Semaphore::new(4) })
    }

    /// A connection on which each statement commits by itself.
    pub(super) async fn session(self: &Arc<Self>) -> Result<Session, Error> {
        patiently(async {
            let place = self.places.clone().acquire_owned().await.expect("never closed");
            let connection = match (self.take_idle(), &self.location) {
                (Some(connection), _) => connection,
                (None, Location::Sqlite(path)) => Connection::Sqlite(sqlite::open(path).await?),
                (None, Location::Postgres(target)) => Connection::Postgres(target.connect().await?),
            };
            Ok(Session::new(self.clone(), connection, place))
        })
        .await
    }

    /// A transaction that excludes all others with the same `lock`, in every process.
    pub(super) async fn begin(self: &Arc<Self>, lock: &[u8]) -> Result<Session, Error> {
        let mut session = self.session().await?;
        session.begin(lock).await?;
        Ok(session)
    }

    /// Deletes the nonces, charges and invitations that no longer matter.
    pub(super) async fn sweep(self: &Arc<Self>) -> Result<(), Error> {
        let mut session = self.begin(b"sweep").await?;
        let now = session.now().await?;
        for table in ["nonces", "charges", "invitations"] {
            let sql = format!("DELETE FROM {table} WHERE expires_at < $1");
            session.query(&sql, &[now.into()]).await?;
        }
        session.commit().await
    }

    fn take_idle(&self) -> Option<Connection> {
        let mut idle = self.idle.lock().expect("no panic under this lock");
        std::iter::from_fn(|| idle.pop()).find(Connection::is_open)
    }

    fn put_idle(&self, connection: Connection) {
        self.idle.lock().expect("no panic under this lock").push(connection);
    }

    /// After one connection has failed, the idle ones are unlikely to be alive.
    fn close_idle(&self) {
        self.idle.lock().expect("no panic under this lock").clear();
    }
}

async fn patiently<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let late = || Error::database(format!("the database did not answer within {PATIENCE:?}"));
    tokio::time::timeout(PATIENCE, work).await.map_err(|_| late())?
}
