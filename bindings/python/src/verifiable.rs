//! The linear suite with the server's proof, on the calling thread. One input is a batch of one.

use std::ops::ControlFlow;

use oprf_client::verifiable::{self, PublicKey, VerifiableResponse, VerifiableState};
use oprf_client::{Error, Ligero, Output, Request};
use oprf_linear_server::VerifiedLinearRequest;
use oprf_linear_server::verifiable::VerifiableServer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyList};

use crate::failure::rejected;
use crate::linear::{Bytes, LinearServer, refused};
use crate::process::{build_proof_tables, build_tables, system_rng};

/// A list of `bytes`, made with no copy that would go unwiped.
pub struct Outputs(pub Vec<Output>);

impl<'py> IntoPyObject<'py> for Outputs {
    type Target = PyList;
    type Output = Bound<'py, PyList>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        PyList::new(py, self.0.iter().map(|output| PyBytes::new(py, output.as_bytes())))
    }
}

#[pyfunction]
pub fn public_key(py: Python<'_>, server: &LinearServer, tag: &[u8]) -> PyResult<[u8; 32]> {
    build_proof_tables(py);
    Ok(*py.detach(|| proving(server).public_key(tag)).map_err(refused)?.as_bytes())
}

#[pyfunction]
pub fn blind_batch<'py>(
    py: Python<'py>,
    queries: Vec<(PyBackedBytes, PyBackedBytes)>,
    context: &[u8],
) -> PyResult<(Bytes<'py>, Bytes<'py>)> {
    build_tables(py);
    let blind = || verifiable::batch_blind(&queries, context, &Ligero, &mut system_rng());
    let (state, request) = py.detach(blind).map_err(refused)?;
    Ok((PyBytes::new(py, &state.to_bytes()), PyBytes::new(py, &request.to_bytes())))
}

#[pyfunction]
pub fn evaluate_with_proof<'py>(
    py: Python<'py>,
    server: &LinearServer,
    tags: Vec<PyBackedBytes>,
    request: &[u8],
    context: &[u8],
) -> PyResult<Bytes<'py>> {
    build_proof_tables(py);
    // A full batch takes many seconds, so Ctrl-C stops it between two inputs.
    let mut signals = Ok(());
    let response = py.detach(|| {
        let request = Request::from_bytes(request)?;
        let request = VerifiedLinearRequest::new(request, &tags, context, &Ligero)?;
        proving(server).batch_blind_evaluate(&request, &Ligero, &mut system_rng(), |_| {
            signals = Python::attach(|py| py.check_signals());
            if signals.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })
    });
    signals?;
    Ok(PyBytes::new(py, &response.map_err(refused)?.to_bytes()))
}

/// A fault in the response raises `ResponseRejected`, and one in another argument `ValueError`.
#[pyfunction]
pub fn verify_and_finalize(
    py: Python<'_>,
    state: &[u8],
    response: &[u8],
    public_keys: Vec<PyBackedBytes>,
) -> PyResult<Outputs> {
    let parse = |key: &PyBackedBytes| <[u8; 32]>::try_from(&key[..]).ok().map(PublicKey::from);
    let public_keys: Vec<_> = (public_keys.iter().map(parse).collect::<Option<_>>())
        .ok_or_else(|| PyValueError::new_err("a public key is 32 bytes; for hex, use fromhex"))?;
    let state = VerifiableState::from_bytes(state).map_err(refused)?;
    let response = VerifiableResponse::from_bytes(response).map_err(rejected)?;
    build_proof_tables(py);
    match py.detach(|| verifiable::batch_finalize(&state, &response, &public_keys)) {
        Ok(outputs) => Ok(Outputs(outputs)),
        Err(error @ Error::CountMismatch { .. }) => Err(refused(error)),
        Err(error) => Err(rejected(error)),
    }
}

fn proving(server: &LinearServer) -> VerifiableServer {
    server.0.key().clone().into()
}
