//! Statements and locks, and how each database spells them.

use oprf_core::service::wire::body_hash;

use super::value::SqlValue;

/// Joins parts into [`Sql`]: `sql!("SELECT " COLUMNS " FROM clients WHERE id = " {client.id})`.
///
/// A `&'static str` goes in as SQL, and a value, such as a `String`, as a parameter. So no text
/// from outside can become SQL.
macro_rules! sql {
    (@part {$part:expr}) => { $part };
    (@part $part:tt) => { $part };
    ($($part:tt)+) => { Sql::Joined("", vec![$(Sql::from(sql!(@part $part))),+]) };
}
pub(super) use sql;

/// The milliseconds since 1970 by the database's clock, which replicas share.
pub(super) const NOW: Sql = Sql::ByDialect {
    sqlite: "CAST(unixepoch('subsec') * 1000 AS BIGINT)",
    postgres: "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)",
};

/// The function that gives the greatest of its arguments.
pub(super) const GREATEST: Sql = Sql::ByDialect { sqlite: "MAX", postgres: "GREATEST" };

/// Ends a `SELECT` that is to pass over rows which others are writing. SQLite has only one writer.
pub(super) const SKIP_LOCKED: Sql =
    Sql::ByDialect { sqlite: "", postgres: "FOR UPDATE SKIP LOCKED" };

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Sqlite,
    Postgres,
}

/// A statement or a part of one, with its values, in no dialect yet. `Joined` has a separator,
/// and the parts that it goes between.
pub(super) enum Sql {
    Raw(&'static str),
    Value(SqlValue),
    ByDialect { sqlite: &'static str, postgres: &'static str },
    Joined(&'static str, Vec<Sql>),
}

impl<T: Into<SqlValue>> From<T> for Sql {
    fn from(value: T) -> Self {
        Self::Value(value.into())
    }
}

impl From<&'static str> for Sql {
    fn from(text: &'static str) -> Self {
        Self::Raw(text)
    }
}

impl Sql {
    /// `VALUES (…), (…)`. There must be at least one row.
    pub(super) fn values<const N: usize>(rows: impl IntoIterator<Item = [Self; N]>) -> Self {
        let rows = rows.into_iter().map(|row| Self::Joined(", ", row.into())).collect();
        sql!("VALUES (" {Self::Joined("), (", rows)} ")")
    }

    /// The text with numbered parameters, and their values.
    pub(super) fn with_parameters(self, dialect: Dialect) -> (String, Vec<SqlValue>) {
        let mut values = Vec::new();
        let text = self.render(dialect, &mut |value| {
            values.push(value);
            match dialect {
                Dialect::Sqlite => format!("?{}", values.len()),
                Dialect::Postgres => format!("${}", values.len()),
            }
        });
        (text, values)
    }

    /// The text, with what `spell` gives in each value's place.
    pub(super) fn render(
        self,
        dialect: Dialect,
        spell: &mut impl FnMut(SqlValue) -> String,
    ) -> String {
        match self {
            Self::Raw(text) => text.into(),
            Self::Value(value) => spell(value),
            Self::ByDialect { sqlite, postgres } => match dialect {
                Dialect::Sqlite => sqlite.into(),
                Dialect::Postgres => postgres.into(),
            },
            Self::Joined(separator, parts) => {
                let parts = parts.into_iter().map(|part| part.render(dialect, spell));
                parts.collect::<Vec<_>>().join(separator)
            }
        }
    }
}

/// Transactions that share a lock exclude each other, in every process. Each takes its locks in
/// ascending order, so none deadlock.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Lock(pub(super) i64);

/// The most rows of one table that a sweep deletes. No charge waits long behind so few.
pub(super) const SWEEP_BATCH: u32 = 200;

impl Lock {
    /// Two deletions of many rows, each in its own order, could deadlock without it.
    pub(super) fn of_sweep() -> Self {
        Self::named("sweep")
    }

    pub(super) fn named(name: impl AsRef<[u8]>) -> Self {
        let hash = body_hash(name.as_ref());
        Self(i64::from_be_bytes(std::array::from_fn(|i| hash[i])))
    }

    /// Counters share 1,024 locks, since PostgreSQL's table of locks is small.
    pub(super) fn of_counter(counter: &[u8; 32]) -> Self {
        let place = u16::from_be_bytes([counter[0], counter[1]]) % 1024;
        Self(i64::from_be_bytes(*b"dmoprf\0\0") + i64::from(place))
    }
}
