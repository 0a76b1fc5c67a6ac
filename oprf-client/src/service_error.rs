//! Failures of a call to a server, sorted by what the caller can do about them.

use std::time::Duration;

use oprf_core::InvalidValue;
#[cfg(feature = "http")]
use oprf_core::service::wire::Code;

#[cfg(feature = "http")]
use crate::advice::Cause;

/// A failure, with a message that names the cause and the next step.
///
/// A refusal has the server's words. No other message names a command, until
/// `with_advice` adds it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub(crate) kind: ErrorKind,
    pub(crate) message: String,
    pub(crate) retry_after: Option<Duration>,
    /// From a refusal that the server signed.
    #[cfg(feature = "http")]
    pub(crate) code: Option<Code>,
    #[cfg(feature = "http")]
    pub(crate) cause: Option<Cause>,
}

/// What a caller can do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument, or a file that it names, is at fault.
    InvalidInput,
    /// The server has no such key for this tenant, or has retired it.
    UnknownKey,
    /// A rate is used up. [`Error::retry_after`] says for how long, unless it is a proxy's rate and
    /// the proxy does not say.
    Throttled,
    /// The tag is used up under this key. Waiting will not help.
    LifetimeCap,
    /// The batch alone is more than a rate allows. Waiting will not help.
    BatchExceedsRate,
    /// The server is unreachable, busy, slow or without its database. Try later.
    Unavailable,
    /// The client is unknown, revoked, half enrolled or enrolled for another suite, or its
    /// invitation is not valid.
    NotEnrolled,
    /// Records of format 3 were to be rewrapped or unwrapped, and no grant was given.
    GrantNeeded,
    /// The grant has ended, or is for another server, tenant or right.
    BadGrant,
    /// The answer is not from the server whose key the client pinned, as after `server rekey`.
    WrongServer,
    /// The server signed an answer that is under another public key, or whose proof is false or
    /// missing. Nothing of it was given out.
    ResponseRejected,
    /// The server, or a proxy in front of it, refused for another reason.
    Refused,
    /// The client's folder cannot be read or written.
    Storage,
}

impl Error {
    /// An error of that kind, for a transport of your own.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            retry_after: None,
            #[cfg(feature = "http")]
            code: None,
            #[cfg(feature = "http")]
            cause: None,
        }
    }

    /// The same error, with a time to wait.
    #[must_use]
    pub fn with_retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// How long to wait: as the server asks, or until a server that hangs is next tried.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }
}

impl From<InvalidValue> for Error {
    fn from(error: InvalidValue) -> Self {
        Self::invalid(error.to_string())
    }
}

impl From<oprf_core::Error> for Error {
    fn from(error: oprf_core::Error) -> Self {
        match error {
            oprf_core::Error::ProvingFailed(_) => Self::new(ErrorKind::Refused, error.to_string()),
            _ => Self::invalid(error.to_string()),
        }
    }
}
