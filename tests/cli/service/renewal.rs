//! A client's folder that takes a new invitation in place.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use oprf_client::NoProof;
use oprf_client::http::{Enroller, ErrorKind, HttpClient};
use oprf_core::service::wire::Signer;
use oprf_core::service::{Checkpoints, ServerIdentity};
use serde_json::Value;

use super::TRUST;
use super::harness::{Client, Server, block_on};
use super::relay::{Fault, Relay};
use crate::support::{Run, dmoprf};

const REMEDY: &str = "`dmoprf client init --dir DIR --invite -`";
const CHECKED: [&str; 6] = ["client", "eval", "--tag", "alice", "--checkpoints", "2"];

/// Servers with identities of their own and one PRF key, like one server before and after a rekey.
pub(super) fn twins() -> [Server; 2] {
    [(); 2].map(|()| {
        let mut server = Server::empty();
        let seed = server.new_path();
        fs::write(&seed, "5a".repeat(32)).unwrap();
        server.admin("init", &["--disposable", "--seed-file", &seed]).success();
        server.run(&[]);
        server
    })
}

/// Every file in a folder, with its contents.
pub(super) fn files(dir: impl AsRef<Path>) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match path.is_dir() {
        true => files(&path),
        false => [(path.clone(), fs::read(path).unwrap())].into(),
    };
    paths.flat_map(read).collect()
}

pub(super) fn saved(client: &Client) -> Value {
    serde_json::from_slice(&fs::read(format!("{}/client.json", client.dir)).unwrap()).unwrap()
}

fn revoke(server: &Server) {
    server.admin("revoke", &["--tenant", "shop"]).success();
}

fn force(client: &Client, server: &Server, token: &str) -> Run {
    client.run(server, &["client", "init", "--invite", token, "--force"], "")
}

fn count_clients(server: &Server) -> usize {
    server.admin("clients", &[]).success().lines().count() - 1
}

#[test]
fn a_revoked_client_gets_a_new_key_and_keeps_its_outputs() {
    let server = Server::start(&[]);
    let client = server.new_client();
    let first = server.invite("shop");
    client.init(&server.url, &first).success();
    let before = client.run(&server, &CHECKED, "pw").success();
    let stolen = client.http(&server);
    let record = client.run(&server, &["password", "hash", "--memory", "64"], "pw").success();
    let verify = || client.run(&server, &["password", "verify", record.trim_end()], "pw");
    server.admin("rotate", &[]).success();
    revoke(&server);
    verify().fails(4, "was revoked");
    verify().fails(4, REMEDY);
    client.init(&server.url, &first).fails(4, REMEDY);

    let unchanged = files(&client.dir);
    let expired = server.admin("invite", &["--tenant", "shop", "--expires", "1ms"]).success();
    client.init(&server.url, &expired).fails(4, "used, expired or cancelled");
    client.init(&server.url, &server.invite("blog")).fails(2, "the invitation is unused");
    assert_eq!(files(&client.dir), unchanged);

    let second = server.invite("shop");
    let init = dmoprf(&["client", "init", "--dir", &client.dir, "--invite", "-"], &second);
    init.succeeds_saying(&format!("It replaces client {}. Restart", stolen.id()));
    assert_eq!(client.run(&server, &CHECKED, "pw").success(), before);
    verify().success();
    assert_eq!(block_on(stolen.key_ring()).unwrap_err().kind(), ErrorKind::NotEnrolled);

    // A start-up script may hold either token.
    let renewed = files(&client.dir);
    for token in [&first, &second] {
        client.init(&server.url, token).succeeds_saying("Already enrolled");
        force(&client, &server, token).succeeds_saying("Already enrolled");
    }
    assert_eq!(files(&client.dir), renewed);
    let names = renewed.keys().map(|path| path.file_name().unwrap().to_str().unwrap());
    assert!(names.filter(|name| name.ends_with(".json")).eq(["client.json", "history.json"]));
}

#[test]
fn after_a_rekey_a_folder_keeps_its_outputs_records_and_pinned_answers() {
    let mut server = Server::start(&[]);
    let client = server.new_client();
    let first = server.invite("shop");
    client.init(&server.url, &first).success();
    let before = client.run(&server, &CHECKED, "pw").success();
    let old = client.http(&server);
    let record = client.run(&server, &["password", "hash", "--memory", "64"], "pw").success();
    let verify = ["password", "verify", record.trim_end()];
    let pins = || files(format!("{}/checkpoints", client.dir));
    let old_pins = pins();

    server.kill();
    server.admin("rekey", &["--yes"]).success();
    server.run(&[]);
    for run in [client.run(&server, &verify, "pw"), client.init(&server.url, &first)] {
        run.fails(4, "`dmoprf server rekey`");
        run.fails(4, REMEDY);
    }

    let init = client.run(&server, &["client", "init", "--invite", "-"], server.invite("shop"));
    init.succeeds_saying("It replaces client");
    assert!(!init.stderr.contains("other outputs"), "{init:#?}");
    let new = client.http(&server);
    assert!(new.id() != old.id() && new.server_identity() != old.server_identity());
    assert_eq!(client.run(&server, &CHECKED, "pw").success(), before);
    assert_ne!(pins(), old_pins);
    assert_ne!(client.run(&server, &verify, "pw").success(), "", "it moves to the new key");
    client.init(&server.url, &first).succeeds_saying("Already enrolled");

    server.admin("retire", &["1", "--force"]).success();
    server.admin("destroy", &["1", "--yes", "--force"]).success();
    client.run(&server, &["client", "init"], "").succeeds_saying("normal for a password client");
}

#[test]
fn a_backup_that_never_knew_the_client_takes_it_with_a_new_key() {
    let lost = Server::start(&[]);
    let backup = lost.new_path();
    lost.admin("backup", &[&backup]).success();
    let client = lost.enrol("shop");
    let old = client.http(&lost).id();
    let mut server = Server::init(&["--restore", &backup]);
    server.run(&[]);

    client.eval(&server, "alice", "pw").fails(4, "older backup");
    client.eval(&server, "alice", "pw").fails(4, REMEDY);
    client.init(&server.url, &server.invite("shop")).success();
    assert_ne!(client.http(&server).id(), old);
    assert_eq!(client.eval(&server, "alice", "pw").success(), lost.plain("shop", "alice", "pw"));
}

#[test]
fn only_a_new_invitation_changes_the_identity_and_none_leads_back() {
    let [mut old, new] = twins();
    let client = old.new_client();
    let first = old.invite("shop");
    let spare = old.invite("shop");
    client.init(&old.url, &first).success();
    let before = client.run(&old, &CHECKED, "pw").success();
    let unchanged = files(&client.dir);
    let pins = format!("{}/checkpoints", client.dir);
    let old_pins = files(&pins);

    let token = new.invite("shop");
    client.init(&new.url, &token).fails(2, "which still works");
    old.kill();
    for run in [client.eval(&new, "alice", "pw"), client.init(&new.url, &first)] {
        run.fails(4, "`dmoprf server rekey`");
        run.fails(4, REMEDY);
    }
    assert_eq!((files(&client.dir), count_clients(&new)), (unchanged, 0));

    client.init(&new.url, &token).succeeds_saying("It replaces client");
    for _ in 0..2 {
        assert_eq!(client.run(&new, &CHECKED, "pw").success(), before);
    }
    assert_eq!(new.metric(r#"requests_total{route="/v1/checkpoints",outcome="ok"}"#), 1);
    assert!(files(&pins).keys().eq(old_pins.keys()) && files(&pins) != old_pins);

    // The earlier identity answers again, and its tokens are still about.
    old.run(&[]);
    let renewed = files(&client.dir);
    client.init(&old.url, &first).fails(4, "is not signed by");
    client.init(&old.url, &spare).fails(2, "has left");
    client.init(&new.url, &first).succeeds_saying("Already enrolled");
    assert_eq!(files(&client.dir), renewed);
    force(&client, &old, &spare).succeeds_saying("It replaces client");
    assert_eq!(client.run(&old, &CHECKED, "pw").success(), before);

    let history = format!("{}/history.json", client.dir);
    fs::write(&history, "{").unwrap();
    client.init(&old.url, &token).fails(2, "history.json is damaged");
    client.eval(&old, "alice", "pw").success();
}

#[test]
fn new_pins_must_hold_the_outputs_of_the_old() {
    let server = Server::start(&[]);
    let client = server.enrol("shop");
    let http = client.http(&server);
    let identity = [5; 32];

    // The folder of a server that signed other outputs for the same key id.
    let mut folder = saved(&client);
    let earlier = ServerIdentity::from(Signer::from_seed(&identity).public_key());
    folder["settings"]["identity"] = earlier.to_string().into();
    fs::write(format!("{}/client.json", client.dir), folder.to_string()).unwrap();
    let zeros = |_: &[u8]| Ok::<_, ()>([0; 32].into());
    let pin = Checkpoints::publish(&identity, http.tenant(), http.key_id(), b"alice", zeros);
    let name = hex::encode(Checkpoints::subject(http.tenant(), http.key_id(), b"alice"));
    let path = format!("{}/checkpoints/{name}", client.dir);
    let pin = pin.unwrap().to_bytes();
    fs::create_dir(format!("{}/checkpoints", client.dir)).unwrap();
    fs::write(&path, &pin).unwrap();

    client.init(&server.url, &server.invite("shop")).success();
    let refused = client.run(&server, &CHECKED, "pw");
    refused.fails(4, "differ from those that its earlier identity signed");
    assert_eq!((&*refused.stdout, fs::read(&path).unwrap()), ("", pin));
    assert_eq!(server.metric("evaluations_total"), 0);
}

#[test]
fn a_server_without_the_folders_key_is_refused() {
    let mut own = Server::start(&[]);
    let other = Server::start(&[]);
    let client = own.enrol("shop");
    let unchanged = files(&client.dir);
    let token = other.invite("shop");
    client.init(&own.url, &token).fails(2, "The invitation is unused");
    client.init(&other.url, &token).fails(2, "The invitation is unused");
    assert_eq!(count_clients(&other), 0);

    // With its own server down, only spending the invitation can tell.
    own.kill();
    let refused = client.init(&other.url, &token);
    refused.fails(2, "lacks this folder's key");
    refused.fails(2, "The invitation is spent");
    let orphan = other.admin("clients", &[]).success();
    refused.fails(2, orphan.lines().nth(1).unwrap().split(' ').next().unwrap());
    assert_eq!(files(&client.dir), unchanged);
    own.run(&[]);
    assert_eq!(client.eval(&own, "alice", "pw").success(), own.plain("shop", "alice", "pw"));

    // The advice for giving the key up works.
    let active = refused.stderr.rsplit(' ').next().unwrap().trim_end_matches(['`', '\n']);
    let give_up = ["client", "init", "--invite", "-", "--force", "--key-id", active];
    client.run(&other, &give_up, other.invite("shop")).succeeds_saying("now gives other outputs");
    assert_eq!(client.eval(&other, "alice", "pw").success(), other.plain("shop", "alice", "pw"));
}

#[test]
fn an_interrupted_renewal_leaves_the_old_client_and_finishes_with_a_new_tfhe_key() {
    let server = Server::start(&[TRUST]);
    let client = server.enrol_unproved("shop");
    let old = saved(&client);
    let network = Relay::start(server.address(), Fault::None);
    let token = server.invite("shop");
    let waiting = format!("{}/next-client.json", client.dir);
    let enroller = || Enroller::new(&client.dir).server(network.url()).prover(NoProof);

    // Before the invitation is spent, and then within the upload.
    let mut successors = Vec::new();
    for (bytes, clients) in [(0, 1), (1_000_000, 2)] {
        network.reset(server.address(), Fault::Cut(bytes));
        let enrol = enroller().invitation(token.parse().unwrap()).force().enrol(|_| ());
        assert_eq!(block_on(enrol).unwrap_err().kind(), ErrorKind::Unavailable);
        assert_eq!((saved(&client), count_clients(&server)), (old.clone(), clients));
        successors.push(fs::read(&waiting).unwrap());
    }
    assert_eq!(successors[0], successors[1]);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&fs::metadata(&waiting).unwrap()) & 0o777,
        0o600
    );

    // The token went through a pipe, and is gone.
    network.reset(server.address(), Fault::None);
    server.admin("revoke", &[&client.http(&server).id().to_string()]).success();
    let http = block_on(enroller().enrol(|_| ())).unwrap();
    let output = block_on(http.evaluate(http.key_id(), b"alice", b"pw")).unwrap();
    assert_eq!(hex::encode(output) + "\n", server.plain("shop", "alice", "pw"));
    let new = saved(&client);
    assert!(new["signing_key"] != old["signing_key"] && new["oprf_key"] != old["oprf_key"]);
    assert_eq!(new["suite"], "tfhe");
    assert_eq!(new["settings"]["key_id"], old["settings"]["key_id"]);
    assert!(!fs::exists(&waiting).unwrap());
}

#[test]
fn a_crash_between_the_last_writes_is_finished_by_the_same_command() {
    let [mut old, new] = twins();
    let client = old.enrol("shop");
    old.kill();
    let path = |name: &str| format!("{}/{name}.json", client.dir);
    let before = fs::read(path("client")).unwrap();
    let token = new.invite("shop");
    client.init(&new.url, &token).success();
    let finished = files(&client.dir);
    let after = fs::read(path("client")).unwrap();

    for (current, has_history) in [(&before, false), (&before, true), (&after, true)] {
        fs::write(path("client"), current).unwrap();
        fs::write(path("next-client"), &after).unwrap();
        if !has_history {
            fs::remove_file(path("history")).unwrap();
        }
        client.init(&new.url, &token).success();
        assert_eq!(files(&client.dir), finished);
    }
}

#[test]
fn keys_that_waited_in_a_leaked_folder_do_not_take_a_later_invitation() {
    let server = Server::start(&[]);
    let client = server.enrol("shop");
    let dead = Relay::start(server.address(), Fault::Cut(0));
    let token = server.invite("shop");
    let init = ["client", "init", "--dir", &client.dir, "--invite", &token, "--force"];
    dmoprf(&[&init[..], &["--server", &dead.url()]].concat(), "").fails(4, "Run this again");
    let leaked = fs::read_to_string(format!("{}/next-client.json", client.dir)).unwrap();

    revoke(&server);
    client.init(&server.url, &server.invite("shop")).success();
    assert!(!leaked.contains(saved(&client)["signing_key"].as_str().unwrap()));
}

#[test]
fn processes_that_share_a_folder_renew_it_once() {
    let server = Server::start(&[]);
    let client = server.enrol("shop");
    revoke(&server);
    let token = server.invite("shop");
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| client.init(&server.url, &token).success());
        }
    });
    assert_eq!(count_clients(&server), 2);
    block_on(HttpClient::open(&client.dir).unwrap().key_ring()).unwrap();
}

#[test]
fn a_successor_that_enrolled_and_did_not_finish_is_named_and_never_takes_a_later_invitation() {
    let [old, new] = twins();
    let client = old.enrol("shop");
    let spent = new.invite("shop");
    let stops_short =
        ["client", "init", "--invite", &spent, "--force", "--key-id", "0000000000000000"];
    client.run(&new, &stops_short, "").fails(2, "unknown key");
    let leaked = fs::read_to_string(format!("{}/next-client.json", client.dir)).unwrap();
    client.run(&old, &["client", "init"], "").fails(2, "the old one still answers");

    let token = new.invite("shop");
    let listed = new.admin("clients", &[]).success();
    let waiting = listed.lines().nth(1).unwrap().split(' ').next().unwrap();
    force(&client, &new, &token).fails(2, waiting);
    new.admin("revoke", &[waiting]).success();
    force(&client, &new, &token).success();
    assert!(!leaked.contains(saved(&client)["signing_key"].as_str().unwrap()));
}
