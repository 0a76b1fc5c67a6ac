//! The linear suite: a client with no key and a server that exchange only bytes.
//!
//!     cargo run --release --example linear

use oprf_client::{Error, Ligero, Response, linear};
use oprf_server::{LinearServer, Request, VerifiedLinearRequest};

/// Ties each proof to this application. Both sides must agree on it.
const CONTEXT: &[u8] = b"example";

fn main() -> Result<(), Error> {
    let rng = &mut rand::rng();
    let server = LinearServer::new(rng);

    let (state, request) = linear::blind(b"alice", b"a password", CONTEXT, &Ligero, rng)?;
    let request = request.to_bytes();
    let reply = serve(&server, b"alice", &request)?;
    let output = linear::finalize(&state, &Response::from_bytes(&reply)?)?;

    assert_eq!(output, server.evaluate(b"alice", b"a password")?);
    println!("sent {} bytes and got {} back", request.len(), reply.len());
    println!("alice: {}", hex::encode(output));
    Ok(())
}

/// A real server would charge the tag's rate limit before it verifies.
fn serve(server: &LinearServer, tag: &[u8], request: &[u8]) -> Result<Vec<u8>, Error> {
    let request =
        VerifiedLinearRequest::new(Request::from_bytes(request)?, &[tag], CONTEXT, &Ligero)?;
    Ok(server.blind_evaluate(&request, &mut rand::rng())?.to_bytes())
}
