//! What the release stored still opens whole. See the README beside this file.

#[allow(dead_code)]
#[path = "../cli/service/harness.rs"]
mod harness;
#[allow(dead_code)]
#[path = "../cli/support.rs"]
mod support;

mod proofs;
mod service;
mod stores;

use std::fs;

use oprf_client::{NoProof, OprfClient};

/// The path of a file in `fixtures`.
fn fixture(name: &str) -> String {
    format!("{}/tests/release/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn read(name: &str) -> Vec<u8> {
    fs::read(fixture(name)).unwrap()
}

/// The key in the folder of a store's proved client.
fn proved_client(store: &str) -> OprfClient {
    let folder: serde_json::Value =
        serde_json::from_slice(&read(&format!("{store}/proved/client.json"))).unwrap();
    serde_json::from_value(folder["oprf_key"].clone()).unwrap()
}

fn key_without_proof(store: &str) -> Vec<u8> {
    proved_client(store).evaluation_key(&NoProof, &mut rand::rng()).unwrap().to_bytes()
}

/// The bytes that the SQLite store's proved client uploaded.
fn uploaded_key() -> Vec<u8> {
    let mut key = key_without_proof("sqlite");
    // A proof opens with its system and its length.
    key.truncate(key.len() - 6);
    [key, read("sqlite/key-proof.bin")].concat()
}
