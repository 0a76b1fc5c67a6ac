//! `server invite`, `rename`, `rate` and `revoke`.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use anyhow::anyhow;
use clap::{ArgGroup, Args};
use oprf_server::service::{
    ClientId, ClientName, ClientState, InviteOptions, Rate, ServerFolder, Tenant,
};

use super::{FolderArgs, failure, parse_time, print_table};
use crate::failure::{Failure, Outcome};

#[derive(Args, Debug)]
pub(crate) struct InviteArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// The tenant: the application that the client will belong to. Clients of one tenant get the
    /// same outputs, and other tenants get other outputs
    #[arg(long, env = "DMOPRF_TENANT", value_name = "NAME")]
    tenant: Tenant,
    /// How long the invitation can be used
    #[arg(long, value_name = "TIME", default_value = "7d", value_parser = parse_time)]
    #[arg(env = "DMOPRF_EXPIRES")]
    expires: Duration,
    /// The most evaluations for this client in a period, such as 500000/h [default: the
    /// --client-rate of `server run`, or no limit]
    #[arg(long, value_name = "RATE")]
    client_rate: Option<Rate>,
    /// A name for the client, which `server clients` shows and other commands take in place of its
    /// id
    #[arg(long, env = "DMOPRF_NAME")]
    name: Option<ClientName>,
}

#[derive(Args, Debug)]
pub(crate) struct RenameArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// The client's name or id from `server clients`, or at least the id's first 8 digits
    client: String,
    /// Its new name
    name: ClientName,
}

#[derive(Args, Debug)]
#[command(group = ArgGroup::new("whose").requires("which"))]
#[command(group = ArgGroup::new("which").requires("whose"))]
pub(crate) struct RateArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// The client's name or id from `server clients`, or at least the id's first 8 digits
    #[arg(group = "whose")]
    client: Option<String>,
    /// The most evaluations for this client in a period, such as 500000/h
    #[arg(group = "which")]
    rate: Option<Rate>,
    /// Set the rate of this tenant's tags, in place of a client's
    #[arg(long, value_name = "NAME", group = "whose")]
    tenant: Option<Tenant>,
    /// The most evaluations for each of the tenant's tags in a period, such as 300/h
    #[arg(long, value_name = "RATE", group = "which", conflicts_with = "client")]
    tag_rate: Option<Rate>,
    /// Go back to the --client-rate of `server run`, or for a tenant to its --rate
    #[arg(long, group = "which")]
    default: bool,
}

#[derive(Args, Debug)]
#[command(group = ArgGroup::new("whom").required(true))]
pub(crate) struct RevokeArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// The client's name or id from `server clients`, or at least the id's first 8 digits
    #[arg(group = "whom")]
    client: Option<String>,
    /// Revoke every client of this tenant, and cancel its unused invitations
    #[arg(long, value_name = "NAME", group = "whom")]
    tenant: Option<Tenant>,
    /// Only cancel this tenant's unused invitations
    #[arg(long, value_name = "TENANT", group = "whom")]
    invitations: Option<Tenant>,
}

pub(super) async fn invite(args: InviteArgs) -> Outcome {
    let folder = args.folder.open().await?;
    let mut options = InviteOptions::from(args.expires);
    options.name = args.name;
    options.rate = args.client_rate;
    let invitation = folder.invite(&args.tenant, options).await.map_err(failure)?;
    Ok(writeln!(std::io::stdout(), "{}", *invitation.to_token())?)
}

pub(super) async fn rename(args: RenameArgs) -> Outcome {
    let folder = args.folder.open().await?;
    let id = find(&folder, &args.client).await?;
    folder.set_client_name(id, args.name.clone()).await.map_err(failure)?;
    eprintln!("Client {id} is now called {}.", args.name);
    Ok(())
}

pub(super) async fn set_rate(args: RateArgs) -> Outcome {
    let folder = args.folder.open().await?;
    match (&args.client, &args.tenant) {
        (Some(client), _) => set_client_rate(&folder, client, args.rate).await,
        (None, Some(tenant)) => set_tag_rate(&folder, tenant, args.tag_rate).await,
        (None, None) => list_tag_rates(&folder).await,
    }
}

async fn set_client_rate(folder: &ServerFolder, client: &str, rate: Option<Rate>) -> Outcome {
    let id = find(folder, client).await?;
    folder.set_client_rate(id, rate).await.map_err(failure)?;
    match rate {
        Some(rate) => eprintln!("Client {id} now has a rate of {rate}."),
        None => eprintln!("Client {id} now has the server's client rate, or else no limit."),
    }
    Ok(())
}

async fn set_tag_rate(folder: &ServerFolder, tenant: &Tenant, rate: Option<Rate>) -> Outcome {
    // A tenant keeps its rate when its last invitation goes, and must still be able to drop it.
    let rates = folder.tag_rates().await.map_err(failure)?;
    if !rates.iter().any(|(other, _)| other == tenant) {
        check_tenant(folder, tenant).await?;
    }
    folder.set_tag_rate(tenant, rate).await.map_err(failure)?;
    match rate {
        Some(rate) => eprintln!("Each tag of tenant {tenant} now has a rate of {rate}."),
        None => eprintln!("Each tag of tenant {tenant} now has the server's rate."),
    }
    Ok(())
}

async fn list_tag_rates(folder: &ServerFolder) -> Outcome {
    let mut rates = BTreeMap::new();
    for tenant in folder.tenants().await.map_err(failure)? {
        rates.insert(tenant.to_string(), "default".into());
    }
    for (tenant, rate) in folder.tag_rates().await.map_err(failure)? {
        rates.insert(tenant.to_string(), rate.to_string().replace(' ', ""));
    }
    let rows = [("TENANT".into(), "TAG-RATE".into())].into_iter().chain(rates);
    print_table(&rows.map(|(tenant, rate)| vec![tenant, rate]).collect::<Vec<_>>())
}

pub(super) async fn revoke(args: RevokeArgs) -> Outcome {
    let folder = args.folder.open().await?;
    // Cancel the invitations first, or one could become a client after the clients are listed.
    if let Some(tenant) = args.tenant.as_ref().or(args.invitations.as_ref()) {
        check_tenant(&folder, tenant).await?;
        let cancelled = folder.cancel_invitations(tenant).await.map_err(failure)?;
        eprintln!("Unused invitations cancelled: {cancelled}.");
    }
    let ids = match (&args.client, &args.tenant) {
        (Some(client), _) => vec![find(&folder, client).await?],
        (None, None) => Vec::new(),
        (None, Some(tenant)) => {
            let mut clients = folder.clients().await.map_err(failure)?;
            clients.retain(|c| c.tenant == *tenant && c.state != ClientState::Revoked);
            clients.iter().map(|client| client.id).collect()
        }
    };
    for id in ids {
        folder.revoke(id).await.map_err(failure)?;
        eprintln!("Revoked client {id}.");
    }
    Ok(())
}

/// Refuses a mistyped name, for which a command would do nothing and seem to succeed.
pub(super) async fn check_tenant(folder: &ServerFolder, tenant: &Tenant) -> Outcome {
    if folder.tenants().await.map_err(failure)?.contains(tenant) {
        return Ok(());
    }
    Err(Failure::bad_input(anyhow!("unknown tenant {tenant}: `dmoprf server clients` lists them")))
}

/// The one client whose id starts with `text`, or that has that name. A revoked client's name does
/// not count, so that its successor can have it.
pub(super) async fn find(folder: &ServerFolder, text: &str) -> Outcome<ClientId> {
    let clients = folder.clients().await.map_err(failure)?;
    let wanted = text.trim().to_lowercase();
    let has_id = |id: ClientId| wanted.len() >= 8 && id.to_string().starts_with(&wanted);
    let is_wanted = |name: &ClientName| name.as_str().to_lowercase() == wanted;
    let found = clients.iter().filter(|client| {
        let is_served = !matches!(client.state, ClientState::Revoked | ClientState::Forged);
        has_id(client.id) || is_served && client.name.as_ref().is_some_and(is_wanted)
    });
    match found.collect::<Vec<_>>()[..] {
        [client] => Ok(client.id),
        _ => Err(Failure::bad_input(anyhow!(
            "{text:?} names no single client: give at least 8 digits of an id from `dmoprf server \
             clients`, or a name that one served client has"
        ))),
    }
}
