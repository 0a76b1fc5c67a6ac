//! Clients' evaluation keys.
//!
//! A client can change its key at any time. So each step here names the fingerprint that it means,
//! and does nothing once the client's row has another.

use std::sync::Arc;

use oprf_core::Suite;
use oprf_core::service::ClientId;

use super::clients::{free_key, lock};
use super::sql::{Sql, sql};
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
        let id = client.id;
        let count = sql!("UPDATE clients SET key_uploads = key_uploads + 1 WHERE id = " id);
        session.execute(count).await?;
        session.execute(free_key(id)).await?;
        for (part, bytes) in (0_i64..).zip(key.chunks(PART_LEN)) {
            let row = Sql::values([[id.into(), part.into(), bytes.to_vec().into()]]);
            let insert = sql!("INSERT INTO evaluation_key_parts (client, part, bytes) " row);
            session.execute(insert).await?;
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
        let query = sql!(
            "SELECT key_uploads FROM clients WHERE id = " {client.id} "
             AND fingerprint = " {client.fingerprint} " AND suite = 1 AND key_status <> 0"
        );
        self.optional(query).await
    }

    /// A part that is unreadable or too long is left out, so the key fails its fingerprint.
    async fn key_parts(&mut self, id: ClientId) -> Result<Vec<u8>, Error> {
        let count = sql!("SELECT COUNT(*) FROM evaluation_key_parts WHERE client = " id);
        let parts = self.one::<i64>(count).await?.clamp(0, MOST_PARTS);
        let mut key = Vec::with_capacity(parts as usize * PART_LEN);
        for part in 0..parts {
            let query = sql!(
                "SELECT bytes FROM evaluation_key_parts
                 WHERE client = " id " AND part = " part " AND length(bytes) <= " {PART_LEN as i64}
            );
            if let Some(Ok(bytes)) = self.optional::<Result<Vec<u8>, _>>(query).await? {
                key.extend(bytes);
            }
        }
        Ok(key)
    }
}

fn has_key_of(current: &ClientRow, earlier: &ClientRow) -> bool {
    match current.suite {
        Suite::Tfhe => current.fingerprint == earlier.fingerprint,
        Suite::Linear => false,
    }
}
