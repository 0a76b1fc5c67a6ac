//! Hashing and verifying.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use serde_json::json;

use super::harness::wait_until;
use super::process::{Agent, Answer};
use super::{HASH, VERIFY, site};
use crate::support::dmoprf;

/// Of `hunter2`, by PHP's `password_hash`.
const BCRYPT: &str = "$2y$04$Q5GDya8P2kaKDQPUDkW8oO5hjjaKFuKpr5p7LiqF.ItdcZAyimcim";
/// Of the salt, and then `hunter2`.
const MD5: &str = "3bd632321eb6acc20bb82a78592969cb:NaCl";

#[test]
fn records_are_the_commands_and_only_a_match_is_200() {
    let (server, client, agent) = site(&[], &["--log", "debug"]);
    let password = "hunter2 \"\\\0é😀";
    let record = agent.hash(password);
    client.run(&server, &["password", "verify", &record], password).success();
    let current = json!({ "replacement": null, "replacement_error": null, "sent_receipt": false });
    assert_eq!(agent.verify(password, &record).success(), current);
    for wrong in ["hunter2", ""] {
        agent.verify(wrong, &record).refuses(401, "wrong_password");
    }

    let latin_1 = client.run(&server, &["password", "hash"], b"caf\xe9").success();
    let check = |digits| {
        let login = json!({ "password": { "hex": digits }, "stored": latin_1.trim(), "name": "" });
        agent.ask(VERIFY, &login.to_string()).status
    };
    assert_eq!(["636166e9", "636166e8"].map(check), [200, 401]);

    for stored in ["", "!", "*", &format!("!{record}")] {
        agent.verify(password, stored).refuses(401, "wrong_password");
    }
    for stored in ["null", "hunter2", &record[..60]] {
        agent.verify(password, stored).refuses(422, "bad_record");
    }
    let foreign = server.enrol("other").run(&server, &["password", "hash"], password).success();
    agent.verify(password, foreign.trim()).refuses(422, "unknown_key");
    agent.ask(HASH, r#"{"password": ""}"#).refuses(400, "password_empty");
    agent.hash("\u{1}".repeat(65_535));
    agent.verify(&"x".repeat(65_536), &record).refuses(400, "password_too_long");

    wait_until(|| agent.log().contains("password_too_long"));
    for private in ["hunter2", "alice", "636166", &record[20..50]] {
        assert!(!agent.log().contains(private), "{}", agent.log());
    }
}

#[test]
fn a_match_replaces_a_plain_hash_or_other_costs() {
    let (server, client, agent) = site(&[], &[]);
    agent.verify("hunter3", BCRYPT).refuses(401, "wrong_password");
    let verified = agent.verify("hunter2", BCRYPT).success();
    let record = verified["replacement"].as_str().unwrap();
    assert!(agent.verify("hunter2", record).success()["replacement"].is_null());
    assert_eq!(agent.metric("replacements_total"), 1);

    let strict = Agent::start(&server, &client, &["--records-only", "--passes", "3"]);
    strict.verify("hunter2", BCRYPT).refuses(422, "bad_record");
    assert!(strict.verify("hunter2", record).success()["replacement"].is_string());

    agent.verify("hunter2", MD5).refuses(422, "bad_record");
    let of_md5 = Agent::start(&server, &client, &["--format", "md5-salt-password"]);
    assert!(of_md5.verify("hunter2", MD5).success()["replacement"].is_string());

    agent.verify("hunter2\0more", BCRYPT).refuses(401, "wrong_password");
    let cutting = Agent::start(&server, &client, &["--cut-at-nul"]);
    let verified = cutting.verify("hunter2\0more", BCRYPT).success();
    assert_eq!(verified["replacement_error"]["code"], "password_cut");
}

#[test]
fn an_unknown_user_is_answered_charged_and_throttled_as_a_real_one() {
    let (server, _, agent) = site(&["--rate", "2/d"], &[]);
    let record = agent.hash("hunter2");
    for round in 1..=2 {
        let wrong = agent.verify("guess", &record);
        wrong.refuses(401, "wrong_password");
        assert_eq!(agent.verify_unknown("bob"), wrong);
        assert_eq!(server.metric("evaluations_total"), 2 * round);
    }
    let throttles = [agent.verify("hunter2", &record), agent.verify_unknown("bob")];
    let but_for_the_wait = |answer: &Answer| answer.body.replace(char::is_numeric, "");
    assert_eq!(but_for_the_wait(&throttles[0]), but_for_the_wait(&throttles[1]));
    for throttle in &throttles {
        throttle.refuses(429, "throttled");
        let seconds: u64 = throttle.header("retry-after").unwrap().parse().unwrap();
        assert!(seconds > 0 && throttle.json()["retry_after"] == seconds, "{throttle:?}");
    }
    agent.verify_unknown("carol").refuses(401, "wrong_password");
    assert_eq!(agent.metric(r#"requests_total{route="/v1/verify",outcome="throttled"}"#), 2);
}

#[test]
fn an_unknown_user_is_held_for_as_long_as_the_costliest_known_hash_takes() {
    let (_server, _, agent) = site(&[], &[]);
    for like in [BCRYPT, &BCRYPT.replace("$04$", "$14$")] {
        let login = json!({ "password": "hunter2", "stored": null, "name": "bob", "like": like });
        agent.ask(VERIFY, &login.to_string()).refuses(401, "wrong_password");
    }
    // No machine runs that bcrypt so fast, and load can only lengthen the wait.
    let start = Instant::now();
    agent.verify_unknown("bob").refuses(401, "wrong_password");
    assert!(start.elapsed() > Duration::from_millis(500));
}

#[test]
fn the_secret_outlasts_a_restart_and_a_copy_serves_another_machine() {
    let (server, client, agent) = site(&["--rate", "1/d"], &[]);
    agent.verify_unknown("bob").refuses(401, "wrong_password");
    drop(agent);
    Agent::start(&server, &client, &[]).verify_unknown("bob").refuses(429, "throttled");

    let secret = format!("{}/agent-secret", client.dir);
    assert_eq!(fs::metadata(&secret).unwrap().mode() & 0o777, 0o600);
    let copy = server.new_path();
    fs::write(&copy, fs::read_to_string(&secret).unwrap().replace('\n', "\r\n")).unwrap();
    let other = server.enrol("shop");
    let sharing = Agent::start(&server, &other, &["--secret-file", &copy]);
    sharing.verify_unknown("bob").refuses(429, "throttled");
    Agent::start(&server, &other, &[]).verify_unknown("bob").refuses(401, "wrong_password");

    let start = |file: &str| {
        let socket = server.new_path();
        dmoprf(&["agent", "--dir", &client.dir, "--socket", &socket, "--secret-file", file], "")
    };
    fs::write(&copy, "short").unwrap();
    start(&copy).fails(2, "64 hex digits");
    assert_eq!(fs::read_to_string(&copy).unwrap(), "short");
    start(&"5e".repeat(32)).fails(2, "not the secret itself");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs user namespaces"]
fn a_read_only_folder_serves_only_with_a_secret_that_lasts() {
    let server = super::Server::start(&[]);
    let client = server.enrol("shop");
    let read_only = |options: &[&str]| {
        let program = env!("CARGO_BIN_EXE_dmoprf");
        let mut agent = crate::service::read_only_client::in_namespace(&client.dir, program);
        agent.args(["agent", "--socket", &server.new_path()]).args(options);
        agent
    };
    crate::support::finish(read_only(&["--dir", &client.dir]), "").fails(2, "Give --secret-file");
    let agent = Agent::run(read_only(&["--secret-file", &server.new_path()]), &server, &client);
    agent.verify("hunter2", &agent.hash("hunter2")).success();
    agent.verify_unknown("bob").refuses(401, "wrong_password");
}

#[test]
fn an_outage_or_a_revocation_is_never_a_wrong_password() {
    let (mut server, _, agent) = site(&[], &[]);
    let record = agent.hash("hunter2");
    let all_refuse = |status, code| {
        agent.verify("hunter2", &record).refuses(status, code);
        agent.verify("hunter2", BCRYPT).refuses(status, code);
        agent.verify_unknown("bob").refuses(status, code);
        agent.ask(HASH, r#"{"password": "hunter2"}"#).refuses(status, code);
        agent.ask("GET /health", "").refuses(status, code);
        wait_until(|| agent.log().contains(&format!(r#""outcome":"{code}""#)));
    };
    server.admin("revoke", &["--tenant", "shop"]).success();
    all_refuse(502, "refused");
    server.kill();
    all_refuse(503, "unavailable");
}
