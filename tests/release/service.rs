//! A used server with its clients and its backup, as `fixtures/make-service` left them.

use std::collections::BTreeMap;
use std::fs;

use crate::harness::{Client, Server};
use crate::stores::{self, copy_folder};
use crate::{fixture, read};

/// The tag "alice" has had two inputs, so its rate is used up and half of its cap.
const LIMITS: [&str; 4] = ["--rate", "2/h", "--lifetime-cap", "4"];

/// A server, and the fixtures' folder that it came from.
struct Released {
    server: Server,
    store: &'static str,
}

impl Released {
    fn run(mut server: Server, store: &'static str, limits: &[&str]) -> Self {
        server.run(limits);
        Self { server, store }
    }

    fn printed(&self, name: &str) -> String {
        String::from_utf8(read(&format!("{}/{name}.txt", self.store))).unwrap()
    }

    fn client(&self, name: &str) -> Client {
        let client = self.server.new_client();
        copy_folder(&fixture(&format!("{}/{name}", self.store)), &client.dir);
        client
    }

    /// Compares what `server LIST` prints with what the release printed, in these columns.
    fn assert_lists(&self, list: &str, names: &[&str]) {
        let (now, then) = (self.server.admin(list, &[]).success(), self.printed(list));
        assert_eq!(columns(&now, names), columns(&then, names));
    }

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
        assert_eq!(client.run(server, &checked, "pw").success(), self.printed("alice"));
        assert_eq!(files(&format!("{}/checkpoints", client.dir)), pins);
        client.eval(server, "alice", "pw").fails(4, "lifetime cap");
        self.assert_record_verifies(&client);
    }

    fn assert_record_verifies(&self, client: &Client) {
        let record = self.printed("record");
        let verify = ["password", "verify", record.trim_end(), "--memory", "64", "--passes", "1"];
        assert_eq!(client.run(&self.server, &verify, "pw").success(), "", "it is up to date");
    }
}

fn columns<'a>(table: &'a str, names: &[&str]) -> Vec<Vec<&'a str>> {
    let rows: Vec<Vec<_>> = table.lines().map(|row| row.split_whitespace().collect()).collect();
    let column = |name| rows[0].iter().position(|header| header == name).unwrap();
    rows.iter().map(|row| names.iter().map(|name| row[column(name)]).collect()).collect()
}

fn files(dir: &str) -> BTreeMap<std::path::PathBuf, Vec<u8>> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

#[test]
fn a_sqlite_store_opens_whole_and_its_enrolments_finish() {
    let released = Released::run(stores::sqlite(), "sqlite", &LIMITS);
    released.assert_whole();

    let (server, pending) = (&released.server, released.client("pending"));
    pending.run(server, &["client", "init"], "").success();
    assert_eq!(pending.eval(server, "bob", "pw").success(), server.plain("blog", "bob", "pw"));

    let invited = server.new_client();
    invited.init(&server.url, released.printed("invitation").trim_end()).success();
    assert_eq!(invited.eval(server, "bob", "pw").success(), server.plain("shop", "bob", "pw"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_postgres_store_opens_whole() {
    let (_database, server) = stores::postgres();
    Released::run(server, "postgres", &LIMITS).assert_whole();
}

#[test]
fn a_backup_restores_keys_clients_and_lifetime_counts() {
    let server = Server::init(&["--restore", &fixture("sqlite/backup.txt")]);
    let released = Released::run(server, "sqlite", &["--trust-clients", "--lifetime-cap", "3"]);
    released.assert_lists("clients", &["CLIENT", "TENANT", "ENROLLED"]);
    released.assert_lists("keys", &["KEY", "STATE", "CREATED", "TENANT", "ID"]);

    let (server, client) = (&released.server, released.client("proved"));
    released.client("revoked").eval(server, "bob", "pw").fails(4, "revoked");
    client.run(server, &["client", "init"], "").success();
    assert_eq!(client.eval(server, "alice", "pw").success(), released.printed("alice"));
    client.eval(server, "alice", "pw").fails(4, "lifetime cap");
    released.assert_record_verifies(&client);
}
