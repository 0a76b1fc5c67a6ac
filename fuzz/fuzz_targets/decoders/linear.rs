//! The linear suite's messages, edited from its fixtures.

use oprf_client::{BlindState, Error, Ligero, Request, Response};
use oprf_linear_server::VerifiedLinearRequest;

macro_rules! fixture {
    ($name:literal) => {
        include_bytes!(concat!("../../../oprf-server/linear/tests/suite/fixtures/", $name))
    };
}

pub const REQUEST: &[u8] = fixture!("request-v1.bin");
pub const RESPONSE: &[u8] = fixture!("response-v1.bin");
pub const STATE: &[u8] = fixture!("blind-state-v1.bin");

pub fn verify_request(bytes: &[u8]) {
    super::decode(bytes);
    let Ok(request) = Request::from_bytes(bytes) else { return };
    let tags = vec!["alice"; request.input_count()];
    let verdict = VerifiedLinearRequest::new(request, &tags, b"login", &Ligero);
    assert_eq!(verdict.is_ok(), bytes == REQUEST);
}

/// Whatever decodes and answers this state must give an output.
pub fn finalize(bytes: &[u8]) {
    super::decode(bytes);
    let Ok(response) = Response::from_bytes(bytes) else { return };
    let result = oprf_client::linear::finalize(&BlindState::from_bytes(STATE).unwrap(), &response);
    assert!(matches!(result, Ok(_) | Err(Error::ResponseMismatch | Error::WrongSuite { .. })));
}
