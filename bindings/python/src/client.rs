//! Calls to the service.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use oprf_client::http::{self, Enroller, HttpClient, Invitation};
use oprf_client::password::{Costs, ExistingHash, Passwords, Record, Rewrapped, Verified};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use zeroize::Zeroizing;

use crate::failure::Failure;
use crate::job::Job;
use crate::process::PerProcess;
use crate::records::{parse, parse_all};
use crate::secret::SecretArgument;

/// A client's folder, which each process opens for itself.
#[pyclass(frozen, module = "dmoprf._native")]
pub struct Client {
    folder: PathBuf,
    costs: Option<Costs>,
    timeout: Option<Duration>,
    min_layers: usize,
    opened: PerProcess<(Passwords, HttpClient)>,
}

#[pymethods]
impl Client {
    #[new]
    fn new(
        py: Python<'_>,
        folder: PathBuf,
        costs: Option<(u32, u32, u32)>,
        timeout: Option<f64>,
        min_layers: usize,
    ) -> PyResult<Self> {
        let costs = costs.map(|(memory, passes, lanes)| Costs::new(memory, passes, lanes));
        let costs = costs.transpose().map_err(|error| PyValueError::new_err(error.to_string()))?;
        let timeout = timeout.map(|seconds| {
            (Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero()))
                .ok_or_else(|| PyValueError::new_err("timeout must be a positive number"))
        });
        let timeout = timeout.transpose()?;
        let client = Self { folder, costs, timeout, min_layers, opened: PerProcess::new() };
        client.open(py)?;
        Ok(client)
    }

    /// The server and the tenant. Clients that share both verify each other's records.
    fn realm(&self, py: Python<'_>) -> PyResult<(String, String)> {
        let (_, client) = &*self.open(py)?;
        Ok((client.server_identity().to_string(), client.tenant().to_string()))
    }

    fn is_out_of_date(&self, py: Python<'_>, record: &Bound<'_, PyString>) -> PyResult<bool> {
        Ok(self.passwords(py)?.is_out_of_date(&parse(record)?))
    }

    fn hash(&self, py: Python<'_>, password: SecretArgument) -> PyResult<Job> {
        let passwords = self.passwords(py)?;
        Job::start(py, async move { Ok(passwords.hash(&password.0).await?.to_string()) })
    }

    fn verify(
        &self,
        py: Python<'_>,
        password: SecretArgument,
        record: &Bound<'_, PyString>,
    ) -> PyResult<Job> {
        let (passwords, record) = (self.passwords(py)?, record.to_string_lossy().into_owned());
        Job::start(py, async move { Ok(parts(&passwords.verify(&password.0, &record).await?)) })
    }

    fn verify_unwrapped(
        &self,
        py: Python<'_>,
        password: SecretArgument,
        hash: &Bound<'_, PyString>,
    ) -> PyResult<Job> {
        let (passwords, hash) = (self.passwords(py)?, parse(hash)?);
        Job::start(
            py,
            async move { Ok(parts(&passwords.verify_unwrapped(&password.0, &hash).await?)) },
        )
    }

    fn verify_unknown(
        &self,
        py: Python<'_>,
        password: SecretArgument,
        name: SecretArgument,
        secret: &[u8],
        like: Option<&Bound<'_, PyString>>,
    ) -> PyResult<Job> {
        let wrong_length = |_| PyValueError::new_err("the secret must be 32 random bytes");
        let secret = Zeroizing::new(<[u8; 32]>::try_from(secret).map_err(wrong_length)?);
        let (passwords, like) = (self.passwords(py)?, like.map(parse::<Record>).transpose()?);
        Job::start(py, async move {
            let (password, name) = (&password.0, &name.0);
            Ok(parts(&match like {
                Some(like) => passwords.verify_unknown_like(password, name, &secret, &like).await?,
                None => passwords.verify_unknown(password, name, &secret).await?,
            }))
        })
    }

    fn wrap(
        &self,
        py: Python<'_>,
        hashes: Vec<Bound<'_, PyString>>,
        cut_at_nul: bool,
    ) -> PyResult<Job> {
        let (passwords, mut hashes) = (self.passwords(py)?, parse_all(&hashes)?);
        if cut_at_nul {
            hashes = hashes.into_iter().map(ExistingHash::cut_at_nul).collect();
        }
        Job::start(py, async move {
            let records = if hashes.is_empty() { vec![] } else { passwords.wrap(&hashes).await? };
            Ok(records.iter().map(Record::to_string).collect::<Vec<_>>())
        })
    }

    /// For each record, the one to store and what became of it.
    fn rewrap(&self, py: Python<'_>, records: Vec<Bound<'_, PyString>>) -> PyResult<Job> {
        let texts: Vec<_> =
            records.iter().map(|text| text.to_string_lossy().into_owned()).collect();
        let (passwords, records) = (self.passwords(py)?, parse_all(&records)?);
        Job::start(py, async move {
            let done = if records.is_empty() { vec![] } else { passwords.rewrap(&records).await? };
            let outcomes = done.into_iter().zip(texts).map(|(done, text)| match done {
                Rewrapped::Layered(record) => (record.to_string(), "layered"),
                Rewrapped::AlreadyThere => (text, "already_there"),
                _ => (text, "full"),
            });
            Ok(outcomes.collect::<Vec<_>>())
        })
    }
}

impl Client {
    fn open(&self, py: Python<'_>) -> Result<Arc<(Passwords, HttpClient)>, Failure> {
        self.opened.get(py, || {
            let mut client = HttpClient::open(&self.folder)?;
            if let Some(timeout) = self.timeout {
                client = client.with_timeout(timeout);
            }
            let mut passwords = Passwords::new(client.clone()).with_min_layers(self.min_layers);
            if let Some(costs) = self.costs {
                passwords = passwords.with_costs(costs);
            }
            Ok((passwords, client))
        })
    }

    fn passwords(&self, py: Python<'_>) -> Result<Passwords, Failure> {
        Ok(self.open(py)?.0.clone())
    }
}

fn parts(verified: &Verified) -> (Option<String>, Option<Failure>) {
    let error = verified.replacement_error().cloned();
    (verified.replacement().map(Record::to_string), error.map(Failure::from))
}

#[pyfunction]
pub fn enrol(
    py: Python<'_>,
    folder: PathBuf,
    server: String,
    invitation: &Bound<'_, PyString>,
    ca_certificates: Option<String>,
) -> PyResult<Job> {
    let invitation = invitation.to_string_lossy().parse::<Invitation>();
    let invitation = invitation.map_err(|error| Failure::from(http::Error::from(error)))?;
    let mut enroller = Enroller::new(folder).server(server).invitation(invitation);
    if let Some(pem) = ca_certificates {
        enroller = enroller.ca_certificates(pem);
    }
    Job::start(py, async move { Ok(enroller.enrol(|_| ()).await.map(drop)?) })
}
