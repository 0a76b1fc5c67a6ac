//! Password records, checkpoints and the examples, with real servers.

mod checkpoints;
mod examples;
mod grants;
mod in_place;
mod jobs;
mod layers;
mod named;
mod receipts;
mod records;
mod rewrap;
mod tables;
mod thieves;
mod unknown_users;
mod unwrapped;
mod wrap;

use oprf_client::password::{
    Costs, Draft, Grant, LayeredAttempt, PadDraft, Passwords, Record, Rewrapped,
};
use oprf_server::service::{ServerFolder, TenantKey};

use crate::service::harness::{Client, Server, block_on};
use crate::service::relay::{Fault, Relay};
use crate::support::Run;

const TENANT: &str = "shop";
/// A proxy's refusal.
const FORBIDDEN: &str = "HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n";

/// A running server with these further options, and its client.
fn deployment(options: &[&str]) -> (Server, Client) {
    let server = Server::start(options);
    let client = server.enrol(TENANT);
    (server, client)
}

fn verify(server: &Server, client: &Client, record: &str, password: impl AsRef<[u8]>) -> Run {
    client.run(server, &["password", "verify", record], password)
}

fn passwords(server: &Server, client: &Client) -> Passwords {
    Passwords::new(client.http(server)).with_costs(cheap())
}

fn through(network: &Relay, server: &Server, client: &Client) -> Passwords {
    Passwords::new(client.http(server).with_server(&network.url()).unwrap()).with_costs(cheap())
}

/// A count of a connection's bytes that falls within the request after a login.
fn past_one_login(server: &Server, client: &Client) -> usize {
    let network = Relay::start(server.address(), Fault::None);
    block_on(through(&network, server, client).verify_unknown(b"pw", b"", &[0; 32])).unwrap_err();
    network.sent() + 100
}

fn grant(server: &Server, right: &str) -> Grant {
    server.admin("grant", &["--tenant", TENANT, right]).success().parse().unwrap()
}

fn refused_grants(server: &Server) -> u64 {
    server.metric(r#"requests_total{route="/v1/pads",outcome="bad_grant"}"#)
}

fn destroy(server: &Server, number: u32) {
    server.admin("retire", &[&number.to_string(), "--force"]).success();
    server.admin("destroy", &[&number.to_string(), "--yes", "--force"]).success();
}

fn active_key(server: &Server) -> TenantKey {
    block_on(async {
        let folder = ServerFolder::open(&server.dir).await.unwrap();
        let tenant = TENANT.parse().unwrap();
        let active = folder.key_ring(&tenant).await.unwrap().active();
        folder.key(&tenant, Some(active)).await.unwrap()
    })
}

/// A record of format 3, made beside the key.
fn padded_record(server: &Server, password: &str, costs: Costs) -> String {
    let draft = PadDraft::new(password.as_bytes(), costs, &mut rand::rng()).unwrap();
    let key = active_key(server);
    let issued = key.issue(draft.stem(), &mut rand::rng());
    draft.finish(key.id(), &issued).unwrap().to_string()
}

/// A record of format 2, made beside the key with the plain PRF.
fn plain_record(server: &Server, password: &str, costs: Costs) -> String {
    let draft = Draft::new(password.as_bytes(), costs, &mut rand::rng()).unwrap();
    let key = active_key(server);
    let output = key.evaluate(&draft.tag(), draft.input()).unwrap();
    draft.finish(key.id(), &output).to_string()
}

fn cheap() -> Costs {
    Costs::new(8, 1, 1).unwrap()
}

/// A record of format 3 under the active key instead.
fn moved(passwords: &Passwords, record: &Record) -> Record {
    match block_on(passwords.rewrap(std::slice::from_ref(record))).unwrap().remove(0) {
        Rewrapped::Moved(record) => record,
        other => panic!("{other:?}"),
    }
}

/// A record of format 2 under the active key too.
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
