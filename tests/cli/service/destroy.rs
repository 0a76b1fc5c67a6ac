//! Erasing a retired key.

use super::harness::Server;
use super::raw::{RawClient, STATUS};
use super::stores::{Store, listed, on_each_store, states, undo_upgrade};

const LONG_AGO: &str = "UPDATE prf_keys SET used_at = used_at - 2592000001 WHERE used_at > 0";

#[test]
fn only_a_retired_key_that_nobody_asks_for_is_erased_and_only_once_confirmed() {
    on_each_store(|mut server, store| {
        server.run(&[]);
        let client = RawClient::linear(&server, "shop");
        let id = hex::encode(&client.key_id);
        client.login(&server, "alice");
        let destroy = |options: &[&str]| server.admin("destroy", &[&[&*id], options].concat());
        destroy(&["--yes", "--force"]).fails(2, "not retired");
        server.admin("rotate", &[]).success();
        destroy(&["--yes", "--force"]).fails(2, "not retired");
        server.admin("retire", &["1"]).success();
        destroy(&["--yes"]).fails(2, "was used or asked for");
        destroy(&["--force"]).fails(2, "Confirm with --yes");

        // A refused login shows that a record still needs it.
        store.write(&server, LONG_AGO);
        client.evaluate(&server, &["alice"]).refuses(410, "retired_key");
        destroy(&["--yes"]).fails(2, "was used or asked for");

        store.write(&server, LONG_AGO);
        let sealed = store.sealed_seed(&server, 1);
        assert!(store.has_on_disk(&server, &sealed));
        for _ in 0..2 {
            destroy(&["--yes"]).fails(0, "Key 1 is destroyed");
        }
        assert!(!store.has_on_disk(&server, &sealed));
        server.admin("retire", &["--undo", "1"]).fails(2, "destroyed");
        server.admin("retire", &["1"]).success();
        client.evaluate(&server, &["alice"]).refuses(410, "retired_key");
        assert_eq!(client.call(&server, STATUS, b"").json()["keys"]["retired"][0], id);

        let backup = server.new_path();
        server.admin("backup", &[&backup]).success();
        assert!(!std::fs::read_to_string(&backup).unwrap().contains(&hex::encode(sealed)));
        let restored = Server::init(&["--restore", &backup]);
        restored.admin("rekey", &[]).success();
        assert_eq!(states(&restored, "keys"), ["destroyed", "verify-only", "active"]);
        assert_eq!(listed(&restored, "keys")[0]["ids"]["shop"], id);
    });
}

#[test]
fn work_beside_the_key_is_a_use_and_an_upgrade_or_restoration_may_hide_one() {
    let (used, unused) = (Server::init(&[]), Server::init(&[]));
    used.plain("shop", "alice", "input");
    for server in [&used, &unused] {
        server.admin("rotate", &[]).success();
        server.admin("retire", &["1"]).success();
    }
    let backup = unused.new_path();
    unused.admin("backup", &[&backup]).success();
    unused.admin("destroy", &["1", "--yes"]).success();
    Server::init(&["--restore", &backup])
        .admin("destroy", &["1", "--yes"])
        .fails(2, "may have been used");

    used.admin("destroy", &["1", "--yes"]).fails(2, "was used");
    undo_upgrade(&used, &Store(None));
    used.admin("destroy", &["1", "--yes"]).fails(2, "may have been used");
    used.admin("destroy", &["1", "--yes", "--force"]).success();
}
