//! The service under load, with real processes on loopback.
//!
//! `cargo bench --bench load [-- throughput | proofs | memory]` prints each figure, and fails if
//! one misses its target. Every output is checked against the plain PRF.

#[allow(dead_code, reason = "shared with the tests")]
#[path = "../tests/cli/service/harness.rs"]
mod harness;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../tests/cli/support.rs"]
mod support;

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use oprf_client::NoProof;
use oprf_client::http::HttpClient;
use oprf_server::service::ServerFolder;

use crate::harness::{Server, block_on};

const CALLERS: usize = 8;
const TRUST: &str = "--trust-clients";

/// A name, and a measurement that says whether it met its targets.
type Part = (&'static str, fn() -> bool);

fn main() -> ExitCode {
    let chosen: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let parts: [Part; 3] =
        [("throughput", || throughput(false)), ("proofs", || throughput(true)), ("memory", memory)];
    if let Some(name) = chosen.iter().find(|name| parts.iter().all(|(part, _)| part != name)) {
        eprintln!("{name} is none of throughput, proofs and memory");
        return ExitCode::FAILURE;
    }
    let wanted =
        parts.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|c| c == name));
    let missed = wanted.filter(|(_, run)| !run()).count();
    if missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Evaluations a second, against `dmoprf bench` on the same threads before and after.
fn throughput(proofs: bool) -> bool {
    // More threads than callers could not all be kept busy.
    let threads = thread::available_parallelism().unwrap().get().min(CALLERS);
    let threads_text = threads.to_string();
    let mut options = vec!["--threads", &threads_text];
    options.extend((!proofs).then_some(TRUST));
    let server = Server::start(&options);
    let client = match proofs {
        true => server.enrol("load").http(&server),
        false => server.enrol_unproved("load").http(&server).with_prover(NoProof),
    };
    let clients = [client];
    drive(&server, &clients, 1, 1);

    let bench = || {
        let json = support::dmoprf(&["bench", "--json", "--threads", &threads_text], "").success();
        serde_json::from_str::<serde_json::Value>(&json).unwrap()["evaluate_s"].as_f64().unwrap()
    };
    let before = bench();
    let (rate, mut health) = drive(&server, &clients, CALLERS, 4 * threads);
    let alone = 2.0 / (before + bench());
    health.sort();
    println!(
        "{CALLERS} callers, {threads} threads, {} proofs: {rate:.2} evaluations/s, {:.0}% of \
         bench's {alone:.2}",
        if proofs { "with" } else { "without" },
        100.0 * rate / alone,
    );
    let (median, slowest) = (health[health.len() / 2], health[health.len() - 1]);
    println!("  health meanwhile: median {median:.1?}, slowest {slowest:.1?} of {}", health.len());
    // The callers prove on the same cores, so only the figure without proofs has a target.
    proofs
        || meets("90% of bench", rate >= 0.9 * alone)
            & meets("health within half an evaluation", slowest.as_secs_f64() * alone < 0.5)
}

/// The server's peak memory, with ten times as many clients as its cache holds.
fn memory() -> bool {
    const KEYS: usize = 2;
    const CACHE_MB: usize = 253 * KEYS;
    let mut server = Server::start(&[TRUST, "--cache-mb", &CACHE_MB.to_string()]);
    let enrol = |_| server.enrol_unproved("load").http(&server).with_prover(NoProof);
    let clients: Vec<_> = (0..10 * KEYS).map(enrol).collect();
    let (rate, _) = drive(&server, &clients, CALLERS, clients.len().div_ceil(4));
    let loads = server.metric("key_loads_total");

    let Ok(status) = std::fs::read_to_string(format!("/proc/{}/status", server.process().id()))
    else {
        println!("memory: skipped, since only Linux reports a process's peak");
        return true;
    };
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let peak_mb = peak.trim_end_matches("kB").trim().parse::<usize>().unwrap() * 1024 / 1_000_000;
    println!(
        "{} clients, a cache of {CACHE_MB} MB: peak {peak_mb} MB, {loads} key loads, {rate:.2} \
         evaluations/s",
        clients.len()
    );
    meets("the cache's bound plus 200 MB", peak_mb <= CACHE_MB + 200)
}

/// Has each caller make so many calls, with the clients in turn. Gives the evaluations a second,
/// and the times of the health checks made meanwhile.
fn drive(
    server: &Server,
    clients: &[HttpClient],
    callers: usize,
    calls: usize,
) -> (f64, Vec<Duration>) {
    let key = block_on(async {
        ServerFolder::open(&server.dir).await?.key(clients[0].tenant(), None).await
    });
    let (key, done) = (&key.unwrap(), AtomicBool::new(false));
    let call = |number: usize| {
        let (client, tag) = (&clients[number % clients.len()], number.to_be_bytes());
        let output = block_on(client.evaluate(key.id(), &tag, b"input")).unwrap();
        assert_eq!(output, key.evaluate(&tag, b"input").unwrap());
    };
    let check_health = || {
        let start = Instant::now();
        assert!(server.get("/health").starts_with("HTTP/1.1 200"));
        let took = start.elapsed();
        thread::sleep(Duration::from_millis(100));
        (!done.load(Relaxed)).then_some(took)
    };
    thread::scope(|scope| {
        let health = scope.spawn(|| std::iter::from_fn(check_health).collect());
        let start = Instant::now();
        let caller =
            |first| scope.spawn(move || (0..calls).for_each(|i| call(first + i * callers)));
        let running: Vec<_> = (0..callers).map(caller).collect();
        let failures = running.into_iter().filter_map(|caller| caller.join().err()).count();
        let rate = (callers * calls) as f64 / start.elapsed().as_secs_f64();
        done.store(true, Relaxed);
        assert_eq!(failures, 0);
        (rate, health.join().unwrap())
    })
}

fn meets(target: &str, met: bool) -> bool {
    println!("  target, {target}: {}", if met { "met" } else { "MISSED" });
    met
}
