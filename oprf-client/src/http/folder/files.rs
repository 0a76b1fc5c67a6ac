//! Reading and writing the folder's JSON files. Both block.

use std::io::{self, Write};
use std::path::Path;

use oprf_io::file::{Access, FileDraft};
use serde::Serialize;
use zeroize::Zeroizing;

use crate::http::{Error, ErrorKind};

/// The file's text, less the byte order mark that an editor may add. None if there is no file.
pub(super) fn read_json(path: &Path) -> Result<Option<Zeroizing<Vec<u8>>>, Error> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => Zeroizing::new(read.map_err(|error| failed("read", path, &error))?),
    };
    Ok(Some(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec().into()))
}

/// `finish` is [`FileDraft::create`] or [`FileDraft::replace`].
pub(super) fn write_json(
    path: &Path,
    value: &impl Serialize,
    finish: fn(FileDraft) -> io::Result<()>,
) -> Result<(), Error> {
    let write = || {
        let mut draft = FileDraft::new(path, Access::Private)?;
        serde_json::to_writer_pretty(&mut draft, value)?;
        writeln!(draft)?;
        finish(draft)
    };
    write().map_err(|error| failed("write", path, &error))
}

pub(crate) fn failed(act: &str, path: &Path, error: &io::Error) -> Error {
    let kind = match error.kind() {
        io::ErrorKind::NotADirectory => ErrorKind::InvalidInput,
        _ => ErrorKind::Storage,
    };
    let (cause, advice) = match error.kind() {
        cause @ (io::ErrorKind::ReadOnlyFilesystem | io::ErrorKind::PermissionDenied)
            if act != "read" =>
        {
            (cause.to_string(), ". Run this once where the folder can be written, as its owner")
        }
        _ => (error.to_string(), ""),
    };
    Error::new(kind, format!("cannot {act} {}: {cause}{advice}", path.display()))
}
