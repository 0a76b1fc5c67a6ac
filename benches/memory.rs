//! The memory that a server needs for a linear request, from its bytes to the response's.
//!
//! `cargo bench --bench memory` prints the peak of the heap, and fails if one evaluation exceeds
//! its limit, with the server's proof or without. It is a program of its own, since counting every
//! allocation would slow the other benchmarks.

use std::process::ExitCode;
use std::thread;

use anyhow::{Result, anyhow, ensure};
use oprf_client::http::Evaluator;
use oprf_client::verifiable::{self, VerifiableResponse};
use oprf_client::{Ligero, linear};
use oprf_core::{Error, MAX_BATCH, Request, Response};
use oprf_server::verifiable::VerifiableServer;
use oprf_server::{LinearServer, VerifiedLinearRequest};
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const TAG: &[u8] = b"bench";
const INPUT: &[u8] = b"input";
const TARGET_BYTES: usize = 16_000_000;
const PROOF_TARGET_BYTES: usize = 100_000_000;
/// The allocator does not see the stack, so the server runs on one of this size, counted in full.
const STACK_BYTES: usize = 1 << 20;

fn main() -> Result<ExitCode> {
    let fits = report("One evaluation", unproved, TARGET_BYTES, MAX_BATCH)?;
    let proof_fits = report("With its proof", proved, PROOF_TARGET_BYTES, Evaluator::BATCH_LEN)?;
    Ok(if fits && proof_fits { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Prints the peaks of one input and of a batch, and says whether the first is within `target`.
fn report(
    name: &str,
    peak: fn(usize) -> Result<usize>,
    target: usize,
    batch: usize,
) -> Result<bool> {
    let megabytes = |bytes: usize| bytes as f64 / 1e6;
    let one = peak(1)?;
    println!(
        "{name}: {:.2} MB of heap, within {:.2} MB of stack. The target is {} MB together.",
        megabytes(one),
        megabytes(STACK_BYTES),
        megabytes(target)
    );
    println!("A batch of {batch}: {:.2} MB of heap.", megabytes(peak(batch)?));
    Ok(one + STACK_BYTES <= target)
}

fn unproved(inputs: usize) -> Result<usize> {
    let rng = &mut rand::rng();
    let server = LinearServer::new(rng);
    let (state, request) = linear::batch_blind(&vec![(TAG, INPUT); inputs], b"", &Ligero, rng)?;
    let (answer, peak) = peak_heap(&request, |request| {
        Ok(server.blind_evaluate(request, &mut rand::rng())?.to_bytes())
    })?;
    let outputs = linear::batch_finalize(&state, &Response::from_bytes(&answer)?)?;
    ensure!(outputs == vec![server.evaluate(TAG, INPUT)?; inputs], "an output is wrong");
    Ok(peak)
}

fn proved(inputs: usize) -> Result<usize> {
    let rng = &mut rand::rng();
    let server = VerifiableServer::new(rng);
    let (state, request) = verifiable::batch_blind(&vec![(TAG, INPUT); inputs], b"", &Ligero, rng)?;
    let (answer, peak) = peak_heap(&request, |request| {
        Ok(server.blind_evaluate(request, &mut rand::rng())?.to_bytes())
    })?;
    let response = VerifiableResponse::from_bytes(&answer)?;
    let keys = vec![server.public_key(TAG)?; inputs];
    let outputs = verifiable::batch_finalize(&state, &response, &keys)?;
    ensure!(outputs == vec![server.evaluate(TAG, INPUT)?; inputs], "a proved output is wrong");
    Ok(peak)
}

/// The answer, and the most bytes that decoding, verifying and `answer` hold at once, with the
/// request's.
fn peak_heap(
    request: &Request,
    answer: impl Fn(&VerifiedLinearRequest) -> Result<Vec<u8>, Error> + Sync,
) -> Result<(Vec<u8>, usize)> {
    let body = request.to_bytes();
    let tags = vec![TAG; request.input_count()];
    let serve =
        || answer(&VerifiedLinearRequest::new(Request::from_bytes(&body)?, &tags, b"", &Ligero)?);

    HEAP.reset_peak_usage();
    let before = HEAP.current_usage();
    let answer = thread::scope(|scope| -> Result<_> {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, serve)?;
        Ok(worker.join().map_err(|_| anyhow!("the server panicked"))??)
    })?;
    Ok((answer, HEAP.peak_usage() - before + body.len()))
}
