//! What a real PostgreSQL asks for, and how it fails.

use super::TRUST;
use super::cluster::Cluster;
use super::harness::{Server, wait_until};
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
fn a_database_that_is_read_only_or_hangs_is_unhealthy() {
    let Some(database) = Database::create() else { return };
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
fn a_standby_is_unhealthy_until_it_is_promoted() {
    let Some(mut cluster) = Cluster::create() else { return };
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
fn a_role_with_rights_to_the_tables_alone_serves() {
    let Some(mut cluster) = Cluster::create() else { return };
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
}

#[test]
fn the_options_for_tls_work_as_in_libpq() {
    let (Some(mut cluster), scratch) = (Cluster::create(), Server::empty()) else { return };
    let Some([certificate, key]) = self_signed(&scratch, "localhost") else { return };
    let Some([own, own_key]) = self_signed(&scratch, "dmoprf") else { return };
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

    // This database wants the client's certificate, and is empty.
    let demanding = pinned("require").replace("postgres?", "template1?");
    join("localhost", &demanding, &[]).fails(4, "client certificate");
    let proving = format!("{demanding}&sslcert={own}&sslkey={own_key}");
    join("localhost", &proving, &[]).fails(4, "holds no server");
}
