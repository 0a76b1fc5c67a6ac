//! The shared database.
//!
//! Nothing here outlasts a transaction: no setting, lock or prepared statement. So a pooler may give
//! each transaction another session.

mod hosts;
mod options;
mod tls;
mod url;

use std::collections::BTreeSet;
use std::error::Error as _;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::Mutex;
use tokio::task::AbortHandle;
use tokio::time::timeout;
use tokio_postgres::config::{SslMode, SslNegotiation};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use self::hosts::{Host, Hosts, Role};
use self::url::{Settings, read_url};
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

pub(super) struct PostgresTarget {
    hosts: Hosts,
    config: Config,
    tls: MakeRustlsConnect,
    /// One search runs at a time, so that the next knows which hosts it found silent.
    silent: Arc<Mutex<Vec<Host>>>,
}

impl PostgresTarget {
    pub(super) fn new(url: &str) -> Result<Self, Error> {
        let Settings { hosts, config, tls } = read_url(url, |name| std::env::var(name).ok())?;
        let tls = MakeRustlsConnect::new(tls.client_config()?);
        Ok(Self { hosts, config, tls, silent: Arc::default() })
    }

    /// How long it takes to get past every host but the last.
    pub(super) fn failover_time(&self) -> Duration {
        self.hosts.listed.iter().skip(1).map(|_| self.hosts.patience).sum()
    }

    /// The search goes on if its caller gives up. Otherwise callers with less patience than the
    /// `connect_timeout` would start at a frozen host for ever.
    pub(super) async fn connect(self: &Arc<Self>) -> Result<PostgresConnection, Error> {
        let target = self.clone();
        let mut silent = self.silent.clone().lock_owned().await;
        let search = async move {
            let open = |host| async { target.open(host).await.map_err(|error| explain(&error)) };
            target.hosts.search(&mut silent, open).await
        };
        tokio::spawn(search).await.map_err(|error| Error::database(error.to_string()))?
    }

    async fn open(&self, host: Host) -> Result<(PostgresConnection, Role), tokio_postgres::Error> {
        let mut config = self.config.clone();
        config.host(&host.name).port(host.port);
        match host.address {
            Some(address) => config.hostaddr(address),
            // A Unix socket.
            None => config.ssl_mode(SslMode::Disable).ssl_negotiation(SslNegotiation::Postgres),
        };
        let (client, driver) = config.connect(self.tls.clone()).await?;
        let driver = tokio::spawn(driver).abort_handle();
        let connection = PostgresConnection { client, driver, tls: self.tls.clone() };
        let role = "SELECT pg_is_in_recovery(), current_setting('transaction_read_only') = 'on'";
        let row = connection.client.query_typed_one(role, &[]).await?;
        Ok((connection, Role { is_standby: row.try_get(0)?, is_read_only: row.try_get(1)? }))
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
    ) -> Result<Option<Vec<Effect>>, Error> {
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
    Error::database(format!("PostgreSQL: {}", explain(&error)))
}

/// The cause, and the next step where one is known.
fn explain(error: &tokio_postgres::Error) -> String {
    let next_step = match error.code() {
        Some(&SqlState::INSUFFICIENT_PRIVILEGE) => {
            ". Serving takes SELECT, INSERT, UPDATE and DELETE on every table, and making or \
             upgrading them takes their owner"
        }
        Some(&SqlState::READ_ONLY_SQL_TRANSACTION) => ". Name a primary that takes writes",
        _ => "",
    };
    match (error.as_db_error(), error.source()) {
        (Some(reported), _) => format!("{}{next_step}", reported.message()),
        (None, Some(cause)) => format!("{error}: {}", tls::explain(cause)),
        (None, None) => error.to_string(),
    }
}
