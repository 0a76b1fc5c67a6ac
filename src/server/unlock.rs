//! `server unlock`.

use anyhow::{Context, anyhow};
use clap::{ArgGroup, Args};
use oprf_client::password::Record;
use oprf_server::service::{Error, ServerFolder, Tenant};

use super::{FolderArgs, clients, failure};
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
    /// The same as RECORD
    #[arg(
        long = "record",
        value_name = "RECORD",
        group = "what",
        conflicts_with = "tenant",
        hide = true
    )]
    record_option: Option<String>,
    /// The tag's tenant [default: the only one]
    #[arg(long, value_name = "NAME", conflicts_with = "client")]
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
        folder.unlock_client(clients::find(&folder, client).await?).await
    } else if let Some(record) = args.record.or(args.record_option) {
        let record: Record = record.parse().context("bad record").map_err(Failure::bad_input)?;
        unlock_layers(&folder, &owner(&folder, &record).await?, &record).await
    } else {
        let tag = tag_bytes(args.tag.as_deref(), args.tag_hex.as_deref())?;
        folder.unlock(&tenant(&folder, args.tenant).await?, &tag).await
    };
    match forgiven.map_err(failure)? {
        0 => eprintln!("Nothing to unlock: it has made no recent attempt."),
        count => eprintln!("Unlocked. Recent attempts forgiven: {count}. Lifetime counts stay."),
    }
    Ok(())
}

/// Unlocks the tag of each layer. One attempt counts against them all, so the number of attempts
/// forgiven is the largest count, not the sum.
async fn unlock_layers(
    folder: &ServerFolder,
    tenant: &Tenant,
    record: &Record,
) -> Result<u64, Error> {
    let mut most = 0;
    for tag in record.tags() {
        most = most.max(folder.unlock(tenant, &tag).await?);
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

/// A key's id differs from tenant to tenant, so it tells whose a record is.
async fn owner(folder: &ServerFolder, record: &Record) -> Outcome<Tenant> {
    let (id, keys) = (record.key_id(), folder.keys().await.map_err(failure)?);
    let mut tenants = folder.tenants().await.map_err(failure)?.into_iter();
    let owner = tenants.find(|tenant| keys.iter().any(|key| key.id(tenant) == id));
    Ok(owner.with_context(|| format!("unknown key {id}: the record is from another server"))?)
}
