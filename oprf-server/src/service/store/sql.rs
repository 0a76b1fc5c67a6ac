//! Statements and locks, as both databases take them.

use oprf_core::service::wire::body_hash;

use super::value::SqlValue;

/// Stands in SQL for the milliseconds since 1970 by the database's clock, which replicas share.
pub(super) const NOW: &str = "now_ms()";

/// Ends a `SELECT` that is to pass over rows which others are writing. SQLite has only one writer.
pub(super) const SKIP_LOCKED: &str = "FOR UPDATE SKIP LOCKED";

/// SQL whose parameters are `$1`, `$2` and so on, with their values.
pub(super) struct Statement {
    pub(super) sql: String,
    pub(super) values: Vec<SqlValue>,
}

impl Statement {
    pub(super) fn new(sql: impl Into<String>, values: impl Into<Vec<SqlValue>>) -> Self {
        Self { sql: sql.into(), values: values.into() }
    }

    /// Puts `rows`, of which there is at least one, where the SQL says `VALUES ...`.
    pub(super) fn with_rows<const N: usize>(
        mut self,
        rows: impl IntoIterator<Item = [SqlValue; N]>,
    ) -> Self {
        let mut parameter = |value| {
            self.values.push(value);
            format!("${}", self.values.len())
        };
        let rows: Vec<_> = rows.into_iter().map(|row| row.map(&mut parameter).join(", ")).collect();
        self.sql = self.sql.replace("VALUES ...", &format!("VALUES ({})", rows.join("), (")));
        self
    }
}

/// Transactions that share a lock exclude each other, in every process. Each takes its locks in
/// ascending order, so none deadlock.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Lock(pub(super) i64);

impl Lock {
    pub(super) fn named(name: impl AsRef<[u8]>) -> Self {
        let hash = body_hash(name.as_ref());
        Self(i64::from_be_bytes(std::array::from_fn(|i| hash[i])))
    }

    /// Counters share 1,024 locks, since PostgreSQL's table of locks is small.
    pub(super) fn of_counter(counter: &[u8; 32]) -> Self {
        Self(
            i64::from_be_bytes(*b"dmoprf\0\0")
                + i64::from(counter[0] & 3) * 256
                + i64::from(counter[1]),
        )
    }
}
