//! `server backup`, and reading a backup from a file or a pipe.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use clap::Args;
use oprf_server::service::{Backup, BackupSummary, ClientState, Coverage, ServerFolder};

use super::keys::{report_active, report_pending, warn_of_damage};
use super::{FolderArgs, failure};
use crate::failure::{Failure, Outcome};

const KEEP_IT_SAFE: &str = "It holds the PRF keys: keep it secret, off this machine, and apart from the password database.";

#[derive(Args, Debug)]
#[command(group = clap::ArgGroup::new("target").required(true))]
#[command(mut_arg("dir", |dir| dir.required(false).required_unless_present("check")))]
pub(crate) struct BackupArgs {
    #[command(flatten)]
    folder: Option<FolderArgs>,
    /// The file to write, which must not exist, or - for standard output. A file counts at once, and
    /// a pipe only after --check
    #[arg(group = "target")]
    file: Option<PathBuf>,
    /// Another way to give FILE
    #[arg(long, short, value_name = "FILE", group = "target")]
    output: Option<PathBuf>,
    /// Read this backup, or - for standard input, and say what it holds. With --dir, its keys then
    /// count as backed up
    #[arg(long, value_name = "FILE", group = "target")]
    check: Option<PathBuf>,
}

pub(super) async fn run(args: BackupArgs) -> Outcome {
    match (args.check, args.folder) {
        (Some(path), folder) => check(&path, folder).await,
        (None, Some(folder)) => write(&args.file.or(args.output).unwrap_or_default(), folder).await,
        (None, None) => unreachable!("clap requires one or the other"),
    }
}

async fn write(path: &Path, args: FolderArgs) -> Outcome {
    let pipe: Option<Box<dyn Write>> = if is_stream(path) {
        Some(unless_terminal(io::stdout())?)
    } else if keeps_nothing(path) {
        let device = File::options().write(true).open(path);
        Some(unless_terminal(device.with_context(|| format!("cannot write {}", path.display()))?)?)
    } else {
        None
    };
    let folder = args.open().await?;
    if let Some(pipe) = pipe {
        folder.backup_to(pipe).await.map_err(failure)?;
        warn_of_gaps(&folder).await?;
        eprintln!("Sent the backup. {KEEP_IT_SAFE}");
        eprintln!("It counts once `dmoprf server backup --check -` has read it back.");
        return Ok(());
    }
    let coverage = folder.backup(path).await.map_err(failure)?;
    warn_of_gaps(&folder).await?;
    eprintln!("Wrote {}. {KEEP_IT_SAFE}", path.display());
    report(&coverage)
}

async fn check(path: &Path, folder: Option<FolderArgs>) -> Outcome {
    let backup = open(path)?;
    let BackupSummary { identity, keys, clients, lifetime_counts, .. } = backup.summary();
    writeln!(
        io::stdout(),
        "server: {identity}\nkeys: {}\nclients: {clients}\nlifetime counts: {lifetime_counts}",
        list(keys)
    )?;
    let Some(folder) = folder else {
        eprintln!("The backup is whole. It counts only when checked with its server's --dir.");
        return Ok(());
    };
    let folder = folder.open().await?;
    let coverage = folder.check_backup(&backup).await.map_err(failure)?;
    eprintln!("The backup is whole, and its keys count as backed up.");
    warn_of_damage(&folder).await?;
    report(&coverage)
}

fn report(coverage: &Coverage) -> Outcome {
    if let Some(number) = coverage.activated {
        report_active(number);
    }
    if let Some(number) = coverage.still_pending {
        eprintln!("warning: key {number} is newer than this backup.");
        report_pending(number);
    }
    if !coverage.lost.is_empty() {
        let next_step = match coverage.lacking.is_empty() {
            true => "Restore it, or records under that key never verify",
            false => {
                "It also lacks a key that has served here, so do not restore it over this server. \
                 Make a new backup, and serve the lost key's records from a restored copy"
            }
        };
        return Err(Failure::bad_input(anyhow!(
            "keep this backup: it holds a key {} that the server has lost, as after a failover or \
             the restoration of an older backup. {next_step}",
            list(&coverage.lost)
        )));
    }
    if coverage.lacking.is_empty() {
        return Ok(());
    }
    Err(Failure::bad_input(anyhow!(
        "the backup lacks key {}, so restoring it would lose records: make a new one",
        list(&coverage.lacking)
    )))
}

async fn warn_of_gaps(folder: &ServerFolder) -> Outcome {
    for client in folder.clients().await.map_err(failure)? {
        if client.state == ClientState::Forged {
            eprintln!("warning: client {} is forged, so the backup has it as revoked.", client.id);
        }
    }
    warn_of_damage(folder).await
}

fn list(numbers: &[u32]) -> String {
    numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(", ")
}

fn unless_terminal(pipe: impl Write + IsTerminal + 'static) -> Outcome<Box<dyn Write>> {
    if pipe.is_terminal() {
        return Err(Failure::bad_input(anyhow!(
            "a backup holds secrets, so it goes to no terminal: pipe it to age or gpg, or name a file"
        )));
    }
    Ok(Box::new(pipe))
}

/// Whether `path` leads to a pipe, or to a device such as a terminal or /dev/null.
#[cfg(unix)]
fn keeps_nothing(path: &Path) -> bool {
    use std::os::unix::fs::FileTypeExt;
    let kind = path.metadata().map(|found| found.file_type());
    kind.is_ok_and(|kind| kind.is_fifo() || kind.is_char_device())
}

#[cfg(not(unix))]
fn keeps_nothing(_: &Path) -> bool {
    false
}

pub(super) fn is_stream(path: &Path) -> bool {
    path == Path::new("-")
}

pub(super) fn open(path: &Path) -> Outcome<Backup> {
    if !is_stream(path) {
        return Backup::open(path).map_err(failure);
    }
    if io::stdin().is_terminal() {
        return Err(Failure::bad_input(anyhow!(
            "a terminal would show the backup's secrets: pipe it in, or name its file"
        )));
    }
    Backup::from_reader(io::stdin()).map_err(failure)
}
