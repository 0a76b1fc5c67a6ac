//! `kill -9` at the worst moments.

use std::process::{Child, Stdio};

use super::TRUST;
use super::harness::{Server, wait_until};
use super::raw::RawClient;
use super::relay::{Fault, Relay};
use crate::support::command;

#[test]
fn an_enrolment_survives_the_death_of_either_side() {
    let options = [TRUST, "--io-timeout", "1h"];
    let mut server = Server::start(&options);
    let earlier = server.enrol_unproved("shop");
    let network = Relay::start(server.address(), Fault::Stall(10_000_000));
    let (client, token, url) = (server.new_client(), server.invite("shop"), network.url());
    let args = ["client", "init", "--dir", &client.dir, "--server", &url, "--invite", &token];
    let init = || command(&args).args(["--suite", "tfhe"]).stderr(Stdio::null()).spawn().unwrap();
    let states = |server: &Server| -> Vec<String> {
        let table = server.admin("clients", &[]).success();
        table.lines().skip(1).map(|row| row.split_whitespace().nth(2).unwrap().into()).collect()
    };
    let kill = |mut process: Child| {
        process.kill().unwrap();
        process.wait().unwrap();
    };

    // Both die a third of the way through the upload.
    let uploading = init();
    wait_until(|| network.faults() == 1);
    server.kill();
    kill(uploading);
    assert_eq!(states(&server), ["unproved", "pending"]);
    server.run(&options);
    client.eval(&server, "alice", "pw").fails(4, "run `dmoprf client init` again");

    // The server dies while it writes the key. Listing the clients emptied its journal.
    network.reset(server.address(), Fault::None);
    let journal = format!("{}/store.sqlite-wal", server.dir);
    let journal_len = || std::fs::metadata(&journal).map_or(0, |file| file.len());
    assert!(journal_len() < 1_000_000);
    let storing = init();
    wait_until(|| journal_len() > 2_000_000);
    server.kill();
    kill(storing);
    assert_eq!(states(&server).len(), 2);

    server.run(&options);
    client.init(&server.url, &token).success();
    assert_eq!(states(&server), ["unproved", "unproved"]);
    let plain = server.plain("shop", "alice", "pw");
    assert_eq!(client.eval(&server, "alice", "pw").success(), plain);
    assert_eq!(earlier.eval(&server, "alice", "pw").success(), plain);
}

#[test]
fn an_evaluation_that_is_killed_gives_no_count_back() {
    let options = [TRUST, "--rate", "30/h"];
    let mut server = Server::start(&options);
    let client = server.enrol_unproved("shop");
    let raw = RawClient::open(&client);
    let body = raw.evaluation(&["alice"; 30]);
    let head = raw.head(super::raw::EVALUATE, &body);
    let _waiting = head.send(&server, &body);
    wait_until(|| server.metric("evaluations_total") > 0);
    assert!(server.metric("evaluations_total") < 30);

    server.run(&options);
    client.eval(&server, "alice", "pw").fails(3, "throttled");
    head.call(&server, &body).refuses(401, "replayed");
    server.admin("unlock", &["--tag", "alice"]).succeeds_saying("forgiven: 30");
    server.run(&[TRUST, "--lifetime-cap", "30"]);
    client.eval(&server, "alice", "pw").fails(4, "lifetime cap");
    assert_eq!(client.eval(&server, "bob", "pw").success(), server.plain("shop", "bob", "pw"));
}
