//! The limits on guessing.

use std::time::Duration;

use oprf_client::http::ErrorKind;

use super::TRUST;
use super::harness::{Server, block_on, wait_until};
use super::raw::{Answer, EVALUATE, RawClient};
use super::stores::{Store, on_each_store};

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
    for (route, count) in [("/v1/evaluate", 2), ("/v1/evaluate/verifiable", 1)] {
        let series = format!(r#"requests_total{{route="{route}",outcome="throttled"}}"#);
        assert_eq!(server.metric(&series), count);
    }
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
fn by_default_a_tag_gets_thirty_an_hour_and_a_client_can_be_given_a_rate() {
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

on_each_store!(
    made_up_names_lock_nobody_out_and_are_reported_once,
    each_refusal_names_its_limit_and_its_advice_unlocks_that_one,
    a_tenants_tag_rate_is_its_own_and_outlasts_a_rekey_and_a_restoration,
    a_tag_rate_that_the_server_did_not_write_counts_for_nothing,
    counts_go_with_their_key_and_idle_ones_in_time,
);

/// Without a proof a request is charged and then refused, which spares the evaluations.
fn made_up_names_lock_nobody_out_and_are_reported_once(mut server: Server, _store: Store) {
    const WARNING: &str = "a client has passed 10000/h";
    server.run(&["--rate", "50/h"]);
    let raw = RawClient::linear(&server, "shop");
    let names: Vec<_> = (0..250).map(|name| name.to_string()).collect();
    let body = raw.evaluation(&names.iter().map(String::as_str).collect::<Vec<_>>());
    for _ in 0..40 {
        raw.call(&server, EVALUATE, &body).refuses(422, "bad_proof");
    }
    assert_eq!(server.metric("heavy_client_requests_total"), 0);
    for user in ["alice", "bob"] {
        assert_eq!(raw.login(&server, user).1, server.plain("shop", user, "input"));
    }
    assert_eq!(server.metric("heavy_client_requests_total"), 2);
    wait_until(|| server.log().matches(r#""route":"/v1/login""#).count() == 2);
    assert_eq!(server.log().matches(WARNING).count(), 1);

    // A limit that comes later counts what went before.
    server.admin("rate", &[&hex::encode(raw.id()), "10000/h"]).success();
    raw.evaluate(&server, &["carol"]).refuses(429, "throttled");
}

/// Checks that the answer, the log and the metrics name `limit`, and gives the message.
#[track_caller]
fn hit(server: &Server, answer: Answer, limit: &str) -> String {
    assert_eq!(answer.json()["limit"], limit, "{}", answer.json());
    assert_eq!(server.metric(&format!(r#"limit_hits_total{{limit="{limit}"}}"#)), 1);
    server.logs(&format!(r#""limit":"{limit}","status":{}"#, answer.status));
    answer.json()["message"].as_str().unwrap().into()
}

fn each_refusal_names_its_limit_and_its_advice_unlocks_that_one(mut server: Server, _store: Store) {
    server.run(&[TRUST, "--rate=1/h", "--client-rate=4/h", "--lifetime-cap=3"]);
    let [shop, blog] = ["shop", "blog"].map(|tenant| RawClient::linear(&server, tenant));
    server.admin("rate", &["--tenant", "blog", "--tag-rate", "2/h"]).success();
    shop.evaluate(&server, &["alice"]).succeeds();
    blog.evaluate(&server, &["alice"; 2]).succeeds();
    for (raw, limit) in [(&shop, "tag"), (&blog, "tenant_tag")] {
        let message = hit(&server, raw.evaluate(&server, &["alice"]), limit);
        assert!(message.contains("`--tenant NAME --tag TAG`"), "{message}");
        server.admin("unlock", &["--tenant", &raw.tenant, "--tag", "alice"]).success();
        raw.evaluate(&server, &["alice"]).succeeds();
    }
    let message = hit(&server, blog.evaluate(&server, &["alice"]), "lifetime_cap");
    assert!(message.contains("rotate") && !message.contains("unlock"), "{message}");

    shop.evaluate(&server, &["bob", "carol"]).succeeds();
    let message = hit(&server, shop.evaluate(&server, &["dan"]), "client");
    server.logs("all of its users are refused");
    let advice: Vec<_> = message.split('`').nth(1).unwrap().split(' ').collect();
    server.admin(advice[2], &advice[3..]).succeeds_saying("forgiven: 4");
    shop.evaluate(&server, &["dan"]).succeeds();
}

fn tag_rates(server: &Server) -> String {
    server.admin("rate", &[]).success().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn a_tenants_tag_rate_is_its_own_and_outlasts_a_rekey_and_a_restoration(
    mut server: Server,
    _store: Store,
) {
    let options = [TRUST, "--rate", "1/h"];
    server.run(&options);
    let [shop, blog] = ["shop", "blog"].map(|tenant| RawClient::linear(&server, tenant));
    shop.evaluate(&server, &["alice"]).succeeds();
    server.admin("rate", &["--tenant", "shop", "--tag-rate", "3/90min"]).success();
    assert_eq!(tag_rates(&server), "TENANT TAG-RATE blog default shop 3/1h30m");
    shop.evaluate(&server, &["alice"; 2]).succeeds();
    shop.evaluate(&server, &["alice"]).refuses(429, "throttled");
    blog.evaluate(&server, &["alice"; 2]).refuses(422, "batch_exceeds_rate");
    for (arguments, fault) in [
        (&["--tenant", "shpo", "--tag-rate", "3/h"][..], "unknown tenant"),
        (&["--tenant", "shop"], "--tag-rate"),
        (&["--tag-rate", "3/h"], "--tenant"),
        (&["--default"], "--tenant"),
        (&["web", "--tag-rate", "3/h"], "cannot be used"),
    ] {
        server.admin("rate", arguments).fails(2, fault);
    }

    server.kill();
    server.admin("rekey", &[]).success();
    let backup = server.new_path();
    server.admin("backup", &[&backup]).success();
    for server in [&mut Server::init(&["--restore", &backup]), &mut server] {
        server.run(&options);
        let shop = RawClient::linear(server, "shop");
        shop.evaluate(server, &["bob"; 4]).refuses(422, "batch_exceeds_rate");
        assert_eq!(tag_rates(server), "TENANT TAG-RATE blog default shop 3/1h30m");
        let body = shop.evaluation(&["bob"; 2]);
        assert!(shop.call(server, EVALUATE, &body).json()["limit"].is_null());
        server.admin("rate", &["--tenant", "shop", "--default"]).success();
        shop.call(server, EVALUATE, &body).refuses(422, "batch_exceeds_rate");
    }
}

fn a_tag_rate_that_the_server_did_not_write_counts_for_nothing(mut server: Server, store: Store) {
    server.run(&[TRUST, "--rate", "1/h"]);
    let [shop, _] = ["shop", "blog"].map(|tenant| RawClient::linear(&server, tenant));
    for (tenant, change) in [
        ("shop", "rate_count = 9"),
        ("shop", "rate_period = 1000"),
        ("shop", "rate_count = -1"),
        ("shop", "mac = ''"),
        ("blog", "tenant = 'shop'"),
    ] {
        store.write(&server, "DELETE FROM tag_rates");
        server.admin("rate", &["--tenant", tenant, "--tag-rate", "2/h"]).success();
        store.write(&server, &format!("UPDATE tag_rates SET {change}"));
        shop.evaluate(&server, &["alice"; 2]).refuses(422, "batch_exceeds_rate");
    }
    server.logs("a tag rate that this server did not write");
    server.admin("rekey", &[]).success();
    assert_eq!(tag_rates(&server), "TENANT TAG-RATE blog default shop default");
}

fn counts_go_with_their_key_and_idle_ones_in_time(mut server: Server, store: Store) {
    let counts = |server: &Server| store.number(server, "SELECT COUNT(*) FROM lifetime_counts");
    server.run(&[TRUST]);
    let raw = RawClient::linear(&server, "shop");
    raw.evaluate(&server, &["made up", "alice", "alice", "alice"]).succeeds();
    let step = store.number(&server, "SELECT step_ends_at - step_began_at FROM server");
    assert!(1000 * 365 * 86_400_000 / step < 1 << 20);
    store.write(&server, "UPDATE server SET step = step + 2");
    wait_until(|| counts(&server) == 1);

    server.kill();
    server.admin("rotate", &[]).success();
    server.admin("retire", &["1", "--force"]).success();
    assert_eq!(counts(&server), 1);
    server.admin("destroy", &["1", "--force", "--yes"]).success();
    assert_eq!(counts(&server), 0);
}
