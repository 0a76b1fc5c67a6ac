//! The queue, the cache and the drain. `benches/load` measures speed and memory.

use oprf_client::http::ErrorKind;

use super::TRUST;
use super::harness::{Client, Server, block_on, wait_until};
use super::raw::RawClient;

/// A batch that outlasts any test.
const LONG: [&str; 256] = ["batch"; 256];

fn two_clients_and_one_slot() -> (Server, [Client; 2]) {
    let options = [TRUST, "--threads", "1", "--cache-mb", "253", "--rate", "256/h"];
    let server = Server::start(&[&options[..], &["--queue-timeout", "1h"]].concat());
    let clients = [(); 2].map(|()| server.enrol_unproved("shop"));
    (server, clients)
}

#[test]
fn a_full_queue_refuses_at_once_and_charges_nothing() {
    let server = Server::start(&[TRUST, "--threads", "1", "--queue", "0", "--rate", "256/h"]);
    let client = server.enrol_unproved("shop");
    let raw = RawClient::open(&client);
    let http = client.http(&server);
    let batch = raw.begin(&server, &LONG);
    wait_until(|| server.metric("evaluations_total") > 0);

    let busy = raw.evaluate(&server, &["alice"]);
    busy.refuses(503, "busy");
    assert_eq!(busy.header("retry-after"), "1");
    let error = block_on(http.evaluate(http.key_id(), b"alice", b"pw")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);
    assert_eq!(server.metric(r#"requests_total{route="/v1/evaluate",outcome="busy"}"#), 1 + 3);
    assert!(server.get("/health").starts_with("HTTP/1.1 200"));
    server.admin("unlock", &["--tag", "alice"]).succeeds_saying("Nothing to unlock");

    // The batch's caller leaves, and the rest of its work goes with it.
    drop(batch);
    wait_until(|| server.metric("requests_in_progress") == 0);
    assert!(server.metric("evaluations_total") < 256);
    server.logs(r#""outcome":"abandoned""#);
}

#[test]
fn a_batch_gives_way_and_the_cache_keeps_its_bound() {
    let (server, [first, second]) = two_clients_and_one_slot();
    let raw = RawClient::open(&first);
    let cold = RawClient::open(&second);
    let batch = raw.begin(&server, &LONG);
    wait_until(|| server.metric("evaluations_total") > 0);

    // The one slot is in use, so another client waits. If it leaves, it pays nothing.
    let in_progress = |count| wait_until(|| server.metric("requests_in_progress") == count);
    let leaving = cold.begin(&server, &["bob"]);
    in_progress(2);
    drop(leaving);
    in_progress(1);
    server.admin("unlock", &["--tag", "bob"]).succeeds_saying("Nothing to unlock");

    let (head, waiting) = cold.begin(&server, &["bob"]);
    in_progress(2);
    // It is not in the way of a request whose key is loaded.
    raw.evaluate(&server, &["alice"]).succeeds();
    assert_eq!(server.metric("key_loads_total"), 1);
    drop(batch);
    head.answer(waiting).succeeds();
    assert_eq!(server.metric("key_loads_total"), 2);
    assert_eq!(server.metric("key_cache_bytes"), 253_000_000);
}

#[test]
fn a_revocation_or_a_retirement_reaches_requests_that_wait() {
    let (server, [first, second]) = two_clients_and_one_slot();
    let raw = RawClient::open(&first);
    let cold = RawClient::open(&second);
    let batch = raw.begin(&server, &LONG);
    wait_until(|| server.metric("evaluations_total") > 0);
    let (head, waiting) = cold.begin(&server, &["bob"]);
    wait_until(|| server.metric("requests_in_progress") == 2);

    server.admin("rotate", &[]).success();
    server.admin("retire", &["1", "--force"]).success();
    drop(batch);
    head.answer(waiting).refuses(410, "retired_key");

    server.admin("retire", &["--undo", "1"]).success();
    let batch = cold.begin(&server, &["other batch"; 256]);
    let evaluated = server.metric("evaluations_total");
    wait_until(|| server.metric("evaluations_total") > evaluated);
    let (head, waiting) = raw.begin(&server, &["bob"]);
    wait_until(|| server.metric("requests_in_progress") == 2);
    server.admin("revoke", &[&first.http(&server).id().to_string()]).success();
    drop(batch);
    head.answer(waiting).refuses(403, "revoked");
    server
        .admin("unlock", &["--tenant", "shop", "--tag", "bob"])
        .succeeds_saying("Nothing to unlock");
}

#[cfg(unix)]
#[test]
fn sigterm_finishes_what_is_in_progress_within_its_time_out() {
    let mut server = Server::start(&[TRUST, "--drain-timeout", "1h", "--io-timeout", "1h"]);
    let raw = RawClient::open(&server.enrol_unproved("shop"));
    let _idle = std::net::TcpStream::connect(server.address()).unwrap();
    let (head, stream) = raw.begin(&server, &["alice", "bob"]);
    wait_until(|| server.metric("requests_in_progress") + server.metric("evaluations_total") > 0);
    server.signal("TERM");
    head.answer(stream).succeeds();
    wait_until(|| server.process().try_wait().unwrap().is_some_and(|status| status.success()));

    server.run(&[TRUST, "--drain-timeout", "100ms", "--rate", "256/h"]);
    let _batch = raw.begin(&server, &LONG);
    wait_until(|| server.metric("requests_in_progress") == 1);
    server.signal("TERM");
    assert!(server.process().wait().unwrap().success());
    assert!(!server.log().lines().last().unwrap().contains(r#""cut_off":0"#));
}
