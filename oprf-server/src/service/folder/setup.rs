//! Where a server's folder, root secret and database are, and opening them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use oprf_io::file::make_durable;

use super::ServerFolder;
use super::settings::{self, ServerSettings};
use crate::service::keys::secrets::RootSecret;
use crate::service::store::Store;
use crate::service::{Error, files};

pub(super) const SQLITE_FILE: &str = "store.sqlite";

/// Makes, opens or rekeys a server's folder, whose secrets may lie in files of their own.
///
/// A folder that is made here remembers the paths of those files, and not their contents. For a
/// folder that exists, they take the place of its own settings.
#[derive(Clone)]
pub struct Setup {
    pub(super) dir: PathBuf,
    pub(super) root_secret_file: Option<PathBuf>,
    pub(super) seed_file: Option<PathBuf>,
    database: Option<String>,
    database_url_file: Option<PathBuf>,
}

impl Setup {
    /// For the server in `dir`.
    pub fn new(dir: impl AsRef<Path>) -> Self {
        let dir = dir.as_ref().into();
        Self {
            dir,
            root_secret_file: None,
            seed_file: None,
            database: None,
            database_url_file: None,
        }
    }

    /// The root secret is the 64 hex digits in this file.
    #[must_use]
    pub fn root_secret_file(self, path: impl Into<PathBuf>) -> Self {
        Self { root_secret_file: Some(path.into()), ..self }
    }

    /// [`create`](Self::create) takes the first PRF key from the 64 hex digits in this file.
    #[must_use]
    pub fn seed_file(self, path: impl Into<PathBuf>) -> Self {
        Self { seed_file: Some(path.into()), ..self }
    }

    /// The store is the PostgreSQL database at this URL, and not a SQLite file in the folder.
    #[must_use]
    pub fn database(self, url: impl Into<String>) -> Self {
        Self { database: Some(url.into()), database_url_file: None, ..self }
    }

    /// The same, with the URL in this file.
    #[must_use]
    pub fn database_url_file(self, path: impl Into<PathBuf>) -> Self {
        Self { database: None, database_url_file: Some(path.into()), ..self }
    }

    /// As [`ServerFolder::open`].
    pub async fn open(&self) -> Result<ServerFolder, Error> {
        let settings = self.apply_to(ServerSettings::read(&self.dir)?)?;
        let store = self.reach(&settings, &self.dir).await?;
        let roots =
            store.attach(&secret_source(&settings, &self.dir), settings.predates_macs()).await?;
        let mut folder = ServerFolder::new(store, roots);
        let root = &folder.roots.current;
        if settings.predates_macs() || settings.next_secret.as_ref() == Some(root) {
            // A folder that cannot be written works all the same.
            let is_saved = self.catch_up(root).await.is_ok();
            folder.is_upgrade_recorded = is_saved || !settings.predates_macs();
        }
        Ok(folder)
    }

    /// Notes that the store is authenticated, and finishes a rekey that has committed.
    async fn catch_up(&self, root: &RootSecret) -> Result<(), Error> {
        let mut locked = ServerSettings::lock(&self.dir).await?;
        match locked.settings.next_secret.as_ref() == Some(root) {
            true => locked.settle_on(root),
            false => locked.save(),
        }
    }

    pub(super) fn with_database(self, url: Option<&str>) -> Self {
        url.into_iter().fold(self, Self::database)
    }

    /// `settings`, with what was asked for here in place of their own.
    pub(super) fn apply_to(&self, mut settings: ServerSettings) -> Result<ServerSettings, Error> {
        // Links stay as they are, since a mount may point them elsewhere later.
        let absolute = |path| std::path::absolute(path).map_err(Error::file("find", path));
        if let Some(path) = self.root_secret_file.as_deref() {
            settings.secret_file = Some(absolute(path)?);
            (settings.secret, settings.next_secret) = (None, None);
        }
        if self.database.is_some() || self.database_url_file.is_some() {
            settings.database.clone_from(&self.database);
            settings.database_file = self.database_url_file.as_deref().map(absolute).transpose()?;
        }
        Ok(settings)
    }

    /// The store that `settings`, from the folder `origin`, lead to. After an interrupted rekey, it
    /// takes whichever secret the store is under.
    pub(super) async fn reach(
        &self,
        settings: &ServerSettings,
        origin: &Path,
    ) -> Result<Arc<Store>, Error> {
        if uses_sqlite(settings) && !self.dir.join(SQLITE_FILE).exists() {
            return Err(Error::database(format!(
                "{} is missing: bring the server back in a new folder with `dmoprf server init \
                 --restore BACKUP`",
                self.dir.join(SQLITE_FILE).display()
            )));
        }
        if let Some(next) = &settings.next_secret {
            let store = self.store(settings, next.clone())?;
            if store.owner().await? == Some(next.identity()) {
                return Ok(store);
            }
        }
        self.store(settings, secret(settings, origin)?)
    }

    pub(super) fn store(
        &self,
        settings: &ServerSettings,
        root: RootSecret,
    ) -> Result<Arc<Store>, Error> {
        match (&settings.database_file, &settings.database) {
            (Some(path), _) => match files::read_text(path)?.trim() {
                "" => Err(Error::invalid(format!(
                    "{} is empty: put the database's URL in it",
                    path.display()
                ))),
                url => Store::postgres(url, root),
            },
            (None, Some(url)) => Store::postgres(url, root),
            (None, None) => Ok(Store::sqlite(self.dir.join(SQLITE_FILE), root)),
        }
    }

    pub(super) fn already_taken(&self) -> Error {
        Error::invalid(format!(
            "{} already holds a server and is left as it was: choose another folder",
            self.dir.display()
        ))
    }
}

impl fmt::Debug for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Setup").field("dir", &self.dir).finish_non_exhaustive()
    }
}

pub(super) fn uses_sqlite(settings: &ServerSettings) -> bool {
    settings.database.is_none() && settings.database_file.is_none()
}

/// The root secret of the folder `dir`, apart from any rekey that is under way.
pub(super) fn secret(settings: &ServerSettings, dir: &Path) -> Result<RootSecret, Error> {
    match (&settings.secret_file, &settings.secret) {
        (Some(path), _) => read_secret(path),
        (None, Some(secret)) => Ok(secret.clone()),
        (None, None) => Err(Error::invalid(format!(
            "{} is damaged, and has no secret: use another copy of it, or a backup",
            dir.join(settings::FILE).display()
        ))),
    }
}

pub(super) fn read_secret(path: &Path) -> Result<RootSecret, Error> {
    files::read_hex(path).map(|bytes| RootSecret::new(&bytes))
}

/// Reads a secret that keys are about to be sealed under. The file may be its only copy, so it is
/// synced to disk first.
pub(super) fn read_lasting_secret(path: &Path) -> Result<RootSecret, Error> {
    make_durable(path).map_err(|cause| {
        let path = path.display();
        Error::invalid(format!(
            "cannot rely on {path} ({cause}): save the root secret in a file that lasts, as with \
             `openssl rand -hex 32 > FILE`"
        ))
    })?;
    read_secret(path)
}

pub(super) fn secret_source(settings: &ServerSettings, dir: &Path) -> PathBuf {
    settings.secret_file.clone().unwrap_or_else(|| dir.join(settings::FILE))
}
