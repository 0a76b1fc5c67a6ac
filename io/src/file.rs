//! Files that appear whole or not at all, and that outlast a power cut.

use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};
#[cfg(unix)]
use std::{fs::Permissions, os::unix::fs::MetadataExt, os::unix::fs::PermissionsExt};

use tempfile::TempPath;

/// Who may read a new file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The owner alone, from the file's creation.
    Private,
    /// Whoever the umask allows.
    Public,
}

/// A temporary file beside the one that it is to become. Dropping it deletes it.
///
/// A private draft has no name until it is whole, so a process that is killed while it writes leaves
/// no secret behind. It has no buffer either.
#[derive(Debug)]
pub struct FileDraft {
    file: File,
    name: Option<TempPath>,
    path: PathBuf,
}

impl FileDraft {
    /// An empty draft of `path`, whose folder must exist.
    pub fn new(path: &Path, access: Access) -> io::Result<Self> {
        let (file, name) = match access {
            Access::Private => (tempfile::tempfile_in(folder_of(path))?, None),
            Access::Public => {
                let (file, name) =
                    names().make_in(folder_of(path), |at| File::create_new(at))?.into_parts();
                (file, Some(name))
            }
        };
        #[cfg(unix)]
        if access == Access::Private && file.metadata()?.mode() & 0o077 != 0 {
            // A file system without modes, such as FAT, may refuse. Its mount then decides.
            let _ = file.set_permissions(Permissions::from_mode(0o600));
        }
        Ok(Self { file, name, path: path.into() })
    }

    /// A private draft of the file that `path` leads to, with that file's owner and mode. So a
    /// service can still read what an administrator has rewritten.
    pub fn of_existing(path: &Path) -> io::Result<Self> {
        let draft = Self::new(&path.canonicalize()?, Access::Private)?;
        copy_access(&File::open(path)?, &draft.file)?;
        Ok(draft)
    }

    /// Moves the draft to its path. If a file is there, that file stays, and the error is
    /// [`ErrorKind::AlreadyExists`].
    pub fn create(mut self) -> io::Result<()> {
        self.file.sync_all()?;
        match link(&self.file, &self.path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Err(error),
            Err(_) => self.take_name()?.persist_noclobber(&self.path)?,
            Ok(()) => {}
        }
        sync_name(&self.path)
    }

    /// Moves the draft to its path, and replaces any file that is there.
    pub fn replace(mut self) -> io::Result<()> {
        self.file.sync_all()?;
        self.take_name()?.persist(&self.path)?;
        sync_name(&self.path)
    }

    /// Links the contents to a temporary name, or copies them to one where the system cannot link.
    fn take_name(&mut self) -> io::Result<TempPath> {
        let folder = folder_of(&self.path);
        let linked = || names().make_in(folder, |name| link(&self.file, name)).ok();
        if let Some(name) = self.name.take().or_else(|| Some(linked()?.into_temp_path())) {
            return Ok(name);
        }
        let mut copy = names().tempfile_in(folder)?;
        copy_access(&self.file, copy.as_file())?;
        self.file.rewind()?;
        io::copy(&mut self.file, copy.as_file_mut())?;
        copy.as_file().sync_all()?;
        Ok(copy.into_temp_path())
    }
}

impl Write for FileDraft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn names() -> tempfile::Builder<'static, 'static> {
    let mut names = tempfile::Builder::new();
    names.prefix("dmoprf-").suffix(".partial");
    names
}

#[cfg(target_os = "linux")]
fn link(file: &File, name: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, linkat};
    let open_file = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file));
    Ok(linkat(CWD, open_file, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

#[cfg(not(target_os = "linux"))]
fn link(_: &File, _: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

fn copy_access(from: &File, to: &File) -> io::Result<()> {
    let wanted = from.metadata()?;
    let found = to.metadata()?;
    #[cfg(unix)]
    if (wanted.uid(), wanted.gid()) != (found.uid(), found.gid()) {
        // If the mode gives the group no access, leave the group alone: we may not be allowed to
        // set it.
        let group = Some(wanted.gid()).filter(|_| wanted.mode() & 0o070 != 0);
        std::os::unix::fs::fchown(to, Some(wanted.uid()), group)?;
    }
    if wanted.permissions() != found.permissions() {
        to.set_permissions(wanted.permissions())?;
    }
    Ok(())
}

/// Waits until no other process has locked `dir`, and keeps it locked until the result is dropped.
pub fn lock_dir(dir: &Path) -> io::Result<File> {
    // Windows cannot lock a folder itself.
    let lock = if cfg!(unix) { File::open(dir) } else { File::create(dir.join("lock")) }?;
    lock.lock().map(|()| lock)
}

/// Makes `dir` and any parents that it lacks, durably.
pub fn create_dir(dir: &Path, access: Access) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    if access == Access::Private {
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    }
    let missing: Vec<_> = dir.ancestors().take_while(|dir| !dir.exists()).collect();
    builder.recursive(true).create(dir)?;
    missing.into_iter().try_for_each(sync_name)
}

/// Makes a file that someone else wrote outlast a power cut. A pipe, which can be read only once,
/// gives [`ErrorKind::InvalidInput`].
pub fn make_durable(path: &Path) -> io::Result<()> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
    }
    let path = path.canonicalize()?;
    sync(&path).and_then(|()| sync_name(&path))
}

fn sync_name(path: &Path) -> io::Result<()> {
    sync(folder_of(path))
}

/// Syncs a file or a folder. One that we may not open, or whose file system cannot sync, is
/// skipped.
fn sync(path: &Path) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(path).and_then(|file| file.sync_all()) {
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => {
            Ok(())
        }
        synced => synced,
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn draft(path: &Path, text: &str) -> FileDraft {
        let mut draft = FileDraft::new(path, Access::Private).unwrap();
        draft.write_all(text.as_bytes()).unwrap();
        draft
    }

    #[test]
    fn a_file_appears_whole_and_only_replace_overwrites() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("key");
        let first = draft(&path, "first");
        let second = draft(&path, "second");
        assert!(cfg!(windows) || fs::read_dir(&dir).unwrap().count() == 0);
        first.create().unwrap();
        assert_eq!(second.create().unwrap_err().kind(), ErrorKind::AlreadyExists);
        drop(draft(&path, "abandoned"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "first");
        draft(&path, "third").replace().unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "third");
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn private_is_for_the_owner_and_public_follows_the_umask() {
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        let scratch = tempfile::tempdir().unwrap();
        let dir = scratch.path().join("a/b");
        create_dir(&dir, Access::Private).unwrap();
        create_dir(&dir, Access::Private).unwrap();
        assert_eq!([mode(&dir), mode(dir.parent().unwrap())], [0o700; 2]);

        draft(&dir.join("secret"), "").create().unwrap();
        assert_eq!(mode(&dir.join("secret")), 0o600);
        FileDraft::new(&dir.join("public"), Access::Public).unwrap().create().unwrap();
        fs::write(dir.join("ordinary"), "").unwrap();
        assert_eq!(mode(&dir.join("public")), mode(&dir.join("ordinary")));
    }

    #[cfg(unix)]
    #[test]
    fn a_file_that_cannot_be_linked_is_copied() {
        let dir = tempfile::tempdir().unwrap();
        // A file that has lost its name cannot get another, as on systems without O_TMPFILE.
        let file = tempfile::NamedTempFile::new_in(&dir).unwrap().into_file();
        let mut draft = FileDraft { file, name: None, path: dir.path().join("key") };
        draft.write_all(b"whole").unwrap();
        draft.create().unwrap();
        assert_eq!(fs::read(dir.path().join("key")).unwrap(), b"whole");
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn a_rewritten_file_keeps_its_owner_its_mode_and_the_link_to_it() {
        let dir = tempfile::tempdir().unwrap();
        let file = dir.path().join("file");
        let link = dir.path().join("link");
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o440)).unwrap();
        // Only root can give a file away.
        let _ = std::os::unix::fs::chown(&file, Some(1234), Some(5678));
        std::os::unix::fs::symlink(&file, &link).unwrap();
        let access =
            || fs::metadata(&file).map(|file| (file.uid(), file.gid(), file.mode())).unwrap();
        let before = access();

        let mut draft = FileDraft::of_existing(&link).unwrap();
        draft.write_all(b"new").unwrap();
        draft.replace().unwrap();
        assert_eq!((access(), fs::read(&file).unwrap()), (before, b"new".to_vec()));
    }
}
