//! `server grant`.

use std::io::Write;
use std::time::Duration;

use clap::Args;
use oprf_server::service::{Right, Tenant};

use super::clients::check_tenant;
use super::{FolderArgs, failure, parse_time};
use crate::failure::Outcome;

#[derive(Args, Debug)]
pub(crate) struct GrantArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// The tenant whose records the job works on
    #[arg(long, env = "DMOPRF_TENANT", value_name = "NAME")]
    tenant: Tenant,
    /// rewrap, which moves records to the active key, or unwrap, which gives their hashes back
    right: Right,
    /// How long the grant can be used, at most a day. A rotation or a rekey ends it sooner
    #[arg(long, value_name = "TIME", default_value = "4h", value_parser = parse_time)]
    expires: Duration,
}

pub(super) async fn run(args: GrantArgs) -> Outcome {
    let folder = args.folder.open().await?;
    check_tenant(&folder, &args.tenant).await?;
    let grant = folder.grant(&args.tenant, args.right, args.expires).await.map_err(failure)?;
    Ok(writeln!(std::io::stdout(), "{}", *grant.to_token())?)
}
