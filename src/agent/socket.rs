//! A Unix socket that only its owner, or one group, can ever open.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use oprf_io::file::{Access, create_dir};
use oprf_server::service::plumbing::Listener;
use tokio::net::{UnixListener, UnixSocket, UnixStream};

use crate::failure::{Failure, Outcome};

const BACKLOG: u32 = 1024;
const WRITABLE_BY_ALL: u32 = 0o002;
const STICKY: u32 = 0o1000;

/// Dropping it frees the path for the next agent.
pub(super) struct Socket {
    listener: UnixListener,
    _claim: Claim,
}

/// The path, once it is bound.
struct Claim {
    path: PathBuf,
    inode: u64,
    _lock: File,
}

impl Socket {
    pub(super) async fn bind(path: &Path, group: Option<&str>) -> Outcome<Self> {
        let group = group.map(group_id).transpose().map_err(Failure::bad_input)?;
        let failed = || format!("cannot listen on {}", path.display());
        check_path(path).with_context(failed).map_err(Failure::bad_input)?;
        let lock = vacate(path).await.with_context(failed)?;
        Self::open(path, group, lock).with_context(failed).map_err(Failure::bad_input)
    }

    /// Nobody can connect before `listen`, whatever the umask, so access is set in between.
    fn open(path: &Path, group: Option<u32>, lock: File) -> anyhow::Result<Self> {
        let socket = UnixSocket::new_stream()?;
        socket.bind(path)?;
        let claim = Claim { path: path.into(), inode: path.symlink_metadata()?.ino(), _lock: lock };
        fs::set_permissions(path, Permissions::from_mode(0o600))?;
        if group.is_some() {
            lchown(path, None, group).context("--group must be one of this user's groups")?;
            fs::set_permissions(path, Permissions::from_mode(0o660))?;
        }
        Ok(Self { listener: socket.listen(BACKLOG)?, _claim: claim })
    }
}

impl Listener for Socket {
    type Stream = UnixStream;

    async fn next(&self) -> io::Result<(UnixStream, Option<SocketAddr>)> {
        Ok((self.listener.accept().await?.0, None))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.path.symlink_metadata().is_ok_and(|file| file.ino() == self.inode) {
            // The next start clears a socket that stays.
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn group_id(group: &str) -> anyhow::Result<u32> {
    let named = uzers::get_group_by_name(group).map(|group| group.gid());
    // `chown` takes the highest number to mean that the group stays.
    let id = named.or(group.parse().ok()).filter(|id| *id != u32::MAX);
    id.ok_or_else(|| anyhow!("there is no group {group:?}; give --group a name or a number"))
}

/// Whoever can put a socket at this path gets the passwords, and decides which ones match.
fn check_path(path: &Path) -> anyhow::Result<()> {
    std::os::unix::net::SocketAddr::from_pathname(path)
        .context("a socket's path has room for about 100 bytes; choose a shorter one")?;
    if path.symlink_metadata().is_ok_and(|file| !file.file_type().is_socket()) {
        bail!("it exists and is not a socket, so it is left as it was; choose another path");
    }
    let absolute = std::path::absolute(path)?;
    let folder = absolute.parent().context("it is in no folder")?;
    if !folder.exists() {
        create_dir(folder, Access::Public).context("its folder cannot be made")?;
        // Whatever the umask, the socket's own mode decides who connects.
        fs::set_permissions(folder, Permissions::from_mode(0o755))?;
    }
    let mode = folder.metadata()?.mode();
    if mode & (WRITABLE_BY_ALL | STICKY) == WRITABLE_BY_ALL {
        bail!("any user could replace a socket in that folder; choose one that only you can write");
    }
    if mode & WRITABLE_BY_ALL != 0 {
        tracing::warn!(
            "while the agent is down, any user can take its socket's path and answer logins: choose \
             a folder that only you can write"
        );
    }
    Ok(())
}

/// Removes a socket that nobody listens on. The lock keeps two agents that start at once from
/// taking each other's for such a one.
async fn vacate(path: &Path) -> anyhow::Result<File> {
    const TAKEN: &str = "another program is serving there; stop it, or choose another path";
    let lock = File::options()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(path.with_added_extension("lock"))
        .context("its lock file cannot be opened; choose a folder that this user can write")?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => bail!(TAKEN),
        locked => locked?,
    }
    match UnixStream::connect(path).await {
        Ok(_) => bail!(TAKEN),
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => fs::remove_file(path)?,
        Err(error) => return Err(error).context(TAKEN),
    }
    Ok(lock)
}
