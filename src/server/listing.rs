//! `server keys` and `server clients`, as tables and as JSON.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::SystemTime;

use clap::Args;
use oprf_server::service::{ClientId, ClientName, KeyId, Tenant};
use serde::Serialize;

use super::keys::warn_of_damage;
use super::{FolderArgs, failure, print_table};
use crate::failure::Outcome;

#[derive(Args, Debug)]
pub(crate) struct KeysArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// Show the key ids of this tenant only [default: of every tenant]
    #[arg(long, value_name = "NAME")]
    tenant: Option<Tenant>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args, Debug)]
pub(crate) struct ClientsArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// Print JSON
    #[arg(long)]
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
    let ids = |id: &dyn Fn(&Tenant) -> Option<KeyId>| {
        tenants.iter().filter_map(|tenant| Some((tenant.to_string(), id(tenant)?))).collect()
    };
    let kept = folder.keys().await.map_err(failure)?.into_iter().map(|key| ListedKey {
        number: key.number(),
        state: key.state().to_string(),
        created: date(key.created()),
        last_used: key.last_used().map(date),
        backup_due: !key.is_backed_up(),
        ids: ids(&|tenant| Some(key.id(tenant))),
    });
    let destroyed =
        folder.destroyed_keys().await.map_err(failure)?.into_iter().map(|key| ListedKey {
            number: key.number(),
            state: "destroyed".into(),
            created: date(key.created()),
            last_used: None,
            backup_due: false,
            ids: ids(&|tenant| key.id(tenant)),
        });
    let mut keys: Vec<_> = kept.chain(destroyed).collect();
    keys.sort_by_key(|key| key.number);
    let heading = ["KEY", "STATE", "CREATED", "BACKUP", "TENANT", "ID", "USED"];
    print("keys", &keys, args.json, heading, |key| {
        let row = |tenant: &str, id: String| {
            let backup = if key.backup_due { "due" } else { "done" }.into();
            let (number, used) = (key.number.to_string(), or_dash(key.last_used.as_ref()));
            [number, key.state.clone(), key.created.clone(), backup, tenant.into(), id, used]
        };
        let rows = key.ids.iter().map(|(tenant, id)| row(tenant, id.to_string()));
        rows.chain(key.ids.is_empty().then(|| row("-", "-".into()))).collect()
    })?;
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
    print("clients", &clients.collect::<Vec<_>>(), args.json, heading, |client| {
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
    items: &[T],
    as_json: bool,
    heading: [&str; N],
    rows: impl Fn(&T) -> Vec<[String; N]>,
) -> Outcome {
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
