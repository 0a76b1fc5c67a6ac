//! Password records, checkpoints and the examples, with real servers.

mod checkpoints;
mod examples;
mod layers;
mod records;
mod rewrap;
mod tables;
mod unknown_users;
mod unwrapped;
mod wrap;

use oprf_client::password::{Costs, Draft, LayeredAttempt, Passwords, Record, Rewrapped};
use oprf_server::service::{ServerFolder, TenantKey};

use crate::service::harness::{Client, Server, block_on};
use crate::support::Run;

const TENANT: &str = "shop";

/// A running server with these further options, and its client.
fn deployment(options: &[&str]) -> (Server, Client) {
    let server = Server::start(options);
    let client = server.enrol(TENANT);
    (server, client)
}

fn verify(server: &Server, client: &Client, record: &str, password: impl AsRef<[u8]>) -> Run {
    client.run(server, &["password", "verify", record], password)
}

fn active_key(server: &Server) -> TenantKey {
    block_on(async {
        let folder = ServerFolder::open(&server.dir).await.unwrap();
        let tenant = TENANT.parse().unwrap();
        let active = folder.key_ring(&tenant).await.unwrap().active();
        folder.key(&tenant, Some(active)).await.unwrap()
    })
}

/// A record made beside the key, which takes no oblivious evaluation.
fn plain_record(server: &Server, password: &str, costs: Costs) -> String {
    let draft = Draft::new(password.as_bytes(), costs, &mut rand::rng()).unwrap();
    let key = active_key(server);
    let output = key.evaluate(&draft.tag(), draft.input()).unwrap();
    draft.finish(key.id(), &output).to_string()
}

fn cheap() -> Costs {
    Costs::new(8, 1, 1).unwrap()
}

/// The record under the active key too.
fn layered(passwords: &Passwords, record: &str) -> String {
    match &block_on(passwords.rewrap(&[record.parse().unwrap()])).unwrap()[..] {
        [Rewrapped::Layered(record)] => record.to_string(),
        other => panic!("{other:?}"),
    }
}

fn costs(record: &str) -> Costs {
    record.trim_end().parse::<Record>().unwrap().costs().unwrap()
}

/// Whether a record is under `key` and matches, found with the plain PRF.
fn plainly_accepts(key: &TenantKey, record: &str, password: &str) -> bool {
    let record: Record = record.parse().unwrap();
    let mut attempt = LayeredAttempt::new(password.as_bytes(), &record).unwrap();
    let (key_id, tag, input) = attempt.query().unwrap();
    attempt.answer(&key.evaluate(&tag, input).unwrap());
    key_id == key.id() && attempt.finish().is_ok()
}

/// Hashes that other software made.
fn foreign(kind: &str) -> Vec<serde_json::Value> {
    let fixtures = include_str!("../../../oprf-client/fixtures/records-foreign.json");
    serde_json::from_str::<serde_json::Value>(fixtures).unwrap()[kind].as_array().unwrap().clone()
}
