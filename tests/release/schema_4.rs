//! A rekeyed server with its clients, tables and backup, as `fixtures/b070cd9/make-service` left them.

use std::fs;
use std::io::Write;
use std::net::TcpStream;

use ed25519_dalek::{Signer, SigningKey};
use sha2::{Digest, Sha256};

use crate::harness::Client;
use crate::postgres::Database;
use crate::raw::{self, Answer, RawClient, STATUS, frame};
use crate::stores::{Released, json, key_without_proof, now_ms};
use crate::{fixture, read};

const SQLITE: &str = "b070cd9/sqlite";
const POSTGRES: &str = "b070cd9/postgres";
const CLIENT_COLUMNS: [&str; 6] = ["CLIENT", "TENANT", "ENROLLED", "SUITE", "RATE", "NAME"];

/// SQL that moves what expires to the present. `bytes` spells hex digits as a literal.
fn renewal(folder: &str, bytes: fn(String) -> String) -> String {
    let (now, soon) = (now_ms(), now_ms() + 3_600_000);
    let root = json(&format!("{folder}/server/server.json"));
    let root = hex::decode(root["secret"].as_str().unwrap()).unwrap();
    // An invitation's code covers its expiry. The formula is that of `docs/spec/storage.md`.
    let invitation = |file: &str, name: &str, rate: [i64; 2]| {
        let token = String::from_utf8(read(&format!("{folder}/{file}"))).unwrap();
        let [_, tenant, token] = token.trim().split(':').collect::<Vec<_>>()[..] else { panic!() };
        let key = SigningKey::try_from(&hex::decode(token).unwrap()[32..64]).unwrap();
        let key = key.verifying_key().to_bytes();
        let numbers = [soon, rate[0], rate[1]].map(i64::to_be_bytes).concat();
        let fields = [&b"invitations"[..], &key, tenant.as_bytes(), name.as_bytes(), &numbers];
        let fields = Sha256::digest(fields.map(Sha256::digest).concat());
        let mac = Sha256::digest(frame(&[b"dmoprf-v1 row code", &root, &fields]));
        let mac = bytes(hex::encode(mac));
        format!("UPDATE invitations SET expires_at = {soon}, mac = {mac} WHERE tenant = '{tenant}'")
    };
    format!(
        "UPDATE charges SET charged_at = {now}, kept_until = {soon};
         UPDATE nonces SET expires_at = {soon};
         UPDATE server SET believed_time = {now};
         {}; {}",
        invitation("invitation.txt", "late", [7, 3_600_000]),
        invitation("renewal.txt", "", [0, 0]),
    )
}

/// A fresh request by `client` that takes a nonce which the release had seen.
fn replay(released: &Released, client: &Client) -> Answer {
    let client = RawClient::open(client);
    let nonce = hex::decode(released.text("nonce.txt").trim()).unwrap();
    let time = raw::now().to_be_bytes();
    let fields = [&client.id()[..], &time, &nonce, &[0; 8], &Sha256::digest([])].concat();
    let signed = frame(&[b"dmoprf-v1 http request", &client.server, STATUS.as_bytes(), &fields]);
    let signature = client.signing_key.sign(&Sha256::digest(signed)).to_bytes();
    let auth = hex::encode([&fields[..], &signature].concat());
    let mut stream = TcpStream::connect(released.server.address()).unwrap();
    write!(stream, "{STATUS} HTTP/1.1\r\nHost: test\r\nDmoprf-Auth: {auth}\r\n\r\n").unwrap();
    Answer::read(stream)
}

#[track_caller]
fn assert_verifies(released: &Released, client: &Client, table: &str) {
    let mut table = csv::Reader::from_reader(table.as_bytes());
    let rows: Vec<(String, String)> = table.deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 4);
    for (_, record) in rows {
        let verify = ["password", "verify", &record, "--memory", "64", "--passes", "1"];
        client.run(&released.server, &verify, "pw").success();
        client.run(&released.server, &verify, "guess").fails(1, "wrong password");
    }
}

fn assert_whole(mut released: Released) {
    released.server.run(&["--rate", "2/h"]);
    released.assert_lists("clients", &[&CLIENT_COLUMNS[..], &["STATE"]].concat());
    released.assert_lists("keys", &["KEY", "STATE", "CREATED", "BACKUP", "TENANT", "ID"]);
    let [web, slow, revoked] = ["web", "slow", "revoked"].map(|name| released.client(name));
    replay(&released, &web).refuses(401, "replayed");
    // One of this tag's two charges is from before the rekey.
    web.eval(&released.server, "alice", "pw").fails(3, "2/h");

    released.server.run(&["--lifetime-cap", "20"]);
    let server = &released.server;
    assert_eq!(web.eval(server, "alice", "pw").success(), released.text("alice.txt"));
    slow.eval(server, "bob", "pw").fails(3, "2/h");
    revoked.eval(server, "bob", "pw").fails(4, "revoked");
    let on_tfhe = released.client("device").eval(server, "bob", "pw").success();
    assert_verifies(&released, &web, &released.text("users.csv"));
    assert_verifies(&released, &web, &released.text("layered.csv"));

    // The enrolment that was cut short, and the invitation that was never used.
    let next = json(&format!("{}/revoked/next-client.json", released.folder));
    revoked
        .run(server, &["client", "init", "--invite", "-"], released.text("renewal.txt"))
        .success();
    assert_eq!(hex::encode(RawClient::open(&revoked).signing_key.as_bytes()), next["signing_key"]);
    revoked.eval(server, "bob", "pw").success();
    let late = server.new_client();
    let active = RawClient::open(&slow).key_id;
    let init = ["client", "init", "--invite", "-", "--key-id", &hex::encode(active)];
    late.run(server, &init, released.text("invitation.txt")).success();
    assert_eq!(late.eval(server, "bob", "pw").success(), on_tfhe);

    // The rewrap that was cut short keeps the rows that it had.
    let output = server.new_path();
    for suffix in ["partial", "progress"] {
        let half = released.text(&format!("half.csv.{suffix}"));
        fs::write(format!("{output}.{suffix}"), half).unwrap();
    }
    let input = fixture(&format!("{}/users.csv", released.folder));
    let rewrap = ["password", "rewrap", &input, "--output", &output, "--batch", "2"];
    let before = server.metric("evaluations_total");
    web.run(server, &rewrap, "").success();
    assert_eq!(server.metric("evaluations_total") - before, 2);
    assert_eq!(fs::read_to_string(output).unwrap(), released.text("layered.csv"));
}

#[test]
fn a_sqlite_store_opens_whole() {
    let renewal = renewal(SQLITE, |hex| format!("x'{hex}'"));
    assert_whole(Released::sqlite(SQLITE, &renewal, &key_without_proof("b070cd9/sqlite/device")));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_postgres_store_opens_whole() {
    let database = Database::create();
    let renewal = renewal(POSTGRES, |hex| format!("decode('{hex}', 'hex')"));
    let key = key_without_proof("b070cd9/postgres/device");
    assert_whole(Released::postgres(POSTGRES, &database.url(), &renewal, &key));
}

#[test]
fn a_backup_restores_keys_clients_and_lifetime_counts() {
    let mut released = Released::restored(SQLITE);
    released.server.run(&["--lifetime-cap", "3"]);
    released.assert_lists("clients", &CLIENT_COLUMNS);
    released.assert_lists("keys", &["KEY", "STATE", "CREATED", "TENANT", "ID"]);

    let web = released.client("web");
    assert_eq!(web.eval(&released.server, "alice", "pw").success(), released.text("alice.txt"));
    web.eval(&released.server, "alice", "pw").fails(4, "lifetime cap");
    released.server.run(&[]);
    assert_verifies(&released, &web, &released.text("layered.csv"));
}
