//! Puts the stores of schema 2 back as the release left them, a moment ago.

use std::fs;
use std::time::UNIX_EPOCH;

use tokio_postgres::NoTls;

use crate::harness::{Server, block_on};
use crate::{fixture, key_without_proof, read, uploaded_key};

const PART_LEN: usize = 1 << 20;
const INSERT_PART: &str =
    "INSERT INTO evaluation_key_parts SELECT id, $1, $2 FROM clients WHERE key_status = 2";

/// Charges and invitations expire, so they move to the present.
fn renewal() -> String {
    let now = UNIX_EPOCH.elapsed().unwrap().as_millis();
    format!(
        "UPDATE charges SET charged_at = {now}, expires_at = expires_at - charged_at + {now};
         UPDATE invitations SET expires_at = {now} + 86400000"
    )
}

pub(crate) fn copy_folder(from: &str, to: &str) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let (from, to) = (format!("{from}/{name}"), format!("{to}/{name}"));
        if fs::metadata(&from).unwrap().is_dir() {
            copy_folder(&from, &to);
        } else {
            fs::copy(from, to).unwrap();
        }
    }
}

pub(crate) fn sqlite() -> Server {
    let server = Server::empty();
    copy_folder(&fixture("sqlite/server"), &server.dir);
    let mut store = rusqlite::Connection::open(format!("{}/store.sqlite", server.dir)).unwrap();
    let store = store.transaction().unwrap();
    store.execute_batch(&renewal()).unwrap();
    for (part, bytes) in (0_i64..).zip(uploaded_key().chunks(PART_LEN)) {
        store.execute(INSERT_PART, (part, bytes)).unwrap();
    }
    store.commit().unwrap();
    server
}

/// A database on the PostgreSQL server for tests, until it is dropped.
pub(crate) struct Database {
    admin_url: String,
    name: String,
}

impl Drop for Database {
    fn drop(&mut self) {
        let sql = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        block_on(async { connect(&self.admin_url).await.batch_execute(&sql).await.unwrap() });
    }
}

pub(crate) fn postgres() -> (Database, Server) {
    let admin_url = std::env::var("DMOPRF_TEST_POSTGRES").unwrap();
    let name = format!("dmoprf_test_{}", rand::random::<u64>());
    let url = format!("{}/{name}", admin_url.rsplit_once('/').unwrap().0);
    let database = Database { admin_url, name };
    block_on(async {
        let create = format!("CREATE DATABASE {}", database.name);
        connect(&database.admin_url).await.batch_execute(&create).await.unwrap();
        let dump = String::from_utf8(read("postgres/store.sql")).unwrap();
        connect(&url).await.batch_execute(&dump).await.unwrap();
        let store = connect(&url).await;
        store.batch_execute(&renewal()).await.unwrap();
        for (part, bytes) in (0_i64..).zip(key_without_proof("postgres").chunks(PART_LEN)) {
            store.execute(INSERT_PART, &[&part, &bytes]).await.unwrap();
        }
    });

    let server = Server::empty();
    let mut settings: serde_json::Value =
        serde_json::from_slice(&read("postgres/server/server.json")).unwrap();
    settings["database"] = url.into();
    fs::create_dir(&server.dir).unwrap();
    fs::write(format!("{}/server.json", server.dir), settings.to_string()).unwrap();
    (database, server)
}

async fn connect(url: &str) -> tokio_postgres::Client {
    let (client, driver) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(driver);
    client
}
