//! The servers and invitations that a folder had before it took a new invitation.
//!
//! They keep an old invitation, left in a start-up script, from leading back to a server identity
//! that has leaked. They also let checkpoints that were pinned under an earlier identity be
//! verified.

use std::path::Path;

use oprf_core::service::ServerIdentity;
use oprf_io::file::FileDraft;
use serde::{Deserialize, Serialize};

use super::ClientSettings;
use super::files::{read_json, write_json};
use crate::http::Error;

const FILE: &str = "history.json";

#[derive(Serialize, Deserialize)]
struct History {
    enrolments: Vec<Entry>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(in crate::http) struct Entry {
    pub(in crate::http) identity: ServerIdentity,
    /// The public half of the invitation.
    #[serde(with = "hex")]
    pub(in crate::http) invitation: [u8; 32],
}

/// After an interruption, the last entry may be the folder's present one.
pub(in crate::http) fn read(dir: &Path) -> Result<Vec<Entry>, Error> {
    let path = dir.join(FILE);
    let Some(json) = read_json(&path)? else { return Ok(Vec::new()) };
    let history: History = serde_json::from_slice(&json).map_err(|error| {
        Error::invalid(format!(
            "{} is damaged (line {}): restore it, or delete it and every earlier invitation",
            path.display(),
            error.line()
        ))
    })?;
    Ok(history.enrolments)
}

/// Records the server and the invitation that the folder is leaving. It blocks.
pub(super) fn add(dir: &Path, left: &ClientSettings) -> Result<(), Error> {
    let mut enrolments = read(dir)?;
    let entry = Entry { identity: left.identity, invitation: left.invitation };
    if !enrolments.contains(&entry) {
        enrolments.push(entry);
    }
    write_json(&dir.join(FILE), &History { enrolments }, FileDraft::replace)
}
