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
mod journal;
mod keys;
mod lifetime;
mod owner;
mod pool;
mod postgres;
mod probe;
mod receipts;
mod rekey;
mod schema;
mod session;
mod sql;
mod sqlite;
mod sweep;
mod tag_rates;
#[cfg(test)]
mod tests;
mod uses;
mod value;

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use deadpool::managed::{Pool, QueueMode};
use oprf_core::service::ServerIdentity;
use oprf_io::postgres::Target;
use tokio::sync::{Semaphore, mpsc};

pub(crate) use self::admission::{Admitted, Nonce, Rejection};
pub(crate) use self::charges::{Charge, Denial, Limit, Limits};
pub(crate) use self::clients::{ClientRow, KeyStatus};
pub(crate) use self::invitations::Terms;
pub(crate) use self::keys::KeyRow;
pub(crate) use self::lifetime::LifetimeCount;
use self::pool::Location;
pub(crate) use self::receipts::Mark;
pub(crate) use self::session::Session;
pub(crate) use self::tag_rates::TagRate;
pub(crate) use self::uses::Uses;
use super::Error;
use super::keys::secrets::RootSecret;

/// How long a connection or a statement may take.
const PATIENCE: Duration = Duration::from_secs(15);

/// A pool of connections. Each is opened when needed, so an outage ends by itself.
pub(crate) struct Store {
    pool: Pool<Location>,
    pub(crate) root: RootSecret,
    identity: ServerIdentity,
    writers: Arc<Semaphore>,
    /// Anyone can make the server look up a caller, so those look-ups get half of the connections
    /// at most.
    admissions: Semaphore,
    queue: Mutex<Option<mpsc::UnboundedSender<group_commit::Waiting>>>,
    /// Set by any write that fails, and cleared by [`Store::probe`].
    has_failed_write: AtomicBool,
}

impl Store {
    /// The store in a file that exists.
    pub(crate) fn sqlite(path: PathBuf, root: RootSecret) -> Arc<Self> {
        // SQLite has one writer, and our queue is fairer than its polling.
        Self::new(Location::Sqlite(path.into()), root, 4, 1)
    }

    pub(crate) fn postgres(url: &str, root: RootSecret) -> Result<Arc<Self>, Error> {
        Ok(Self::new(Location::Postgres(Arc::new(Target::new(url)?)), root, 8, 8))
    }

    fn new(location: Location, root: RootSecret, connections: usize, writers: usize) -> Arc<Self> {
        let pool = Pool::builder(location).max_size(connections).queue_mode(QueueMode::Lifo);
        Arc::new(Self {
            pool: pool.build().expect("only a pool with time-outs can fail to build"),
            identity: root.identity(),
            root,
            writers: Arc::new(Semaphore::new(writers)),
            admissions: Semaphore::new(connections / 2),
            queue: Mutex::default(),
            has_failed_write: AtomicBool::new(false),
        })
    }

    /// After one connection has failed, the idle ones are unlikely to be alive.
    pub(crate) fn close_idle(&self) {
        self.pool.retain(|_, _| false);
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
