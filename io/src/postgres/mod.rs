//! Connects to PostgreSQL, as libpq would but for the differences in `docs/spec/database.md`.

mod hosts;
mod options;
mod tls;
mod url;

use std::error::Error as _;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::task::AbortHandle;
use tokio_postgres::config::{SslMode, SslNegotiation};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use self::hosts::{Host, Hosts, Role};
use self::url::{Settings, read_url};
use crate::Error;

/// The database that a URL names.
pub struct Target {
    hosts: Hosts,
    config: Config,
    tls: MakeRustlsConnect,
    /// One search runs at a time, so that the next knows which hosts it found silent.
    silent: Arc<Mutex<Vec<Host>>>,
}

impl Target {
    /// Reads a URL, or libpq's `name=value` pairs.
    pub fn new(url: &str) -> Result<Self, Error> {
        let Settings { hosts, config, tls } = read_url(url, |name| std::env::var(name).ok())?;
        let tls = MakeRustlsConnect::new(tls.client_config()?);
        Ok(Self { hosts, config, tls, silent: Arc::default() })
    }

    /// How long it takes to get past every host but the last.
    pub fn failover_time(&self) -> Duration {
        self.hosts.listed.iter().skip(1).map(|_| self.hosts.patience).sum()
    }

    /// The search goes on if its caller gives up. Otherwise callers with less patience than the
    /// `connect_timeout` would start at a frozen host for ever.
    pub async fn connect(self: &Arc<Self>) -> Result<Connection, Error> {
        let target = self.clone();
        let mut silent = self.silent.clone().lock_owned().await;
        let search = async move {
            let open = |host| async { target.open(host).await.map_err(|error| explain(&error)) };
            target.hosts.search(&mut silent, open).await
        };
        tokio::spawn(search).await.map_err(|error| Error::Unreachable(error.to_string()))?
    }

    async fn open(&self, host: Host) -> Result<(Connection, Role), tokio_postgres::Error> {
        let mut config = self.config.clone();
        config.host(&host.name).port(host.port);
        match host.address {
            Some(address) => config.hostaddr(address),
            // A Unix socket.
            None => config.ssl_mode(SslMode::Disable).ssl_negotiation(SslNegotiation::Postgres),
        };
        let (client, driver) = config.connect(self.tls.clone()).await?;
        let driver = tokio::spawn(driver).abort_handle();
        let connection = Connection { client, driver, tls: self.tls.clone() };
        let role = "SELECT pg_is_in_recovery(), current_setting('transaction_read_only') = 'on'";
        let row = connection.client.query_typed_one(role, &[]).await?;
        Ok((connection, Role { is_standby: row.try_get(0)?, is_read_only: row.try_get(1)? }))
    }
}

/// A session, which ends when this is dropped.
pub struct Connection {
    /// Runs its statements.
    pub client: Client,
    driver: AbortHandle,
    tls: MakeRustlsConnect,
}

impl Connection {
    /// Asks the database to cancel the statement that is running.
    pub fn cancel(&self) -> impl Future<Output = Result<(), tokio_postgres::Error>> + use<> {
        let (token, tls) = (self.client.cancel_token(), self.tls.clone());
        async move { token.cancel_query(tls).await }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // Left alone, the driver would wait for ever on a database that has gone silent.
        self.driver.abort();
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Target").finish_non_exhaustive()
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").finish_non_exhaustive()
    }
}

/// The cause, and the next step where one is known. It leaves out the detail, which quotes rows.
pub fn explain(error: &tokio_postgres::Error) -> String {
    let next_step = match error.code() {
        Some(&SqlState::READ_ONLY_SQL_TRANSACTION) => ". Name a primary that takes writes",
        _ => "",
    };
    match (error.as_db_error(), error.source()) {
        (Some(reported), _) => format!("{}{next_step}", reported.message()),
        (None, Some(cause)) => format!("{error}: {}", tls::explain(cause)),
        (None, None) => error.to_string(),
    }
}
