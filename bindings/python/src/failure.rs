//! The library's errors as the classes of `dmoprf.exceptions`.

use std::fmt::Display;
use std::time::Duration;

use oprf_client::http::{self, ErrorKind};
use oprf_client::password::{Error, FormatError};
use pyo3::prelude::*;

const OURS: &str = "dmoprf.exceptions";

/// An exception that is not made yet, so that any thread may hold it.
pub struct Failure {
    class: (&'static str, &'static str),
    message: String,
    retry_after: Option<Duration>,
}

impl Failure {
    pub fn new(class: &'static str, message: impl Display) -> Self {
        Self { class: (OURS, class), message: message.to_string(), retry_after: None }
    }

    pub fn builtin(class: &'static str, message: impl Display) -> Self {
        Self { class: ("builtins", class), ..Self::new(class, message) }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::WrongPassword => Self::new("WrongPassword", error),
            Error::PasswordTooLong => Self::new("PasswordTooLong", error),
            Error::PasswordCut => Self::new("PasswordCut", error),
            Error::BadRecord(_) => Self::new("BadRecord", error),
            Error::OutOfMemory => Self::builtin("MemoryError", error),
            Error::UnknownKey(error)
            | Error::Throttled(error)
            | Error::Unavailable(error)
            | Error::Service(error) => error.into(),
            _ => Self::new("Error", error),
        }
    }
}

impl From<http::Error> for Failure {
    fn from(error: http::Error) -> Self {
        match error.kind() {
            ErrorKind::Throttled | ErrorKind::LifetimeCap | ErrorKind::BatchExceedsRate => {
                Self { retry_after: error.retry_after(), ..Self::new("Throttled", error) }
            }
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

impl From<oprf_client::Error> for Failure {
    fn from(error: oprf_client::Error) -> Self {
        Self::builtin("ValueError", error)
    }
}

impl<'py> IntoPyObject<'py> for Failure {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let class = py.import(self.class.0)?.getattr(self.class.1)?;
        match self.retry_after {
            Some(wait) => class.call1((self.message, wait.as_secs_f64())),
            None => class.call1((self.message,)),
        }
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        Python::attach(|py| failure.into_pyobject(py).map_or_else(|error| error, Self::from_value))
    }
}
