//! The rows of the key ring.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::value::Row;
use super::{Session, Store};
use crate::service::Error;

/// One PRF key, as the database and backups hold it.
#[derive(Serialize, Deserialize)]
pub(crate) struct KeyRow {
    pub(crate) number: u32,
    #[serde(with = "hex")]
    pub(crate) sealed_seed: Vec<u8>,
    pub(crate) created_at: i64,
    pub(crate) retired: bool,
    #[serde(skip)]
    pub(crate) backed_up: bool,
}

impl Store {
    /// Begins a transaction that changes the ring.
    pub(crate) async fn lock_ring(self: &Arc<Self>) -> Result<Session, Error> {
        self.begin(b"ring").await
    }
}

impl Session {
    /// The ring, oldest key first.
    pub(crate) async fn keys(&mut self) -> Result<Vec<KeyRow>, Error> {
        let sql = "SELECT number, sealed_seed, created_at, retired, backed_up
                   FROM prf_keys ORDER BY number";
        let read = |row: &Row| {
            Ok(KeyRow {
                number: row.int(0)?,
                sealed_seed: row.bytes(1)?,
                created_at: row.int(2)?,
                retired: row.int::<i64>(3)? != 0,
                backed_up: row.int::<i64>(4)? != 0,
            })
        };
        self.query(sql, &[]).await?.iter().map(read).collect()
    }

    pub(crate) async fn insert_key(&mut self, key: &KeyRow) -> Result<(), Error> {
        let sql = "INSERT INTO prf_keys (number, sealed_seed, created_at, retired, backed_up)
                   VALUES ($1, $2, $3, $4, $5)";
        let values = [
            key.number.into(),
            key.sealed_seed[..].into(),
            key.created_at.into(),
            i64::from(key.retired).into(),
            i64::from(key.backed_up).into(),
        ];
        self.query(sql, &values).await.map(drop)
    }

    pub(crate) async fn set_retired(&mut self, number: u32, retired: bool) -> Result<(), Error> {
        let sql = "UPDATE prf_keys SET retired = $2 WHERE number = $1";
        self.query(sql, &[number.into(), i64::from(retired).into()]).await.map(drop)
    }

    pub(crate) async fn mark_backed_up(&mut self, up_to: u32) -> Result<(), Error> {
        let sql = "UPDATE prf_keys SET backed_up = 1 WHERE number <= $1";
        self.query(sql, &[up_to.into()]).await.map(drop)
    }
}
