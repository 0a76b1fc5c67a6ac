//! Making a server, new or from a backup.

use std::io::Write;
use std::path::Path;

use oprf_io::file::{Access, create_dir};

use super::settings::{self, ServerSettings};
use super::setup::{SQLITE_FILE, read_lasting_secret, read_secret, uses_sqlite};
use super::{Backup, ServerFolder, Setup};
use crate::service::keys::secrets::{RootSecret, Roots, random_seed};
use crate::service::store::Session;
use crate::service::{Error, files};

impl Setup {
    /// As [`ServerFolder::create`]. A root secret's file must exist.
    pub async fn create(&self) -> Result<ServerFolder, Error> {
        let seed = self.seed_file.as_deref().map(files::read_hex).transpose()?;
        self.create_from(&seed.unwrap_or_else(random_seed)).await
    }

    /// As [`ServerFolder::restore`]. A root secret's file is written if it does not exist, and must
    /// otherwise hold the backup's.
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
    /// refuses a store from before rows were authenticated, since it cannot tell whether someone
    /// set the schema back.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub async fn existing(&self) -> Result<Option<ServerFolder>, Error> {
        if ServerSettings::find(&self.dir)?.is_some() {
            return self.open().await.map(Some);
        }
        let Some(path) = self.root_secret_file.as_deref().filter(|path| path.exists()) else {
            return Ok(None);
        };
        let root = read_secret(path)?;
        let settings = self.apply_to(ServerSettings::of_secret(root.clone()))?;
        let store = self.store(&settings, root)?;
        let is_absent = uses_sqlite(&settings) && !self.dir.join(SQLITE_FILE).exists();
        if is_absent || store.owner().await?.is_none() {
            return Ok(None);
        }
        let roots = store.attach(path, false).await?;
        self.save_new(&settings, &roots.current)?;
        Ok(Some(ServerFolder::new(store, roots)))
    }

    pub(super) async fn create_from(&self, seed: &[u8; 32]) -> Result<ServerFolder, Error> {
        let root = self.root_secret_file.as_deref().map(read_lasting_secret).transpose()?;
        let new = NewFolder::begin(self, Roots::first(root.unwrap_or_else(RootSecret::random)))?;
        let mut session = new.folder.store.claim(&new.folder.roots).await?;
        session.add_key(&new.folder.roots.current, 0, seed).await?;
        new.finish(session).await
    }

    pub(super) fn check_vacant(&self) -> Result<(), Error> {
        if self.dir.join(settings::FILE).exists() {
            return Err(self.already_taken());
        }
        if self.dir.join(SQLITE_FILE).exists() {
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
            provide_secret(path, root)?;
        }
        settings.create(&self.dir)
    }
}

pub(super) fn provide_secret(path: &Path, root: &RootSecret) -> Result<(), Error> {
    if !path.exists() {
        let mut draft = files::draft(path)?;
        writeln!(draft, "{}", *root.to_hex()).map_err(Error::file("write", path))?;
        return files::publish(draft, path);
    }
    if read_lasting_secret(path)? == *root {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{} holds another root secret than this server's, and is left as it was: put the right one \
         there, or move it aside to have it written",
        path.display()
    )))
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
        let (dir, settings) =
            (&setup.dir, setup.apply_to(ServerSettings::of_secret(roots.current.clone()))?);
        let folder = ServerFolder::new(setup.store(&settings, roots.current.clone())?, roots);
        let mut sqlite = Unfinished(None);
        if uses_sqlite(&settings) {
            create_dir(dir, Access::Private).map_err(Error::file("create", dir))?;
            // SQLite gives its journals the mode of this file.
            let path = dir.join(SQLITE_FILE);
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
