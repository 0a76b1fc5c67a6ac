//! Files that appear whole or not at all, and that outlast a power cut.

use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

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
/// It has no buffer, so it keeps no copy of a secret.
#[derive(Debug)]
pub struct Draft {
    file: NamedTempFile,
    path: PathBuf,
}

impl Draft {
    /// An empty draft of `path`, whose folder must exist.
    pub fn new(path: &Path, access: Access) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix("dmoprf-").suffix(".partial");
        if access == Access::Public {
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        }
        Ok(Self { file: builder.tempfile_in(folder_of(path))?, path: path.into() })
    }

    /// Takes the name. If a file has it, that file stays, and the error is
    /// [`ErrorKind::AlreadyExists`].
    pub fn create(self) -> io::Result<()> {
        self.file.as_file().sync_all()?;
        self.file.persist_noclobber(&self.path)?;
        sync_name(&self.path)
    }

    /// Takes the name, from any file that has it.
    pub fn replace(self) -> io::Result<()> {
        self.file.as_file().sync_all()?;
        self.file.persist(&self.path)?;
        sync_name(&self.path)
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.as_file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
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

/// A folder that we may not read, or whose system cannot sync one, is no reason to fail.
fn sync_name(path: &Path) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(folder_of(path)).and_then(|folder| folder.sync_all()) {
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

    fn draft(path: &Path, text: &str) -> Draft {
        let mut draft = Draft::new(path, Access::Private).unwrap();
        draft.write_all(text.as_bytes()).unwrap();
        draft
    }

    #[test]
    fn a_file_appears_whole_and_only_replace_overwrites() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("key");
        let (first, second) = (draft(&path, "first"), draft(&path, "second"));
        assert!(!path.exists());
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
        use std::os::unix::fs::PermissionsExt;
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        let scratch = tempfile::tempdir().unwrap();
        let dir = scratch.path().join("a/b");
        create_dir(&dir, Access::Private).unwrap();
        create_dir(&dir, Access::Private).unwrap();
        assert_eq!([mode(&dir), mode(dir.parent().unwrap())], [0o700; 2]);

        let secret = draft(&dir.join("secret"), "");
        assert_eq!(mode(secret.file.path()), 0o600);
        Draft::new(&dir.join("public"), Access::Public).unwrap().create().unwrap();
        fs::write(dir.join("ordinary"), "").unwrap();
        assert_eq!(mode(&dir.join("public")), mode(&dir.join("ordinary")));
    }
}
