//! `server rotate`, `retire` and `destroy`.

use anyhow::anyhow;
use clap::{ArgGroup, Args};
use oprf_server::service::{KeyId, ServerFolder, Tenant};

use super::advice::HOW_TO_BACK_UP;
use super::{FolderArgs, confirm, failure};
use crate::failure::{Failure, Outcome};
use crate::progress::spinner;

#[derive(Args, Debug)]
#[command(group = ArgGroup::new("which").required(true))]
pub(crate) struct RetireArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// The key's number from `server keys`, or the id that it has for any tenant. It is retired for
    /// all tenants
    #[arg(group = "which")]
    key: Option<String>,
    /// Another way to give KEY
    #[arg(long, value_name = "ID", group = "which")]
    key_id: Option<String>,
    /// Bring a retired key back, so that its records verify again. It does not become the active
    /// key
    #[arg(long)]
    undo: bool,
    /// Retire the key even if it was used in the last day
    #[arg(long)]
    force: bool,
}

#[derive(Args, Debug)]
pub(crate) struct DestroyArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// The retired key's number from `server keys`, or the id that it has for any tenant. It is
    /// destroyed for all tenants
    key: String,
    /// Confirm without being asked
    #[arg(long, short)]
    yes: bool,
    /// Destroy the key even if it was used in the last 30 days
    #[arg(long)]
    force: bool,
}

pub(super) async fn warn_of_damage(folder: &ServerFolder) -> Outcome {
    for number in folder.damaged_keys().await.map_err(failure)? {
        eprintln!(
            "warning: PRF key {number} is damaged or missing, and is not evaluated: an earlier backup holds it."
        );
    }
    Ok(())
}

pub(super) fn report_pending(number: u32) {
    eprintln!("Key {number} is pending until a backup holds it: {HOW_TO_BACK_UP}.");
}

pub(super) fn report_active(number: u32) {
    let earlier = if number > 1 { " Earlier keys keep working until you retire them." } else { "" };
    eprintln!("Key {number} is now active.{earlier}");
}

pub(super) async fn rotate(args: FolderArgs) -> Outcome {
    let folder = args.open().await?;
    let number = folder.rotate().await.map_err(failure)?;
    match folder.is_disposable() {
        true => report_active(number),
        false => report_pending(number),
    }
    Ok(())
}

pub(super) async fn retire(args: RetireArgs) -> Outcome {
    let folder = args.folder.open().await?;
    let number = find(&folder, &args.key.or(args.key_id).unwrap_or_default()).await?;
    if args.undo {
        folder.reinstate(number).await.map_err(failure)?;
        eprintln!("Key {number} is evaluated again.");
    } else {
        let retired = match args.force {
            true => folder.retire_by_force(number).await,
            false => folder.retire(number).await,
        };
        retired.map_err(failure)?;
        eprintln!("Key {number} is retired: no tenant's records verify under it. --undo reverts.");
    }
    Ok(())
}

pub(super) async fn destroy(args: DestroyArgs) -> Outcome {
    let folder = args.folder.open().await?;
    let number = find(&folder, &args.key).await?;
    if !args.yes {
        folder.check_destroy(number, args.force).await.map_err(failure)?;
        let warning = format!("No tenant's record under key {number} will ever verify again.");
        confirm::ask(&warning, &number.to_string())?;
    }
    let working = spinner("Erasing");
    folder.destroy(number, args.force).await.map_err(failure)?;
    drop(working);
    eprintln!(
        "Key {number} is destroyed. Every earlier backup, and copy of the store, still holds it."
    );
    eprintln!("Run `dmoprf server backup` now, and then delete those.");
    Ok(())
}

/// The number of the key that `name` stands for.
async fn find(folder: &ServerFolder, name: &str) -> Outcome<u32> {
    let found = match name.parse::<KeyId>() {
        Err(_) => name.parse().ok(),
        Ok(id) => find_id(folder, id).await?.map(|(number, _)| number),
    };
    let unknown = || anyhow!("unknown key {name:?}: `dmoprf server keys` lists numbers and ids");
    found.ok_or_else(|| Failure::bad_input(unknown()))
}

/// The number of the key with this id, and the tenant whose id it is.
pub(super) async fn find_id(folder: &ServerFolder, id: KeyId) -> Outcome<Option<(u32, Tenant)>> {
    let tenants = folder.tenants().await.map_err(failure)?;
    let keys = folder.keys(&tenants).await.map_err(failure)?;
    Ok(keys.into_iter().find_map(|key| {
        let (tenant, _) = key.ids.into_iter().find(|(_, other)| *other == id)?;
        Some((key.number, tenant))
    }))
}
