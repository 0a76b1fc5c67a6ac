//! A client's folder: one file, with its keys and what it has pinned.
//!
//! A new invitation makes a *successor*: a client with new keys, which waits in a second file of
//! the same format until it is enrolled.

mod active_key;
mod files;
pub(super) mod history;
mod pins;
#[cfg(feature = "password")]
pub(super) mod record_kinds;

use std::fmt::Display;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use oprf_core::Suite;
use oprf_core::labels;
use oprf_core::service::wire::Signer;
use oprf_core::service::{KeyId, ServerIdentity, Tenant};
use oprf_io::file::{Access, FileDraft, create_dir};
use serde::{Deserialize, Serialize};
use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

pub(super) use self::active_key::ActiveKey;
pub(crate) use self::files::failed;
use self::files::{read_json, write_json};
pub(super) use self::pins::{Pin, Pins};
use super::{Error, fresh_rng, in_background};
use crate::OprfClient;
use crate::advice::Cause;
use crate::blinder::Blinder;

const FILE: &str = "client.json";
const SUCCESSOR_FILE: &str = "next-client.json";
const FORMAT: &str = "dmoprf client";
const VERSION: u32 = 2;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ClientSettings {
    pub(super) server: String,
    /// PEM certificates to trust in place of the system's.
    pub(super) ca_certificates: Option<String>,
    pub(super) identity: ServerIdentity,
    pub(super) tenant: Tenant,
    /// The public half of the invitation.
    #[serde(with = "hex")]
    pub(super) invitation: [u8; 32],
    /// Set once the enrolment is complete, and changed by no rotation or new invitation.
    pub(super) key_id: Option<KeyId>,
    /// The server had had several keys, so `key_id` serves only to recognise that server. It is
    /// stored beside the settings, which admit no new field.
    #[serde(skip)]
    pub(super) must_choose_key: bool,
}

/// What an enrolment settles of a folder's PRF key.
#[derive(Clone, Copy)]
pub(super) struct FolderKey {
    pub(super) id: KeyId,
    pub(super) must_choose: bool,
}

#[derive(Clone)]
pub(super) struct Folder {
    pub(super) dir: PathBuf,
    file: &'static str,
    pub(super) settings: ClientSettings,
    pub(super) signer: Signer,
    suite: Suite,
    /// Made when the TFHE suite first needs it, and kept for a return to that suite.
    tfhe_key: Option<OprfClient>,
}

#[derive(Serialize, Deserialize, ZeroizeOnDrop)]
struct ClientFile {
    format: String,
    version: u32,
    /// Version 1 has none, and is always of the TFHE suite.
    #[zeroize(skip)]
    suite: Option<Suite>,
    #[zeroize(skip)]
    settings: ClientSettings,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    must_choose_key: bool,
    #[serde(with = "hex")]
    signing_key: [u8; 32],
    #[serde(skip_serializing_if = "Option::is_none")]
    oprf_key: Option<Hex>,
}

#[derive(Serialize, Deserialize, Zeroize)]
struct Hex(#[serde(with = "hex")] Vec<u8>);

impl Folder {
    /// None if `dir` holds no client.
    pub(super) fn read(dir: &Path) -> Result<Option<Self>, Error> {
        let remedy = "restore it, or enrol in a new folder with a new invitation. That verifies \
                      every password record, and gives the same outputs under the same PRF key";
        let damaged = |what| Error::invalid(format!("{what}: {remedy}"));
        Self::read_file(dir, FILE, |what| damaged(what).because(Cause::DamagedFolder))
    }

    /// The client that an interrupted run was enrolling in place of this one.
    pub(super) fn successor(&self) -> Result<Option<Self>, Error> {
        let damaged =
            |what| Error::invalid(format!("{what}: delete it, and give a new invitation"));
        match Self::read_file(&self.dir, SUCCESSOR_FILE, damaged)? {
            // It has already replaced the client, and the run stopped before deleting its file.
            Some(next) if next.signer.public_key() == self.signer.public_key() => {
                next.discard();
                Ok(None)
            }
            next => Ok(next),
        }
    }

    fn read_file(
        dir: &Path,
        file: &'static str,
        damaged: impl Fn(String) -> Error,
    ) -> Result<Option<Self>, Error> {
        let path = dir.join(file);
        let Some(json) = read_json(&path)? else { return Ok(None) };
        let damaged =
            |place: &dyn Display| damaged(format!("{} is damaged ({place})", path.display()));
        // serde's own message could quote a secret.
        let unreadable = |error: serde_json::Error| {
            damaged(&format_args!("line {}, column {}", error.line(), error.column()))
        };
        #[derive(Deserialize)]
        struct Version {
            version: u32,
        }
        if serde_json::from_slice::<Version>(&json).map_err(unreadable)?.version > VERSION {
            let path = path.display();
            return Err(Error::invalid(format!("{path} is from a newer version: upgrade dmoprf")));
        }
        let stored: ClientFile = serde_json::from_slice(&json).map_err(unreadable)?;
        if stored.format != FORMAT {
            return Err(damaged(&"it names another format"));
        }
        let suite = match (stored.version, stored.suite) {
            (..=1, None) => Suite::Tfhe,
            (2, Some(suite)) => suite,
            _ => return Err(damaged(&"its version does not fit its suite")),
        };
        let tfhe_key = match (&stored.oprf_key, suite) {
            (Some(key), _) => {
                Some(OprfClient::from_bytes(&key.0).map_err(|error| damaged(&error))?)
            }
            (None, Suite::Tfhe) => return Err(damaged(&"it lacks its key")),
            (None, Suite::Linear) => None,
        };
        Ok(Some(Self {
            dir: dir.into(),
            file,
            settings: ClientSettings {
                must_choose_key: stored.must_choose_key,
                ..stored.settings.clone()
            },
            signer: Signer::from_seed(&stored.signing_key),
            suite,
            tfhe_key,
        }))
    }

    /// Saves a new client, unless `dir` has one. It blocks.
    pub(super) fn create(
        dir: PathBuf,
        settings: ClientSettings,
        suite: Suite,
    ) -> Result<Self, Error> {
        create_dir(&dir, Access::Private).map_err(|error| failed("create", &dir, &error))?;
        Self::with_new_keys(dir, FILE, settings, suite).write(FileDraft::create)
    }

    /// Saves a client that shares no secret with the one in `dir`, beside it. It blocks.
    pub(super) fn create_successor(
        dir: PathBuf,
        settings: ClientSettings,
        suite: Suite,
    ) -> Result<Self, Error> {
        Self::with_new_keys(dir, SUCCESSOR_FILE, settings, suite).write(FileDraft::replace)
    }

    fn with_new_keys(
        dir: PathBuf,
        file: &'static str,
        settings: ClientSettings,
        suite: Suite,
    ) -> Self {
        let signer = Signer::new(&mut fresh_rng());
        let tfhe_key = match suite {
            Suite::Tfhe => Some(new_tfhe_key(&signer)),
            Suite::Linear => None,
        };
        Self { dir, file, settings, signer, suite, tfhe_key }
    }

    pub(super) fn is_successor(&self) -> bool {
        self.file == SUCCESSOR_FILE
    }

    /// Makes a successor the folder's client, in one step.
    pub(super) async fn succeed(&mut self) -> Result<(), Error> {
        let waiting = self.clone();
        let succeed = move || {
            if let Some(Self { settings, .. }) = Self::read(&waiting.dir)? {
                history::add(&waiting.dir, &settings)?;
            }
            let current = Self { file: FILE, ..waiting.clone() }.write(FileDraft::replace)?;
            waiting.discard();
            Ok::<_, Error>(current)
        };
        *self = in_background(succeed).await??;
        Ok(())
    }

    /// Deletes a successor's file. A failure is harmless, since only an enrolment reads it.
    pub(super) fn discard(&self) {
        if self.is_successor() {
            let _ = std::fs::remove_file(self.dir.join(self.file));
        }
    }

    pub(super) fn suite(&self) -> Suite {
        self.suite
    }

    pub(super) fn is_enrolled(&self) -> bool {
        self.settings.key_id.is_some()
    }

    pub(super) fn blinder(&self) -> Blinder {
        match self.suite {
            Suite::Tfhe => self.tfhe_key.clone().expect("a TFHE folder has its key").into(),
            Suite::Linear => Blinder::Linear,
        }
    }

    pub(super) async fn set_settings(&mut self, settings: ClientSettings) -> Result<(), Error> {
        if settings == self.settings {
            return Ok(());
        }
        self.save(Self { settings, ..self.clone() }).await
    }

    /// Makes and saves the TFHE key, if there is none yet. A client that is not yet enrolled
    /// changes to the TFHE suite at once, so that an interrupted run resumes in it.
    pub(super) async fn tfhe_key(&mut self) -> Result<OprfClient, Error> {
        if self.tfhe_key.is_none() {
            let suite = if self.is_enrolled() { self.suite } else { Suite::Tfhe };
            let tfhe_key = Some(new_tfhe_key(&self.signer));
            self.save(Self { suite, tfhe_key, ..self.clone() }).await?;
        }
        Ok(self.tfhe_key.clone().expect("it was just saved"))
    }

    /// Notes that the server serves this client under `suite`, and the key that it evaluates under.
    pub(super) async fn complete(&mut self, suite: Suite, key: FolderKey) -> Result<(), Error> {
        let mut next = Self { suite, ..self.clone() };
        next.settings.key_id = Some(key.id);
        next.settings.must_choose_key = key.must_choose;
        if next.suite == self.suite && next.settings == self.settings {
            return Ok(());
        }
        self.save(next).await
    }

    /// Off the runtime's threads, since the first saving of a key works out its fingerprint.
    async fn save(&mut self, next: Self) -> Result<(), Error> {
        *self = in_background(move || next.write(FileDraft::replace)).await??;
        Ok(())
    }

    fn write(self, finish: fn(FileDraft) -> io::Result<()>) -> Result<Self, Error> {
        let stored = ClientFile {
            format: FORMAT.into(),
            version: VERSION,
            suite: Some(self.suite),
            settings: self.settings.clone(),
            must_choose_key: self.settings.must_choose_key,
            signing_key: *self.signer.seed(),
            oprf_key: self.tfhe_key.as_ref().map(|key| Hex(key.to_bytes().to_vec())),
        };
        write_json(&self.dir.join(self.file), &stored, finish)?;
        Ok(self)
    }
}

/// Makes enrolments in one folder take turns, as when containers that share it start together.
/// None if there is no such folder yet, or its system has no locks.
pub(super) async fn lock(dir: &Path) -> Result<Option<File>, Error> {
    let dir = dir.to_owned();
    in_background(move || File::open(dir).ok().filter(|dir| dir.lock().is_ok())).await
}

/// The key is derived from the signing seed, so that copies of one folder on several machines agree
/// on it. That is safe from a quantum computer, which gets only a hash of that seed from the
/// Ed25519 public key.
fn new_tfhe_key(signer: &Signer) -> OprfClient {
    OprfClient::new_from_seed(&Zeroizing::new(labels::FOLDER_TFHE_KEY.hash(&[signer.seed()])))
}
