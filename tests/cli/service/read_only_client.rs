//! A client's folder on a read-only mount, as in a container.

use std::process::Command;

use super::harness::{Client, Server};
use super::renewal::{files, twins};
use crate::support::{Run, finish};

/// Root ignores permission bits, but not a mount.
pub(crate) fn in_namespace(dir: &str, program: &str) -> Command {
    let script = r#"mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@""#;
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", script, dir, program]);
    command
}

pub(super) fn assert_can_mount(dir: &str) {
    let mounts = in_namespace(dir, "true").output().is_ok_and(|run| run.status.success());
    assert!(mounts, "this test needs user and mount namespaces");
}

fn read_only(client: &Client, server: &Server, words: &[&str], stdin: &str) -> Run {
    let mut command = in_namespace(&client.dir, env!("CARGO_BIN_EXE_dmoprf"));
    command.args(words).args(["--dir", &client.dir, "--server", &server.url]);
    finish(command, stdin)
}

#[test]
#[ignore = "needs user namespaces"]
fn a_read_only_folder_works_and_says_what_needs_a_write() {
    const ADVICE: &str = "read-only filesystem or storage medium. Run this once where";
    let [mut server, rekeyed] = twins();
    let client = server.new_client();
    let token = server.invite("shop");
    client.init(&server.url, &token).success();
    assert_can_mount(&client.dir);

    let checked = |tag| ["client", "eval", "--tag", tag, "--checkpoints", "1"];
    let output = client.run(&server, &checked("alice"), "pw").success();
    // Every answer now names a key that the folder would like to note.
    server.admin("rotate", &[]).success();
    let (unchanged, run) =
        (files(&client.dir), |words: &[&str], stdin| read_only(&client, &server, words, stdin));
    assert_eq!(run(&["client", "eval", "--tag", "alice"], "pw").success(), output);
    run(&["client", "eval", "--tag", "bob"], "pw").succeeds_saying("no public key to hold");
    assert_eq!(run(&checked("alice"), "pw").success(), output);
    assert!(run(&["client", "keys"], "").success().contains("verify-only"));
    run(&["client", "init", "--invite", &token], "").succeeds_saying("Already enrolled");
    let record = run(&["password", "hash", "--memory", "64"], "pw").success();
    run(&["password", "verify", record.trim_end()], "pw").success();
    run(&["password", "verify", record.trim_end()], "guess").fails(1, "wrong password");
    run(&checked("bob"), "pw").fails(4, ADVICE);
    run(&["client", "init", "--suite", "tfhe"], "").fails(4, ADVICE);

    server.kill();
    let token = rekeyed.invite("shop");
    let refused = read_only(&client, &rekeyed, &["client", "init", "--invite", &token], "");
    refused.fails(4, ADVICE);
    refused.fails(4, "The invitation is unused");
    assert_eq!(files(&client.dir), unchanged);

    // A pin of the earlier identity serves without being replaced.
    client.init(&rekeyed.url, &token).success();
    assert_eq!(read_only(&client, &rekeyed, &checked("alice"), "pw").success(), output);
}
