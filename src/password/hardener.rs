//! The two ways to harden a batch of hashes or records: through the service, or beside its key.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::anyhow;
use clap::{Args, value_parser};
use oprf_client::http::HttpClient;
use oprf_client::password::{Draft, Error, ExistingHash, LayerDraft, Passwords, Record, Rewrapped};
use oprf_core::service::{KeyRing, Tenant};
use oprf_core::{MAX_BATCH, Suite};
use oprf_server::service::{self, ServerFolder, TenantKey};
use rayon::prelude::*;
use tokio::time::Instant;

use crate::client::{self, ClientArgs};
use crate::failure::{Failure, Outcome};
use crate::server;

/// Rows in a batch that needs no server: enough to outweigh syncing it to disk, and still only a
/// fraction of a second's work.
const LOCAL_BATCH: usize = 1024;

#[derive(Debug, Args)]
#[command(mut_arg("dir", |dir| dir.required(false).required_unless_present_any(["server_dir", "dry_run"])))]
pub(super) struct HardenerArgs {
    #[command(flatten)]
    client: Option<ClientArgs>,
    /// Rows in each request to the server, which sees none of their hashes
    #[arg(long, env = "DMOPRF_BATCH", value_name = "N", default_value_t = 16)]
    #[arg(value_parser = value_parser!(u16).range(1..=MAX_BATCH as i64))]
    batch: u16,
    /// In place of --dir, use the key in this server folder directly. That is far faster, but this
    /// machine sees both the key and the whole table, with every old hash and salt
    ///
    /// Whoever controls the machine can then guess at the passwords offline, as if they had never
    /// been hardened. Erase both tables from it afterwards.
    #[arg(long, env = "DMOPRF_SERVER_DIR", value_name = "DIR", requires = "tenant")]
    #[arg(conflicts_with_all = ["dir", "server", "timeout", "batch"])]
    server_dir: Option<PathBuf>,
    /// With --server-dir: the tenant whose clients will verify the records
    #[arg(long, value_name = "NAME", conflicts_with = "dir", requires = "server_dir")]
    #[arg(env = "DMOPRF_TENANT")]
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
                // A mistyped tenant would give records that no client can verify.
                let folder = server::open_for_tenant(dir, tenant).await?;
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
            Self::Oblivious { client, .. } => {
                Ok(Passwords::new(HttpClient::clone(client)).wrap(&hashes).await?)
            }
            Self::BesideKey { folder, tenant } => {
                let wrap = |key: &TenantKey, hash: &ExistingHash| {
                    let draft = Draft::wrap(hash, &mut rand::rng());
                    let output = key.evaluate(&draft.tag(), draft.input())?;
                    Ok(draft.finish(key.id(), &output))
                };
                Ok(beside_key(folder, tenant, hashes, wrap).await?)
            }
        }
    }

    /// Each record with a layer under the key that is active now, or `None` if it got none.
    pub(super) async fn rewrap(
        &self,
        records: Arc<[Record]>,
    ) -> Result<Vec<Option<Record>>, Setback> {
        match self {
            Self::Oblivious { client, .. } => {
                let outcomes = Passwords::new(HttpClient::clone(client)).rewrap(&records).await?;
                let layered = |outcome| match outcome {
                    Rewrapped::Layered(record) => Some(record),
                    _ => None,
                };
                Ok(outcomes.into_iter().map(layered).collect())
            }
            Self::BesideKey { folder, tenant } => {
                let layer = |key: &TenantKey, record: &Record| {
                    let Some(draft) = LayerDraft::new(record) else { return Ok(None) };
                    let output = key.evaluate(&draft.tag(), draft.input())?;
                    Ok(Some(draft.finish(key.id(), &output)))
                };
                Ok(beside_key(folder, tenant, records, layer).await?)
            }
        }
    }
}

/// Ends a run whose records must all be under the active key.
pub(super) fn rotated() -> Failure {
    anyhow!(
        "the active key changed during the run; the same command starts afresh under the new one"
    )
    .into()
}

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        Self { failure, retry: Retry::Never }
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

/// Runs `work` on each of a batch with the active key, on every core.
async fn beside_key<Old: Send + Sync + 'static, New: Send + 'static>(
    folder: &ServerFolder,
    tenant: &Tenant,
    batch: Arc<[Old]>,
    work: fn(&TenantKey, &Old) -> Result<New, service::Error>,
) -> Outcome<Vec<New>> {
    let key = folder.key(tenant, None).await.map_err(server::failure)?;
    let all = move || batch.par_iter().map(|old| work(&key, old)).collect::<Result<_, _>>();
    tokio::task::spawn_blocking(all).await?.map_err(server::failure)
}
