//! Logins in the linear suite, on SQLite and two threads.

use std::thread;
use std::time::{Duration, Instant};

use oprf_client::{BlindState, Ligero, Request};
use oprf_core::service::wire::{EvaluateBody, proof_context};
use oprf_server::service::{ServerFolder, Tenant};
use oprf_server::{LinearServer, VerifiedLinearRequest};
use rayon::prelude::*;

use crate::callers::{Call, drive};
use crate::harness::{Server, block_on};
use crate::raw::{EVALUATE, LOGIN, RawClient, outputs};
use crate::{TRUST, UNLIMITED, meets, peak_mb};

const THREADS: usize = 2;
const CALLERS: usize = 32;
/// Distinct requests, each for a tag of its own.
const REQUESTS: usize = 500;
/// The service and the bare cryptography take turns, so that both see the same machine.
const ROUNDS: usize = 6;

/// Measures logins a second, relative to the bare cryptography, and then their latency at half that
/// load.
pub(crate) fn logins() -> bool {
    let mut server = Server::start(&UNLIMITED);
    let client = RawClient::linear(&server, "load");
    let make = |tag: usize| client.blind(&[&tag.to_string()], &Ligero);
    let requests: Vec<(BlindState, Vec<u8>)> = (0..REQUESTS).into_par_iter().map(make).collect();
    let tenant = client.tenant.parse().unwrap();
    let key = block_on(async { ServerFolder::open(&server.dir).await?.key(&tenant, None).await });
    let key = key.unwrap();
    let log_in = |count: usize, due: &mut dyn FnMut() -> Option<Duration>| {
        let bodies = requests.iter().cycle().take(count).map(|(_, body)| body);
        let calls: Vec<_> =
            bodies.map(|body| Call { head: client.head(LOGIN, body), body, due: due() }).collect();
        let outcome = drive(&[&server], CALLERS, &calls);
        outcome.answers.par_iter().enumerate().for_each(|(number, (answer, _))| {
            let tag = number % REQUESTS;
            answer.succeeds();
            let plain = key.evaluate(tag.to_string().as_bytes(), b"input").unwrap();
            assert_eq!(outputs(&requests[tag].0, &answer.body[16..]), [hex::encode(plain) + "\n"]);
        });
        outcome
    };

    log_in(REQUESTS, &mut || None);
    let mut bare_seconds = 0.0;
    let mut served_seconds = 0.0;
    for _ in 0..ROUNDS {
        bare_seconds += bare(&client, &tenant, &requests);
        served_seconds += log_in(REQUESTS, &mut || None).seconds;
    }
    let [bare, served] = [bare_seconds, served_seconds].map(|s| (ROUNDS * REQUESTS) as f64 / s);
    println!(
        "{CALLERS} callers, {THREADS} threads: {served:.0} linear logins/s, {:.0}% of the {bare:.0} \
         of bare verification and evaluation",
        100.0 * served / bare
    );
    let keeps_up = meets("75% of bare", served >= 0.75 * bare);

    // Arrivals at random, as of independent users.
    let mut clock = 0.1;
    let half = log_in(4 * REQUESTS, &mut || {
        clock -= (1.0 - rand::random::<f64>()).ln() / (served / 2.0);
        Some(Duration::from_secs_f64(clock))
    });
    let median = half.within(0.5);
    let slow = half.within(0.99);
    println!("at half of that: median {median:.1?}, 99th percentile {slow:.1?}");
    let is_steady = meets("99th percentile within 5 medians", slow <= 5 * median);
    if let Some(peak) = peak_mb(&mut server) {
        println!("peak memory meanwhile: {peak} MB");
    }
    keeps_up & is_steady
}

/// The seconds that the threads take to verify and evaluate `requests`, already decoded.
fn bare(client: &RawClient, tenant: &Tenant, requests: &[(BlindState, Vec<u8>)]) -> f64 {
    let decode = |(_, body): &(_, Vec<u8>)| {
        let EvaluateBody { key_id, tags, request } = EvaluateBody::from_bytes(body).unwrap();
        let context = proof_context(client.server.into(), client.id().into(), key_id);
        (Request::from_bytes(request).unwrap(), [tenant.prf_tag(tags[0]).unwrap()], context)
    };
    let left = std::sync::Mutex::new(requests.iter().map(decode).collect::<Vec<_>>());
    let server = LinearServer::new(&mut rand::rng());
    let start = Instant::now();
    let work = || {
        for (request, tags, context) in std::iter::from_fn(|| left.lock().unwrap().pop()) {
            let request = VerifiedLinearRequest::new(request, &tags, &context, &Ligero).unwrap();
            std::hint::black_box(server.blind_evaluate(&request, &mut rand::rng()).unwrap());
        }
    };
    thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(work))));
    start.elapsed().as_secs_f64()
}

/// The server's peak memory while 10,000 clients enrol and log in, and then for a full batch.
///
/// A proof holds for one client, and making so many would take minutes. So these logins have none,
/// and `logins` gives the peak with proofs.
pub(crate) fn clients() -> bool {
    const CLIENTS: usize = 10_000;
    let mut server = Server::start(&[&UNLIMITED[..], &[TRUST]].concat());
    let tokens = block_on(async {
        let folder = ServerFolder::open(&server.dir).await.unwrap();
        let mut tokens = Vec::new();
        for _ in 0..CLIENTS {
            let invitation =
                folder.invite(&"load".parse().unwrap(), Duration::from_secs(3600)).await;
            tokens.push(invitation.unwrap().to_token());
        }
        tokens
    });
    let clients: Vec<_> =
        tokens.par_iter().map(|token| RawClient::invited(&server, token)).collect();
    let body = &clients[0].evaluation(&["alice"]);
    for clients in clients.chunks(2000) {
        let call = |client: &RawClient| Call { head: client.head(LOGIN, body), body, due: None };
        let outcome = drive(&[&server], 200, &clients.iter().map(call).collect::<Vec<_>>());
        outcome.answers.iter().for_each(|(answer, _)| answer.succeeds());
    }
    let Some(peak) = peak_mb(&mut server) else { return true };
    println!("{CLIENTS} linear clients, 200 at a time: peak {peak} MB");
    let is_small = meets("under 150 MB", peak < 150);

    server.run(&UNLIMITED);
    let (_, body) = clients[0].blind(&["batch"; 256], &Ligero);
    clients[0].call(&server, EVALUATE, &body).succeeds();
    println!("a batch of 256 with its proofs: peak {} MB", peak_mb(&mut server).unwrap_or(0));
    is_small
}
