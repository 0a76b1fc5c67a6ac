//! A copy of an SQLite server's folder that leaves out the journal.

use std::fs;

use super::harness::Server;
use super::raw::{RawClient, STATUS};
use super::sqlite;
use super::stores::states;

fn copy_without_journal(server: &Server) -> Server {
    let copy = Server::empty();
    fs::create_dir(&copy.dir).unwrap();
    for name in ["server.json", "store.sqlite"] {
        fs::copy(format!("{}/{name}", server.dir), format!("{}/{name}", copy.dir)).unwrap();
    }
    copy
}

fn file_count(server: &Server) -> usize {
    fs::read_dir(&server.dir).unwrap().count()
}

#[test]
fn keys_and_revocations_are_in_the_file_at_once_and_everything_after_a_clean_stop() {
    let mut server = Server::init(&[]);
    assert_eq!(file_count(&server), 2);
    server.run(&[]);
    let revoked = RawClient::linear(&server, "shop");
    let client = RawClient::linear(&server, "shop");
    server.invite("shop");

    server.admin("rotate", &[]).success();
    assert_eq!(states(&copy_without_journal(&server), "keys"), ["verify-only", "active"]);
    server.admin("revoke", &["--invitations", "shop"]).success();
    let invitations = "SELECT COUNT(*) FROM invitations";
    assert_eq!(sqlite::number(&copy_without_journal(&server), invitations), 0);
    server.admin("revoke", &[&hex::encode(revoked.id())]).success();
    let mut copy = copy_without_journal(&server);
    copy.run(&[]);
    revoked.call(&copy, STATUS, b"").refuses(403, "revoked");

    client.login(&server, "alice");
    server.signal("TERM");
    assert!(server.process().wait().unwrap().success());
    assert_eq!(file_count(&server), 2);
    let guesses = "SELECT SUM(inputs) FROM lifetime_counts";
    assert_eq!(sqlite::number(&copy_without_journal(&server), guesses), 1);
}

#[test]
fn a_reader_that_holds_the_journal_back_gets_a_warning_and_loses_nothing() {
    let server = Server::init(&[]);
    let reader = sqlite::store(&server);
    reader.execute_batch("BEGIN").unwrap();
    reader.query_row("SELECT COUNT(*) FROM prf_keys", [], |_| Ok(())).unwrap();
    server.admin("rotate", &[]).succeeds_saying("store.sqlite-wal, so keep that file");
    assert_eq!(states(&server, "keys"), ["verify-only", "active"]);
}
