//! Mounted secrets, a start that always runs `init`, and read-only folders.

use std::fs;

use super::harness::Server;
use super::postgres::Database;
use super::raw::RawClient;
use super::stores::{listed, settings};
use crate::support::{command, finish};

#[test]
fn init_if_absent_makes_one_server_and_never_replaces_a_lost_store() {
    let server = Server::init(&["--if-absent"]);
    let output = server.plain("shop", "alice", "pw");
    server.admin("init", &["--if-absent"]).succeeds_saying("is there already");
    assert_eq!(server.plain("shop", "alice", "pw"), output);
    fs::remove_file(format!("{}/store.sqlite", server.dir)).unwrap();
    server.admin("init", &["--if-absent"]).fails(4, "is missing");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn containers_with_empty_folders_and_mounted_secrets_share_one_server() {
    let database = Database::create();
    let mut servers = [(); 3].map(|()| Server::empty());
    let secret = servers[0].new_path();
    let url = servers[0].new_path();
    let init = |server: &Server| {
        let mut init = command(&["server", "init", "--if-absent"]);
        init.env("DMOPRF_DIR", &server.dir).env("DMOPRF_ROOT_SECRET_FILE", &secret);
        init.env("DMOPRF_DATABASE_URL_FILE", &url);
        finish(init, "")
    };
    init(&servers[0]).fails(2, &secret);
    fs::write(&secret, "5e".repeat(32) + "\n").unwrap();
    fs::write(&url, "\n").unwrap();
    init(&servers[0]).fails(2, "is empty");
    fs::write(&url, database.url() + "\r\n").unwrap();
    std::thread::scope(|scope| {
        for server in &servers {
            scope.spawn(|| init(server).success());
        }
    });
    for server in &servers {
        let saved = settings(server).to_string();
        assert!(!saved.contains("5e5e") && !saved.contains("postgres:"), "{saved}");
        assert_eq!(listed(server, "keys").len(), 1);
    }
    let backup = servers[0].back_up();
    servers[1].run(&[]);
    let output = RawClient::linear(&servers[1], "shop").login(&servers[1], "alice").1;
    assert_eq!(servers[2].plain("shop", "alice", "input"), output);

    // A backup gives the file to a machine that lacks it, and overwrites no other.
    let exported = servers[0].new_path();
    let restore = |file: &str| {
        Server::empty().admin("init", &["--restore", &backup, "--root-secret-file", file])
    };
    restore(&exported).success();
    assert_eq!(fs::read(&exported).unwrap(), fs::read(&secret).unwrap());
    fs::write(&secret, "77".repeat(32)).unwrap();
    restore(&secret).fails(2, "another root secret");
    init(&Server::empty()).fails(4, "belongs to another server");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs PostgreSQL, user namespaces"]
fn a_read_only_folder_serves_and_warns_until_the_upgrade_is_recorded() {
    use super::read_only_client::{assert_can_mount, in_namespace};
    use super::stores::{Store, undo_upgrade};

    const WARNING: &str = "cannot record the store's upgrade";
    let database = Database::create();
    let mut server = Server::init(&["--database", &database.url()]);
    assert_can_mount(&server.dir);
    let dir = server.dir.clone();
    let store = Store(Some(database));
    let read_only = || in_namespace(&dir, env!("CARGO_BIN_EXE_dmoprf"));
    let admin = |words: &[&str]| {
        let mut admin = read_only();
        admin.arg("server").args(words).args(["--dir", &dir]);
        finish(admin, "")
    };
    undo_upgrade(&server, &store);
    server.run_as(read_only(), &[]);
    server.logs(WARNING);
    for words in [&["init", "--if-absent"][..], &["rotate"], &["backup", "-"]] {
        admin(words).succeeds_saying(WARNING);
    }
    admin(&["rekey"]).fails(4, "Nothing is changed");

    let client = RawClient::linear(&server, "shop");
    let before = server.log().len();
    assert!(!admin(&["keys"]).stderr.contains(WARNING));
    server.run_as(read_only(), &[]);
    client.login(&server, "alice");
    server.logs("/v1/login");
    assert!(!server.log()[before..].contains(WARNING));
}
