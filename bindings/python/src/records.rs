//! Records and existing hashes, without the service.

use std::str::FromStr;

use oprf_client::MAX_BATCH;
use oprf_client::password::{Attempt, Draft, ExistingHash, FormatError, Record};
use oprf_linear_server::LinearServer;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::failure::Failure;
use crate::process::build_tables;
use crate::secret::{SecretArgument, system_rng};

pub fn parse<T: FromStr<Err = FormatError>>(text: &Bound<'_, PyString>) -> Result<T, Failure> {
    Ok(text.to_string_lossy().parse()?)
}

pub fn parse_all<T: FromStr<Err = FormatError>>(
    texts: &[Bound<'_, PyString>],
) -> Result<Vec<T>, Failure> {
    if texts.len() > MAX_BATCH {
        let message = format!("one call takes at most {MAX_BATCH} items: split the list");
        return Err(Failure::builtin("ValueError", message));
    }
    let parsed = texts.iter().enumerate().map(|(index, text)| {
        text.to_string_lossy().parse().map_err(|error: FormatError| match texts.len() {
            1 => error.into(),
            _ => Failure::new("BadRecord", format_args!("at index {index}: {error}")),
        })
    });
    parsed.collect()
}

#[pyfunction]
pub fn django_form(record: &Bound<'_, PyString>) -> PyResult<String> {
    Ok(parse::<Record>(record)?.django_form().into())
}

type Summary = (Vec<String>, &'static str, Vec<(&'static str, u32)>, bool);

/// The keys, the inner hash, its costs, and whether it is a wrapped one.
#[pyfunction]
pub fn summary(record: &Bound<'_, PyString>) -> PyResult<Summary> {
    let summary = parse::<Record>(record)?.summary();
    let keys = summary.key_ids.iter().map(ToString::to_string).collect();
    Ok((keys, summary.inner_hash, summary.costs, summary.is_wrapped))
}

/// Wraps a hash under a key that is thrown away, to show what the service would make of it. Given a
/// password, it raises `WrongPassword` unless the record takes that.
#[pyfunction]
#[pyo3(signature = (hash, password=None))]
pub fn try_wrap(
    py: Python<'_>,
    hash: &Bound<'_, PyString>,
    password: Option<SecretArgument>,
) -> PyResult<String> {
    let hash: ExistingHash = parse(hash)?;
    build_tables(py);
    let trial = || -> Result<String, Failure> {
        let (server, key_id) = (LinearServer::new(&mut system_rng()), [0; 8].into());
        let draft = Draft::wrap(&hash, &mut system_rng());
        let output = server.evaluate(&draft.tag(), draft.input())?;
        let record = draft.finish(key_id, &output);
        if let Some(password) = password {
            let attempt = Attempt::new(&password.0, &record)?;
            let output = server.evaluate(&attempt.tag(), attempt.input())?;
            attempt.finish(key_id, &output)?;
        }
        Ok(record.to_string())
    };
    Ok(py.detach(trial)?)
}
