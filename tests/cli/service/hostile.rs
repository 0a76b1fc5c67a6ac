//! Bad requests and bad answers each get their own error, and honest callers are served meanwhile.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

use ed25519_dalek::SigningKey;
use oprf_client::http::ErrorKind;

use super::TRUST;
use super::harness::{PATIENCE, Server, block_on, wait_until};
use super::raw::{Answer, EVALUATE, RawClient, STATUS, UPLOAD, now};
use super::relay::{Fault, Relay};

#[test]
fn each_bad_request_gets_its_error_while_an_honest_one_is_served() {
    let server = Server::start(&[TRUST, "--io-timeout", "1h"]);
    let honest = server.enrol_unproved("shop");
    let other = server.enrol_unproved("blog");
    let raw = RawClient::open(&other);
    // More stalled bodies than there are threads, places in the queue, or memory for them.
    let stall = |_| raw.head_with(EVALUATE, 30_000_000, &[0; 32], now()).send(&server, b"x");
    let _stalled: Vec<TcpStream> = (0..50).map(stall).collect();

    std::thread::scope(|scope| {
        let served = scope.spawn(|| honest.eval(&server, "alice", "pw").success());
        forgeries(&server, &raw);
        strangers(&server, &raw);
        bad_bodies(&server, &raw);
        other_tenants(&server, &raw, &RawClient::open(&honest));

        server.admin("revoke", &[&other.http(&server).id().to_string()[..8]]).success();
        raw.evaluate(&server, &["alice"]).refuses(403, "revoked");
        other.eval(&server, "alice", "pw").fails(4, "revoked");
        other.run(&server, &["client", "init"], "").fails(4, "revoked");
        assert_eq!(served.join().unwrap(), server.plain("shop", "alice", "pw"));
    });
    assert_eq!(server.metric("evaluations_total"), 1);
    server
        .admin("unlock", &["--tenant", "blog", "--tag", "alice"])
        .succeeds_saying("Nothing to unlock");
}

fn forgeries(server: &Server, raw: &RawClient) {
    let head = raw.head(STATUS, b"");
    assert_eq!(head.call(server, b"").json()["tenant"], "blog");
    head.call(server, b"").refuses(401, "replayed");
    for time in [0, now() - 1000, now() + 1000, u64::MAX] {
        raw.head_with(STATUS, 0, &[0; 32], time).call(server, b"").refuses(401, "stale");
    }

    let body = raw.evaluation(&["alice"]);
    let mut altered = body.clone();
    altered[24] ^= 1;
    raw.head(EVALUATE, &body).call(server, &altered).refuses(401, "bad_signature");
    let mut rerouted = raw.head(UPLOAD, &body);
    rerouted.text = rerouted.text.replace(UPLOAD, EVALUATE);
    rerouted.call(server, &body).refuses(401, "bad_signature");
    let elsewhere = RawClient { server: [9; 32], ..raw.clone() }.head(EVALUATE, &body);
    Answer::read(elsewhere.send(server, &body)).refuses(401, "bad_signature");

    // Signed with one key, in the name of another.
    let impostor = RawClient { signing_key: SigningKey::from_bytes(&[7; 32]), ..raw.clone() };
    let name = |client: &RawClient| hex::encode(client.signing_key.verifying_key());
    let mut forged = impostor.head(EVALUATE, &body);
    forged.text = forged.text.replace(&name(&impostor), &name(raw));
    Answer::read(forged.send(server, &body)).refuses(401, "bad_signature");
}

/// No body follows these heads, and the server would wait an hour for one that it meant to read.
fn strangers(server: &Server, raw: &RawClient) {
    let stranger = RawClient { signing_key: SigningKey::from_bytes(&[7; 32]), ..raw.clone() };
    let announce = |route, len| stranger.head_with(route, len, &[0; 32], now());
    for route in [UPLOAD, EVALUATE] {
        announce(route, 30_000_000).call(server, b"").refuses(401, "unknown_client");
        let mut unsigned = announce(route, 30_000_000);
        unsigned.text = unsigned.text.replace("Dmoprf-Auth", "Other");
        Answer::read(unsigned.send(server, b"")).refuses(401, "bad_signature");
    }
    announce("POST /v1/enrol", 1025).call(server, b"").refuses(413, "too_large");
    announce("POST /v9/evaluate", 9).call(server, b"").refuses(404, "unknown_route");
    stranger.call(server, "POST /v1/enrol", b"{}").refuses(400, "malformed");

    // Knowing an invitation's public key, as the database does, is not enough.
    let token = hex::decode(server.invite("shop").rsplit(':').next().unwrap()).unwrap();
    let public = SigningKey::try_from(&token[32..64]).unwrap().verifying_key();
    let enrolment = serde_json::json!({
        "invitation": hex::encode(public),
        "fingerprint": "00".repeat(32),
        "signature": "00".repeat(64),
    });
    let answer = stranger.call(server, "POST /v1/enrol", enrolment.to_string().as_bytes());
    answer.refuses(403, "bad_invitation");
    assert!(!server.get("/metrics").contains("/v9/"));
}

fn bad_bodies(server: &Server, raw: &RawClient) {
    for (route, len) in [(EVALUATE, 40_000_000), (UPLOAD, 40_000_000), (EVALUATE, u64::MAX)] {
        raw.head_with(route, len, &[0; 32], now()).call(server, b"").refuses(413, "too_large");
    }
    let body = raw.evaluation(&["alice"]);
    let head = raw.head(EVALUATE, &body);
    let stream = head.send(server, &body[..1000]);
    stream.shutdown(Shutdown::Write).unwrap();
    head.answer(stream).refuses(400, "truncated");

    let two_tags = [&body[..15], &[2], &[0; 8], &body[16..]].concat();
    let huge_length = [&body[..16], &[0xff; 8], &body[24..]].concat();
    for bad in [&body[..0], &body[..1000], &[&body[..], b"x"].concat(), &two_tags, &huge_length] {
        raw.call(server, EVALUATE, bad).refuses(400, "malformed");
    }
}

fn other_tenants(server: &Server, raw: &RawClient, theirs: &RawClient) {
    let their_key_id = RawClient { key_id: theirs.key_id.clone(), ..raw.clone() };
    their_key_id.evaluate(server, &["alice"]).refuses(404, "unknown_key");
    let their_ciphertext = RawClient { oprf: theirs.oprf.clone(), ..raw.clone() };
    their_ciphertext.evaluate(server, &["alice"]).refuses(422, "wrong_client_key");
}

#[test]
fn slow_callers_are_cut_off() {
    let mut server = Server::start(&[TRUST]);
    let client = server.enrol_unproved("shop");
    let raw = RawClient::open(&client);
    server.run(&[TRUST, "--io-timeout", "3s"]);

    let mut half_a_head = TcpStream::connect(server.address()).unwrap();
    half_a_head.write_all(b"POST /v1/evaluate HTTP/1.1\r\n").unwrap();
    let announce = || raw.head_with(EVALUATE, 30_000_000, &[0; 32], now());
    let silent = announce();
    let dripping = announce();
    let stalled = silent.send(&server, &[0; 500_000]);
    let stream = dripping.send(&server, &vec![0; 20_000_000]);
    // A fast start, and never silent for as long as the time-out, but far too slow all the same.
    let mut drip = stream.try_clone().unwrap();
    std::thread::spawn(move || {
        while drip.write_all(b"x").is_ok() {
            std::thread::sleep(Duration::from_millis(100));
        }
    });

    silent.answer(stalled).refuses(408, "too_slow");
    dripping.answer(stream).refuses(408, "too_slow");
    half_a_head.set_read_timeout(Some(PATIENCE)).unwrap();
    assert_eq!(half_a_head.read(&mut [0]).unwrap(), 0);
    raw.call(&server, STATUS, b"").succeeds();
}

#[test]
fn a_client_that_hoards_memory_leaves_room_for_another() {
    let server = Server::start(&[TRUST, "--io-timeout", "1h", "--threads", "1"]);
    let [greedy, honest] = [(); 2].map(|()| RawClient::open(&server.enrol_unproved("shop")));
    // Two of these are more than one client's share, so whichever crosses the line is refused. If both
    // cross it at once, both are.
    let hoard = || {
        let mut stream = greedy.head_with(EVALUATE, 30_000_000, &[0; 32], now()).send(&server, b"");
        let _ = stream.write_all(&vec![0; 20_000_000]);
        stream
    };
    let _held = [hoard(), hoard()];
    wait_until(|| server.metric(r#"requests_total{route="/v1/evaluate",outcome="busy"}"#) >= 1);
    honest.evaluate(&server, &["alice"]).succeeds();
}

#[test]
fn strangers_who_stall_displace_only_each_other() {
    let server = Server::start(&[TRUST, "--io-timeout", "1h", "--max-connections", "8"]);
    let raw = RawClient::open(&server.enrol_unproved("shop"));
    let (head, evaluation) = raw.begin(&server, &["alice"]);
    wait_until(|| server.metric("requests_in_progress") + server.metric("evaluations_total") > 0);

    let stalled = [(); 40].map(|()| TcpStream::connect(server.address()).unwrap());
    raw.call(&server, STATUS, b"").succeeds();
    head.answer(evaluation).succeeds();
    stalled[0].set_read_timeout(Some(PATIENCE)).unwrap();
    assert_eq!((&stalled[0]).read(&mut [0]).unwrap(), 0);
}

#[test]
fn only_the_pinned_servers_answer_to_this_request_is_believed() {
    let server = Server::start(&[TRUST]);
    let other = Server::start(&[TRUST]);
    let client = server.enrol("shop");
    client.eval(&other, "alice", "pw").fails(4, "unknown key: the answer from");
    server.new_client().init(&other.url, &server.invite("shop")).fails(4, "is not signed by");

    // A true answer of the right server, to an earlier request.
    let earlier = RawClient::open(&client).call(&server, STATUS, b"");
    let earlier = format!("{}\r\n\r\n{}", earlier.head, String::from_utf8(earlier.body).unwrap());
    let proxy = Relay::start(server.address(), Fault::None);
    let http = client.http(&server).with_server(&proxy.url()).unwrap();
    for (answer, kind) in [
        (&*earlier.leak(), ErrorKind::WrongServer),
        ("HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}", ErrorKind::WrongServer),
        ("HTTP/1.1 429 Slow Down\r\ncontent-length: 0\r\n\r\n", ErrorKind::Throttled),
    ] {
        proxy.reset(server.address(), Fault::Answer(1, answer));
        assert_eq!(block_on(http.key_ring()).unwrap_err().kind(), kind);
    }
}

#[test]
fn a_call_is_repeated_only_if_it_cannot_have_been_charged() {
    let server = Server::start(&[TRUST]);
    let network = Relay::start(server.address(), Fault::Cut(100));
    let http = server.enrol("shop").http(&server).with_server(&network.url()).unwrap();
    let evaluate = |http: &oprf_client::http::HttpClient| {
        block_on(http.evaluate(http.key_id(), b"alice", b"pw")).unwrap_err()
    };

    assert_eq!(evaluate(&http).kind(), ErrorKind::Unavailable);
    assert_eq!(network.connections(), 2, "the same bytes go once more");
    assert_eq!(block_on(http.key_ring()).unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!(network.connections(), 2 + 3);

    network.reset(server.address(), Fault::Stall(0));
    let late = evaluate(&http.with_timeout(Duration::from_millis(200)));
    assert!(late.to_string().contains("did not answer"), "{late}");
}
