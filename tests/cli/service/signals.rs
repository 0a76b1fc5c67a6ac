//! The server as a process: SIGHUP, its standard error, and what a monitor sees.

use std::fs;
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::sync::Arc;

use oprf_io::tls::{Name, Trust};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::harness::{Server, needed_program, wait_until};
use super::raw::RawClient;
use crate::support::{command, finish};

/// The files of a certificate from a plain `openssl req -x509`, and of its key.
pub(super) fn self_signed(scratch: &Server, name: &str) -> [String; 2] {
    let [certificate, key] = [(); 2].map(|()| scratch.new_path());
    let mut openssl = Command::new(needed_program("openssl"));
    openssl.args([
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        &format!("/CN={name}"),
    ]);
    openssl.args(["-out", &certificate, "-keyout", &key]);
    finish(openssl, "").success();
    [certificate, key]
}

fn presents(server: &Server, certificate: &str) -> bool {
    let trust = Trust::new([CertificateDer::from_pem_file(certificate).unwrap()]);
    let config = Arc::new(trust.client_config(Name::Checked).with_no_client_auth());
    let mut tls = rustls::ClientConnection::new(config, "localhost".try_into().unwrap()).unwrap();
    tls.complete_io(&mut TcpStream::connect(server.address()).unwrap()).is_ok()
}

#[test]
#[ignore = "needs openssl"]
fn sighup_reloads_the_certificate_and_never_stops_the_server() {
    let mut server = Server::start(&[]);
    server.signal("HUP");
    server.logs("no TLS certificate to reload");

    let old = self_signed(&server, "localhost");
    let new = self_signed(&server, "localhost");
    let in_use = [(); 2].map(|()| server.new_path());
    let install = |from: &[String; 2], file: usize| fs::copy(&from[file], &in_use[file]).unwrap();
    install(&old, 0);
    install(&old, 1);
    server.run(&["--tls-cert", &in_use[0], "--tls-key", &in_use[1]]);

    install(&new, 0);
    server.signal("HUP");
    server.logs("kept the earlier TLS certificate");
    assert!(presents(&server, &old[0]) && !presents(&server, &new[0]));
    install(&new, 1);
    server.signal("HUP");
    server.logs("reloaded the TLS certificate");
    assert!(presents(&server, &new[0]) && !presents(&server, &old[0]));
}

#[test]
fn a_log_that_nobody_reads_costs_only_its_lines() {
    let mut server = Server::init(&[]);
    let mut run = command(&[""; 0]);
    run.stderr(Stdio::piped());
    server.run_unlogged(run, &[]);
    wait_until(|| {
        (0..500).for_each(|_| assert!(server.get("/elsewhere").starts_with("HTTP/1.1 404")));
        server.metric("log_lines_dropped_total") > 0
    });
    let (_, output) = RawClient::linear(&server, "shop").login(&server, "alice");
    assert_eq!(output, server.plain("shop", "alice", "input"));
    server.signal("TERM");
    wait_until(|| server.process().try_wait().unwrap().is_some_and(|status| status.success()));
}

#[test]
fn a_fresh_servers_series_start_at_zero_and_a_due_backup_shows() {
    let server = Server::start(&[]);
    let metrics = server.get("/metrics");
    for route in ["/v1/evaluate", "/v1/login", "/v1/client/key"] {
        let series = format!(r#"dmoprf_requests_total{{route="{route}",outcome="bad_proof"}} 0"#);
        assert!(metrics.lines().any(|line| line == series), "{metrics}");
    }
    assert!(metrics.contains("\ndmoprf_log_lines_dropped_total 0\n"));
    assert_eq!(server.metric("backup_due"), 1);
    server.admin("backup", &[&server.new_path()]).success();
    wait_until(|| server.metric("backup_due") == 0);
    server.admin("rotate", &[]).success();
    wait_until(|| server.metric("backup_due") == 1);
}
