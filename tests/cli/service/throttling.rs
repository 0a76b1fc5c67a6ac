//! The three limits on guessing.

use std::time::Duration;

use oprf_client::http::ErrorKind;

use super::TRUST;
use super::harness::{Server, block_on, wait_until};
use super::raw::RawClient;

#[test]
fn a_tag_has_one_rate_over_its_tenants_clients() {
    let server = Server::start(&[TRUST, "--rate", "2/h"]);
    let [first, second, foreign] = ["shop", "shop", "blog"].map(|name| server.enrol(name));
    let raw = RawClient::open(&first);
    let http = second.http(&server);

    let too_many = raw.evaluate(&server, &["alice"; 3]);
    too_many.refuses(422, "batch_exceeds_rate");
    assert_eq!(too_many.header("retry-after"), "");
    raw.evaluate(&server, &["alice", "alice"]).succeeds();

    let throttled = raw.evaluate(&server, &["bob", "alice"]);
    throttled.refuses(429, "throttled");
    assert!((3000..=3600).contains(&throttled.header("retry-after").parse::<u32>().unwrap()));
    second.eval(&server, "alice", "pw").fails(3, "Try again in");
    let error = block_on(http.evaluate(http.key_id(), b"alice", b"pw")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Throttled);
    assert!(error.retry_after().unwrap() > Duration::from_secs(3000));
    // Each refusal was asked for once, and cost no work.
    assert_eq!(server.metric(r#"requests_total{route="/v1/evaluate",outcome="throttled"}"#), 3);
    assert_eq!(server.metric("evaluations_total"), 2);

    assert_eq!(foreign.eval(&server, "alice", "pw").success(), server.plain("blog", "alice", "pw"));
    server.admin("unlock", &["--tag", "alice"]).fails(2, "--tenant");
    server.admin("unlock", &["--tenant", "shpo", "--tag", "alice"]).fails(2, "unknown tenant");
    server
        .admin("unlock", &["--tenant", "shop", "--tag", "bob"])
        .succeeds_saying("Nothing to unlock");
    server.admin("unlock", &["--tenant", "shop", "--tag-hex", "616c696365"]).success();
    assert_eq!(second.eval(&server, "alice", "pw").success(), server.plain("shop", "alice", "pw"));
}

#[test]
fn by_default_a_tag_gets_thirty_an_hour_and_a_client_has_a_rate_too() {
    let mut server = Server::start(&[TRUST]);
    let client = server.enrol("shop");
    let raw = RawClient::open(&client);
    let refusal = raw.evaluate(&server, &["alice"; 31]);
    assert!(refusal.json()["message"].as_str().unwrap().contains("30/h"));
    server.logs(r#""lifetime_cap":1048576"#);

    server.run(&[TRUST, "--client-rate", "20/h"]);
    let waiting = raw.begin(&server, &["a", "b", "c", "d"].repeat(5));
    wait_until(|| server.metric("evaluations_total") > 0);
    drop(waiting);
    client.eval(&server, "e", "pw").fails(3, "the client has used its rate of 20/h");
    let id = client.http(&server).id().to_string();
    server.admin("unlock", &["--client", &id[..8]]).succeeds_saying("forgiven: 20");
    raw.evaluate(&server, &["e"]).succeeds();
}

#[test]
fn a_clients_own_rate_lifts_nobody_elses_and_outlasts_a_restoration() {
    let options = [TRUST, "--client-rate", "1/h"];
    let server = Server::start(&options);
    let token = server.admin("invite", &["--tenant", "shop", "--client-rate", "3/90min"]).success();
    let big = RawClient::invited(&server, token.trim_end());
    let small = RawClient::linear(&server, "shop");
    let rates = |server: &Server| -> Vec<String> {
        let table = server.admin("clients", &[]).success();
        table.lines().skip(1).map(|row| row.split_whitespace().nth(5).unwrap().into()).collect()
    };
    assert_eq!(rates(&server), ["3/1h30m", "default"]);
    small.evaluate(&server, &["a", "b"]).refuses(422, "batch_exceeds_rate");
    big.evaluate(&server, &["a", "b", "c"]).succeeds();
    big.evaluate(&server, &["d"]).refuses(429, "throttled");

    let id = hex::encode(big.id());
    server.admin("rate", &[&id[..8], "4/h"]).success();
    big.evaluate(&server, &["d"]).succeeds();
    big.evaluate(&server, &["e"]).refuses(429, "throttled");
    let backup = server.new_path();
    server.admin("backup", &[&backup]).success();
    assert_eq!(rates(&Server::init(&["--restore", &backup])), ["4/h", "default"]);
    server.admin("rate", &[&id, "--default"]).success();
    big.evaluate(&server, &["e", "f"]).refuses(422, "batch_exceeds_rate");
    server.admin("rate", &[&id, "0/h"]).fails(2, "at least 1");
}
