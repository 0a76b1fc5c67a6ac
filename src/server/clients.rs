//! `server invite`, `clients`, `rate` and `revoke`.

use std::io::Write;
use std::time::Duration;

use anyhow::anyhow;
use clap::{ArgGroup, Args};
use oprf_server::service::{ClientId, ClientState, Rate, ServerFolder, Tenant};

use super::{FolderArgs, failure, parse_time, print_table};
use crate::failure::{Failure, Outcome};

#[derive(Args, Debug)]
pub(crate) struct InviteArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// The application that the client will belong to. Its name enters every output
    #[arg(long, value_name = "NAME")]
    tenant: Tenant,
    /// How long the invitation can be used
    #[arg(long, value_name = "TIME", default_value = "7d", value_parser = parse_time)]
    expires: Duration,
    /// The most inputs from this client in any period [default: that of `server run`]
    #[arg(long, value_name = "RATE")]
    client_rate: Option<Rate>,
}

#[derive(Args, Debug)]
#[command(group = ArgGroup::new("which").required(true))]
pub(crate) struct RateArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// The client's id from `server clients`, or at least its first 8 digits
    client: String,
    /// The most inputs from this client in any period, such as 500000/h
    #[arg(group = "which")]
    rate: Option<Rate>,
    /// Go back to the --client-rate of `server run`
    #[arg(long, group = "which")]
    default: bool,
}

#[derive(Args, Debug)]
#[command(group = ArgGroup::new("whom").required(true))]
pub(crate) struct RevokeArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// The client's id from `server clients`, or at least its first 8 digits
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
    let invitation = folder.invite_with_rate(&args.tenant, args.expires, args.client_rate);
    let invitation = invitation.await.map_err(failure)?;
    Ok(writeln!(std::io::stdout(), "{}", *invitation.to_token())?)
}

pub(super) async fn list(args: FolderArgs) -> Outcome {
    let mut rows =
        vec![["CLIENT", "TENANT", "STATE", "ENROLLED", "SUITE", "RATE"].map(Into::into).into()];
    for client in args.open().await?.clients().await.map_err(failure)? {
        let enrolled = humantime::format_rfc3339_seconds(client.enrolled).to_string();
        let (tenant, state) = (client.tenant.to_string(), client.state.to_string());
        let rate = client.rate.map_or("default".into(), |rate| rate.to_string().replace(' ', ""));
        rows.push(vec![
            client.id.to_string(),
            tenant,
            state,
            enrolled,
            client.suite.to_string(),
            rate,
        ]);
    }
    print_table(&rows)
}

pub(super) async fn set_rate(args: RateArgs) -> Outcome {
    let folder = args.folder.open().await?;
    let id = find(&folder, &args.client).await?;
    folder.set_client_rate(id, args.rate).await.map_err(failure)?;
    match args.rate {
        Some(rate) => eprintln!("Client {id} now has a rate of {rate}."),
        None => eprintln!("Client {id} now has the server's client rate."),
    }
    Ok(())
}

pub(super) async fn revoke(args: RevokeArgs) -> Outcome {
    let folder = args.folder.open().await?;
    // Invitations first, so that none becomes a client behind the list.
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
pub(crate) async fn check_tenant(folder: &ServerFolder, tenant: &Tenant) -> Outcome {
    if folder.tenants().await.map_err(failure)?.contains(tenant) {
        return Ok(());
    }
    Err(Failure::bad_input(anyhow!("unknown tenant {tenant}: `dmoprf server clients` lists them")))
}

/// The one client whose id starts with `prefix`.
pub(super) async fn find(folder: &ServerFolder, prefix: &str) -> Outcome<ClientId> {
    let prefix = prefix.to_ascii_lowercase();
    let mut clients = folder.clients().await.map_err(failure)?;
    clients.retain(|client| client.id.to_string().starts_with(&prefix));
    match &clients[..] {
        [client] if prefix.len() >= 8 => Ok(client.id),
        _ => Err(Failure::bad_input(anyhow!(
            "{prefix:?} names no single client: give at least 8 digits of an id from `dmoprf \
             server clients`"
        ))),
    }
}
