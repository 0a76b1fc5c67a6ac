//! A root secret in a file of its own.

use std::io::Write;
use std::path::Path;

use oprf_io::file::make_durable;

use crate::service::keys::secrets::RootSecret;
use crate::service::{Error, files};

pub(super) fn read(path: &Path) -> Result<RootSecret, Error> {
    files::read_hex(path).map(|bytes| RootSecret::new(&bytes))
}

/// Reads a secret that keys are about to be sealed under. The file may be its only copy, so it is
/// synced to disk first.
pub(super) fn read_lasting(path: &Path) -> Result<RootSecret, Error> {
    make_durable(path).map_err(|cause| {
        Error::invalid(format!(
            "cannot rely on {} ({cause}): save the root secret in a file that lasts, as with \
             `openssl rand -hex 32 > FILE`",
            path.display()
        ))
    })?;
    read(path)
}

/// Writes the file if there is none, and otherwise checks that it holds `root`.
pub(super) fn provide(path: &Path, root: &RootSecret) -> Result<(), Error> {
    if !path.exists() {
        let mut draft = files::draft(path)?;
        writeln!(draft, "{}", *root.to_hex()).map_err(Error::file("write", path))?;
        return files::publish(draft, path);
    }
    if read_lasting(path)? == *root {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{} holds another root secret than this server's, and is left as it was: put the right one \
         there, or move it aside to have it written",
        path.display()
    )))
}
