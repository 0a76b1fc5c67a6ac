//! `server backup`, and reading a backup from a file or a pipe.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use clap::Args;
use oprf_server::service::{Backup, ClientState};

use super::keys::warn_of_damage;
use super::{FolderArgs, failure};
use crate::failure::{Failure, Outcome};

#[derive(Args, Debug)]
#[command(group = clap::ArgGroup::new("target").required(true))]
pub(crate) struct BackupArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// The file to write, which must not exist, or - for standard output
    #[arg(group = "target")]
    file: Option<PathBuf>,
    /// Another way to give FILE
    #[arg(long, short, value_name = "FILE", group = "target")]
    output: Option<PathBuf>,
}

pub(super) async fn run(args: BackupArgs) -> Outcome {
    let file = args.file.or(args.output).unwrap_or_default();
    if is_stream(&file) && io::stdout().is_terminal() {
        return Err(Failure::bad_input(anyhow!(
            "a backup holds secrets, so it goes to no terminal: pipe it to age or gpg, or name a file"
        )));
    }
    let folder = args.folder.open().await?;
    let name = if is_stream(&file) {
        folder.backup_to(io::stdout()).await.map_err(failure)?;
        "the backup".into()
    } else {
        folder.backup(&file).await.map_err(failure)?;
        file.to_string_lossy()
    };
    warn_of_damage(&folder).await?;
    for client in folder.clients().await.map_err(failure)? {
        if client.state == ClientState::Forged {
            eprintln!("warning: client {} is forged, so the backup has it as revoked.", client.id);
        }
    }
    eprintln!(
        "Wrote {name}. It holds the PRF keys: keep it secret, and apart from the password database."
    );
    Ok(())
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
