//! Whether a signed request is fresh, and from an enrolled client. This only reads.

use std::sync::Arc;
use std::time::Duration;

use oprf_core::service::ClientId;
use oprf_core::service::wire::Credentials;

use super::clients::StoredClient;
use super::sql::{NOW, Sql, sql};
use super::tag_rates::StoredTagRate;
use super::{ClientRow, KeyRow, Store, Terms, clients, keys, patiently};
use crate::service::clock::MAX_CLOCK_SKEW;
use crate::service::{Error, Rate};

/// What a request needs from the store, all from one query.
pub(crate) struct Admitted {
    pub(crate) client: ClientRow,
    pub(crate) keys: Vec<KeyRow>,
    /// That of the client's tenant, if it has its own.
    pub(crate) tag_rate: Option<Rate>,
    pub(crate) now: i64,
}

/// Why a request whose signature holds is not admitted.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Rejection {
    Stale { seconds_ahead: i64 },
    BeforeRestoration { seconds: u64 },
    Replayed,
    Unknown,
    Revoked,
}

/// What makes a request unique. The store takes each nonce once, in a [`Charge`](super::Charge).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Nonce {
    pub(crate) client: ClientId,
    pub(super) bytes: [u8; 16],
    /// The store remembers the nonce until then, and refuses it afterwards. So there is no moment
    /// at which a replay could be charged.
    pub(super) expires_at: i64,
}

impl Nonce {
    /// The nonce of a request whose body may take `reading` to arrive. Every replica must give the
    /// same expiry, so no option has a say in it.
    pub(crate) fn new(credentials: &Credentials, reading: Duration) -> Self {
        // One skew covers the request's admission, and another its wait in the queue.
        let expiry =
            Duration::from_secs(credentials.time).saturating_add(2 * MAX_CLOCK_SKEW + reading);
        let expires_at = expiry.as_millis().try_into().unwrap_or(i64::MAX);
        Self { client: credentials.client, bytes: credentials.nonce, expires_at }
    }
}

impl Store {
    pub(crate) async fn admit(
        self: &Arc<Self>,
        credentials: &Credentials,
    ) -> Result<Result<Admitted, Rejection>, Error> {
        type Caller = ((i64, i64), [u8; 32], bool, (StoredClient, StoredTagRate));
        let Credentials { client: id, nonce, .. } = *credentials;
        let query = sql!(
            "SELECT " {times()} ", identity,
                    (SELECT COUNT(*) FROM nonces WHERE client = " id " AND nonce = " nonce "),
                    caller.*, COALESCE(tag_rates.rate_count, 0), COALESCE(tag_rates.rate_period, 0),
                    tag_rates.mac, " {keys::COLUMNS} "
             FROM server, (SELECT " {clients::COLUMNS} " FROM clients WHERE id = " id ") AS caller
                  LEFT JOIN tag_rates ON tag_rates.tenant = caller.tenant,
                  prf_keys ORDER BY number"
        );
        let _place = patiently(async { Ok(self.admissions.acquire().await) }).await?;
        // There is a row for each key, and all begin alike.
        let rows: Vec<(Caller, Result<KeyRow, Error>)> = self.session().await?.rows(query).await?;
        let (mut callers, keys): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let Some(((now, restored_at), owner, is_seen, (client, tag_rate))) = callers.pop() else {
            return Ok(Err(Rejection::Unknown));
        };
        self.expect_owner(owner).await?;
        let client = ClientRow::checked(client, &self.root);
        // The database chose the row, so even its id is checked.
        let is_forged = !client.is_authentic || client.id != id;
        if is_forged && !client.revoked {
            tracing::warn!(client = %id, "a client in the database was not written by this server");
            return Ok(Err(Rejection::Unknown));
        }
        let tenant = &client.tenant;
        let tag_rate = tag_rate.checked(tenant, &self.root).unwrap_or_else(|_| {
            tracing::warn!(%tenant, "a tag rate that this server did not write is ignored");
            None
        });
        let keys = keys.into_iter().flatten().collect();
        Ok(check_time(credentials, now, restored_at).and(match client.revoked {
            true => Err(Rejection::Revoked),
            false if is_seen => Err(Rejection::Replayed),
            false => Ok(Admitted { client, keys, tag_rate, now }),
        }))
    }

    /// Checks that a request is fresh, and that `invitation` is live.
    pub(crate) async fn admit_invited(
        self: &Arc<Self>,
        credentials: &Credentials,
        invitation: &[u8; 32],
    ) -> Result<Result<Terms, Rejection>, Error> {
        let query = sql!("SELECT " {times()} " FROM server");
        let _place = patiently(async { Ok(self.admissions.acquire().await) }).await?;
        let (now, restored_at) = self.session().await?.one(query).await?;
        let terms = self.live_invitation(*invitation, now).await?;
        Ok(check_time(credentials, now, restored_at).and(terms.ok_or(Rejection::Unknown)))
    }
}

/// Two columns: the time, and when the store was restored, as far as the present clock allows.
fn times() -> Sql {
    sql!(NOW ", CASE WHEN restored_at > " NOW " AND early_since > 0 THEN early_since
                     ELSE restored_at END")
}

fn check_time(credentials: &Credentials, now: i64, restored_at: i64) -> Result<(), Rejection> {
    let seconds_ahead = i64::try_from(credentials.time).unwrap_or(i64::MAX) - now / 1000;
    if seconds_ahead.unsigned_abs() > MAX_CLOCK_SKEW.as_secs() {
        return Err(Rejection::Stale { seconds_ahead });
    }
    // A restoration loses the earlier nonces, so it refuses every request dated before it. An
    // allowance for slow clocks would let in that many seconds of replays, so such a client waits
    // instead.
    match (restored_at.min(now).unsigned_abs() / 1000).saturating_sub(credentials.time) {
        0 => Ok(()),
        seconds => Err(Rejection::BeforeRestoration { seconds }),
    }
}
