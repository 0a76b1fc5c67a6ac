//! From `server init` to an output, and the ways in which an enrolment can go wrong.

use std::fs;

use oprf_client::http::{Enroller, ErrorKind, HttpClient, Step};
use oprf_client::{NoProof, Suite};
use oprf_server::OprfServer;

use super::TRUST;
use super::harness::{Server, block_on};
use super::raw::{RawClient, UPLOAD, frame};
use super::relay::{Fault, Relay};
use crate::support::dmoprf;

#[test]
fn with_proofs_the_tfhe_output_is_the_plain_one() {
    the_oblivious_output_is_the_plain_one("tfhe");
}

#[test]
fn with_proofs_the_linear_output_is_the_plain_one() {
    the_oblivious_output_is_the_plain_one("linear");
}

fn the_oblivious_output_is_the_plain_one(suite: &str) {
    let mut server = Server::empty();
    let seed = *b"a seed that is easy to look for!";
    let seed_file = server.new_path();
    fs::write(&seed_file, hex::encode(seed) + "\n").unwrap();
    server.admin("init", &["--disposable", "--seed-file", &seed_file]).success();
    server.run(&[]);
    let client = server.new_client();
    let token = server.invite("shop");
    let init = client.run(&server, &["client", "init", "--invite", &token, "--suite", suite], "");
    assert_eq!(init.stderr.contains("Uploading the key: "), suite == "tfhe", "{init:#?}");
    assert_eq!(init.success(), "");
    assert_eq!(server.admin("clients", &[]).success().contains(" proved "), suite == "tfhe");

    let tag = "zo\u{eb} '; DROP TABLE clients --\r\n";
    let input = b" hunter2\0\xff ";
    let prf = |tag: &[u8], input: &[u8]| {
        OprfServer::new_from_seed(&seed).evaluate(&frame(&[b"shop", tag]), input).unwrap()
    };
    let expected = hex::encode(prf(tag.as_bytes(), input)) + "\n";
    let eval = ["client", "eval", "--dir", &client.dir, "--tag-hex", &hex::encode(tag)];
    assert_eq!(dmoprf(&eval, [&input[..], b"\r\n"].concat()).success(), expected);
    assert_eq!(server.plain("shop", tag, input), expected);
    assert_ne!(server.plain("blog", tag, input), expected);

    // Applications call from spawned tasks, so the future must be Send.
    let http = client.http(&server);
    let longest = vec![b'x'; 65_535];
    let queries = [(vec![], longest.clone()), (longest[..65_467].to_vec(), vec![])];
    let expected = queries.each_ref().map(|(tag, input)| prf(tag, input));
    let batch = async move { http.batch_evaluate(http.key_id(), &queries).await };
    assert_eq!(block_on(async { tokio::spawn(batch).await }).unwrap().unwrap(), expected);
    client.eval(&server, &"x".repeat(65_468), "").fails(2, "65,467 bytes");

    server.new_client().init(&server.url, &token).fails(4, "invitation is used");
    server.logs("bad_invitation");
    let log = server.log();
    assert!(log.lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()));
    assert!(log.contains("/v1/evaluate") && !log.contains("DROP") && !log.contains("hunter2"));
    for file in fs::read_dir(&server.dir).unwrap() {
        let bytes = fs::read(file.unwrap().path()).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        for secret in ["easy to look for", &hex::encode(seed), "DROP TABLE", &token[80..140]] {
            assert!(!text.contains(secret), "{secret} is in the server's folder");
        }
    }
}

#[test]
fn a_server_that_wants_proofs_refuses_whatever_lacks_one() {
    let mut server = Server::start(&[TRUST]);
    let client = server.enrol_unproved("shop");
    assert!(server.log().contains("proofs are not checked"));
    server.run(&[]);
    client.eval(&server, "alice", "pw").fails(4, "To enrol again, run `dmoprf client init");

    let unproved = Enroller::new(&client.dir).server(&server.url).prover(NoProof);
    let error = block_on(unproved.enrol(|_| ())).unwrap_err();
    assert!(error.to_string().contains("a proof is required"), "{error}");
    assert!(server.admin("clients", &[]).success().contains(" unproved "));

    client.run(&server, &["client", "init"], "").success();
    let saved_url = dmoprf(&["client", "eval", "--dir", &client.dir, "--tag", "alice"], "pw");
    assert_eq!(saved_url.success(), server.plain("shop", "alice", "pw"));

    // A proof is bound to its tag, and a request without one is refused too.
    let http = client.http(&server);
    let error = block_on(async {
        let (_, request) = http.blind(http.key_id(), &[("alice", "pw")]).await.unwrap();
        http.submit(http.key_id(), vec![b"bob"], &request).await.unwrap_err()
    });
    assert!(error.kind() == ErrorKind::Refused && error.to_string().contains("proof"), "{error}");
    RawClient::open(&client).evaluate(&server, &["alice"]).refuses(422, "bad_proof");
    assert_eq!(server.metric("evaluations_total"), 1);
}

#[test]
fn a_stored_key_that_is_damaged_is_uploaded_again() {
    let mut server = Server::start(&[TRUST]);
    let client = server.enrol_unproved("shop");
    for noticed_by_a_login in [false, true] {
        server.kill();
        let store = rusqlite::Connection::open(format!("{}/store.sqlite", server.dir)).unwrap();
        let damage =
            "UPDATE evaluation_key_parts SET bytes = zeroblob(length(bytes)) WHERE part = 1";
        assert_eq!(store.execute(damage, []), Ok(1));
        drop(store);
        server.run(&[TRUST]);
        if noticed_by_a_login {
            client.eval(&server, "alice", "pw").fails(4, "dmoprf client init");
        }
        let mut steps = Vec::new();
        let again = Enroller::new(&client.dir).server(&server.url).prover(NoProof);
        block_on(again.enrol(|step| steps.push(step))).unwrap();
        assert!(matches!(steps.last(), Some(Step::Uploading { sent, total }) if sent == total));
    }
    assert_eq!(client.eval(&server, "alice", "pw").success(), server.plain("shop", "alice", "pw"));
}

#[test]
fn a_second_init_overwrites_nothing_and_spends_no_invitation() {
    let server = Server::start(&[TRUST]);
    let client = server.new_client();
    let token = server.invite("shop");
    let enroller = Enroller::new(&client.dir).server(&server.url).suite(Suite::Tfhe);
    block_on(enroller.prover(NoProof).invitation(token.parse().unwrap()).enrol(|_| ())).unwrap();
    let file = || fs::read(format!("{}/client.json", client.dir)).unwrap();
    let before = file();

    let again = ["client", "init", "--invite", "-"];
    client.run(&server, &again, format!("{token}\r\n")).succeeds_saying("Already enrolled");
    client.init(&server.url, &server.invite("shop")).fails(2, "already enrolled");
    client.init(&server.url, &server.invite("blog")).fails(2, "another server or tenant");
    assert_eq!(file(), before);
    server.admin("revoke", &["--invitations", "shop"]).succeeds_saying("invitations cancelled: 1");
    assert!(server.admin("clients", &[]).success().contains(" unproved "));
}

#[test]
fn bad_invitations_and_addresses_name_their_cause() {
    let server = Server::start(&[TRUST]);
    let client = server.new_client();
    let token = server.invite("shop");
    let cut = client.init(&server.url, &token[..token.len() - 2]);
    cut.fails(2, "cut short or mistyped");
    assert!(!cut.stderr.contains(&token[80..140]));
    client.init(server.address(), &token).fails(2, "http://HOST:PORT");
    client.run(&server, &["client", "init"], "").fails(2, "an invitation");
    client.eval(&server, "alice", "pw").fails(2, "holds no client");

    server.admin("revoke", &["--tenant", "shop"]).success();
    client.init(&server.url, &token).fails(4, "used, expired or cancelled");
    let expired = server.admin("invite", &["--tenant", "shop", "--expires", "1ms"]).success();
    client.init(&server.url, &expired).fails(4, "used, expired or cancelled");
    client.eval(&server, "alice", "pw").fails(4, "did not finish");
    server.admin("invite", &["--tenant", "my shop"]).fails(2, "ASCII letters");
}

#[test]
fn an_error_names_a_command_only_with_its_advice() {
    let error = HttpClient::open(Server::empty().new_path()).unwrap_err();
    assert!(error.to_string().ends_with("holds no client: enrol one first"), "{error}");
    let advised = error.clone().with_advice().with_advice();
    assert_eq!(advised.to_string(), format!("{error}. `dmoprf client init` does that"));
    assert_eq!(advised.kind(), error.kind());
}

#[test]
fn a_proxy_that_caps_bodies_is_named_and_leaves_no_half_key() {
    const TOO_LARGE: &str = "HTTP/1.1 413 Content Too Large\r\ncontent-length: 0\r\n\r\n";
    let server = Server::start(&[TRUST]);
    let proxy = Relay::start(server.address(), Fault::None);
    let client = server.new_client();
    let token = server.invite("shop");
    let enrol = || {
        let enroller = Enroller::new(&client.dir).server(proxy.url()).suite(Suite::Tfhe);
        block_on(enroller.prover(NoProof).invitation(token.parse().unwrap()).enrol(|_| ()))
    };
    for fault in [Fault::Answer(1_000_000, TOO_LARGE), Fault::Cut(1_000_000)] {
        proxy.reset(server.address(), fault);
        let error = enrol().unwrap_err().to_string();
        assert!(error.contains("a proxy limits the size of request bodies"), "{error}");
        assert!(server.admin("clients", &[]).success().contains(" pending "));
    }

    // Nor does a whole key take the place of the one that the invitation was spent on.
    let rng = &mut rand::rng();
    let other = oprf_client::OprfClient::new(rng).evaluation_key(&NoProof, rng).unwrap().to_bytes();
    let raw = RawClient::open(&client);
    raw.call(&server, UPLOAD, b"junk").refuses(400, "malformed");
    raw.call(&server, UPLOAD, &other).refuses(422, "wrong_client_key");

    proxy.reset(server.address(), Fault::None);
    enrol().unwrap();
    assert!(server.admin("clients", &[]).success().contains(" unproved "));
}

#[test]
fn a_folder_that_enrols_after_a_rotation_evaluates_only_under_a_chosen_key() {
    let server = Server::start(&[]);
    let older = server.enrol("shop");
    let before = server.plain("shop", "alice", "pw");
    let old = older.http(&server).key_id().to_string();
    server.admin("rotate", &[]).success();
    older.run(&server, &["client", "init"], "").succeeds_saying(&old);
    assert_eq!(older.eval(&server, "alice", "pw").success(), before);

    let new = server.new_client();
    let token = server.invite("shop");
    // Running it again chooses nothing either.
    for _ in 0..2 {
        new.init(&server.url, &token).succeeds_saying("needs --key-id");
        let refused = new.eval(&server, "alice", "pw");
        refused.fails(2, &format!("(active), {old} (verify-only)"));
        refused.fails(2, "--key-id ID");
    }
    let http = new.http(&server);
    let error = block_on(http.evaluate(http.key_id(), b"alice", b"pw")).unwrap_err();
    assert!(error.kind() == ErrorKind::InvalidInput && error.to_string().contains(&old), "{error}");
    assert!(!new.run(&server, &["client", "keys"], "").success().contains("yes"));
    new.run(&server, &["password", "hash"], "pw").success();
    let once = ["client", "eval", "--tag", "alice", "--key-id", &old];
    assert_eq!(new.run(&server, &once, "pw").success(), before);

    let choose = |id: &str| new.run(&server, &["client", "init", "--key-id", id], "");
    choose("0123456789abcdef").fails(2, &format!("{old} (verify-only)"));
    choose(&old.to_uppercase()).success();
    assert_eq!(new.eval(&server, "alice", "pw").success(), before);
    let active = block_on(http.key_ring()).unwrap().active();
    choose(&active.to_string()).succeeds_saying("now gives other outputs");

    let direct = server.new_client();
    let token = server.invite("shop");
    direct.run(&server, &["client", "init", "--invite", &token, "--key-id", &old], "").success();
    assert_eq!(direct.eval(&server, "alice", "pw").success(), before);
}
