//! Failures of the service's set-up and administration.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use humantime::format_rfc3339_seconds as date;
use oprf_core::service::ClientId;
use oprf_core::{InvalidValue, KeyId, KeyState, Tenant};

/// A failure. [`kind`](Self::kind) says where the fault lies.
///
/// Each failure that some other call mends has a variant, so that a program can advise its users in
/// its own terms.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message explains it and its fields")]
pub enum Error {
    #[error("{} holds no server", dir.display())]
    NoServer { dir: PathBuf },
    #[error("{} already holds a server and is left as it was: choose another folder", dir.display())]
    FolderTaken { dir: PathBuf },
    #[error("replicas share a PostgreSQL database")]
    ReplicaNeedsPostgres,
    #[error("the root secret comes from {place}, which is not ours to write")]
    NewSecretNeeded { place: String },
    #[error("the server has been rekeyed, and this is its old root secret")]
    Rekeyed,
    #[error("the database already holds a server and is left as it was")]
    DatabaseTaken,
    /// The store is missing, damaged, empty, set back or another server's. A backup replaces it.
    #[error("{0}")]
    StoreLost(String),
    #[error("client {id} is unknown, revoked or forged")]
    UnknownClient { id: ClientId },
    #[error("there is no key {number}")]
    UnknownKeyNumber { number: u32 },
    #[error("unknown key: tenant {tenant} has none with that id")]
    UnknownKeyId { tenant: Tenant },
    #[error("key {number} is the active one")]
    KeyActive { number: u32 },
    #[error("key {number} is pending, since no backup holds it yet")]
    KeyPending { number: u32 },
    /// `choices` are the tenant's keys that are evaluated, oldest first.
    #[error("the server has had several keys, whose outputs differ, and none was chosen")]
    KeyNotChosen { choices: Vec<(KeyId, KeyState)> },
    #[error("key {number} is retired")]
    KeyRetired { number: u32 },
    #[error("key {number} is not retired")]
    KeyNotRetired { number: u32 },
    #[error("key {id} is retired and destroyed")]
    KeyDestroyed { id: KeyId },
    /// `days` must pass without a use.
    #[error("key {number} was used or asked for at {}, so a record may still need it", date(*at))]
    KeyUsedLately { number: u32, at: SystemTime, days: i64 },
    #[error(
        "key {number} may have been used before the upgrade or restoration at {}, so a record may \
         still need it",
        date(*known_since)
    )]
    KeyUseUnknown { number: u32, known_since: SystemTime, days: i64 },
    #[error("PRF key {number} is damaged in the database: restore a backup")]
    KeyDamaged { number: u32 },
    #[error(
        "the database has PRF key {number} as {state}, which this server did not write: find out \
         who else can write to it"
    )]
    KeyAltered { number: u32, state: KeyState },

    #[error("cannot {action} {}: {cause}", path.display())]
    File { action: &'static str, path: PathBuf, cause: Arc<io::Error> },
    /// A failure whose message is all that there is to say, with the next step.
    #[error("{message}")]
    Other { kind: ErrorKind, message: String },
}

/// Where the fault for an [`Error`] lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument, or a file that it names, is at fault.
    InvalidInput,
    /// The ring has no such key, or has retired it.
    UnknownKey,
    /// The database cannot be reached, or does not hold this server.
    Database,
    /// The operating system refused a file, a socket or a thread.
    System,
    /// The server has been rekeyed, and the folder has its old root secret.
    Rekeyed,
}

impl Error {
    /// Where the fault lies.
    pub fn kind(&self) -> ErrorKind {
        use io::ErrorKind::{InvalidData, IsADirectory, NotADirectory, NotFound};
        match self {
            Self::NoServer { .. }
            | Self::FolderTaken { .. }
            | Self::ReplicaNeedsPostgres
            | Self::NewSecretNeeded { .. }
            | Self::DatabaseTaken
            | Self::UnknownClient { .. }
            | Self::UnknownKeyNumber { .. }
            | Self::KeyActive { .. }
            | Self::KeyPending { .. }
            | Self::KeyNotChosen { .. }
            | Self::KeyNotRetired { .. }
            | Self::KeyUsedLately { .. }
            | Self::KeyUseUnknown { .. } => ErrorKind::InvalidInput,
            Self::UnknownKeyId { .. } | Self::KeyRetired { .. } | Self::KeyDestroyed { .. } => {
                ErrorKind::UnknownKey
            }
            Self::StoreLost(_) | Self::KeyDamaged { .. } | Self::KeyAltered { .. } => {
                ErrorKind::Database
            }
            Self::Rekeyed => ErrorKind::Rekeyed,
            Self::File { cause, .. } => match cause.kind() {
                InvalidData | IsADirectory | NotADirectory | NotFound => ErrorKind::InvalidInput,
                _ => ErrorKind::System,
            },
            Self::Other { kind, .. } => *kind,
        }
    }

    pub(super) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::Other { kind, message: message.into() }
    }

    pub(super) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub(super) fn database(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Database, message)
    }

    /// Adds a sentence on the state in which the failure has left things.
    pub(super) fn leaving(self, state: &str) -> Self {
        Self::new(self.kind(), format!("{self}. {state}"))
    }

    /// For `map_err`: the failure of `action` on `path`.
    pub(super) fn file(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::File { action, path: path.into(), cause: cause.into() }
    }
}

impl From<InvalidValue> for Error {
    fn from(error: InvalidValue) -> Self {
        Self::invalid(error.to_string())
    }
}

impl From<oprf_io::Error> for Error {
    fn from(error: oprf_io::Error) -> Self {
        match error {
            oprf_io::Error::Invalid(message) => Self::invalid(message),
            oprf_io::Error::Unreachable(message) => Self::database(message),
        }
    }
}
