//! `server`: making, running and administering a server.

mod clients;
mod eval;
mod init;
mod keys;
mod log;
mod run;
mod unlock;

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use oprf_server::service::{Error, ErrorKind, ServerFolder};

pub(crate) use self::clients::check_tenant;
pub(crate) use self::run::parse_time;
use crate::failure::{Failure, Outcome};
use crate::runtime::block_on;

#[derive(Debug, Subcommand)]
pub(crate) enum ServerCommand {
    /// Make a server with a new identity and PRF key, or bring one back from a backup
    Init(init::InitArgs),
    /// Make a replica, which shares a server's identity and PostgreSQL database
    Join(init::JoinArgs),
    /// Serve until SIGTERM or Ctrl-C. SIGHUP reloads the TLS certificate
    Run(run::RunArgs),
    /// Print a one-time token with which a client joins a tenant
    Invite(clients::InviteArgs),
    /// Evaluate the PRF in the clear, on a secret from a prompt or standard input
    Eval(eval::EvalArgs),
    /// List the PRF keys
    Keys(keys::KeysArgs),
    /// Add a new active PRF key. Older keys keep working
    Rotate(FolderArgs),
    /// Stop evaluating under an old PRF key
    Retire(keys::RetireArgs),
    /// List the clients
    Clients(FolderArgs),
    /// Give a client a rate of its own, or the server's again
    Rate(clients::RateArgs),
    /// Refuse a client, or all of a tenant's, for good
    Revoke(clients::RevokeArgs),
    /// Reset the rate of a tag or of a client
    Unlock(unlock::UnlockArgs),
    /// Write the one file from which `init --restore` brings the server back
    Backup(init::BackupArgs),
}

/// The option of every command that works on a server's folder.
#[derive(Args, Debug)]
pub(crate) struct FolderArgs {
    /// The server's folder
    #[arg(long)]
    dir: PathBuf,
}

impl FolderArgs {
    pub(crate) async fn open(&self) -> Outcome<ServerFolder> {
        ServerFolder::open(&self.dir).await.map_err(failure)
    }
}

pub(crate) fn run(command: ServerCommand) -> Outcome {
    block_on(async {
        match command {
            ServerCommand::Init(args) => init::init(args).await,
            ServerCommand::Join(args) => init::join(args).await,
            ServerCommand::Run(args) => run::run(args).await,
            ServerCommand::Invite(args) => clients::invite(args).await,
            ServerCommand::Eval(args) => eval::run(args).await,
            ServerCommand::Keys(args) => keys::list(args).await,
            ServerCommand::Rotate(args) => keys::rotate(args).await,
            ServerCommand::Retire(args) => keys::retire(args).await,
            ServerCommand::Clients(args) => clients::list(args).await,
            ServerCommand::Rate(args) => clients::set_rate(args).await,
            ServerCommand::Revoke(args) => clients::revoke(args).await,
            ServerCommand::Unlock(args) => unlock::run(args).await,
            ServerCommand::Backup(args) => init::backup(args).await,
        }
    })
}

/// Gives a server's error its exit status.
pub(crate) fn failure(error: Error) -> Failure {
    match error.kind() {
        ErrorKind::InvalidInput => Failure::bad_input(error),
        _ => error.into(),
    }
}

/// Prints rows in aligned columns. No cell holds a space, so scripts can split them.
pub(crate) fn print_table(rows: &[Vec<String>]) -> Outcome {
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    for row in rows {
        let cells: String =
            row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        writeln!(std::io::stdout(), "{}", cells.trim_end())?;
    }
    Ok(())
}
