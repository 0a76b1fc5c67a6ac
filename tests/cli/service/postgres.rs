//! A database on the PostgreSQL server that DMOPRF_TEST_POSTGRES names, as `.ci/run` sets it.

use super::harness::block_on;

/// A new database on the PostgreSQL server for tests.
pub(crate) struct Database {
    user: String,
    pub(super) address: String,
    pub(super) admin_url: String,
    pub(super) name: String,
}

impl Database {
    pub(crate) fn create() -> Self {
        let admin_url =
            std::env::var("DMOPRF_TEST_POSTGRES").expect("run this under .ci/with-postgres");
        let (user, rest) = admin_url.rsplit_once('@').unwrap();
        let (user, address) = (user.into(), rest.split('/').next().unwrap().into());
        let name = format!("dmoprf_test_{}", rand::random::<u64>());
        let database = Self { user, address, admin_url, name };
        execute(&database.admin_url, &format!("CREATE DATABASE {}", database.name));
        database
    }

    pub(crate) fn url(&self) -> String {
        self.url_through(&self.address)
    }

    pub(super) fn url_through(&self, address: &str) -> String {
        format!("{}@{address}/{}", self.user, self.name)
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        execute(&self.admin_url, &format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}

/// Runs statements, and gives the first column of their rows.
#[track_caller]
pub(crate) fn execute(url: &str, sql: &str) -> Vec<String> {
    try_execute(url, sql).unwrap()
}

pub(super) fn try_execute(url: &str, sql: &str) -> Result<Vec<String>, tokio_postgres::Error> {
    block_on(async {
        let (client, driver) = tokio_postgres::connect(url, tokio_postgres::NoTls).await?;
        tokio::spawn(driver);
        let first = |message| match message {
            tokio_postgres::SimpleQueryMessage::Row(row) => row.get(0).map(str::to_owned),
            _ => None,
        };
        Ok(client.simple_query(sql).await?.into_iter().filter_map(first).collect())
    })
}
