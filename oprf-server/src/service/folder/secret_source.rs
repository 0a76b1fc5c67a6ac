//! A root secret that is kept outside the server's folder.

use std::fmt;
use std::io::Write;
use std::path::PathBuf;

use oprf_io::file::make_durable;

use super::secret_command;
use crate::service::keys::secrets::RootSecret;
use crate::service::{Error, files};

#[derive(Clone)]
pub(super) enum SecretSource {
    File(PathBuf),
    Command(String),
}

impl SecretSource {
    pub(super) async fn read(&self) -> Result<RootSecret, Error> {
        match self {
            Self::File(path) => files::read_hex(path).map(|bytes| RootSecret::new(&bytes)),
            Self::Command(command) => secret_command::read(command).await,
        }
    }

    /// Reads a secret that keys are about to be sealed under. A file may be its only copy, so it is
    /// synced to disk first. A command runs twice, which exposes one that makes a secret up.
    pub(super) async fn read_lasting(&self) -> Result<RootSecret, Error> {
        let secret = match self {
            Self::File(path) => {
                make_durable(path).map_err(|cause| {
                    Error::invalid(format!(
                        "cannot rely on {self} ({cause}): save the root secret in a file that \
                         lasts, as with `openssl rand -hex 32 > FILE`"
                    ))
                })?;
                return self.read().await;
            }
            Self::Command(_) => self.read().await?,
        };
        if self.read().await? != secret {
            return Err(Error::invalid(
                "the root secret's command prints another secret each time: store one, and have \
                 the command print that",
            ));
        }
        Ok(secret)
    }

    /// Whether it is a file that [`provide`](Self::provide) would write.
    pub(super) fn is_absent(&self) -> bool {
        matches!(self, Self::File(path) if !path.exists())
    }

    /// Fails if it holds another secret than `root`.
    pub(super) async fn check(&self, root: &RootSecret) -> Result<(), Error> {
        if self.is_absent() || self.read_lasting().await? == *root {
            return Ok(());
        }
        let next_step = match self {
            Self::File(_) => "put the right one there, or move it aside to have it written",
            Self::Command(_) => "have the command print the right one",
        };
        Err(Error::invalid(format!(
            "{self} holds another root secret than this server's, so nothing is changed: {next_step}"
        )))
    }

    /// Writes `root` to a file that does not exist yet.
    pub(super) fn provide(&self, root: &RootSecret) -> Result<(), Error> {
        match self {
            Self::File(path) if self.is_absent() => {
                let mut draft = files::draft(path)?;
                writeln!(draft, "{}", *root.to_hex()).map_err(Error::file("write", path))?;
                files::publish(draft, path)
            }
            _ => Ok(()),
        }
    }
}

/// A command is never quoted, since it may hold a credential.
impl fmt::Display for SecretSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Command(_) => f.write_str("the output of the root secret's command"),
        }
    }
}
