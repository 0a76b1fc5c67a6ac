//! A server whose clock is wrong for a while. These need `faketime`.

use std::ops::RangeInclusive;
use std::process::Command;

use sha2::{Digest, Sha256};

use super::TRUST;
use super::harness::{Server, needed_program, wait_until};
use super::raw::{Answer, LOGIN, RawClient, STATUS, now};
use super::sqlite::{number, store};
use super::stores::{Store, on_each_store};
use crate::support::{command, finish};

const HOUR: i64 = 3600;
const DAY: i64 = 86_400;
/// A jump back loses the moments since the last sweep, which a loaded machine can stretch.
const ABOUT_AN_HOUR: RangeInclusive<i64> = 3000..=3660;

/// The command under a clock that is `offset` off. Not under `faketime` itself, which forks.
fn with_clock(offset: &str) -> Command {
    let mut faketime = Command::new(needed_program("faketime"));
    faketime.args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"]);
    let (library, mut command) = (finish(faketime, "").success(), command(&[""; 0]));
    command.env("LD_PRELOAD", library.trim_end()).env("FAKETIME", offset);
    command.env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    command
}

#[test]
#[ignore = "needs faketime"]
fn a_clock_that_runs_ahead_for_a_while_sweeps_nothing_away() {
    let options = [TRUST, "--rate", "1/h"];
    let mut server = Server::start(&options);
    let raw = RawClient::linear(&server, "shop");
    let body = raw.evaluation(&["alice"]);
    let head = raw.head(LOGIN, &body);
    head.call(&server, &body).succeeds();

    // A server sweeps before it listens. The second start must not believe the first.
    for _ in 0..2 {
        let ahead = with_clock("+2h");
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
#[ignore = "needs faketime"]
fn a_restoration_under_a_clock_a_day_ahead_refuses_nobody_for_long() {
    let lost = Server::start(&[]);
    let (raw, backup) = (RawClient::linear(&lost, "shop"), lost.new_path());
    let earlier = raw.head_with(STATUS, 0, &[0; 32], now() - 60);
    lost.admin("backup", &[&backup]).success();

    let mut server = Server::empty();
    let mut ahead = with_clock("+1d");
    ahead.args(["server", "init", "--dir", &server.dir, "--restore", &backup]);
    finish(ahead, "").success();
    server.run_as(with_clock("+1d"), &[]);
    server.run(&[]);
    server.logs("the clock has jumped back");
    assert_eq!(raw.login(&server, "alice").1, lost.plain("shop", "alice", "input"));

    // It still refuses what may be a replay, and the wait for that does not grow.
    let wait = || earlier.call(&server, b"").header("retry-after").parse::<u64>().unwrap();
    let (first, at) = (wait(), now());
    wait_until(|| now() > at + 1);
    assert!((60..=300).contains(&first) && wait() == first);
}

/// A login from a client whose clock is `offset` seconds off.
fn login(server: &Server, raw: &RawClient, tag: &str, offset: i64) -> Answer {
    let (body, time) = (raw.evaluation(&[tag]), now().saturating_add_signed(offset));
    raw.head_with(LOGIN, body.len() as u64, &Sha256::digest(&body), time).call(server, &body)
}

#[test]
#[ignore = "needs faketime"]
fn a_clock_that_runs_ahead_frees_no_guess_and_leaves_nobody_shut_out() {
    let options = [TRUST, "--rate", "1/h"];
    let ahead = with_clock("+1d");
    let mut server = Server::start(&options);
    let raw = RawClient::linear(&server, "shop");
    login(&server, &raw, "alice", 0).succeeds();

    server.run_as(ahead, &options);
    login(&server, &raw, "alice", DAY).refuses(429, "throttled");
    login(&server, &raw, "bob", DAY).succeeds();

    server.run(&options);
    let throttled = login(&server, &raw, "bob", 0);
    throttled.refuses(429, "throttled");
    assert!(throttled.header("retry-after").parse::<u64>().unwrap() <= 3600);
}

#[test]
fn rates_keep_their_pace_after_a_long_stop_and_when_its_doubt_ends() {
    let mut server = Server::start(&[]);
    let (raw, options) = (RawClient::linear(&server, "shop"), [TRUST, "--rate", "1/h"]);
    let mut restart_after = |sql: &str| {
        server.kill();
        store(&server).execute_batch(sql).unwrap();
        server.run(&options);
        (login(&server, &raw, "alice", 0).status, server.metric("clock_in_doubt"))
    };
    assert_eq!(
        restart_after("UPDATE server SET believed_time = believed_time - 86400000"),
        (200, 1)
    );
    assert_eq!(restart_after("UPDATE charges SET charged_at = charged_at - 1800000"), (429, 1));
    assert_eq!(restart_after("UPDATE charges SET charged_at = charged_at - 1860000"), (200, 1));
    assert_eq!(restart_after("UPDATE server SET believed_time = 0"), (429, 0));
}

#[test]
#[ignore = "needs faketime"]
fn a_jump_back_lengthens_no_wait_even_once_it_has_lasted() {
    let options = [TRUST, "--rate", "1/h"];
    let behind = with_clock("-1d");
    let mut server = Server::start(&options);
    let raw = RawClient::linear(&server, "shop");
    login(&server, &raw, "alice", 0).succeeds();

    server.run_as(behind, &options);
    let wait = || login(&server, &raw, "alice", -DAY).header("retry-after").parse::<i64>().unwrap();
    let first = wait();
    assert!(ABOUT_AN_HOUR.contains(&first), "{first}");
    wait_until(|| {
        let lasted = "UPDATE server SET doubted_since = doubted_since - 3600000";
        store(&server).execute(lasted, []).unwrap();
        server.metric("clock_in_doubt") == 0
    });
    assert!((3000..=first).contains(&wait()));
}

/// The seconds that a refused login is told to wait.
#[track_caller]
fn wait_of(answer: Answer) -> i64 {
    answer.refuses(429, "throttled");
    answer.header("retry-after").parse().unwrap()
}

#[test]
#[ignore = "needs faketime"]
fn a_server_that_runs_four_minutes_in_each_hour_gives_true_waits() {
    let options = [TRUST, "--rate", "1/h"];
    let mut server = Server::start(&options);
    let raw = RawClient::linear(&server, "shop");
    for hour in 0..3 {
        let start = hour * HOUR;
        server.run_as(with_clock(&format!("+{start}")), &options);
        login(&server, &raw, "alice", start).succeeds();
        server.run_as(with_clock(&format!("+{}", start + 240)), &options);
        let wait = wait_of(login(&server, &raw, "alice", start + 240));
        assert!((3000..=HOUR - 240).contains(&wait), "{wait}");
    }
}

#[test]
#[ignore = "needs faketime"]
fn a_clock_that_goes_back_is_corrected_and_goes_ahead_frees_no_guess() {
    let options = [TRUST, "--rate", "1/h"];
    let mut server = Server::start(&options);
    let raw = RawClient::linear(&server, "shop");
    login(&server, &raw, "alice", 0).succeeds();
    for offset in [-2 * HOUR, 0, 2 * HOUR, 0] {
        server.run_as(with_clock(&format!("{offset:+}")), &options);
        assert!(ABOUT_AN_HOUR.contains(&wait_of(login(&server, &raw, "alice", offset))));
    }
}

on_each_store!(
    stops_count_at_once_and_jumps_of_two_hours_never,
    a_charge_from_a_doubt_that_has_ended_holds_through_the_next,
);

fn a_charge_from_a_doubt_that_has_ended_holds_through_the_next(mut server: Server, store: Store) {
    let options = [TRUST, "--rate", "1/h"];
    server.run(&options);
    let raw = RawClient::linear(&server, "shop");
    login(&server, &raw, "alice", 0).succeeds();
    server.kill();
    let jump = "UPDATE charges SET ahead_by = 86400000, charged_at = charged_at - 7260000;
                UPDATE server SET believed_time = believed_time - 7200000";
    store.write(&server, jump);
    server.run(&options);
    login(&server, &raw, "alice", 0).refuses(429, "throttled");
}

/// Only what was stored under it shows a clock to the server. So this moves that the other way,
/// which also works where the clock is PostgreSQL's.
fn stops_count_at_once_and_jumps_of_two_hours_never(mut server: Server, store: Store) {
    let options = [TRUST, "--rate", "1/h"];
    server.run(&options);
    let raw = RawClient::linear(&server, "shop");
    let mut login_after = |seconds: i64| {
        server.kill();
        let by = seconds * 1000;
        let sql = format!(
            "UPDATE charges SET charged_at = charged_at - ({by}), kept_until = kept_until - ({by});
             UPDATE server SET believed_time = believed_time - ({by}),
                               doubted_since = doubted_since - ({by})"
        );
        store.write(&server, &sql);
        server.run(&options);
        login(&server, &raw, "alice", 0)
    };
    login_after(0).succeeds();
    for jump in [-2 * HOUR, 2 * HOUR, 2 * HOUR, -2 * HOUR] {
        assert!(ABOUT_AN_HOUR.contains(&wait_of(login_after(jump))));
    }
    for _ in 0..2 {
        let wait = wait_of(login_after(240));
        assert!(ABOUT_AN_HOUR.contains(&(wait + 240)));
        login_after(wait).succeeds();
    }
}

#[test]
#[ignore = "needs faketime"]
fn a_brief_jump_back_keeps_the_date_of_a_restoration() {
    let lost = Server::start(&[]);
    let behind = with_clock("-1d");
    let (raw, backup) = (RawClient::linear(&lost, "shop"), lost.new_path());
    lost.admin("backup", &[&backup]).success();
    let mut server = Server::init(&["--restore", &backup]);
    server.run_as(behind, &[]);
    server.run(&[]);
    login(&server, &raw, "alice", -60).refuses(401, "stale");

    // One that lasts five minutes moves it.
    server.run_as(with_clock("-1d"), &[]);
    store(&server).execute("UPDATE server SET early_since = early_since - 300000", []).unwrap();
    wait_until(|| number(&server, "SELECT restored_at / 1000 FROM server") < now() as i64 - DAY);
}
