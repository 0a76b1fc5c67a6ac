//! The linear suite's steps. Each takes milliseconds, on the calling thread.

use oprf_client::{BlindState, Error, Ligero, Request, Response, linear};
use oprf_linear_server::VerifiedLinearRequest;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::process::{build_tables, system_rng};

pub type Bytes<'py> = Bound<'py, PyBytes>;

fn step<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T, Error> + Send) -> PyResult<T> {
    build_tables(py);
    py.detach(work).map_err(refused)
}

pub fn refused(error: Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}

#[pyfunction]
pub fn blind<'py>(
    py: Python<'py>,
    tag: &[u8],
    input: &[u8],
    context: &[u8],
) -> PyResult<(Bytes<'py>, Bytes<'py>)> {
    let (state, request) = step(py, || {
        let (state, request) = linear::blind(tag, input, context, &Ligero, &mut system_rng())?;
        Ok((state.to_bytes(), request.to_bytes()))
    })?;
    Ok((PyBytes::new(py, &state), PyBytes::new(py, &request)))
}

#[pyfunction]
pub fn finalize<'py>(py: Python<'py>, state: &[u8], response: &[u8]) -> PyResult<Bytes<'py>> {
    let output = step(py, || {
        linear::finalize(&BlindState::from_bytes(state)?, &Response::from_bytes(response)?)
    })?;
    Ok(PyBytes::new(py, output.as_bytes()))
}

#[pyclass(frozen, module = "dmoprf._native")]
pub struct LinearServer(pub oprf_linear_server::LinearServer);

#[pymethods]
impl LinearServer {
    #[new]
    fn new(key: Option<&[u8]>) -> PyResult<Self> {
        Ok(Self(match key {
            Some(key) => oprf_linear_server::LinearServer::from_bytes(key).map_err(refused)?,
            None => oprf_linear_server::LinearServer::new(&mut system_rng()),
        }))
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Bytes<'py> {
        PyBytes::new(py, &self.0.to_bytes())
    }

    fn evaluate<'py>(&self, py: Python<'py>, tag: &[u8], input: &[u8]) -> PyResult<Bytes<'py>> {
        Ok(PyBytes::new(py, step(py, || self.0.evaluate(tag, input))?.as_bytes()))
    }

    fn blind_evaluate<'py>(
        &self,
        py: Python<'py>,
        tag: &[u8],
        request: &[u8],
        context: &[u8],
    ) -> PyResult<Bytes<'py>> {
        let response = step(py, || {
            let request = Request::from_bytes(request)?;
            let request = VerifiedLinearRequest::new(request, &[tag], context, &Ligero)?;
            Ok(self.0.blind_evaluate(&request, &mut system_rng())?.to_bytes())
        })?;
        Ok(PyBytes::new(py, &response))
    }
}
