//! The two ways to turn a batch of hashes into records: through the service, or beside its key.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use oprf_client::http::HttpClient;
use oprf_client::password::{Draft, Error, ExistingHash, Passwords, Record};
use oprf_core::MAX_BATCH;
use oprf_core::service::{KeyRing, Tenant};
use oprf_server::service::ServerFolder;
use rayon::prelude::*;

use super::meter::Meter;
use crate::client::{self, ClientArgs};
use crate::failure::Outcome;
use crate::server;

/// About a second of work, and so the most that a kill loses.
const LOCAL_BATCH: usize = 4096;
/// A longer wait ends the run as throttled.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Debug, Args)]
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

    pub(super) async fn key_ring(&self) -> Outcome<KeyRing> {
        match self {
            Self::Oblivious { client, .. } => client.key_ring().await.map_err(client::failure),
            Self::BesideKey { folder, tenant } => {
                folder.key_ring(tenant).await.map_err(server::failure)
            }
        }
    }

    /// One record for each hash, under the key that is active now.
    pub(super) async fn wrap(
        &self,
        hashes: &[ExistingHash],
        meter: &Meter,
    ) -> Outcome<Vec<Record>> {
        match self {
            _ if hashes.is_empty() => Ok(Vec::new()),
            Self::Oblivious { client, .. } => wrap_obliviously(client, hashes, meter).await,
            Self::BesideKey { folder, tenant } => {
                let key = folder.key(tenant, None).await.map_err(server::failure)?;
                let records = hashes.par_iter().map(|hash| {
                    let draft = Draft::wrap(hash, &mut rand::rng());
                    let output = key.evaluate(&draft.tag(), draft.input())?;
                    Ok(draft.finish(key.id(), &output))
                });
                records.collect::<Result<_, _>>().map_err(server::failure)
            }
        }
    }
}

async fn wrap_obliviously(
    client: &HttpClient,
    hashes: &[ExistingHash],
    meter: &Meter,
) -> Outcome<Vec<Record>> {
    let passwords = Passwords::new(client.clone());
    loop {
        let result = passwords.wrap(hashes).await;
        let wait = match &result {
            Err(Error::Throttled(error)) => error.retry_after(),
            _ => None,
        };
        let Some(wait) = wait.filter(|wait| *wait <= LONGEST_WAIT) else {
            return result.map_err(super::failure);
        };
        meter.note(&format!("throttled; waiting {} s", wait.as_secs()));
        tokio::time::sleep(wait.max(Duration::from_secs(1))).await;
    }
}
