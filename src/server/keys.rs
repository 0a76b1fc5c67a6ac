//! `server keys`, `rotate` and `retire`.

use anyhow::anyhow;
use clap::{ArgGroup, Args};
use oprf_server::service::{KeyId, RingKey, ServerFolder, Tenant};

use super::{FolderArgs, failure, print_table};
use crate::failure::{Failure, Outcome};

#[derive(Args, Debug)]
pub(crate) struct KeysArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// Show the key ids of this tenant only [default: of every tenant]
    #[arg(long, value_name = "NAME")]
    tenant: Option<Tenant>,
}

#[derive(Args, Debug)]
#[command(group = ArgGroup::new("which").required(true))]
pub(crate) struct RetireArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// The key's number, or its id for any tenant. It is retired for all tenants
    #[arg(group = "which")]
    key: Option<String>,
    /// The same, as an option
    #[arg(long, value_name = "ID", group = "which")]
    key_id: Option<String>,
    /// Make a retired key verify-only again
    #[arg(long)]
    undo: bool,
}

pub(super) async fn list(args: KeysArgs) -> Outcome {
    let folder = args.folder.open().await?;
    let tenants = match args.tenant {
        Some(tenant) => vec![tenant],
        None => folder.tenants().await.map_err(failure)?,
    };
    let mut rows =
        vec![["KEY", "STATE", "CREATED", "BACKUP", "TENANT", "ID"].map(Into::into).into()];
    for key in folder.keys().await.map_err(failure)? {
        let row = |tenant: String, id: String| {
            let created = humantime::format_rfc3339_seconds(key.created()).to_string();
            let backup = if key.is_backed_up() { "done" } else { "due" }.into();
            vec![key.number().to_string(), key.state().to_string(), created, backup, tenant, id]
        };
        rows.extend(tenants.iter().map(|tenant| row(tenant.to_string(), key.id(tenant).into())));
        rows.extend(tenants.is_empty().then(|| row("-".into(), "-".into())));
    }
    print_table(&rows)?;
    warn_of_damage(&folder).await
}

pub(super) async fn warn_of_damage(folder: &ServerFolder) -> Outcome {
    for number in folder.damaged_keys().await.map_err(failure)? {
        eprintln!("warning: retired PRF key {number} is damaged: only an earlier backup holds it.");
    }
    Ok(())
}

pub(super) async fn rotate(args: FolderArgs) -> Outcome {
    let number = args.open().await?.rotate().await.map_err(failure)?;
    eprintln!("Key {number} is now active. Earlier keys keep working until you retire them.");
    eprintln!("A new backup is due, since none holds this key: run `dmoprf server backup` now.");
    Ok(())
}

pub(super) async fn retire(args: RetireArgs) -> Outcome {
    let folder = args.folder.open().await?;
    let number = find(&folder, &args.key.or(args.key_id).unwrap_or_default()).await?;
    if args.undo {
        folder.reinstate(number).await.map_err(failure)?;
        eprintln!("Key {number} is evaluated again.");
    } else {
        folder.retire(number).await.map_err(failure)?;
        eprintln!("Key {number} is retired: no tenant's records verify under it. --undo reverts.");
    }
    Ok(())
}

/// The number of the key that `name` stands for.
async fn find(folder: &ServerFolder, name: &str) -> Outcome<u32> {
    let found = match name.parse::<KeyId>() {
        Err(_) => name.parse().ok(),
        Ok(id) => {
            let tenants = folder.tenants().await.map_err(failure)?;
            let keys = folder.keys().await.map_err(failure)?;
            keys.iter().find(|key| tenants.iter().any(|t| key.id(t) == id)).map(RingKey::number)
        }
    };
    let unknown = || anyhow!("unknown key {name:?}: `dmoprf server keys` lists numbers and ids");
    found.ok_or_else(|| Failure::bad_input(unknown()))
}
