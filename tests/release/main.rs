//! What each release stored still opens whole. See the README beside this file.
#![allow(dead_code, reason = "the helpers are shared with other tests")]

#[cfg(unix)]
#[path = "../cli/service/cluster.rs"]
mod cluster;
#[path = "../cli/service/harness.rs"]
mod harness;
#[path = "../cli/service/locks.rs"]
mod locks;
#[path = "../cli/service/postgres.rs"]
mod postgres;
#[path = "../cli/service/raw.rs"]
mod raw;
#[path = "../cli/support.rs"]
mod support;

mod proofs;
mod schema_2;
mod schema_3;
mod schema_4;
mod stores;

use std::fs;

/// The path of a file in `fixtures`.
fn fixture(name: &str) -> String {
    format!("{}/tests/release/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn read(name: &str) -> Vec<u8> {
    fs::read(fixture(name)).unwrap()
}

/// The bytes that the SQLite store's proved client uploaded.
fn uploaded_key() -> Vec<u8> {
    let mut key = stores::key_without_proof("sqlite/proved");
    // A proof opens with its system and its length.
    key.truncate(key.len() - 6);
    [key, read("sqlite/key-proof.bin")].concat()
}
