//! `server eval`: the plain evaluation.

use std::io::Write;

use clap::Args;
use oprf_server::service::{KeyId, Tenant};

use super::{FolderArgs, failure};
use crate::failure::Outcome;
use crate::secret::SecretArgs;
use crate::tag::TagArgs;

#[derive(Args, Debug)]
pub(crate) struct EvalArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// The tenant whose output to compute
    #[arg(long, env = "DMOPRF_TENANT", value_name = "NAME")]
    tenant: Tenant,
    #[command(flatten)]
    tag: TagArgs,
    /// The PRF key, as `server keys` lists it for the tenant. Needed once the server has had several
    #[arg(long, env = "DMOPRF_KEY_ID", value_name = "ID")]
    key_id: Option<KeyId>,
    #[command(flatten)]
    secret: SecretArgs,
}

pub(super) async fn run(args: EvalArgs) -> Outcome {
    let tag = args.tag.bytes()?;
    let folder = args.folder.open().await?;
    let key = folder.key(&args.tenant, args.key_id).await.map_err(failure)?;
    let output = key.evaluate(&tag, &args.secret.read("Input")?).map_err(failure)?;
    Ok(writeln!(std::io::stdout(), "{}", hex::encode(output.as_bytes()))?)
}
