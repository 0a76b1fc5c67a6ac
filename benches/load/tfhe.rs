//! The tfhe suite, through the library's client. Every output is checked against the plain PRF.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use oprf_client::http::{Enroller, HttpClient};
use oprf_client::{NoProof, Suite};
use oprf_server::service::ServerFolder;

use crate::harness::{Client, Server, block_on};
use crate::{TRUST, meets, peak_mb, support};

const CALLERS: usize = 8;

pub(crate) fn enrol_proved(server: &Server, token: &str) -> Client {
    let client = server.new_client();
    let invitation = token.parse().unwrap();
    let enroller = Enroller::new(&client.dir).server(&server.url).invitation(invitation);
    block_on(enroller.suite(Suite::Tfhe).enrol(|_| ())).unwrap();
    client
}

/// Evaluations a second, against `dmoprf bench` on the same threads before and after.
pub(crate) fn throughput(proofs: bool) -> bool {
    // More threads than callers could not all be kept busy.
    let threads = thread::available_parallelism().unwrap().get().min(CALLERS);
    let threads_text = threads.to_string();
    let mut options = vec!["--threads", &threads_text];
    options.extend((!proofs).then_some(TRUST));
    let server = Server::start(&options);
    let client = match proofs {
        true => enrol_proved(&server, &server.invite("load")).http(&server),
        false => server.enrol_unproved("load").http(&server).with_prover(NoProof),
    };
    let clients = [client];
    drive(&server, &clients, 1, 1);

    let bench = || {
        let args = ["bench", "--json", "--suite", "tfhe", "--threads", &threads_text];
        let json = support::dmoprf(&args, "").success();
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
    let median = health[health.len() / 2];
    let slowest = health[health.len() - 1];
    println!("  health meanwhile: median {median:.1?}, slowest {slowest:.1?} of {}", health.len());
    // The callers prove on the same cores, so only the figure without proofs has a target.
    proofs
        || meets("90% of bench", rate >= 0.9 * alone)
            & meets("health within half an evaluation", slowest.as_secs_f64() * alone < 0.5)
}

/// The server's peak memory, with ten times as many clients as its cache holds.
pub(crate) fn memory() -> bool {
    const KEYS: usize = 2;
    const CACHE_MB: usize = 253 * KEYS;
    let mut server = Server::start(&[TRUST, "--cache-mb", &CACHE_MB.to_string()]);
    let enrol = |_| server.enrol_unproved("load").http(&server).with_prover(NoProof);
    let clients: Vec<_> = (0..10 * KEYS).map(enrol).collect();
    let (rate, _) = drive(&server, &clients, CALLERS, clients.len().div_ceil(4));
    let loads = server.metric("key_loads_total");

    let Some(peak_mb) = peak_mb(&mut server) else { return true };
    println!(
        "{} clients, a cache of {CACHE_MB} MB: peak {peak_mb} MB, {loads} key loads, {rate:.2} \
         evaluations/s",
        clients.len()
    );
    meets("the cache's bound plus 200 MB", peak_mb <= CACHE_MB + 200)
}

/// Each caller makes its calls with one client after another. Gives the evaluations a second, and
/// the times of the health checks made meanwhile.
fn drive(
    server: &Server,
    clients: &[HttpClient],
    callers: usize,
    calls: usize,
) -> (f64, Vec<Duration>) {
    let key = block_on(async {
        ServerFolder::open(&server.dir).await?.key(clients[0].tenant(), None).await
    });
    let key = &key.unwrap();
    let done = AtomicBool::new(false);
    let call = |number: usize| {
        let client = &clients[number % clients.len()];
        let tag = number.to_be_bytes();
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
