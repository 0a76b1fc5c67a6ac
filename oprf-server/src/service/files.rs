//! Files that hold secrets.

use std::io::ErrorKind::AlreadyExists;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use super::Error;

/// What opens each of our files.
#[derive(Deserialize)]
struct Heading {
    format: String,
    version: u32,
}

/// Makes `dir` and its parents, for the owner alone.
pub(super) fn create_private_dir(dir: &Path) -> Result<(), Error> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(dir).map_err(Error::file("create", dir))
}

/// An empty file of mode 0600, which [`publish`] turns into `path`.
pub(super) fn draft(path: &Path) -> Result<NamedTempFile, Error> {
    NamedTempFile::new_in(parent(path)).map_err(Error::file("write", path))
}

/// Gives a draft its name, durably and all at once, unless a file has that name.
pub(super) fn publish(draft: NamedTempFile, path: &Path) -> Result<(), Error> {
    let failed = Error::file("write", path);
    draft.as_file().sync_all().map_err(&failed)?;
    draft.persist_noclobber(path).map_err(|refusal| match refusal.error.kind() {
        AlreadyExists => Error::invalid(format!(
            "{} exists and is left as it was: choose another name",
            path.display()
        )),
        _ => failed(refusal.error),
    })?;
    #[cfg(unix)]
    std::fs::File::open(parent(path)).and_then(|dir| dir.sync_all()).map_err(failed)?;
    Ok(())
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
            "{path} is damaged at line {line}, column {column}, or is not a {format} file"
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

fn parent(path: &Path) -> &Path {
    path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
