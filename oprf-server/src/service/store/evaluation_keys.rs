//! Clients' evaluation keys.
//!
//! A client can change its key at any time. So each step here names the fingerprint that it means,
//! and does nothing once the client's row has another.

use std::sync::Arc;

use oprf_core::Suite;
use oprf_core::service::ClientId;

use super::clients::{free_key, lock};
use super::sql::Statement;
use super::value::SqlValue;
use super::{ClientRow, KeyStatus, Session, Store};
use crate::service::Error;

/// Keys are stored in parts, so that no driver holds a second copy of a whole one.
const PART_LEN: usize = 1 << 20;

/// More than any key has, and few enough to allocate.
const MOST_PARTS: i64 = 64;

/// How often to try reading a key that is replaced during the read.
const READS: usize = 3;

impl Store {
    /// Stores the whole key or none of it. False if `client` has changed or been revoked meanwhile.
    pub(crate) async fn put_evaluation_key(
        self: &Arc<Self>,
        client: &ClientRow,
        key: &[u8],
        status: KeyStatus,
    ) -> Result<bool, Error> {
        let mut session = self.begin(&[lock(client.id)]).await?;
        let current = session.served_client(client.id).await?;
        let Some(current) = current.filter(|current| has_key_of(current, client)) else {
            return Ok(false);
        };
        if !session.update_client(&ClientRow { key_status: status, ..current }).await? {
            return Ok(false);
        }
        let id = SqlValue::from(client.id.as_bytes());
        let sql = "UPDATE clients SET key_uploads = key_uploads + 1 WHERE id = $1";
        session.query(sql, std::slice::from_ref(&id)).await?;
        session.run(free_key(client.id)).await?;
        for (part, bytes) in (0_i64..).zip(key.chunks(PART_LEN)) {
            let sql = "INSERT INTO evaluation_key_parts (client, part, bytes) VALUES ($1, $2, $3)";
            session.run(Statement::new(sql, [id.clone(), part.into(), bytes.into()])).await?;
        }
        session.commit().await.map(|()| true)
    }

    /// What the store has of the key, sound or not. `None` if it no longer claims to have it.
    /// It takes no lock, so a reader that freezes holds up nobody.
    pub(crate) async fn evaluation_key(
        self: &Arc<Self>,
        client: &ClientRow,
    ) -> Result<Option<Vec<u8>>, Error> {
        let mut session = self.session().await?;
        for _ in 0..READS {
            let Some(upload) = session.current_upload(client).await? else { return Ok(None) };
            let key = session.key_parts(client.id).await?;
            if session.current_upload(client).await? == Some(upload) {
                return Ok(Some(key));
            }
        }
        Err(Error::database("an evaluation key kept changing while it was read"))
    }

    /// Counts the key as missing, so that its client sends it again.
    pub(crate) async fn discard_evaluation_key(
        self: &Arc<Self>,
        client: &ClientRow,
    ) -> Result<(), Error> {
        let discard = |current: &mut ClientRow| {
            if has_key_of(current, client) {
                current.key_status = KeyStatus::Missing;
            }
        };
        self.change_client(client.id, discard).await.map(drop)
    }
}

impl Session {
    /// Which of the client's uploads the store has, if any.
    async fn current_upload(&mut self, client: &ClientRow) -> Result<Option<i64>, Error> {
        let sql = "SELECT key_uploads FROM clients
                   WHERE id = $1 AND fingerprint = $2 AND suite = 1 AND key_status <> 0";
        let values = [client.id.as_bytes().into(), (&client.fingerprint).into()];
        self.query(sql, &values).await?.first().map(|row| row.int(0)).transpose()
    }

    async fn key_parts(&mut self, id: ClientId) -> Result<Vec<u8>, Error> {
        let id = SqlValue::from(id.as_bytes());
        let sql = "SELECT COUNT(*) FROM evaluation_key_parts WHERE client = $1";
        let parts = self.number(sql, std::slice::from_ref(&id)).await?.min(MOST_PARTS);
        let mut key = Vec::with_capacity(parts as usize * PART_LEN);
        for part in 0..parts {
            let sql = "SELECT bytes FROM evaluation_key_parts
                       WHERE client = $1 AND part = $2 AND length(bytes) <= $3";
            for row in self.query(sql, &[id.clone(), part.into(), (PART_LEN as i64).into()]).await?
            {
                key.extend_from_slice(row.bytes(0).unwrap_or_default());
            }
        }
        Ok(key)
    }
}

fn has_key_of(current: &ClientRow, earlier: &ClientRow) -> bool {
    current.suite == Suite::Tfhe && current.fingerprint == earlier.fingerprint
}
