//! A server's folder: its root secret, and the way to its store.

use std::fmt;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use oprf_core::service::ServerIdentity;
use oprf_core::service::wire::Signer;
use oprf_io::file::{Access, create_dir};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use super::backup::BackupReader;
use super::keys::secrets::{RootSecret, random_seed};
use super::store::{Session, Store};
use super::{Error, files};

const SETTINGS_FILE: &str = "server.json";
const SQLITE_FILE: &str = "store.sqlite";
const FORMAT: &str = "dmoprf server";
const VERSION: u32 = 1;

/// An open server folder: the handle for administration, plain evaluation and [`Service`].
///
/// Its methods act on the store, so they also work while servers run, and reach every replica.
/// They need a tokio runtime.
///
/// [`Service`]: super::Service
#[derive(Clone)]
pub struct ServerFolder {
    pub(super) root: RootSecret,
    pub(super) signer: Signer,
    pub(super) store: Arc<Store>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    format: String,
    version: u32,
    secret: RootSecret,
    database: Option<String>,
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
        let new = NewFolder::begin(dir.as_ref(), RootSecret::random(), database)?;
        let mut session = new.claim().await?;
        new.folder.add_key(&mut session, 1, seed.unwrap_or(&random_seed())).await?;
        new.finish(Some(session)).await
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
        let backup = BackupReader::open(backup.as_ref())?;
        let new = NewFolder::begin(dir.as_ref(), backup.secret(), database)?;
        let mut session = new.claim().await?;
        backup.restore_into(&mut session).await?;
        new.finish(Some(session)).await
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
        let from = from.as_ref();
        let (secret, theirs) = if from.is_dir() {
            Settings::read(from).map(|settings| (settings.secret, settings.database))?
        } else {
            (BackupReader::open(from)?.secret(), None)
        };
        let database = database.or(theirs.as_deref()).ok_or_else(|| {
            Error::invalid(
                "replicas share a PostgreSQL database: name it with --database. To leave SQLite, \
                 first restore a backup with `dmoprf server init --restore BACKUP --database URL`",
            )
        })?;
        let new = NewFolder::begin(dir.as_ref(), secret, Some(database))?;
        new.folder.store.attach(new.folder.identity(), from).await?;
        new.finish(None).await
    }

    /// Opens a folder, and brings its store's schema up to date. It never makes a key.
    ///
    /// # Errors
    ///
    /// If `dir` holds no server, or its store is unreachable, empty or another server's.
    pub async fn open(dir: impl AsRef<Path>) -> Result<Self, Error> {
        let dir = dir.as_ref();
        let settings = Settings::read(dir)?;
        if settings.database.is_none() && !dir.join(SQLITE_FILE).exists() {
            return Err(Error::database(format!(
                "{} is missing: bring the server back in a new folder with `dmoprf server init \
                 --restore BACKUP`",
                dir.join(SQLITE_FILE).display()
            )));
        }
        let folder = Self::new(dir, &settings)?;
        folder.store.attach(folder.identity(), &dir.join(SETTINGS_FILE)).await?;
        Ok(folder)
    }

    /// The key that clients pin.
    pub fn identity(&self) -> ServerIdentity {
        self.signer.public_key().into()
    }

    fn new(dir: &Path, settings: &Settings) -> Result<Self, Error> {
        let store = match &settings.database {
            Some(url) => Store::postgres(url)?,
            None => Store::sqlite(dir.join(SQLITE_FILE)),
        };
        Ok(Self { root: settings.secret.clone(), signer: settings.secret.signer(), store })
    }
}

impl fmt::Debug for ServerFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerFolder").field("identity", &self.identity()).finish_non_exhaustive()
    }
}

impl Settings {
    fn read(dir: &Path) -> Result<Self, Error> {
        let path = dir.join(SETTINGS_FILE);
        if let Ok(false) = path.try_exists() {
            return Err(Error::invalid(format!(
                "{} holds no server: make one with `dmoprf server init`",
                dir.display()
            )));
        }
        let text = std::fs::read_to_string(&path).map_err(Error::file("read", &path))?;
        files::parse(&Zeroizing::new(text), FORMAT, VERSION, &path)
    }
}

/// A folder being made. Unless it is finished, it leaves nothing in the way of another attempt.
struct NewFolder<'a> {
    dir: &'a Path,
    settings: Settings,
    folder: ServerFolder,
    sqlite: Unfinished<'a>,
}

/// The folder whose SQLite files to delete on drop.
struct Unfinished<'a>(Option<&'a Path>);

impl<'a> NewFolder<'a> {
    fn begin(dir: &'a Path, secret: RootSecret, database: Option<&str>) -> Result<Self, Error> {
        if !dir.join(SETTINGS_FILE).exists() && dir.join(SQLITE_FILE).exists() {
            return Err(Error::invalid(format!(
                "{} has a {SQLITE_FILE} but no {SETTINGS_FILE}, as after an init that was cut \
                 short: move it aside, or choose another folder",
                dir.display()
            )));
        }
        if dir.join(SETTINGS_FILE).exists() {
            return Err(Error::invalid(format!(
                "{} already holds a server and is left as it was: choose another folder",
                dir.display()
            )));
        }
        let database = database.map(str::to_owned);
        let settings = Settings { format: FORMAT.into(), version: VERSION, secret, database };
        let folder = ServerFolder::new(dir, &settings)?;
        create_dir(dir, Access::Private).map_err(Error::file("create", dir))?;
        let mut sqlite = Unfinished(None);
        if settings.database.is_none() {
            // SQLite gives its journals the mode of this file.
            let path = dir.join(SQLITE_FILE);
            files::publish(files::draft(&path)?, &path)?;
            sqlite.0 = Some(dir);
        }
        Ok(Self { dir, settings, folder, sqlite })
    }

    async fn claim(&self) -> Result<Session, Error> {
        self.folder.store.claim(self.folder.identity()).await
    }

    /// Saves the secret before the store commits, so that no crash leaves a key without it.
    async fn finish(mut self, session: Option<Session>) -> Result<ServerFolder, Error> {
        let path = self.dir.join(SETTINGS_FILE);
        let mut draft = files::draft(&path)?;
        serde_json::to_writer_pretty(&mut draft, &self.settings)
            .map_err(Into::into)
            .and_then(|()| writeln!(draft))
            .map_err(Error::file("write", &path))?;
        files::publish(draft, &path)?;
        self.sqlite.0 = None;
        if let Some(session) = session {
            session.commit().await?;
        }
        Ok(self.folder)
    }
}

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        let Some(dir) = self.0 else { return };
        for suffix in ["", "-wal", "-shm"] {
            // The failure that led here is the one to report.
            let _ = std::fs::remove_file(dir.join(format!("{SQLITE_FILE}{suffix}")));
        }
    }
}
