//! Both suites on one server, and clients that move between them.

use std::io::Write;

use oprf_client::{Ligero, NoProof, Suite};
use serde_json::json;

use super::TRUST;
use super::harness::{Server, wait_until};
use super::raw::{CHANGE_SUITE, EVALUATE, LOGIN, RawClient, STATUS, UPLOAD, outputs};

/// The state and the suite of each client.
fn listed(server: &Server) -> Vec<String> {
    let table = server.admin("clients", &[]).success();
    let rows = table.lines().skip(1).map(|row| row.split_whitespace().collect::<Vec<_>>());
    rows.map(|row| format!("{} {}", row[2], row[4])).collect()
}

fn change(client: &RawClient, server: &Server, choice: serde_json::Value) -> String {
    let status = client.call(server, CHANGE_SUITE, choice.to_string().as_bytes()).json();
    format!("{} {}", status["suite"].as_str().unwrap(), status["evaluation_key"].as_str().unwrap())
}

fn key_of(client: &RawClient) -> (serde_json::Value, Vec<u8>) {
    let key = client.oprf.evaluation_key(&NoProof, &mut rand::rng()).unwrap();
    let fingerprint = hex::encode(key.fingerprint().as_bytes());
    (json!({ "suite": "tfhe", "fingerprint": fingerprint }), key.to_bytes())
}

#[test]
fn a_linear_client_uploads_nothing_and_its_login_names_the_active_key() {
    let server = Server::start(&["--rate", "3/h"]);
    let token = server.invite("shop");
    let (keyed, enrolment) = RawClient::before_enrolment(&token, [1; 32]);
    keyed.call(&server, "POST /v1/enrol/linear", &enrolment).refuses(400, "malformed");
    let raw = RawClient::invited(&server, &token);
    let (late, enrolment) = RawClient::before_enrolment(&token, [0; 32]);
    late.call(&server, "POST /v1/enrol/linear", &enrolment).refuses(403, "bad_invitation");
    let status = raw.call(&server, STATUS, b"").json();
    assert_eq!([&status["suite"], &status["evaluation_key"]], ["linear", "not_needed"]);
    assert_eq!(listed(&server), ["ready linear"]);

    let plain = server.plain("shop", "alice", "input");
    assert_eq!(raw.login(&server, "alice"), (hex::encode(&raw.key_id), plain.clone()));
    server.admin("rotate", &[]).success();
    let active = raw.call(&server, STATUS, b"").json()["keys"]["active"].as_str().unwrap().into();
    assert_ne!(active, hex::encode(&raw.key_id));
    assert_eq!(raw.login(&server, "alice"), (active, plain));

    // A proof holds for its own client only, and a false one is charged.
    let (_, body) = RawClient::linear(&server, "shop").blind(&["alice"], &Ligero);
    let body = [&raw.key_id, &body[8..]].concat();
    raw.call(&server, LOGIN, &body).refuses(422, "bad_proof");
    raw.call(&server, LOGIN, &body).refuses(429, "throttled");
    raw.evaluate(&server, &["bob"]).refuses(422, "bad_proof");
    assert_eq!(server.metric("evaluations_total"), 2);

    let other_suite = RawClient { suite: Suite::Tfhe, ..raw.clone() };
    let refusal = other_suite.evaluate(&server, &["bob"]);
    refusal.refuses(422, "wrong_suite");
    assert!(refusal.json()["message"].as_str().unwrap().contains("for the linear suite"));
    raw.call(&server, UPLOAD, b"").refuses(422, "wrong_suite");
    raw.call(&server, CHANGE_SUITE, br#"{"suite":"later"}"#).refuses(400, "malformed");
}

#[test]
fn the_suites_share_a_tags_limits_and_a_client_moves_between_them() {
    let mut server = Server::start(&[TRUST, "--rate", "2/h"]);
    let tfhe = RawClient::open(&server.enrol_unproved("shop"));
    let linear = RawClient { suite: Suite::Linear, ..tfhe.clone() };
    let earlier_backup = server.new_path();
    server.admin("backup", &[&earlier_backup]).success();
    for client in [&tfhe, &linear] {
        client.evaluate(&server, &["alice"]).succeeds();
    }
    for (limit, status, code) in
        [("--rate=2/h", 429, "throttled"), ("--lifetime-cap=2", 403, "lifetime_cap")]
    {
        server.run(&[TRUST, limit]);
        for client in [&tfhe, &linear] {
            client.evaluate(&server, &["alice"]).refuses(status, code);
        }
    }

    let (own, key) = key_of(&tfhe);
    assert_eq!(change(&tfhe, &server, own.clone()), "tfhe ready");
    for _ in 0..2 {
        assert_eq!(change(&tfhe, &server, json!({ "suite": "linear" })), "linear not_needed");
    }
    let store = rusqlite::Connection::open(format!("{}/store.sqlite", server.dir)).unwrap();
    assert!(!store.prepare("SELECT 1 FROM evaluation_key_parts").unwrap().exists([]).unwrap());
    tfhe.evaluate(&server, &["bob"]).refuses(422, "wrong_suite");
    let later_backup = server.new_path();
    server.admin("backup", &[&later_backup]).success();

    assert_eq!(change(&tfhe, &server, own), "tfhe missing");
    tfhe.evaluate(&server, &["bob"]).refuses(403, "key_needed");
    tfhe.call(&server, UPLOAD, &key).succeeds();
    assert_eq!(listed(&server), ["unproved tfhe"]);

    for (backup, row) in [(earlier_backup, "pending tfhe"), (later_backup, "ready linear")] {
        let mut restored = Server::init(&["--restore", &backup]);
        restored.run(&[]);
        assert_eq!(listed(&restored), [row]);
        assert_eq!(linear.login(&restored, "bob").1, server.plain("shop", "bob", "input"));
    }
}

#[test]
fn an_upload_counts_only_under_the_fingerprint_that_it_began_with() {
    let server = Server::start(&[TRUST, "--io-timeout", "1h"]);
    let raw = RawClient::linear(&server, "shop");
    let (own, key) = key_of(&raw);
    change(&raw, &server, own);
    // More than the sockets hold, so the server has admitted it.
    let head = raw.head(UPLOAD, &key);
    let mut stream = head.send(&server, &key[..key.len() - 1]);
    let other = json!({ "suite": "tfhe", "fingerprint": "11".repeat(32) });
    assert_eq!(change(&raw, &server, other), "tfhe missing");
    stream.write_all(&key[key.len() - 1..]).unwrap();
    head.answer(stream).refuses(422, "wrong_client_key");
    assert_eq!(listed(&server), ["pending tfhe"]);
}

#[test]
fn a_full_linear_batch_works_with_its_proofs() {
    let server = Server::start(&[]);
    let raw = RawClient::linear(&server, "shop");
    let tags: Vec<String> = (0..256).map(|number| number.to_string()).collect();
    let (state, body) = raw.blind(&tags.iter().map(String::as_str).collect::<Vec<_>>(), &Ligero);
    let answer = raw.call(&server, EVALUATE, &body);
    answer.succeeds();
    assert!(body.len() > 21_000_000 && answer.body.len() > 19_000_000);
    let outputs = outputs(&state, &answer.body[8..]);
    for at in [0, 100, 255] {
        assert_eq!(outputs[at], server.plain("shop", &tags[at], "input"));
    }
}

#[test]
fn tfhe_at_its_limit_keeps_no_linear_login_waiting() {
    let server = Server::start(&[TRUST, "--threads", "1", "--queue", "0", "--rate", "256/h"]);
    let tfhe = RawClient::open(&server.enrol_unproved("shop"));
    let _batch = tfhe.begin(&server, &["batch"; 256]);
    wait_until(|| server.metric("evaluations_total") > 0);
    tfhe.evaluate(&server, &["alice"]).refuses(503, "busy");

    // Were they to take turns, each login would wait for one of the batch's inputs.
    let linear = RawClient { suite: Suite::Linear, ..tfhe.clone() };
    let body = linear.evaluation(&["alice"]);
    let before = server.metric("evaluations_total");
    for _ in 0..20 {
        linear.call(&server, LOGIN, &body).succeeds();
    }
    assert!(server.metric("evaluations_total") - before < 20 + 19);
}

#[test]
fn one_clients_batches_keep_no_login_waiting_for_their_end() {
    let server = Server::start(&[TRUST, "--threads=1", "--rate=9999/h", "--queue-timeout=1h"]);
    let [bulk, other] = ["shop", "blog"].map(|tenant| RawClient::linear(&server, tenant));
    let batch = bulk.evaluation(&["batch"; 60]);
    let login = other.evaluation(&["alice"]);
    // As many as may be paid for at once. Their last bytes start them together.
    let (most, last) = batch.split_at(batch.len() - 1);
    let batches = [(); 8].map(|()| bulk.head(EVALUATE, &batch).send(&server, most));
    batches.iter().for_each(|mut stream| stream.write_all(last).unwrap());
    let finished = || server.metric(r#"requests_total{route="/v1/evaluate",outcome="ok"}"#);
    wait_until(|| server.metric("requests_in_progress") + finished() >= 8);
    other.call(&server, LOGIN, &login).succeeds();
    assert_eq!(finished(), 0);
}

#[test]
fn a_suite_that_is_off_is_refused_on_each_of_its_routes_and_costs_nothing() {
    let mut server = Server::start(&[TRUST]);
    let linear = RawClient::linear(&server, "shop");
    let tfhe = RawClient { suite: Suite::Tfhe, ..linear.clone() };
    let to_tfhe = json!({ "suite": "tfhe", "fingerprint": hex::encode([1; 32]) });
    let to_linear = json!({ "suite": "linear" });
    let token = server.invite("shop");
    for (on, client, choice, enrol, fingerprint) in [
        ("tfhe", &linear, &to_linear, "POST /v1/enrol/linear", [0; 32]),
        ("linear", &tfhe, &to_tfhe, "POST /v1/enrol", [1; 32]),
    ] {
        server.run(&[TRUST, "--suites", on, "--rate", "1/h"]);
        let (newcomer, enrolment) = RawClient::before_enrolment(&token, fingerprint);
        let body = client.evaluation(&["alice"]);
        for answer in [
            newcomer.call(&server, enrol, &enrolment),
            client.call(&server, CHANGE_SUITE, choice.to_string().as_bytes()),
            client.call(&server, EVALUATE, &body),
            client.call(&server, LOGIN, &body),
            client.call(&server, "POST /v2/login", &body),
        ] {
            answer.refuses(403, "suite_off");
            assert!(answer.json()["message"].as_str().unwrap().contains(&format!("to the {on}")));
        }
        client.call(&server, STATUS, b"").succeeds();
    }
    tfhe.call(&server, UPLOAD, b"a key").refuses(403, "suite_off");
    RawClient::invited(&server, &token).evaluate(&server, &["alice"]).succeeds();
    server.admin("run", &["--suites", "linear,none"]).fails(2, "no such suite");
}
