//! A rotated server and its backup, as `fixtures/61624ad/make-service` left them.

use crate::stores::{Released, now_ms};

const FOLDER: &str = "61624ad";

/// The tag "alice" has had one input.
fn assert_whole(mut released: Released) {
    released.server.run(&["--lifetime-cap", "2"]);
    released.assert_lists("clients", &["CLIENT", "TENANT", "STATE", "ENROLLED", "SUITE", "RATE"]);
    released.assert_lists("keys", &["KEY", "STATE", "CREATED", "TENANT", "ID"]);
    let web = released.client("web");
    assert_eq!(web.eval(&released.server, "alice", "pw").success(), released.text("alice.txt"));
    web.eval(&released.server, "alice", "pw").fails(4, "lifetime cap");
}

#[test]
fn a_store_opens_whole() {
    let renewal = format!("UPDATE server SET believed_time = {}", now_ms());
    assert_whole(Released::sqlite(FOLDER, &renewal, &[]));
}

#[test]
fn a_backup_restores_keys_clients_and_lifetime_counts() {
    assert_whole(Released::restored(FOLDER));
}
