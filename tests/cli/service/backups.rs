//! Backups through pipes, and what an interruption or a terminal gets of them.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use super::harness::Server;
use super::postgres::Database;
use crate::support::{command, dmoprf, finish};

#[test]
fn a_backup_goes_through_a_pipe_and_one_that_is_cut_restores_nothing() {
    let server = Server::init(&[]);
    let scratch = tempfile::tempdir().unwrap();
    let mut to_pipe = command(&["server", "backup", "--dir", &server.dir, "-"]);
    to_pipe.current_dir(&scratch);
    let backup = finish(to_pipe, "").success();
    assert_eq!(fs::read_dir(&scratch).unwrap().count(), 0);
    assert!(server.admin("keys", &[]).success().contains("due"));

    let restored = Server::empty();
    let restore =
        |bytes: &[u8]| dmoprf(&["server", "init", "--dir", &restored.dir, "--restore", "-"], bytes);
    restore(b"").fails(2, "the backup is empty");
    restore(backup.lines().next().unwrap().as_bytes()).fails(2, "cut short");
    restore(b"\x8c\x0d\x04\x09\x03").fails(2, "decrypt");
    restore(backup.as_bytes()).success();
    assert_eq!(restored.plain("shop", "alice", "pw"), server.plain("shop", "alice", "pw"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_restoration_outlasts_a_pause_in_its_pipe() {
    let lost = Server::init(&[]);
    let backup = lost.admin("backup", &["-"]).success();
    let (first_line, rest) = backup.split_at(backup.find('\n').unwrap() + 1);
    let database = Database::create();
    let server = Server::empty();
    let mut restore = command(&["server", "init", "--dir", &server.dir, "--restore", "-"]);
    let restore = restore.args(["--database", &database.url()]).stderr(Stdio::null());
    let mut restore = restore.stdin(Stdio::piped()).spawn().unwrap();
    let mut pipe = restore.stdin.take().unwrap();
    pipe.write_all(first_line.as_bytes()).unwrap();
    // Longer than the database lets a transaction of ours stay idle.
    std::thread::sleep(std::time::Duration::from_secs(12));
    pipe.write_all(rest.as_bytes()).unwrap();
    drop(pipe);
    assert!(restore.wait().unwrap().success());
    assert_eq!(server.plain("shop", "alice", "pw"), lost.plain("shop", "alice", "pw"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_backup_that_is_killed_or_finds_no_room_leaves_nothing_and_is_still_due() {
    let server = Server::init(&[]);
    let scratch = tempfile::tempdir().unwrap();
    let sql =
        "WITH RECURSIVE tags (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM tags WHERE n < 20000)
               INSERT INTO lifetime_counts (counter, key_number, inputs)
               SELECT randomblob(32), 1, 1 FROM tags";
    super::sqlite::store(&server).execute(sql, []).unwrap();
    let shell = |script: &str| {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", script, env!("CARGO_BIN_EXE_dmoprf"), &server.dir]).current_dir(&scratch);
        finish(shell, "")
    };
    // The system kills a process whose file passes this size, well after the first line.
    let killed = shell(r#"ulimit -c 0; ulimit -f 1000; exec "$0" server backup --dir "$1" backup"#);
    assert_eq!(killed.status, None, "{killed:?}");
    assert_eq!(fs::read_dir(&scratch).unwrap().count(), 0);
    shell(r#"exec "$0" server backup --dir "$1" - > /dev/full"#)
        .fails(4, "cannot write the backup");
    assert!(server.admin("keys", &[]).success().contains("due"));
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs script"]
fn a_terminal_gets_no_backup_and_is_asked_before_what_cannot_be_undone() {
    let script = super::harness::needed_program("script");
    let server = Server::init(&[]);
    let on_terminal = |words: &str, typed: &str| {
        let line = format!(r#"exec "$PROGRAM" server {words} --dir "$FOLDER""#);
        let mut terminal = std::process::Command::new(&script);
        terminal
            .args(["--quiet", "--return", "--command", &line, "/dev/null"])
            .env("SHELL", "/bin/sh");
        terminal.env("PROGRAM", env!("CARGO_BIN_EXE_dmoprf")).env("FOLDER", &server.dir);
        let run = finish(terminal, typed);
        (run.status.unwrap(), run.stdout)
    };
    for words in
        ["backup -", "backup --output -", "backup /dev/tty", "backup --check -", "join --from -"]
    {
        let (status, shown) = on_terminal(words, "");
        assert!(status == 2 && shown.contains("terminal") && !shown.contains('{'), "{shown}");
    }
    assert_eq!([on_terminal("rekey", "y\n").0, on_terminal("rekey", "rekey\n").0], [2, 0]);
    server.admin("retire", &["1"]).success();
    assert_eq!([on_terminal("destroy 1", "2\n").0, on_terminal("destroy 1", "1\n").0], [2, 0]);
    assert_eq!(super::stores::states(&server, "keys"), ["destroyed", "active"]);
}
