//! The TFHE suite: a client and a server that exchange only bytes, for one input and for a batch.
//!
//!     cargo run --release --example evaluate

use oprf_client::{Error, Ligero, OprfClient, Response};
use oprf_server::{EvaluationKey, LoadedKey, OprfServer, Request, VerifiedKey, VerifiedRequest};

/// Ties each proof to this application. Both sides must agree on it.
const CONTEXT: &[u8] = b"example";

fn main() -> Result<(), Error> {
    let rng = &mut rand::rng();
    let server = OprfServer::new(rng);

    let client = OprfClient::new(rng);
    let upload = client.evaluation_key(&Ligero, rng)?.to_bytes();
    let key = VerifiedKey::new(EvaluationKey::from_bytes(&upload)?, &Ligero)?.load();
    println!("enrolled {} with {} bytes", key.fingerprint(), upload.len());

    let (state, request) = client.blind(b"alice", b"a password", CONTEXT, &Ligero, rng)?;
    let reply = serve(&server, &key, &["alice"], &request.to_bytes())?;
    let output = client.finalize(&state, &Response::from_bytes(&reply)?)?;
    assert_eq!(output, server.evaluate(b"alice", b"a password")?);
    println!("alice: {}", hex::encode(output));

    let queries = [("bob", "a password"), ("carol", "another")];
    let (state, request) = client.batch_blind(&queries, CONTEXT, &Ligero, rng)?;
    let reply = serve(&server, &key, &queries.map(|(tag, _)| tag), &request.to_bytes())?;
    let outputs = client.batch_finalize(&state, &Response::from_bytes(&reply)?)?;
    for ((tag, input), output) in queries.into_iter().zip(outputs) {
        assert_eq!(output, server.evaluate(tag.as_bytes(), input.as_bytes())?);
        println!("{tag}: {}", hex::encode(output));
    }
    Ok(())
}

/// A real server would charge each tag's rate limit before it evaluates.
fn serve(
    server: &OprfServer,
    key: &LoadedKey,
    tags: &[&str],
    request: &[u8],
) -> Result<Vec<u8>, Error> {
    let request = VerifiedRequest::new(Request::from_bytes(request)?, key, tags, CONTEXT, &Ligero)?;
    Ok(server.blind_evaluate(key, &request, &mut rand::rng())?.to_bytes())
}
