//! A limit on the size of files stands in for a full disk: they can be rewritten, but cannot grow.

use std::process::Command;
use std::time::Duration;

use super::health;
use crate::service::TRUST;
use crate::service::cluster::Cluster;
use crate::service::harness::{Server, needed_program, wait_until};
use crate::service::postgres::execute;
use crate::service::raw::RawClient;
use crate::support::finish;

/// Logs in until that fails, and follows `/health` until `make_room` has mended it.
fn assert_unhealthy_until(server: &Server, raw: &RawClient, make_room: impl FnOnce()) {
    wait_until(|| raw.evaluate(server, &[&rand::random::<u64>().to_string()]).status == 503);
    health(server, "503");
    // A load balancer now sends no logins. That must not look like a recovery.
    for _ in 0..30 {
        std::thread::sleep(Duration::from_millis(100));
        assert!(server.get("/health").starts_with("HTTP/1.1 503"));
    }
    make_room();
    health(server, "200");
    raw.evaluate(server, &["alice"]).succeeds();
}

#[test]
#[ignore = "needs PostgreSQL, prlimit"]
fn postgres_is_unhealthy_until_it_has_room() {
    let mut cluster = Cluster::create();
    cluster.run(&["autovacuum=off"]);
    let mut server = Server::init(&["--database", &cluster.url()]);
    server.run(&[TRUST]);
    let raw = RawClient::linear(&server, "shop");
    let past_a_megabyte = "INSERT INTO nonces (client, nonce, expires_at)
        SELECT sha256(''), sha256(int8send(n)), 1e15 FROM generate_series(1, 12000) AS n";
    execute(&cluster.url(), past_a_megabyte);
    cluster.limit_files("1048576");
    assert_unhealthy_until(&server, &raw, || {
        // What needs no new page still works.
        execute(&cluster.url(), "UPDATE server SET believed_time = believed_time");
        server.logs("could not extend file");
        cluster.limit_files("unlimited");
    });
    let left = execute(&cluster.url(), "SELECT COUNT(*) FROM nonces WHERE client = nonce");
    assert_eq!(left, ["0"], "the probe leaves no rows");
}

#[test]
#[ignore = "needs prlimit"]
fn sqlite_is_unhealthy_until_it_has_room() {
    let mut server = Server::init(&[]);
    let mut run = Command::new("sh");
    run.args(["-c", r#"trap '' XFSZ; exec "$0" "$@""#, env!("CARGO_BIN_EXE_dmoprf")]);
    server.run_as(run, &[TRUST]);
    let raw = RawClient::linear(&server, "shop");
    let process = server.process().id().to_string();
    let limit_files = |bytes: &str| {
        let mut prlimit = Command::new(needed_program("prlimit"));
        prlimit.args([&format!("--fsize={bytes}:"), "--pid", &process]);
        finish(prlimit, "").success();
    };
    limit_files("40000");
    assert_unhealthy_until(&server, &raw, || limit_files("unlimited"));
}
