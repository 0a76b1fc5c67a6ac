//! Erasing a retired key.

use super::harness::{Server, wait_until};
use super::postgres::{Database, execute};
use super::raw::{RawClient, STATUS};
use super::stores::{Store, listed, on_each_store, states, undo_upgrade};

const LONG_AGO: &str = "UPDATE prf_keys SET used_at = used_at - 2592000001 WHERE used_at > 0";

on_each_store!(only_a_retired_key_that_nobody_asks_for_is_erased_and_only_once_confirmed);
fn only_a_retired_key_that_nobody_asks_for_is_erased_and_only_once_confirmed(
    mut server: Server,
    store: Store,
) {
    server.run(&[]);
    let client = RawClient::linear(&server, "shop");
    let id = hex::encode(&client.key_id);
    client.login(&server, "alice");
    let destroy = |options: &[&str]| server.admin("destroy", &[&[&*id], options].concat());
    destroy(&["--yes", "--force"]).fails(2, "not retired");
    server.admin("rotate", &[]).success();
    destroy(&["--yes", "--force"]).fails(2, "not retired");
    server.admin("retire", &["1", "--force"]).success();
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
        destroy(&["--yes"]).succeeds_saying("Key 1 is destroyed");
    }
    assert!(!store.has_on_disk(&server, &sealed));
    server.admin("retire", &["--undo", "1"]).fails(2, "destroyed");
    server.admin("retire", &["1", "--force"]).success();
    client.evaluate(&server, &["alice"]).refuses(410, "retired_key");
    assert_eq!(client.call(&server, STATUS, b"").json()["keys"]["retired"][0], id);

    let backup = server.new_path();
    server.admin("backup", &[&backup]).success();
    assert!(!std::fs::read_to_string(&backup).unwrap().contains(&hex::encode(sealed)));
    let restored = Server::init(&["--restore", &backup]);
    restored.admin("rekey", &[]).success();
    assert_eq!(states(&restored, "keys"), ["destroyed", "verify-only", "active"]);
    assert_eq!(listed(&restored, "keys")[0]["ids"]["shop"], id);
}

on_each_store!(a_key_is_retired_only_a_day_after_its_last_evaluation_or_by_force);
fn a_key_is_retired_only_a_day_after_its_last_evaluation_or_by_force(
    mut server: Server,
    store: Store,
) {
    server.run(&[]);
    let client = RawClient::linear(&server, "shop");
    let pass_hours = |hours: u32| {
        let earlier = format!("used_at = used_at - {hours} * 3600000 WHERE used_at > 0");
        store.write(&server, &format!("UPDATE prf_keys SET {earlier}"));
    };
    server.admin("rotate", &[]).success();
    client.login(&server, "alice");
    server.admin("retire", &["1"]).fails(2, "let a day pass from then, or give --force");
    client.login(&server, "alice");
    server.admin("retire", &["1", "--force"]).success();
    client.evaluate(&server, &["alice"]).refuses(410, "retired_key");
    server.admin("retire", &["1"]).succeeds_saying("is retired");

    server.admin("retire", &["--undo", "1"]).success();
    pass_hours(23);
    server.admin("retire", &["1"]).fails(2, "was used");
    pass_hours(2);
    let restored = Server::init(&["--restore", &server.back_up()]);
    restored.admin("retire", &["1"]).fails(2, "may have been used");
    server.admin("retire", &["1"]).success();
}

#[test]
fn work_beside_the_key_is_a_use_and_an_upgrade_or_restoration_may_hide_one() {
    let used = Server::init(&[]);
    let unused = Server::init(&[]);
    used.plain("shop", "alice", "input");
    for server in [&used, &unused] {
        server.admin("rotate", &[]).success();
        server.admin("retire", &["1", "--force"]).success();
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

#[test]
#[ignore = "needs PostgreSQL"]
fn an_erasure_waits_for_older_snapshots_and_says_when_the_role_cannot_do_it() {
    let database = Database::create();
    let url = database.url();
    let role = format!("{}_user", database.name);
    let owner = Server::init(&["--database", &url]);
    let store = Store(Some(database));
    let rights = "SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public";
    store.write(&owner, &format!("CREATE ROLE {role} LOGIN; GRANT {rights} TO {role}"));
    let limited = Server::empty();
    let as_role = format!("{url}?user={role}");
    limited.admin("join", &["--from", &owner.dir, "--database", &as_role]).success();
    limited.admin("rekey", &[]).succeeds_saying("does not own the tables");
    owner.admin("join", &["--from", &limited.dir]).success();
    limited.admin("retire", &["1", "--force"]).success();

    let sealed = store.sealed_seed(&owner, 1);
    let sleepers = "SELECT COUNT(*) FROM pg_stat_activity
                    WHERE wait_event = 'PgSleep' AND datname = current_database()";
    std::thread::scope(|scope| {
        scope.spawn(|| execute(&url, "SELECT pg_sleep(3)"));
        wait_until(|| store.number(&owner, sleepers) > 0);
        owner.admin("destroy", &["1", "--yes"]).success();
    });
    assert!(!store.has_on_disk(&owner, &sealed));
    limited.admin("destroy", &["1", "--yes"]).fails(4, "key 1 is destroyed, but");
}
