//! The facade's calls, as jobs.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use oprf_client::password::facade::{self, EvaluateOptions, Evaluated, Options};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arguments::{SecretArgument, TextArgument};
use crate::failure::Failure;
use crate::job::Job;
use crate::process::{PerProcess, build_proof_tables};
use crate::verifiable::Outputs;

/// A client's folder, which each process opens for itself.
#[pyclass(frozen, module = "dmoprf._native")]
pub struct Client {
    folder: PathBuf,
    options: Options,
    format: Option<String>,
    has_custom_hash: bool,
    opened: PerProcess<facade::Client>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    costs: Option<(u32, u32, u32)>,
    min_layers: usize,
    records_only: bool,
    hold_failures: bool,
    format: Option<String>,
    has_custom_hash: bool,
}

/// What the application's function gave, and the seconds that it took.
type CustomDigest = Option<(SecretArgument, f64)>;

#[pymethods]
impl Client {
    /// Only the calls on passwords need `settings`.
    #[new]
    fn new(
        py: Python<'_>,
        folder: PathBuf,
        timeout: Option<f64>,
        settings: Option<Settings>,
    ) -> PyResult<Self> {
        let timeout = timeout.map(|seconds| {
            (Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero()))
                .ok_or_else(|| PyValueError::new_err("timeout must be a positive number"))
        });
        let mut options = Options { timeout: timeout.transpose()?, ..Options::default() };
        let (mut format, mut has_custom_hash) = (None, false);
        if let Some(settings) = settings {
            options.costs = settings.costs;
            options.min_layers = Some(settings.min_layers);
            options.records_only = settings.records_only;
            options.hold_failures = Some(settings.hold_failures);
            (format, has_custom_hash) = (settings.format, settings.has_custom_hash);
        }
        let client = Self { folder, options, format, has_custom_hash, opened: PerProcess::new() };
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

    fn custom_setting(
        &self,
        py: Python<'_>,
        password: SecretArgument,
        stored: TextArgument,
    ) -> PyResult<Job> {
        Job::start(py, self.open(py)?.custom_setting(password.0, stored.0.into()))
    }

    fn verify(
        &self,
        py: Python<'_>,
        password: SecretArgument,
        stored: TextArgument,
        cut_at_nul: bool,
        digest: CustomDigest,
    ) -> PyResult<Job> {
        let call = self.open_with(py, digest)?.verify(password.0, stored.0.into(), cut_at_nul);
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
        digest: CustomDigest,
    ) -> PyResult<Job> {
        let (client, like) = (self.open_with(py, digest)?, like.map(|like| like.0.into()));
        Job::start(py, client.verify_unknown(password.0, name.0, secret.into(), like))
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

    fn evaluate(
        &self,
        py: Python<'_>,
        tag: &[u8],
        inputs: Vec<SecretArgument>,
        key_id: Option<String>,
        public_key: Option<String>,
        unverified: bool,
    ) -> PyResult<Job> {
        build_proof_tables(py);
        let inputs = inputs.into_iter().map(|input| input.0).collect();
        let options = EvaluateOptions { key_id, public_key, unverified };
        let done = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&done);
        let count = move |count| counter.store(count, Relaxed);
        let call = self.open(py)?.evaluate(tag.to_vec(), inputs, options, count);
        let job = Job::start(py, async {
            let Evaluated { outputs, key_id, public_key, assurance, warning } = call.await?;
            Ok((Outputs(outputs), key_id, public_key, assurance, warning))
        });
        Ok(job?.counting(done))
    }
}

impl Client {
    fn open(&self, py: Python<'_>) -> Result<facade::Client, Failure> {
        let opened = self.opened.get(py, || {
            let mut client = facade::Client::open(&self.folder, self.options)?;
            if self.has_custom_hash {
                client = client.with_custom_hash();
            }
            self.format.iter().try_fold(client, |client, name| client.with_format(name))
        })?;
        Ok(facade::Client::clone(&opened))
    }

    fn open_with(&self, py: Python<'_>, digest: CustomDigest) -> Result<facade::Client, Failure> {
        let client = self.open(py)?;
        let Some((digest, seconds)) = digest else { return Ok(client) };
        let spent = Duration::try_from_secs_f64(seconds).unwrap_or_default();
        Ok(client.with_custom_digest(digest.0, spent))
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
