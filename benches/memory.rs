//! The memory that a server needs for a linear request, from its bytes to the response's.
//!
//! `cargo bench --bench memory` prints the peak of the heap, and fails if one evaluation exceeds
//! its limit. It is a program of its own, since counting every allocation would slow the other
//! benchmarks.

use std::process::ExitCode;
use std::thread;

use anyhow::{Result, anyhow, ensure};
use oprf_client::{Ligero, linear};
use oprf_core::{MAX_BATCH, Request, Response};
use oprf_server::{LinearServer, VerifiedLinearRequest};
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const TAG: &[u8] = b"bench";
const TARGET_BYTES: usize = 16_000_000;
/// The allocator does not see the stack, so the server runs on one of this size, counted in full.
const STACK_BYTES: usize = 1 << 20;

fn main() -> Result<ExitCode> {
    let megabytes = |bytes: usize| bytes as f64 / 1e6;
    let one = peak_heap(1)?;
    println!(
        "One evaluation: {:.2} MB of heap, within {:.2} MB of stack. The target is {} MB together.",
        megabytes(one),
        megabytes(STACK_BYTES),
        megabytes(TARGET_BYTES)
    );
    println!("A batch of {MAX_BATCH}: {:.2} MB of heap.", megabytes(peak_heap(MAX_BATCH)?));
    Ok(if one + STACK_BYTES <= TARGET_BYTES { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The most bytes that decoding, verifying, evaluating and encoding hold at once, with the request's.
fn peak_heap(inputs: usize) -> Result<usize> {
    let rng = &mut rand::rng();
    let server = LinearServer::new(rng);
    let (state, request) = linear::batch_blind(&vec![(TAG, "input"); inputs], b"", &Ligero, rng)?;
    let body = request.to_bytes();
    let serve = || -> Result<Vec<u8>> {
        let request = Request::from_bytes(&body)?;
        let request = VerifiedLinearRequest::new(request, &vec![TAG; inputs], b"", &Ligero)?;
        Ok(server.blind_evaluate(&request, &mut rand::rng())?.to_bytes())
    };

    HEAP.reset_peak_usage();
    let before = HEAP.current_usage();
    let answer = thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, serve)?;
        worker.join().map_err(|_| anyhow!("the server panicked"))?
    })?;
    let peak = HEAP.peak_usage() - before + body.len();

    let outputs = linear::batch_finalize(&state, &Response::from_bytes(&answer)?)?;
    let plain = server.evaluate(TAG, b"input")?;
    ensure!(outputs == vec![plain; inputs], "an oblivious output differs from the plain PRF");
    Ok(peak)
}
