//! `init`, a restoration and `join` work again after a kill or a full disk.

use std::fs;
use std::process::Command;

use super::harness::{Server, needed_program};
use super::postgres::Database;
use super::stores::{save_settings, settings, states};
use crate::support::{dmoprf, finish};

const PROGRAM: &str = env!("CARGO_BIN_EXE_dmoprf");

/// Kills `dmoprf server WORDS` at a thread's `nth` use of `call`. False if it had fewer.
fn is_killed_at(call: &str, nth: u32, server: &Server, words: &[&str]) -> bool {
    let mut strace = Command::new(needed_program("strace"));
    strace.args(["-f", "-o", "/dev/null", "-e", &format!("trace={call}")]);
    strace.args(["-e", &format!("inject={call}:signal=KILL:when={nth}")]);
    strace.args([PROGRAM, "server"]).args(words).args(["--dir", &server.dir]);
    let run = finish(strace, "");
    assert!(matches!(run.status, None | Some(0)), "{run:?}");
    run.status.is_none()
}

/// The same command succeeds, unless the first had finished and every command sees its server.
fn repeat(server: &Server, words: &[&str]) {
    let keys = server.admin("keys", &[]);
    let again = server.admin(words[0], &words[1..]);
    if keys.status == Some(0) {
        again.fails(2, "already holds a server");
    } else {
        keys.fails(2, "holds no server");
        again.success();
    }
}

/// Calls `attempt` for each use of each of `calls`, until it says that it was not killed.
fn at_every_step(calls: &[&str], attempt: impl Fn(&str, u32) -> bool) {
    let kills = calls.iter().map(|call| (1..).take_while(|&nth| attempt(call, nth)).count());
    assert!(kills.sum::<usize>() >= 4, "the steps were missed");
}

const FILE_STEPS: [&str; 4] = ["fsync", "linkat", "/^rename", "/^unlink"];

#[test]
#[ignore = "needs strace"]
fn on_sqlite_a_kill_at_any_step_leaves_the_command_to_be_repeated() {
    let lost = Server::init(&[]);
    let backup = lost.back_up();
    let key = lost.active_key("shop");
    at_every_step(&FILE_STEPS, |call, nth| {
        let [new, restored] = [(); 2].map(|()| Server::empty());
        let restore = ["init", "--restore", &backup];
        let was_killed = is_killed_at(call, nth, &new, &["init"]);
        is_killed_at(call, nth, &restored, &restore);
        repeat(&new, &["init"]);
        repeat(&restored, &restore);
        assert_eq!(states(&new, "keys"), ["pending"]);
        assert_eq!(restored.active_key("shop"), key);
        was_killed
    });
}

#[test]
#[ignore = "needs PostgreSQL and strace"]
fn on_postgres_a_kill_at_any_step_leaves_the_command_to_be_repeated() {
    let lost = Server::init(&[]);
    let backup = lost.back_up();
    let key = lost.active_key("shop");
    at_every_step(&FILE_STEPS[..3], |call, nth| {
        let databases = [(); 2].map(|()| Database::create());
        let [url, other_url] = databases.each_ref().map(Database::url);
        let [new, restored, replica] = [(); 3].map(|()| Server::empty());
        let secret = replica.new_path();
        let steps: [(_, &[&str]); 3] = [
            (&new, &["init", "--database", &other_url]),
            (&restored, &["init", "--restore", &backup, "--database", &url]),
            (&replica, &["join", "--from", &restored.dir, "--root-secret-file", &secret]),
        ];
        let kills = steps.map(|(server, words)| {
            let was_killed = is_killed_at(call, nth, server, words);
            repeat(server, words);
            was_killed
        });
        assert_eq!(states(&new, "keys"), ["pending"]);
        assert_eq!(replica.active_key("shop"), key);
        kills.contains(&true)
    });
}

#[test]
#[ignore = "needs user namespaces"]
fn a_full_disk_leaves_the_command_to_be_repeated() {
    let lost = Server::init(&[]);
    let backup = lost.back_up();
    let disk = lost.new_path();
    fs::create_dir(&disk).unwrap();
    // Each round has more room, until the first attempt needs no second.
    let script = r#"set -e; disk=$1; shift; room=4
        while :; do
            mount -t tmpfs -o "size=${room}k" tmpfs "$disk"
            "$0" server "$@" --dir "$disk/server" && echo "$room" && exit
            mount -o remount,size=9m "$disk"
            "$0" server "$@" --dir "$disk/server"
            "$0" server keys --dir "$disk/server" >&2
            umount "$disk"
            room=$((room * 5 / 4 + 4))
        done"#;
    for words in [&["init"][..], &["init", "--restore", &backup]] {
        let mut shell = Command::new("unshare");
        shell.args(["--map-root-user", "--mount", "sh", "-c", script, PROGRAM, &disk]).args(words);
        let run = finish(shell, "");
        run.succeeds_saying("the disk has room");
        assert!(run.stdout.trim().parse::<u32>().unwrap() > 64);
    }
}

#[test]
fn a_store_with_keys_is_never_overwritten_and_never_passed_off_as_another() {
    let server = Server::init(&[]);
    let key = server.active_key("shop");
    let other = Server::init(&[]).admin("backup", &["-"]).success();
    let whole = settings(&server);
    fs::remove_file(format!("{}/server.json", server.dir)).unwrap();
    server.admin("init", &[]).fails(2, "but not its server.json");

    let mut unfinished = whole.clone();
    unfinished["unfinished"] = "another request".into();
    save_settings(&server, &unfinished);
    let restore = ["server", "init", "--dir", &server.dir, "--restore", "-"];
    dmoprf(&restore, other).fails(2, "already holds a server");
    assert_eq!(settings(&server), whole);
    assert_eq!(server.active_key("shop"), key);
}
