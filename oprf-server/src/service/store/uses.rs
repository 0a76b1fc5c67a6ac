//! When clients and PRF keys were last used.
//!
//! A time is written at most once a minute, and in a charge's own commit.

use std::sync::Arc;

use oprf_core::service::ClientId;

use super::sql::{NOW, SKIP_LOCKED, Sql, sql};
use super::{Admitted, Session, Store};
use crate::service::Error;

const RESOLUTION_MS: u64 = 60_000;

/// What one request has used, where the store's time for it is out of date.
#[derive(Clone, Copy, Default)]
pub(crate) struct Uses {
    now: i64,
    client: Option<ClientId>,
    key: Option<u32>,
}

impl Uses {
    pub(crate) fn of_client(Admitted { client, now, .. }: &Admitted) -> Self {
        let uses = Self { now: *now, ..Self::default() };
        Self { client: uses.outdates(client.used_at).then_some(client.id), ..uses }
    }

    pub(crate) fn add_key(&mut self, number: u32, used_at: i64) {
        self.key = self.outdates(used_at).then_some(number);
    }

    fn outdates(&self, used_at: i64) -> bool {
        self.now.abs_diff(used_at) >= RESOLUTION_MS
    }
}

pub(super) fn statements(uses: &[Uses]) -> impl Iterator<Item = Sql> {
    let clients = uses.iter().filter_map(|uses| uses.client).map(Sql::from).collect();
    let keys = uses.iter().filter_map(|uses| uses.key).map(Sql::from).collect();
    [mark_used("clients", "id", clients), mark_used("prf_keys", "number", keys)]
        .into_iter()
        .flatten()
}

/// A row that is being written is left for the next request, so no login waits for it.
fn mark_used(table: &'static str, key: &'static str, used: Vec<Sql>) -> Option<Sql> {
    (!used.is_empty()).then(|| {
        sql!(
            "UPDATE " table " SET used_at = " NOW " WHERE " key " IN (SELECT " key "
             FROM " table " WHERE " key " IN (" {Sql::Joined(", ", used)} ") " SKIP_LOCKED ")"
        )
    })
}

impl Store {
    /// Notes a use of a key outside the service.
    pub(crate) async fn note_key_use(
        self: &Arc<Self>,
        number: u32,
        used_at: i64,
    ) -> Result<(), Error> {
        let mut uses = Uses { now: self.session().await?.now().await?, ..Uses::default() };
        uses.add_key(number, used_at);
        match statements(&[uses]).next() {
            Some(statement) => self.write(&[], [statement]).await.map(drop),
            None => Ok(()),
        }
    }
}

impl Session {
    /// The last upgrade or restoration, before which uses may have gone unrecorded. 0 if none.
    pub(crate) async fn uses_known_since(&mut self) -> Result<i64, Error> {
        let query = "SELECT upgraded_at, restored_at FROM server";
        let (upgraded_at, restored_at): (i64, i64) = self.one(query).await?;
        Ok(upgraded_at.max(restored_at))
    }
}
