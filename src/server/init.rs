//! `server init`, `join` and `backup`.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use clap::Args;
use oprf_server::service::ServerFolder;
use zeroize::Zeroizing;

use super::keys::warn_of_damage;
use super::{FolderArgs, failure};
use crate::failure::{Failure, Outcome};

#[derive(Args, Debug)]
pub(crate) struct InitArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// Take the PRF key from this file of 64 hex digits, instead of drawing one
    #[arg(long, value_name = "FILE", conflicts_with = "restore")]
    seed_file: Option<PathBuf>,
    /// Bring back the identity, keys, clients and lifetime counts of this backup
    #[arg(long, value_name = "BACKUP")]
    restore: Option<PathBuf>,
    /// Keep the store in this PostgreSQL database, not in SQLite. Put its password in PGPASSWORD
    #[arg(long, value_name = "URL")]
    database: Option<String>,
}

#[derive(Args, Debug)]
pub(crate) struct JoinArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// The folder of the server to join, or a backup of it
    #[arg(long, value_name = "PATH")]
    from: PathBuf,
    /// The shared PostgreSQL database [default: the one that the folder names]
    #[arg(long, value_name = "URL")]
    database: Option<String>,
}

#[derive(Args, Debug)]
#[command(group = clap::ArgGroup::new("target").required(true))]
pub(crate) struct BackupArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// The file to write. It must not exist
    #[arg(group = "target")]
    file: Option<PathBuf>,
    /// The same, as an option
    #[arg(long, short, value_name = "FILE", group = "target")]
    output: Option<PathBuf>,
}

pub(super) async fn init(args: InitArgs) -> Outcome {
    let (dir, database) = (&args.folder.dir, args.database.as_deref());
    warn_of_password(database);
    if let Some(backup) = &args.restore {
        let folder = ServerFolder::restore(dir, backup, database).await.map_err(failure)?;
        eprintln!("Restored server {} in {}.", folder.identity(), dir.display());
        eprintln!(
            "Linear clients need no step. Each tfhe client sends its key again with `dmoprf client \
             init --dir DIR`, and needs no invitation. Repeat any `revoke`, `retire` or `rate` that \
             came after the backup."
        );
        return Ok(());
    }
    let seed = args.seed_file.as_deref().map(read_seed).transpose().map_err(Failure::bad_input)?;
    let folder = ServerFolder::create(dir, seed.as_deref(), database).await.map_err(failure)?;
    eprintln!("Made server {} in {}.", folder.identity(), dir.display());
    eprintln!("Losing its key loses every output, so run `dmoprf server backup` now.");
    Ok(())
}

pub(super) async fn join(args: JoinArgs) -> Outcome {
    let dir = &args.folder.dir;
    warn_of_password(args.database.as_deref());
    let folder =
        ServerFolder::join(dir, &args.from, args.database.as_deref()).await.map_err(failure)?;
    eprintln!("Made a replica of server {} in {}.", folder.identity(), dir.display());
    Ok(())
}

pub(super) async fn backup(args: BackupArgs) -> Outcome {
    let file = args.file.or(args.output).unwrap_or_default();
    let folder = args.folder.open().await?;
    folder.backup(&file).await.map_err(failure)?;
    warn_of_damage(&folder).await?;
    eprintln!(
        "Wrote {}. It holds the PRF keys: keep it secret, and apart from the password database.",
        file.display()
    );
    Ok(())
}

fn warn_of_password(database: Option<&str>) {
    let url = database.unwrap_or_default();
    let user = url.split_once("://").and_then(|(_, rest)| rest.split_once('@'));
    if url.contains("password=") || user.is_some_and(|(user, _)| user.contains(':')) {
        eprintln!("warning: other users can see a password in an argument. Put it in PGPASSWORD.");
    }
}

fn read_seed(path: &Path) -> anyhow::Result<Zeroizing<[u8; 32]>> {
    const LIMIT: usize = 4096;
    let mut bytes = Zeroizing::new(Vec::with_capacity(LIMIT + 1));
    std::fs::File::open(path)
        .and_then(|file| file.take(LIMIT as u64).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    parse_seed(&bytes).ok_or_else(|| {
        anyhow!("{} must hold 64 hex digits, as `openssl rand -hex 32` prints", path.display())
    })
}

/// Takes the digits as editors and shells save them: wrapped, behind a byte order mark, or in the
/// UTF-16 that PowerShell writes.
fn parse_seed(bytes: &[u8]) -> Option<Zeroizing<[u8; 32]>> {
    let mut digits = Zeroizing::new(encoding_rs::UTF_8.decode(bytes).0.into_owned());
    digits.retain(|digit| !digit.is_ascii_whitespace());
    let mut seed = Zeroizing::new([0; 32]);
    hex::decode_to_slice(&*digits, &mut *seed).ok().map(|()| seed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_reads_however_it_was_saved() {
        let digits = "aB".repeat(32);
        let utf16 =
            format!("\u{feff}{digits}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let wrapped = format!("\u{feff}{}\r\n{}\n\n", &digits[..60], &digits[60..]);
        for saved in [digits.clone().into_bytes(), wrapped.into_bytes(), utf16] {
            assert_eq!(*parse_seed(&saved).unwrap(), [0xab; 32]);
        }
        for saved in [String::new(), digits[2..].into(), format!("{digits}00"), "zz".repeat(32)] {
            assert!(parse_seed(saved.as_bytes()).is_none());
        }
    }
}
