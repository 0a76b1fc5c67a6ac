//! One connection, to whichever database a URL names.

use std::time::Duration;

use super::driver::{Dialect, Result, Row, Shape, Value, unusable};
use super::mysql::{self, MySql};
use super::postgres::{self, Postgres};
use super::sqlite::{self, Sqlite};
use crate::error::DatabaseError;

/// No statement has more than a thousand rows' work.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) enum Connection {
    Postgres(Postgres),
    MySql(MySql),
    Sqlite(Sqlite),
}

impl Connection {
    pub(super) async fn open(url: &str, may_write: bool) -> Result<Self> {
        let (scheme, rest) = url.split_once(':').unwrap_or_default();
        match scheme.to_ascii_lowercase().as_str() {
            "postgres" | "postgresql" => {
                Postgres::open(&format!("postgres:{rest}")).await.map(Self::Postgres)
            }
            "mysql" | "mariadb" => patiently(MySql::open(url)).await.map(Self::MySql),
            "sqlite" => Sqlite::open(rest, may_write).map(Self::Sqlite),
            _ => Err(unusable(
                "the URL must begin with postgres://, mysql://, mariadb:// or sqlite:",
            )),
        }
    }

    pub(super) fn dialect(&self) -> &'static Dialect {
        match self {
            Self::Postgres(_) => &postgres::DIALECT,
            Self::MySql(_) => &mysql::DIALECT,
            Self::Sqlite(_) => &sqlite::DIALECT,
        }
    }

    /// `None` if there is no such table. One whose rows cannot all be reached safely is refused.
    pub(super) async fn describe(
        &mut self,
        schema: Option<&str>,
        table: &str,
    ) -> Result<Option<Shape>> {
        match self {
            Self::Postgres(driver) => patiently(driver.describe(schema, table)).await,
            Self::MySql(driver) => patiently(driver.describe(schema, table)).await,
            Self::Sqlite(driver) => driver.describe(schema, table),
        }
    }

    pub(super) async fn query(&mut self, sql: &str, values: &[Value]) -> Result<Vec<Row>> {
        match self {
            Self::Postgres(driver) => patiently(driver.query(sql, values)).await,
            Self::MySql(driver) => patiently(driver.query(sql, values)).await,
            Self::Sqlite(driver) => driver.query(sql, values),
        }
    }

    /// Runs statements that take no values.
    pub(super) async fn run(&mut self, script: &str) -> Result<()> {
        match self {
            Self::Postgres(driver) => patiently(driver.run(script)).await,
            Self::MySql(driver) => patiently(driver.run(script)).await,
            Self::Sqlite(driver) => driver.run(script),
        }
    }
}

async fn patiently<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let silent = |_| DatabaseError::Failed(format!("the database gave no answer in {PATIENCE:?}"));
    tokio::time::timeout(PATIENCE, work).await.map_err(silent)?
}
