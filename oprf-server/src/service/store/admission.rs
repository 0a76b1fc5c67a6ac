//! Whether a signed request is fresh, and from an enrolled client. This only reads.

use std::sync::Arc;
use std::time::Duration;

use oprf_core::service::ClientId;
use oprf_core::service::wire::Credentials;

use super::statement::Statement;
use super::value::unexpected;
use super::{ClientRow, KeyRow, Store, clients, keys, patiently};
use crate::service::Error;

/// How far a request's time may be from the database's.
pub(crate) const MAX_CLOCK_SKEW: Duration = Duration::from_secs(300);

/// When the store was restored, as far as the present clock allows.
const RESTORED_AT: &str =
    "CASE WHEN restored_at > now_ms() AND early_since > 0 THEN early_since ELSE restored_at END";

/// What one reading of the store gives a request to go on.
pub(crate) struct Admitted {
    pub(crate) client: ClientRow,
    pub(crate) keys: Vec<KeyRow>,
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

/// What makes a request one of a kind. The store takes each once, in a [`Charge`](super::Charge).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Nonce {
    pub(super) client: ClientId,
    pub(super) bytes: [u8; 16],
    /// The store remembers it until then, and takes it no later. So every copy of a request that
    /// can still be charged finds the trace of any other.
    pub(super) expires_at: i64,
}

impl Nonce {
    /// The nonce of a request whose body may take `reading` to arrive. Every replica must give the
    /// same expiry, so no option has a say in it.
    pub(crate) fn new(credentials: &Credentials, reading: Duration) -> Self {
        // One skew is for the admission, and one for the queue.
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
            "SELECT now_ms(), {RESTORED_AT},
                    (SELECT COUNT(*) FROM nonces WHERE client = $1 AND nonce = $2), {}, {}
             FROM server, clients, prf_keys WHERE id = $1 ORDER BY number",
            keys::COLUMNS,
            clients::COLUMNS,
        );
        let values = [credentials.client.as_bytes().into(), (&credentials.nonce).into()];
        let _place = patiently(async { Ok(self.admissions.acquire().await) }).await?;
        let rows = self.read(Statement::new(sql, values)).await?;
        let Some(row) = rows.first() else { return Ok(Err(Rejection::Unknown)) };
        let client = clients::read_client(row, 3 + keys::COLUMN_COUNT)?;
        let keys = rows.iter().map(|row| keys::read_key(row, 3)).collect::<Result<_, _>>()?;
        let is_seen = row.int::<i64>(2)? > 0;
        Ok(check_time(credentials, row.int(0)?, row.int(1)?).and(match client.revoked {
            true => Err(Rejection::Revoked),
            false if is_seen => Err(Rejection::Replayed),
            false => Ok(Admitted { client, keys }),
        }))
    }

    /// Checks that a request is fresh, and that `invitation` is live.
    pub(crate) async fn admit_invited(
        self: &Arc<Self>,
        credentials: &Credentials,
        invitation: &[u8; 32],
    ) -> Result<Result<(), Rejection>, Error> {
        let sql = format!(
            "SELECT now_ms(), {RESTORED_AT},
                    (SELECT COUNT(*) FROM invitations WHERE public_key = $1 AND expires_at > now_ms())
             FROM server"
        );
        let _place = patiently(async { Ok(self.admissions.acquire().await) }).await?;
        let rows = self.read(Statement::new(sql, [invitation.into()])).await?;
        let row = rows.first().ok_or_else(unexpected)?;
        let is_live = (row.int::<i64>(2)? > 0).then_some(()).ok_or(Rejection::Unknown);
        Ok(check_time(credentials, row.int(0)?, row.int(1)?).and(is_live))
    }
}

fn check_time(credentials: &Credentials, now: i64, restored_at: i64) -> Result<(), Rejection> {
    let seconds_ahead = i64::try_from(credentials.time).unwrap_or(i64::MAX) - now / 1000;
    if seconds_ahead.unsigned_abs() > MAX_CLOCK_SKEW.as_secs() {
        return Err(Rejection::Stale { seconds_ahead });
    }
    // The nonces from before a restoration are lost. Any allowance for a slow clock would let in as
    // many seconds of replays, so such a client waits instead. No restoration lies in the future.
    match (restored_at.min(now).unsigned_abs() / 1000).saturating_sub(credentials.time) {
        0 => Ok(()),
        seconds => Err(Rejection::BeforeRestoration { seconds }),
    }
}
