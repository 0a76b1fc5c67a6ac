//! The library's errors as plain values, from which `src/passwords-errors.ts` makes its classes.

use std::fmt::Display;

use napi::Either;
use napi_derive::napi;
use oprf_client::http::{self, ErrorKind};
use oprf_client::password::{Error, FormatError};

#[napi(object, object_from_js = false)]
pub struct Failure {
    pub error_class: &'static str,
    pub message: String,
    pub retry_after: Option<f64>,
}

/// A failure is returned and not thrown, so that the error's stack is the caller's.
pub fn outcome<T>(result: Result<T, Failure>) -> Either<T, Failure> {
    result.map_or_else(Either::B, Either::A)
}

impl Failure {
    pub fn out_of_range(message: impl Display) -> Self {
        Self::new("RangeError", message)
    }

    pub fn at(self, index: usize) -> Self {
        Self { message: format!("at index {index}: {}", self.message), ..self }
    }

    fn new(error_class: &'static str, message: impl Display) -> Self {
        Self { error_class, message: message.to_string(), retry_after: None }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::WrongPassword => Self::new("WrongPassword", error),
            Error::PasswordTooLong => Self::new("PasswordTooLong", error),
            Error::PasswordCut => Self::new("PasswordCut", error),
            Error::BadRecord(_) => Self::new("BadRecord", error),
            Error::UnknownKey(error)
            | Error::Throttled(error)
            | Error::Unavailable(error)
            | Error::Service(error) => error.into(),
            _ => Self::new("PasswordsError", error),
        }
    }
}

impl From<http::Error> for Failure {
    fn from(error: http::Error) -> Self {
        match error.kind() {
            ErrorKind::Throttled | ErrorKind::LifetimeCap | ErrorKind::BatchExceedsRate => Self {
                retry_after: error.retry_after().map(|wait| wait.as_secs_f64()),
                ..Self::new("Throttled", error)
            },
            ErrorKind::UnknownKey => Self::new("UnknownKey", error),
            ErrorKind::Unavailable => Self::new("Unavailable", error),
            ErrorKind::InvalidInput | ErrorKind::Storage => Self::new("BadSetup", error),
            _ => Self::new("Refused", error),
        }
    }
}

impl From<FormatError> for Failure {
    fn from(error: FormatError) -> Self {
        Self::new("BadRecord", error)
    }
}
