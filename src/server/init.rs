//! `server init` and `join`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::Args;
use oprf_server::service::Setup;

use super::keys::report_pending;
use super::{FolderArgs, backup, failure};
use crate::failure::Outcome;
use crate::secret::is_typed_with_password;

#[derive(Args, Debug)]
pub(crate) struct InitArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// Take the PRF key from this file of 64 hex digits, instead of drawing one
    #[arg(long, value_name = "FILE", conflicts_with = "restore")]
    seed_file: Option<PathBuf>,
    /// Restore the identity, keys, clients and lifetime counts from this backup file, or - for
    /// standard input
    #[arg(long, value_name = "BACKUP")]
    restore: Option<PathBuf>,
    /// Keep the store in this PostgreSQL database, not in SQLite. Put its password in PGPASSWORD
    #[arg(long, env = "DMOPRF_DATABASE", value_name = "URL", conflicts_with = "database_url_file")]
    database: Option<String>,
    /// For tests and demos: serve new keys without a backup, so that losing the server loses them
    #[arg(long)]
    disposable: bool,
    /// Succeed if the server is there already, so that this can run at every start
    #[arg(long, env = "DMOPRF_IF_ABSENT")]
    if_absent: bool,
}

#[derive(Args, Debug)]
pub(crate) struct JoinArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// The folder of the server to join, a backup of it, or - for a backup on standard input
    #[arg(long, env = "DMOPRF_FROM", value_name = "PATH")]
    from: PathBuf,
    /// The shared PostgreSQL database [default: the one that the folder names]
    #[arg(long, env = "DMOPRF_DATABASE", value_name = "URL", conflicts_with = "database_url_file")]
    database: Option<String>,
}

pub(super) async fn init(args: InitArgs) -> Outcome {
    let mut setup = with_database(args.folder.setup(), args.database.as_deref());
    if let Some(path) = &args.seed_file {
        setup = setup.seed_file(path);
    }
    if args.disposable {
        setup = setup.disposable();
    }
    if !args.if_absent {
        return make(&setup, &args).await;
    }
    if !is_present(&setup, &args).await? {
        // Another replica may be making it at this moment.
        if let Err(failure) = make(&setup, &args).await {
            return is_present(&setup, &args).await?.then_some(()).ok_or(failure);
        }
    } else if args.restore.as_deref().is_some_and(backup::is_stream) && !io::stdin().is_terminal() {
        // Read the backup that is not needed, or the program that pipes it in would fail.
        io::copy(&mut io::stdin(), &mut io::sink())?;
    }
    Ok(())
}

async fn is_present(setup: &Setup, args: &InitArgs) -> Outcome<bool> {
    let Some(folder) = setup.existing().await.map_err(failure)? else { return Ok(false) };
    eprintln!("Server {} is there already, in {}.", folder.identity(), args.folder.dir.display());
    Ok(true)
}

async fn make(setup: &Setup, args: &InitArgs) -> Outcome {
    let dir = args.folder.dir.display();
    let Some(path) = &args.restore else {
        let folder = setup.create().await.map_err(failure)?;
        eprintln!("Made server {} in {dir}.", folder.identity());
        match args.disposable {
            true => eprintln!("It is disposable: its keys serve without a backup."),
            false => report_pending(1),
        }
        return Ok(());
    };
    let folder = setup.restore(backup::open(path)?).await.map_err(failure)?;
    eprintln!("Restored server {} in {dir}.", folder.identity());
    eprintln!(
        "Linear clients need no step. Each tfhe client sends its key again with `dmoprf client init \
         --dir DIR`, and needs no invitation. Before you start it, repeat any `rekey`, `rotate`, \
         `revoke`, `retire`, `destroy` or `rate` that came after the backup."
    );
    Ok(())
}

pub(super) async fn join(args: JoinArgs) -> Outcome {
    let setup = with_database(args.folder.setup(), args.database.as_deref());
    let folder = match args.from.is_dir() && !backup::is_stream(&args.from) {
        true => setup.join_folder(&args.from).await,
        false => setup.join(backup::open(&args.from)?).await,
    };
    let identity = folder.map_err(failure)?.identity();
    eprintln!("Made a replica of server {identity} in {}.", args.folder.dir.display());
    Ok(())
}

fn with_database(setup: Setup, url: Option<&str>) -> Setup {
    let Some(url) = url else { return setup };
    if is_typed_with_password(url) {
        eprintln!(
            "warning: other users can see a password in an argument. Put it in PGPASSWORD, or the \
             URL in --database-url-file."
        );
    }
    setup.database(url)
}
