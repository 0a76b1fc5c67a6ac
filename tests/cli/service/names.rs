//! Clients' names and times of last use, and the lists that show them.

use serde_json::{Value, json};

use super::harness::Server;
use super::raw::{RawClient, STATUS};
use super::stores::{Store, listed, on_each_store, states};

#[test]
fn a_name_stands_for_the_one_served_client_that_has_it() {
    let server = Server::start(&[]);
    let name = "Wéb 1 \"a\\b\" '; --";
    let enrol = || {
        let token = server.admin("invite", &["--tenant", "shop", "--name", name]).success();
        hex::encode(RawClient::invited(&server, token.trim_end()).id())
    };
    let first = enrol();
    assert!(server.admin("clients", &[]).success().ends_with(&format!("{name}\n")));
    server.admin("rate", &[&name.to_uppercase(), "5/h"]).success();
    let client = &listed(&server, "clients")[0];
    let fields = ["id", "name", "tenant", "suite", "rate"].map(|field| client[field].clone());
    assert_eq!(Value::from(fields), json!([first, name, "shop", "linear", "5/h"]));

    let second = enrol();
    server.admin("revoke", &[name]).fails(2, "no single client");
    server.admin("revoke", &[&first[..8]]).success();
    server.admin("rename", &[name, " web-2 "]).succeeds_saying(&second);
    let backup = server.new_path();
    server.admin("backup", &[&backup]).success();
    assert_eq!(
        listed(&Server::init(&["--restore", &backup]), "clients"),
        listed(&server, "clients")
    );
    server.admin("revoke", &["web-2"]).success();
    assert_eq!(states(&server, "clients"), ["revoked"; 2]);

    for bad in ["", "a\nb", "\x1b[2J", "a\u{202e}b", &"x".repeat(65)] {
        server.admin("invite", &["--tenant", "shop", "--name", bad]).fails(2, "1 to 64 letters");
    }
}

on_each_store!(a_use_is_noted_at_most_once_a_minute_and_only_for_whoever_made_it);
fn a_use_is_noted_at_most_once_a_minute_and_only_for_whoever_made_it(
    mut server: Server,
    store: Store,
) {
    server.run(&[]);
    let [client, _] = [(); 2].map(|()| RawClient::linear(&server, "shop"));
    let count = |table, test| {
        store.number(&server, &format!("SELECT COUNT(*) FROM {table} WHERE used_at {test}"))
    };
    assert_eq!(listed(&server, "keys")[0]["last_used"], Value::Null);
    store.write(&server, "UPDATE clients SET used_at = 1000");
    client.call(&server, STATUS, b"").succeeds();
    assert_eq!([count("clients", "> 1000"), count("prf_keys", "> 0")], [1, 0]);
    assert!(listed(&server, "clients").iter().any(|c| c["last_used"] == "1970-01-01T00:00:01Z"));

    client.login(&server, "alice");
    assert!(listed(&server, "keys")[0]["last_used"].is_string());
    // Ahead, so that the minute lasts as long as any test does.
    store.write(&server, "UPDATE prf_keys SET used_at = used_at + 59000");
    let noted = store.number(&server, "SELECT used_at FROM prf_keys");
    client.login(&server, "alice");
    assert_eq!(store.number(&server, "SELECT used_at FROM prf_keys"), noted);
}
