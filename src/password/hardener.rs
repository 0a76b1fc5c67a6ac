//! The two places where a table's PRF is evaluated: the service, or beside its key.

use std::path::PathBuf;

use clap::{Args, value_parser};
use oprf_client::password::{
    self, ErrorKind, Issued, KeysAtHand, Pad, PadId, Query, ServiceError, Stem, Step, Update,
};
use oprf_core::{KeyId, KeyRing, KeyState, Output};
use oprf_core::{MAX_BATCH, Tenant};
use oprf_server::service::{ServerFolder, TenantKey};
use oprf_tables::{Error, Hardener, Oblivious};
use rayon::prelude::*;

use crate::client::ClientArgs;
use crate::failure::Outcome;
use crate::server;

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
    #[arg(conflicts_with_all = ["dir", "server", "allow_http", "timeout", "batch"])]
    server_dir: Option<PathBuf>,
    /// With --server-dir: the tenant whose clients will verify the records
    #[arg(long, value_name = "NAME", conflicts_with = "dir", requires = "server_dir")]
    #[arg(env = "DMOPRF_TENANT")]
    tenant: Option<Tenant>,
}

pub(super) enum Chosen {
    Oblivious(Box<Oblivious>),
    BesideKey(Box<BesideKey>),
}

pub(super) struct BesideKey {
    folder: ServerFolder,
    tenant: Tenant,
}

impl HardenerArgs {
    pub(super) async fn open(&self) -> Outcome<Chosen> {
        match (&self.client, &self.server_dir, &self.tenant) {
            (_, Some(dir), Some(tenant)) => {
                let folder = server::open_for_tenant(dir, tenant).await?;
                Ok(Chosen::BesideKey(BesideKey { folder, tenant: tenant.clone() }.into()))
            }
            (Some(client), ..) => {
                let oblivious = Oblivious { client: client.open()?, batch: self.batch.into() };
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

    /// Evaluates with the key that is active now, on every core.
    async fn run<T: Send + 'static>(&self, step: Step<T>) -> Result<T, Error> {
        let ring = self.key_ring().await?;
        let mut keys = Vec::new();
        for (id, _) in ring.iter().filter(|(_, state)| *state != KeyState::Retired) {
            keys.push(self.folder.key(&self.tenant, Some(id)).await.map_err(own)?);
        }
        let run = move || step.run(&LiveKeys { ring, keys });
        Ok(tokio::task::spawn_blocking(run).await.map_err(own)??)
    }
}

struct LiveKeys {
    ring: KeyRing,
    keys: Vec<TenantKey>,
}

impl LiveKeys {
    fn key(&self, id: KeyId) -> Result<&TenantKey, ServiceError> {
        let key = self.keys.iter().find(|key| key.id() == id);
        key.ok_or_else(|| ServiceError::new(ErrorKind::UnknownKey, format!("unknown key {id}")))
    }
}

impl KeysAtHand for LiveKeys {
    fn key_ring(&self) -> KeyRing {
        self.ring.clone()
    }

    fn evaluate(&self, id: KeyId, queries: &[Query]) -> Result<Vec<Output>, password::Error> {
        let key = self.key(id)?;
        let outputs = queries.par_iter().map(|query| key.evaluate(query.tag(), query.input()));
        let outputs = outputs.collect::<Result<_, _>>();
        Ok(outputs.map_err(|error| ServiceError::new(ErrorKind::Refused, error.to_string()))?)
    }

    fn issue(&self, stems: &[Stem]) -> Result<Vec<Issued>, password::Error> {
        let key = self.key(self.ring.active())?;
        Ok(stems.par_iter().map(|stem| key.issue(*stem, &mut rand::rng())).collect())
    }

    fn update(&self, id: KeyId, pads: &[PadId]) -> Result<Vec<Update>, password::Error> {
        let old = self.key(id)?;
        let new = self.key(self.ring.active())?;
        Ok(pads.par_iter().map(|pad| old.update(new, pad)).collect())
    }

    fn release(&self, id: KeyId, pads: &[PadId]) -> Result<Vec<Pad>, password::Error> {
        let key = self.key(id)?;
        Ok(pads.par_iter().map(|pad| key.release(pad)).collect())
    }
}

fn own(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::Hardener(error.into())
}
