//! An output file that survives a kill, and gets its name only when it is whole.
//!
//! Rows go to `OUT.partial`. After each batch is on disk, `OUT.progress` is replaced to say how
//! far that file is good. Whatever lies beyond is cut off when the job resumes.

use std::fs::{self, File, TryLockError};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use oprf_core::service::{KeyId, KeyRing, KeyState};
use serde::{Deserialize, Serialize};

use super::table::Layout;
use crate::failure::{Failure, Outcome};

const FORMAT: u32 = 1;

/// What must stay the same for a job to resume.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Job {
    pub(super) input_sha256: String,
    pub(super) layout: Layout,
}

#[derive(Serialize, Deserialize)]
struct Journal {
    format: u32,
    job: Job,
    /// The active key when the job began. It tells one server and tenant from another.
    key_id: KeyId,
    /// Rows and bytes of the input that are done.
    rows: u64,
    offset: u64,
    /// Bytes of the output that they became.
    bytes: u64,
}

pub(super) struct PartialOutput {
    path: PathBuf,
    file: File,
    journal: Journal,
}

impl PartialOutput {
    /// Starts the output, or takes up what an earlier run of the same job left.
    pub(super) fn open(path: &Path, job: Job, keys: &KeyRing) -> Outcome<Self> {
        refuse_existing(path)?;
        let partial = beside(path, "partial");
        let mut earlier = None;
        if let Ok(found) = partial.symlink_metadata() {
            if !found.is_file() {
                return Err(cannot_resume(path, "is not a regular file"));
            }
            earlier = Some(lock(&partial, File::options().write(true).open(&partial))?);
        }
        let saved = if earlier.is_some() { read_journal(path)? } else { None };
        let length = earlier.as_ref().map(File::metadata).transpose()?.map_or(0, |it| it.len());
        let (file, journal) = match (earlier, saved) {
            (_, None) if length > 0 => {
                return Err(cannot_resume(path, "has no note of its progress"));
            }
            (Some(file), Some(saved)) if saved.rows > 0 => {
                (file, check_resumable(path, saved, &job, keys, length)?)
            }
            (earlier, _) => {
                // Only a file whose lock we hold is ours to remove.
                let cleared = earlier.as_ref().map_or(Ok(()), |_| fs::remove_file(&partial));
                let file = lock(&partial, cleared.and_then(|()| create_private(&partial)))?;
                let key_id = keys.active();
                (file, Journal { format: FORMAT, job, key_id, rows: 0, offset: 0, bytes: 0 })
            }
        };
        let mut output = Self { path: path.to_owned(), file, journal };
        output.file.set_len(output.journal.bytes)?;
        output.file.seek(SeekFrom::End(0))?;
        output.append(&[], 0, 0)?;
        Ok(output)
    }

    /// How many rows of the input are done.
    pub(super) fn rows(&self) -> u64 {
        self.journal.rows
    }

    /// Takes the length of those rows, which another version might have split differently.
    pub(super) fn check_offset(&self, offset: usize) -> Outcome {
        if offset as u64 != self.journal.offset {
            return Err(cannot_resume(&self.path, "was made by another version of dmoprf"));
        }
        Ok(())
    }

    /// Adds what `rows` rows of the input, of `read` bytes, became.
    pub(super) fn append(&mut self, bytes: &[u8], rows: u64, read: usize) -> Outcome {
        self.journal.offset += read as u64;
        self.journal.rows += rows;
        self.journal.bytes += bytes.len() as u64;
        let mut write = || -> io::Result<()> {
            self.file.write_all(bytes)?;
            self.file.sync_data()?;
            let next = beside(&self.path, "progress.new");
            // A kill may have left one. If it cannot be removed, creating it fails.
            let _ = fs::remove_file(&next);
            let mut note = create_private(&next)?;
            note.write_all(&serde_json::to_vec(&self.journal)?)?;
            note.sync_data()?;
            fs::rename(next, beside(&self.path, "progress"))
        };
        Ok(write().with_context(|| format!("cannot write {}.partial", self.path.display()))?)
    }

    pub(super) fn finish(self) -> Outcome {
        refuse_existing(&self.path)?;
        fs::rename(beside(&self.path, "partial"), &self.path)
            .and_then(|()| fs::remove_file(beside(&self.path, "progress")))
            .with_context(|| format!("cannot complete {}", self.path.display()))?;
        Ok(())
    }
}

pub(super) fn refuse_existing(path: &Path) -> Outcome {
    if path.symlink_metadata().is_ok() {
        let path = path.display();
        return Err(Failure::bad_input(anyhow!(
            "{path} exists; move it, or choose another --output"
        )));
    }
    Ok(())
}

fn read_journal(path: &Path) -> Outcome<Option<Journal>> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let bytes = match fs::read(beside(path, "progress")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        result => result.with_context(|| format!("cannot read {}.progress", path.display()))?,
    };
    if serde_json::from_slice(&bytes).is_ok_and(|note: Versioned| note.format > FORMAT) {
        return Err(cannot_resume(path, "comes from a newer version of dmoprf"));
    }
    serde_json::from_slice(&bytes)
        .map(Some)
        .map_err(|_| cannot_resume(path, "has a damaged note of its progress"))
}

fn check_resumable(
    path: &Path,
    saved: Journal,
    job: &Job,
    keys: &KeyRing,
    length: u64,
) -> Outcome<Journal> {
    let obstacle = if saved.job != *job {
        "was made from another table or column"
    } else if keys.state(saved.key_id).is_none_or(|state| state == KeyState::Retired) {
        "was made for another server or tenant, or under a key that is now retired"
    } else if length < saved.bytes {
        "was cut short"
    } else {
        return Ok(saved);
    };
    Err(cannot_resume(path, obstacle))
}

fn cannot_resume(path: &Path, obstacle: &str) -> Failure {
    let partial = beside(path, "partial");
    Failure::bad_input(anyhow!("{} {obstacle}; delete it to start afresh", partial.display()))
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    path.with_added_extension(suffix)
}

/// Never opens what exists, whose mode, owner and links are not ours.
fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.open(path)
}

/// Takes the file that was opened at `path` for this run alone.
fn lock(path: &Path, opened: io::Result<File>) -> Outcome<File> {
    let name = path.display();
    let file =
        opened.map_err(|error| Failure::bad_input(anyhow!("cannot write {name}: {error}")))?;
    let busy = || anyhow!("another run is writing {name}").into();
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => return Err(busy()),
        result => result.with_context(|| format!("cannot lock {name}"))?,
    }
    // Another file, or a link, may have taken the name before we had the lock.
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let (held, named) = (file.metadata()?, path.symlink_metadata()?);
        if (held.dev(), held.ino()) != (named.dev(), named.ino()) {
            return Err(busy());
        }
    }
    Ok(file)
}
