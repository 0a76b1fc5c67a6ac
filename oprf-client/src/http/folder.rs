//! A client's folder: one file, with its keys and what it has pinned.

use std::io::{self, Write};
use std::path::Path;

use oprf_core::service::wire::Signer;
use oprf_core::service::{KeyId, ServerIdentity, Tenant};
use oprf_io::file::{Access, Draft, create_dir};
use serde::{Deserialize, Serialize};
use zeroize::{ZeroizeOnDrop, Zeroizing};

use super::{Error, ErrorKind};
use crate::OprfClient;

const FILE: &str = "client.json";
const FORMAT: &str = "dmoprf client";
const VERSION: u32 = 1;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    pub(super) server: String,
    /// PEM certificates to trust in place of the system's.
    pub(super) ca_certificates: Option<String>,
    pub(super) identity: ServerIdentity,
    pub(super) tenant: Tenant,
    /// The public half of the invitation.
    #[serde(with = "hex")]
    pub(super) invitation: [u8; 32],
    /// Set once the enrolment is complete, and never changed by a rotation.
    pub(super) key_id: Option<KeyId>,
}

pub(super) struct Folder {
    pub(super) settings: Settings,
    pub(super) signer: Signer,
    pub(super) oprf: OprfClient,
}

#[derive(Serialize, Deserialize, ZeroizeOnDrop)]
struct Stored {
    format: String,
    version: u32,
    #[zeroize(skip)]
    settings: Settings,
    #[serde(with = "hex")]
    signing_key: [u8; 32],
    #[serde(with = "hex")]
    oprf_key: Vec<u8>,
}

impl Folder {
    /// None if `dir` holds no client.
    pub(super) fn read(dir: &Path) -> Result<Option<Self>, Error> {
        let path = dir.join(FILE);
        let bytes = match std::fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => Zeroizing::new(read.map_err(|error| failed("read", &path, &error))?),
        };
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let damaged = |place: &dyn std::fmt::Display| {
            Error::invalid(format!(
                "{} is damaged ({place}): restore it, or enrol in a new folder with a new \
                 invitation, which gives the same outputs",
                path.display()
            ))
        };
        // serde's own message could quote a secret.
        let unreadable = |error: serde_json::Error| {
            damaged(&format_args!("line {}, column {}", error.line(), error.column()))
        };
        #[derive(Deserialize)]
        struct Version {
            version: u32,
        }
        if serde_json::from_slice::<Version>(json).map_err(unreadable)?.version > VERSION {
            let path = path.display();
            return Err(Error::invalid(format!("{path} is from a newer version: upgrade dmoprf")));
        }
        let stored: Stored = serde_json::from_slice(json).map_err(unreadable)?;
        if stored.format != FORMAT {
            return Err(damaged(&"it names another format"));
        }
        Ok(Some(Self {
            settings: stored.settings.clone(),
            signer: Signer::from_seed(&stored.signing_key),
            oprf: OprfClient::from_bytes(&stored.oprf_key).map_err(|error| damaged(&error))?,
        }))
    }

    /// Saves a new client, unless `dir` has one.
    pub(super) fn create(&self, dir: &Path) -> Result<(), Error> {
        create_dir(dir, Access::Private).map_err(|error| failed("create", dir, &error))?;
        self.draft(dir)
            .and_then(Draft::create)
            .map_err(|error| failed("write", &dir.join(FILE), &error))
    }

    /// Saves `settings`, if they are new.
    pub(super) fn update(&mut self, dir: &Path, settings: &Settings) -> Result<(), Error> {
        if *settings == self.settings {
            return Ok(());
        }
        self.settings = settings.clone();
        self.draft(dir)
            .and_then(Draft::replace)
            .map_err(|error| failed("write", &dir.join(FILE), &error))
    }

    fn draft(&self, dir: &Path) -> io::Result<Draft> {
        let stored = Stored {
            format: FORMAT.into(),
            version: VERSION,
            settings: self.settings.clone(),
            signing_key: *self.signer.seed(),
            oprf_key: self.oprf.to_bytes().to_vec(),
        };
        let mut draft = Draft::new(&dir.join(FILE), Access::Private)?;
        serde_json::to_writer_pretty(&mut draft, &stored)?;
        writeln!(draft)?;
        Ok(draft)
    }
}

fn failed(act: &str, path: &Path, error: &io::Error) -> Error {
    let kind = match error.kind() {
        io::ErrorKind::NotADirectory => ErrorKind::InvalidInput,
        _ => ErrorKind::Storage,
    };
    Error::new(kind, format!("cannot {act} {}: {error}", path.display()))
}
