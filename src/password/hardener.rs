//! The two ways to turn a batch of hashes into records: through the service, or beside its key.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use clap::{Args, value_parser};
use oprf_client::http::HttpClient;
use oprf_client::password::{Draft, Error, ExistingHash, Passwords, Record};
use oprf_core::service::{KeyRing, Tenant};
use oprf_core::{MAX_BATCH, Suite};
use oprf_server::service::ServerFolder;
use rayon::prelude::*;
use tokio::time::Instant;

use crate::client::{self, ClientArgs};
use crate::failure::{Failure, Outcome};
use crate::server;

/// A fraction of a second's work, and still far more than writing it to disk takes.
const LOCAL_BATCH: usize = 1024;

#[derive(Debug, Args)]
#[command(mut_arg("dir", |dir| dir.required(false).required_unless_present_any(["server_dir", "dry_run"])))]
pub(super) struct HardenerArgs {
    #[command(flatten)]
    client: Option<ClientArgs>,
    /// Hashes in each request to the server, which sees none of them
    #[arg(long, value_name = "N", default_value_t = 16)]
    #[arg(value_parser = value_parser!(u16).range(1..=MAX_BATCH as i64))]
    batch: u16,
    /// In place of --dir, run beside the key in this server folder: far faster, but this machine
    /// sees the key and the whole table, with every old hash and salt
    ///
    /// Whoever controls the machine can then guess at the passwords offline, as if they had never
    /// been hardened. Erase both tables from it afterwards.
    #[arg(long, value_name = "DIR", requires = "tenant")]
    #[arg(conflicts_with_all = ["dir", "server", "timeout", "batch"])]
    server_dir: Option<PathBuf>,
    /// With --server-dir: the tenant whose clients will verify the records
    #[arg(long, value_name = "NAME", conflicts_with = "dir", requires = "server_dir")]
    tenant: Option<Tenant>,
}

pub(super) enum Hardener {
    Oblivious { client: Box<HttpClient>, batch: usize },
    BesideKey { folder: Box<ServerFolder>, tenant: Tenant },
}

/// Why a batch has no records.
pub(super) struct Setback {
    pub(super) failure: Failure,
    pub(super) retry: Retry,
}

/// Whether, and when, the batch may succeed.
pub(super) enum Retry {
    Throttled(Instant),
    Busy(Instant),
    Never,
}

impl HardenerArgs {
    pub(super) async fn open(&self) -> Outcome<Hardener> {
        match (&self.client, &self.server_dir, &self.tenant) {
            (_, Some(dir), Some(tenant)) => {
                let folder = ServerFolder::open(dir).await.map_err(server::failure)?;
                // A mistyped tenant would give records that no client can verify.
                server::check_tenant(&folder, tenant).await?;
                Ok(Hardener::BesideKey { folder: folder.into(), tenant: tenant.clone() })
            }
            (Some(client), ..) => {
                Ok(Hardener::Oblivious { client: client.open()?.into(), batch: self.batch.into() })
            }
            _ => unreachable!("clap requires one form or the other"),
        }
    }
}

impl Hardener {
    pub(super) fn batch_len(&self) -> usize {
        match self {
            Self::Oblivious { batch, .. } => *batch,
            Self::BesideKey { .. } => LOCAL_BATCH,
        }
    }

    pub(super) fn most_in_flight(&self) -> usize {
        match self {
            // A batch takes one core, and then waits for the server, so each core needs two.
            Self::Oblivious { client, .. } if client.suite() == Suite::Linear => {
                2 * thread::available_parallelism().map_or(1, NonZero::get)
            }
            // One batch takes every core, while the next is made ready.
            _ => 2,
        }
    }

    pub(super) async fn key_ring(&self) -> Outcome<KeyRing> {
        match self {
            Self::Oblivious { client, .. } => client.key_ring().await.map_err(client::failure),
            Self::BesideKey { folder, tenant } => {
                folder.key_ring(tenant).await.map_err(server::failure)
            }
        }
    }

    /// One record for each hash, under the key that is active now.
    pub(super) async fn wrap(&self, hashes: Arc<[ExistingHash]>) -> Result<Vec<Record>, Setback> {
        match self {
            _ if hashes.is_empty() => Ok(Vec::new()),
            Self::Oblivious { client, .. } => {
                Ok(Passwords::new(HttpClient::clone(client)).wrap(&hashes).await?)
            }
            Self::BesideKey { folder, tenant } => wrap_beside_key(folder, tenant, hashes)
                .await
                .map_err(|failure| Setback { failure, retry: Retry::Never }),
        }
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        let after = |wait: Duration| Instant::now().checked_add(wait.max(Duration::from_secs(1)));
        let retry = match &error {
            Error::Throttled(error) => error.retry_after().and_then(after).map(Retry::Throttled),
            Error::Unavailable(error) => error.retry_after().and_then(after).map(Retry::Busy),
            _ => None,
        };
        Self { failure: super::failure(error), retry: retry.unwrap_or(Retry::Never) }
    }
}

async fn wrap_beside_key(
    folder: &ServerFolder,
    tenant: &Tenant,
    hashes: Arc<[ExistingHash]>,
) -> Outcome<Vec<Record>> {
    let key = folder.key(tenant, None).await.map_err(server::failure)?;
    let records = tokio::task::spawn_blocking(move || {
        let records = hashes.par_iter().map(|hash| {
            let draft = Draft::wrap(hash, &mut rand::rng());
            let output = key.evaluate(&draft.tag(), draft.input())?;
            Ok(draft.finish(key.id(), &output))
        });
        records.collect::<Result<_, _>>()
    });
    records.await?.map_err(server::failure)
}
