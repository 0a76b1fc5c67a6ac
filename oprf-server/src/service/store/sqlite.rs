//! The embedded database.

use std::path::Path;

use rusqlite::types::{Assign, ToSql, ValueRef};
use rusqlite::{Connection, OpenFlags};

use super::PATIENCE;
use super::value::{Row, Value};
use crate::service::Error;

pub(super) async fn open(path: &Path) -> Result<Connection, Error> {
    let path = path.to_owned();
    in_background(move || {
        // Never created here: an empty store would give every count back.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(PATIENCE)?;
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
        Ok(connection)
    })
    .await
}

pub(super) async fn query(
    connection: Connection,
    sql: &str,
    values: &[Value],
) -> Result<(Connection, Vec<Row>), Error> {
    // SQLite would number `$n` by first appearance.
    let (sql, values) = (sql.replace('$', "?"), values.to_vec());
    in_background(move || {
        let rows = connection
            .prepare(&sql)?
            .query_map(rusqlite::params_from_iter(values), read_row)?
            .collect::<Result<_, _>>()?;
        Ok((connection, rows))
    })
    .await
}

fn read_row(row: &rusqlite::Row<'_>) -> rusqlite::Result<Row> {
    let read = |column| match row.get_ref(column)? {
        ValueRef::Integer(value) => Ok(Value::Int(value)),
        ValueRef::Text(_) => row.get(column).map(Value::Text),
        _ => row.get(column).map(Value::Bytes),
    };
    (0..row.as_ref().column_count()).map(read).collect::<Result<_, _>>().map(Row)
}

impl ToSql for Value {
    fn to_sql(&self, target: Assign<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Int(value) => value.to_sql(target),
            Self::Text(value) => value.to_sql(target),
            Self::Bytes(value) => value.to_sql(target),
        }
    }
}

async fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> rusqlite::Result<T> + Send + 'static,
) -> Result<T, Error> {
    let failed = |error: &dyn std::error::Error| Error::database(format!("SQLite: {error}"));
    tokio::task::spawn_blocking(work).await.map_err(|e| failed(&e))?.map_err(|e| failed(&e))
}
