//! Making a server, new or from a backup.
//!
//! The folder and the store cannot change together. So the settings are first saved as unfinished,
//! which no command takes for a server, then the store commits, and last the settings lose that
//! mark. An attempt that finds unfinished settings completes them if their store did commit, and
//! otherwise starts afresh. It never deletes a store.

use std::sync::Arc;

use oprf_core::service::Tenant;
use oprf_core::{KeyId, ServerKey};
use sha2::{Digest, Sha256};

use super::settings::{self, Locked, ServerSettings};
use super::setup::SQLITE_FILE;
use super::{Backup, ServerFolder, Setup};
use crate::service::keys::secrets::{RootSecret, Roots};
use crate::service::store::Store;
use crate::service::{Error, files};

/// What a new store starts with.
enum Start<'a> {
    RandomKey,
    Key(&'a ServerKey),
    Backup(Box<Backup>),
}

impl Setup {
    /// Makes a server with a new identity and one PRF key, which is random unless there is a
    /// [`seed_file`](Self::seed_file). A root secret's file must exist.
    ///
    /// The key is pending until a [backup](ServerFolder::backup) holds it, unless the server is
    /// [`disposable`](Self::disposable).
    ///
    /// # Errors
    ///
    /// If the folder or the database already holds a server. Neither is changed then. After any
    /// other failure, or a crash, call this again.
    pub async fn create(&self) -> Result<ServerFolder, Error> {
        let Some(path) = &self.seed_file else {
            return self.make(self.first_roots().await?, Start::RandomKey).await;
        };
        let key = ServerKey::new_from_seed(&*files::read_hex(path)?);
        self.create_with_key(&key).await
    }

    /// The same, with a PRF key that the caller has.
    pub async fn create_with_key(&self, key: &ServerKey) -> Result<ServerFolder, Error> {
        self.make(self.first_roots().await?, Start::Key(key)).await
    }

    /// Brings a server back from a backup, with its newest key active. A root secret's file is
    /// written if it does not exist. Otherwise it, or the secret's command, must give the backup's.
    ///
    /// # Errors
    ///
    /// As for [`create`](Self::create).
    pub async fn restore(&self, backup: Backup) -> Result<ServerFolder, Error> {
        if let Some(source) = &self.secret_source {
            source.check(&backup.roots.current).await?;
        }
        self.make(backup.roots.clone(), Start::Backup(backup.into())).await
    }

    /// The server that is there already, or `None` if one is yet to be made.
    ///
    /// An empty folder gets its settings again if the database holds the server of the root
    /// secret's [file](Self::root_secret_file) or [command](Self::root_secret_command), as when a
    /// container starts afresh. Such a folder refuses a schema whose rows are not authenticated,
    /// since someone may have set it back.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub async fn existing(&self) -> Result<Option<ServerFolder>, Error> {
        if let Some(settings) = ServerSettings::find(&self.dir)? {
            return self.open_with(&self.apply_to(settings)?).await.map(Some);
        }
        let Some(source) = self.secret_source.as_ref().filter(|source| !source.is_absent()) else {
            return Ok(None);
        };
        let root = source.read_lasting().await?;
        let settings = self.new_settings(&root)?;
        let store = self.store(&settings, root)?;
        if self.lacks_sqlite_file(&settings) || store.owner().await?.is_none() {
            return Ok(None);
        }
        let roots = store.attach(&source.to_string(), false).await?;
        let folder = ServerFolder::new(store, roots, &settings);
        match Locked::vacant(&self.dir, settings).await {
            // Another process has just finished this folder.
            Err(Error::FolderTaken { .. }) => self.open().await.map(Some),
            vacant => vacant?.0.save_new().map(|()| Some(folder)),
        }
    }

    async fn first_roots(&self) -> Result<Roots, Error> {
        Ok(Roots::first(match &self.secret_source {
            Some(source) => source.read_lasting().await?,
            None => RootSecret::random(),
        }))
    }

    fn new_settings(&self, root: &RootSecret) -> Result<ServerSettings, Error> {
        let mut settings = self.apply_to(ServerSettings::of_secret(root.clone()))?;
        settings.disposable = self.is_disposable;
        Ok(settings)
    }

    async fn make(&self, roots: Roots, start: Start<'_>) -> Result<ServerFolder, Error> {
        let root = &roots.current;
        let mut settings = self.new_settings(root)?;
        settings.unfinished = Some(start.request_digest(&settings));
        let store = self.store(&settings, root.clone())?;
        let (mut locked, earlier) = Locked::vacant(&self.dir, settings.clone()).await?;
        if self.lacks_sqlite_file(&settings) {
            // SQLite gives its journals the mode of this file.
            files::publish(files::draft(&self.sqlite_file())?, &self.sqlite_file())?;
        }
        let mut session = match store.claim(&roots).await {
            Err(Error::DatabaseTaken) => return self.complete(locked, earlier, &store).await,
            claimed => claimed?,
        };
        match start {
            Start::RandomKey => session.add_random_key(root, 0).await.map(drop)?,
            Start::Key(key) => session.add_key(root, 0, key).await.map(drop)?,
            Start::Backup(backup) => backup.restore_into(&mut session).await?,
        }
        if settings.disposable {
            session.activate(root).await?;
        }
        if let Some(source) = &self.secret_source {
            source.provide(root)?;
        }
        locked.save_new()?;
        session.commit_and_flush().await?;
        locked.finish().map(|()| ServerFolder::new(store, roots, &settings))
    }

    /// For a `store` that holds a server already. If the attempt that left the `earlier` settings
    /// made it, this finishes them.
    async fn complete(
        &self,
        mut locked: Locked,
        earlier: Option<ServerSettings>,
        store: &Arc<Store>,
    ) -> Result<ServerFolder, Error> {
        if let Some(earlier) = earlier
            && store.owner().await? == Some(earlier.root_secret(&self.dir).await?.identity())
        {
            let is_same_request = earlier.unfinished == locked.settings.unfinished;
            locked.settings = earlier;
            locked.finish()?;
            return if is_same_request { self.open().await } else { Err(self.already_taken()) };
        }
        if !locked.settings.uses_sqlite() {
            return Err(Error::DatabaseTaken);
        }
        Err(Error::invalid(format!(
            "{} has a server's {SQLITE_FILE} but not its {}, and is left as it was: put that file \
             back, or choose another folder",
            self.dir.display(),
            settings::FILE
        )))
    }
}

impl Start<'_> {
    /// The same for two attempts exactly if they ask for the same thing. It reveals no secret.
    fn request_digest(&self, settings: &ServerSettings) -> String {
        let tenant: Tenant = "setup".parse().expect("a valid name");
        let (key, backup): (Option<KeyId>, _) = match self {
            Self::RandomKey => (None, None),
            Self::Key(key) => (Some(key.id(&tenant)), None),
            Self::Backup(backup) => (None, Some(&backup.checksum)),
        };
        let mut settings = settings.clone();
        settings.secret = None;
        // A path that is not Unicode fails here, and again when the settings are saved.
        let request = serde_json::to_vec(&(key, backup, settings)).unwrap_or_default();
        hex::encode(Sha256::digest(request))
    }
}
