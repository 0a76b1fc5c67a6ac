//! What a real PostgreSQL asks for, and how it fails.

mod certificates;
mod failover;
#[cfg(target_os = "linux")]
mod full_disk;
mod replication;

use std::io::Read;
use std::net::TcpListener;

use sha2::{Digest, Sha256};

use super::TRUST;
use super::cluster::Cluster;
use super::harness::{Server, wait_until};
use super::locks::interleave;
use super::postgres::{Database, execute, try_execute};
use super::raw::RawClient;
use super::relay::{Fault, Relay};
use super::signals::self_signed;
use crate::support::{command, finish};

#[track_caller]
fn health(server: &Server, status: &str) {
    wait_until(|| server.get("/health")[9..].starts_with(status));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_is_read_only_or_hangs_is_unhealthy() {
    let database = Database::create();
    let network = Relay::start(&database.address, Fault::None);
    let mut server = Server::init(&["--database", &database.url_through(&network.address)]);
    server.run(&[TRUST]);
    let raw = RawClient::linear(&server, "shop");
    let set_read_only = |value| {
        let sql =
            format!("ALTER DATABASE {} SET default_transaction_read_only = {value}", database.name);
        execute(&database.admin_url, &sql);
        network.reset(&database.address, Fault::None);
    };

    set_read_only("on");
    wait_until(|| {
        raw.evaluate(&server, &["alice"]).status == 503 && server.log().contains("read-only")
    });
    health(&server, "503");
    set_read_only("off");
    health(&server, "200");

    // The connections stay open, and nothing that needs this table is answered.
    std::thread::scope(|scope| {
        let hang = "BEGIN; LOCK TABLE charges; SELECT pg_sleep(600)";
        scope.spawn(|| try_execute(&database.url(), hang));
        health(&server, "503");
        // A request that is given up leaves no session behind.
        let readers = format!(
            "SELECT pid FROM pg_stat_activity WHERE datname = '{}' AND state = 'active'
             AND query LIKE '%WITH debits%'",
            database.name
        );
        let leaving = raw.begin(&server, &["alice"]);
        wait_until(|| execute(&database.admin_url, &readers).len() == 1);
        drop(leaving);
        wait_until(|| execute(&database.admin_url, &readers).is_empty());
        let sql = format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query = '{hang}'"
        );
        wait_until(|| !execute(&database.admin_url, &sql).is_empty());
    });
    health(&server, "200");
    raw.evaluate(&server, &["alice"]).succeeds();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_standby_is_unhealthy_until_it_is_promoted() {
    let mut cluster = Cluster::create();
    cluster.run(&[]);
    let mut server = Server::init(&["--database", &cluster.url()]);
    cluster.write("standby.signal", "");
    cluster.run(&[]);
    server.run(&[]);
    assert!(server.get("/health").starts_with("HTTP/1.1 503"));
    server.logs("Name a primary");
    execute(&cluster.url(), "SELECT pg_promote()");
    health(&server, "200");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_role_with_rights_to_the_tables_alone_serves() {
    let mut cluster = Cluster::create();
    cluster.run(&[]);
    let (owner, url) = (Server::init(&["--database", &cluster.url()]), cluster.url());
    execute(&url, "REVOKE CREATE ON SCHEMA public FROM PUBLIC; CREATE ROLE limited LOGIN");
    let limited = ["--from", &owner.dir, "--database", &url.replace("//dmoprf@", "//limited@")];
    let mut server = Server::empty();
    server.admin("join", &limited).fails(4, "Serving takes SELECT");

    execute(&url, "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO limited");
    server.admin("join", &limited).success();
    server.run(&[]);
    let (_, output) = RawClient::linear(&server, "shop").login(&server, "alice");
    assert_eq!(output, owner.plain("shop", "alice", "input"));
    health(&server, "200");
    server.admin("backup", &[&server.new_path()]).success();

    for table in ["nonces", "charges", "lifetime_counts"] {
        execute(&url, &format!("REVOKE INSERT ON {table} FROM limited"));
        health(&server, "503");
        execute(&url, &format!("GRANT INSERT ON {table} TO limited"));
        health(&server, "200");
    }
}

#[test]
#[ignore = "needs PostgreSQL, openssl"]
fn the_options_for_tls_work_as_in_libpq() {
    let mut cluster = Cluster::create();
    let scratch = Server::empty();
    let [certificate, key] = self_signed(&scratch, "localhost");
    let [own, own_key] = self_signed(&scratch, "dmoprf");
    for (name, path) in [("server.crt", &certificate), ("server.key", &key), ("clients.crt", &own)]
    {
        cluster.write(name, std::fs::read(path).unwrap());
    }
    let rules = "local all all trust\nhostssl postgres all 127.0.0.1/32 trust\n\
                 hostssl template1 all 127.0.0.1/32 cert\n";
    cluster.write("pg_hba.conf", rules);
    cluster.run(&["ssl=on", "ssl_ca_file=clients.crt"]);

    let first = Server::init(&["--database", &cluster.url()]);
    let join = |host: &str, rest: &str, environment: &[(&str, &str)]| {
        let url = format!("postgres://dmoprf@{host}:{}/{rest}&hostaddr=127.0.0.1", cluster.port);
        let mut join = command(&["server", "join", "--from", &first.dir, "--database", &url]);
        join.args(["--dir", &scratch.new_path()]).env("HOME", &scratch.dir);
        join.envs(environment.iter().copied());
        finish(join, "")
    };
    let pinned = |mode| format!("postgres?sslmode={mode}&sslrootcert={certificate}");
    for mode in ["require", "verify-full"] {
        join("localhost", &pinned(mode), &[]).success();
        join("127.0.0.1", &pinned(mode), &[]).fails(4, "not valid for name");
    }
    join("127.0.0.1", &pinned("verify-ca"), &[]).success();
    let wrong = format!("postgres?sslmode=verify-ca&sslrootcert={own}");
    join("localhost", &wrong, &[]).fails(4, "invalid peer certificate");
    join("localhost", "postgres?sslmode=verify-ca", &[]).fails(2, "sslrootcert=FILE");
    join("localhost", "postgres?sslcrl=list.pem", &[]).fails(2, "option sslcrl");

    let bare = "postgres?connect_timeout=60";
    join("localhost", bare, &[]).fails(4, "no pg_hba.conf entry");
    join("localhost", bare, &[("PGSSLMODE", "require")]).fails(4, "invalid peer certificate");
    join("localhost", bare, &[("PGSSLMODE", "require"), ("PGSSLROOTCERT", &certificate)]).success();

    // libpq's own file replaces the system's authorities, except under `require`.
    let (root, system) =
        (format!("{}/.postgresql", scratch.dir), [("SSL_CERT_FILE", &*certificate)]);
    join("localhost", "postgres?sslmode=verify-full", &system).success();
    std::fs::create_dir_all(&root).unwrap();
    std::fs::copy(&own, format!("{root}/root.crt")).unwrap();
    join("localhost", "postgres?sslmode=verify-full", &system).fails(4, "invalid peer certificate");
    join("localhost", "postgres?sslmode=require", &system).success();
    std::fs::copy(&certificate, format!("{root}/root.crt")).unwrap();
    join("localhost", "postgres?sslmode=verify-full", &[]).success();

    // This database wants the client's certificate, and is empty.
    let demanding = pinned("require").replace("postgres?", "template1?");
    join("localhost", &demanding, &[]).fails(4, "client certificate");
    let proving = format!("{demanding}&sslcert={own}&sslkey={own_key}");
    join("localhost", &proving, &[]).fails(4, "holds no server");
}

#[test]
fn direct_tls_names_the_protocol() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let url = format!("postgres://dmoprf@{address}/db?sslmode=require&sslnegotiation=direct");
    let init = std::thread::spawn(move || Server::empty().admin("init", &["--database", &url]));
    let (mut stream, mut header) = (listener.accept().unwrap().0, [0; 5]);
    stream.read_exact(&mut header).unwrap();
    let mut hello = vec![0; u16::from_be_bytes([header[3], header[4]]).into()];
    stream.read_exact(&mut hello).unwrap();
    drop((stream, listener));
    init.join().unwrap().fails(4, "PostgreSQL");
    assert!(hello.windows(11).any(|name| name == b"\x0apostgresql"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_torn_read_of_a_key_is_no_damage() {
    let database = Database::create();
    let (url, mut server) = (database.url(), Server::init(&["--database", &database.url()]));
    server.run(&[TRUST]);
    let raw = RawClient::open(&server.enrol_unproved("shop"));
    server.run(&[TRUST]);
    // What another replica would write, with the code as `docs/spec/storage.md` gives it.
    let root = hex::decode(super::stores::settings(&server)["secret"].as_str().unwrap()).unwrap();
    let enrolled_at = execute(&url, "SELECT enrolled_at FROM clients")[0].parse().unwrap();
    let numbers = [0_i64, enrolled_at, 0, 1, 0, 0].map(i64::to_be_bytes).concat();
    let fingerprint = raw.oprf.fingerprint();
    let fields = [&b"clients"[..], &raw.id(), b"shop", b"", fingerprint.as_bytes(), &numbers];
    let fields = Sha256::digest(fields.map(Sha256::digest).concat());
    let mac =
        hex::encode(Sha256::digest(super::raw::frame(&[b"dmoprf-v1 row code", &root, &fields])));
    let discard = format!(
        "DELETE FROM evaluation_key_parts; UPDATE clients SET key_status = 0, mac = decode('{mac}', 'hex')"
    );
    let evaluate = || raw.evaluate(&server, &["alice"]);
    interleave(&url, "LOCK TABLE evaluation_key_parts", &discard, evaluate)
        .refuses(403, "key_needed");
    server.logs("key_needed");
    assert!(!server.log().contains("damaged"));
}
