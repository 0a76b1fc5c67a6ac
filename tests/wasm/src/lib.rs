//! Runs the linear suite where there are no threads, files, clock or system randomness.

use chacha20::ChaCha20Rng;
use oprf_client::rand_core::SeedableRng;
use oprf_client::{Error, Ligero, Output, Request, Response, linear};
use oprf_linear_server::{LinearServer, VerifiedLinearRequest};

/// A fault that only 32-bit words have could reach the plain PRF too, but not these outputs.
const VECTORS: &str = include_str!("../../../oprf-core/tests/vectors/prf-v1.json");
const CONTEXT: &[u8] = b"wasm";

/// Evaluates each test vector obliviously, and counts them. Any failure traps.
#[allow(unsafe_code, reason = "the host finds an export by its name")]
#[unsafe(no_mangle)]
pub extern "C" fn check_vectors() -> usize {
    let rng = &mut ChaCha20Rng::from_seed([1; 32]);
    let vectors: Vec<serde_json::Value> = serde_json::from_str(VECTORS).unwrap();
    for vector in &vectors {
        let bytes = |name: &str| hex::decode(vector[name].as_str().unwrap()).unwrap();
        let server = LinearServer::new_from_seed(&bytes("seed").try_into().unwrap());
        let (tag, input) = (bytes("tag"), bytes("input"));
        let output = round(&server, &tag, &input, rng).unwrap();
        assert_eq!(output, server.evaluate(&tag, &input).unwrap());
        assert_eq!(output.as_bytes()[..], bytes("output"));
    }
    vectors.len()
}

fn round(
    server: &LinearServer,
    tag: &[u8],
    input: &[u8],
    rng: &mut ChaCha20Rng,
) -> Result<Output, Error> {
    let (state, request) = linear::blind(tag, input, CONTEXT, &Ligero, rng)?;
    let request = Request::from_bytes(&request.to_bytes())?;
    let verify = |context| VerifiedLinearRequest::new(request.clone(), &[tag], context, &Ligero);
    assert!(matches!(verify(b"another"), Err(Error::ProofRejected(_))));
    let response = server.blind_evaluate(&verify(CONTEXT)?, rng)?;
    linear::finalize(&state, &Response::from_bytes(&response.to_bytes())?)
}
