//! A used server with its clients and its backup, as `fixtures/make-service` left them.

use std::collections::BTreeMap;
use std::fs;

use crate::harness::{Client, Server};
use crate::postgres::{Database, execute};
use crate::stores::{Released, key_without_proof, now_ms};
use crate::uploaded_key;

/// The tag "alice" has had two inputs, so its rate is used up and half of its cap.
const LIMITS: [&str; 4] = ["--rate", "2/h", "--lifetime-cap", "4"];

/// SQL that moves what expires to the present.
fn renewal() -> String {
    let now = now_ms();
    format!(
        "UPDATE charges SET charged_at = {now}, expires_at = expires_at - charged_at + {now};
         UPDATE invitations SET expires_at = {now} + 86400000"
    )
}

fn in_postgres(url: &str) -> Released {
    Released::postgres("postgres", url, &renewal(), &key_without_proof("postgres/proved"))
}

impl Released {
    fn assert_whole(&self) {
        let server = &self.server;
        self.assert_lists("clients", &["CLIENT", "TENANT", "STATE", "ENROLLED"]);
        self.assert_lists("keys", &["KEY", "STATE", "CREATED", "BACKUP", "TENANT", "ID"]);
        self.client("revoked").eval(server, "bob", "pw").fails(4, "revoked");
        self.client("unproved").eval(server, "bob", "pw").fails(4, "client init");

        let client = self.client("proved");
        client.eval(server, "alice", "pw").fails(3, "2/h");
        let unlocked = server.admin("unlock", &["--tenant", "shop", "--tag", "alice"]);
        unlocked.succeeds_saying("forgiven: 2");
        let pins = files(&format!("{}/checkpoints", client.dir));
        let checked = ["client", "eval", "--tag", "alice", "--checkpoints", "1"];
        assert_eq!(client.run(server, &checked, "pw").success(), self.text("alice.txt"));
        assert_eq!(files(&format!("{}/checkpoints", client.dir)), pins);
        client.eval(server, "alice", "pw").fails(4, "lifetime cap");
        self.assert_record_verifies(&client);
    }

    fn assert_record_verifies(&self, client: &Client) {
        let record = self.text("record.txt");
        let verify = ["password", "verify", record.trim_end(), "--memory", "64", "--passes", "1"];
        assert!(client.run(&self.server, &verify, "pw").success().starts_with("$dmoprf$v=3$"));
    }
}

fn files(dir: &str) -> BTreeMap<std::path::PathBuf, Vec<u8>> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

#[test]
fn a_sqlite_store_opens_whole_and_its_enrolments_finish() {
    let mut released = Released::sqlite("sqlite", &renewal(), &uploaded_key());
    released.server.run(&LIMITS);
    released.assert_whole();

    let (server, pending) = (&released.server, released.client("pending"));
    pending.run(server, &["client", "init", "--key-id", &server.active_key("blog")], "").success();
    assert_eq!(pending.eval(server, "bob", "pw").success(), server.plain("blog", "bob", "pw"));

    let invited = server.new_client();
    let init = ["client", "init", "--invite", "-", "--key-id", &server.active_key("shop")];
    invited.run(server, &init, released.text("invitation.txt")).success();
    assert_eq!(invited.eval(server, "bob", "pw").success(), server.plain("shop", "bob", "pw"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_postgres_store_opens_whole() {
    let database = Database::create();
    let mut released = in_postgres(&database.url());
    released.server.run(&LIMITS);
    released.assert_whole();
}

#[cfg(unix)]
#[test]
#[ignore = "needs PostgreSQL"]
fn an_upgrade_waits_for_a_sweep_stops_the_next_and_keeps_a_roles_rights() {
    use crate::locks::{interleave, lock};
    use crate::postgres::try_execute;

    let mut cluster = crate::cluster::Cluster::create();
    cluster.run(&[]);
    let url = cluster.url();
    let owner = in_postgres(&url).server;
    execute(&url, "CREATE ROLE limited LOGIN");
    execute(&url, "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO limited");

    let old_sweep = "DELETE FROM charges WHERE expires_at < 0";
    interleave(&url, &lock(b"sweep"), old_sweep, || owner.admin("keys", &[]).success());
    assert!(try_execute(&url, old_sweep).is_err());

    let mut replica = Released { server: Server::empty(), folder: "postgres" };
    let limited = url.replace("//dmoprf@", "//limited@");
    replica.server.admin("join", &["--from", &owner.dir, "--database", &limited]).success();
    replica.server.run(&[]);
    let output = replica.client("proved").eval(&replica.server, "alice", "pw").success();
    assert_eq!(output, replica.text("alice.txt"));
    assert!(replica.server.get("/health").starts_with("HTTP/1.1 200"));
}

#[test]
fn a_backup_restores_keys_clients_and_lifetime_counts() {
    let mut released = Released::restored("sqlite");
    released.server.run(&["--trust-clients", "--lifetime-cap", "3"]);
    released.assert_lists("clients", &["CLIENT", "TENANT", "ENROLLED"]);
    released.assert_lists("keys", &["KEY", "STATE", "CREATED", "TENANT", "ID"]);

    let (server, client) = (&released.server, released.client("proved"));
    released.client("revoked").eval(server, "bob", "pw").fails(4, "revoked");
    client.run(server, &["client", "init"], "").success();
    assert_eq!(client.eval(server, "alice", "pw").success(), released.text("alice.txt"));
    client.eval(server, "alice", "pw").fails(4, "lifetime cap");
    released.assert_record_verifies(&client);
}
