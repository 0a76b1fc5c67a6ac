//! When clients and PRF keys were last used.
//!
//! A time is written at most once a minute, and in a charge's own commit.

use std::sync::Arc;

use oprf_core::service::ClientId;

use super::sql::{SKIP_LOCKED, Statement};
use super::value::SqlValue;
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

/// A row that is being written is left for the next request, so no login waits for it.
pub(super) fn statements(uses: &[Uses]) -> impl Iterator<Item = Statement> {
    let clients = uses.iter().filter_map(|uses| Some([uses.client?.as_bytes().into()]));
    let keys = uses.iter().filter_map(|uses| Some([uses.key?.into()]));
    let tables = [("clients", "id", clients.collect()), ("prf_keys", "number", keys.collect())];
    tables.into_iter().filter_map(|(table, name, rows): (_, _, Vec<[SqlValue; 1]>)| {
        let sql = format!(
            "UPDATE {table} SET used_at = now_ms() WHERE {name} IN (
                 SELECT {name} FROM {table} WHERE {name} IN (VALUES ...) {SKIP_LOCKED})"
        );
        (!rows.is_empty()).then(|| Statement::new(sql, []).with_rows(rows))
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
        let sql = "SELECT CASE WHEN upgraded_at > restored_at THEN upgraded_at ELSE restored_at END
                   FROM server";
        self.number(sql, &[]).await
    }
}
