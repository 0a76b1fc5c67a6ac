//! What lies on disk: modes, damage, and stored formats.

use std::fs;

use oprf_core::ServerKey;
use oprf_server::service::{Error, Setup};

use super::harness::{Server, block_on};
use super::{TRUST, fixture};
use crate::support::dmoprf;

#[cfg(unix)]
#[test]
fn secrets_are_private_under_a_loose_umask() {
    use std::os::unix::fs::PermissionsExt;

    let mut server = Server::empty();
    let loosely = |args: &[&str]| {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", r#"umask 022; exec "$0" "$@""#, env!("CARGO_BIN_EXE_dmoprf")]);
        shell.args(args).output().unwrap().status.code()
    };
    let dir = server.dir.clone();
    let client = server.new_path();
    let backup = server.new_path();
    assert_eq!(loosely(&["server", "init", "--dir", &dir]), Some(0));
    assert_eq!(loosely(&["server", "backup", "--dir", &dir, &backup]), Some(0));
    server.run(&[]);
    // A client saves its keys before it calls, so a refused invitation is enough.
    let token = server.invite("shop");
    server.admin("revoke", &["--tenant", "shop"]).success();
    let init = ["client", "init", "--dir", &client, "--server", &server.url, "--invite", &token];
    assert_eq!(loosely(&init), Some(4));

    let mode = |path: &str| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!([&dir, &client, &backup].map(|path| mode(path)), [0o700, 0o700, 0o600]);
    let files = [&dir, &client].into_iter().flat_map(|dir| fs::read_dir(dir).unwrap());
    let modes: Vec<_> = files.map(|file| mode(file.unwrap().path().to_str().unwrap())).collect();
    assert_eq!(modes, [0o600; 5], "settings, store, its two journals, and the client");
}

#[test]
fn init_overwrites_nothing_and_run_invents_nothing() {
    let server = Server::empty();
    server.admin("run", &[]).fails(2, "holds no server");
    let seed = server.new_path();
    fs::write(&seed, "ab".repeat(31)).unwrap();
    server.admin("init", &["--seed-file", &seed]).fails(2, "64 hex digits");
    server.admin("init", &["--database", "mysql://user:hunter2@db"]).fails(2, "postgres://");
    assert!(!fs::exists(&server.dir).unwrap());

    server.admin("init", &["--disposable"]).success();
    let output = server.plain("shop", "alice", "pw");
    server.admin("init", &[]).fails(2, "already holds a server");
    assert_eq!(server.plain("shop", "alice", "pw"), output);
    Server::empty().admin("join", &["--from", &server.dir]).fails(2, "PostgreSQL");
    server.admin("run", &["--cache-mb", "100"]).fails(2, "at least 253 MB");
    server.admin("run", &["--listen", "7878"]).fails(2, "HOST:PORT");
    server.admin("run", &["--rate", "30"]).fails(2, "30/h");

    let store = format!("{}/store.sqlite", server.dir);
    let remove_store = || {
        for suffix in ["", "-wal", "-shm"] {
            let _ = fs::remove_file(format!("{store}{suffix}"));
        }
    };
    remove_store();
    server.admin("run", &[]).fails(4, "is missing");
    server.admin("init", &[]).fails(2, "already holds a server");
    fs::write(&store, "").unwrap();
    server.admin("run", &[]).fails(4, "holds no server");
    remove_store();
    fs::write(&store, fs::read(fixture("v1/store.sqlite")).unwrap()).unwrap();
    server.admin("run", &[]).fails(4, "belongs to another server");
}

#[test]
fn the_library_says_what_is_wrong_and_the_command_adds_what_to_run() {
    let server = Server::empty();
    let setup = Setup::new(&server.dir);
    let error = block_on(setup.open()).unwrap_err();
    assert!(matches!(error, Error::NoServer { .. }), "{error:?}");
    server.admin("keys", &[]).fails(2, &format!("{error}: make one with `dmoprf server init`"));

    let key = ServerKey::new_from_seed(&[7; 32]);
    let folder = block_on(setup.disposable().create_with_key(&key)).unwrap();
    let error = block_on(folder.retire(1)).unwrap_err();
    let id = key.id(&"shop".parse().unwrap()).to_string();
    assert!(server.admin("keys", &["--tenant", "shop"]).success().contains(&id));
    assert_eq!(error.to_string(), "key 1 is the active one");
    server.admin("retire", &["1"]).fails(2, &format!("{error}: run `dmoprf server rotate`"));
}

#[test]
fn damaged_and_newer_files_say_so_and_quote_no_secret() {
    let dir = tempfile::tempdir().unwrap();
    for role in ["server", "client"] {
        let name = format!("{role}.json");
        let text = fs::read_to_string(fixture(&format!("v1/{name}"))).unwrap();
        let secret = text.split('"').rfind(|word| word.len() == 64).unwrap();
        for (contents, cause) in [
            (text.replace(r#""version": 1"#, r#""version": 9"#), "newer version"),
            (text.replace(r#""version": 1"#, &format!(r#""version": "{secret}""#)), "damaged"),
            (text.replace(secret, &secret[2..]), "damaged"),
            (text[..text.len() / 2].into(), "damaged"),
            (format!("{text}x"), "damaged"),
        ] {
            fs::write(dir.path().join(&name), contents).unwrap();
            let run = dmoprf(&[role, "keys", "--dir", dir.path().to_str().unwrap()], "");
            run.fails(2, cause);
            assert!(!run.stderr.contains(&secret[2..]));
        }
    }
}

/// Never regenerate these fixtures: they stand for what users have stored. Their seed is the bytes
/// 0 to 31, and their client has evaluated the tag "alice" once and must send its key again.
#[test]
fn files_of_version_1_still_open() {
    let seed = std::array::from_fn(|i| i as u8);
    let prf = oprf_server::OprfServer::new_from_seed(&seed);
    let expected = hex::encode(prf.evaluate(b"\0\x04shop\0\x03bob", b"pw").unwrap()) + "\n";
    let copy = |name: &str, dir: &str| {
        fs::create_dir_all(dir).unwrap();
        fs::write(format!("{dir}/{name}"), fs::read(fixture(&format!("v1/{name}"))).unwrap())
            .unwrap();
    };
    let restored = Server::init(&["--restore", &fixture("v1/backup.txt")]);
    assert_eq!(restored.plain("shop", "bob", "pw"), expected);

    let mut server = Server::empty();
    let client = server.new_client();
    copy("server.json", &server.dir);
    copy("store.sqlite", &server.dir);
    copy("client.json", &client.dir);
    server.run(&[TRUST, "--lifetime-cap", "1"]);
    client.run(&server, &["client", "init"], "").success();
    assert_eq!(client.eval(&server, "bob", "pw").success(), expected);
    client.eval(&server, "alice", "pw").fails(4, "lifetime cap");
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(dmoprf(&["completions", shell], "").success().contains("trust-clients"));
    }
}
