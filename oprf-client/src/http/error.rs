//! Failures, sorted by what the caller can do about them.

use std::time::Duration;

use oprf_core::service::InvalidValue;
use oprf_core::service::wire::{Code, Problem};

use crate::advice::Cause;

/// A failure, with a message that names the cause and the next step.
///
/// A refusal has the server's words. No other message names a command, until
/// [`with_advice`](Self::with_advice) adds it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    retry_after: Option<Duration>,
    /// From a refusal that the server signed.
    code: Option<Code>,
    cause: Option<Cause>,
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
    /// The answer is not from the server whose key the client pinned, as after `server rekey`.
    WrongServer,
    /// The server, or a proxy in front of it, refused for another reason.
    Refused,
    /// The client's folder cannot be read or written.
    Storage,
}

impl Error {
    /// An error of that kind, for code that takes the place of [`HttpClient`](super::HttpClient).
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_after: None, code: None, cause: None }
    }

    /// The same error, with a time to wait.
    #[must_use]
    pub fn with_retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }

    /// The same error, with the `dmoprf` commands that mend it, if any do, added to its message.
    #[must_use]
    pub fn with_advice(mut self) -> Self {
        match self.cause.take() {
            Some(cause) => self.followed_by(&cause.to_string()),
            None => self,
        }
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// How long the server asks the caller to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    pub(super) fn code(&self) -> Option<Code> {
        self.code
    }

    pub(super) fn because(self, cause: Cause) -> Self {
        Self { cause: Some(cause), ..self }
    }

    pub(super) fn followed_by(self, sentence: &str) -> Self {
        Self { message: format!("{}. {sentence}", self.message), ..self }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    /// The server signed something that this version cannot use.
    pub(crate) fn bad_answer(cause: impl std::fmt::Display) -> Self {
        Self::new(ErrorKind::Refused, format!("the server's answer is unusable: {cause}"))
    }

    pub(super) fn from_problem(problem: Problem) -> Self {
        let kind = match problem.code {
            Code::UnknownKey | Code::RetiredKey => ErrorKind::UnknownKey,
            Code::Throttled => ErrorKind::Throttled,
            Code::LifetimeCap => ErrorKind::LifetimeCap,
            Code::BatchExceedsRate => ErrorKind::BatchExceedsRate,
            Code::Busy | Code::Unavailable | Code::Internal | Code::TooSlow => {
                ErrorKind::Unavailable
            }
            Code::UnknownClient
            | Code::Revoked
            | Code::BadInvitation
            | Code::KeyNeeded
            | Code::WrongSuite => ErrorKind::NotEnrolled,
            _ => ErrorKind::Refused,
        };
        // The text goes to terminals and logs, so it is cut short and stripped of control characters.
        let message = problem.message.chars().filter(|c| !c.is_control()).take(1000).collect();
        let retry_after = problem.retry_after.map(Duration::from_secs);
        Self { kind, message, retry_after, code: Some(problem.code), cause: None }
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
