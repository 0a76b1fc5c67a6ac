//! `server.json`: the root secret and the database's URL, or where to find them.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use oprf_io::file::{FileDraft, lock_dir};
use serde::{Deserialize, Serialize};

use super::secret_file;
use crate::service::keys::secrets::RootSecret;
use crate::service::{Error, files};

pub(super) const FILE: &str = "server.json";
const FORMAT: &str = "dmoprf server";
/// Version 2 also says that the store's rows are authenticated.
const VERSION: u32 = 2;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ServerSettings {
    format: String,
    version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) secret: Option<RootSecret>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) secret_file: Option<PathBuf>,
    /// The new secret, saved before a rekey commits. The identity in the store shows which of the
    /// two is current.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) next_secret: Option<RootSecret>,
    pub(super) database: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) database_file: Option<PathBuf>,
}

/// A folder's settings, which no other process changes until this is dropped.
pub(super) struct Locked {
    pub(super) settings: ServerSettings,
    path: PathBuf,
    _lock: File,
}

impl ServerSettings {
    pub(super) fn of_secret(secret: RootSecret) -> Self {
        Self { format: FORMAT.into(), version: VERSION, secret: Some(secret), ..Self::default() }
    }

    /// None if `dir` holds no server.
    pub(super) fn find(dir: &Path) -> Result<Option<Self>, Error> {
        let path = dir.join(FILE);
        if let Ok(false) = path.try_exists() {
            return Ok(None);
        }
        files::parse(&files::read_text(&path)?, FORMAT, VERSION, &path).map(Some)
    }

    pub(super) fn read(dir: &Path) -> Result<Self, Error> {
        Self::find(dir)?.ok_or_else(|| Error::NoServer { dir: dir.into() })
    }

    pub(super) async fn lock(dir: &Path) -> Result<Locked, Error> {
        let owned = dir.to_owned();
        let locking = tokio::task::spawn_blocking(move || lock_dir(&owned));
        let locked = locking.await.unwrap_or_else(|cause| Err(cause.into()));
        let lock = locked.map_err(Error::file("lock", dir))?;
        Ok(Locked { settings: Self::read(dir)?, path: dir.join(FILE), _lock: lock })
    }

    pub(super) fn uses_sqlite(&self) -> bool {
        self.database.is_none() && self.database_file.is_none()
    }

    /// The root secret, apart from any rekey that is under way. `dir` holds these settings.
    pub(super) fn root_secret(&self, dir: &Path) -> Result<RootSecret, Error> {
        match (&self.secret_file, &self.secret) {
            (Some(path), _) => secret_file::read(path),
            (None, Some(secret)) => Ok(secret.clone()),
            (None, None) => Err(Error::invalid(format!(
                "{} is damaged, and has no secret: use another copy of it, or a backup",
                dir.join(FILE).display()
            ))),
        }
    }

    /// The file from which [`root_secret`](Self::root_secret) comes.
    pub(super) fn secret_source(&self, dir: &Path) -> PathBuf {
        self.secret_file.clone().unwrap_or_else(|| dir.join(FILE))
    }

    /// Whether the store may be from before its rows were authenticated.
    pub(super) fn predates_macs(&self) -> bool {
        self.version < VERSION
    }

    pub(super) fn create(&self, dir: &Path) -> Result<(), Error> {
        let path = dir.join(FILE);
        let mut draft = files::draft(&path)?;
        self.write(&mut draft).map_err(Error::file("write", &path))?;
        files::publish(draft, &path)
    }

    /// Settings are written only after their store has been opened, which authenticates it.
    fn write(&self, draft: &mut FileDraft) -> std::io::Result<()> {
        serde_json::to_writer_pretty(&mut *draft, &Self { version: VERSION, ..self.clone() })?;
        writeln!(draft)
    }
}

impl Locked {
    pub(super) fn save(&self) -> Result<(), Error> {
        let replace = || {
            let mut draft = FileDraft::of_existing(&self.path)?;
            self.settings.write(&mut draft)?;
            draft.replace()
        };
        replace().map_err(Error::file("replace", &self.path))
    }

    /// Saves `secret` as the only one.
    pub(super) fn settle_on(&mut self, secret: &RootSecret) -> Result<(), Error> {
        self.settings.secret = Some(secret.clone());
        self.settings.next_secret = None;
        self.save()
    }
}
