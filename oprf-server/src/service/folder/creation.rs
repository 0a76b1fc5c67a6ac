//! Making a server, new or from a backup.

use std::path::Path;

use oprf_core::ServerKey;
use oprf_io::file::{Access, create_dir};

use super::settings::{self, ServerSettings};
use super::setup::SQLITE_FILE;
use super::{Backup, ServerFolder, Setup, secret_file};
use crate::service::keys::secrets::{RootSecret, Roots};
use crate::service::store::Session;
use crate::service::{Error, files};

impl Setup {
    /// Makes a server with a new identity and one PRF key, which is random unless there is a
    /// [`seed_file`](Self::seed_file). A root secret's file must exist.
    ///
    /// # Errors
    ///
    /// If the folder or the database already holds a server. Neither is changed then.
    pub async fn create(&self) -> Result<ServerFolder, Error> {
        let key = match &self.seed_file {
            Some(path) => ServerKey::new_from_seed(&*files::read_hex(path)?),
            None => ServerKey::new(&mut rand::rng()),
        };
        self.create_with_key(&key).await
    }

    /// The same, with a PRF key that the caller has.
    pub async fn create_with_key(&self, key: &ServerKey) -> Result<ServerFolder, Error> {
        let root = match &self.root_secret_file {
            Some(path) => secret_file::read_lasting(path)?,
            None => RootSecret::random(),
        };
        let new = NewFolder::begin(self, Roots::first(root))?;
        let mut session = new.folder.store.claim(&new.folder.roots).await?;
        session.add_key(&new.folder.roots.current, 0, key).await?;
        new.finish(session).await
    }

    /// Brings a server back from a backup. A root secret's file is written if it does not exist, and
    /// must otherwise hold the backup's.
    ///
    /// # Errors
    ///
    /// As for [`create`](Self::create), or if the backup is damaged.
    pub async fn restore(&self, backup: Backup) -> Result<ServerFolder, Error> {
        let new = NewFolder::begin(self, backup.roots()?)?;
        let mut session = new.folder.store.claim(&new.folder.roots).await?;
        backup.restore_into(&mut session, &new.folder).await?;
        new.finish(session).await
    }

    /// The server that is there already, or `None` if one is yet to be made.
    ///
    /// An empty folder gets its settings again if the database holds the server of the [root
    /// secret's file](Self::root_secret_file), as when a container starts afresh. Such a folder
    /// refuses a schema whose rows are not authenticated, since someone may have set it back.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub async fn existing(&self) -> Result<Option<ServerFolder>, Error> {
        if let Some(settings) = ServerSettings::find(&self.dir)? {
            return self.open_with(&self.apply_to(settings)?).await.map(Some);
        }
        let Some(path) = self.root_secret_file.as_deref().filter(|path| path.exists()) else {
            return Ok(None);
        };
        let root = secret_file::read(path)?;
        let settings = self.apply_to(ServerSettings::of_secret(root.clone()))?;
        let store = self.store(&settings, root)?;
        if self.lacks_sqlite_file(&settings) || store.owner().await?.is_none() {
            return Ok(None);
        }
        let roots = store.attach(path, false).await?;
        self.save_new(&settings, &roots.current)?;
        Ok(Some(ServerFolder::new(store, roots)))
    }

    pub(super) fn check_vacant(&self) -> Result<(), Error> {
        if self.dir.join(settings::FILE).exists() {
            return Err(self.already_taken());
        }
        if self.sqlite_file().exists() {
            return Err(Error::invalid(format!(
                "{} has a {SQLITE_FILE} but no {}, as after an init that was cut short: move it \
                 aside, or choose another folder",
                self.dir.display(),
                settings::FILE
            )));
        }
        Ok(())
    }

    /// Makes the folder, with `settings` that lead to `root`.
    pub(super) fn save_new(
        &self,
        settings: &ServerSettings,
        root: &RootSecret,
    ) -> Result<(), Error> {
        create_dir(&self.dir, Access::Private).map_err(Error::file("create", &self.dir))?;
        if let Some(path) = &settings.secret_file {
            secret_file::provide(path, root)?;
        }
        settings.create(&self.dir)
    }
}

/// A folder being made. Unless it is finished, it leaves nothing in the way of another attempt.
struct NewFolder<'a> {
    setup: &'a Setup,
    settings: ServerSettings,
    folder: ServerFolder,
    sqlite: Unfinished<'a>,
}

/// The folder whose SQLite files to delete on drop.
struct Unfinished<'a>(Option<&'a Path>);

impl<'a> NewFolder<'a> {
    fn begin(setup: &'a Setup, roots: Roots) -> Result<Self, Error> {
        setup.check_vacant()?;
        let dir = &setup.dir;
        let settings = setup.apply_to(ServerSettings::of_secret(roots.current.clone()))?;
        let store = setup.store(&settings, roots.current.clone())?;
        let folder = ServerFolder::new(store, roots);
        let mut sqlite = Unfinished(None);
        if settings.uses_sqlite() {
            create_dir(dir, Access::Private).map_err(Error::file("create", dir))?;
            // SQLite gives its journals the mode of this file.
            let path = setup.sqlite_file();
            files::publish(files::draft(&path)?, &path)?;
            sqlite.0 = Some(dir);
        }
        Ok(Self { setup, settings, folder, sqlite })
    }

    /// Saves the secret before the store commits, so that no crash leaves a key without it.
    async fn finish(mut self, session: Session) -> Result<ServerFolder, Error> {
        self.setup.save_new(&self.settings, &self.folder.roots.current)?;
        self.sqlite.0 = None;
        session.commit().await.map(|()| self.folder)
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
