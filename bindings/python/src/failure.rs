//! The facade's errors as the classes of `dmoprf.exceptions`.

use oprf_client::password::facade::{Class, Error};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// An exception that is not made yet, so that any thread may hold it.
pub struct Failure(Error);

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl<'py> IntoPyObject<'py> for Failure {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let class = match self.0.class {
            Class::BadArgument => py.get_type::<PyValueError>().into_any(),
            ours => py.import("dmoprf.exceptions")?.getattr(format!("{ours:?}"))?,
        };
        match self.0.retry_after {
            Some(wait) => class.call1((self.0.to_string(), wait.as_secs_f64())),
            None => class.call1((self.0.to_string(),)),
        }
    }
}

/// The `ResponseRejected` of a response that was checked without the service.
pub fn rejected(cause: impl ToString) -> PyErr {
    pyo3::import_exception!(dmoprf.exceptions, ResponseRejected);
    ResponseRejected::new_err(cause.to_string())
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        Python::attach(|py| failure.into_pyobject(py).map_or_else(|error| error, Self::from_value))
    }
}
