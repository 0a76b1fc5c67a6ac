//! The route on which the server proves its answers: its charges, its limits and its queue.

use oprf_client::Suite;

use super::TRUST;
use super::harness::{Server, wait_until};
use super::raw::RawClient;

const PROVE: &str = "POST /v1/evaluate/verifiable";

#[test]
fn a_proof_is_charged_as_any_evaluation_and_a_request_that_it_cannot_take_is_not() {
    let server = Server::start(&["--rate", "17/h"]);
    let client = server.enrol("shop");
    let raw = RawClient::open(&client);
    raw.call(&server, PROVE, &raw.evaluation(&["alice"; 17])).refuses(413, "too_large");
    let tfhe = RawClient { suite: Suite::Tfhe, ..raw.clone() };
    raw.call(&server, PROVE, &tfhe.evaluation(&["alice"])).refuses(422, "wrong_suite");
    raw.call(&server, PROVE, b"garbage").refuses(400, "malformed");

    raw.call(&server, PROVE, &raw.evaluation(&["alice"; 15])).refuses(422, "bad_proof");
    assert_eq!(server.metric("proofs_total"), 0);
    let (_, output) = raw.login(&server, "alice");
    assert_eq!(client.eval(&server, "alice", "input").success(), output);
    client.eval(&server, "alice", "input").fails(3, "17/h");
    assert_eq!((server.metric("proofs_total"), server.metric("evaluations_total")), (1, 2));
}

#[test]
fn proofs_keep_no_login_out_and_stop_when_their_caller_leaves() {
    let server = Server::start(&[TRUST, "--threads", "1", "--queue", "4", "--rate", "1000/h"]);
    let raw = RawClient::linear(&server, "shop");
    let body = raw.evaluation(&["list"; 16]);
    let batches = [(); 4].map(|()| raw.head(PROVE, &body).send(&server, &body));
    wait_until(|| server.metric("requests_in_progress") == 4);

    // This client has used its share of the queue for proofs, and none of that for logins.
    raw.call(&server, PROVE, &raw.evaluation(&["bob"])).refuses(503, "busy");
    raw.login(&server, "alice");
    drop(batches);
    wait_until(|| server.metric("requests_in_progress") == 0);
    assert!(server.metric("proofs_total") < 64);
    server.admin("unlock", &["--tag", "bob"]).succeeds_saying("Nothing to unlock");
}

#[test]
fn a_tfhe_folder_says_that_it_verifies_nothing() {
    let server = Server::start(&[TRUST]);
    let client = server.enrol_unproved("shop");
    let raw = RawClient::open(&client);
    raw.call(&server, PROVE, &raw.evaluation(&["alice"])).refuses(422, "wrong_suite");

    let key = server.admin("public-key", &["--tenant", "shop", "--tag", "alice"]).success();
    let held = ["client", "eval", "--tag", "alice", "--public-key", key.trim_end()];
    client.run(&server, &held, "pw").fails(2, "--suite linear");
    client.eval(&server, "alice", "pw").succeeds_saying("which verifies nothing");
}
