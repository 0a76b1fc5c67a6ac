//! The shared database.
//!
//! Nothing here outlasts a transaction: no setting, lock or prepared statement. So a pooler may give
//! each transaction another session.

mod tls;
mod url;

use std::collections::BTreeSet;
use std::error::Error as _;

use tokio::runtime::Handle;
use tokio::task::AbortHandle;
use tokio::time::timeout;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use self::url::read_url;
use super::PATIENCE;
use super::sql::{Dialect, Lock, Sql};
use super::value::{Row, SqlValue};
use crate::service::Error;

/// Opens every transaction, whatever the database's defaults. Each statement sees what the last
/// holder of its lock committed, a replica that stalls loses its lock, and a commit reaches the disk.
const SAFEGUARDS: &str = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '10s';
    SET LOCAL statement_timeout = '15s';
    SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') = 'off';";

pub(super) struct PostgresTarget {
    config: Config,
    tls: MakeRustlsConnect,
}

impl PostgresTarget {
    pub(super) fn new(url: &str) -> Result<Self, Error> {
        let (config, tls) = read_url(url, |name| std::env::var(name).ok())?;
        Ok(Self { config, tls: MakeRustlsConnect::new(tls.client_config()?) })
    }

    pub(super) async fn connect(&self) -> Result<PostgresConnection, Error> {
        let (client, driver) = self.config.connect(self.tls.clone()).await.map_err(failed)?;
        Ok(PostgresConnection {
            client,
            driver: tokio::spawn(driver).abort_handle(),
            tls: self.tls.clone(),
        })
    }
}

pub(super) struct PostgresConnection {
    client: Client,
    driver: AbortHandle,
    tls: MakeRustlsConnect,
}

/// Cancels a statement that nobody awaits any more. Outside a transaction it has no time-out, and
/// the database would keep its session for as long as it waits for a lock.
struct CancelOnDrop<'a>(Option<&'a PostgresConnection>);

impl PostgresConnection {
    pub(super) fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    pub(super) async fn query(&self, statement: Sql) -> Result<Vec<Row>, Error> {
        let (text, values) = statement.with_parameters(Dialect::Postgres);
        let values: Vec<_> = values.iter().map(typed).collect();
        let mut unfinished = CancelOnDrop(Some(self));
        let rows = self.client.query_typed(&text, &values).await;
        unfinished.0.take();
        Ok(rows.map_err(failed)?.iter().map(read_row).collect())
    }

    pub(super) async fn begin(&self, locks: &[Lock]) -> Result<(), Error> {
        let script = format!("BEGIN; {}", opening(locks));
        self.client.batch_execute(&script).await.map_err(failed)
    }

    /// The statements of one message are one transaction, and none runs until all have arrived.
    pub(super) async fn write(
        &self,
        locks: &[Lock],
        statements: Vec<Sql>,
    ) -> Result<Option<Vec<u64>>, Error> {
        let statement_count = statements.len();
        let statements = Sql::Joined(";", statements).render(Dialect::Postgres, &mut literal);
        let script = opening(locks) + &statements;
        let messages = match self.client.simple_query(&script).await {
            Ok(messages) => messages,
            // Class 23 is the violation of a constraint.
            Err(error) if error.code().is_some_and(|code| code.code().starts_with("23")) => {
                return Ok(None);
            }
            Err(error) => return Err(failed(error)),
        };
        let count = |message| match message {
            SimpleQueryMessage::CommandComplete(rows) => Some(rows),
            _ => None,
        };
        let mut changed: Vec<u64> = messages.into_iter().filter_map(count).collect();
        Ok(Some(changed.split_off(changed.len().saturating_sub(statement_count))))
    }
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        let (Some(connection), Ok(runtime)) = (self.0, Handle::try_current()) else { return };
        let (token, tls) = (connection.client.cancel_token(), connection.tls.clone());
        runtime.spawn(async move { timeout(PATIENCE, token.cancel_query(tls)).await });
    }
}

impl Drop for PostgresConnection {
    fn drop(&mut self) {
        // Left alone, the driver would wait for ever on a database that has gone silent.
        self.driver.abort();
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
        Some(&SqlState::READ_ONLY_SQL_TRANSACTION) => ". Name a primary that takes writes",
        _ => "",
    };
    Error::database(match (error.as_db_error(), error.source()) {
        (Some(reported), _) => format!("PostgreSQL: {}{next_step}", reported.message()),
        (None, Some(cause)) => format!("PostgreSQL: {error}: {cause}"),
        (None, None) => format!("PostgreSQL: {error}"),
    })
}
