//! The PRF itself, with the server's proof.

use serde_json::{Value, json};

use super::harness::wait_until;
use super::process::{Agent, Answer};
use super::site;
use crate::service::cheat::{Cheat, Conduct};
use crate::support::command;

/// Of `pw` under `alice`, unless `fields` say otherwise.
fn eval(agent: &Agent, fields: Value) -> Answer {
    let mut request = json!({ "tag": "alice", "inputs": ["pw"] });
    request.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    agent.ask("POST /v1/eval", &request.to_string())
}

#[test]
fn outputs_are_the_plain_prfs_under_the_operators_public_key() {
    let (server, _, agent) = site(&["--rate", "3/d"], &[]);
    let first = eval(&agent, json!({ "inputs": ["pw", { "hex": "00ff" }] })).success();
    let plain = |input: &[u8]| server.plain("shop", "alice", input).trim().to_owned();
    let public_key = server.admin("public-key", &["--tenant", "shop", "--tag", "alice"]).success();
    let expected = json!({
        "outputs": [plain(b"pw"), plain(b"\0\xff")],
        "key_id": server.active_key("shop"),
        "public_key": public_key.trim(),
        "assurance": "first_use",
        "warning": null,
    });
    assert_eq!(first, expected);
    assert_eq!(eval(&agent, json!({})).success()["assurance"], "pinned");
    eval(&agent, json!({})).refuses(429, "throttled");

    for fields in [
        json!({ "inputs": [] }),
        json!({ "inputs": vec![""; 17] }),
        json!({ "inputs": ["x".repeat(65_536)] }),
        json!({ "tag": "x".repeat(70_000) }),
        json!({ "key_id": "first" }),
        json!({ "public_key": "00" }),
        json!({ "public_key": public_key, "unverified": true }),
    ] {
        eval(&agent, fields).refuses(400, "malformed");
    }

    server.admin("rotate", &[]).success();
    let rotated = json!({ "key_id": server.active_key("shop"), "tag": "bob" });
    eval(&agent, json!({ "tag": "bob" })).success();
    let warned = eval(&agent, rotated).success();
    assert!(warned["warning"].as_str().unwrap().contains("pinned under"), "{warned}");
    wait_until(|| agent.log().contains("pinned under"));
}

#[test]
fn a_false_proof_or_another_key_gives_no_output() {
    let cheat = Cheat::start();
    let scratch = tempfile::tempdir().unwrap();
    let [socket, log] = ["socket", "log"].map(|it| scratch.path().join(it).display().to_string());
    let agent = command(&["agent", "--dir", &cheat.client.dir, "--socket", &socket]);
    let agent = Agent::spawn(agent, log);
    let other_key = json!({ "public_key": Cheat::public_key(2).to_string() });
    eval(&agent, other_key).refuses(502, "response_rejected");
    let honest = eval(&agent, json!({})).success();

    for conduct in [Conduct::Altered(|body| body[110_000] ^= 1), Conduct::Key(2), Conduct::Unproved]
    {
        cheat.will(&[conduct]);
        eval(&agent, json!({})).refuses(502, "response_rejected");
    }
    let trusting = eval(&agent, json!({ "unverified": true })).success();
    assert_eq!(trusting["assurance"], "unverified");
    assert_eq!(trusting["outputs"], honest["outputs"]);
}
