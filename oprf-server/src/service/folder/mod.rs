//! A server's folder: its root secret, and the way to its store.

mod backup;
mod creation;
mod joining;
mod rekey;
mod settings;
mod setup;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use oprf_core::service::ServerIdentity;
use oprf_core::service::wire::Signer;

pub use self::backup::Backup;
pub use self::setup::Setup;
use super::Error;
use super::keys::secrets::{Roots, random_seed};
use super::store::Store;

/// An open server folder: the handle for administration, plain evaluation and [`Service`].
///
/// Its methods act on the store, so they also work while servers run, and reach every replica.
/// They need a tokio runtime. [`Setup`] has further ways to make and open one.
///
/// [`Service`]: super::Service
#[derive(Clone)]
pub struct ServerFolder {
    pub(super) roots: Roots,
    pub(super) signer: Signer,
    pub(super) store: Arc<Store>,
    is_upgrade_recorded: bool,
}

impl ServerFolder {
    /// Makes a server with a new identity and one PRF key: `seed`, or else a random one.
    ///
    /// The store is the PostgreSQL `database` at that URL, or else a SQLite file in `dir`.
    ///
    /// # Errors
    ///
    /// If `dir` or the database already holds a server. Neither is changed then.
    pub async fn create(
        dir: impl AsRef<Path>,
        seed: Option<&[u8; 32]>,
        database: Option<&str>,
    ) -> Result<Self, Error> {
        Setup::new(dir).with_database(database).create_from(seed.unwrap_or(&random_seed())).await
    }

    /// Brings a server back from a file that [`ServerFolder::backup`] wrote.
    ///
    /// # Errors
    ///
    /// As for [`ServerFolder::create`], or if the backup is damaged.
    pub async fn restore(
        dir: impl AsRef<Path>,
        backup: impl AsRef<Path>,
        database: Option<&str>,
    ) -> Result<Self, Error> {
        Setup::new(dir).with_database(database).restore(Backup::open(backup)?).await
    }

    /// Makes a replica of a server whose store is PostgreSQL.
    ///
    /// `from` is that server's folder or a backup of it. A backup does not name the `database`.
    ///
    /// # Errors
    ///
    /// If `dir` already holds a server, or the database does not hold this one.
    pub async fn join(
        dir: impl AsRef<Path>,
        from: impl AsRef<Path>,
        database: Option<&str>,
    ) -> Result<Self, Error> {
        let (setup, from) = (Setup::new(dir).with_database(database), from.as_ref());
        match from.is_dir() {
            true => setup.join_folder(from).await,
            false => setup.join(Backup::open(from)?).await,
        }
    }

    /// Opens a folder, and brings its store's schema up to date. It never makes a key.
    ///
    /// # Errors
    ///
    /// If `dir` holds no server, or its store is unreachable, empty or another server's.
    pub async fn open(dir: impl AsRef<Path>) -> Result<Self, Error> {
        Setup::new(dir).open().await
    }

    /// The key that clients pin.
    pub fn identity(&self) -> ServerIdentity {
        self.signer.public_key().into()
    }

    /// False if `server.json` could not be marked as upgraded, as when it is read-only. Until it
    /// is, whoever can write to the database can set the schema back to one without MACs, and have
    /// the next upgrade authenticate rows of their own.
    pub fn is_upgrade_recorded(&self) -> bool {
        self.is_upgrade_recorded
    }

    fn new(store: Arc<Store>, roots: Roots) -> Self {
        Self { signer: roots.current.signer(), roots, store, is_upgrade_recorded: true }
    }
}

impl fmt::Debug for ServerFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerFolder").field("identity", &self.identity()).finish_non_exhaustive()
    }
}
