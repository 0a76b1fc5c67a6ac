//! An output file that survives a kill, and gets its name only when it is whole.
//!
//! Rows go to `OUT.partial`. After each batch is on disk, `OUT.progress` is replaced to say how
//! far that file is good. When the job resumes, that much is checked against the table, row by row,
//! and whatever lies beyond is cut off.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Take, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use oprf_client::password::Record;
use oprf_core::service::{KeyId, KeyRing, KeyState};
use oprf_io::file::{Access, FileDraft};
use serde::{Deserialize, Serialize};

use super::meter::Meter;
use super::table::{Piece, TableLayout};
use super::task::{Replacement, Task, TaskOptions};
use crate::failure::{Failure, Outcome};

const FORMAT: u32 = 2;

/// What must stay the same for a job to resume.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct TableJob {
    pub(super) input_sha256: String,
    pub(super) layout: TableLayout,
    #[serde(flatten)]
    pub(super) options: TaskOptions,
}

#[derive(Serialize, Deserialize)]
struct Journal {
    format: u32,
    job: TableJob,
    /// The active key when the job began. It tells one server and tenant from another.
    key_id: KeyId,
    /// How much of the output is good.
    bytes: u64,
}

pub(super) struct PartialOutput {
    path: PathBuf,
    file: File,
    journal: Journal,
    rows: u64,
    /// What an earlier run wrote, and is still to be checked.
    unchecked: Option<BufReader<Take<File>>>,
}

impl PartialOutput {
    /// Starts the output, or takes up what an earlier run of the same job left.
    pub(super) fn open(path: &Path, job: TableJob, keys: &KeyRing) -> Outcome<Self> {
        refuse_existing(path)?;
        let partial = beside(path, "partial");
        let mut earlier = None;
        if let Ok(found) = partial.symlink_metadata() {
            if !found.is_file() {
                return Err(cannot_resume(path, "is not a regular file"));
            }
            earlier = Some(lock(&partial, File::options().read(true).write(true).open(&partial))?);
        }
        let saved = if earlier.is_some() { read_journal(path)? } else { None };
        let length = earlier.as_ref().map(File::metadata).transpose()?.map_or(0, |it| it.len());
        let is_superseded = saved.as_ref().is_some_and(|saved| saved.is_superseded(&job, keys));
        if is_superseded {
            eprintln!("starting afresh, since the earlier run's key is no longer the active one");
        }
        let path = path.to_owned();
        match (earlier, saved) {
            (_, None) if length > 0 => Err(cannot_resume(&path, "has no note of its progress")),
            (Some(file), Some(saved)) if saved.bytes > 0 && !is_superseded => {
                let mut journal = check_resumable(&path, saved, &job, keys, length)?;
                let claimed = file.try_clone()?.take(std::mem::take(&mut journal.bytes));
                Ok(Self { path, file, journal, rows: 0, unchecked: Some(BufReader::new(claimed)) })
            }
            (earlier, _) => {
                // Only a file whose lock we hold is ours to remove.
                let cleared = earlier.as_ref().map_or(Ok(()), |_| fs::remove_file(&partial));
                let file = lock(&partial, cleared.and_then(|()| create_private(&partial)))?;
                let journal = Journal { format: FORMAT, job, key_id: keys.active(), bytes: 0 };
                let mut output = Self { path, file, journal, rows: 0, unchecked: None };
                output.append(&[], 0).map(|()| output)
            }
        }
    }

    /// How many rows of the input are done.
    pub(super) fn rows(&self) -> u64 {
        self.rows
    }

    /// Whether an earlier run wrote the table's next piece. If that is damaged, the output is cut
    /// back to the piece before, so that only the rest is done again.
    pub(super) fn has_already<T: Task>(
        &mut self,
        piece: &Piece,
        replacement: Option<&Replacement<T::Old>>,
        meter: &Meter,
    ) -> Outcome<bool> {
        let Some(earlier) = &mut self.unchecked else { return Ok(false) };
        let has_more = !earlier.fill_buf()?.is_empty();
        if has_more && let Some(len) = read_back::<T>(earlier, piece, replacement)? {
            (self.journal.bytes, self.rows) = (self.journal.bytes + len as u64, self.rows + 1);
            return Ok(true);
        }
        // Under format 1, fewer kinds of hash were wrapped and spaces were dropped, so a row that
        // differs there is no sign of damage.
        let is_damaged = has_more && self.journal.format == FORMAT;
        self.append(&[], 0)?;
        if is_damaged {
            return Err(Failure::bad_input(anyhow!(
                "{}.partial was damaged at the table's {}, and is now cut back to before that; \
                 check the disk, then run the same command again to redo the rest",
                self.path.display(),
                piece.place
            )));
        }
        meter.note(&format!("resuming after {} rows", self.rows));
        Ok(false)
    }

    /// Adds what `rows` rows of the input became.
    pub(super) fn append(&mut self, bytes: &[u8], rows: u64) -> Outcome {
        let (start, resumes) = (self.journal.bytes, self.unchecked.take().is_some());
        self.rows += rows;
        self.journal.format = FORMAT;
        self.journal.bytes += bytes.len() as u64;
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
        Ok(write().with_context(|| format!("cannot write {}.partial", self.path.display()))?)
    }

    pub(super) fn finish(self) -> Outcome {
        refuse_existing(&self.path)?;
        fs::rename(beside(&self.path, "partial"), &self.path)
            // This syncs the folder, so the new name outlasts a power cut.
            .and_then(|()| self.save_journal())
            .and_then(|()| fs::remove_file(beside(&self.path, "progress")))
            .with_context(|| format!("cannot complete {}", self.path.display()))?;
        Ok(())
    }

    fn save_journal(&self) -> io::Result<()> {
        let mut note = FileDraft::new(&beside(&self.path, "progress"), Access::Private)?;
        note.write_all(&serde_json::to_vec(&self.journal)?)?;
        note.replace()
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

/// The length of what `piece` became, if that is what comes next: the same bytes, with a whole
/// record for any replacement.
fn read_back<T: Task>(
    earlier: &mut impl BufRead,
    piece: &Piece,
    replacement: Option<&Replacement<T::Old>>,
) -> io::Result<Option<usize>> {
    fn comes_next(earlier: &mut impl Read, expected: &[u8]) -> io::Result<bool> {
        let mut found = Vec::with_capacity(expected.len());
        earlier.take(expected.len() as u64).read_to_end(&mut found)?;
        Ok(found == expected)
    }
    let Some((replacement, [before, after])) = replacement.zip(piece.around_record()) else {
        return Ok(comes_next(earlier, &piece.bytes)?.then_some(piece.bytes.len()));
    };
    if !comes_next(earlier, &before)? {
        return Ok(None);
    }
    // Read up to the byte that follows the record, which cannot occur in one. Only a record that
    // ends the table has no such byte.
    let (mut record, mut limited) = (Vec::new(), earlier.take(Record::MAX_LEN as u64 + 1));
    match after.first() {
        Some(end) => limited.read_until(*end, &mut record)?,
        None => limited.read_to_end(&mut record)?,
    };
    let (end, rest) = after.split_at(after.len().min(1));
    let text = record.strip_suffix(end).and_then(|record| str::from_utf8(record).ok());
    let is_whole = text
        .and_then(|text| text.parse().ok())
        .is_some_and(|record| T::may_yield(&replacement.old, &record));
    Ok((is_whole && comes_next(earlier, rest)?).then_some(before.len() + record.len() + rest.len()))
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
    job: &TableJob,
    keys: &KeyRing,
    length: u64,
) -> Outcome<Journal> {
    let obstacle = if saved.job != *job {
        "was made by another command, from another table or column, or with other options"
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

/// Refuses an existing file, whose mode, owner or links could expose the table.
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
