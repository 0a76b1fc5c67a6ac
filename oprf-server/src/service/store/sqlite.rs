//! The embedded database.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rusqlite::types::{Assign, ToSql, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior, params_from_iter};

use super::PATIENCE;
use super::sql::{Dialect, Sql};
use super::value::{Effect, Row, SqlValue};
use crate::service::Error;

/// On macOS only `fullfsync` reaches the disk. Elsewhere it changes nothing.
const SETTINGS: &str =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON";

/// Writers wait while a checkpoint waits for readers.
const CHECKPOINT_PATIENCE: Duration = Duration::from_millis(100);

/// Shared with the thread that runs a statement, which finishes even if nobody waits.
pub(super) struct SqliteConnection(Arc<OpenFile>);

struct OpenFile {
    connection: Mutex<Connection>,
    // Declared last, so that the path's owners count the connections that are not yet closed.
    path: Arc<Path>,
}

impl SqliteConnection {
    pub(super) async fn open(path: &Arc<Path>) -> Result<Self, Error> {
        let file = path.clone();
        in_background(path, move || {
            // Never create the file here: an empty store would reset every rate and lifetime count.
            let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let connection = Connection::open_with_flags(&file, flags)?;
            connection.busy_timeout(PATIENCE)?;
            // A group of charges has statements of its own for each size.
            connection.set_prepared_statement_cache_capacity(64);
            connection.execute_batch(SETTINGS)?;
            Ok(Self(Arc::new(OpenFile { connection: Mutex::new(connection), path: file })))
        })
        .await
    }

    /// Copies the whole journal into the file at `path`. False if another connection is in the way.
    pub(super) async fn checkpoint(path: &Arc<Path>) -> Result<bool, Error> {
        let checkpoint = |connection: &mut Connection| {
            connection.busy_timeout(CHECKPOINT_PATIENCE)?;
            connection.query_row("PRAGMA wal_checkpoint(FULL)", [], |row| row.get(0))
        };
        Self::open(path).await?.run(checkpoint).await.map(|is_blocked: bool| !is_blocked)
    }

    pub(super) async fn query(&self, statement: Sql) -> Result<Vec<Row>, Error> {
        let (text, values) = statement.with_parameters(Dialect::Sqlite);
        self.run(move |connection| {
            connection
                .prepare_cached(&text)?
                .query_map(params_from_iter(values), read_row)?
                .collect()
        })
        .await
    }

    pub(super) async fn write(&self, statements: Vec<Sql>) -> Result<Option<Vec<Effect>>, Error> {
        self.run(move |connection| match transact(connection, statements) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::ConstraintViolation) => {
                Ok(None)
            }
            outcome => outcome.map(Some),
        })
        .await
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let file = self.0.clone();
        let work = move || work(&mut file.connection.lock().expect("a failure closes it"));
        in_background(&self.0.path, work).await
    }
}

fn transact(connection: &mut Connection, statements: Vec<Sql>) -> rusqlite::Result<Vec<Effect>> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let mut effects = Vec::new();
    for statement in statements {
        let (text, values) = statement.with_parameters(Dialect::Sqlite);
        let mut statement = transaction.prepare_cached(&text)?;
        let is_query = statement.readonly();
        let numbers = statement.query_map(params_from_iter(values), |row| row.get(0))?;
        let numbers: Vec<i64> = numbers.collect::<Result<_, _>>()?;
        let rows = if is_query { numbers.len() as u64 } else { transaction.changes() };
        effects.push(Effect { rows, numbers });
    }
    transaction.commit().map(|()| effects)
}

fn read_row(row: &rusqlite::Row<'_>) -> rusqlite::Result<Row> {
    let read = |at| match row.get_ref(at).ok()? {
        ValueRef::Integer(value) => Some(SqlValue::Int(value)),
        ValueRef::Text(_) => row.get(at).ok().map(SqlValue::Text),
        ValueRef::Blob(bytes) => Some(SqlValue::Bytes(bytes.into())),
        ValueRef::Null | ValueRef::Real(_) => None,
    };
    Ok(Row((0..row.as_ref().column_count()).map(read).collect()))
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
    path: &Path,
    work: impl FnOnce() -> rusqlite::Result<T> + Send + 'static,
) -> Result<T, Error> {
    let outcome = tokio::task::spawn_blocking(work).await;
    let outcome = outcome.map_err(|error| Error::database(format!("SQLite: {error}")))?;
    outcome.map_err(|error| {
        let cause = format!("cannot use {}: {error}", path.display());
        let next_step = match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                return Error::StoreLost(format!("{cause}. It is damaged or cut short"));
            }
            Some(ErrorCode::DatabaseBusy) => "Stop the other program that holds it",
            _ => "Check that this user can write to it and its folder, and that the disk has room",
        };
        Error::database(format!("{cause}. {next_step}"))
    })
}
