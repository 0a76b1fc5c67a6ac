//! A store or a folder that is damaged in part.

use std::fs;

use super::TRUST;
use super::harness::Server;
use super::raw::{RawClient, STATUS};
use super::sqlite::store;

fn damage(server: &Server, sql: &str) {
    assert_eq!(store(server).execute(sql, []).unwrap(), 1);
}

#[test]
fn a_damaged_evaluation_key_counts_as_missing_and_is_sent_again() {
    let server = Server::start(&[TRUST]);
    let client = server.enrol_unproved("shop");
    let raw = RawClient::open(&client);

    // Found by a login.
    damage(&server, "DELETE FROM evaluation_key_parts WHERE part = 7");
    raw.evaluate(&server, &["alice"]).refuses(403, "key_needed");
    assert!(server.admin("clients", &[]).success().contains("pending"));
    server.logs("the stored evaluation key is damaged");
    client.run(&server, &["client", "init"], "").success();
    assert_eq!(raw.call(&server, STATUS, b"").json()["evaluation_key"], "ready");

    // Found by `client init` itself, though a status does not read the key again.
    damage(
        &server,
        "UPDATE evaluation_key_parts SET bytes = zeroblob(length(bytes)) WHERE part = 7",
    );
    assert_eq!(raw.call(&server, STATUS, b"").json()["evaluation_key"], "ready");
    client.run(&server, &["client", "init"], "").success();
    assert_eq!(client.eval(&server, "alice", "pw").success(), server.plain("shop", "alice", "pw"));
}

#[test]
fn a_damaged_prf_key_is_named_and_stops_nothing_once_it_is_retired() {
    let mut server = Server::init(&[]);
    server.admin("rotate", &[]).success();
    damage(&server, "UPDATE prf_keys SET sealed_seed = zeroblob(72) WHERE number = 1");
    server.admin("run", &[]).fails(4, "dmoprf server retire 1");
    server.admin("backup", &[&server.new_path()]).fails(4, "PRF key 1 is damaged");

    server.admin("retire", &["1"]).success();
    server.run(&[]);
    server.logs("PRF key 1 is damaged or missing");
    let (_, output) = RawClient::linear(&server, "shop").login(&server, "alice");
    let backup = server.new_path();
    server.admin("backup", &[&backup]).succeeds_saying("PRF key 1 is damaged or missing");
    server.admin("retire", &["--undo", "1"]).fails(4, "PRF key 1 is damaged");

    let restored = Server::init(&["--restore", &backup]);
    assert_eq!(restored.plain("shop", "alice", "input"), output);
    restored.admin("keys", &[]).succeeds_saying("PRF key 1 is damaged or missing");
}

#[test]
fn a_truncated_store_or_a_wrong_digit_gets_the_file_the_cause_and_the_next_step() {
    let server = Server::init(&[]);
    // The last connection to close moves the journal into the store.
    damage(&server, "UPDATE server SET restored_at = 0");
    let [store, settings] =
        ["store.sqlite", "server.json"].map(|name| format!("{}/{name}", server.dir));
    let explains = |file: &str, contents: &[u8], cause: &str| {
        let whole = fs::read(file).unwrap();
        fs::write(file, contents).unwrap();
        let run = server.admin("run", &[]);
        [file, cause, "--restore BACKUP"].iter().for_each(|part| run.fails(4, part));
        assert!(!run.stderr.contains("URL"), "{run:?}");
        fs::write(file, whole).unwrap();
    };

    let whole = fs::read(&store).unwrap();
    for len in [50, whole.len() / 2] {
        explains(&store, &whole[..len], "cut short");
    }
    explains(&store, b"", "holds no server");
    let mut text = fs::read(&settings).unwrap();
    let digit = text.windows(64).position(|word| word.iter().all(u8::is_ascii_hexdigit)).unwrap();
    text[digit] = if text[digit] == b'0' { b'1' } else { b'0' };
    explains(&settings, &text, "has been altered");
    server.admin("keys", &[]).success();
}
