//! The example's plumbing: messages on a socket, and secrets in files.

use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use oprf_client::opaque::SecretKey;
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

pub(crate) const MESSAGE_LIMIT: usize = 1 << 20;
const REFUSAL: &[u8] = b"refused: ";

/// Carries messages, each behind its length.
pub(crate) struct Channel(TcpStream);

impl Channel {
    pub(crate) fn new(stream: TcpStream) -> Result<Self> {
        stream.set_read_timeout(Some(Duration::from_secs(600)))?;
        stream.set_nodelay(true)?;
        Ok(Self(stream))
    }

    pub(crate) fn send(&mut self, message: &[u8]) -> Result<()> {
        self.0.write_all(&u32::try_from(message.len())?.to_be_bytes())?;
        Ok(self.0.write_all(message)?)
    }

    pub(crate) fn refuse(&mut self, reason: &str) -> Result<()> {
        self.send(&[REFUSAL, reason.as_bytes()].concat())
    }

    pub(crate) fn receive(&mut self, limit: usize) -> Result<Vec<u8>> {
        let mut length = [0; 4];
        self.0.read_exact(&mut length)?;
        let length = u32::from_be_bytes(length) as usize;
        ensure!(length <= limit, "a message is over the limit of {limit} bytes");
        let mut message = vec![0; length];
        self.0.read_exact(&mut message)?;
        if let Some(reason) = message.strip_prefix(REFUSAL) {
            bail!("the other side says: {}", reason.escape_ascii());
        }
        Ok(message)
    }
}

pub(crate) fn load(path: &Path) -> Result<Option<Zeroizing<Vec<u8>>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => Ok(Some(bytes?.into())),
    }
}

/// Writes a new file, whole or not at all, that only its owner can read.
pub(crate) fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().expect("files lie in a folder");
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    Ok(())
}

pub(crate) fn load_or_make(
    path: &Path,
    make: impl FnOnce() -> Zeroizing<Vec<u8>>,
) -> Result<Zeroizing<Vec<u8>>> {
    if let Some(bytes) = load(path)? {
        return Ok(bytes);
    }
    let bytes = make();
    save(path, &bytes)?;
    Ok(bytes)
}

/// Lets a reader compare two keys without seeing either.
pub(crate) fn fingerprint(key: &SecretKey) -> String {
    hex::encode(&Sha256::digest(key.as_bytes())[..8])
}
