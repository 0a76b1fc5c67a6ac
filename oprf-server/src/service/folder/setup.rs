//! Where a server's folder, root secret and database are, and opening them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::ServerFolder;
use super::secret_source::SecretSource;
use super::settings::ServerSettings;
use crate::service::keys::secrets::RootSecret;
use crate::service::store::Store;
use crate::service::{Error, files};

pub(super) const SQLITE_FILE: &str = "store.sqlite";

/// Makes, opens or rekeys a server's folder, whose secrets may be kept outside it.
///
/// A folder that is made here remembers where they are, and not the secrets. For a folder that
/// exists, they take the place of its own settings.
#[derive(Clone)]
pub struct Setup {
    pub(super) dir: PathBuf,
    pub(super) secret_source: Option<SecretSource>,
    pub(super) is_disposable: bool,
    pub(super) seed_file: Option<PathBuf>,
    database: Option<String>,
    database_url_file: Option<PathBuf>,
}

impl Setup {
    /// For the server in `dir`.
    pub fn new(dir: impl AsRef<Path>) -> Self {
        Self {
            dir: dir.as_ref().into(),
            secret_source: None,
            is_disposable: false,
            seed_file: None,
            database: None,
            database_url_file: None,
        }
    }

    /// The root secret is the 64 hex digits in this file.
    #[must_use]
    pub fn root_secret_file(self, path: impl Into<PathBuf>) -> Self {
        Self { secret_source: Some(SecretSource::File(path.into())), ..self }
    }

    /// The root secret is the 64 hex digits that this shell command prints, within 30 seconds.
    #[must_use]
    pub fn root_secret_command(self, command: impl Into<String>) -> Self {
        Self { secret_source: Some(SecretSource::Command(command.into())), ..self }
    }

    /// A server that is made here is for a test or a demo: its keys serve without a backup.
    #[must_use]
    pub fn disposable(self) -> Self {
        Self { is_disposable: true, ..self }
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

    /// Opens the folder, and brings its store's schema up to date. It never makes a key.
    ///
    /// # Errors
    ///
    /// If the folder holds no server, or its store is unreachable, empty or another server's.
    pub async fn open(&self) -> Result<ServerFolder, Error> {
        self.open_with(&self.apply_to(ServerSettings::read(&self.dir)?)?).await
    }

    pub(super) async fn open_with(&self, settings: &ServerSettings) -> Result<ServerFolder, Error> {
        let store = self.reach(settings, &self.dir).await?;
        let place = settings.secret_place(&self.dir);
        let roots = store.attach(&place, settings.predates_macs()).await?;
        let mut folder = ServerFolder::new(store, roots, settings);
        let root = &folder.roots.current;
        if settings.predates_macs() || settings.next_secret.as_ref() == Some(root) {
            // A folder that cannot be written works all the same.
            let is_saved = self.catch_up(root).await.is_ok();
            folder.is_upgrade_recorded = is_saved || !settings.predates_macs();
        }
        if !folder.is_upgrade_recorded {
            tracing::warn!(
                "{} cannot record the store's upgrade, so a writer to the database can undo it and \
                 enrol clients: open the server once where the folder can be written, as by \
                 listing its keys",
                self.dir.display()
            );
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

    /// `settings`, with what was asked for here in place of their own.
    pub(super) fn apply_to(&self, mut settings: ServerSettings) -> Result<ServerSettings, Error> {
        // Links stay as they are, since a mount may point them elsewhere later.
        let absolute = |path: &Path| std::path::absolute(path).map_err(Error::file("find", path));
        match &self.secret_source {
            Some(SecretSource::File(path)) => {
                settings.set_secret_source(SecretSource::File(absolute(path)?));
            }
            Some(command) => settings.set_secret_source(command.clone()),
            None => {}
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
        if self.lacks_sqlite_file(settings) {
            return Err(Error::StoreLost(format!("{} is missing", self.sqlite_file().display())));
        }
        if let Some(next) = &settings.next_secret {
            let store = self.store(settings, next.clone())?;
            if store.owner().await? == Some(next.identity()) {
                return Ok(store);
            }
        }
        self.store(settings, settings.root_secret(origin).await?)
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
            (None, None) => Ok(Store::sqlite(self.sqlite_file(), root)),
        }
    }

    pub(super) fn sqlite_file(&self) -> PathBuf {
        self.dir.join(SQLITE_FILE)
    }

    pub(super) fn lacks_sqlite_file(&self, settings: &ServerSettings) -> bool {
        settings.uses_sqlite() && !self.sqlite_file().exists()
    }

    pub(super) fn already_taken(&self) -> Error {
        Error::FolderTaken { dir: self.dir.clone() }
    }
}

impl fmt::Debug for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Setup").field("dir", &self.dir).finish_non_exhaustive()
    }
}
