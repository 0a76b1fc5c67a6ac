//! A database that others follow.

use std::fs;

use super::health;
use crate::service::cluster::Cluster;
use crate::service::harness::Server;
use crate::service::postgres::{Database, execute};
use crate::service::raw::RawClient;
use crate::service::stores::{save_settings, settings};

/// PostgreSQL then refuses to update or delete from a table that has no replica identity.
const PUBLISH: &str = "CREATE PUBLICATION everything FOR ALL TABLES";

fn assert_serves(mut server: Server, url: &str) {
    server.run(&[]);
    health(&server, "200");
    let (_, output) = RawClient::linear(&server, "news").login(&server, "alice");
    assert_eq!(output, server.plain("news", "alice", "input"));
    server.admin("unlock", &["--tenant", "news", "--tag", "alice"]).succeeds_saying("forgiven: 1");
    let without_identity = "SELECT relname FROM pg_class AS class
        WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace AND
          relreplident <> 'f' AND NOT EXISTS (
            SELECT FROM pg_index WHERE indrelid = class.oid AND (indisprimary OR indisreplident))";
    assert_eq!(execute(url, without_identity), [""; 0]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_is_made_and_serves_in_a_published_database() {
    let mut cluster = Cluster::create();
    cluster.run(&["wal_level=logical"]);
    execute(&cluster.url(), PUBLISH);
    assert_serves(Server::init(&["--database", &cluster.url()]), &cluster.url());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_released_store_migrates_in_a_published_database() {
    for folder in ["postgres", "b070cd9/postgres"] {
        let folder = format!("{}/tests/release/fixtures/{folder}", env!("CARGO_MANIFEST_DIR"));
        let database = Database::create();
        execute(&database.url(), &fs::read_to_string(format!("{folder}/store.sql")).unwrap());
        execute(&database.url(), PUBLISH);
        let server = Server::empty();
        fs::create_dir(&server.dir).unwrap();
        fs::copy(format!("{folder}/server/server.json"), format!("{}/server.json", server.dir))
            .unwrap();
        let mut settings = settings(&server);
        settings["database"] = database.url().into();
        save_settings(&server, &settings);
        assert_serves(server, &database.url());
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn synchronous_commit_is_raised_and_never_lowered() {
    let database = Database::create();
    let url = database.url();
    let server = Server::init(&["--database", &url]);
    // The trigger runs as the transaction commits.
    let observe = "CREATE TABLE seen (setting TEXT);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO seen VALUES (current_setting('synchronous_commit')); RETURN NULL; END $$;
        CREATE CONSTRAINT TRIGGER note AFTER INSERT ON invitations
            INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note();
        CREATE CONSTRAINT TRIGGER note AFTER INSERT ON prf_keys
            INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()";
    execute(&url, observe);
    for (set, used) in [
        ("off", "on"),
        ("local", "on"),
        ("remote_write", "on"),
        ("on", "on"),
        ("remote_apply", "remote_apply"),
    ] {
        execute(&url, &format!("ALTER DATABASE {} SET synchronous_commit = {set}", database.name));
        // One is a single message, and the other a transaction of several.
        for (command, options) in [("invite", &["--tenant", "shop"][..]), ("rotate", &[])] {
            server.admin(command, options).success();
            let seen = execute(&url, "SELECT DISTINCT setting FROM seen; DELETE FROM seen");
            assert_eq!(seen, [used], "{command} under {set}");
        }
    }
}
