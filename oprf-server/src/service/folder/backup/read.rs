//! Reading a backup, to check or to restore it.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use oprf_core::service::{KeyState, ServerIdentity};
use oprf_io::file::make_durable;
use sha2::{Digest, Sha256};
use tempfile::SpooledTempFile;
use zeroize::Zeroizing;

use super::{CHECKSUM, Contents, FORMAT, STREAM, VERSION};
use crate::service::keys::secrets::Roots;
use crate::service::store::{KeyRow, LifetimeCount, Session};
use crate::service::{Coverage, Error, ServerFolder, files};

/// The first version whose seeds are sealed as in a store with authenticated rows.
const AUTHENTICATED_VERSION: u32 = 3;
/// Room for a million clients.
const MAX_LINE_LEN: u64 = 400 << 20;
/// Counts beyond these bytes wait in a temporary file without a name.
const COUNTS_IN_MEMORY: usize = 32 << 20;

/// A backup that has been read to its end and found whole. So no transaction waits for its source.
///
/// It is for [`Setup::restore`], [`Setup::join`] and [`ServerFolder::check_backup`].
///
/// [`Setup::restore`]: crate::service::Setup::restore
/// [`Setup::join`]: crate::service::Setup::join
pub struct Backup {
    pub(in crate::service::folder) origin: PathBuf,
    pub(in crate::service::folder) roots: Roots,
    pub(in crate::service::folder) checksum: String,
    contents: Contents,
    /// The lines of the lifetime counts.
    counts: SpooledTempFile,
    summary: BackupSummary,
}

/// What a backup holds, without its secrets.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BackupSummary {
    /// The server that it restores.
    pub identity: ServerIdentity,
    /// The numbers of the PRF keys that it can bring back. The last would be the active one.
    pub keys: Vec<u32>,
    /// How many clients it has, revoked or not.
    pub clients: usize,
    /// How many lifetime counts it has.
    pub lifetime_counts: u64,
}

impl Backup {
    /// Reads a file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or is not a whole backup.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::read(File::open(path).map_err(Error::file("read", path))?, path)
    }

    /// Reads a stream, such as a pipe from a program that decrypts. It blocks until that ends.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn from_reader(stream: impl Read) -> Result<Self, Error> {
        Self::read(stream, Path::new(STREAM))
    }

    /// What it holds.
    pub fn summary(&self) -> &BackupSummary {
        &self.summary
    }

    fn read(source: impl Read, origin: &Path) -> Result<Self, Error> {
        let mut lines = Lines { origin, reader: BufReader::new(source) };
        let name = origin.display();
        let empty = || Error::invalid(format!("{name} is empty: check the command that made it"));
        let first = lines.next()?.ok_or_else(empty)?;
        let mut contents: Contents = files::parse(&first, FORMAT, VERSION, origin)?;

        let mut checksum = Sha256::new_with_prefix(&*first);
        let mut counts = BufWriter::new(SpooledTempFile::new(COUNTS_IN_MEMORY));
        let mut lifetime_counts = 0;
        let stated = loop {
            let line = lines.next()?.ok_or_else(|| lines.damaged())?;
            if let Some(stated) = line.strip_prefix(CHECKSUM) {
                break stated.to_owned();
            }
            checksum.update(&*line);
            parse_count(&line).ok_or_else(|| lines.damaged())?;
            writeln!(counts, "{}", *line).map_err(spool_failed)?;
            lifetime_counts += 1;
        };
        if stated != hex::encode(checksum.finalize()) || lines.next()?.is_some() {
            return Err(lines.damaged());
        }
        let mut counts = counts.into_inner().map_err(|error| spool_failed(error.into_error()))?;
        counts.rewind().map_err(spool_failed)?;

        let roots = contents.unseal_roots().ok_or_else(|| lines.damaged())?;
        if contents.version < AUTHENTICATED_VERSION {
            KeyRow::upgrade_seals(&mut contents.keys, &roots.current);
        }
        let summary = BackupSummary {
            identity: roots.current.identity(),
            keys: contents.whole_keys().ok_or_else(|| lines.damaged())?,
            clients: contents.clients.len(),
            lifetime_counts,
        };
        Ok(Self { origin: origin.into(), roots, checksum: stated, contents, counts, summary })
    }

    /// Whether its store may be from before rows were authenticated.
    pub(in crate::service::folder) fn predates_macs(&self) -> bool {
        self.contents.version < AUTHENTICATED_VERSION
    }

    /// Fills an empty store. The newest key is active there, even if it was pending.
    pub(in crate::service::folder) async fn restore_into(
        self,
        session: &mut Session,
    ) -> Result<(), Error> {
        let Contents { mut keys, clients, tag_rates, .. } = self.contents;
        let mut lines = Lines { origin: &self.origin, reader: BufReader::new(self.counts) };
        let mut counts = Vec::new();
        while let Some(line) = lines.next()? {
            counts.push(parse_count(&line).ok_or_else(|| lines.damaged())?);
            if counts.len() == 1024 {
                session.insert_lifetime_counts(&std::mem::take(&mut counts)).await?;
            }
        }
        session.insert_lifetime_counts(&counts).await?;
        keys.iter_mut().for_each(|key| key.backed_up = true);
        session.put_keys(&self.roots.current, &keys).await?;
        session.insert_clients(&clients).await?;
        session.put_tag_rates(&self.roots.current, &tag_rates).await?;
        session.mark_restored().await
    }
}

impl fmt::Debug for Backup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Backup").field("origin", &self.origin).finish_non_exhaustive()
    }
}

impl ServerFolder {
    /// Counts the keys that `backup` holds as backed up. A pending one among them becomes active.
    ///
    /// # Errors
    ///
    /// If it is another server's, or from before a rekey. Nothing counts then.
    pub async fn check_backup(&self, backup: &Backup) -> Result<Coverage, Error> {
        let name = backup.origin.display();
        let theirs = &backup.roots.current;
        if self.roots.earlier().contains(theirs) {
            return Err(Error::invalid(format!(
                "{name} is from before a rekey, and has an old root secret, so it does not count: \
                 make a new backup"
            )));
        }
        if *theirs != self.roots.current {
            return Err(Error::invalid(format!(
                "{name} is of another server, {}, so it does not count: this one is {}",
                backup.summary.identity,
                self.identity()
            )));
        }
        if backup.origin.is_file() {
            // Whoever wrote it may have left it in the system's memory.
            make_durable(&backup.origin).map_err(Error::file("sync", &backup.origin))?;
        }
        self.count_as_backed_up(&backup.contents.keys).await
    }
}

impl Contents {
    fn unseal_roots(&self) -> Option<Roots> {
        match self.version < AUTHENTICATED_VERSION {
            true => Some(Roots::first(self.secret.clone())),
            false => Roots::unseal(self.secret.clone(), &self.earlier_roots),
        }
    }

    /// The numbers of the keys that open. `None` if they would not make a ring that serves.
    fn whole_keys(&self) -> Option<Vec<u32>> {
        let mut whole = Vec::new();
        for (at, key) in self.keys.iter().enumerate() {
            if !key.is_damaged && self.secret.unseal(key.number, &key.sealed_seed).is_ok() {
                whole.push(key.number);
            } else if key.stated(at + 1 == self.keys.len()) != KeyState::Retired {
                return None;
            }
        }
        let is_in_order = self.keys.is_sorted_by(|one, next| one.number < next.number);
        (is_in_order && !whole.is_empty()).then_some(whole)
    }
}

struct Lines<'a, R> {
    origin: &'a Path,
    reader: BufReader<R>,
}

impl<R: Read> Lines<'_, R> {
    /// The next line that is not blank, without what editors and mail add around it.
    fn next(&mut self) -> Result<Option<Zeroizing<String>>, Error> {
        loop {
            let mut line = Zeroizing::new(String::new());
            match self.reader.by_ref().take(MAX_LINE_LEN).read_line(&mut line) {
                Ok(0) => return Ok(None),
                Ok(_) => {}
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    return Err(Error::invalid(format!(
                        "{} is not UTF-8 text: decrypt or convert it first, or use another copy",
                        self.origin.display()
                    )));
                }
                Err(error) => return Err(Error::file("read", self.origin)(error)),
            }
            let line = line.trim_start_matches('\u{feff}').trim();
            if !line.is_empty() {
                return Ok(Some(Zeroizing::new(line.to_owned())));
            }
        }
    }

    fn damaged(&self) -> Error {
        let origin = self.origin.display();
        Error::invalid(format!("{origin} is cut short or altered: use another copy of it"))
    }
}

fn parse_count(line: &str) -> Option<LifetimeCount> {
    let (counter, rest) = line.split_once(' ')?;
    let (key_number, inputs) = rest.split_once(' ')?;
    Some(LifetimeCount {
        counter: hex::FromHex::from_hex(counter).ok()?,
        key_number: key_number.parse().ok()?,
        inputs: inputs.parse::<u32>().ok()?.into(),
    })
}

fn spool_failed(cause: io::Error) -> Error {
    Error::file("write a temporary file in", &std::env::temp_dir())(cause)
}
