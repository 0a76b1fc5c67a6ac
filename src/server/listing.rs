//! `server keys` and `server clients`, as tables and as JSON.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::SystemTime;

use clap::Args;
use oprf_server::service::{ClientId, ClientName, KeyId, KeyState, Tenant};
use serde::Serialize;

use super::keys::{report_pending, warn_of_damage};
use super::{FolderArgs, failure, print_table};
use crate::failure::Outcome;

#[derive(Args, Debug)]
pub(crate) struct KeysArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// Show the key ids of this tenant only [default: of every tenant]
    #[arg(long, env = "DMOPRF_TENANT", value_name = "NAME")]
    tenant: Option<Tenant>,
    /// Print JSON
    #[arg(long, env = "DMOPRF_JSON")]
    json: bool,
}

#[derive(Args, Debug)]
pub(crate) struct ClientsArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// Print JSON
    #[arg(long, env = "DMOPRF_JSON")]
    json: bool,
}

#[derive(Serialize)]
struct ListedKey {
    number: u32,
    state: String,
    created: String,
    last_used: Option<String>,
    backup_due: bool,
    /// By tenant.
    ids: BTreeMap<String, KeyId>,
}

#[derive(Serialize)]
struct ListedClient {
    id: ClientId,
    name: Option<ClientName>,
    tenant: Tenant,
    state: String,
    suite: String,
    rate: Option<String>,
    enrolled: String,
    last_used: Option<String>,
}

pub(super) async fn keys(args: KeysArgs) -> Outcome {
    let folder = args.folder.open().await?;
    let tenants = match args.tenant {
        Some(tenant) => vec![tenant],
        None => folder.tenants().await.map_err(failure)?,
    };
    let keys = folder.keys(&tenants).await.map_err(failure)?;
    let pending = keys.last().filter(|key| key.state == KeyState::Pending).map(|key| key.number);
    let keys = keys.into_iter().map(|key| ListedKey {
        number: key.number,
        state: if key.is_destroyed { "destroyed".into() } else { key.state.to_string() },
        created: date(key.created),
        last_used: key.last_used.map(date),
        backup_due: key.is_backup_due,
        ids: key.ids.iter().map(|(tenant, id)| (tenant.to_string(), *id)).collect(),
    });
    let heading = ["KEY", "STATE", "CREATED", "BACKUP", "TENANT", "ID", "USED"];
    print("keys", keys, args.json, heading, |key| {
        let row = |tenant: &str, id: String| {
            let backup = if key.backup_due { "due" } else { "done" }.into();
            let number = key.number.to_string();
            let used = or_dash(key.last_used.as_ref());
            [number, key.state.clone(), key.created.clone(), backup, tenant.into(), id, used]
        };
        let rows = key.ids.iter().map(|(tenant, id)| row(tenant, id.to_string()));
        rows.chain(key.ids.is_empty().then(|| row("-", "-".into()))).collect()
    })?;
    if let Some(number) = pending {
        report_pending(number);
    }
    warn_of_damage(&folder).await
}

pub(super) async fn clients(args: ClientsArgs) -> Outcome {
    let clients = args.folder.open().await?.clients().await.map_err(failure)?;
    let clients = clients.into_iter().map(|client| ListedClient {
        id: client.id,
        name: client.name,
        tenant: client.tenant,
        state: client.state.to_string(),
        suite: client.suite.to_string(),
        rate: client.rate.map(|rate| rate.to_string().replace(' ', "")),
        enrolled: date(client.enrolled),
        last_used: client.last_used.map(date),
    });
    let heading = ["CLIENT", "TENANT", "STATE", "ENROLLED", "SUITE", "RATE", "USED", "NAME"];
    print("clients", clients, args.json, heading, |client| {
        vec![[
            client.id.to_string(),
            client.tenant.to_string(),
            client.state.clone(),
            client.enrolled.clone(),
            client.suite.clone(),
            client.rate.clone().unwrap_or("default".into()),
            or_dash(client.last_used.as_ref()),
            or_dash(client.name.as_ref()),
        ]]
    })
}

fn print<T: Serialize, const N: usize>(
    name: &str,
    items: impl Iterator<Item = T>,
    as_json: bool,
    heading: [&str; N],
    rows: impl Fn(&T) -> Vec<[String; N]>,
) -> Outcome {
    let items: Vec<T> = items.collect();
    if as_json {
        let json = serde_json::to_string_pretty(&BTreeMap::from([(name, items)]))?;
        return Ok(writeln!(std::io::stdout(), "{json}")?);
    }
    let rows = [heading.map(Into::into)].into_iter().chain(items.iter().flat_map(rows));
    print_table(&rows.map(Vec::from).collect::<Vec<_>>())
}

fn date(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(time).to_string()
}

fn or_dash(value: Option<&impl ToString>) -> String {
    value.map_or("-".into(), ToString::to_string)
}
