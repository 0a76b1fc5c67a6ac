//! Kept connections, and copies of one request.

use std::io::{Read, Write};
use std::net::TcpStream;

use sha2::{Digest, Sha256};

use super::TRUST;
use super::harness::{Server, wait_until};
use super::raw::{Answer, EVALUATE, LOGIN, RawClient, STATUS, now};
use super::sqlite::{number, store};

fn call_on(mut stream: &TcpStream, client: &RawClient, route: &str, body: &[u8]) -> Answer {
    let head = client.head(route, body);
    stream.write_all(&[head.text.as_bytes(), body].concat()).unwrap();
    head.answer(stream)
}

fn is_closed(mut stream: &TcpStream) -> bool {
    stream.set_read_timeout(Some(super::harness::PATIENCE)).unwrap();
    stream.read(&mut [0]).unwrap() == 0
}

#[test]
fn a_connection_is_kept_for_clients_and_gives_way_when_idle() {
    let server = Server::start(&[TRUST, "--rate=1/h", "--max-connections=3", "--io-timeout=1h"]);
    let [first, second] = ["shop", "blog"].map(|tenant| RawClient::linear(&server, tenant));
    let connect = || TcpStream::connect(server.address()).unwrap();

    // As behind a proxy, each request stands on its own signature.
    let kept = connect();
    let body = first.evaluation(&["alice"]);
    call_on(&kept, &first, LOGIN, &body).succeeds();
    call_on(&kept, &first, LOGIN, &body).refuses(429, "throttled");
    assert_eq!(call_on(&kept, &second, STATUS, b"").json()["tenant"], "blog");

    let _strangers = [(); 5].map(|()| connect());
    call_on(&kept, &first, STATUS, b"").succeeds();
    let others = [(); 3].map(|()| {
        let other = connect();
        call_on(&other, &first, STATUS, b"").succeeds();
        other
    });
    assert!(is_closed(&kept));

    let (stranger, _) = RawClient::before_enrolment(&server.invite("shop"), [0; 32]);
    call_on(&others[0], &stranger, STATUS, b"").refuses(401, "unknown_client");
    assert!(is_closed(&others[0]));
}

#[test]
fn a_refused_request_is_spent_and_a_copy_of_one_in_hand_is_refused() {
    let mut server = Server::start(&[TRUST, "--rate=1/h", "--io-timeout=1h"]);
    let raw = RawClient::linear(&server, "shop");
    let body = raw.evaluation(&["alice"]);
    let slow = raw.head(LOGIN, &body);
    let throttled = raw.head(LOGIN, &body);

    // Both lack a byte, so the one that came second is the one to be answered.
    let copies = [(); 2].map(|()| slow.send(&server, &body[..body.len() - 1]));
    wait_until(|| server.metric(r#"requests_total{route="/v1/login",outcome="replayed"}"#) == 1);
    let mut statuses = copies.map(|mut copy| {
        let _ = copy.write_all(&body[body.len() - 1..]);
        slow.answer(copy).status
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 401]);

    throttled.call(&server, &body).refuses(429, "throttled");
    server.admin("unlock", &["--tag", "alice"]).succeeds_saying("forgiven: 1.");
    server.run(&[TRUST]);
    for head in [slow, throttled] {
        head.call(&server, &body).refuses(401, "replayed");
    }
}

#[test]
fn an_answer_that_nobody_reads_gives_its_memory_back() {
    let server = Server::start(&[TRUST, "--rate=1000/h", "--threads=2", "--io-timeout=3s"]);
    let raw = RawClient::linear(&server, "shop");
    // Two bodies of this size fit in a client's memory, and three do not.
    let body = raw.evaluation(&["alice"; 256]);
    let unread = [(); 2].map(|()| raw.head(EVALUATE, &body).send(&server, &body));
    wait_until(|| server.metric(r#"requests_total{route="/v1/evaluate",outcome="ok"}"#) == 2);
    wait_until(|| {
        let mut stream = raw.head(EVALUATE, &body).send(&server, b"");
        stream.write_all(&body).is_ok() && Answer::try_read(stream).is_some_and(|a| a.status == 200)
    });
    assert!(unread.into_iter().any(|stream| Answer::try_read(stream).is_none()));
}

#[test]
fn many_callers_of_one_client_are_queued_and_charged_exactly() {
    let server = Server::start(&[TRUST, "--threads=1", "--rate=90/h", "--queue-timeout=1h"]);
    let raw = RawClient::linear(&server, "shop");
    let body = raw.evaluation(&["alice"]);
    let heads = [(); 96].map(|()| raw.head(LOGIN, &body));
    let streams = heads.each_ref().map(|head| head.send(&server, &body));
    let mut statuses: Vec<_> =
        heads.iter().zip(streams).map(|(head, s)| head.answer(s).status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [[200; 90].as_slice(), &[429; 6]].concat());
}

#[test]
fn idle_connections_give_way_to_newcomers_who_overlap() {
    let server = Server::start(&[TRUST, "--max-connections=8", "--io-timeout=1h"]);
    let raw = RawClient::linear(&server, "shop");
    let connect = || TcpStream::connect(server.address()).unwrap();
    let call_on_new = || {
        let stream = connect();
        call_on(&stream, &raw, STATUS, b"").succeeds();
        stream
    };
    let kept = [(); 8].map(|()| call_on_new());
    let slow = connect();
    let _quick = call_on_new();
    call_on(&slow, &raw, STATUS, b"").succeeds();

    // Strangers take a quarter of the places and one more, and then each other's.
    let strangers = [(); 9].map(|()| connect());
    assert!(is_closed(&strangers[5]));
    call_on(&kept[7], &raw, STATUS, b"").succeeds();
}

#[test]
fn a_nonce_expires_at_the_same_time_whatever_the_replicas_options() {
    let mut server = Server::init(&[]);
    let time = now();
    for timeout in ["--queue-timeout=1s", "--queue-timeout=1h"] {
        server.run(&[timeout]);
        let raw = RawClient::linear(&server, "shop");
        store(&server).execute("DELETE FROM nonces", []).unwrap();
        raw.head_with(STATUS, 0, &Sha256::digest(b""), time).call(&server, b"").succeeds();
        assert_eq!(number(&server, "SELECT expires_at FROM nonces"), (time as i64 + 600) * 1000);
    }
}

#[test]
fn charges_whose_group_failed_for_anothers_fault_are_grouped_again() {
    let server = Server::start(&[TRUST, "--threads=4"]);
    let [innocent, revoked] = ["shop", "blog"].map(|tenant| RawClient::linear(&server, tenant));
    let bodies = [&innocent, &revoked].map(|raw| raw.evaluation(&["alice"]));

    // All pass the first look at the limits, and then wait for the store.
    let writer = store(&server);
    writer
        .execute_batch("BEGIN IMMEDIATE; UPDATE clients SET revoked = 1 WHERE tenant = 'blog'")
        .unwrap();
    let mut sent = Vec::new();
    for count in 1..=22 {
        let (raw, body) = if count == 2 { (&revoked, &bodies[1]) } else { (&innocent, &bodies[0]) };
        sent.push(raw.head(LOGIN, body).send(&server, body));
        wait_until(|| server.metric("requests_in_progress") == count);
    }
    writer.execute_batch("COMMIT").unwrap();
    Answer::read(sent.remove(1)).refuses(403, "revoked");
    sent.iter().for_each(|stream| Answer::read(stream).succeeds());
    // Each commit has one row for the tag and one for the client.
    assert!(number(&server, "SELECT COUNT(*) FROM charges") < 2 * 21);
}
