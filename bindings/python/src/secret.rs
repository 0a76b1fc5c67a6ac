//! Secrets from Python, and from the system.

use oprf_client::MAX_INPUT_LEN;
use oprf_client::rand_core::{CryptoRng, UnwrapErr};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};
use rand::rngs::SysRng;
use zeroize::Zeroizing;

/// The system's generator, which has no state for a fork to copy.
pub fn system_rng() -> impl CryptoRng {
    UnwrapErr(SysRng)
}

/// The bytes of a `str` or `bytes`.
pub struct SecretArgument(pub Zeroizing<Vec<u8>>);

impl FromPyObject<'_, '_> for SecretArgument {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let bytes = match value.is_instance_of::<PyString>() {
            // A `UnicodeEncodeError` would hold the password. Unlike `surrogateescape`, this takes
            // every string, and gives no two the same bytes.
            true => value.call_method1("encode", ("utf-8", "surrogatepass"))?,
            false => value.to_owned(),
        };
        let Ok(bytes) = bytes.cast::<PyBytes>().map(PyBytesMethods::as_bytes) else {
            let kind = value.get_type().name()?;
            return Err(PyTypeError::new_err(format!("expected str or bytes, not {kind}")));
        };
        // One byte past the limit is enough for the library to refuse it.
        Ok(Self(Zeroizing::new(bytes[..bytes.len().min(MAX_INPUT_LEN + 1)].to_vec())))
    }
}
