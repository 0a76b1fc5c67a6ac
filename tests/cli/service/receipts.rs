//! A receipt gives back one right login, and never a wrong guess.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use oprf_client::NoProof;
use oprf_core::ServerKey;
use oprf_core::pads::{PadId, Stem};
use sha2::{Digest, Sha256};

use super::TRUST;
use super::harness::Server;
use super::postgres::Database;
use super::raw::{Answer, EVALUATE, Head, RawClient, STATUS, frame, now, outputs};
use super::stores::Store;

const LOGIN: &str = "POST /v2/login";
const RECEIPT: &str = "POST /v1/receipt";
const SEED: [u8; 32] = [7; 32];
const OVER_HALF_OF_RATE: u8 = 1;
const HALF_OF_CAP: u8 = 2;

/// Makes two tests of each function, which starts a server of its own on the store.
macro_rules! on_each_store {
    ($($test:ident,)*) => {$(
        mod $test {
            #[test]
            fn on_sqlite() {
                super::$test(super::Store(None));
            }

            #[test]
            #[ignore = "needs PostgreSQL"]
            fn on_postgres() {
                super::$test(super::Store(Some(super::Database::create())));
            }
        }
    )*};
}

on_each_store!(
    the_first_byte_says_what_the_tag_has_spent,
    a_receipt_gives_back_its_own_charge_once_and_resets_nothing_else,
    a_receipt_gives_back_no_charge_of_another_request_tag_client_or_key,
    an_overheard_receipt_pays_for_no_guess_that_takes_its_nonce,
    right_logins_pass_without_end_and_wrong_ones_stop_at_the_rate,
);

/// Runs a new server whose first key has [`SEED`].
fn start(store: &Store, options: &[&str]) -> Server {
    let scratch = Server::empty();
    let seed = scratch.new_path();
    std::fs::write(&seed, hex::encode(SEED)).unwrap();
    let url = store.0.as_ref().map(Database::url);
    let mut init = vec!["--seed-file", &seed];
    init.extend(url.iter().flat_map(|url| ["--database", url]));
    let mut server = Server::init(&init);
    server.run(&[&[TRUST], options].concat());
    server
}

/// What a record of tenant `shop` and its right password come to.
struct Record {
    /// As a receipt names it: the stem, the pad's length and the nonce.
    name: Vec<u8>,
    tag: Vec<u8>,
    pad: Vec<u8>,
    output: Vec<u8>,
}

impl Record {
    fn new(number: u8) -> Self {
        let stem = [number; 32];
        let nonce = [9; 8];
        let key = ServerKey::new_from_seed(&SEED);
        let id = PadId { stem: Stem::new(stem, 16).unwrap(), nonce };
        let pad = key.release(&"shop".parse().unwrap(), &id).bytes.to_vec();
        let tag = Sha256::digest(frame(&[b"dmoprf-v1 record 3 tag", &stem, &nonce])).to_vec();
        let output = key.evaluate(&frame(&[b"shop", &tag]), &pad).unwrap().as_bytes().to_vec();
        Self { name: [&stem[..], &[16], &nonce].concat(), tag, pad, output }
    }

    fn right(&self, client: &RawClient) -> Vec<u8> {
        client.blind_inputs(&[(&self.tag, &self.pad)], &NoProof).1
    }

    fn wrong(&self, client: &RawClient) -> Vec<u8> {
        client.blind_inputs(&[(&self.tag, &[0; 16])], &NoProof).1
    }

    /// The body of a receipt for `login`, under the client's key.
    fn receipt(&self, client: &RawClient, login: &Head) -> Vec<u8> {
        let id = login.request_id();
        let receipt = Sha256::digest(frame(&[b"dmoprf-v1 receipt", &self.output, &id]));
        [&client.key_id[..], &self.name, &id, &receipt].concat()
    }
}

#[track_caller]
fn log_in(server: &Server, client: &RawClient, body: &[u8]) -> Head {
    let head = client.head(LOGIN, body);
    head.call(server, body).succeeds();
    head
}

#[track_caller]
fn is_given_back(answer: Answer) -> bool {
    answer.succeeds();
    answer.json()["given_back"].as_bool().unwrap()
}

fn the_first_byte_says_what_the_tag_has_spent(store: Store) {
    let server = start(&store, &["--rate=5/h", "--lifetime-cap=8"]);
    let client = RawClient::linear(&server, "shop");
    let record = Record::new(1);
    let (state, body) = client.blind_inputs(&[(&record.tag, &record.pad)], &NoProof);
    let spent = || {
        let answer = client.call(&server, LOGIN, &body);
        answer.succeeds();
        assert_eq!(answer.body[1..17], client.key_id.repeat(2));
        assert_eq!(outputs(&state, &answer.body[17..]), [hex::encode(&record.output) + "\n"]);
        answer.body[0]
    };
    assert_eq!(
        [(); 4].map(|()| spent()),
        [0, 0, OVER_HALF_OF_RATE, OVER_HALF_OF_RATE | HALF_OF_CAP]
    );
    store.write(&server, "UPDATE charges SET charged_at = charged_at - 3600000");
    assert_eq!(spent(), HALF_OF_CAP);
    let batch = client.evaluation(&["ann", "bob", "bob", "bob"]);
    assert_eq!(client.call(&server, LOGIN, &batch).body[0], OVER_HALF_OF_RATE);
}

fn a_receipt_gives_back_its_own_charge_once_and_resets_nothing_else(store: Store) {
    let options = [TRUST, "--rate=3/h", "--client-rate=5/h"];
    let mut server = start(&store, &options[1..]);
    let client = RawClient::linear(&server, "shop");
    let record = Record::new(1);
    let wrong = record.wrong(&client);
    log_in(&server, &client, &wrong);
    let receipt = record.receipt(&client, &log_in(&server, &client, &record.right(&client)));
    log_in(&server, &client, &wrong);

    let head = client.head(RECEIPT, &receipt);
    assert!(is_given_back(head.call(&server, &receipt)));
    assert_eq!(server.metric("charges_given_back_total"), 1);
    server.run(&options);
    head.call(&server, &receipt).refuses(401, "replayed");
    log_in(&server, &client, &wrong);
    assert!(!is_given_back(client.call(&server, RECEIPT, &receipt)));
    assert_eq!(client.call(&server, LOGIN, &wrong).json()["limit"], "tag");

    assert_eq!(store.number(&server, "SELECT inputs FROM lifetime_counts"), 4);
    assert_eq!(client.evaluate(&server, &["ann", "bob"]).json()["limit"], "client");
    client.evaluate(&server, &["ann"]).succeeds();

    client.call(&server, RECEIPT, &receipt[1..]).refuses(400, "malformed");
    client.call(&server, RECEIPT, &[&receipt[..], &[0]].concat()).refuses(413, "too_large");
}

fn a_receipt_gives_back_no_charge_of_another_request_tag_client_or_key(store: Store) {
    let server = start(&store, &["--rate=8/h"]);
    let [client, other] = [(); 2].map(|()| RawClient::linear(&server, "shop"));
    let [record, own] = [1, 2].map(Record::new);
    let hand_in = |client: &RawClient, receipt: &[u8]| client.call(&server, RECEIPT, receipt);
    let right = log_in(&server, &client, &record.right(&client));
    let guess = log_in(&server, &client, &record.wrong(&client));
    let receipt = record.receipt(&client, &right);

    let for_guess = [&receipt[..49], &guess.request_id(), &receipt[65..]].concat();
    hand_in(&client, &for_guess).refuses(403, "bad_receipt");
    let from_table = Record { output: [&record.output[..12], &[0; 20]].concat(), ..Record::new(1) };
    hand_in(&client, &from_table.receipt(&client, &guess)).refuses(403, "bad_receipt");
    assert!(!is_given_back(hand_in(&client, &own.receipt(&client, &guess))));
    assert!(!is_given_back(hand_in(&other, &receipt)));

    // Only a lone input on the route that counts can be given back.
    let alone = (&record.tag[..], &record.pad[..]);
    for (route, inputs) in [
        (LOGIN, &[alone, (&record.tag, &[0; 16])][..]),
        (LOGIN, &[alone, (&own.tag, &own.pad)]),
        (EVALUATE, &[alone]),
        (super::raw::LOGIN, &[alone]),
    ] {
        let body = client.blind_inputs(inputs, &NoProof).1;
        let head = client.head(route, &body);
        head.call(&server, &body).succeeds();
        assert!(!is_given_back(hand_in(&client, &record.receipt(&client, &head))));
    }

    // A thief who has the old key guesses under the new one.
    server.admin("rotate", &[]).success();
    let active = client.call(&server, STATUS, b"").json()["keys"]["active"].clone();
    let moved =
        RawClient { key_id: hex::decode(active.as_str().unwrap()).unwrap(), ..client.clone() };
    let guess = log_in(&server, &moved, &record.wrong(&moved));
    assert!(!is_given_back(hand_in(&client, &record.receipt(&client, &guess))));
    hand_in(&moved, &record.receipt(&moved, &guess)).refuses(403, "bad_receipt");

    client.call(&server, LOGIN, &record.wrong(&client)).refuses(429, "throttled");
    assert!(is_given_back(hand_in(&client, &receipt)));
}

fn an_overheard_receipt_pays_for_no_guess_that_takes_its_nonce(store: Store) {
    let server = start(&store, &[]);
    let [client, other] = [(); 2].map(|()| RawClient::linear(&server, "shop"));
    let record = Record::new(1);
    let login = log_in(&server, &client, &record.right(&client));
    let overheard = record.receipt(&client, &login);
    assert!(is_given_back(client.call(&server, RECEIPT, &overheard)));

    // As when the login's nonce has expired.
    store.write(&server, "DELETE FROM nonces");
    for thief in [&other, &client] {
        let body = record.wrong(thief);
        let hash = Sha256::digest(&body);
        let guess =
            thief.head_with_nonce(LOGIN, body.len() as u64, &hash, now() + 1, login.nonce());
        guess.call(&server, &body).succeeds();
        assert!(!is_given_back(thief.call(&server, RECEIPT, &overheard)));
    }
}

/// Logs in rightly as a client does, and sends any receipt to all of `replicas` at once.
fn log_in_rightly(replicas: &[&Server], client: &RawClient, record: &Record, body: &[u8]) -> bool {
    let login = client.head(LOGIN, body);
    let answer = login.call(replicas[0], body);
    if answer.status == 200 && answer.body[0] & OVER_HALF_OF_RATE != 0 {
        let receipt = record.receipt(client, &login);
        let send = |replica: &&Server| client.head(RECEIPT, &receipt).send(replica, &receipt);
        let sent: Vec<_> = replicas.iter().map(send).collect();
        assert_eq!(sent.iter().filter(|&stream| is_given_back(Answer::read(stream))).count(), 1);
    }
    answer.status == 200
}

fn right_logins_pass_without_end_and_wrong_ones_stop_at_the_rate(store: Store) {
    let server = start(&store, &[]);
    // Processes can share SQLite's file too.
    let mut second = Server::empty();
    second.dir = server.dir.clone();
    second.run(&[TRUST]);
    let client = RawClient::linear(&server, "shop");
    let record = Record::new(1);
    let [right, wrong] = [record.right(&client), record.wrong(&client)];
    let guesses = AtomicUsize::new(0);
    let guess = |replica: &Server| {
        let passes = client.call(replica, LOGIN, &wrong).status == 200;
        guesses.fetch_add(passes.into(), SeqCst);
        passes
    };
    let race = |work: &(dyn Fn([&Server; 2]) + Sync)| {
        thread::scope(|scope| {
            for replicas in [[&server, &second], [&second, &server]].repeat(2) {
                scope.spawn(move || work(replicas));
            }
        });
    };

    race(&|replicas| {
        for login in 0..50 {
            assert!(log_in_rightly(&replicas, &client, &record, &right), "login {login}");
            assert!(login % 25 != 24 || guess(replicas[0]));
        }
    });
    race(&|replicas| {
        for _ in 0..15 {
            log_in_rightly(&replicas, &client, &record, &right);
            guess(replicas[0]);
        }
    });
    while guess(&server) {}
    // No receipt was asked for the right logins among the first 15, so those still count.
    let given_back: u64 =
        [&server, &second].map(|r| r.metric("charges_given_back_total")).iter().sum();
    let charged = store.number(&server, "SELECT inputs FROM lifetime_counts") as u64;
    assert_eq!(charged - given_back, 30);
    assert!((15..=30).contains(&guesses.load(SeqCst)), "{guesses:?}");
}
