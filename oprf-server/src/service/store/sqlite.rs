//! The embedded database.

use std::path::Path;
use std::sync::Arc;

use rusqlite::types::{Assign, ToSql, ValueRef};
use rusqlite::{CachedStatement, ErrorCode, OpenFlags, TransactionBehavior, params_from_iter};

use super::PATIENCE;
use super::sql::{NOW, SKIP_LOCKED, Statement};
use super::value::{SqlRow, SqlValue};
use crate::service::Error;

/// On macOS only `fullfsync` reaches the disk. Elsewhere it changes nothing.
const SETTINGS: &str =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON";

pub(super) struct SqliteConnection {
    inner: rusqlite::Connection,
    path: Arc<Path>,
}

pub(super) async fn open(path: Arc<Path>) -> Result<SqliteConnection, Error> {
    in_background(path.clone(), move || {
        // Never create the file here: an empty store would reset every rate and lifetime count.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let inner = rusqlite::Connection::open_with_flags(&path, flags)?;
        inner.busy_timeout(PATIENCE)?;
        // A group of charges has statements of its own for each size.
        inner.set_prepared_statement_cache_capacity(64);
        inner.execute_batch(SETTINGS)?;
        Ok(SqliteConnection { inner, path })
    })
    .await
}

impl SqliteConnection {
    pub(super) async fn query(self, statement: Statement) -> Result<(Self, Vec<SqlRow>), Error> {
        in_background(self.path.clone(), move || {
            let rows = prepare(&self.inner, &statement.sql)?
                .query_map(params_from_iter(statement.values), read_row)?
                .collect::<Result<_, _>>()?;
            Ok((self, rows))
        })
        .await
    }

    pub(super) async fn write(
        mut self,
        statements: Vec<Statement>,
    ) -> Result<(Self, Option<Vec<u64>>), Error> {
        in_background(self.path.clone(), move || match transact(&mut self.inner, statements) {
            Ok(changed) => Ok((self, Some(changed))),
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::ConstraintViolation) => {
                Ok((self, None))
            }
            Err(error) => Err(error),
        })
        .await
    }
}

fn transact(
    connection: &mut rusqlite::Connection,
    statements: Vec<Statement>,
) -> rusqlite::Result<Vec<u64>> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let mut changed = Vec::new();
    for Statement { sql, values } in statements {
        changed.push(prepare(&transaction, &sql)?.execute(params_from_iter(values))? as u64);
    }
    transaction.commit().map(|()| changed)
}

fn prepare<'a>(
    connection: &'a rusqlite::Connection,
    sql: &str,
) -> rusqlite::Result<CachedStatement<'a>> {
    // SQLite would number `$n` by first appearance.
    let sql = sql.replace('$', "?").replace(NOW, "CAST(unixepoch('subsec') * 1000 AS BIGINT)");
    connection.prepare_cached(&sql.replace(SKIP_LOCKED, ""))
}

fn read_row(row: &rusqlite::Row<'_>) -> rusqlite::Result<SqlRow> {
    let read = |column| match row.get_ref(column)? {
        ValueRef::Integer(value) => Ok(SqlValue::Int(value)),
        ValueRef::Text(_) => row.get(column).map(SqlValue::Text),
        ValueRef::Blob(bytes) => Ok(bytes.into()),
        // No column should have such a value, so give one that its reader will refuse.
        _ => Ok(SqlValue::Bytes(Vec::new())),
    };
    (0..row.as_ref().column_count()).map(read).collect::<Result<_, _>>().map(SqlRow)
}

impl ToSql for SqlValue {
    fn to_sql(&self, target: Assign<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Int(value) => value.to_sql(target),
            Self::Text(value) => value.to_sql(target),
            Self::Bytes(value) => value.to_sql(target),
        }
    }
}

async fn in_background<T: Send + 'static>(
    path: Arc<Path>,
    work: impl FnOnce() -> rusqlite::Result<T> + Send + 'static,
) -> Result<T, Error> {
    let outcome = tokio::task::spawn_blocking(work).await;
    let outcome = outcome.map_err(|error| Error::database(format!("SQLite: {error}")))?;
    outcome.map_err(|error| {
        let next_step = match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                "It is damaged or cut short: bring the server back in a new folder with `dmoprf \
                 server init --restore BACKUP`"
            }
            Some(ErrorCode::DatabaseBusy) => "Stop the other program that holds it",
            _ => "Check that this user can write to it and its folder, and that the disk has room",
        };
        Error::database(format!("cannot use {}: {error}. {next_step}", path.display()))
    })
}
