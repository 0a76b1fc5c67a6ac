//! A server's folder: its root secret, and the way to its store.

mod backup;
mod creation;
mod joining;
mod rekey;
mod secret_command;
mod secret_source;
mod settings;
mod setup;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use oprf_core::service::ServerIdentity;
use oprf_core::service::wire::Signer;

pub use self::backup::{Backup, BackupSummary};
use self::settings::ServerSettings;
pub use self::setup::Setup;
use super::Error;
use super::keys::secrets::Roots;
use super::store::Store;

/// An open server folder: the handle for administration, plain evaluation and [`Service`].
///
/// Its methods act on the store, so they also work while servers run, and reach every replica.
/// They need a tokio runtime. [`Setup`] makes one.
///
/// [`Service`]: super::Service
#[derive(Clone)]
pub struct ServerFolder {
    pub(super) roots: Roots,
    pub(super) signer: Signer,
    pub(super) store: Arc<Store>,
    pub(super) is_disposable: bool,
    /// False if `server.json` still allows a schema without MACs, as when it is read-only.
    is_upgrade_recorded: bool,
}

impl ServerFolder {
    /// Opens a folder with its own settings, as [`Setup::open`] does.
    pub async fn open(dir: impl AsRef<Path>) -> Result<Self, Error> {
        Setup::new(dir).open().await
    }

    /// The key that clients pin.
    pub fn identity(&self) -> ServerIdentity {
        self.signer.public_key().into()
    }

    /// Whether it was made [`disposable`](Setup::disposable), so that no key is ever pending.
    pub fn is_disposable(&self) -> bool {
        self.is_disposable
    }

    fn new(store: Arc<Store>, roots: Roots, settings: &ServerSettings) -> Self {
        Self {
            signer: roots.current.signer(),
            roots,
            store,
            is_disposable: settings.disposable,
            is_upgrade_recorded: true,
        }
    }
}

impl fmt::Debug for ServerFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerFolder").field("identity", &self.identity()).finish_non_exhaustive()
    }
}
