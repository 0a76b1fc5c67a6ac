//! A new root secret.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use ed25519_dalek::SigningKey;
use sha2::{Digest, Sha256};

use super::TRUST;
use super::harness::{Server, wait_until};
use super::postgres::Database;
use super::raw::{Answer, RawClient, STATUS, frame};
use super::stores::{Store, listed, on_each_store, save_settings, settings, states};
use crate::support::{command, dmoprf};

const LIMITS: [&str; 5] = [TRUST, "--rate", "3/h", "--lifetime-cap", "4"];

fn waits_for_exit(server: &mut Server) {
    assert_eq!(server.process().wait().unwrap().code(), Some(4));
    server.logs("dmoprf server join");
    server.kill();
}

/// A new client that still asks for the key of `earlier`.
fn successor(server: &Server, earlier: &RawClient) -> RawClient {
    RawClient { key_id: earlier.key_id.clone(), ..RawClient::linear(server, "shop") }
}

on_each_store!(keys_and_counts_carry_over_and_clients_and_invitations_do_not);
fn keys_and_counts_carry_over_and_clients_and_invitations_do_not(mut server: Server, store: Store) {
    server.run(&LIMITS);
    let old = RawClient::linear(&server, "shop");
    let spare = server.invite("shop");
    let output = old.login(&server, "alice").1;
    server.admin("rotate", &[]).success();
    server.admin("rotate", &[]).success();
    server.admin("retire", &["2"]).success();
    server.admin("backup", &[&server.new_path()]).success();

    let mut client = old.clone();
    for _ in 0..2 {
        server.admin("rekey", &[]).succeeds_saying("Every client and invitation is revoked");
        waits_for_exit(&mut server);
        server.run(&LIMITS);
        client = successor(&server, &old);
        assert_eq!(client.login(&server, "alice").1, output);
    }
    assert_eq!(
        states(&server, "keys"),
        ["verify-only", "retired", "verify-only", "verify-only", "active"]
    );
    assert!(listed(&server, "keys").iter().all(|key| key["backup_due"] == true));
    assert_eq!(states(&server, "clients"), ["revoked", "revoked", "ready"]);
    assert_eq!(store.number(&server, "SELECT COUNT(*) FROM invitations"), 0);
    RawClient { server: client.server, ..old.clone() }
        .call(&server, STATUS, b"")
        .refuses(403, "revoked");
    let (mut invited, enrolment) = RawClient::before_enrolment(&spare, [0; 32]);
    invited.server = client.server;
    invited.call(&server, "POST /v1/enrol/linear", &enrolment).refuses(403, "bad_invitation");

    // One input under each of three roots.
    client.evaluate(&server, &["alice"]).refuses(429, "throttled");
    server.admin("unlock", &["--tag", "alice"]).succeeds_saying("forgiven: 3");
    let backup = server.new_path();
    server.admin("backup", &[&backup]).success();
    let mut restored = Server::init(&["--restore", &backup]);
    restored.run(&LIMITS);
    for server in [&server, &restored] {
        assert_eq!(client.login(server, "alice").1, output);
        client.evaluate(server, &["alice"]).refuses(403, "lifetime_cap");
    }
}

on_each_store!(the_old_secret_opens_nothing_in_a_later_store_and_signs_for_nobody);
fn the_old_secret_opens_nothing_in_a_later_store_and_signs_for_nobody(
    mut server: Server,
    store: Store,
) {
    let stolen = settings(&server);
    let secret = hex::decode(stolen["secret"].as_str().unwrap()).unwrap();
    let seed = Sha256::digest(frame(&[b"dmoprf-v1 server identity", &secret]));
    let identity = SigningKey::from_bytes(&seed.into()).verifying_key().to_bytes();
    server.run(&[]);
    assert_eq!(RawClient::linear(&server, "shop").server, identity);

    // The thief has never seen key 2, but could open it.
    server.admin("rotate", &[]).success();
    let sealed = store.sealed_seed(&server, 2);
    assert!(store.has_on_disk(&server, &sealed));
    server.admin("rekey", &[]).success();
    assert!(!store.has_on_disk(&server, &sealed));
    let now = settings(&server);
    assert!(!now.to_string().contains(&hex::encode(&secret)));
    server.run(&[]);
    assert_ne!(RawClient::linear(&server, "shop").server, identity);
    server.kill();

    save_settings(&server, &stolen);
    server.admin("keys", &[]).fails(4, "has been rekeyed");
    store.write(&server, &format!("UPDATE server SET identity = {}", store.bytes(&identity)));
    server.admin("keys", &[]).fails(4, "did not write");
}

on_each_store!(each_state_that_a_crash_can_leave_opens_and_a_saved_secret_is_never_used_again);
fn each_state_that_a_crash_can_leave_opens_and_a_saved_secret_is_never_used_again(
    server: Server,
    _store: Store,
) {
    let before = settings(&server);
    let keys = || listed(&server, "keys").len();
    let mut uncommitted = before.clone();
    uncommitted["next_secret"] = "ab".repeat(32).into();
    save_settings(&server, &uncommitted);
    assert_eq!(keys(), 1);
    server.admin("rekey", &[]).success();
    let after = settings(&server);
    assert_ne!(after["secret"], uncommitted["next_secret"]);

    let mut committed = before;
    committed["next_secret"] = after["secret"].clone();
    save_settings(&server, &committed);
    assert_eq!((keys(), settings(&server)), (2, after.clone()));
    save_settings(&server, &committed);
    server.admin("rekey", &[]).success();
    assert_eq!(keys(), 3);
    assert_ne!(settings(&server)["secret"], after["secret"]);
}

on_each_store!(a_kill_at_any_moment_loses_no_key_and_no_count);
fn a_kill_at_any_moment_loses_no_key_and_no_count(mut server: Server, store: Store) {
    server.run(&LIMITS);
    let old = RawClient::linear(&server, "shop");
    old.evaluate(&server, &["alice"; 2]).succeeds();
    let output = server.plain("shop", "alice", "input");
    server.kill();
    // More than two pages of names.
    let name = |i: u32| format!("({}, 1, 1)", store.bytes(&Sha256::digest(i.to_be_bytes())));
    let rows: Vec<_> = (0..2100).map(name).collect();
    store.write(
        &server,
        &format!(
            "INSERT INTO lifetime_counts (counter, key_number, inputs) VALUES {}",
            rows.join(",")
        ),
    );

    let mut delay = Duration::from_millis(4);
    loop {
        let mut rekey = command(&["server", "rekey", "--dir", &server.dir]);
        let mut rekey = rekey.stdin(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(delay);
        rekey.kill().unwrap();
        let ended = rekey.wait().unwrap();
        assert_eq!(listed(&server, "keys")[0]["ids"]["shop"], hex::encode(&old.key_id));
        if ended.success() {
            break;
        }
        assert_eq!(ended.code().filter(|_| cfg!(unix)), None);
        delay = delay * 5 / 4;
    }
    assert_eq!(store.number(&server, "SELECT COUNT(DISTINCT counter) FROM lifetime_counts"), 2101);
    let unchanged = format!(
        "SELECT COUNT(*) FROM lifetime_counts WHERE (counter, 1, 1) IN (VALUES {})",
        rows.join(",")
    );
    assert_eq!(store.number(&server, &unchanged), 0);
    server.run(&LIMITS);
    let client = successor(&server, &old);
    assert_eq!(client.login(&server, "alice").1, output);
    client.evaluate(&server, &["alice"]).refuses(429, "throttled");
}

on_each_store!(every_answer_before_a_rekey_under_load_is_counted_after_it);
fn every_answer_before_a_rekey_under_load_is_counted_after_it(mut server: Server, _store: Store) {
    let limits = [TRUST, "--rate", "100000/h", "--client-rate", "100000/h"];
    server.run(&limits);
    let client = RawClient::linear(&server, "shop");
    let body = client.evaluation(&["alice"]);
    let ask = || {
        let mut stream = std::net::TcpStream::connect(server.address()).ok()?;
        let head = client.head(super::raw::EVALUATE, &body);
        std::io::Write::write_all(&mut stream, &[head.text.as_bytes(), &body].concat()).ok()?;
        Answer::try_read(&stream).filter(|answer| answer.status == 200)
    };
    let answered: usize = std::thread::scope(|scope| {
        let callers = [(); 4].map(|()| scope.spawn(|| std::iter::from_fn(ask).count()));
        wait_until(|| server.metric("evaluations_total") > 8);
        server.admin("rekey", &[]).success();
        callers.map(|caller| caller.join().unwrap()).iter().sum()
    });
    let report = server.admin("unlock", &["--tag", "alice"]).stderr;
    let counted: usize = report.split(['.', ':']).find_map(|n| n.trim().parse().ok()).unwrap();
    assert!((answered..=answered + 4).contains(&counted), "{answered} and {counted}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_replica_stops_and_joins_again_in_place() {
    let database = Database::create();
    let first = Server::init(&["--database", &database.url()]);
    let mut replica = Server::empty();
    replica.admin("join", &["--from", &first.dir]).success();
    replica.admin("join", &["--from", &first.dir]).fails(2, "already holds a server");
    replica.run(&[]);
    let old = RawClient::linear(&replica, "shop");
    let old_backup = first.admin("backup", &["-"]).success();

    first.admin("rekey", &[]).success();
    waits_for_exit(&mut replica);
    for subcommand in ["run", "rotate", "rekey"] {
        replica.admin(subcommand, &[]).fails(4, "dmoprf server join");
    }
    let join = |server: &Server, backup: &str, more: &[&str]| {
        dmoprf(&[&["server", "join", "--dir", &server.dir, "--from", "-"], more].concat(), backup)
    };
    join(&replica, &old_backup, &[]).fails(4, "a backup made since");
    let backup = first.admin("backup", &["-"]).success();

    // Another server's folder keeps its secret, even when its own database is out of reach.
    let other = Server::empty();
    let mut own = settings(&replica);
    own["secret"] = "cd".repeat(32).into();
    save_settings(&other, &own);
    join(&other, &backup, &[]).fails(2, "already holds a server");
    assert_eq!(settings(&other), own);

    join(&replica, &backup, &[]).success();
    replica.run(&[]);
    let key = hex::encode(&old.key_id);
    let eval = [
        "server", "eval", "--dir", &first.dir, "--tenant", "shop", "--tag", "alice", "--key-id",
        &key,
    ];
    assert_eq!(
        successor(&replica, &old).login(&replica, "alice").1,
        dmoprf(&eval, "input").success()
    );
}

#[test]
fn a_handle_from_before_a_rekey_adds_no_key_and_writes_no_backup() {
    use oprf_server::service::{ErrorKind, ServerFolder};
    let server = Server::init(&[]);
    super::harness::block_on(async {
        let stale = ServerFolder::open(&server.dir).await.unwrap();
        server.admin("rekey", &[]).success();
        assert_eq!(stale.rotate().await.unwrap_err().kind(), ErrorKind::Rekeyed);
        assert_eq!(stale.backup_to(Vec::new()).await.unwrap_err().kind(), ErrorKind::Rekeyed);
    });
    assert_eq!(Store(None).number(&server, "SELECT COUNT(*) FROM prf_keys"), 2);
}

#[test]
fn a_secret_in_a_file_of_its_own_is_replaced_by_another_file() {
    let server = Server::empty();
    let [mounted, new] = ["01", "02"].map(|digits| {
        let path = server.new_path();
        fs::write(&path, digits.repeat(32)).map(|()| path).unwrap()
    });
    server.admin("init", &["--disposable", "--root-secret-file", &mounted]).success();
    let rekey = |file: &str| server.admin("rekey", &["--new-root-secret-file", file]);
    server.admin("rekey", &[]).fails(2, "--new-root-secret-file");
    #[cfg(unix)]
    rekey("/dev/stdin").fails(2, "not a regular file");
    rekey(&mounted).fails(2, "has had that root secret");
    for _ in 0..2 {
        rekey(&new).succeeds_saying("key 2 is active");
    }
    server.admin("keys", &[]).fails(4, "put the new one there");

    let leaked = server.new_path();
    fs::rename(&mounted, &leaked).and_then(|()| fs::rename(&new, &mounted)).unwrap();
    assert_eq!(states(&server, "keys"), ["verify-only", "active"]);
    rekey(&leaked).fails(2, "has had that root secret");
}
