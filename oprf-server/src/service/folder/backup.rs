//! The backup file.
//!
//! It is text: a line of JSON with the root secret, the ring and the clients; a line for each
//! lifetime count; and a line with the SHA-256 of those before it, without their endings.
//! `docs/spec/storage.md` lists the versions of the format, all of which are read.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use super::ServerFolder;
use crate::service::keys::secrets::{RootSecret, Roots};
use crate::service::store::{ClientRow, KeyRow, LifetimeCount, Session};
use crate::service::{Error, files};

const FORMAT: &str = "dmoprf backup";
const VERSION: u32 = 3;
/// The first version whose seeds are sealed as in a store with authenticated rows.
const AUTHENTICATED_VERSION: u32 = 3;
const CHECKSUM: &str = "sha256 ";
/// Room for a million clients.
const MAX_LINE_LEN: u64 = 400 << 20;
/// What messages call a backup that has no file.
const STREAM: &str = "the backup";

#[derive(Serialize, Deserialize)]
struct Contents {
    format: String,
    version: u32,
    secret: RootSecret,
    #[serde(default, with = "hex")]
    earlier_roots: Vec<u8>,
    keys: Vec<KeyRow>,
    clients: Vec<ClientRow>,
}

impl ServerFolder {
    /// Writes a new file with the identity, every PRF key, the clients and the lifetime counts.
    ///
    /// Whoever reads the file can evaluate the PRF. It leaves out evaluation keys, which clients
    /// can send again, and invitations and rates, which expire. A client that the server did not
    /// write goes in as revoked. If it is interrupted, it leaves no file.
    ///
    /// # Errors
    ///
    /// If `path` exists or cannot be written, the store fails, or a key that is not retired is
    /// damaged. A retired one is copied as it is.
    pub async fn backup(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let mut draft = files::draft(path)?;
        let newest = self.write_backup(&mut draft, path).await?;
        files::publish(draft, path)?;
        self.store.mark_backed_up(newest).await
    }

    /// The same into a stream, such as a pipe to a program that encrypts. Its writes may block.
    ///
    /// # Errors
    ///
    /// As for [`backup`](Self::backup). What was written by then does not restore.
    pub async fn backup_to(&self, stream: impl Write) -> Result<(), Error> {
        let newest = self.write_backup(stream, Path::new(STREAM)).await?;
        self.store.mark_backed_up(newest).await
    }

    /// Writes the backup, and gives the number of its newest key.
    async fn write_backup(&self, mut target: impl Write, name: &Path) -> Result<u32, Error> {
        let failed = Error::file("write", name);
        let contents = self.contents().await?;
        let first = Zeroizing::new(serde_json::to_string(&contents).expect("plain data"));
        let mut checksum = Sha256::new_with_prefix(&*first);
        writeln!(target, "{}", *first).map_err(&failed)?;
        let mut writer = BufWriter::new(target);
        let mut last = None;
        loop {
            let page = self.store.session().await?.lifetime_counts(last).await?;
            for LifetimeCount { counter, key_number, inputs } in &page {
                let line = format!("{} {key_number} {inputs}", hex::encode(counter));
                checksum.update(&line);
                writeln!(writer, "{line}").map_err(&failed)?;
            }
            let Some(&end) = page.last() else { break };
            last = Some(end);
        }
        // A rekey during the backup would have renamed the counters, and left it inconsistent.
        self.store.session().await?.check_owner().await?;
        writeln!(writer, "{CHECKSUM}{}", hex::encode(checksum.finalize())).map_err(&failed)?;
        writer.flush().map_err(&failed)?;
        Ok(contents.keys.last().map_or(0, |key| key.number))
    }

    /// A restoration authenticates every row of the backup, so none that is forged may go in as it
    /// is. A client goes in as revoked, a retired key as damaged, and any other key fails the backup.
    async fn contents(&self) -> Result<Contents, Error> {
        let mut session = self.store.session().await?;
        let mut keys = session.keys().await?;
        let mut clients = session.clients().await?;
        session.check_owner().await?;
        // Finding a damaged key now beats finding it in a restore.
        let damaged = self.unseal(&keys)?.damaged;
        for key in keys.iter_mut().filter(|key| damaged.contains(&key.number)) {
            key.mark_damaged();
        }
        for client in &mut clients {
            client.revoked = !client.is_served();
        }
        Ok(Contents {
            format: FORMAT.into(),
            version: VERSION,
            secret: self.roots.current.clone(),
            earlier_roots: self.roots.seal_earlier(),
            keys,
            clients,
        })
    }
}

/// A backup that is open for [`Setup::restore`] or [`Setup::join`]. Its reads may block.
///
/// [`Setup::restore`]: super::Setup::restore
/// [`Setup::join`]: super::Setup::join
pub struct Backup {
    contents: Contents,
    checksum: Sha256,
    lines: Lines,
}

struct Lines {
    origin: PathBuf,
    reader: BufReader<Box<dyn Read + Send + Sync>>,
}

impl Backup {
    /// From a file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or does not begin as a backup.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::begin(Box::new(File::open(path).map_err(Error::file("read", path))?), path)
    }

    /// From a stream, such as a pipe from a program that decrypts. It is read to its end.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn from_reader(stream: impl Read + Send + Sync + 'static) -> Result<Self, Error> {
        Self::begin(Box::new(stream), Path::new(STREAM))
    }

    fn begin(source: Box<dyn Read + Send + Sync>, origin: &Path) -> Result<Self, Error> {
        let mut lines = Lines { origin: origin.into(), reader: BufReader::new(source) };
        let name = origin.display();
        let empty = || Error::invalid(format!("{name} is empty: check the command that made it"));
        let first = lines.next()?.ok_or_else(empty)?;
        let contents = files::parse(&first, FORMAT, VERSION, origin)?;
        Ok(Self { contents, checksum: Sha256::new_with_prefix(&*first), lines })
    }

    pub(super) fn origin(&self) -> &Path {
        &self.lines.origin
    }

    /// Whether its store may be from before rows were authenticated.
    pub(super) fn predates_macs(&self) -> bool {
        self.contents.version < AUTHENTICATED_VERSION
    }

    pub(super) fn roots(&self) -> Result<Roots, Error> {
        let secret = self.contents.secret.clone();
        match self.predates_macs() {
            true => Ok(Roots::first(secret)),
            false => Roots::unseal(secret, &self.contents.earlier_roots)
                .ok_or_else(|| self.lines.damaged()),
        }
    }

    /// Reads the rest too and discards it, since the writer of a pipe would fail otherwise.
    pub(super) fn into_secret(mut self) -> Result<RootSecret, Error> {
        let rest = io::copy(&mut self.lines.reader, &mut io::sink());
        rest.map_err(Error::file("read", &self.lines.origin)).map(|_| self.contents.secret)
    }

    /// The caller commits only if this succeeds, so a damaged file restores nothing.
    pub(super) async fn restore_into(
        self,
        session: &mut Session,
        folder: &ServerFolder,
    ) -> Result<(), Error> {
        let root = &folder.roots.current;
        let predates_macs = self.predates_macs();
        let Self { contents: Contents { mut keys, clients, .. }, mut checksum, mut lines } = self;
        let mut counts = Vec::new();
        let stated = loop {
            let line = lines.next()?.ok_or_else(|| lines.damaged())?;
            if let Some(stated) = line.strip_prefix(CHECKSUM) {
                break stated.to_owned();
            }
            checksum.update(&*line);
            counts.push(parse_count(&line).ok_or_else(|| lines.damaged())?);
            if counts.len() == 1024 {
                session.insert_lifetime_counts(&std::mem::take(&mut counts)).await?;
            }
        };
        if stated != hex::encode(checksum.finalize()) || lines.next()?.is_some() {
            return Err(lines.damaged());
        }
        session.insert_lifetime_counts(&counts).await?;
        if predates_macs {
            KeyRow::upgrade_seals(&mut keys, root);
        }
        keys.iter_mut().for_each(|key| key.backed_up = true);
        session.put_keys(root, &keys).await?;
        folder.unseal(&session.keys().await?).map_err(|_| lines.damaged())?;
        session.insert_clients(&clients).await?;
        session.mark_restored().await
    }
}

impl fmt::Debug for Backup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Backup").field("origin", &self.lines.origin).finish_non_exhaustive()
    }
}

impl Lines {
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
                Err(error) => return Err(Error::file("read", &self.origin)(error)),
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
