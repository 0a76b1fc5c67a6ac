//! `server rekey`.

use std::path::PathBuf;

use clap::Args;

use super::keys::warn_of_damage;
use super::{FolderArgs, confirm, failure, secrets_file};
use crate::failure::Outcome;
use crate::progress::spinner;

#[derive(Args, Debug)]
pub(crate) struct RekeyArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// Take the new root secret from this file of 64 hex digits. Needed if the old one is kept
    /// outside the folder
    #[arg(long, value_name = "FILE", value_parser = secrets_file())]
    new_root_secret_file: Option<PathBuf>,
    /// Take the new root secret from this shell command's output, and remember the command
    #[arg(long, value_name = "COMMAND", conflicts_with = "new_root_secret_file")]
    new_root_secret_command: Option<String>,
    /// Confirm without being asked
    #[arg(long, short)]
    yes: bool,
}

pub(super) async fn run(args: RekeyArgs) -> Outcome {
    if confirm::can_ask() && !args.yes {
        confirm::ask("Logins stop until every client has enrolled again.", "rekey")?;
    }
    let setup = args.folder.setup();
    let working = spinner("Rekeying");
    let rekeyed = match &args.new_root_secret_command {
        Some(command) => setup.rekey_to_command(command).await,
        None => setup.rekey(args.new_root_secret_file.as_deref()).await,
    };
    let folder = rekeyed.map_err(failure)?;
    let erased = folder.erase_old_seeds().await;
    drop(working);
    if let Err(cause) = erased {
        eprintln!("warning: {cause}.");
    }
    warn_of_damage(&folder).await?;
    let newest = folder.keys(&[]).await.map_err(failure)?.pop();
    let newest = newest.map(|key| format!(", and key {} is {}", key.number, key.state));
    eprintln!(
        "The server is now {}{}. Every client and invitation is revoked.",
        folder.identity(),
        newest.unwrap_or_default()
    );
    if let Some(path) = &args.new_root_secret_file {
        eprintln!(
            "If the old secret was kept outside the folder, put the contents of {} there now.",
            path.display()
        );
    }
    eprintln!(
        "Next:
  1. `dmoprf server backup`. No earlier backup holds the new secret or key, and `invite` waits for one.
  2. Start the server again. Each other replica needs `dmoprf server join` first.
  3. `dmoprf server invite` and `dmoprf client init` for each client, in its own folder.
     `dmoprf server clients` shows the names and rates that they had.
  4. `dmoprf password rewrap` on a fresh export of each table, since the old keys are as leaked as the old secret."
    );
    Ok(())
}
