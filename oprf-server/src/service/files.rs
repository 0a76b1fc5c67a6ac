//! Files that hold secrets.

use std::io::ErrorKind::AlreadyExists;
use std::path::Path;

use oprf_io::file::{Access, Draft};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Error;

/// What opens each of our files.
#[derive(Deserialize)]
struct Heading {
    format: String,
    version: u32,
}

/// An empty file for the owner alone, which [`publish`] turns into `path`.
pub(super) fn draft(path: &Path) -> Result<Draft, Error> {
    Draft::new(path, Access::Private).map_err(Error::file("write", path))
}

/// Gives a draft its name, unless a file has that name.
pub(super) fn publish(draft: Draft, path: &Path) -> Result<(), Error> {
    draft.create().map_err(|error| match error.kind() {
        AlreadyExists => Error::invalid(format!(
            "{} exists and is left as it was: choose another name",
            path.display()
        )),
        _ => Error::file("write", path)(error),
    })
}

/// Reads JSON of our `format`, at `version`. Errors give a place but no content, which is secret.
pub(super) fn parse<T: DeserializeOwned>(
    text: &str,
    format: &str,
    version: u32,
    path: &Path,
) -> Result<T, Error> {
    let (text, path) = (text.trim_start_matches('\u{feff}'), path.display());
    let damaged = |error: serde_json::Error| {
        let (line, column) = (error.line(), error.column());
        Error::invalid(format!(
            "{path} is damaged at line {line}, column {column}, or is not a {format} file: use \
             another copy of it, or a backup"
        ))
    };
    let heading: Heading = serde_json::from_str(text).map_err(damaged)?;
    if heading.format != format {
        return Err(Error::invalid(format!("{path} is not a {format} file")));
    }
    if heading.version > version {
        return Err(Error::invalid(format!("{path} is from a newer version: upgrade dmoprf")));
    }
    serde_json::from_str(text).map_err(damaged)
}
