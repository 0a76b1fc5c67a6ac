//! Rotation, retirement, backup and restoration.

use std::fs;

use sha2::{Digest, Sha256};

use super::TRUST;
use super::harness::Server;
use super::raw::{RawClient, STATUS, now};

/// The columns of `server keys` for tenant "shop", a row for each key.
fn keys(server: &Server) -> Vec<Vec<String>> {
    let table = server.admin("keys", &["--tenant", "shop"]).success();
    table.lines().skip(1).map(|row| row.split_whitespace().map(Into::into).collect()).collect()
}

#[test]
fn a_rotation_changes_no_output_silently() {
    let server = Server::start(&[TRUST]);
    let client = server.enrol("shop");
    let before = server.plain("shop", "alice", "pw");
    server.admin("retire", &["1"]).fails(2, "is the active one");
    server.admin("rotate", &[]).succeeds_saying("Key 2 is now active");

    let [old, new] = <[_; 2]>::try_from(keys(&server)).unwrap();
    assert_eq!((&*old[1], &*new[1], &*new[3]), ("verify-only", "active", "due"));
    let listed = client.run(&server, &["client", "keys"], "").success();
    assert!(listed.contains(&format!("{}  verify-only  yes", old[5])), "{listed}");
    client.run(&server, &["client", "init"], "").success();
    assert_eq!(client.eval(&server, "alice", "pw").success(), before);

    let under =
        |id: &str| client.run(&server, &["client", "eval", "--tag", "alice", "--key-id", id], "pw");
    let after = under(&new[5]).success();
    assert_ne!(after, before);
    assert_eq!(after, server.plain("shop", "alice", "pw"));
    under("0123456789abcdef").fails(4, "unknown key");
    let unchosen = || server.admin("eval", &["--tenant", "shop", "--tag", "alice"]);
    unchosen().fails(2, &format!("one of {} (verify-only), {} (active)", old[5], new[5]));

    let plain_old =
        || server.admin("eval", &["--tenant", "shop", "--tag", "a", "--key-id", &old[5]]);
    server.admin("retire", &[&old[5], "--force"]).success();
    client.eval(&server, "alice", "pw").fails(4, "is retired");
    plain_old().fails(4, "is retired");
    unchosen().fails(2, &format!("one of {} (active)", new[5]));
    server.admin("retire", &["--undo", "1"]).success();
    plain_old().success();
    server.admin("retire", &["3"]).fails(2, "no key 3");
}

#[test]
fn init_tells_a_key_that_is_missing_from_one_that_is_retired() {
    let lost = Server::start(&[]);
    let client = lost.enrol("shop");
    let backup = lost.new_path();
    let first = client.http(&lost).key_id().to_string();
    lost.admin("backup", &[&backup]).success();
    lost.admin("rotate", &[]).success();
    lost.admin("retire", &["1", "--force"]).success();
    let second = keys(&lost)[1][5].clone();
    let retired = client.run(&lost, &["client", "init"], "");
    retired.succeeds_saying("is retired. That is normal for a password client");
    retired.succeeds_saying(&format!("--key-id {second}"));
    client.run(&lost, &["client", "init", "--key-id", &second], "").success();

    let mut server = Server::init(&["--restore", &backup]);
    server.run(&[]);
    let missing = client.run(&server, &["client", "init"], "");
    missing.fails(4, &format!("lacks this folder's key {second}"));
    missing.fails(4, &format!("--key-id {first}"));
    assert!(!missing.stderr.contains("nrolled"), "{missing:#?}");
    client.run(&server, &["client", "keys"], "").succeeds_saying("lacks this folder's key");
    client.run(&server, &["client", "init", "--key-id", &first], "").success();
    assert_eq!(client.eval(&server, "alice", "pw").success(), server.plain("shop", "alice", "pw"));
}

#[test]
fn a_client_lists_its_keys_as_json() {
    let server = Server::start(&[]);
    let client = server.enrol("shop");
    server.admin("rotate", &[]).success();
    server.admin("rotate", &[]).success();
    server.admin("retire", &["2"]).success();
    let ids = keys(&server);
    let http = client.http(&server);
    let listed = client.run(&server, &["client", "keys", "--json"], "").success();
    let expected = serde_json::json!({
        "keys": [
            { "id": ids[2][5], "state": "active", "default": false },
            { "id": ids[0][5], "state": "verify-only", "default": true },
            { "id": ids[1][5], "state": "retired", "default": false },
        ],
        "active_key": ids[2][5],
        "default_key": ids[0][5],
        "client": http.id().to_string(),
        "tenant": "shop",
        "suite": "linear",
        "server_identity": http.server_identity().to_string(),
    });
    assert_eq!(serde_json::from_str::<serde_json::Value>(&listed).unwrap(), expected);
}

#[test]
fn a_backup_brings_back_outputs_identity_clients_and_lifetime_counts() {
    let options = [TRUST, "--lifetime-cap", "1"];
    let lost = Server::start(&options);
    let client = lost.enrol_unproved("shop");
    let revoked = lost.enrol_unproved("shop");
    lost.admin("revoke", &[&revoked.http(&lost).id().to_string()]).success();
    client.eval(&lost, "alice", "pw").success();
    let under_first_key = lost.plain("shop", "bob", "pw");
    lost.admin("rotate", &[]).success();
    // A new server takes a request from a clock that is a minute slow.
    let raw = RawClient::open(&client);
    let signed_at = now() - 60;
    let earlier = raw.head_with(STATUS, 0, &Sha256::digest(b""), signed_at);
    earlier.call(&lost, b"").succeeds();
    let backup = lost.new_path();
    lost.admin("backup", &[&backup]).success();
    lost.admin("backup", &["--output", &backup]).fails(2, "exists");
    assert_eq!(keys(&lost)[1][3], "done");

    let mut server = Server::empty();
    let text = fs::read_to_string(&backup).unwrap();
    let damaged = lost.new_path();
    let last_line = text.rfind("sha256").unwrap();
    for (contents, cause) in [
        (&text[..last_line], "cut short or altered"),
        (&text.replace(" 1 1\n", " 1 0\n"), "cut short or altered"),
        (&format!("{text}x"), "cut short or altered"),
        (&text[..100], "damaged"),
        (&text.replace(r#""version":"#, r#""version":9"#), "newer version"),
    ] {
        fs::write(&damaged, contents).unwrap();
        server.admin("init", &["--restore", &damaged]).fails(2, cause);
    }
    server.admin("init", &["--restore", &backup]).success();
    server.run(&options);

    let replayed = earlier.call(&server, b"");
    replayed.refuses(401, "stale");
    let wait: u64 = replayed.header("retry-after").parse().unwrap();
    let dated = |time| raw.head_with(STATUS, 0, &Sha256::digest(b""), time).call(&server, b"");
    dated(signed_at + wait - 1).refuses(401, "stale");
    dated(signed_at + wait).succeeds();

    assert_eq!(keys(&server), keys(&lost));
    assert_eq!(server.plain("shop", "bob", "pw"), lost.plain("shop", "bob", "pw"));
    revoked.run(&server, &["client", "init"], "").fails(4, "revoked");
    client.eval(&server, "bob", "pw").fails(4, "dmoprf client init");
    client.run(&server, &["client", "init"], "").success();
    assert_eq!(client.eval(&server, "bob", "pw").success(), under_first_key);
    client.eval(&server, "alice", "pw").fails(4, "waiting will not help");
}
