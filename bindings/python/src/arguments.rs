//! Python's strings as the facade takes them.

use oprf_client::password::facade::Secret;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

/// The bytes of a `str` or `bytes`.
pub struct SecretArgument(pub Secret);

/// A `str`. A lone surrogate makes it unreadable, where a `UnicodeEncodeError` would quote it.
pub struct TextArgument(pub String);

impl FromPyObject<'_, '_> for SecretArgument {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let bytes = match value.is_instance_of::<PyString>() {
            // A `UnicodeEncodeError` would hold the password. Unlike `surrogateescape`, this takes
            // every string, and gives no two the same bytes.
            true => value.call_method1("encode", ("utf-8", "surrogatepass"))?,
            false => value.to_owned(),
        };
        let Ok(bytes) = bytes.cast::<PyBytes>() else {
            let kind = value.get_type().name()?;
            return Err(PyTypeError::new_err(format!("expected str or bytes, not {kind}")));
        };
        Ok(Self(bytes.as_bytes().into()))
    }
}

impl FromPyObject<'_, '_> for TextArgument {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(value.cast::<PyString>()?.to_string_lossy().into_owned()))
    }
}
