//! The limit holds exactly while replicas race, freeze and die, and while their database does.
//!
//! The requests have no proof, so `bad_proof` shows that one was charged.

use std::io::Write;
use std::net::TcpStream;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

use super::TRUST;
use super::cluster::Cluster;
use super::harness::{Server, wait_until};
use super::postgres::{Database, execute};
use super::raw::{Answer, Head, LOGIN, RawClient};

/// A commit that does not wait for the disk then stays in memory, where a crash loses it.
const FORGETFUL: [&str; 2] = ["synchronous_commit=off", "wal_writer_delay=10s"];

fn replicas(url: &str, options: &[&str]) -> [Server; 2] {
    let mut replicas = [Server::init(&["--database", url]), Server::empty()];
    replicas[1].admin("join", &["--from", &replicas[0].dir]).success();
    replicas.iter_mut().for_each(|replica| replica.run(options));
    replicas
}

/// The answer's code, or nothing if the server died.
fn attempt(address: &str, head: &Head, body: &[u8]) -> Option<String> {
    let mut stream = TcpStream::connect(address).ok()?;
    stream.write_all(&[head.text.as_bytes(), body].concat()).ok()?;
    Some(Answer::try_read(stream)?.json()["code"].as_str()?.into())
}

/// Ends a test's threads even if it fails.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

#[test]
#[ignore = "needs PostgreSQL, PgBouncer"]
fn through_pgbouncer_a_crash_gives_nothing_back_whatever_the_databases_defaults() {
    let mut cluster = Cluster::create();
    let settings = [&FORGETFUL[..], &["default_transaction_isolation=serializable"]].concat();
    cluster.run(&settings);
    let url = cluster.pool();
    let mut server = Server::init(&["--database", &url]);
    server.run(&[TRUST, "--rate", "2/h"]);
    let [raw, revoked] = [(); 2].map(|()| RawClient::linear(&server, "shop"));
    let mut crash = || {
        cluster.run(&settings);
        wait_until(|| raw.evaluate(&server, &["bob"; 3]).status != 503);
    };

    for _ in 0..2 {
        raw.evaluate(&server, &["alice"]).succeeds();
        crash();
    }
    raw.evaluate(&server, &["alice"]).refuses(429, "throttled");
    server.admin("revoke", &[&hex::encode(revoked.id())]).success();
    crash();
    revoked.evaluate(&server, &["carol"]).refuses(403, "revoked");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn racing_replicas_give_no_extra_guess_while_they_and_their_database_are_killed() {
    const RATE: usize = 5;
    const TAGS: usize = 24;
    let mut cluster = Cluster::create();
    cluster.run(&FORGETFUL);
    let options = ["--rate", "5/h"];
    let mut replicas = replicas(&cluster.url(), &options);
    let clients = [(); 2].map(|()| RawClient::linear(&replicas[0], "shop"));
    let bodies: Vec<_> = (0..TAGS).map(|tag| clients[0].evaluation(&[&tag.to_string()])).collect();
    let addresses = Mutex::new(replicas.each_ref().map(|replica| replica.address().to_owned()));
    let (charged, stop) = ([(); TAGS].map(|()| AtomicUsize::new(0)), AtomicBool::new(false));

    // Each caller goes through the tags in order, and sends each request to both replicas at once.
    let guess = |client: &RawClient| {
        for (body, charged) in bodies.iter().zip(&charged) {
            while !stop.load(SeqCst) {
                let (head, [first, second]) =
                    (client.head(LOGIN, body), addresses.lock().unwrap().clone());
                let codes = thread::scope(|scope| {
                    let other = scope.spawn(|| attempt(&second, &head, body));
                    [attempt(&first, &head, body), other.join().unwrap()]
                });
                let count =
                    |code| codes.iter().filter(|other| other.as_deref() == Some(code)).count();
                assert!(count("bad_proof") + count("throttled") <= 1, "two answers: {codes:?}");
                charged.fetch_add(count("bad_proof"), SeqCst);
                if count("throttled") > 0 {
                    break;
                }
            }
        }
    };
    thread::scope(|scope| {
        let _stop = StopOnDrop(&stop);
        let callers: Vec<_> =
            clients.iter().cycle().take(6).map(|c| scope.spawn(|| guess(c))).collect();
        for round in 0..6 {
            wait_until(|| charged[3 * round..].iter().any(|charged| charged.load(SeqCst) > 0));
            match replicas.get_mut(round % 3) {
                None => cluster.run(&FORGETFUL),
                Some(replica) => {
                    // Nobody may call the old port, which the system is free to give out again.
                    let other = addresses.lock().unwrap()[1 - round % 3].clone();
                    addresses.lock().unwrap()[round % 3] = other;
                    replica.run(&options);
                    addresses.lock().unwrap()[round % 3] = replica.address().into();
                }
            }
        }
        wait_until(|| callers.iter().all(|caller| caller.is_finished()));
    });

    assert!(charged.iter().all(|charged| charged.load(SeqCst) <= RATE), "{charged:?}");
    let counts = execute(&cluster.url(), "SELECT inputs FROM lifetime_counts");
    assert_eq!(counts, vec![RATE.to_string(); TAGS]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn racing_replicas_follow_a_tenants_tag_rate_exactly() {
    let database = Database::create();
    let replicas = replicas(&database.url(), &["--rate=1/h"]);
    let raw = RawClient::linear(&replicas[0], "shop");
    replicas[0].admin("rate", &["--tenant", "shop", "--tag-rate", "7/h"]).success();
    let body = raw.evaluation(&["alice"]);
    let heads: Vec<_> = (0..24).map(|_| raw.head(LOGIN, &body)).collect();
    let sent = heads.iter().zip(replicas.iter().cycle());
    let sent: Vec<_> = sent.map(|(head, replica)| head.send(replica, &body)).collect();
    let mut statuses: Vec<_> = sent.iter().map(|stream| Answer::read(stream).status).collect();
    statuses.sort();
    assert_eq!(statuses, [vec![422; 7], vec![429; 17]].concat());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_replica_that_freezes_under_load_holds_no_lock() {
    let database = Database::create();
    let [frozen, other] = replicas(&database.url(), &["--rate=1000000/h"]);
    let raw = RawClient::linear(&frozen, "shop");
    let (body, answers, stop) =
        (raw.evaluation(&["alice"]), AtomicUsize::new(0), AtomicBool::new(false));
    let in_transaction = format!(
        "SELECT state FROM pg_stat_activity WHERE datname = '{}' AND state LIKE 'idle in%'",
        database.name
    );
    thread::scope(|scope| {
        let _stop = StopOnDrop(&stop);
        for _ in 0..8 {
            scope.spawn(|| {
                while !stop.load(SeqCst) {
                    raw.call(&frozen, LOGIN, &body).refuses(422, "bad_proof");
                    answers.fetch_add(1, SeqCst);
                }
            });
        }
        for _ in 0..10 {
            let before = answers.load(SeqCst);
            wait_until(|| answers.load(SeqCst) > before + 8);
            frozen.signal("STOP");
            let left_open = execute(&database.admin_url, &in_transaction);
            let answers = ["alice", "bob"].map(|tag| raw.evaluate(&other, &[tag]).status);
            frozen.signal("CONT");
            assert_eq!((left_open, answers), (vec![], [422; 2]));
        }
    });
}
