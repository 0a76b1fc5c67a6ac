//! What someone who can write to the database, and has no root secret, cannot do.

use super::TRUST;
use super::harness::Server;
use super::raw::{RawClient, STATUS};
use super::stores::{
    SET_BACK, Store, on_each_store, save_settings, settings, states, undo_upgrade,
};

const ENROL: &str = "POST /v1/enrol/linear";

/// Adds a copy of an enrolled client's row, code and all, under the writer's own key.
fn intrude(server: &Server, store: &Store, enrolled: &RawClient, more: &str) -> RawClient {
    let intruder = RawClient { signing_key: rand::random::<[u8; 32]>().into(), ..enrolled.clone() };
    let id = store.bytes(&intruder.id());
    let of = store.bytes(&enrolled.id());
    let columns = format!("tenant, fingerprint, key_status, enrolled_at, revoked, suite{more}");
    let sql = format!(
        "INSERT INTO clients (id, {columns}) SELECT {id}, {columns} FROM clients WHERE id = {of}"
    );
    store.write(server, &sql);
    intruder
}

on_each_store!(a_written_client_is_refused_and_nothing_vouches_for_it);
fn a_written_client_is_refused_and_nothing_vouches_for_it(mut server: Server, store: Store) {
    server.run(&[]);
    let honest = RawClient::linear(&server, "shop");
    let intruder = intrude(&server, &store, &honest, ", mac");
    intruder.call(&server, STATUS, b"").refuses(401, "unknown_client");
    server.logs("a client in the database was not written by this server");
    assert!(states(&server, "clients").contains(&"forged".into()));

    let id = hex::encode(intruder.id());
    let backup = server.new_path();
    server.admin("rate", &[&id, "5/h"]).fails(2, "forged");
    server.admin("rename", &[&id, "web"]).fails(2, "forged");
    server.admin("backup", &[&backup]).succeeds_saying(&format!("{id} is forged"));
    server.run(&[]);
    intruder.call(&server, STATUS, b"").refuses(401, "unknown_client");

    let mut restored = Server::init(&["--restore", &backup]);
    restored.run(&[]);
    intruder.call(&restored, STATUS, b"").refuses(403, "revoked");
    honest.login(&restored, "alice");
}

on_each_store!(a_change_to_any_column_that_grants_trust_is_refused);
fn a_change_to_any_column_that_grants_trust_is_refused(mut server: Server, store: Store) {
    server.run(&[TRUST]);
    let fingerprint = format!("fingerprint = {}", store.bytes(&[1; 32]));
    let shared = ["tenant = 'bank'", "rate_count = 9999", "rate_period = 1000", "name = 'other'"];
    let of_clients = ["key_status = 2", "suite = 1", "enrolled_at = 1", &fingerprint];
    let invite = || server.admin("invite", &["--tenant", "shop", "--client-rate", "5/h"]).success();
    for change in shared.iter().chain(&of_clients) {
        let client = RawClient::invited(&server, invite().trim_end());
        let id = store.bytes(&client.id());
        store.write(&server, &format!("UPDATE clients SET {change} WHERE id = {id}"));
        client.call(&server, STATUS, b"").refuses(401, "unknown_client");
    }
    for change in shared.iter().chain(&["expires_at = expires_at + 1"]) {
        let (client, enrolment) = RawClient::before_enrolment(invite().trim_end(), [0; 32]);
        store.write(&server, &format!("UPDATE invitations SET {change}"));
        client.call(&server, ENROL, &enrolment).refuses(403, "bad_invitation");
    }

    // An invitation under the writer's own key.
    store.write(&server, "DELETE FROM invitations");
    let token = invite();
    let own = format!("{}{}", &token[..token.rfind(':').unwrap() + 65], "07".repeat(32));
    let public_key = ed25519_dalek::SigningKey::from_bytes(&[7; 32]).verifying_key();
    store.write(
        &server,
        &format!("UPDATE invitations SET public_key = {}", store.bytes(public_key.as_ref())),
    );
    let (client, enrolment) = RawClient::before_enrolment(&own, [0; 32]);
    client.call(&server, ENROL, &enrolment).refuses(403, "bad_invitation");

    let revoked = RawClient::linear(&server, "shop");
    server.admin("revoke", &[&hex::encode(revoked.id())]).success();
    store.write(&server, "UPDATE clients SET revoked = 0");
    revoked.call(&server, STATUS, b"").refuses(401, "unknown_client");
}

on_each_store!(a_writer_brings_back_no_retired_key_and_makes_no_old_one_active);
fn a_writer_brings_back_no_retired_key_and_makes_no_old_one_active(
    mut server: Server,
    store: Store,
) {
    server.run(&[]);
    let client = RawClient::linear(&server, "shop");
    server.admin("rotate", &[]).success();
    server.admin("retire", &["1", "--force"]).success();

    store.write(&server, "UPDATE prf_keys SET retired = 0");
    client.evaluate(&server, &["alice"]).refuses(503, "unavailable");
    server.admin("backup", &[&server.new_path()]).fails(4, "PRF key 1 as verify-only");
    server.admin("rekey", &[]).fails(4, "PRF key 1 as verify-only");
    server.admin("retire", &["1", "--force"]).success();
    client.evaluate(&server, &["alice"]).refuses(410, "retired_key");
    server.admin("retire", &["--undo", "1"]).success();
    client.login(&server, "alice");

    store.write(&server, "UPDATE prf_keys SET retired = 1 WHERE number = 1");
    server.admin("keys", &[]).succeeds_saying("key 1 is damaged or missing");
    let backup = server.new_path();
    server.admin("backup", &[&backup]).success();
    let restored = Server::init(&["--restore", &backup]);
    restored.admin("rekey", &[]).success();
    for server in [&server, &restored] {
        server.admin("destroy", &["1", "--yes", "--force"]).fails(2, "not retired");
    }

    store.write(&server, "UPDATE prf_keys SET retired = 0; DELETE FROM prf_keys WHERE number = 2");
    client.call(&server, STATUS, b"").refuses(503, "unavailable");
    server.admin("run", &[]).fails(4, "PRF key 1 as active");
    server.admin("rotate", &[]).succeeds_saying("Key 3 is now active");
    server.admin("keys", &[]).succeeds_saying("key 2 is damaged or missing");
}

on_each_store!(the_upgrade_vouches_once_and_a_schema_that_is_set_back_is_refused);
fn the_upgrade_vouches_once_and_a_schema_that_is_set_back_is_refused(
    mut server: Server,
    store: Store,
) {
    server.run(&[]);
    let honest = RawClient::linear(&server, "shop");
    server.kill();
    undo_upgrade(&server, &store);
    let old_folder = settings(&server);
    let old_key = store.sealed_seed(&server, 1);
    server.run(&[]);
    honest.login(&server, "alice");
    assert_eq!(settings(&server)["version"], 2);
    let backup = server.new_path();
    server.admin("backup", &[&backup]).success();
    server.kill();

    store.write(&server, SET_BACK);
    intrude(&server, &store, &honest, "");
    // Even a folder that has no record of the upgrade sees that the key is from after it.
    let recorded = settings(&server);
    save_settings(&server, &old_folder);
    server.admin("clients", &[]).fails(4, "Someone may have set it back");
    save_settings(&server, &recorded);

    store.write(&server, &format!("UPDATE prf_keys SET sealed_seed = {}", store.bytes(&old_key)));
    let mut refusals = vec![server.admin("run", &[]), server.admin("clients", &[])];
    refusals.push(server.admin("init", &["--if-absent"]));
    if let Some(database) = &store.0 {
        let url = database.url();
        let secret = server.new_path();
        std::fs::write(&secret, settings(&server)["secret"].as_str().unwrap()).unwrap();
        let mounted = ["--if-absent", "--root-secret-file", &secret, "--database", &url];
        refusals.push(Server::empty().admin("init", &mounted));
        refusals.push(Server::empty().admin("join", &["--from", &server.dir]));
        refusals.push(Server::empty().admin("join", &["--from", &backup, "--database", &url]));
    }
    refusals.iter().for_each(|run| run.fails(4, "Someone may have set it back"));
    assert_eq!(store.number(&server, "SELECT MAX(version) FROM dmoprf_migrations"), 3);
}

on_each_store!(rows_that_make_no_sense_stop_no_list_backup_or_rekey_and_init_overwrites_no_key);
fn rows_that_make_no_sense_stop_no_list_backup_or_rekey_and_init_overwrites_no_key(
    server: Server,
    store: Store,
) {
    let [short, whole] = [&[1; 3][..], &[2; 32]].map(|bytes| store.bytes(bytes));
    let sql = format!(
        "INSERT INTO clients (id, tenant, fingerprint, key_status, enrolled_at, revoked, suite)
             VALUES ({whole}, 'no tenant', {whole}, 0, 0, 0, 9);
             INSERT INTO lifetime_counts (counter, key_number, inputs)
             VALUES ({short}, 1, 1), ({whole}, 1, -1), ({whole}, -1, 1), ({whole}, 2, 1.5);
             INSERT INTO prf_keys (number, sealed_seed, created_at, retired, backed_up)
             VALUES (-1, {short}, 0, 0, 0);
             UPDATE prf_keys SET retired = 1"
    );
    store.write(&server, &sql);
    server.admin("rekey", &[]).success();
    assert!(states(&server, "clients").is_empty());
    let backup = server.new_path();
    server.admin("backup", &[&backup]).success();
    let restored = Server::init(&["--restore", &backup]);
    assert_eq!(states(&restored, "keys"), ["verify-only", "active"]);

    let Some(database) = &store.0 else { return };
    store.write(&server, "DELETE FROM server");
    Server::empty().admin("init", &["--database", &database.url()]).fails(2, "has PRF keys");
}
