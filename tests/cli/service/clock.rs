//! A server whose clock is wrong for a while. These need `faketime`.

use std::process::Command;

use super::TRUST;
use super::harness::{Server, needed_program, wait_until};
use super::raw::{LOGIN, RawClient, STATUS};
use crate::support::{command, finish};

/// The command under a clock that is `offset` off. Not under `faketime` itself, which forks.
fn with_clock(offset: &str) -> Option<Command> {
    let mut faketime = Command::new(needed_program("faketime")?);
    faketime.args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"]);
    let (library, mut command) = (finish(faketime, "").success(), command(&[""; 0]));
    command.env("LD_PRELOAD", library.trim_end()).env("FAKETIME", offset);
    command.env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    Some(command)
}

#[test]
fn a_clock_that_runs_ahead_for_a_while_sweeps_nothing_away() {
    let options = [TRUST, "--rate", "1/h"];
    let mut server = Server::start(&options);
    let raw = RawClient::linear(&server, "shop");
    let body = raw.evaluation(&["alice"]);
    let head = raw.head(LOGIN, &body);
    head.call(&server, &body).succeeds();

    // A server sweeps before it listens. The second start must not believe the first.
    for _ in 0..2 {
        let Some(ahead) = with_clock("+2h") else { return };
        server.run_as(ahead, &options);
        raw.call(&server, STATUS, b"").refuses(401, "stale");
        assert_eq!(server.metric("clock_in_doubt"), 1);
        server.logs("the clock has jumped ahead");
    }
    server.run(&options);
    assert_eq!(server.metric("clock_in_doubt"), 0);
    head.call(&server, &body).refuses(401, "replayed");
    raw.call(&server, LOGIN, &body).refuses(429, "throttled");
}

#[test]
fn a_restoration_under_a_clock_a_day_ahead_refuses_nobody_for_long() {
    let lost = Server::start(&[]);
    let (raw, backup) = (RawClient::linear(&lost, "shop"), lost.new_path());
    let earlier = raw.head_with(STATUS, 0, &[0; 32], super::raw::now() - 60);
    lost.admin("backup", &[&backup]).success();

    let (mut server, Some(mut ahead)) = (Server::empty(), with_clock("+1d")) else { return };
    ahead.args(["server", "init", "--dir", &server.dir, "--restore", &backup]);
    finish(ahead, "").success();
    server.run_as(with_clock("+1d").unwrap(), &[]);
    server.run(&[]);
    server.logs("the clock has jumped back");
    assert_eq!(raw.login(&server, "alice").1, lost.plain("shop", "alice", "input"));

    // It still refuses what may be a replay, and the wait for that does not grow.
    let wait = || earlier.call(&server, b"").header("retry-after").parse::<u64>().unwrap();
    let (first, at) = (wait(), super::raw::now());
    wait_until(|| super::raw::now() > at + 1);
    assert!((60..=300).contains(&first) && wait() == first);
}
