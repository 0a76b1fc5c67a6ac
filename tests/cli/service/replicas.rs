//! Replicas on PostgreSQL. These need DMOPRF_TEST_POSTGRES, as `.ci/run` sets it.

use super::TRUST;
use super::harness::{Server, wait_until};
use super::postgres::{Database, execute};
use super::raw::{RawClient, STATUS};
use super::relay::{Fault, Relay};

#[test]
#[ignore = "needs PostgreSQL"]
fn two_replicas_agree_and_share_one_limit() {
    let database = Database::create();
    let (mut first, mut second) = (Server::init(&["--database", &database.url()]), Server::empty());
    second.admin("init", &["--database", &database.url()]).fails(2, "server join");
    second.admin("join", &["--from", &first.dir]).success();
    for server in [&mut first, &mut second] {
        server.run(&[TRUST, "--rate", "3/h", "--threads", "4", "--queue-timeout", "1h"]);
    }

    // Enrolled with one, and served by both.
    let client = second.enrol_unproved("shop");
    let plain = second.plain("shop", "alice", "pw");
    for server in [&first, &second] {
        assert_eq!(client.eval(server, "alice", "pw").success(), plain);
    }

    let raw = RawClient::open(&client);
    let start = std::sync::Barrier::new(12);
    let mut statuses: Vec<u16> = std::thread::scope(|scope| {
        let guess = |server| {
            let (raw, start) = (&raw, &start);
            scope.spawn(move || {
                let body = raw.evaluation(&["bob"]);
                let head = raw.head(super::raw::EVALUATE, &body);
                start.wait();
                head.call(server, &body).status
            })
        };
        let guesses: Vec<_> = [&first, &second].repeat(6).into_iter().map(guess).collect();
        guesses.into_iter().map(|guess| guess.join().unwrap()).collect()
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [[200; 3].as_slice(), &[429; 9]].concat());

    let head = raw.head(STATUS, b"");
    head.call(&first, b"").succeeds();
    head.call(&second, b"").refuses(401, "replayed");
    first.admin("rotate", &[]).success();
    first.admin("retire", &["1", "--force"]).success();
    raw.evaluate(&second, &["carol"]).refuses(410, "retired_key");
    first.admin("revoke", &["--tenant", "shop"]).success();
    raw.call(&second, STATUS, b"").refuses(403, "revoked");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn without_its_database_the_service_refuses_and_then_recovers() {
    let database = Database::create();
    let network = Relay::start(&database.address, Fault::None);
    let mut server = Server::init(&["--database", &database.url_through(&network.address)]);
    server.run(&[TRUST, "--rate", "1/h"]);
    let client = server.enrol_unproved("shop");
    client.eval(&server, "alice", "pw").success();
    let health = |status: &str| wait_until(|| server.get("/health")[9..].starts_with(status));

    network.reset(&database.address, Fault::Cut(0));
    client.eval(&server, "bob", "pw").fails(4, "cannot use its database");
    health("503");
    assert_eq!((server.metric("database_up"), server.metric("evaluations_total")), (0, 1));

    network.reset(&database.address, Fault::None);
    health("200");
    assert_eq!(client.eval(&server, "bob", "pw").success(), server.plain("shop", "bob", "pw"));
    client.eval(&server, "alice", "pw").fails(3, "throttled");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_backup_moves_a_server_to_postgres_and_lets_a_replica_join() {
    let database = Database::create();
    let (url, backup) = (database.url(), super::fixture("v1/backup.txt"));
    let replica = Server::empty();
    replica.admin("join", &["--from", &backup, "--database", &url]).fails(4, "holds no server");
    let moved = Server::init(&["--restore", &backup, "--database", &url]);
    replica.admin("join", &["--from", &backup, "--database", &url]).success();
    let original = Server::init(&["--restore", &backup]);
    assert_eq!(replica.plain("shop", "alice", "pw"), original.plain("shop", "alice", "pw"));
    Server::empty()
        .admin("join", &["--from", &Server::init(&[]).dir, "--database", &url])
        .fails(4, "another server");

    let again = moved.new_path();
    moved.admin("backup", &[&again]).success();
    let counts = |path| std::fs::read_to_string(path).unwrap().lines().nth(1).unwrap().to_owned();
    assert_eq!(counts(&again), counts(&backup));

    execute(&url, "INSERT INTO dmoprf_migrations (version) VALUES (1000)");
    moved.admin("run", &[]).fails(4, "newer version");
}
