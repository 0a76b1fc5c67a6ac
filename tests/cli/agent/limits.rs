//! Malformed, oversized, slow and surplus requests, and stopping.

use std::io::Write;
use std::path::Path;

use super::harness::wait_until;
use super::process::{Agent, Answer, Stream, request};
use super::{HASH, VERIFY, login, site};

/// With the server paused, the login stays in progress.
fn start_login(agent: &Agent, record: &str) -> Box<dyn Stream> {
    let before = agent.metric("requests_in_progress");
    let stream = agent.send(request(VERIFY, "", &login("hunter2", Some(record), "alice")));
    wait_until(|| agent.metric("requests_in_progress") > before);
    stream
}

#[test]
fn malformed_json_is_refused_and_never_quoted() {
    let (_server, _, agent) = site(&[], &[]);
    let nested = format!(r#"{{"password": {}"#, "[".repeat(100_000));
    for body in [
        "",
        "password=73313371",
        r#""73313371""#,
        r#"["73313371", null, "alice"]"#,
        r#"{"password": "73313371"#,
        r#"{"password": "73313371\ud800", "stored": null, "name": "a"}"#,
        r#"{"password": 73313371, "stored": null, "name": "a"}"#,
        r#"{"password": null, "stored": null, "name": "a"}"#,
        r#"{"password": "x", "stored": 73313371, "name": "a"}"#,
        r#"{"password": "x", "stored": false, "name": "a"}"#,
        r#"{"password": "73313371", "name": "a"}"#,
        r#"{"password": "x", "stored": null, "name": "a", "73313371": 1}"#,
        r#"{"password": "73313371", "stored": null, "stored": null, "name": "a"}"#,
        r#"{"password": {"hex": "73313371z"}, "stored": null, "name": "a"}"#,
        r#"{"password": {"hex": "73313371", "hex": "00"}, "stored": null, "name": "a"}"#,
        r#"{"password": {"73313371": "00"}, "stored": null, "name": "a"}"#,
        r#"{"password": "x", "stored": null, "name": "a"} 73313371"#,
        &nested,
    ] {
        let answer = agent.ask(VERIFY, body);
        answer.refuses(400, "malformed");
        assert!(
            answer.body.contains("STRING or null") && !answer.body.contains("7331"),
            "{answer:?}"
        );
    }
    let not_utf_8 = b"POST /v1/hash HTTP/1.1\r\ncontent-length: 16\r\n\r\n{\"password\":\"\xe9\"}";
    Answer::read(agent.send(not_utf_8)).refuses(400, "malformed");
    let bad_chunk = "POST /v1/hash HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\nzz\r\n";
    Answer::read(agent.send(bad_chunk)).refuses(400, "malformed");
    assert_eq!(Answer::read(agent.send("not http\r\n\r\n")).status, 400);
    agent.ask("POST /73313371?password=73313371", "").refuses(404, "unknown_route");

    agent.ask(HASH, "\u{feff}\r\n{ \"password\" : \"x\" }\r\n").success();
    wait_until(|| agent.log().contains(r#""outcome":"ok""#));
    assert!(!agent.log().contains("73313371"), "{}", agent.log());
}

#[test]
fn oversized_requests_are_refused_without_waiting_for_them() {
    let (_server, _, agent) = site(&[], &["--io-timeout", "1h"]);
    let announced = "POST /v1/hash HTTP/1.1\r\ncontent-length: 99999999999999\r\n\r\n";
    Answer::read(agent.send(announced)).refuses(413, "too_large");
    let padded = |len: usize| r#"{"password": "x"}"#.to_owned() + &" ".repeat(len - 17);
    agent.ask(HASH, &padded(512 << 10)).success();
    agent.ask(HASH, &padded((512 << 10) + 1)).refuses(413, "too_large");

    let chunked = "POST /v1/hash HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n";
    let endless = format!("{chunked}ffffffff\r\n{}", padded(600_000));
    Answer::read(agent.send(endless)).refuses(413, "too_large");
    let long_header = format!("x: {}\r\n", "x".repeat(100_000));
    assert_eq!(Answer::read(agent.send(request(HASH, &long_header, ""))).status, 431);
    Answer::read(agent.send(format!("{chunked}20\r\n{}\r\n0\r\n\r\n", padded(32)))).success();
}

#[test]
fn slow_requests_are_told_so_and_take_no_place_in_the_queue() {
    const HALF_A_HEAD: &str = "POST /v1/hash HTTP/1.1\r\n";
    const HALF_A_BODY: &str = "POST /v1/hash HTTP/1.1\r\ncontent-length: 99\r\n\r\n{";
    let (server, client, hasty) = site(&[], &["--io-timeout", "1s"]);
    for stream in [HALF_A_HEAD, HALF_A_BODY].map(|half| hasty.send(half)) {
        Answer::read(stream).refuses(408, "too_slow");
    }
    hasty.hash("hunter2");

    // More of them than it keeps connections.
    let patient = Agent::start(&server, &client, &["--io-timeout", "1h", "--queue", "1"]);
    let halves = [HALF_A_HEAD, HALF_A_BODY].into_iter().cycle();
    let _stalled: Vec<_> = halves.take(270).map(|half| patient.send(half)).collect();
    patient.hash("hunter2");
}

#[test]
fn a_full_queue_refuses_and_a_caller_that_hangs_up_frees_its_place() {
    let (server, _, agent) = site(&[], &["--queue", "1", "--threads", "1"]);
    let record = agent.hash("hunter2");
    server.signal("STOP");
    let caller = start_login(&agent, &record);
    let busy = agent.verify("hunter2", &record);
    busy.refuses(503, "busy");
    assert_eq!(busy.header("retry-after"), Some("1"));

    drop(caller);
    wait_until(|| agent.metric(r#"requests_total{route="/v1/verify",outcome="abandoned"}"#) == 1);
    server.signal("CONT");
    wait_until(|| agent.verify("hunter2", &record).status == 200);
}

#[cfg(target_os = "linux")]
#[test]
fn a_burst_takes_the_memory_of_only_as_many_hashes_as_there_are_threads() {
    const KIB: u64 = 128 << 10;
    let options = ["--threads", "1", "--passes", "1", "--memory", &KIB.to_string()];
    let (_server, _, agent) = site(&[], &options);
    for caller in [(); 6].map(|()| agent.send(request(HASH, "", r#"{"password": "x"}"#))) {
        Answer::read(caller).success();
    }
    let status = std::fs::read_to_string(format!("/proc/{}/status", agent.process.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let peak: u64 = peak.trim_end_matches("kB").trim().parse().unwrap();
    assert!((KIB..2 * KIB).contains(&peak), "{peak} KiB");
}

#[test]
fn a_connection_serves_again_after_a_wrong_password() {
    let (_server, _, agent) = site(&[], &[]);
    let record = agent.hash("hunter2");
    let mut stream = agent.connect();
    for (password, status) in [("hunter2", 200), ("guess", 401), ("hunter2", 200)] {
        let request = request(VERIFY, "", &login(password, Some(&record), "alice"));
        stream.write_all(request.as_bytes()).unwrap();
        assert_eq!(Answer::read(&mut stream).status, status);
    }
}

#[test]
fn sigterm_finishes_logins_and_frees_the_path_for_a_successor() {
    let (server, client, mut agent) = site(&[], &[]);
    let record = agent.hash("hunter2");
    server.signal("STOP");
    let caller = start_login(&agent, &record);
    agent.signal("TERM");
    wait_until(|| agent.log().contains("draining"));
    assert!(!Path::new(&agent.address).exists());
    let successor = crate::support::command(&["agent", "--socket", &agent.address]);
    let successor = Agent::run(successor, &server, &client);

    server.signal("CONT");
    Answer::read(caller).success();
    assert!(agent.process.wait().unwrap().success());
    successor.verify("hunter2", &record).success();
}
