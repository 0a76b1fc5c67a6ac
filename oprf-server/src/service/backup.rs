//! The backup file.
//!
//! It is text: a line of JSON with the root secret, the ring and the clients; a line for each
//! lifetime count; and a line with the SHA-256 of those before it, without their endings.
//! Version 2 adds each client's suite and rate.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use super::keys::secrets::RootSecret;
use super::store::{ClientRow, KeyRow, LifetimeCount, Session};
use super::{Error, ServerFolder, files};

const FORMAT: &str = "dmoprf backup";
const VERSION: u32 = 2;
const CHECKSUM: &str = "sha256 ";
/// Room for a million clients.
const MAX_LINE_LEN: u64 = 400 << 20;

#[derive(Serialize, Deserialize)]
struct Contents {
    format: String,
    version: u32,
    secret: RootSecret,
    keys: Vec<KeyRow>,
    clients: Vec<ClientRow>,
}

impl ServerFolder {
    /// Writes a new file with the identity, every PRF key, the clients and the lifetime counts.
    ///
    /// Whoever reads the file can evaluate the PRF. It leaves out evaluation keys, which clients
    /// can send again, and invitations and rates, which expire.
    ///
    /// # Errors
    ///
    /// If `path` exists or cannot be written, the store fails, or a key that is not retired is
    /// damaged. A retired one is copied as it is.
    pub async fn backup(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let failed = Error::file("write", path);
        let keys = self.store.session().await?.keys().await?;
        let newest = keys.last().map_or(0, |key| key.number);
        // Finding a damaged key now beats finding it in a restore.
        self.unseal(&keys)?;
        let clients = self.store.session().await?.clients().await?;
        let secret = self.root.clone();
        let contents = Contents { format: FORMAT.into(), version: VERSION, secret, keys, clients };
        let first = Zeroizing::new(serde_json::to_string(&contents).expect("plain data"));

        let mut draft = files::draft(path)?;
        let mut checksum = Sha256::new_with_prefix(&*first);
        writeln!(draft, "{}", *first).map_err(&failed)?;
        let mut writer = BufWriter::new(&mut draft);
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
        writeln!(writer, "{CHECKSUM}{}", hex::encode(checksum.finalize())).map_err(&failed)?;
        writer.into_inner().map_err(|error| failed(error.into_error()))?;
        files::publish(draft, path)?;
        self.store.mark_backed_up(newest).await
    }
}

/// A backup whose first line has been read.
pub(super) struct BackupReader<'a> {
    contents: Contents,
    checksum: Sha256,
    lines: Lines<'a>,
}

struct Lines<'a> {
    path: &'a Path,
    reader: BufReader<File>,
}

impl<'a> BackupReader<'a> {
    pub(super) fn open(path: &'a Path) -> Result<Self, Error> {
        let reader = BufReader::new(File::open(path).map_err(Error::file("read", path))?);
        let mut lines = Lines { path, reader };
        let first = lines.next()?.unwrap_or_default();
        let contents = files::parse(&first, FORMAT, VERSION, path)?;
        Ok(Self { contents, checksum: Sha256::new_with_prefix(&*first), lines })
    }

    pub(super) fn secret(&self) -> RootSecret {
        self.contents.secret.clone()
    }

    /// The caller commits only if this succeeds, so a damaged file restores nothing.
    pub(super) async fn restore_into(mut self, session: &mut Session) -> Result<(), Error> {
        let path = self.lines.path.display();
        let damaged =
            || Error::invalid(format!("{path} is cut short or altered: use another copy of it"));
        let mut counts = Vec::new();
        let stated = loop {
            let line = self.lines.next()?.ok_or_else(damaged)?;
            if let Some(stated) = line.strip_prefix(CHECKSUM) {
                break stated.to_owned();
            }
            self.checksum.update(&*line);
            counts.push(parse_count(&line).ok_or_else(damaged)?);
            if counts.len() == 1024 {
                session.insert_lifetime_counts(&std::mem::take(&mut counts)).await?;
            }
        };
        if stated != hex::encode(self.checksum.finalize()) || self.lines.next()?.is_some() {
            return Err(damaged());
        }
        session.insert_lifetime_counts(&counts).await?;
        for key in self.contents.keys {
            session.insert_key(&KeyRow { backed_up: true, ..key }).await?;
        }
        session.insert_clients(&self.contents.clients).await?;
        session.mark_restored().await
    }
}

impl Lines<'_> {
    /// The next line that is not blank, without what editors and mail add around it.
    fn next(&mut self) -> Result<Option<Zeroizing<String>>, Error> {
        loop {
            let mut line = Zeroizing::new(String::new());
            let read = self.reader.by_ref().take(MAX_LINE_LEN).read_line(&mut line);
            if read.map_err(Error::file("read", self.path))? == 0 {
                return Ok(None);
            }
            let line = line.trim_start_matches('\u{feff}').trim();
            if !line.is_empty() {
                return Ok(Some(Zeroizing::new(line.to_owned())));
            }
        }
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
