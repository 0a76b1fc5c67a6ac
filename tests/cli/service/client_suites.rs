//! A client's suite: the default, changes in both directions, and what the two share.

use std::fs;

use oprf_client::http::Enroller;
use oprf_client::{MAX_BATCH, NoProof, Prover, Suite};
use oprf_server::service::ServerFolder;
use serde_json::Value;

use super::TRUST;
use super::harness::{Client, Server, block_on};
use super::relay::{Fault, Loss, Relay};
use super::renewal::saved;
use crate::support::Run;

fn save(client: &Client, folder: &Value) {
    fs::write(format!("{}/client.json", client.dir), folder.to_string()).unwrap();
}

fn change(client: &Client, server: &Server, suite: &str) -> Run {
    client.run(server, &["client", "init", "--suite", suite], "")
}

fn copy(client: &Client, server: &Server) -> Client {
    let copy = server.new_client();
    fs::create_dir(&copy.dir).unwrap();
    save(&copy, &saved(client));
    copy
}

/// Asserts the folder's suite, and that the server evaluates for it.
#[track_caller]
fn works(client: &Client, server: &Server, suite: Suite) {
    let http = client.http(server).with_prover(NoProof);
    assert_eq!(http.suite(), suite);
    let output = block_on(http.evaluate(http.key_id(), b"alice", b"pw")).unwrap();
    assert_eq!(hex::encode(output) + "\n", server.plain("shop", "alice", "pw"));
}

#[test]
fn a_new_client_is_linear_uploads_nothing_and_needs_no_step_after_a_restore() {
    let server = Server::start(&[]);
    let client = server.new_client();
    let token = server.invite("shop");
    let init = client.init(&server.url, &token);
    init.succeeds_saying("Enrolled as client");
    assert!(init.stderr.contains("the linear suite") && !init.stderr.contains("Upload"));
    let folder = saved(&client);
    assert_eq!((&folder["version"], &folder["suite"]), (&2.into(), &"linear".into()));
    assert!(folder.get("oprf_key").is_none());

    client.init(&server.url, &token).succeeds_saying("Already enrolled");
    change(&client, &server, "Linear").succeeds_saying("Already enrolled");
    client.init(&server.url, &server.invite("shop")).fails(2, "already enrolled");
    change(&client, &server, "fhe").fails(2, "possible values: linear, tfhe");
    assert_eq!(saved(&client), folder);

    let backup = server.new_path();
    server.admin("backup", &[&backup]).success();
    let mut restored = Server::init(&["--restore", &backup]);
    restored.run(&[]);
    let plain = server.plain("shop", "alice", "pw");
    assert_eq!(client.eval(&restored, "alice", "pw").success(), plain);
    let checked = ["client", "eval", "--tag", "alice", "--checkpoints", "3"];
    assert_eq!(client.run(&restored, &checked, "pw").success(), plain);
}

#[test]
fn a_record_and_a_tags_rate_carry_over_a_change_in_either_direction() {
    let server = Server::start(&[TRUST, "--rate", "3/h"]);
    let client = server.enrol("shop");
    let hash = || client.run(&server, &["password", "hash"], "pw").success().trim().to_owned();
    let verify = |record, password| client.run(&server, &["password", "verify", record], password);
    let by_linear = hash();

    change(&client, &server, "tfhe").succeeds_saying("Uploading the key");
    assert_eq!(saved(&client)["version"], 2);
    client.run(&server, &["client", "init"], "").succeeds_saying("the tfhe suite");
    assert_eq!(verify(&by_linear, "pw").success(), "");
    let by_tfhe = hash();
    let left_behind = copy(&client, &server);

    change(&client, &server, "linear").succeeds_saying("the linear suite");
    assert_eq!(verify(&by_tfhe, "pw").success(), "");
    verify(&by_linear, "guess").fails(1, "wrong password");
    verify(&by_linear, "guess").fails(1, "wrong password");
    verify(&by_linear, "pw").fails(3, "throttled");
    left_behind.eval(&server, "alice", "pw").fails(4, "--suite");
    assert_eq!(server.admin("clients", &[]).success().lines().count(), 2);
}

#[test]
fn a_change_that_is_interrupted_leaves_a_client_that_works() {
    let server = Server::start(&[TRUST]);
    let client = server.enrol("shop");
    let twin = copy(&client, &server);
    let network = Relay::start(server.address(), Fault::None);
    let enroller = |client: &Client, suite| {
        Enroller::new(&client.dir).server(network.url()).suite(suite).prover(NoProof)
    };

    network.reset(server.address(), Fault::Cut(1_000_000));
    block_on(enroller(&client, Suite::Tfhe).enrol(|_| ())).unwrap_err();
    works(&client, &server, Suite::Linear);
    network.reset(server.address(), Fault::None);
    let mut has_lost = false;
    let lose_an_answer = |_| {
        if !std::mem::replace(&mut has_lost, true) {
            network.lose_next(Loss::Answer);
        }
    };
    block_on(enroller(&client, Suite::Tfhe).enrol(lose_an_answer)).unwrap();
    works(&client, &server, Suite::Tfhe);

    // A copy of the folder on another machine neither takes the key away, nor makes another.
    twin.run(&server, &["client", "init"], "").succeeds_saying("Already enrolled");
    block_on(enroller(&twin, Suite::Tfhe).enrol(|step| panic!("{step:?}"))).unwrap();
    assert_eq!(saved(&twin)["oprf_key"], saved(&client)["oprf_key"]);

    // The network fails just before the server would hear of the change.
    let cut = |_| network.reset(server.address(), Fault::Cut(0));
    block_on(enroller(&client, Suite::Linear).enrol(cut)).unwrap_err();
    works(&client, &server, Suite::Linear);
    works(&twin, &server, Suite::Tfhe);
    change(&client, &server, "linear").succeeds_saying("Enrolled");
    twin.eval(&server, "alice", "pw").fails(4, "--suite");
}

#[test]
fn a_full_batch_gives_the_plain_outputs() {
    let server = Server::start(&[]);
    let http = server.enrol("shop").http(&server);
    let queries: Vec<_> = (0..MAX_BATCH).map(|at| (at.to_string(), [at as u8; 9])).collect();
    let outputs = block_on(http.batch_evaluate(http.key_id(), &queries)).unwrap();
    let key = block_on(async {
        let folder = ServerFolder::open(&server.dir).await.unwrap();
        folder.key(http.tenant(), None).await.unwrap()
    });
    let plain = queries.iter().map(|(tag, input)| key.evaluate(tag.as_bytes(), input).unwrap());
    assert_eq!(outputs, plain.collect::<Vec<_>>());
}

struct NoSuite;

impl Prover for NoSuite {}

#[test]
fn a_programs_own_prover_chooses_no_suite_and_is_never_replaced() {
    let server = Server::start(&[]);
    let enroller = Enroller::new(server.new_path()).server(&server.url).prover(NoSuite);
    let enrol = enroller.invitation(server.invite("shop").parse().unwrap()).enrol(|_| ());
    // Applications call from spawned tasks, so the future must be Send.
    let http = block_on(async { tokio::spawn(enrol).await }).unwrap().unwrap();
    let error = block_on(http.evaluate(http.key_id(), b"alice", b"pw")).unwrap_err();
    assert!(error.to_string().contains("does not cover the linear suite"), "{error}");
}

#[test]
fn a_folder_of_version_1_is_a_tfhe_client() {
    let server = Server::start(&[TRUST]);
    let client = server.enrol_unproved("shop");
    let mut folder = saved(&client);
    folder["version"] = 1.into();
    folder.as_object_mut().unwrap().remove("suite");
    save(&client, &folder);
    works(&client, &server, Suite::Tfhe);
}

#[test]
fn a_folder_whose_version_and_suite_disagree_is_damaged() {
    let server = Server::start(&[]);
    let client = server.enrol("shop");
    let folder = saved(&client);
    for (field, value, cause) in [
        ("version", 1.into(), "damaged"),
        ("version", 3.into(), "newer version"),
        ("suite", Value::Null, "damaged"),
        ("suite", "tfhe".into(), "damaged"),
        ("suite", "quadratic".into(), "damaged"),
        ("oprf_key", "00".into(), "damaged"),
    ] {
        let mut folder = folder.clone();
        folder[field] = value;
        save(&client, &folder);
        client.eval(&server, "alice", "pw").fails(2, cause);
    }
}

#[test]
fn a_suite_that_is_off_is_refused_with_the_way_to_change_it() {
    const ADVICE: &str = "client init --dir DIR --suite NAME";
    let mut server = Server::start(&[TRUST]);
    let linear = server.enrol("shop");
    let tfhe = server.enrol_unproved("shop");
    server.run(&[TRUST, "--suites", "tfhe"]);
    linear.eval(&server, "alice", "pw").fails(4, ADVICE);
    linear.run(&server, &["client", "init"], "").fails(4, ADVICE);
    change(&tfhe, &server, "linear").fails(4, "turned off");
    assert_eq!(tfhe.http(&server).suite(), Suite::Tfhe);

    let new = server.new_client();
    let token = server.invite("shop");
    new.init(&server.url, &token).fails(4, ADVICE);
    server.run(&["--suites", "linear"]);
    new.init(&server.url, &token).success();
    change(&tfhe, &server, "linear").success();
    tfhe.eval(&server, "alice", "pw").success();
}
