//! `--listen`.

use std::fs;

use super::harness::Server;
use super::process::Agent;
use super::{HASH, VERIFY, login};
use crate::support::{command, dmoprf};

const TOKEN: &str = "c2l4dGVlbiBieXRlcyBvciBtb3Jl+/==";

#[test]
fn it_takes_the_token_and_nothing_that_a_web_page_could_send() {
    let server = Server::start(&[]);
    let file = server.new_path();
    fs::write(&file, format!("\u{feff}{TOKEN}\r\n")).unwrap();
    let agent = command(&["agent", "--listen", "127.0.0.1:0", "--token-file", &file]);
    let agent = Agent::run(agent, &server, &server.enrol("shop"));
    let good = format!(
        "host: 127.0.0.1:1\r\nauthorization: Bearer {TOKEN}\r\ncontent-type: application/json\r\n"
    );
    let verify = |from: &str, to: &str| {
        assert!(good.contains(from));
        agent.ask_with(VERIFY, &good.replacen(from, to, 1), &login("guess", None, "bob"))
    };
    agent.ask_with(HASH, &good, r#"{"password": "x"}"#).success();
    for (from, to) in [
        ("127.0.0.1:1", "LocalHost"),
        ("127.0.0.1", "[::1]"),
        ("Bearer", "bearer"),
        ("json", "JSON; charset=utf-8"),
        // As Node's `fetch` sends it.
        ("host", "sec-fetch-mode: cors\r\nhost"),
    ] {
        verify(from, to).refuses(401, "wrong_password");
    }

    let evaluations = server.metric("evaluations_total");
    for (from, to) in
        [("authorization", "x"), (TOKEN, ""), ("==", "="), ("==", "==="), ("Bearer", "Basic")]
    {
        verify(from, to).refuses(403, "bad_token");
    }
    for route in ["GET /health", "GET /metrics", "GET /openapi.json", "GET /"] {
        agent.ask_with(route, "host: localhost\r\n", "").refuses(403, "bad_token");
    }
    for (from, to) in [
        ("host", "origin: http://127.0.0.1:1\r\nhost"),
        ("host", "origin: null\r\nhost"),
        ("host", "sec-fetch-site: same-origin\r\nhost"),
        ("host", "x"),
        ("127.0.0.1", "rebound.example"),
        ("127.0.0.1", "127.0.0.1.example"),
        ("127.0.0.1", "localhost.example"),
        ("127.0.0.1", "0.0.0.0"),
    ] {
        verify(from, to).refuses(403, "web_page");
    }
    for (from, to) in [("content-type", "x"), ("application", "text/plain; application")] {
        verify(from, to).refuses(415, "not_json");
    }
    assert_eq!(server.metric("evaluations_total"), evaluations);
    assert!(!agent.log().contains(TOKEN));
}

#[test]
fn it_does_not_start_without_a_token_or_beyond_loopback() {
    let scratch = Server::empty();
    let file = scratch.new_path();
    // The folder holds no client, so nothing can come to listen.
    let start =
        |options: &[&str]| dmoprf(&[&["agent", "--dir", &scratch.dir], options].concat(), "");
    start(&[]).fails(2, "--socket");
    start(&["--listen", "127.0.0.1:0"]).fails(2, "--token-file");
    start(&["--listen", "0.0.0.0:0", "--token-file", &file]).fails(2, "only on loopback");
    let with_token = ["--listen", "127.0.0.1:0", "--token-file", &file];
    start(&with_token).fails(2, "cannot read");
    for text in ["", "\n", "short", "two words that are long enough"] {
        fs::write(&file, text).unwrap();
        start(&with_token).fails(2, "must hold just a token");
    }
}
