//! Connections to either database, and how the pool makes and reuses them.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use deadpool::managed::{Manager, Metrics, RecycleError, RecycleResult};
use oprf_io::postgres::Target;

use super::PATIENCE;
use super::postgres::PostgresConnection;
use super::sqlite::SqliteConnection;
use crate::service::Error;

pub(super) enum Location {
    Sqlite(Arc<Path>),
    Postgres(Arc<Target>),
}

impl Location {
    /// How long to wait for a connection.
    pub(super) fn patience(&self) -> Duration {
        match self {
            Self::Sqlite(_) => PATIENCE,
            Self::Postgres(target) => PATIENCE + target.failover_time(),
        }
    }
}

impl Manager for Location {
    type Type = Connection;
    type Error = Error;

    async fn create(&self) -> Result<Connection, Error> {
        match self {
            Self::Sqlite(path) => SqliteConnection::open(path).await.map(Connection::Sqlite),
            Self::Postgres(target) => {
                Ok(Connection::Postgres(PostgresConnection(target.connect().await?)))
            }
        }
    }

    /// It sends nothing, since a test query would double the round trips of a charge.
    async fn recycle(&self, connection: &mut Connection, _: &Metrics) -> RecycleResult<Error> {
        match connection {
            Connection::Postgres(connection) if connection.is_closed() => {
                Err(RecycleError::message("closed"))
            }
            Connection::Postgres(_) | Connection::Sqlite(_) => Ok(()),
        }
    }
}

pub(super) enum Connection {
    Sqlite(SqliteConnection),
    Postgres(PostgresConnection),
}
