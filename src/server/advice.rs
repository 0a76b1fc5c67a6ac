//! Gives the server library's errors their exit status, and the command that mends them.

use anyhow::anyhow;
use oprf_server::service::{Error, ErrorKind, KeyState};

use crate::failure::Failure;

pub(super) const HOW_TO_BACK_UP: &str = "run `dmoprf server backup FILE`, or read a backup that went \
    through a pipe back into `dmoprf server backup --check -`";

pub(crate) fn failure(error: Error) -> Failure {
    let advised = anyhow!(with_advice(&error));
    match error.kind() {
        ErrorKind::InvalidInput => Failure::bad_input(advised),
        _ => advised.into(),
    }
}

fn with_advice(error: &Error) -> String {
    match error {
        Error::NoServer { .. } => format!("{error}: make one with `dmoprf server init`"),
        Error::ReplicaNeedsPostgres => format!(
            "{error}: name it with --database. To leave SQLite, first restore a backup with \
             `dmoprf server init --restore BACKUP --database URL`"
        ),
        Error::NewSecretNeeded { .. } => format!(
            "{error}: make another with `openssl rand -hex 32`, keep it safe, and name it with \
             --new-root-secret-file or --new-root-secret-command"
        ),
        Error::Rekeyed => format!(
            "{error}. In the folder where `rekey` ran, just start again. On a replica, first run \
             `dmoprf server join --dir DIR --from BACKUP` with a backup made since. If the secret \
             comes from a file or a command, put the new one there"
        ),
        Error::DatabaseTaken => {
            format!("{error}: add a replica with `dmoprf server join`, or name an empty database")
        }
        Error::StoreLost(_) => format!(
            "{error}. Unless that can be put right, move the folder aside and run `dmoprf server \
             init --restore BACKUP`. Keep the folder, since only its secret opens a copy of the store"
        ),
        Error::UnknownClient { .. } => format!("{error}: `dmoprf server clients` lists them"),
        Error::UnknownKeyNumber { .. } => format!("{error}: `dmoprf server keys` lists them"),
        Error::UnknownKeyId { .. } => format!("{error}. `dmoprf server keys` lists them"),
        Error::KeyActive { .. } => {
            format!("{error}: run `dmoprf server rotate` and `dmoprf server backup` first")
        }
        Error::KeyPending { .. } => format!("{error}: {HOW_TO_BACK_UP}"),
        Error::KeyNotChosen { choices } => {
            let choices: Vec<_> =
                choices.iter().map(|(id, state)| format!("{id} ({state})")).collect();
            format!("{error}: give --key-id with one of {}", choices.join(", "))
        }
        Error::KeyRetired { number } => {
            format!("{error}: `dmoprf server retire --undo {number}` brings it back")
        }
        Error::KeyNotRetired { number } => {
            format!("{error}: once no record needs it, run `dmoprf server retire {number}` first")
        }
        Error::KeyUsedLately { days, .. } | Error::KeyUseUnknown { days, .. } => {
            let wait = if *days == 1 { "a day".into() } else { format!("{days} days") };
            format!("{error}: let {wait} pass from then, or give --force")
        }
        Error::KeyDamaged { number } => format!(
            "{error}. If no record needs it, the server runs without it after `dmoprf server \
             retire {number}`"
        ),
        Error::KeyAltered { state: KeyState::Active, .. } => {
            format!("{error}. A newer key may have been deleted, so restore a backup")
        }
        Error::KeyAltered { number, .. } => {
            format!("{error}. State it again with `dmoprf server retire {number}`, or with --undo")
        }
        _ => error.to_string(),
    }
}
