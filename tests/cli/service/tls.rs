//! HTTPS. The fixtures are a throwaway authority, and its certificate for 127.0.0.1.

use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::Arc;

use rustls::NamedGroup::X25519MLKEM768;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::harness::Server;
use super::{TRUST, fixture};
use crate::support::{command, dmoprf};

/// From a plain `openssl req -x509 -subj /CN=localhost`.
fn plain_certificate(name: &str) -> String {
    format!("{}/io/fixtures/{name}.pem", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn a_certificate_from_a_plain_openssl_req_works_as_a_pin() {
    let [certificate, key] = ["plain", "test-only-key"].map(plain_certificate);
    let server = Server::start(&[TRUST, "--tls-cert", &certificate, "--tls-key", &key]);
    let dir = server.new_path();
    let token = server.invite("shop");
    let init = |url: &str, trusted: &str| {
        let folder = ["client", "init", "--dir", &dir, "--invite", &token];
        dmoprf(&[&folder[..], &["--server", url, "--ca-cert", trusted]].concat(), "")
    };
    let by_name = server.url.replace("127.0.0.1", "localhost");
    init(&by_name, &fixture("tls/authority.pem")).fails(4, "give its own or its private");
    init(&server.url, &certificate).fails(4, "not valid for name \"127.0.0.1\"");
    init(&by_name, &certificate).success();
    let output = dmoprf(&["client", "eval", "--dir", &dir, "--tag", "alice"], "pw").success();
    assert_eq!(output, server.plain("shop", "alice", "pw"));
}

#[test]
fn both_sides_speak_tls_with_the_hybrid_key_exchange() {
    let [authority, certificate, key] = ["authority", "certificate", "test-only-key"]
        .map(|name| fixture(&format!("tls/{name}.pem")));
    let mut server = Server::init(&[]);
    server.admin("run", &["--tls-cert", &key, "--tls-key", &key]).fails(2, "PEM certificate");
    server.admin("run", &["--tls-cert", &authority, "--tls-key", &key]).fails(2, "cannot use");
    let one_line = server.new_path();
    std::fs::write(&one_line, std::fs::read_to_string(&key).unwrap().replace('\n', " ")).unwrap();
    let refusal = server.admin("run", &["--tls-cert", &certificate, "--tls-key", &one_line]);
    refusal.fails(2, "has lost its line breaks\n");
    server.run(&[TRUST, "--tls-cert", &certificate, "--tls-key", &key]);
    assert!(server.url.starts_with("https://"));

    let client = server.new_client();
    let token = server.invite("shop");
    let stranger = plain_certificate("plain");
    let init =
        |ca| client.run(&server, &["client", "init", "--invite", &token, "--ca-cert", ca], "");
    let plain = server.url.replace("https", "http");
    let dir = server.new_path();
    let args = [
        "client",
        "init",
        "--dir",
        &dir,
        "--server",
        &plain,
        "--invite",
        &token,
        "--ca-cert",
        &authority,
    ];
    dmoprf(&args, "").fails(2, "write https://");
    init(&stranger).fails(4, "invalid peer certificate");
    init(&authority).success();
    assert_eq!(client.eval(&server, "alice", "pw").success(), server.plain("shop", "alice", "pw"));

    // The server picks the hybrid group.
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(&authority).unwrap()).unwrap();
    let config = rustls::ClientConfig::builder_with_provider(Arc::new(default_provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let name = "127.0.0.1".try_into().unwrap();
    let mut tls = rustls::ClientConnection::new(Arc::new(config), name).unwrap();
    tls.complete_io(&mut TcpStream::connect(server.address()).unwrap()).unwrap();
    assert_eq!(tls.negotiated_key_exchange_group().unwrap().name(), X25519MLKEM768);

    // The client offers it first.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let keys = ["client", "keys", "--dir", &client.dir, "--server", &url];
    let mut caller = command(&keys).stderr(Stdio::null()).spawn().unwrap();
    let mut stream = listener.accept().unwrap().0;
    let mut acceptor = rustls::server::Acceptor::default();
    let accepted = loop {
        assert!(acceptor.read_tls(&mut stream as &mut dyn Read).unwrap() > 0);
        if let Some(accepted) = acceptor.accept().map_err(|(error, _)| error).unwrap() {
            break accepted;
        }
    };
    caller.kill().unwrap();
    caller.wait().unwrap();
    assert_eq!(accepted.client_hello().named_groups().unwrap()[0], X25519MLKEM768);
}
