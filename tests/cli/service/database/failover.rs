//! URLs with several hosts.

use std::net::TcpListener;
use std::process::Command;

use super::health;
use crate::service::TRUST;
use crate::service::cluster::Cluster;
use crate::service::harness::{Server, needed_program, wait_until};
use crate::service::postgres::execute;
use crate::service::raw::{RawClient, STATUS};
use crate::service::stores::{save_settings, settings};
use crate::support::finish;

fn url(ports: [u16; 2], options: &str) -> String {
    let [first, second] = ports;
    format!("postgres://dmoprf@127.0.0.1:{first},127.0.0.1:{second}/postgres?{options}")
}

fn point(server: &Server, url: &str) {
    let mut settings = settings(server);
    settings["database"] = url.into();
    save_settings(server, &settings);
}

fn running(mut cluster: Cluster) -> Cluster {
    cluster.run(&[]);
    cluster
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_leaves_a_frozen_host_for_the_promoted_one() {
    let first = running(Cluster::create());
    let mut server = Server::init(&["--database", &first.url()]);
    server.run(&[]);
    let raw = RawClient::linear(&server, "shop");
    let second = running(first.lagging_standby());
    // The default time-out is longer than the health check waits.
    point(&server, &url([first.port, second.port], ""));
    server.run(&[TRUST]);
    let (_, output) = raw.login(&server, "alice");

    first.freeze();
    execute(&second.url(), "SELECT pg_promote()");
    wait_until(|| raw.evaluate(&server, &["bob"]).status != 503);
    health(&server, "200");
    assert_eq!(raw.login(&server, "alice").1, output);
    assert_eq!(server.plain("shop", "alice", "input"), output);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_silent_host_is_not_tried_again_while_another_answers() {
    let cluster = running(Cluster::create());
    let mut server = Server::init(&["--database", &cluster.url()]);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let ports = [silent.local_addr().unwrap().port(), cluster.port];
    point(&server, &url(ports, "connect_timeout=3"));
    server.run(&[]);
    for _ in 0..3 {
        // Not one that is still connecting, whose failure would rightly lead to the other host.
        let sessions = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                        WHERE application_name = 'dmoprf' AND query LIKE '%server%'";
        wait_until(|| !execute(&cluster.url(), sessions).is_empty());
    }
    health(&server, "200");
    silent.set_nonblocking(true).unwrap();
    assert_eq!(silent.incoming().map_while(Result::ok).count(), 1);
}

#[test]
fn each_host_gets_its_own_time_out_and_its_own_line_in_the_error() {
    let silent = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let ports = silent.each_ref().map(|listener| listener.local_addr().unwrap().port());
    let init = Server::empty().admin("init", &["--database", &url(ports, "connect_timeout=1")]);
    for port in ports {
        init.fails(4, &format!(":{port}: it did not answer within the connect_timeout of 1s"));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn target_session_attrs_chooses_the_host() {
    let primary = running(Cluster::create());
    let server = Server::init(&["--database", &primary.url()]);
    let standby = running(primary.lagging_standby());
    let (p, s) = (primary.port, standby.port);
    let invite = |ports, wanted: &str| {
        point(&server, &url(ports, &format!("target_session_attrs={wanted}")));
        server.admin("invite", &["--tenant", "shop"])
    };
    for wanted in ["primary", "read-write", "any"] {
        invite([s, p], wanted).success();
    }
    for wanted in ["standby", "read-only", "prefer-standby"] {
        invite([p, s], wanted).fails(4, "read-only transaction");
    }
    invite([p, p], "prefer-standby").success();
    invite([s, s], "primary").fails(4, "it is a standby");
    invite([s, s], "read-write").fails(4, "it is read-only");
    invite([p, p], "standby").fails(4, "it is no standby");
    invite([p, p], "read-only").fails(4, "it is not read-only");

    // A primary that is read-only by a setting is still a primary.
    let read_only = "options=-c%20default_transaction_read_only%3Don";
    invite([s, p], &format!("primary&{read_only}")).fails(4, "read-only transaction");
    invite([s, p], &format!("read-write&{read_only}")).fails(4, "it is read-only");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn urls_that_psql_takes_connect() {
    let cluster = running(Cluster::create());
    let server = Server::init(&["--database", &cluster.url()]);
    let port = cluster.port;
    for url in [
        format!("postgres://dmoprf@localhost/postgres?port={port}&keepalives_count=3"),
        format!(
            "postgres://x@localhost:1/x?port={port}&host=127.0.0.1&dbname=postgres&user=dmoprf"
        ),
        format!("postgres://localhost:{port}/postgres?user=dmoprf&fallback_application_name=a@b"),
        format!("host=localhost port=1 port={port} user=dmoprf dbname=postgres options=''"),
        format!("{}&gssencmode=disable&client_encoding=utf8&sslcompression=0", cluster.url()),
        format!("{}&ssl=true&sslsni=1&ssl_min_protocol_version=TLSv1.2", cluster.url()),
    ] {
        let mut psql = Command::new(needed_program("psql"));
        psql.args([&url, "-c", "SELECT 1"]);
        finish(psql, "").success();
        point(&server, &url);
        server.admin("keys", &[]).success();
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_newest_backup_mends_what_a_lagging_standby_undid() {
    let first = running(Cluster::create());
    let mut server = Server::lasting(&["--database", &first.url()]);
    server.back_up();
    server.run(&[]);
    let revoked = RawClient::linear(&server, "blog");
    let second = running(first.lagging_standby());
    server.admin("revoke", &["--tenant", "blog"]).success();
    server.admin("rotate", &[]).success();
    let backup = server.back_up();
    let output = server.plain("shop", "alice", "input");

    drop(first);
    execute(&second.url(), "SELECT pg_promote()");
    point(&server, &second.url());
    server.run(&[]);
    revoked.call(&server, STATUS, b"").succeeds();
    assert_ne!(server.plain("shop", "alice", "input"), output);

    execute(&second.url(), "CREATE DATABASE mended");
    let empty = second.url().replace("/postgres?", "/mended?");
    let mut mended = Server::lasting(&["--restore", &backup, "--database", &empty]);
    mended.run(&[]);
    assert_eq!(mended.plain("shop", "alice", "input"), output);
    revoked.call(&mended, STATUS, b"").refuses(403, "revoked");
}
