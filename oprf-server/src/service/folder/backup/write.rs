//! Writing a backup.

use std::io::{BufWriter, Write};
use std::path::Path;

use oprf_core::service::KeyState;
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use super::{CHECKSUM, Contents, FORMAT, STREAM, VERSION};
use crate::service::store::{KeyRow, LifetimeCount};
use crate::service::{Coverage, Error, ServerFolder, files};

impl ServerFolder {
    /// Writes a new file with the identity, every PRF key, the clients and the lifetime counts.
    ///
    /// Whoever reads the file can evaluate the PRF. It leaves out evaluation keys, which clients
    /// can send again, and invitations and charges, which expire. A client that the server did not
    /// write goes in as revoked. If it is interrupted, it leaves no file.
    ///
    /// Once the file is on the disk, its keys count as backed up, and a pending one becomes active.
    ///
    /// # Errors
    ///
    /// If `path` exists or cannot be written, the store fails, or a key that is not retired is
    /// damaged. A retired one is copied as it is.
    pub async fn backup(&self, path: impl AsRef<Path>) -> Result<Coverage, Error> {
        let path = path.as_ref();
        let mut draft = files::draft(path)?;
        let keys = self.write_backup(&mut draft, path).await?;
        files::publish(draft, path)?;
        let state = format!("{} is written, but does not count yet", path.display());
        self.count_as_backed_up(&keys).await.map_err(|cause| cause.leaving(&state))
    }

    /// The same into a stream, such as a pipe to a program that encrypts. Its writes may block.
    ///
    /// Nothing shows that a stream was kept, so it counts only once
    /// [`check_backup`](Self::check_backup) has read it back.
    ///
    /// # Errors
    ///
    /// As for [`backup`](Self::backup). What was written by then does not restore.
    pub async fn backup_to(&self, stream: impl Write) -> Result<(), Error> {
        self.write_backup(stream, Path::new(STREAM)).await.map(drop)
    }

    /// Writes the backup, and gives its keys.
    async fn write_backup(
        &self,
        mut target: impl Write,
        name: &Path,
    ) -> Result<Vec<KeyRow>, Error> {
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
        Ok(contents.keys)
    }

    /// A restoration authenticates every row of the backup, so none that is forged may go in as it
    /// is. A client goes in as revoked, a retired key as damaged, and any other key fails the backup.
    async fn contents(&self) -> Result<Contents, Error> {
        let mut session = self.store.session().await?;
        let mut keys = session.keys().await?;
        let mut clients = session.clients().await?;
        let tag_rates = session.tag_rates().await?;
        session.check_owner().await?;
        // Finding a damaged key now beats finding it in a restore.
        let damaged = self.unseal(&keys)?.damaged;
        let states = KeyRow::states(&keys, &self.roots.current);
        for (key, state) in keys.iter_mut().zip(states) {
            // An active key's MAC does not cover this flag.
            key.retired = state == KeyState::Retired;
            if damaged.contains(&key.number) {
                key.mark_damaged();
            }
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
            tag_rates,
        })
    }
}
