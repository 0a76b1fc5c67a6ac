//! The shared database.
//!
//! Nothing here outlasts a transaction: no setting, lock or prepared statement. So a pooler may give
//! each transaction another session.

use std::collections::BTreeSet;

use oprf_io::postgres::{Connection, explain};
use tokio::runtime::Handle;
use tokio::time::timeout;
use tokio_postgres::SimpleQueryMessage;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};

use super::PATIENCE;
use super::sql::{Dialect, Lock, Sql};
use super::value::{Effect, Row, SqlValue};
use crate::service::Error;

/// Opens every transaction, whatever the database's defaults. Each statement sees what the last
/// holder of its lock committed, a replica that stalls loses its lock, and a commit reaches the disk,
/// and that of any synchronous standby. Only `remote_apply` waits for more than `on` does.
const SAFEGUARDS: &str = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '10s';
    SET LOCAL statement_timeout = '15s';
    SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') <> 'remote_apply';";

pub(super) struct PostgresConnection(pub(super) Connection);

/// Cancels a statement that nobody awaits any more. Outside a transaction it has no time-out, and
/// the database would keep its session for as long as it waits for a lock.
struct CancelOnDrop<'a>(Option<&'a PostgresConnection>);

impl PostgresConnection {
    pub(super) fn is_closed(&self) -> bool {
        self.0.client.is_closed()
    }

    pub(super) async fn query(&self, statement: Sql) -> Result<Vec<Row>, Error> {
        let (text, values) = statement.with_parameters(Dialect::Postgres);
        let values: Vec<_> = values.iter().map(typed).collect();
        let mut unfinished = CancelOnDrop(Some(self));
        let rows = self.0.client.query_typed(&text, &values).await;
        unfinished.0.take();
        Ok(rows.map_err(failed)?.iter().map(read_row).collect())
    }

    pub(super) async fn begin(&self, locks: &[Lock]) -> Result<(), Error> {
        let script = format!("BEGIN; {}", opening(locks));
        self.0.client.batch_execute(&script).await.map_err(failed)
    }

    /// The statements of one message are one transaction, and none runs until all have arrived.
    pub(super) async fn write(
        &self,
        locks: &[Lock],
        statements: Vec<Sql>,
    ) -> Result<Option<Vec<Effect>>, Error> {
        let statement_count = statements.len();
        let statements = Sql::Joined(";", statements).render(Dialect::Postgres, &mut literal);
        let script = opening(locks) + &statements;
        let messages = match self.0.client.simple_query(&script).await {
            Ok(messages) => messages,
            // Class 23 is the violation of a constraint.
            Err(error) if error.code().is_some_and(|code| code.code().starts_with("23")) => {
                return Ok(None);
            }
            Err(error) => return Err(failed(error)),
        };
        let mut effects = Vec::new();
        let mut numbers = Vec::new();
        for message in messages {
            match message {
                SimpleQueryMessage::Row(row) => {
                    numbers.extend(row.get(0).and_then(|text| text.parse::<i64>().ok()));
                }
                SimpleQueryMessage::CommandComplete(rows) => {
                    effects.push(Effect { rows, numbers: std::mem::take(&mut numbers) });
                }
                _ => {}
            }
        }
        Ok(Some(effects.split_off(effects.len().saturating_sub(statement_count))))
    }
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        let (Some(connection), Ok(runtime)) = (self.0, Handle::try_current()) else { return };
        runtime.spawn(timeout(PATIENCE, connection.0.cancel()));
    }
}

/// The locks yield one short row, which cannot fill the buffer of a replica that has stopped reading.
fn opening(locks: &[Lock]) -> String {
    let ascending = BTreeSet::from_iter(locks);
    let locks = ascending.iter().map(|lock| lock.0.to_string()).collect::<Vec<_>>().join(",");
    format!(
        "{SAFEGUARDS} SELECT COUNT(pg_advisory_xact_lock(lock))
         FROM unnest(CAST('{{{locks}}}' AS BIGINT[])) AS lock;"
    )
}

/// A message of several statements takes no parameters. Only digits go in, so nothing needs quoting.
fn literal(value: SqlValue) -> String {
    match value {
        SqlValue::Int(value) => format!("CAST({value} AS BIGINT)"),
        SqlValue::Bytes(value) => format!("decode('{}', 'hex')", hex::encode(value)),
        SqlValue::Text(value) => {
            format!("convert_from(decode('{}', 'hex'), 'UTF8')", hex::encode(value))
        }
    }
}

fn typed(value: &SqlValue) -> (&(dyn ToSql + Sync), Type) {
    match value {
        SqlValue::Int(value) => (value, Type::INT8),
        SqlValue::Text(value) => (value, Type::TEXT),
        SqlValue::Bytes(value) => (value, Type::BYTEA),
    }
}

fn read_row(row: &tokio_postgres::Row) -> Row {
    let read = |(at, column): (usize, &tokio_postgres::Column)| match *column.type_() {
        Type::INT8 => row.try_get(at).ok().map(SqlValue::Int),
        Type::TEXT => row.try_get(at).ok().map(SqlValue::Text),
        Type::BYTEA => row.try_get(at).ok().map(SqlValue::Bytes),
        _ => None,
    };
    Row(row.columns().iter().enumerate().map(read).collect())
}

fn failed(error: tokio_postgres::Error) -> Error {
    let next_step = match error.code() {
        Some(&SqlState::INSUFFICIENT_PRIVILEGE) => {
            ". Serving takes SELECT, INSERT, UPDATE and DELETE on every table, and making or \
             upgrading them takes their owner"
        }
        _ => "",
    };
    Error::database(format!("PostgreSQL: {}{next_step}", explain(&error)))
}
