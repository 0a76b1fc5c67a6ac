//! The public key that the folder holds the server to, for each tag and PRF key.
//!
//! A pin names no server identity, so it outlasts a rekey and a new invitation. It is never
//! replaced. All of this blocks.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use oprf_core::labels;
use oprf_core::service::{KeyId, Tenant};
use oprf_core::verifiable::PublicKey;
use oprf_io::file::{Access, FileDraft, create_dir};

use super::failed;
use crate::http::{Error, ErrorKind};

const FOLDER: &str = "public-keys";
/// Far more than a line of hex takes.
const MAX_FILE_LEN: u64 = 1 << 10;

pub(in crate::http) struct Pins {
    dir: PathBuf,
    tenant: Tenant,
    /// What could not be saved still holds for this client and its clones.
    unsaved: Mutex<HashMap<PathBuf, PublicKey>>,
}

pub(in crate::http) struct Pin {
    pub(in crate::http) key: PublicKey,
    /// Why it is not on the disk.
    pub(in crate::http) unsaved: Option<Error>,
}

impl Pins {
    pub(in crate::http) fn new(dir: &Path, tenant: &Tenant) -> Self {
        Self { dir: dir.join(FOLDER), tenant: tenant.clone(), unsaved: Mutex::default() }
    }

    /// The tag must be within its limit.
    pub(in crate::http) fn path(&self, tag: &[u8], key_id: KeyId) -> PathBuf {
        let name = labels::PINNED_TAG.hash(&[self.tenant.as_str().as_bytes(), tag]);
        self.dir.join(hex::encode(name)).join(key_id.to_string())
    }

    /// None only if there is no such file. A damaged pin must not read as a first use.
    pub(in crate::http) fn saved(path: &Path) -> Result<Option<PublicKey>, Error> {
        let mut bytes = Vec::new();
        match File::open(path).and_then(|file| file.take(MAX_FILE_LEN).read_to_end(&mut bytes)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => {
                return Ok(None);
            }
            read => read.map_err(|error| damaged(path, &error))?,
        };
        let text = String::from_utf8_lossy(&bytes);
        let parsed = text.trim_start_matches('\u{feff}').trim().parse();
        parsed.map(Some).map_err(|error| damaged(path, &error))
    }

    /// Pins `key` unless there is a pin, and gives what is pinned afterwards. Of several callers at
    /// once, in any processes, the first wins.
    pub(in crate::http) fn settle(&self, path: &Path, key: PublicKey) -> Result<Pin, Error> {
        let mut unsaved = self.unsaved.lock().unwrap_or_else(PoisonError::into_inner);
        let key = unsaved.get(path).copied().unwrap_or(key);
        let Err(error) = create(path, key) else {
            unsaved.remove(path);
            return Ok(Pin { key, unsaved: None });
        };
        if let Some(earlier) = Self::saved(path)? {
            return Ok(Pin { key: earlier, unsaved: None });
        }
        unsaved.insert(path.into(), key);
        Ok(Pin { key, unsaved: Some(failed("write", path, &error)) })
    }

    /// A pin that this client could not save.
    pub(in crate::http) fn unsaved(&self, path: &Path) -> Option<PublicKey> {
        self.unsaved.lock().unwrap_or_else(PoisonError::into_inner).get(path).copied()
    }

    /// The other PRF keys under which the same tag has a pin.
    pub(in crate::http) fn siblings(path: &Path) -> Vec<KeyId> {
        let files = path.parent().and_then(|dir| fs::read_dir(dir).ok()).into_iter().flatten();
        let others = files.flatten().filter(|file| file.path() != path);
        others.filter_map(|file| file.file_name().to_str()?.parse().ok()).collect()
    }
}

/// A pin is no secret, and an operator's command may write it for the application's user.
fn create(path: &Path, key: PublicKey) -> io::Result<()> {
    create_dir(path.parent().expect("a pin lies in a folder"), Access::Public)?;
    let mut draft = FileDraft::new(path, Access::Public)?;
    writeln!(draft, "{key}")?;
    draft.create()
}

fn damaged(path: &Path, cause: &dyn std::fmt::Display) -> Error {
    let message = format!(
        "cannot use the pin {}: {cause}. Restore it, or delete it and give the tag's public key, \
         which the server's operator has",
        path.display()
    );
    Error::new(ErrorKind::Storage, message)
}
