//! Feeds the message decoders and the proof verifiers. None may panic, whatever decodes must encode
//! to the same bytes, and no altered proof may verify.
//!
//! Messages and proofs are too long to find by chance, so most inputs are read as edits to one.

#![no_main]

mod linear;
mod verifiable;

use std::sync::{LazyLock, Mutex};

use chacha20::ChaCha20Rng;
use libfuzzer_sys::fuzz_target;
use oprf_client::verifiable::{VerifiableResponse, VerifiableState};
use oprf_client::{BlindState, OprfClient};
use oprf_core::codec::{self, Kind};
use oprf_core::prf::{self, Field};
use oprf_core::rand_core::SeedableRng;
use oprf_core::tfhe::{Anchor, ClientSecrets, EncryptedInput, InputOpening};
use oprf_core::{EvaluationKey, Proof, Request, Response, Suite};
use oprf_zk::{KeyStatement, Ligero, Prover, RequestStatement, RequestWitness, Verifier};

fuzz_target!(init: { LazyLock::force(&SAMPLES); LazyLock::force(&verifiable::ROUND); }, |data: &[u8]| {
    let Some((&mode, data)) = data.split_first() else { return };
    match mode {
        0 => decode(data),
        1 => decode(&edited(&SAMPLES.response, data)),
        2 => decode(&edited(&SAMPLES.unproved_request, data)),
        3 => verify_request(&edited(&SAMPLES.request, data)),
        4 => verify_key_proof(edited(&SAMPLES.key_proof, data)),
        5 => decode_key_ending(data),
        6 => linear::verify_request(&edited(linear::REQUEST, data)),
        7 => linear::finalize(&edited(linear::RESPONSE, data)),
        8 => decode(&edited(linear::STATE, data)),
        9 => verifiable::finalize(&edited(&verifiable::ROUND.answer, data)),
        10 => decode(&edited(&verifiable::ROUND.state.to_bytes(), data)),
        _ => {}
    }
});

static SAMPLES: LazyLock<Samples> = LazyLock::new(Samples::new);

struct Samples {
    anchor: Anchor,
    request: Vec<u8>,
    unproved_request: Vec<u8>,
    response: Vec<u8>,
    key: EvaluationKey,
    /// Of the right length, but false.
    key_proof: Vec<u8>,
    key_up_to_its_proof: Mutex<Vec<u8>>,
}

impl Samples {
    fn new() -> Self {
        let rng = &mut ChaCha20Rng::seed_from_u64(0);
        let secrets = ClientSecrets::derive(&[0; 32]);
        let anchor = secrets.anchor([0; 32].into());
        let openings = [InputOpening::new(&prf::encode(empty(), empty()), rng)];
        let inputs = vec![EncryptedInput::new(&secrets, &openings[0], rng)];
        let request = Request::from_tfhe(anchor.fingerprint, inputs).unwrap();
        let statement = RequestStatement::new(&anchor, &request, &[empty()], empty()).unwrap();
        let witness = RequestWitness::new(&secrets, &openings);
        let proof = Ligero.prove_request(&statement, &witness, rng).unwrap();
        Ligero.verify_request(&statement, &proof).unwrap();

        let mut key = zeros(Kind::EvaluationKey, EvaluationKey::encoded_len(0));
        let decoded_key = EvaluationKey::from_bytes(&key).unwrap();
        key.truncate(key.len() - 6);
        key.reserve_exact(1 << 16);
        let mut response = zeros(Kind::TfheResponse, Suite::Tfhe.response_len(1));
        response[codec::HEADER_LEN + 33] = 1;
        Response::from_bytes(&response).unwrap();
        Self {
            anchor,
            unproved_request: request.to_bytes(),
            request: request.with_proof(proof).to_bytes(),
            response,
            key: decoded_key,
            key_proof: vec![0; Ligero::key_proof_len()],
            key_up_to_its_proof: Mutex::new(key),
        }
    }
}

fn empty() -> Field<'static> {
    (&[]).into()
}

fn zeros(kind: Kind, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    bytes[..codec::HEADER_LEN].copy_from_slice(&codec::header(kind));
    bytes
}

/// Each five bytes of `edits` are an operation, a position and a value.
fn edited(original: &[u8], edits: &[u8]) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for &[operation, low, middle, high, value] in edits.as_chunks().0.iter().take(16) {
        let at = u32::from_le_bytes([low, middle, high, 0]) as usize % (bytes.len() + 1);
        match operation % 8 {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, value),
            2 => bytes.iter_mut().skip(at).take(8).for_each(|byte| *byte = value),
            _ => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= value),
        }
    }
    bytes
}

fn decode(bytes: &[u8]) {
    macro_rules! round_trip {
        ($($message:ty),*) => {$(
            if let Ok(message) = <$message>::from_bytes(bytes) {
                assert!(message.to_bytes()[..] == *bytes);
            }
        )*};
    }
    round_trip!(Request, Response, EvaluationKey, BlindState, OprfClient);
    round_trip!(VerifiableResponse, VerifiableState);
}

fn verify_request(bytes: &[u8]) {
    // Verifying the original is slow, and was done at the start.
    if bytes == SAMPLES.request {
        return;
    }
    let Ok(request) = Request::from_bytes(bytes) else { return };
    let tags = vec![empty(); request.input_count()];
    let verdict = RequestStatement::new(&SAMPLES.anchor, &request, &tags, empty())
        .and_then(|statement| Ligero.verify_request(&statement, request.proof()));
    assert!(verdict.is_err());
}

fn verify_key_proof(bytes: Vec<u8>) {
    let proof = Proof::new(Ligero::ID, bytes).unwrap();
    assert!(Ligero.verify_key(&KeyStatement::new(&SAMPLES.key), &proof).is_err());
}

fn decode_key_ending(ending: &[u8]) {
    let mut bytes = SAMPLES.key_up_to_its_proof.lock().unwrap();
    let len = bytes.len();
    bytes.extend(ending);
    decode(&bytes);
    bytes.truncate(len);
}
