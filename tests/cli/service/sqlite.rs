//! A server's SQLite store, from outside.

use rusqlite::Connection;

use super::harness::{PATIENCE, Server};

pub(super) fn store(server: &Server) -> Connection {
    let store = Connection::open(format!("{}/store.sqlite", server.dir)).unwrap();
    store.busy_timeout(PATIENCE).unwrap();
    store
}

pub(super) fn number(server: &Server, sql: &str) -> i64 {
    store(server).query_row(sql, [], |row| row.get(0)).unwrap()
}
