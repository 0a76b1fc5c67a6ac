//! The two ways in which a job reaches the key: through the service, or beside it.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, value_parser};
use oprf_client::password::{
    self, ErrorKind, Issued, KeysAtHand, Pad, PadId, Query, ServiceError, Stem, Step, Update,
};
use oprf_core::{KeyId, KeyRing, MAX_BATCH, Output, Tenant};
use oprf_server::service::{ServerFolder, TenantKey};
use oprf_tables::{Error, Hardener, Oblivious};
use rayon::prelude::*;
use tokio::runtime::Handle;

use super::grant::GrantArgs;
use crate::client::ClientArgs;
use crate::failure::Outcome;
use crate::server;

#[derive(Debug, Args)]
#[command(mut_arg("dir", |dir| dir.required(false).required_unless_present_any(["server_dir", "dry_run"])))]
pub(super) struct HardenerArgs {
    #[command(flatten)]
    client: Option<ClientArgs>,
    /// Rows in each request to the server, which sees none of their hashes [default: 256, of which
    /// at most 16 get a layer]
    #[arg(long, env = "DMOPRF_BATCH", value_name = "N")]
    #[arg(value_parser = value_parser!(u16).range(1..=MAX_BATCH as i64))]
    batch: Option<u16>,
    /// In place of --dir, use the key in this server folder directly. That takes no client and no
    /// grant, but this machine sees both the key and the whole table
    ///
    /// Whoever controls the machine can then guess at the passwords offline, as if they had never
    /// been hardened. Erase both tables from it afterwards.
    #[arg(long, env = "DMOPRF_SERVER_DIR", value_name = "DIR", requires = "tenant")]
    #[arg(conflicts_with_all = ["dir", "server", "allow_http", "timeout", "batch"])]
    server_dir: Option<PathBuf>,
    /// With --server-dir: the tenant whose clients verify the records
    #[arg(long, value_name = "NAME", conflicts_with = "dir", requires = "server_dir")]
    #[arg(env = "DMOPRF_TENANT")]
    tenant: Option<Tenant>,
}

pub(super) enum Chosen {
    Oblivious(Box<Oblivious>),
    BesideKey(BesideKey),
}

#[derive(Clone)]
pub(super) struct BesideKey {
    folder: Arc<ServerFolder>,
    tenant: Tenant,
}

/// The keys as one batch sees them. It works on every core.
struct BatchKeys {
    beside: BesideKey,
    ring: KeyRing,
}

impl HardenerArgs {
    pub(super) async fn open(&self, grant: Option<&GrantArgs>) -> Outcome<Chosen> {
        match (&self.client, &self.server_dir, &self.tenant) {
            (_, Some(dir), Some(tenant)) => {
                let folder = Arc::new(server::open_for_tenant(dir, tenant).await?);
                Ok(Chosen::BesideKey(BesideKey { folder, tenant: tenant.clone() }))
            }
            (Some(client), ..) => {
                let oblivious = Oblivious {
                    client: client.open()?,
                    grant: grant.map_or(Ok(None), GrantArgs::read)?,
                    batch: self.batch.map(usize::from),
                };
                Ok(Chosen::Oblivious(oblivious.into()))
            }
            _ => unreachable!("clap requires one form or the other"),
        }
    }
}

impl Hardener for BesideKey {
    async fn key_ring(&self) -> Result<KeyRing, Error> {
        self.folder.key_ring(&self.tenant).await.map_err(own)
    }

    async fn run<T: Send + 'static>(&self, step: Step<T>) -> Result<T, Error> {
        let keys = BatchKeys { beside: self.clone(), ring: self.key_ring().await? };
        Ok(tokio::task::spawn_blocking(move || step.run(&keys)).await.map_err(own)??)
    }
}

impl BatchKeys {
    /// Taking a key counts as its use, and puts off its retirement. So none is taken in advance.
    fn take(&self, id: KeyId) -> Result<TenantKey, password::Error> {
        let BesideKey { folder, tenant } = &self.beside;
        Handle::current().block_on(folder.key(tenant, Some(id))).map_err(refused)
    }
}

impl KeysAtHand for BatchKeys {
    fn key_ring(&self) -> KeyRing {
        self.ring.clone()
    }

    fn evaluate(&self, key_id: KeyId, queries: &[Query]) -> Result<Vec<Output>, password::Error> {
        let key = self.take(key_id)?;
        queries.par_iter().map(|it| key.evaluate(it.tag(), it.input()).map_err(refused)).collect()
    }

    fn issue(&self, stems: &[Stem]) -> Result<Vec<Issued>, password::Error> {
        let key = self.take(self.ring.active())?;
        Ok(stems.par_iter().map(|stem| key.issue(*stem, &mut rand::rng())).collect())
    }

    fn update(&self, key_id: KeyId, ids: &[PadId]) -> Result<Vec<Update>, password::Error> {
        let old = self.take(key_id)?;
        let new = self.take(self.ring.active())?;
        Ok(ids.par_iter().map(|id| old.update(&new, id)).collect())
    }

    fn release(&self, key_id: KeyId, ids: &[PadId]) -> Result<Vec<Pad>, password::Error> {
        let key = self.take(key_id)?;
        Ok(ids.par_iter().map(|id| key.release(id)).collect())
    }
}

fn refused(error: impl std::error::Error) -> password::Error {
    ServiceError::new(ErrorKind::Refused, error.to_string()).into()
}

fn own(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::Hardener(error.into())
}
