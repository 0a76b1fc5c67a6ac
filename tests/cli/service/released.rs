//! The released command beside today's. These need DMOPRF_TEST_RELEASED, as `.ci/run` sets it.

use std::process::Command;

use oprf_client::Suite;

use super::harness::{Server, needed_variable};
use super::raw::{RawClient, STATUS};
use crate::support::{Run, finish};

#[test]
fn what_the_release_made_carries_on_and_its_command_still_works() {
    let Some(program) = needed_variable("DMOPRF_TEST_RELEASED") else { return };
    let released = |args: &[&str], stdin: &str| -> Run {
        let mut command = Command::new(&program);
        command.args(args);
        finish(command, stdin)
    };
    let mut server = Server::empty();
    let (client, backup, dir) = (server.new_client(), server.new_path(), server.dir.clone());
    let call = |server: &Server, words: &[&str], stdin| {
        released(&[words, &["--dir", &client.dir, "--server", &server.url]].concat(), stdin)
    };
    let eval = |server: &Server| call(server, &["client", "eval", "--tag", "alice"], "input");

    released(&["server", "init", "--dir", &dir], "").success();
    server.run_as(Command::new(&program), &["--rate", "3/h"]);
    let token = released(&["server", "invite", "--dir", &dir, "--tenant", "shop"], "").success();
    call(&server, &["client", "init", "--invite", token.trim_end()], "").success();
    let output = eval(&server).success();
    let raw = RawClient { suite: Suite::Linear, ..RawClient::open(&client) };
    let seen = raw.head(STATUS, b"");
    seen.call(&server, b"").succeeds();
    released(&["server", "backup", "--dir", &dir, &backup], "").success();

    // The store, with its key, its nonce and the one charge.
    server.run(&["--rate", "3/h"]);
    seen.call(&server, b"").refuses(401, "replayed");
    assert_eq!(eval(&server).success(), output);
    assert_eq!(raw.login(&server, "alice").1, output);
    eval(&server).fails(3, "3/h");
    released(&["server", "keys", "--dir", &dir], "").fails(2, "newer version");

    // The backup, with its lifetime count. The released client sends its key again.
    let mut restored = Server::init(&["--restore", &backup]);
    restored.run(&["--lifetime-cap", "2"]);
    call(&restored, &["client", "init"], "").success();
    let cheap = ["--memory", "64", "--passes", "1"];
    let record = call(&restored, &[&["password", "hash"], &cheap[..]].concat(), "pw").success();
    let verify = [&["password", "verify", record.trim_end()], &cheap[..]].concat();
    call(&restored, &verify, "pw").success();
    assert_eq!(raw.login(&restored, "alice").1, output);
    eval(&restored).fails(4, "lifetime cap");
}
