//! For each line of input, runs the steps of `bench/speed.js` and prints their milliseconds.
//!
//! As there, each step goes from encodings to encodings.

use std::error::Error;
use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

use chacha20::ChaCha20Rng;
use oprf_client::opaque::{
    ClientLogin, HybridClient, LinearLoginServer, LoginConfirmation, LoginRequest, LoginResponse,
    Registration, ServerLogin,
};
use oprf_client::rand_core::SeedableRng;
use oprf_client::{BlindState, Ligero, Request, Response, linear};
use oprf_linear_server::{LinearServer, VerifiedLinearRequest};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const NAME: &[u8] = b"alice";
const PASSWORD: &[u8] = b"correct horse";

fn main() -> Result<()> {
    let client = HybridClient::linear("default".parse()?);
    let server = LinearLoginServer::new("default".parse()?, &mut rng());
    let (state, request) = client.start_registration(NAME, PASSWORD, &Ligero, &mut rng())?;
    let response = server.answer_registration(NAME, &request, &mut rng())?;
    let (upload, _) = client.finish_registration(state, PASSWORD, &response, &mut rng())?;
    let (setup, record) = (server.to_bytes(), server.finish_registration(NAME, upload).to_bytes());

    for _ in std::io::stdin().lines() {
        let mut laps = Laps(Vec::new());
        evaluate(&mut laps)?;
        log_in(&mut laps, &client, &setup, &record)?;
        println!("{:?}", laps.0);
    }
    Ok(())
}

/// Enough to vary the prover's restarts. Nothing here is secret.
fn rng() -> ChaCha20Rng {
    ChaCha20Rng::seed_from_u64(RandomState::new().hash_one(()))
}

struct Laps(Vec<f64>);

impl Laps {
    fn time<T>(&mut self, step: impl FnOnce() -> Result<T>) -> Result<T> {
        let start = Instant::now();
        let result = step();
        self.0.push(start.elapsed().as_secs_f64() * 1e3);
        result
    }
}

fn evaluate(laps: &mut Laps) -> Result<()> {
    let server = LinearServer::new(&mut rng());
    let (state, request) = laps.time(|| {
        let (state, request) = linear::blind(NAME, PASSWORD, b"", &Ligero, &mut rng())?;
        Ok((state.to_bytes(), request.to_bytes()))
    })?;
    let response = laps.time(|| {
        let request =
            VerifiedLinearRequest::new(Request::from_bytes(&request)?, &[NAME], b"", &Ligero)?;
        Ok(server.blind_evaluate(&request, &mut rng())?.to_bytes())
    })?;
    let output = laps.time(|| {
        Ok(linear::finalize(&BlindState::from_bytes(&state)?, &Response::from_bytes(&response)?)?)
    })?;
    assert_eq!(output, server.evaluate(NAME, PASSWORD)?);
    Ok(())
}

fn log_in(laps: &mut Laps, client: &HybridClient, setup: &[u8], record: &[u8]) -> Result<()> {
    let (state, request) = laps.time(|| {
        let (state, request) = client.start_login(NAME, PASSWORD, &Ligero, &mut rng())?;
        Ok((state.to_bytes(), request.to_bytes()))
    })?;
    let (pending, response) = laps.time(|| {
        let (record, request) =
            (Registration::from_bytes(record)?, LoginRequest::from_bytes(&request)?);
        let server = LinearLoginServer::from_bytes(setup)?;
        let (pending, response) = server.answer_login(NAME, Some(&record), &request, &mut rng())?;
        Ok((pending.to_bytes(), response.to_bytes()))
    })?;
    let (confirmation, keys) = laps.time(|| {
        let (state, response) =
            (ClientLogin::from_bytes(&state)?, LoginResponse::from_bytes(&response)?);
        let (confirmation, keys) = client.finish_login(state, PASSWORD, &response, &mut rng())?;
        Ok((confirmation.to_bytes(), keys))
    })?;
    let key = ServerLogin::from_bytes(&pending)?
        .finish(&LoginConfirmation::from_bytes(&confirmation)?)?;
    assert_eq!(key, keys.session_key);
    Ok(())
}
