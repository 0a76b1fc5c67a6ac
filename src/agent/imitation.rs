//! The secret by which unknown users are imitated.
//!
//! It must outlast a restart. Under a new one, each unknown name gets a fresh rate while real users
//! keep theirs, which tells them apart. So the agent does not start without a file.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::Context;
use oprf_io::file::{Access, FileDraft};
use oprf_server::service::plumbing::read_hex;
use rand::Rng;
use zeroize::Zeroizing;

pub(super) fn read_or_make(path: &Path) -> anyhow::Result<Zeroizing<[u8; 32]>> {
    if !path.exists() {
        match make(path) {
            Ok(()) => tracing::warn!(
                file = %path.display(),
                "made a secret for unknown users: give a copy to this site's other agents"
            ),
            // Another agent was quicker.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => Err(error).with_context(|| {
                format!(
                    "cannot keep the secret for unknown users in {}. Give --secret-file a path that \
                     can be written, or a file from `openssl rand -hex 32`",
                    path.display()
                )
            })?,
        }
    }
    let secret = read_hex(path)?;
    super::warn_if_open_to_all(path)?;
    Ok(secret)
}

fn make(path: &Path) -> io::Result<()> {
    let mut secret = Zeroizing::new([0; 32]);
    rand::rng().fill_bytes(&mut *secret);
    let digits = Zeroizing::new(hex::encode(&secret[..]));
    let mut draft = FileDraft::new(path, Access::Private)?;
    writeln!(draft, "{}", *digits)?;
    draft.create()
}
