//! Failures of the service's set-up and administration.

use std::path::Path;

use oprf_core::service::InvalidValue;

/// A failure, with a message that names the cause and the next step.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// What a caller can do about an [`Error`].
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
    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(super) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub(super) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub(super) fn database(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Database, message)
    }

    /// For `map_err`: the failure to `act` on `path`.
    pub(super) fn file(act: &str, path: &Path) -> impl Fn(std::io::Error) -> Self {
        use std::io::ErrorKind::{InvalidData, IsADirectory, NotADirectory, NotFound};
        move |error| {
            let kind = match error.kind() {
                InvalidData | IsADirectory | NotADirectory | NotFound => ErrorKind::InvalidInput,
                _ => ErrorKind::System,
            };
            Self::new(kind, format!("cannot {act} {}: {error}", path.display()))
        }
    }
}

impl From<InvalidValue> for Error {
    fn from(error: InvalidValue) -> Self {
        Self::invalid(error.to_string())
    }
}
