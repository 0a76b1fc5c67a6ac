//! Records and existing hashes, without the service.

use oprf_client::password::{Policy, Record};
use oprf_linear_server::LinearServer;
use pyo3::prelude::*;

use crate::arguments::TextArgument;
use crate::failure::Failure;
use crate::process::{build_tables, system_rng};

type Summary = (Vec<String>, &'static str, Vec<(&'static str, u32)>, bool);

/// The keys, the inner hash, its costs, and whether it is a wrapped one.
#[pyfunction]
pub fn summary(record: TextArgument) -> Result<Summary, Failure> {
    let summary = record.0.parse::<Record>()?.summary();
    let keys = summary.key_ids.iter().map(ToString::to_string).collect();
    Ok((keys, summary.inner_hash, summary.costs, summary.is_wrapped))
}

/// Wraps a hash under a key that is thrown away, to show what the service would make of it. Given a
/// password, it raises `WrongPassword` unless the record takes that.
#[pyfunction]
#[pyo3(signature = (hash, password=None))]
pub fn try_wrap(
    py: Python<'_>,
    hash: TextArgument,
    password: Option<&str>,
) -> Result<String, Failure> {
    let hash = hash.0.parse()?;
    build_tables(py);
    py.detach(|| {
        let rng = &mut system_rng();
        let server = LinearServer::new(rng);
        let tenant = "trial".parse().expect("it is a name");
        let policy = Policy::new(server.key().id(&tenant)).with_hold_failures(false);
        let record = policy.wrap(&[hash], rng).run_under(server.key(), &tenant, rng)?[0].to_string();
        if let Some(password) = password {
            policy.verify(password.as_bytes(), &record, rng).run_under(server.key(), &tenant, rng)?;
        }
        Ok(record)
    })
}
