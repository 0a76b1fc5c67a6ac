//! `server unlock`.

use anyhow::{Context, anyhow};
use clap::{ArgGroup, Args};
use oprf_client::password::Record;
use oprf_server::service::{ServerFolder, Tenant};

use super::{FolderArgs, clients, failure, keys};
use crate::failure::{Failure, Outcome};
use crate::tag::tag_bytes;

#[derive(Args, Debug)]
#[command(group = ArgGroup::new("what").required(true))]
pub(crate) struct UnlockArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// The password record to unlock, in single quotes
    #[arg(group = "what", conflicts_with = "tenant")]
    record: Option<String>,
    /// The tag's tenant [default: the only one]
    #[arg(long, env = "DMOPRF_TENANT", value_name = "NAME", conflicts_with = "client")]
    tenant: Option<Tenant>,
    /// The tag to unlock
    #[arg(long, group = "what", allow_hyphen_values = true)]
    tag: Option<String>,
    /// The tag as hex digits
    #[arg(long, value_name = "HEX", group = "what")]
    tag_hex: Option<String>,
    /// Unlock this client, by its name or id, instead of a tag
    #[arg(long, value_name = "ID", group = "what")]
    client: Option<String>,
}

pub(super) async fn run(args: UnlockArgs) -> Outcome {
    let folder = args.folder.open().await?;
    let forgiven = if let Some(client) = &args.client {
        folder.unlock_client(clients::find(&folder, client).await?).await.map_err(failure)?
    } else if let Some(record) = &args.record {
        unlock_record(&folder, record).await?
    } else {
        let tag = tag_bytes(args.tag.as_deref(), args.tag_hex.as_deref())?;
        folder.unlock(&tenant(&folder, args.tenant).await?, &tag).await.map_err(failure)?
    };
    match forgiven {
        0 => eprintln!("Nothing to unlock: it has made no recent attempt."),
        count => eprintln!("Unlocked. Recent attempts forgiven: {count}. Lifetime counts stay."),
    }
    Ok(())
}

/// Unlocks the tag of each layer. One attempt counts against them all, so the number of attempts
/// forgiven is the largest count, not the sum.
async fn unlock_record(folder: &ServerFolder, record: &str) -> Outcome<u64> {
    let record: Record = record.parse().context("bad record").map_err(Failure::bad_input)?;
    // A key's id differs from tenant to tenant, so it tells whose a record is.
    let id = record.key_id();
    let unknown = || format!("unknown key {id}: the record is from another server");
    let (_, tenant) = keys::find_id(folder, id).await?.with_context(unknown)?;
    let mut most = 0;
    for tag in record.tags() {
        most = most.max(folder.unlock(&tenant, &tag).await.map_err(failure)?);
    }
    Ok(most)
}

async fn tenant(folder: &ServerFolder, named: Option<Tenant>) -> Outcome<Tenant> {
    if let Some(tenant) = named {
        return clients::check_tenant(folder, &tenant).await.map(|()| tenant);
    }
    match <[Tenant; 1]>::try_from(folder.tenants().await.map_err(failure)?) {
        Ok([only]) => Ok(only),
        Err(_) => Err(Failure::bad_input(anyhow!("name the tag's tenant with --tenant"))),
    }
}
