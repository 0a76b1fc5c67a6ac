//! The facade's calls, as jobs.

use std::path::PathBuf;
use std::time::Duration;

use oprf_client::password::facade::{self, Options};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arguments::{SecretArgument, TextArgument};
use crate::failure::Failure;
use crate::job::Job;
use crate::process::PerProcess;

/// A client's folder, which each process opens for itself.
#[pyclass(frozen, module = "dmoprf._native")]
pub struct Client {
    folder: PathBuf,
    options: Options,
    opened: PerProcess<facade::Client>,
}

#[pymethods]
impl Client {
    #[new]
    fn new(
        py: Python<'_>,
        folder: PathBuf,
        costs: Option<(u32, u32, u32)>,
        timeout: Option<f64>,
        min_layers: Option<usize>,
        records_only: bool,
        hold_failures: bool,
    ) -> PyResult<Self> {
        let timeout = timeout.map(|seconds| {
            (Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero()))
                .ok_or_else(|| PyValueError::new_err("timeout must be a positive number"))
        });
        let timeout = timeout.transpose()?;
        let hold_failures = Some(hold_failures);
        let options = Options { costs, timeout, min_layers, records_only, hold_failures };
        let client = Self { folder, options, opened: PerProcess::new() };
        client.open(py)?;
        Ok(client)
    }

    fn realm(&self, py: Python<'_>) -> PyResult<(String, String)> {
        Ok(self.open(py)?.realm())
    }

    fn needs_rehash(&self, py: Python<'_>, stored: TextArgument) -> Result<bool, Failure> {
        Ok(self.open(py)?.needs_rehash(stored.0.into())?)
    }

    fn hash(&self, py: Python<'_>, password: SecretArgument) -> PyResult<Job> {
        Job::start(py, self.open(py)?.hash(password.0))
    }

    fn verify(
        &self,
        py: Python<'_>,
        password: SecretArgument,
        stored: TextArgument,
        cut_at_nul: bool,
    ) -> PyResult<Job> {
        let call = self.open(py)?.verify(password.0, stored.0.into(), cut_at_nul);
        Job::start(py, async {
            let verified = call.await?;
            let error = verified.replacement_error.map(Failure::from);
            Ok((verified.replacement, error, verified.sent_receipt))
        })
    }

    fn verify_unknown(
        &self,
        py: Python<'_>,
        password: SecretArgument,
        name: SecretArgument,
        secret: &[u8],
        like: Option<TextArgument>,
    ) -> PyResult<Job> {
        let like = like.map(|like| like.0.into());
        Job::start(py, self.open(py)?.verify_unknown(password.0, name.0, secret.into(), like))
    }

    fn wrap(&self, py: Python<'_>, hashes: Vec<TextArgument>, cut_at_nul: bool) -> PyResult<Job> {
        Job::start(py, self.open(py)?.wrap(strings(hashes).into(), cut_at_nul))
    }

    fn rewrap(
        &self,
        py: Python<'_>,
        records: Vec<TextArgument>,
        grant: Option<TextArgument>,
    ) -> PyResult<Job> {
        let call = self.open(py)?.rewrap(strings(records), grant.map(|grant| grant.0.into()));
        let fields = |each: facade::Rewrapped| (each.record, each.outcome, each.needs_old_key);
        Job::start(py, async move { Ok(call.await?.into_iter().map(fields).collect::<Vec<_>>()) })
    }

    fn unwrap(
        &self,
        py: Python<'_>,
        records: Vec<TextArgument>,
        grant: Option<TextArgument>,
    ) -> PyResult<Job> {
        let call = self.open(py)?.unwrap(strings(records), grant.map(|grant| grant.0.into()));
        let fields = |each: facade::Unwrapped| (each.hash, each.outcome);
        Job::start(py, async move { Ok(call.await?.into_iter().map(fields).collect::<Vec<_>>()) })
    }
}

impl Client {
    fn open(&self, py: Python<'_>) -> Result<facade::Client, Failure> {
        let opened = self.opened.get(py, || facade::Client::open(&self.folder, self.options))?;
        Ok(facade::Client::clone(&opened))
    }
}

fn strings(texts: Vec<TextArgument>) -> Vec<String> {
    texts.into_iter().map(|text| text.0).collect()
}

#[pyfunction]
pub fn enrol(
    py: Python<'_>,
    folder: PathBuf,
    server: String,
    invitation: TextArgument,
    ca_certificates: Option<String>,
    allow_http: bool,
) -> PyResult<Job> {
    Job::start(py, facade::enrol(folder, server, invitation.0.into(), ca_certificates, allow_http))
}
