//! An output file that survives a kill, and gets its name only when it is whole.
//!
//! Rows go to `OUT.partial`. After each batch is on disk, `OUT.progress` is replaced to say how
//! far that file is good. When the job resumes, that much is checked against the table, row by row,
//! and whatever lies beyond is cut off.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use oprf_client::password::{ExistingHash, KeyId};
use oprf_core::{KeyRing, KeyState};
use oprf_io::file::{Access, FileDraft};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::change::{ChangeOptions, Made};
use crate::error::{Error, Obstacle};
use crate::event::{Event, Place};
use crate::pipeline::{Batch, Output};
use crate::source::fingerprint;
use crate::table::{Piece, TableLayout};

const FORMAT: u32 = 4;

/// What must stay the same for a job to resume.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TableJob {
    pub(crate) input_sha256: String,
    pub(crate) layout: TableLayout,
    #[serde(flatten)]
    pub(crate) options: ChangeOptions,
}

#[derive(Serialize, Deserialize)]
struct Journal {
    format: u32,
    job: TableJob,
    /// The active key when the job began. It tells one server and tenant from another.
    key_id: KeyId,
    /// How much of the output is good.
    bytes: u64,
    /// Of that much, after an unwrap: a hash has no checksum of its own, as a record has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sha256: Option<String>,
}

pub(crate) struct PartialOutput {
    path: PathBuf,
    file: File,
    journal: Journal,
    rows: u64,
    /// Has taken in the good part of the output.
    hasher: Sha256,
    /// How much an earlier run wrote, while that is being checked.
    claimed: Option<u64>,
}

impl PartialOutput {
    /// Starts the output, or takes up what an earlier run of the same job left.
    pub(crate) fn open(
        path: &Path,
        job: TableJob,
        keys: &KeyRing,
        report: &mut impl FnMut(Event),
    ) -> Result<Self, Error> {
        refuse_existing(path)?;
        let partial = beside(path, "partial");
        let mut earlier = None;
        if let Ok(found) = partial.symlink_metadata() {
            if !found.is_file() {
                return Err(cannot_resume(path, Obstacle::NotAFile));
            }
            earlier = Some(lock(&partial, File::options().read(true).write(true).open(&partial))?);
        }
        let saved = if earlier.is_some() { read_journal(path)? } else { None };
        let unreadable = disk("read", &partial);
        let metadata = earlier.as_ref().map(File::metadata).transpose().map_err(&unreadable)?;
        let length = metadata.map_or(0, |it| it.len());
        let is_superseded = saved.as_ref().is_some_and(|saved| saved.is_superseded(&job, keys));
        if is_superseded {
            report(Event::Restarted);
        }
        let path = path.to_owned();
        let hasher = Sha256::new();
        match (earlier, saved) {
            (_, None) if length > 0 => Err(cannot_resume(&path, Obstacle::NoJournal)),
            (Some(file), Some(saved)) if saved.bytes > 0 && !is_superseded => {
                let mut journal = check_resumable(&path, saved, &job, keys, length)?;
                let claimed = std::mem::take(&mut journal.bytes);
                if job.options.unwrap {
                    let (found, _) = fingerprint((&file).take(claimed)).map_err(unreadable)?;
                    if journal.sha256 != Some(found) {
                        return Err(cannot_resume(&path, Obstacle::Altered));
                    }
                }
                Ok(Self { path, file, journal, rows: 0, hasher, claimed: Some(claimed) })
            }
            (earlier, _) => {
                // Only a file whose lock we hold is ours to remove.
                let cleared = earlier.as_ref().map_or(Ok(()), |_| fs::remove_file(&partial));
                let file = lock(&partial, cleared.and_then(|()| create_private(&partial)))?;
                let journal =
                    Journal { format: FORMAT, job, key_id: keys.active(), bytes: 0, sha256: None };
                let mut output = Self { path, file, journal, rows: 0, hasher, claimed: None };
                output.append(&[], 0).map(|()| output)
            }
        }
    }

    /// Enough of what an earlier run wrote next to hold whatever `piece` became. `None` once the
    /// checking is over.
    pub(crate) fn ahead(&mut self, piece: &Piece) -> Result<Option<Zeroizing<Vec<u8>>>, Error> {
        let Some(claimed) = self.claimed else { return Ok(None) };
        let most = (piece.bytes.len() + ExistingHash::MAX_LEN) as u64;
        let mut ahead = Zeroizing::new(vec![0; most.min(claimed - self.journal.bytes) as usize]);
        self.file
            .seek(SeekFrom::Start(self.journal.bytes))
            .and_then(|_| self.file.read_exact(&mut ahead))
            .map_err(disk("read", &beside(&self.path, "partial")))?;
        Ok(Some(ahead))
    }

    /// Takes the start of what is [`ahead`](Self::ahead) as one good row.
    pub(crate) fn accept(&mut self, row: &[u8]) {
        self.journal.bytes += row.len() as u64;
        self.hasher.update(row);
        self.rows += 1;
    }

    /// Ends the checking, and drops all that was not accepted.
    pub(crate) fn cut_back(&mut self, damage: Option<Place>) -> Result<(), Error> {
        // Other formats come with other rules for what is wrapped, so a row that differs there is
        // no sign of damage.
        let damage = damage.filter(|_| self.journal.format == FORMAT);
        self.append(&[], 0)?;
        damage.map_or(Ok(()), |place| Err(Error::Damaged(beside(&self.path, "partial"), place)))
    }

    /// Adds what `rows` rows of the input became.
    fn append(&mut self, bytes: &[u8], rows: u64) -> Result<(), Error> {
        let start = self.journal.bytes;
        let resumes = self.claimed.take().is_some();
        self.rows += rows;
        self.journal.format = FORMAT;
        self.journal.bytes += bytes.len() as u64;
        self.hasher.update(bytes);
        if self.journal.job.options.unwrap {
            self.journal.sha256 = Some(hex::encode(self.hasher.clone().finalize()));
        }
        let mut write = || -> io::Result<()> {
            self.file.seek(SeekFrom::Start(start))?;
            self.file.write_all(bytes)?;
            self.file.sync_data()?;
            self.save_journal()?;
            // Cut the file only after saving the journal, which must never claim more than the file
            // has.
            if resumes {
                self.file.set_len(self.journal.bytes)?;
                self.file.sync_all()?;
            }
            Ok(())
        };
        write().map_err(disk("write", &beside(&self.path, "partial")))
    }

    /// Makes the next run start afresh.
    pub(crate) fn discard(&mut self) -> Result<(), Error> {
        self.journal.bytes = 0;
        self.save_journal().map_err(disk("write", &beside(&self.path, "progress")))
    }

    pub(crate) fn finish(self) -> Result<(), Error> {
        refuse_existing(&self.path)?;
        fs::rename(beside(&self.path, "partial"), &self.path)
            // This syncs the folder, so the new name outlasts a power cut.
            .and_then(|()| self.save_journal())
            .and_then(|()| fs::remove_file(beside(&self.path, "progress")))
            .map_err(disk("complete", &self.path))
    }

    fn save_journal(&self) -> io::Result<()> {
        let mut note = FileDraft::new(&beside(&self.path, "progress"), Access::Private)?;
        note.write_all(&serde_json::to_vec(&self.journal)?)?;
        note.replace()
    }
}

impl Output for PartialOutput {
    fn rows(&self) -> u64 {
        self.rows
    }

    async fn write(&mut self, batch: &Batch, made: &mut [Made]) -> Result<(), Error> {
        self.append(&batch.filled_with(made), batch.rows())
    }
}

impl Journal {
    /// Whether this is the same rewrap, from before a rotation.
    fn is_superseded(&self, job: &TableJob, keys: &KeyRing) -> bool {
        job.options.rewrap
            && self.job == *job
            && keys.state(self.key_id).is_some_and(|state| state != KeyState::Active)
    }
}

pub(crate) fn refuse_existing(path: &Path) -> Result<(), Error> {
    if path.symlink_metadata().is_ok() {
        return Err(Error::OutputExists(path.into()));
    }
    Ok(())
}

fn read_journal(path: &Path) -> Result<Option<Journal>, Error> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let bytes = match fs::read(beside(path, "progress")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        result => result.map_err(disk("read", &beside(path, "progress")))?,
    };
    if serde_json::from_slice(&bytes).is_ok_and(|note: Versioned| note.format > FORMAT) {
        return Err(cannot_resume(path, Obstacle::NewerVersion));
    }
    serde_json::from_slice(&bytes)
        .map(Some)
        .map_err(|_| cannot_resume(path, Obstacle::DamagedJournal))
}

fn check_resumable(
    path: &Path,
    saved: Journal,
    job: &TableJob,
    keys: &KeyRing,
    length: u64,
) -> Result<Journal, Error> {
    // Hashes need no key, so those that are done outlast its retirement.
    let is_lost = |state| state == KeyState::Retired && !job.options.unwrap;
    let obstacle = if saved.job != *job {
        Obstacle::AnotherJob
    } else if keys.state(saved.key_id).is_none_or(is_lost) {
        Obstacle::AnotherKey
    } else if length < saved.bytes {
        Obstacle::CutShort
    } else {
        return Ok(saved);
    };
    Err(cannot_resume(path, obstacle))
}

fn cannot_resume(path: &Path, obstacle: Obstacle) -> Error {
    Error::CannotResume(beside(path, "partial"), obstacle)
}

fn disk(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Error {
    move |source| Error::Disk { action, path: path.into(), source }
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    path.with_added_extension(suffix)
}

/// Refuses an existing file, whose mode, owner or links could expose the table.
fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.open(path)
}

/// Takes the file that was opened at `path` for this run alone.
fn lock(path: &Path, opened: io::Result<File>) -> Result<File, Error> {
    let file = opened.map_err(|error| Error::Unwritable(path.into(), error))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => return Err(Error::Locked(path.into())),
        result => result.map_err(io::Error::from).map_err(disk("lock", path))?,
    }
    // Another file, or a link, may have taken the name before we had the lock.
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let held = file.metadata().map_err(disk("lock", path))?;
        let named = path.symlink_metadata().map_err(disk("lock", path))?;
        if (held.dev(), held.ino()) != (named.dev(), named.ino()) {
            return Err(Error::Locked(path.into()));
        }
    }
    Ok(file)
}
