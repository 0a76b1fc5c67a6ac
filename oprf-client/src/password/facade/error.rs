//! One class for each error, and the advice that goes with it.

use std::fmt::Display;
use std::time::Duration;

use crate::http::{self, ErrorKind};
use crate::password::{self, FormatError};

/// Every result but success. The message names the cause and the next step, and holds no secret.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What the caller can do about it.
    pub class: Class,
    /// How long to wait, if it is a throttle or an outage, and that is known.
    pub retry_after: Option<Duration>,
    message: String,
}

/// The classes, whose `Debug` forms are their names in every language. Most are those of
/// [`password::Error`], with `Refused` for `Service` and `KeyPending`, and `BadGrant` for a missing
/// grant too. `BadSetup` blames the client's folder, the server's URL or the invitation, and
/// `BadArgument` the calling program. `ResponseRejected` is [`ErrorKind::ResponseRejected`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Class {
    WrongPassword,
    PasswordTooLong,
    PasswordEmpty,
    PasswordCut,
    BadRecord,
    Throttled,
    UnknownKey,
    Unavailable,
    Refused,
    BadGrant,
    OutOfMemory,
    BadSetup,
    BadArgument,
    ResponseRejected,
}

impl Error {
    pub(super) fn new(class: Class, message: impl Display) -> Self {
        Self { class, message: message.to_string(), retry_after: None }
    }

    pub(super) fn adding(mut self, warning: Option<String>) -> Self {
        self.message.extend(warning.map(|warning| format!(". Also, {warning}")));
        self
    }
}

impl From<password::Error> for Error {
    fn from(error: password::Error) -> Self {
        use password::Error as Cause;
        match error {
            Cause::WrongPassword => Self::new(Class::WrongPassword, error),
            Cause::PasswordTooLong => Self::new(Class::PasswordTooLong, error),
            Cause::PasswordEmpty => Self::new(Class::PasswordEmpty, error),
            Cause::PasswordCut => Self::new(Class::PasswordCut, error),
            Cause::OutOfMemory => Self::new(Class::OutOfMemory, error),
            Cause::NeedsCustomHash => Self::new(Class::BadRecord, error),
            Cause::CustomHash(_) => Self::new(Class::BadArgument, error),
            Cause::KeyPending => {
                Self::new(Class::Refused, format_args!("{error}. `dmoprf server backup` does that"))
            }
            Cause::BadRecord(error) => error.into(),
            Cause::UnknownKey(error)
            | Cause::GrantNeeded(error)
            | Cause::BadGrant(error)
            | Cause::Throttled(error)
            | Cause::Unavailable(error)
            | Cause::Service(error) => error.into(),
        }
    }
}

impl From<http::Error> for Error {
    fn from(error: http::Error) -> Self {
        let class = match error.kind() {
            ErrorKind::Throttled | ErrorKind::LifetimeCap | ErrorKind::BatchExceedsRate => {
                Class::Throttled
            }
            ErrorKind::UnknownKey => Class::UnknownKey,
            ErrorKind::GrantNeeded | ErrorKind::BadGrant => Class::BadGrant,
            ErrorKind::ResponseRejected => Class::ResponseRejected,
            ErrorKind::Unavailable => Class::Unavailable,
            ErrorKind::InvalidInput | ErrorKind::Storage => Class::BadSetup,
            ErrorKind::NotEnrolled | ErrorKind::WrongServer | ErrorKind::Refused => Class::Refused,
        };
        let retry_after =
            error.retry_after().filter(|_| matches!(class, Class::Throttled | Class::Unavailable));
        Self { retry_after, ..Self::new(class, error.with_advice()) }
    }
}

impl From<FormatError> for Error {
    fn from(error: FormatError) -> Self {
        let advice = match error {
            FormatError::UnsupportedHash | FormatError::Unrecognised => {
                "; `dmoprf password wrap --help` lists the formats"
            }
            _ => "",
        };
        Self::new(Class::BadRecord, format_args!("{error}{advice}"))
    }
}
