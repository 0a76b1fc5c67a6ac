//! The cost of charging a request to its rate limits. These requests have no proof, so each is
//! charged and then refused, with no evaluation.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use oprf_client::Suite;
use oprf_core::labels;

use crate::callers::{Answers, Call, drive};
use crate::harness::Server;
use crate::postgres::{Database, execute};
use crate::raw::{EVALUATE, RawClient, now};
use crate::tfhe::enrol_proved;
use crate::{UNLIMITED, meets};

/// An hour of logins at 100 a second.
const FULL_WINDOW: usize = 360_000;

/// Sends `count` requests, each for a new tag.
fn charge(servers: &[&Server], client: &RawClient, callers: usize, count: usize) -> Answers {
    const TAG_AT: usize = 24;
    let template = client.evaluation(&["sixteen bytes..."]);
    let with_new_tag = |_| {
        let mut body = template.clone();
        rand::fill(&mut body[TAG_AT..][..16]);
        body
    };
    let bodies: Vec<_> = (0..count).map(with_new_tag).collect();
    let calls: Vec<_> = bodies
        .iter()
        .map(|body| Call { head: client.head(EVALUATE, body), body, due: None })
        .collect();
    let outcome = drive(servers, callers, &calls);
    outcome.answers.iter().for_each(|(answer, _)| answer.refuses(422, "bad_proof"));
    outcome
}

/// Compares the time of a charge when the rate's window holds an hour of logins and when it is
/// empty, on each database.
pub(crate) fn window() -> bool {
    let on_sqlite = compare_windows("SQLite", [None, None]);
    let [empty, full] = [(); 2].map(|()| Database::create());
    on_sqlite & compare_windows("PostgreSQL", [Some(empty.url()), Some(full.url())])
}

fn compare_windows(name: &str, urls: [Option<String>; 2]) -> bool {
    let [(empty, first), (mut full, second)] = urls.each_ref().map(|url| {
        let mut server =
            Server::init(&url.iter().flat_map(|url| ["--database", url]).collect::<Vec<_>>());
        server.run(&UNLIMITED);
        let client = RawClient::linear(&server, "load");
        (server, client)
    });
    let change = |server: &mut Server, sql: &str| {
        server.kill();
        match &urls[1] {
            Some(url) => drop(execute(url, &format!("{sql}; CHECKPOINT"))),
            None => {
                let store = rusqlite::Connection::open(format!("{}/store.sqlite", server.dir));
                store
                    .unwrap()
                    .execute_batch(&format!("PRAGMA cache_size = -500000; {sql}"))
                    .unwrap();
            }
        }
        server.run(&UNLIMITED);
    };
    change(&mut full, &fill_window(&second, urls[1].is_some()));

    // They take turns, and the first round only warms up.
    let mut seconds = [0.0; 2];
    for round in 0..=10 {
        for (total, (server, client)) in
            seconds.iter_mut().zip([(&empty, &first), (&full, &second)])
        {
            *total += f64::from(round > 0) * charge(&[server], client, 1, 200).seconds;
        }
    }
    let [with_none, with_all] = seconds.map(|seconds| seconds / 2.0);
    println!(
        "a charge on {name}: {with_none:.2} ms with an empty window, {with_all:.2} ms with \
         {FULL_WINDOW} in it, or {:.2} times",
        with_all / with_none
    );
    let is_flat = meets("1.3 times at most", with_all <= 1.3 * with_none);

    change(&mut full, "UPDATE charges SET kept_until = kept_until - 86400000");
    let sweeping = charge(&[&full], &second, 1, 1000);
    println!(
        "  while all of it is swept: median {:.1?}, slowest {:.1?}",
        sweeping.within(0.5),
        sweeping.within(1.0)
    );
    is_flat
}

/// SQL that stores what `FULL_WINDOW` logins of `client` would, each for a tag of its own.
fn fill_window(client: &RawClient, is_postgres: bool) -> String {
    let bytes = |bytes: &[u8]| match is_postgres {
        true => format!("decode('{}', 'hex')", hex::encode(bytes)),
        false => format!("x'{}'", hex::encode(bytes)),
    };
    let random = |len| match is_postgres {
        true => format!("substring(sha256(int8send(n)) FOR {len})"),
        false => format!("randomblob({len})"),
    };
    let (id, counter) = (bytes(&client.id()), bytes(&labels::CLIENT_COUNTER.hash(&[&client.id()])));
    let each = format!(
        "WITH RECURSIVE logins (n) AS (
             SELECT CAST(0 AS BIGINT) UNION ALL SELECT n + 1 FROM logins WHERE n + 1 < {FULL_WINDOW})"
    );
    let (tag, nonce, start) = (random(32), random(16), 1000 * now() - 1_800_000);
    let charges = "charges (counter, inputs_before, inputs, charged_at, kept_until)";
    let times = format!("{start} + 5 * n, {start} + 5 * n + 3600000");
    format!(
        "{each} INSERT INTO {charges} SELECT {counter}, n, 1, {times} FROM logins;
         {each} INSERT INTO {charges} SELECT {tag}, 0, 1, {times} FROM logins;
         {each} INSERT INTO nonces SELECT {id}, {nonce}, {start} + 5 * n + 3600000
                FROM logins WHERE n % 4 = 0;
         INSERT INTO lifetime_counts (counter, key_number, inputs)
                SELECT counter, 1, 1 FROM charges WHERE inputs_before = 0"
    )
}

/// One client's charges a second on two replicas, with a round trip of 1 ms to PostgreSQL.
pub(crate) fn replicas() -> bool {
    let database = Database::create();
    let url = database.url_through(&delay(database.address.clone(), Duration::from_micros(500)));
    let mut first = Server::init(&["--database", &url]);
    let mut second = Server::empty();
    second.admin("join", &["--from", &first.dir]).success();
    first.run(&UNLIMITED);
    second.run(&UNLIMITED);
    let client = RawClient::open(&enrol_proved(&first, &first.invite("load")));
    let [linear, tfhe] = [Suite::Linear, Suite::Tfhe].map(|suite| {
        let client = RawClient { suite, ..client.clone() };
        charge(&[&first, &second], &client, 32, 64);
        charge(&[&first, &second], &client, 32, 3000).rate()
    });
    println!(
        "two replicas, 1 ms from PostgreSQL: {linear:.0} charges/s, or {tfhe:.0} in the tfhe suite"
    );
    meets("500 a second", linear >= 500.0)
}

/// The address of a relay to `target` that holds every byte back for `each_way`.
fn delay(target: String, each_way: Duration) -> String {
    let carry = move |mut from: TcpStream, mut to: TcpStream| {
        to.set_nodelay(true).unwrap();
        let (sender, in_flight) = mpsc::channel();
        thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(len @ 1..) = from.read(&mut buffer) {
                let _ = sender.send((Instant::now() + each_way, buffer[..len].to_vec()));
            }
        });
        thread::spawn(move || {
            for (due, bytes) in in_flight {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                let _ = to.write_all(&bytes);
            }
            to.shutdown(Shutdown::Both)
        });
    };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let far = TcpStream::connect(&target).unwrap();
            carry(near.try_clone().unwrap(), far.try_clone().unwrap());
            carry(far, near);
        }
    });
    address
}
