//! Logins through `dmoprf agent`, against the same call in Rust.

use std::thread;
use std::time::Instant;

use oprf_client::password::Passwords;
use serde_json::json;

use crate::agent_process::{Agent, Answer, request};
use crate::harness::Server;
use crate::{UNLIMITED, meets};

const PASSWORD: &str = "correct horse";
/// Of cost 10, and of another password.
const BCRYPT: &str = "$2y$10$Q5GDya8P2kaKDQPUDkW8oO5hjjaKFuKpr5p7LiqF.ItdcZAyimcim";
/// A debug build only shows that this runs.
const ROUNDS: usize = if cfg!(debug_assertions) { 1 } else { 20 };
const LOGINS_IN_A_ROUND: usize = 10;

pub(crate) fn logins() -> bool {
    let server = Server::start(&UNLIMITED);
    let client = server.enrol("load");
    let agent = Agent::start(&server, &client, &[]);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let passwords = Passwords::new(client.http(&server));
    let new_record = || runtime.block_on(passwords.hash(PASSWORD.as_bytes())).unwrap().to_string();
    let records = [new_record(), new_record()];

    let in_rust = || {
        for _ in 0..LOGINS_IN_A_ROUND {
            runtime.block_on(passwords.verify(PASSWORD.as_bytes(), &records[0])).unwrap();
        }
    };
    // Each login has a connection of its own, as from PHP.
    let call = |password: &str, stored: Option<&str>, status: u16| {
        let login = json!({ "password": password, "stored": stored, "name": "alice" });
        let request = request("POST /v1/verify", "", &login.to_string());
        for _ in 0..LOGINS_IN_A_ROUND {
            assert_eq!(Answer::read(agent.send(&request)).status, status);
        }
    };
    let one_caller = || call(PASSWORD, Some(&records[0]), 200);
    let two_callers = || {
        thread::scope(|scope| {
            scope.spawn(|| call(PASSWORD, Some(&records[1]), 200));
            one_caller();
        });
    };
    let wrong = || call("guess", Some(&records[0]), 401);
    let unknown = || call("guess", None, 401);

    let [rust, one, two] = ms_per_login([&in_rust, &one_caller, &two_callers]);
    let (cost, gain) = (one / rust, 2.0 * one / two);
    println!("a login: {rust:.1} ms in Rust, {one:.1} ms through the agent, {cost:.2} times that");
    println!("two callers do {gain:.2} times the work of one");
    let is_fast = meets("at most 1.1 times the Rust call", cost <= 1.1)
        & meets("two callers do 1.7 times the work, where the cores are free", gain >= 1.7);

    let is_like = |real: f64, unknown: f64| (real / unknown - 1.0).abs() <= 0.05;
    let [record, nobody] = ms_per_login([&wrong, &unknown]);
    println!("a failure: {record:.1} ms for a record, {nobody:.1} ms for an unknown user");
    let hides = is_like(record, nobody);
    let [bcrypt, record, nobody] =
        ms_per_login([&|| call("guess", Some(BCRYPT), 401), &wrong, &unknown]);
    println!("once bcrypt is known: {record:.1} ms, {nobody:.1} ms, and {bcrypt:.1} ms for bcrypt");
    let hides = hides && is_like(record, nobody) && is_like(bcrypt, nobody);
    meets("an unknown user is within 5% of a real one", hides) & is_fast
}

/// After a warm-up the ways take turns, so that all see the same machine.
fn ms_per_login<const N: usize>(ways: [&dyn Fn(); N]) -> [f64; N] {
    ways.iter().for_each(|way| way());
    let mut ms = [0.0; N];
    for _ in 0..ROUNDS {
        for (way, ms) in ways.iter().zip(&mut ms) {
            let start = Instant::now();
            way();
            *ms += 1000.0 * start.elapsed().as_secs_f64() / (ROUNDS * LOGINS_IN_A_ROUND) as f64;
        }
    }
    ms
}
