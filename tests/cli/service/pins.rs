//! What a client holds its server to: proofs, and the public keys that it pins or is given.

use std::fs;
use std::path::PathBuf;

use oprf_client::http::{Assurance, ErrorKind, Evaluator, HttpClient, Trust};
use oprf_client::password::facade::{self, Class, EvaluateOptions};
use sha2::{Digest, Sha256};

use super::cheat::{Cheat, Conduct};
use super::harness::{Client, Server, block_on};
use super::raw::frame;
use super::renewal::saved;
use crate::support::Run;

/// Where `docs/spec/storage.md` puts the pin of `alice` under the folder's key.
fn pin_path(client: &Client) -> PathBuf {
    let tag = hex::encode(Sha256::digest(frame(&[b"dmoprf-v1 pinned tag", b"shop", b"alice"])));
    let key_id = saved(client)["settings"]["key_id"].as_str().unwrap().to_owned();
    [&client.dir, "public-keys", &tag, &key_id].iter().collect()
}

#[track_caller]
fn assert_refused(run: &Run, cause: &str) {
    run.fails(4, cause);
    assert_eq!(run.stdout, "");
}

#[track_caller]
fn silent_success(run: Run) -> String {
    assert_eq!(run.stderr, "");
    run.success()
}

#[test]
fn a_pin_is_the_operators_key_and_outlasts_a_rekey_and_a_new_invitation() {
    let mut server = Server::start(&[]);
    let client = server.enrol("shop");
    let key = silent_success(server.admin("public-key", &["--tenant", "shop", "--tag", "alice"]));
    let expected = server.plain("shop", "alice", "pw");
    let first = client.eval(&server, "alice", "pw");
    first.succeeds_saying(&format!("pinned the server's public key {}", key.trim_end()));
    assert_eq!(first.stdout, expected);
    assert_eq!(fs::read_to_string(pin_path(&client)).unwrap(), key);
    for (tenant, tag) in [("shop", "bob"), ("shpo", "alice")] {
        let other = server.admin("public-key", &["--tenant", tenant, "--tag", tag]);
        assert_eq!(other.stderr.contains("has no client"), tenant == "shpo");
        assert_ne!(other.success(), key);
    }

    server.kill();
    server.admin("rekey", &["--yes"]).success();
    server.run(&[]);
    client.init(&server.url, &server.invite("shop")).success();
    assert_eq!(silent_success(client.eval(&server, "alice", "pw")), expected);

    // The rekey added a key. Going over to it leaves the pin behind, so that is not done in silence.
    let new = server.active_key("shop");
    let under_new = ["client", "eval", "--tag", "alice", "--key-id", &new];
    client.run(&server, &under_new, "pw").succeeds_saying("warning: this tag is pinned under");
    server.admin("public-key", &["--tenant", "shop", "--tag", "alice"]).fails(2, &new);
}

#[test]
fn a_false_or_missing_proof_gives_no_output_and_pins_nothing() {
    let cheat = Cheat::start();
    for (conduct, cause) in [
        (Conduct::Altered(|body| body[2_000] ^= 0x80), "did not prove that it evaluated honestly"),
        (Conduct::Altered(|body| body[110_000] ^= 1), "did not prove that it evaluated honestly"),
        (Conduct::Altered(|body| *body.last_mut().unwrap() ^= 1), "did not prove"),
        (Conduct::Altered(|body| body[30] ^= 1), "answers another request"),
        (Conduct::Altered(|body| body[0] ^= 1), "it is under key"),
        (Conduct::Altered(|body| body.truncate(200_000)), "was discarded"),
        (Conduct::Altered(|body| body.push(0)), "was discarded"),
        (Conduct::Unproved, "was discarded"),
        (Conduct::Old, "upgrade it"),
    ] {
        cheat.will(&[conduct]);
        assert_refused(&cheat.eval(&[], "pw"), cause);
        assert!(!pin_path(&cheat.client).exists());
    }
    assert_eq!(cheat.paths(), ["/v1/evaluate/verifiable"; 9]);

    let unverified = silent_success(cheat.eval(&["--unverified"], "pw"));
    assert!(!pin_path(&cheat.client).exists());
    cheat.will(&[Conduct::Key(1)]);
    assert_eq!(cheat.eval(&[], "pw").success(), unverified);
}

#[test]
fn a_server_is_held_to_a_given_key_and_to_its_pin() {
    let cheat = Cheat::start();
    let [first, second] = [1, 2].map(|byte| Cheat::public_key(byte).to_string());
    assert_refused(&cheat.eval(&["--public-key", &second], "pw"), "answered under the public key");
    assert!(!pin_path(&cheat.client).exists());
    silent_success(cheat.eval(&["--public-key", &first.to_uppercase()], "pw"));

    cheat.will(&[Conduct::Key(2)]);
    for options in [&[][..], &["--lines"], &["--checkpoints", "1"]] {
        assert_refused(&cheat.eval(options, "pw"), "public key has changed");
    }
    assert_refused(&cheat.eval(&["--public-key", &second], "pw"), "proved before");
    assert_eq!(fs::read_to_string(pin_path(&cheat.client)).unwrap(), format!("{first}\n"));

    cheat.eval(&["--public-key", &first[1..]], "pw").fails(2, "64 hex digits");
    cheat.eval(&["--public-key", &first, "--unverified"], "pw").fails(2, "cannot be used with");
}

#[test]
fn a_damaged_pin_is_never_a_first_use() {
    let cheat = Cheat::start();
    let output = cheat.eval(&[], "pw").success();
    let (path, key) = (pin_path(&cheat.client), Cheat::public_key(1).to_string());
    for text in ["", &key[1..], "\0", &format!("{key}\n{key}\n")] {
        fs::write(&path, text).unwrap();
        assert_refused(&cheat.eval(&[], "pw"), "cannot use the pin");
        assert_refused(&cheat.eval(&["--public-key", &key], "pw"), "cannot use the pin");
    }
    fs::write(&path, format!("\u{feff}{}\r\n", key.to_uppercase())).unwrap();
    assert_eq!(silent_success(cheat.eval(&[], "pw")), output);

    fs::remove_file(&path).unwrap();
    fs::create_dir(&path).unwrap();
    assert_refused(&cheat.eval(&[], "pw"), "cannot use the pin");
    assert_eq!(cheat.paths().len(), 2);
}

/// Two evaluators that have both found no pin. The server shows each another key.
fn race(cheat: &Cheat, clients: [&HttpClient; 2]) -> Assurance {
    cheat.will(&[Conduct::Key(1), Conduct::Key(2), Conduct::Key(1)]);
    let open = |client| Evaluator::new(client, client.key_id(), b"alice", Trust::Pinned);
    let [mut first, mut second] = clients.map(|client| block_on(open(client)).unwrap());
    let output = block_on(first.evaluate(b"pw")).unwrap();
    assert_eq!(block_on(second.evaluate(b"pw")).unwrap_err().kind(), ErrorKind::ResponseRejected);
    assert_eq!(block_on(second.evaluate(b"pw")).unwrap(), output);
    assert_eq!(second.public_key(), Some(Cheat::public_key(1)));
    first.assurance()
}

#[test]
fn first_uses_at_once_agree_on_one_pin() {
    let cheat = Cheat::start();
    let clients = [(); 2].map(|()| HttpClient::open(&cheat.client.dir).unwrap());
    assert_eq!(race(&cheat, clients.each_ref()), Assurance::FirstUse);
}

#[cfg(unix)]
#[test]
fn a_pin_that_cannot_be_saved_is_said_and_holds_for_the_client() {
    let cheat = Cheat::start();
    // Not even root can make a folder in the place of a link that leads nowhere.
    std::os::unix::fs::symlink("nowhere", format!("{}/public-keys", cheat.client.dir)).unwrap();
    cheat.eval(&[], "pw").succeeds_saying("warning: there was no public key to hold the server to");
    silent_success(cheat.eval(&["--public-key", &Cheat::public_key(1).to_string()], "pw"));
    let client = HttpClient::open(&cheat.client.dir).unwrap();
    assert_eq!(race(&cheat, [&client, &client]), Assurance::Unpinned);
}

#[test]
fn the_facade_verifies_pins_and_sorts_its_errors() {
    let cheat = Cheat::start();
    let client = facade::Client::open(&cheat.client.dir, facade::Options::default()).unwrap();
    let evaluate = |inputs: &[&[u8]], options| {
        let inputs = inputs.iter().map(|&input| input.into()).collect();
        block_on(client.clone().evaluate(b"alice".into(), inputs, options, |_| ()))
    };
    let with_key = |key: &str, unverified| EvaluateOptions {
        public_key: Some(key.into()),
        unverified,
        key_id: None,
    };
    let key = Cheat::public_key(1).to_string();
    for (input, options) in [
        (&vec![0; 65_536][..], EvaluateOptions::default()),
        (b"", with_key("12", false)),
        (b"", with_key(&key, true)),
    ] {
        assert_eq!(evaluate(&[input], options).unwrap_err().class, Class::BadArgument);
    }
    assert!(evaluate(&[], EvaluateOptions::default()).unwrap().outputs.is_empty());
    assert!(cheat.paths().is_empty());

    let first = evaluate(&[b"a", b"b"], EvaluateOptions::default()).unwrap();
    assert_eq!((first.assurance, first.public_key), ("first_use", Some(key.clone())));
    let many = [[&b"a"[..], b"b"]; 9].concat();
    let many = evaluate(&many, EvaluateOptions { unverified: true, ..Default::default() }).unwrap();
    assert_eq!((many.assurance, many.outputs), ("unverified", [&first.outputs[..]; 9].concat()));
    assert_eq!(evaluate(&[b"a"], with_key(&key, false)).unwrap().assurance, "given");
    cheat.will(&[Conduct::Key(2)]);
    let refused = evaluate(&[b"a"], EvaluateOptions::default()).unwrap_err();
    assert_eq!(refused.class, Class::ResponseRejected);
}

#[test]
fn a_failure_after_a_new_key_id_was_pinned_still_warns_of_it() {
    let cheat = Cheat::start();
    cheat.eval(&[], "pw").success();
    let client = facade::Client::open(&cheat.client.dir, facade::Options::default()).unwrap();
    cheat.will(&[Conduct::Key(2), Conduct::Old]);
    let options = EvaluateOptions { key_id: Some("ab".repeat(8)), ..Default::default() };
    let inputs = (0..17).map(|_| b"pw"[..].into()).collect();
    let error = block_on(client.evaluate(b"alice".into(), inputs, options, |_| ())).unwrap_err();
    assert!(error.to_string().contains("this tag is pinned under the key id"), "{error}");
}
