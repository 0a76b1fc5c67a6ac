//! Whether a signed request is fresh, and from an enrolled client. This only reads.

use std::sync::Arc;
use std::time::Duration;

use oprf_core::service::ClientId;
use oprf_core::service::wire::Credentials;

use super::sql::Statement;
use super::value::unexpected;
use super::{ClientRow, KeyRow, Store, Terms, clients, keys, patiently};
use crate::service::Error;
use crate::service::clock::MAX_CLOCK_SKEW;

/// When the store was restored, as far as the present clock allows.
const RESTORED_AT: &str =
    "CASE WHEN restored_at > now_ms() AND early_since > 0 THEN early_since ELSE restored_at END";

/// What a request needs from the store, all from one query.
pub(crate) struct Admitted {
    pub(crate) client: ClientRow,
    pub(crate) keys: Vec<KeyRow>,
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
    pub(super) client: ClientId,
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
        // One row for each key.
        let sql = format!(
            "SELECT now_ms(), {RESTORED_AT}, identity,
                    (SELECT COUNT(*) FROM nonces WHERE client = $1 AND nonce = $2), {}, caller.*
             FROM server, (SELECT {} FROM clients WHERE id = $1) AS caller, prf_keys
             ORDER BY number",
            keys::COLUMNS,
            clients::COLUMNS,
        );
        let values = [credentials.client.as_bytes().into(), (&credentials.nonce).into()];
        let _place = patiently(async { Ok(self.admissions.acquire().await) }).await?;
        let rows = self.read(Statement::new(sql, values)).await?;
        let Some(row) = rows.first() else { return Ok(Err(Rejection::Unknown)) };
        self.expect_owner(row.bytes(2)?).await?;
        let client = ClientRow::read(row, 4 + keys::COLUMN_COUNT, &self.root)?;
        // The database chose the row, so even its id is checked.
        let is_forged = !client.is_authentic || client.id != credentials.client;
        if is_forged && !client.revoked {
            let client = credentials.client;
            tracing::warn!(%client, "a client in the database was not written by this server");
            return Ok(Err(Rejection::Unknown));
        }
        let keys = rows.iter().filter_map(|row| keys::read_key(row, 4).ok()).collect();
        let (now, is_seen) = (row.int(0)?, row.int::<i64>(3)? > 0);
        Ok(check_time(credentials, now, row.int(1)?).and(match client.revoked {
            true => Err(Rejection::Revoked),
            false if is_seen => Err(Rejection::Replayed),
            false => Ok(Admitted { client, keys, now }),
        }))
    }

    /// Checks that a request is fresh, and that `invitation` is live.
    pub(crate) async fn admit_invited(
        self: &Arc<Self>,
        credentials: &Credentials,
        invitation: &[u8; 32],
    ) -> Result<Result<Terms, Rejection>, Error> {
        let sql = format!("SELECT now_ms(), {RESTORED_AT} FROM server");
        let _place = patiently(async { Ok(self.admissions.acquire().await) }).await?;
        let rows = self.read(Statement::new(sql, [])).await?;
        let row = rows.first().ok_or_else(unexpected)?;
        let terms = self.live_invitation(invitation, row.int(0)?).await?;
        Ok(check_time(credentials, row.int(0)?, row.int(1)?).and(terms.ok_or(Rejection::Unknown)))
    }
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
