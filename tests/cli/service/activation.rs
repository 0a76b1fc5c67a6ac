//! No key serves until a backup holds it.

use std::fs;

use super::harness::Server;
use super::postgres::Database;
use super::raw::{RawClient, STATUS};
use super::stores::{Store, listed, on_each_store, states};
use crate::support::{Run, dmoprf};

const CHEAP: [&str; 4] = ["--memory", "64", "--passes", "1"];

fn invite(server: &Server) -> Run {
    server.admin("invite", &["--tenant", "shop"])
}

fn piped_backup(server: &Server) -> String {
    server.admin("backup", &["-"]).success()
}

fn check(server: &Server, backup: &str) -> Run {
    dmoprf(&["server", "backup", "--dir", &server.dir, "--check", "-"], backup)
}

fn eval(server: &Server, id: &str) -> Run {
    server.admin("eval", &["--tenant", "shop", "--tag", "alice", "--key-id", id])
}

fn id_of(server: &Server, at: usize) -> String {
    listed(server, "keys")[at]["ids"]["shop"].as_str().unwrap().into()
}

on_each_store!(lasting: a_login_after_a_rotation_makes_no_record_that_the_last_backup_cannot_verify);
fn a_login_after_a_rotation_makes_no_record_that_the_last_backup_cannot_verify(
    mut server: Server,
    _store: Store,
) {
    server.run(&[]);
    invite(&server).fails(2, "run `dmoprf server backup FILE`");
    server.admin("eval", &["--tenant", "shop", "--tag", "alice"]).fails(2, "key 1 is pending");
    server.back_up();
    let client = server.enrol("shop");
    let last_backup = server.back_up();
    let password = |server: &Server, words: &[&str]| {
        client.run(server, &[&["password"], words, &CHEAP].concat(), "pw").success()
    };
    let record = password(&server, &["hash"]);

    for _ in 0..2 {
        server.admin("rotate", &[]).succeeds_saying("Key 2 is pending");
    }
    assert_eq!(states(&server, "keys"), ["active", "pending"]);
    assert_eq!(password(&server, &["verify", record.trim_end()]), "", "no replacement");
    let newer = password(&server, &["hash"]);
    let mut restored = Server::lasting(&["--restore", &last_backup]);
    restored.run(&[]);
    password(&restored, &["verify", newer.trim_end()]);
    invite(&restored).success();

    server.admin("backup", &[&server.new_path()]).succeeds_saying("Key 2 is now active");
    assert!(password(&server, &["verify", record.trim_end()]).contains(&id_of(&server, 1)));
}

on_each_store!(lasting: a_pending_key_is_announced_but_neither_evaluated_nor_retired);
fn a_pending_key_is_announced_but_neither_evaluated_nor_retired(mut server: Server, _store: Store) {
    server.back_up();
    server.run(&[]);
    let client = RawClient::linear(&server, "shop");
    let ring = || client.call(&server, STATUS, b"").json()["keys"].clone();
    server.admin("rotate", &[]).success();
    server.back_up();
    server.admin("rotate", &[]).success();

    let pending = id_of(&server, 2);
    assert_eq!(ring()["pending"], true);
    assert!(!ring().to_string().contains(&pending));
    let early = RawClient { key_id: hex::decode(&pending).unwrap(), ..client.clone() };
    early.evaluate(&server, &["alice"]).refuses(404, "unknown_key");
    eval(&server, &pending).fails(2, "key 3 is pending");
    server.admin("retire", &["3", "--force"]).fails(2, "key 3 is pending");
    server.admin("retire", &["2", "--force"]).fails(2, "is the active one");
    server.admin("destroy", &["3", "--yes", "--force"]).fails(2, "not retired");
    server.admin("retire", &["--undo", "3"]).fails(2, "key 3 is pending");
    server.admin("retire", &["--undo", "2"]).success();
    server.admin("retire", &["1"]).success();
    server.admin("destroy", &["1", "--yes"]).success();
    invite(&server).success();
    assert_eq!(states(&server, "keys"), ["destroyed", "active", "pending"]);

    server.back_up();
    assert_eq!(states(&server, "keys"), ["destroyed", "verify-only", "active"]);
    assert!(ring()["pending"].is_null());
    assert_eq!(early.login(&server, "alice").1, server.plain("shop", "alice", "input"));
}

on_each_store!(lasting: a_pipe_counts_only_for_the_keys_that_are_read_back);
fn a_pipe_counts_only_for_the_keys_that_are_read_back(server: Server, _store: Store) {
    let first = piped_backup(&server);
    #[cfg(unix)]
    {
        server.admin("backup", &["/dev/null"]).succeeds_saying("--check");
        assert!(server.admin("backup", &["/dev/stdout"]).success().contains("sha256"));
    }
    check(&server, "").fails(2, "is empty");
    check(&server, &first[..first.len() - 9]).fails(2, "cut short");
    check(&server, &piped_backup(&Server::init(&[]))).fails(2, "is of another server");
    let alone = dmoprf(&["server", "backup", "--check", "-"], &first).success();
    assert!(alone.ends_with("keys: 1\nclients: 0\nlifetime counts: 0\n"), "{alone}");
    assert_eq!(states(&server, "keys"), ["pending"]);
    assert_eq!(listed(&server, "keys")[0]["backup_due"], true);

    assert_eq!(check(&server, &first).success(), alone);
    assert_eq!(listed(&server, "keys")[0]["backup_due"], false);

    // A rotation comes between a backup and its check. A copy of the server has its own key 2.
    server.admin("rotate", &[]).success();
    check(&server, &first).succeeds_saying("key 2 is newer than this backup");
    let file = server.new_path();
    fs::write(&file, &first).unwrap();
    let copy = Server::lasting(&["--restore", &file]);
    copy.admin("rotate", &[]).success();
    let of_the_copy = piped_backup(&copy);
    check(&server, &of_the_copy).fails(2, "Key 2 is pending");
    check(&Server::lasting(&["--restore", &file]), &of_the_copy)
        .fails(2, "key 2 that the server has lost");
    assert_eq!(states(&server, "keys"), ["active", "pending"]);

    fs::write(&file, piped_backup(&server)).unwrap();
    let restored = Server::lasting(&["--restore", &file]);
    assert_eq!(states(&restored, "keys"), ["verify-only", "active"]);
    server.admin("backup", &["--check", &file]).succeeds_saying("Key 2 is now active");
    assert_eq!(restored.plain("shop", "alice", "pw"), server.plain("shop", "alice", "pw"));
    check(&server, &first).fails(2, "lacks key 2");
    check(&server, &of_the_copy).fails(2, "do not restore it");
}

on_each_store!(lasting: a_rekeyed_server_invites_nobody_until_a_backup_has_its_new_secret);
fn a_rekeyed_server_invites_nobody_until_a_backup_has_its_new_secret(
    server: Server,
    _store: Store,
) {
    server.back_up();
    server.admin("rotate", &[]).success();
    let before = piped_backup(&server);
    server.admin("rekey", &[]).succeeds_saying("key 3 is pending");
    check(&server, &before).fails(2, "from before a rekey");
    let after = piped_backup(&server);
    assert_eq!(states(&server, "keys"), ["verify-only", "verify-only", "pending"]);
    invite(&server).fails(2, "key 3 is pending");
    check(&server, &after).succeeds_saying("Key 3 is now active");
    invite(&server).success();
}

on_each_store!(lasting: a_writer_activates_no_key_and_makes_no_old_one_active_again);
fn a_writer_activates_no_key_and_makes_no_old_one_active_again(server: Server, store: Store) {
    server.back_up();
    server.admin("rotate", &[]).success();
    store.write(&server, "UPDATE prf_keys SET backed_up = 1, retired = 1");
    assert_eq!(states(&server, "keys"), ["active", "pending"]);
    let restored = Server::lasting(&["--restore", &server.back_up()]);
    for server in [&server, &restored] {
        assert_eq!(states(server, "keys"), ["verify-only", "active"]);
    }
    store.write(&server, "UPDATE prf_keys SET backed_up = 0");
    assert_eq!(states(&server, "keys"), ["verify-only", "active"]);

    server.admin("rotate", &[]).success();
    store.write(&server, "DELETE FROM prf_keys WHERE number = 2");
    invite(&server).fails(2, "key 3 is pending");
    store.write(&server, "DELETE FROM prf_keys WHERE number = 3");
    invite(&server).fails(4, "PRF key 1 as active");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn backups_that_race_rotations_on_replicas_activate_only_keys_that_they_hold() {
    let database = Database::create();
    let server = Server::lasting(&["--database", &database.url()]);
    let replica = Server::empty();
    replica.admin("join", &["--from", &server.dir]).success();
    invite(&replica).fails(2, "pending");
    for _ in 0..8 {
        let backup = std::thread::scope(|scope| {
            scope.spawn(|| replica.admin("rotate", &[]).success());
            server.back_up()
        });
        let restored = Server::lasting(&["--restore", &backup]);
        assert_eq!(replica.active_key("shop"), restored.active_key("shop"));
    }
}

#[test]
fn a_key_that_served_without_a_backup_keeps_serving() {
    let mut server = Server::init(&[]);
    server.admin("rotate", &[]).success();
    let mut settings = super::stores::settings(&server);
    settings.as_object_mut().unwrap().remove("disposable").unwrap();
    super::stores::save_settings(&server, &settings);
    super::stores::undo_upgrade(&server, &Store(None));

    server.run(&[]);
    RawClient::linear(&server, "shop").login(&server, "alice");
    assert_eq!(states(&server, "keys"), ["verify-only", "active"]);
    assert!(listed(&server, "keys").iter().all(|key| key["backup_due"] == true));
}
