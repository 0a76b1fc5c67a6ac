//! The HTTP API's signatures and messages, for the sibling crates. Not a stable interface.

mod auth;
mod messages;
mod problem;

use sha2::{Digest, Sha256};

use crate::prf::{self, Field};

pub(crate) use auth::verify;
pub use auth::{AUTH_HEADER, Credentials, SIGNATURE_HEADER, Signer, verify_response};
pub use messages::{
    ClientStatus, Enrolment, EvaluateBody, KeyUpload, SuiteChoice, proof_context, read_evaluated,
    read_login, route, write_evaluated, write_login,
};
pub use problem::{Code, Problem};

/// `SHA-256(frame("dmoprf-v1 " ‖ label, parts...))`.
///
/// # Panics
///
/// If a part is longer than 65,535 bytes. Callers bound what comes from outside.
pub fn labelled_hash(label: &'static str, parts: &[&[u8]]) -> [u8; 32] {
    let fields = parts.iter().map(|part| Field::new("part", part).expect("a bounded part"));
    prf::hash(label, &fields.collect::<Vec<_>>())
}

/// The SHA-256 hash of a body.
pub fn body_hash(body: &[u8]) -> [u8; 32] {
    Sha256::digest(body).into()
}
