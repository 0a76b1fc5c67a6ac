//! `client eval --checkpoints`, against the real server and one whose key changes.

use std::fs;
use std::path::{Path, PathBuf};

use super::{TENANT, deployment};
use crate::service::cheat::{Cheat, Conduct};

const EVAL: [&str; 6] = ["client", "eval", "--tag", "alice", "--checkpoints", "1"];

fn only_pin(client_dir: &str) -> PathBuf {
    let pins = fs::read_dir(Path::new(client_dir).join("checkpoints")).unwrap();
    let [pin] = pins.collect::<Vec<_>>().try_into().unwrap();
    pin.unwrap().path()
}

#[test]
fn an_honest_server_passes_and_is_asked_for_its_checkpoints_once() {
    let (server, client) = deployment(&["--rate", "2/h", "--client-rate", "3/h"]);
    assert_eq!(client.run(&server, &EVAL, "pw").success(), server.plain(TENANT, "alice", "pw"));
    // The checkpoint counted as an input.
    client.run(&server, &EVAL, "pw").fails(3, "/h");
    assert_eq!(server.metric(r#"requests_total{route="/v1/checkpoints",outcome="ok"}"#), 1);

    // Fetching took the last of the client's rate.
    client
        .run(&server, &["client", "eval", "--tag", "bob", "--checkpoints", "1"], "pw")
        .fails(3, "client");

    let pin = only_pin(&client.dir);
    let mut bytes = fs::read(&pin).unwrap();
    bytes[100] ^= 1;
    fs::write(&pin, bytes).unwrap();
    client.run(&server, &EVAL, "pw").fails(4, "delete it to trust the server afresh");
    client
        .run(&server, &[&EVAL[..], &["--key-id", "0000000000000000"]].concat(), "pw")
        .fails(4, "unknown key");
}

#[test]
fn a_server_that_changes_its_key_fails_the_pinned_checkpoints() {
    let cheat = Cheat::start();
    let eval = || cheat.eval(&["--checkpoints", "1", "--unverified"], "pw");
    eval().success();
    let pinned = fs::read(only_pin(&cheat.client.dir)).unwrap();
    cheat.will(&[Conduct::Key(2)]);
    let refused = eval();
    refused.fails(4, "failed the spot check");
    assert_eq!(refused.stdout, "");
    assert_eq!(fs::read(only_pin(&cheat.client.dir)).unwrap(), pinned);
}
