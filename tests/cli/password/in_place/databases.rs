//! A throwaway database of each kind, and SQL for it.

use mysql_async::prelude::Queryable;
use tempfile::TempDir;

use crate::service::harness::block_on;
use crate::service::postgres;

pub(super) enum Database {
    Postgres(postgres::Database),
    /// The server's URL, and the database's name.
    MariaDb(String, String),
    Sqlite(TempDir),
}

impl Database {
    pub(super) fn postgres() -> Self {
        Self::Postgres(postgres::Database::create())
    }

    pub(super) fn mariadb() -> Self {
        let url = std::env::var("DMOPRF_TEST_MARIADB").expect("run this under .ci/with-mariadb");
        let name = format!("dmoprf_test_{}", rand::random::<u64>());
        on_mariadb(&url, &format!("CREATE DATABASE {name}"));
        Self::MariaDb(url, name)
    }

    pub(super) fn sqlite() -> Self {
        let database = Self::Sqlite(tempfile::tempdir().unwrap());
        database.execute("VACUUM");
        database
    }

    pub(super) fn url(&self) -> String {
        match self {
            Self::Postgres(database) => database.url(),
            Self::MariaDb(url, name) => format!("{}/{name}", url.rsplit_once('/').unwrap().0),
            Self::Sqlite(dir) => format!("sqlite:{}", dir.path().join("site.db").display()),
        }
    }

    /// Runs statements, whose names are in double quotes, and gives the first column as text.
    #[track_caller]
    pub(super) fn execute(&self, sql: &str) -> Vec<String> {
        let url = self.url();
        match self {
            Self::Postgres(_) => postgres::execute(&url, sql),
            Self::MariaDb(..) => on_mariadb(&url, sql),
            Self::Sqlite(_) => {
                let connection = rusqlite::Connection::open(&url["sqlite:".len()..]).unwrap();
                connection.busy_timeout(crate::service::harness::PATIENCE).unwrap();
                if !sql.starts_with("SELECT") {
                    connection.execute_batch(sql).unwrap();
                    return Vec::new();
                }
                let mut statement = connection.prepare(sql).unwrap();
                let rows = statement.query_map([], |row| row.get::<_, Option<String>>(0)).unwrap();
                rows.filter_map(Result::unwrap).collect()
            }
        }
    }

    /// Adds rows, each given as the SQL of its values.
    #[track_caller]
    pub(super) fn insert(&self, table: &str, rows: impl IntoIterator<Item = String>) {
        let rows: Vec<_> = rows.into_iter().collect();
        self.execute(&format!("INSERT INTO {table} VALUES ({})", rows.join("), (")));
    }

    /// Makes the table `users`, whose ids count from 1.
    pub(super) fn users(&self, kind: &str, cells: &[impl AsRef<str>]) {
        self.execute(&format!("CREATE TABLE users (id int PRIMARY KEY, pw {kind})"));
        self.insert(
            "users",
            (1..).zip(cells).map(|(id, cell)| format!("{id}, '{}'", cell.as_ref())),
        );
    }

    /// What `users` holds, less its NULLs.
    pub(super) fn cells(&self) -> Vec<String> {
        self.execute("SELECT pw FROM users ORDER BY id")
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if let Self::MariaDb(url, name) = self {
            on_mariadb(url, &format!("DROP DATABASE {name}"));
        }
    }
}

#[track_caller]
fn on_mariadb(url: &str, sql: &str) -> Vec<String> {
    let rows: Result<Vec<Option<String>>, mysql_async::Error> = block_on(async {
        let mut connection = mysql_async::Conn::from_url(url).await?;
        connection.query_drop("SET sql_mode = 'ANSI_QUOTES,STRICT_ALL_TABLES'").await?;
        let mut result = connection.query_iter(sql).await?;
        let rows = result.collect().await?;
        result.drop_result().await?;
        connection.disconnect().await.map(|()| rows)
    });
    rows.unwrap().into_iter().flatten().collect()
}
