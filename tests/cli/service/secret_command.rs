//! A root secret that a program prints.

use std::fs;

use super::harness::Server;
use super::postgres::Database;
use super::raw::RawClient;
use super::stores::{settings, states};
use crate::support::dmoprf;

const OPTION: &str = "--root-secret-command";

/// A command that prints 64 times `digit`, and first takes whatever standard input it is given.
fn printing(digit: char) -> String {
    format!("cat > /dev/null; printf %064d 0 | tr 0 {digit}")
}

fn assert_not_in_folder(server: &Server, digit: char) {
    let secret = digit.to_string().repeat(64);
    for file in fs::read_dir(&server.dir).unwrap() {
        let bytes = fs::read(file.unwrap().path()).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(&secret));
    }
}

#[test]
fn every_command_runs_it_and_the_folder_never_has_the_secret() {
    let mut server = Server::empty();
    server
        .admin("init", &[OPTION, "od -An -tx1 -N32 /dev/urandom"])
        .fails(2, "another secret each");
    server.admin("init", &[OPTION, "echo the vault is sealed >&2; exit 1"]).fails(4, "is sealed");
    server.admin("init", &[OPTION, &printing('a')]).success();
    let backup = fs::read(server.back_up()).unwrap();
    server.run(&[]);
    let output = RawClient::linear(&server, "shop").login(&server, "alice").1;
    assert_eq!(server.plain("shop", "alice", "input"), output);
    server.admin("keys", &[OPTION, &printing('b')]).fails(4, "belongs to another server");
    assert_not_in_folder(&server, 'a');

    let restored = Server::empty();
    let restore = |digit| {
        let words = ["server", "init", "--dir", &restored.dir, "--restore", "-"];
        dmoprf(&[&words[..], &[OPTION, &printing(digit)]].concat(), &backup)
    };
    restore('b').fails(2, "another root secret");
    restore('a').success();
    assert_eq!(restored.plain("shop", "alice", "input"), output);
    assert_not_in_folder(&restored, 'a');
    restored.admin("rekey", &[]).fails(2, "--new-root-secret-command");
}

#[test]
fn a_rekey_moves_the_secret_to_a_command_even_if_the_folder_missed_its_end() {
    let server = Server::init(&[]);
    let key = server.active_key("shop");
    let rekey = |digit| server.admin("rekey", &["--new-root-secret-command", &printing(digit)]);
    let before = settings(&server);
    rekey('a').success();
    super::stores::save_settings(&server, &before);
    rekey('a').succeeds_saying("key 2 is active");
    assert!(settings(&server)["secret"].is_null());

    rekey('b').success();
    rekey('a').fails(2, "has had that root secret");
    assert_eq!(states(&server, "keys"), ["verify-only", "verify-only", "active"]);
    assert!(server.admin("keys", &["--tenant", "shop"]).success().contains(&key));
    for digit in ['a', 'b'] {
        assert_not_in_folder(&server, digit);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn replicas_join_with_it_and_take_a_new_one_after_a_rekey() {
    let database = Database::create();
    let url = database.url();
    let [old, new] = ['a', 'b'].map(printing);
    let server = Server::lasting(&["--database", &url, OPTION, &old]);
    let backup = server.back_up();
    let [from_folder, from_backup, container] = [(); 3].map(|()| Server::empty());
    from_folder.admin("join", &["--from", &server.dir]).success();
    let join = |backup: &str, command: &str| {
        from_backup.admin("join", &["--from", backup, "--database", &url, OPTION, command])
    };
    join(&backup, &new).fails(2, "another root secret");
    join(&backup, &old).success();
    container.admin("init", &["--if-absent", "--database", &url, OPTION, &old]).success();
    for replica in [&from_folder, &from_backup, &container] {
        assert_eq!(replica.active_key("shop"), server.active_key("shop"));
        assert_not_in_folder(replica, 'a');
    }

    server.admin("rekey", &["--new-root-secret-command", &new]).success();
    from_backup.admin("keys", &[]).fails(4, "has been rekeyed");
    join(&server.back_up(), &new).success();
    assert_eq!(from_backup.active_key("shop"), server.active_key("shop"));
    assert_not_in_folder(&from_backup, 'b');
}
