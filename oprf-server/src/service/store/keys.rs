//! The rows of the key ring.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::statement::{Lock, Statement};
use super::value::Row;
use super::{Session, Store};
use crate::service::Error;

pub(super) const COLUMNS: &str = "number, sealed_seed, created_at, retired, backed_up";
pub(super) const COLUMN_COUNT: usize = 5;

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
        self.begin(Lock::named("ring")).await
    }

    pub(crate) async fn set_retired(
        self: &Arc<Self>,
        number: u32,
        retired: bool,
    ) -> Result<(), Error> {
        let sql = "UPDATE prf_keys SET retired = $2 WHERE number = $1";
        let statement = Statement::new(sql, [number.into(), i64::from(retired).into()]);
        self.write(&[], [statement]).await.map(drop)
    }

    pub(crate) async fn mark_backed_up(self: &Arc<Self>, up_to: u32) -> Result<(), Error> {
        let sql = "UPDATE prf_keys SET backed_up = 1 WHERE number <= $1";
        self.write(&[Lock::named("ring")], [Statement::new(sql, [up_to.into()])]).await.map(drop)
    }
}

impl Session {
    /// The ring, oldest key first.
    pub(crate) async fn keys(&mut self) -> Result<Vec<KeyRow>, Error> {
        let sql = format!("SELECT {COLUMNS} FROM prf_keys ORDER BY number");
        self.query(&sql, &[]).await?.iter().map(|row| read_key(row, 0)).collect()
    }

    pub(crate) async fn insert_key(&mut self, key: &KeyRow) -> Result<(), Error> {
        let sql = format!("INSERT INTO prf_keys ({COLUMNS}) VALUES ($1, $2, $3, $4, $5)");
        let values = [
            key.number.into(),
            key.sealed_seed[..].into(),
            key.created_at.into(),
            i64::from(key.retired).into(),
            i64::from(key.backed_up).into(),
        ];
        self.query(&sql, &values).await.map(drop)
    }
}

/// Reads [`COLUMNS`], which begin at column `at`.
pub(super) fn read_key(row: &Row, at: usize) -> Result<KeyRow, Error> {
    Ok(KeyRow {
        number: row.int(at)?,
        // A seed of another type is damage to this key alone, which shows when it is unsealed.
        sealed_seed: row.bytes(at + 1).unwrap_or_default(),
        created_at: row.int(at + 2)?,
        retired: row.int::<i64>(at + 3)? != 0,
        backed_up: row.int::<i64>(at + 4)? != 0,
    })
}
