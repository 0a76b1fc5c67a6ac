//! Records and existing hashes, without the service.

use oprf_client::password::{ExistingHash, Policy, Record, ServerKey, Tenant, facade};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arguments::TextArgument;
use crate::failure::Failure;
use crate::linear::Bytes;
use crate::process::{build_tables, system_rng};

type Summary = (Vec<String>, &'static str, Vec<(&'static str, u32)>, bool);

/// The keys, the inner hash, its costs, and whether it is a wrapped one.
#[pyfunction]
pub fn summary(record: TextArgument) -> Result<Summary, Failure> {
    let summary = record.0.parse::<Record>()?.summary();
    let keys = summary.key_ids.iter().map(ToString::to_string).collect();
    Ok((keys, summary.inner_hash, summary.costs, summary.is_wrapped))
}

/// What tells the record from any other, stays in a rewrap, and tests no guess.
#[pyfunction]
pub fn identity(record: TextArgument) -> Result<[u8; 32], Failure> {
    Ok(record.0.parse::<Record>()?.identity())
}

/// Whether it is a hash that `verify` can check.
#[pyfunction]
pub fn is_hash(text: TextArgument) -> bool {
    text.0.parse::<ExistingHash>().is_ok()
}

#[pyfunction]
pub fn custom_hash(setting: &str, digest: &[u8]) -> Result<String, Failure> {
    Ok(facade::custom_hash(setting, digest)?.to_string())
}

#[pyfunction]
pub fn custom_parts(py: Python<'_>, hash: TextArgument) -> Option<(String, Bytes<'_>)> {
    facade::custom_parts(&hash.0).map(|(setting, digest)| (setting, PyBytes::new(py, &digest)))
}

/// How many characters the hash's record will have, with the first `$`.
#[pyfunction]
pub fn record_len(hash: TextArgument) -> Result<usize, Failure> {
    Ok(hash.0.parse::<ExistingHash>()?.record_len()?)
}

/// Wraps and unwraps a hash under a key that is thrown away, and gives it in Django's form. It raises
/// `WrongPassword` unless the record took the password.
#[pyfunction]
pub fn round_trip(py: Python<'_>, hash: TextArgument, password: &str) -> Result<String, Failure> {
    let hash = hash.0.parse()?;
    build_tables(py);
    py.detach(|| {
        let rng = &mut system_rng();
        let key = ServerKey::new(rng);
        let tenant: Tenant = "trial".parse().expect("it is a plain name");
        let policy = Policy::new(key.id(&tenant)).with_hold_failures(false);
        let records = policy.wrap(&[hash], rng).run_under(&key, &tenant, rng)?;
        let login = policy.verify(password.as_bytes(), records[0].django_form(), rng);
        login.run_under(&key, &tenant, rng)?;
        let unwrapped = policy.unwrap(&records).run_under(&key, &tenant, rng)?.remove(0);
        Ok(unwrapped.expect("this key issued its pad").django_form().to_string())
    })
}
