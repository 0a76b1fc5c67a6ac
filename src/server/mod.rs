//! `server`: making, running and administering a server.

mod advice;
mod backup;
mod clients;
mod confirm;
mod eval;
mod grant;
mod init;
mod keys;
mod listing;
pub(crate) mod log;
mod rekey;
mod run;
mod unlock;

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Args, Subcommand};
use oprf_server::service::{ServerFolder, Setup, Tenant};

pub(crate) use self::advice::failure;
pub(crate) use self::run::parse_time;
use crate::failure::Outcome;
use crate::runtime::block_on;

#[derive(Debug, Subcommand)]
pub(crate) enum ServerCommand {
    /// Make a server with a new identity and PRF key, or bring one back from a backup
    Init(init::InitArgs),
    /// Make a replica: a second server with the same identity and PostgreSQL database
    ///
    /// After a rekey, run this again on each replica to give it the new root secret.
    Join(init::JoinArgs),
    /// Serve until SIGTERM or Ctrl-C. SIGHUP reloads the TLS certificate
    Run(run::RunArgs),
    /// Print a one-time token, with which `client init` enrols a client
    Invite(clients::InviteArgs),
    /// Evaluate the PRF directly with the server's key, on a secret from a prompt or standard input
    Eval(eval::EvalArgs),
    /// Print a tag's public key, to which `client eval --public-key` holds this server
    PublicKey(eval::TagKeyArgs),
    /// List the PRF keys
    Keys(listing::KeysArgs),
    /// Add a new PRF key, which the next backup makes the active one. Older keys keep working
    Rotate(FolderArgs),
    /// Print a secret token, with which `password rewrap` or `unwrap` can work through the service
    Grant(grant::GrantArgs),
    /// Stop evaluating under an old PRF key
    Retire(keys::RetireArgs),
    /// Erase a retired PRF key from the store, for good
    Destroy(keys::DestroyArgs),
    /// After a leak, replace the root secret and the identity, add a PRF key, and revoke every
    /// client
    Rekey(rekey::RekeyArgs),
    /// List the clients
    Clients(listing::ClientsArgs),
    /// Give a client a name
    Rename(clients::RenameArgs),
    /// Set a client's own rate limit, or that of a tenant's tags
    ///
    /// With neither, list each tenant's tag rate.
    Rate(clients::RateArgs),
    /// Refuse a client, or all of a tenant's, for good
    Revoke(clients::RevokeArgs),
    /// Unlock a throttled record, tag or client, by forgetting its recent attempts
    Unlock(unlock::UnlockArgs),
    /// Write a backup, from which `server init --restore` brings the server back, or check one
    Backup(backup::BackupArgs),
}

/// The options of every command that works on a server's folder.
#[derive(Args, Debug, Default)]
pub(crate) struct FolderArgs {
    /// The server's folder
    #[arg(long, env = "DMOPRF_DIR")]
    dir: PathBuf,
    /// Take the root secret, which protects the stored keys, from this file of 64 hex digits.
    /// `init` and `join` remember the path
    #[arg(long, value_name = "FILE", value_parser = secrets_file())]
    #[arg(env = "DMOPRF_ROOT_SECRET_FILE")]
    root_secret_file: Option<PathBuf>,
    /// Take the root secret from this shell command's output, so that it never lies on the disk.
    /// `init` and `join` remember the command
    #[arg(long, value_name = "COMMAND", conflicts_with = "root_secret_file")]
    #[arg(env = "DMOPRF_ROOT_SECRET_COMMAND")]
    root_secret_command: Option<String>,
    /// Take PostgreSQL's URL from this file. `init` and `join` remember the path
    #[arg(long, value_name = "FILE", value_parser = secrets_file())]
    #[arg(env = "DMOPRF_DATABASE_URL_FILE")]
    database_url_file: Option<PathBuf>,
}

impl FolderArgs {
    async fn open(&self) -> Outcome<ServerFolder> {
        self.setup().open().await.map_err(failure)
    }

    /// Every command reaches the library through this, so it also turns the library's warnings on.
    fn setup(&self) -> Setup {
        log::print_warnings();
        let mut setup = Setup::new(&self.dir);
        if let Some(path) = &self.root_secret_file {
            setup = setup.root_secret_file(path);
        }
        if let Some(command) = &self.root_secret_command {
            setup = setup.root_secret_command(command);
        }
        if let Some(path) = &self.database_url_file {
            setup = setup.database_url_file(path);
        }
        setup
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
            ServerCommand::PublicKey(args) => eval::public_key(args).await,
            ServerCommand::Keys(args) => listing::keys(args).await,
            ServerCommand::Rotate(args) => keys::rotate(args).await,
            ServerCommand::Grant(args) => grant::run(args).await,
            ServerCommand::Retire(args) => keys::retire(args).await,
            ServerCommand::Clients(args) => listing::clients(args).await,
            ServerCommand::Destroy(args) => keys::destroy(args).await,
            ServerCommand::Rekey(args) => rekey::run(args).await,
            ServerCommand::Rename(args) => clients::rename(args).await,
            ServerCommand::Rate(args) => clients::set_rate(args).await,
            ServerCommand::Revoke(args) => clients::revoke(args).await,
            ServerCommand::Unlock(args) => unlock::run(args).await,
            ServerCommand::Backup(args) => backup::run(args).await,
        }
    })
}

/// Opens the server in `dir`, and refuses a tenant that it does not have.
pub(crate) async fn open_for_tenant(dir: &Path, tenant: &Tenant) -> Outcome<ServerFolder> {
    let args = FolderArgs { dir: dir.into(), ..FolderArgs::default() };
    let folder = args.open().await?;
    clients::check_tenant(&folder, tenant).await?;
    Ok(folder)
}

/// Refuses a secret in place of its file's path, which a later message would quote.
pub(crate) fn secrets_file() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| {
        let text = path.to_string_lossy();
        let is_hex = text.trim().len() == 64 && hex::decode(text.trim()).is_ok();
        match is_hex || text.contains("://") || text.contains("password=") {
            true => Err("give the path of a file that holds it, and not the secret itself"),
            false => Ok(path),
        }
    })
}

/// Prints rows in aligned columns. Only the last cell may hold a space, so scripts can split them.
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
