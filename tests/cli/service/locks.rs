//! Holds a lock of the store while other work waits for it.

use sha2::{Digest, Sha256};

use super::harness::wait_until;
use super::postgres::execute;

/// SQL that takes the store's lock of that name.
#[allow(dead_code, reason = "shared with `tests/release`")]
pub(super) fn lock(name: &[u8]) -> String {
    let number = i64::from_be_bytes(Sha256::digest(name)[..8].try_into().unwrap());
    format!("SELECT pg_advisory_xact_lock({number})")
}

/// Runs `first`, and then `work`. Once that waits for a lock, the same transaction runs `last`.
pub(super) fn interleave<T>(url: &str, first: &str, last: &str, work: impl FnOnce() -> T) -> T {
    let sql = format!(
        "BEGIN; SET LOCAL statement_timeout = '200s'; {first};
         DO $$ BEGIN WHILE NOT EXISTS (
             SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))
         ) LOOP PERFORM pg_sleep(0.02); END LOOP; END $$; {last}; COMMIT"
    );
    let sleepers = "SELECT pid FROM pg_stat_activity
                    WHERE wait_event = 'PgSleep' AND datname = current_database()";
    std::thread::scope(|scope| {
        scope.spawn(|| execute(url, &sql));
        wait_until(|| !execute(url, sleepers).is_empty());
        work()
    })
}
