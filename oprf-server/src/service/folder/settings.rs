//! `server.json`: the root secret and the database's URL, or where to find them.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use oprf_io::file::{Access, FileDraft, create_dir, lock_dir};
use serde::{Deserialize, Serialize};

use super::secret_source::SecretSource;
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
    secret_file: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    secret_command: Option<String>,
    /// The new secret, saved before a rekey commits. The identity in the store shows which of the
    /// two is current.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) next_secret: Option<RootSecret>,
    pub(super) database: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) database_file: Option<PathBuf>,
    /// Here and not in the store, where a writer could set it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) disposable: bool,
    /// While the server is being made, a digest of what was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) unfinished: Option<String>,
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
        Ok(Self::find_any(dir)?.filter(|settings| settings.unfinished.is_none()))
    }

    fn find_any(dir: &Path) -> Result<Option<Self>, Error> {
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
        let lock = lock(dir).await?;
        Ok(Locked { settings: Self::read(dir)?, path: dir.join(FILE), _lock: lock })
    }

    pub(super) fn uses_sqlite(&self) -> bool {
        self.database.is_none() && self.database_file.is_none()
    }

    /// Where the root secret is, unless it is in these settings.
    pub(super) fn secret_source(&self) -> Option<SecretSource> {
        let file = self.secret_file.clone().map(SecretSource::File);
        file.or_else(|| self.secret_command.clone().map(SecretSource::Command))
    }

    /// Names where the root secret is, and forgets any other.
    pub(super) fn set_secret_source(&mut self, source: SecretSource) {
        self.secret = None;
        self.next_secret = None;
        (self.secret_file, self.secret_command) = match source {
            SecretSource::File(path) => (Some(path), None),
            SecretSource::Command(command) => (None, Some(command)),
        };
    }

    /// The root secret, apart from any rekey that is under way. `dir` holds these settings.
    pub(super) async fn root_secret(&self, dir: &Path) -> Result<RootSecret, Error> {
        match (self.secret_source(), &self.secret) {
            (Some(source), _) => source.read().await,
            (None, Some(secret)) => Ok(secret.clone()),
            (None, None) => Err(Error::invalid(format!(
                "{} is damaged, and has no secret: use another copy of it, or a backup",
                dir.join(FILE).display()
            ))),
        }
    }

    /// For messages: where [`root_secret`](Self::root_secret) comes from.
    pub(super) fn secret_place(&self, dir: &Path) -> String {
        self.secret_source().unwrap_or_else(|| SecretSource::File(dir.join(FILE))).to_string()
    }

    /// Whether the store may be from before its rows were authenticated.
    pub(super) fn predates_macs(&self) -> bool {
        self.version < VERSION
    }

    /// Settings are written only after their store has been opened, which authenticates it.
    fn write(&self, draft: &mut FileDraft) -> std::io::Result<()> {
        serde_json::to_writer_pretty(&mut *draft, &Self { version: VERSION, ..self.clone() })?;
        writeln!(draft)
    }
}

impl Locked {
    /// Locks a folder that holds no server, for `settings`, and makes it if need be. Also gives any
    /// unfinished settings that are there.
    pub(super) async fn vacant(
        dir: &Path,
        settings: ServerSettings,
    ) -> Result<(Self, Option<ServerSettings>), Error> {
        create_dir(dir, Access::Private).map_err(Error::file("create", dir))?;
        let locked = Self { settings, path: dir.join(FILE), _lock: lock(dir).await? };
        match ServerSettings::find_any(dir)? {
            Some(found) if found.unfinished.is_none() => {
                Err(Error::FolderTaken { dir: dir.into() })
            }
            earlier => Ok((locked, earlier)),
        }
    }

    /// As [`save`](Self::save), in a folder that may have no settings yet.
    pub(super) fn save_new(&self) -> Result<(), Error> {
        if self.path.exists() {
            return self.save();
        }
        let mut draft = files::draft(&self.path)?;
        self.settings.write(&mut draft).map_err(Error::file("write", &self.path))?;
        files::publish(draft, &self.path)
    }

    /// From here on, the folder holds a server.
    pub(super) fn finish(&mut self) -> Result<(), Error> {
        self.settings.unfinished = None;
        self.save()
    }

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

async fn lock(dir: &Path) -> Result<File, Error> {
    let owned = dir.to_owned();
    let locking = tokio::task::spawn_blocking(move || lock_dir(&owned));
    locking.await.unwrap_or_else(|cause| Err(cause.into())).map_err(Error::file("lock", dir))
}
