//! The key that the server last named as active.
//!
//! A login by an unknown user must evaluate under a live key without first asking for one, since
//! the extra request would show that the user is unknown. So the folder keeps the last one for the
//! next process.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use oprf_core::service::KeyId;
use oprf_io::file::{Access, FileDraft};

use crate::http::in_background;

const FILE: &str = "active-key";

/// Only a hint: a file that is missing, damaged or not writable costs requests, never a result.
pub(in crate::http) struct ActiveKey {
    path: PathBuf,
    id: Mutex<KeyId>,
}

impl ActiveKey {
    pub(in crate::http) fn open(dir: &Path, at_enrolment: KeyId) -> Self {
        let path = dir.join(FILE);
        let saved = std::fs::read_to_string(&path).ok().and_then(|text| text.trim().parse().ok());
        Self { path, id: Mutex::new(saved.unwrap_or(at_enrolment)) }
    }

    pub(in crate::http) fn get(&self) -> KeyId {
        *self.id.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(in crate::http) async fn note(&self, id: KeyId) {
        if self.get() != id {
            *self.id.lock().unwrap_or_else(PoisonError::into_inner) = id;
            let path = self.path.clone();
            let _ = in_background(move || save(&path, id)).await;
        }
    }
}

/// The id is no secret, and an operator's command may write it for the application's user.
fn save(path: &Path, id: KeyId) -> io::Result<()> {
    let mut draft = FileDraft::new(path, Access::Public)?;
    writeln!(draft, "{id}")?;
    draft.replace()
}
