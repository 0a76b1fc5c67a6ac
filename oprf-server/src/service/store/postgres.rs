//! The shared database.

use std::error::Error as _;
use std::net::IpAddr;

use tokio::task::AbortHandle;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::value::{Row, Value};
use crate::service::Error;
use crate::service::http::tls;

/// A replica that stalls must not keep the others from its lock, and a charge must reach the disk
/// before its answer leaves.
const SETTINGS: &str = "
    SET idle_in_transaction_session_timeout = '10s';
    SET statement_timeout = '15s';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'";

pub(super) struct Target {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Target {
    pub(super) fn new(url: &str) -> Result<Self, Error> {
        // Our `require` checks the certificate and the name, as libpq's `verify-full` does.
        let url = url.replace("sslmode=verify-full", "sslmode=require");
        let mut config: Config = url.parse().map_err(|_| {
            Error::invalid(
                "the database URL is unreadable: write it as \
                 postgres://USER@HOST:PORT/DATABASE, with ?sslmode=require for TLS",
            )
        })?;
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("dmoprf");
        }
        // Falling back to plain text would let the network write to the store.
        if config.get_ssl_mode() == SslMode::Prefer && !config.get_hosts().iter().all(is_local) {
            return Err(Error::invalid(
                "the database is on another machine: end its URL with ?sslmode=require, or with \
                 ?sslmode=disable if you trust the network",
            ));
        }
        let mut roots = rustls::RootCertStore::empty();
        if config.get_ssl_mode() == SslMode::Require {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        } else {
            config.ssl_mode(SslMode::Disable);
        }
        Ok(Self { config, tls: MakeRustlsConnect::new(tls::client_config(roots)) })
    }

    pub(super) async fn connect(&self) -> Result<Connection, Error> {
        let (client, driver) = self.config.connect(self.tls.clone()).await.map_err(failed)?;
        let connection = Connection { client, driver: tokio::spawn(driver).abort_handle() };
        connection.client.batch_execute(SETTINGS).await.map_err(failed)?;
        Ok(connection)
    }
}

pub(super) struct Connection {
    client: Client,
    driver: AbortHandle,
}

impl Connection {
    pub(super) fn is_open(&self) -> bool {
        !self.client.is_closed()
    }

    pub(super) async fn query(&self, sql: &str, values: &[Value]) -> Result<Vec<Row>, Error> {
        let values: Vec<_> = values.iter().map(typed).collect();
        let rows = self.client.query_typed(sql, &values).await.map_err(failed)?;
        rows.iter().map(read_row).collect::<Result<_, _>>().map_err(failed)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // Left alone, the driver would wait for ever on a database that has gone silent.
        self.driver.abort();
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

fn typed(value: &Value) -> (&(dyn ToSql + Sync), Type) {
    match value {
        Value::Int(value) => (value, Type::INT8),
        Value::Text(value) => (value, Type::TEXT),
        Value::Bytes(value) => (value, Type::BYTEA),
    }
}

fn read_row(row: &tokio_postgres::Row) -> Result<Row, tokio_postgres::Error> {
    let read = |(at, column): (usize, &tokio_postgres::Column)| match *column.type_() {
        Type::INT8 => row.try_get(at).map(Value::Int),
        Type::TEXT => row.try_get(at).map(Value::Text),
        _ => row.try_get(at).map(Value::Bytes),
    };
    row.columns().iter().enumerate().map(read).collect::<Result<_, _>>().map(Row)
}

fn failed(error: tokio_postgres::Error) -> Error {
    Error::database(match (error.as_db_error(), error.source()) {
        (Some(reported), _) => format!("PostgreSQL: {}", reported.message()),
        (None, Some(cause)) => format!("PostgreSQL: {error}: {cause}"),
        (None, None) => format!("PostgreSQL: {error}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nothing here connects.
    #[test]
    fn plain_text_to_another_machine_must_be_asked_for() {
        let allowed = |rest| Target::new(&format!("postgres://user@{rest}")).is_ok();
        assert!(
            ["localhost/db", "[::1]/db", "db.invalid/db?sslmode=disable"].map(allowed) == [true; 3]
        );
        assert!(["db.invalid/db", "db.invalid/db?sslmode=prefer"].map(allowed) == [false; 2]);
    }
}
