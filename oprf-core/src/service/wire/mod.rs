//! The HTTP API's signatures and messages, for the sibling crates. Not a stable interface.

mod auth;
mod messages;
mod pads;
mod problem;

pub(crate) use auth::verify;
pub use auth::{AUTH_HEADER, Credentials, SIGNATURE_HEADER, Signer, body_hash, verify_response};
pub use messages::{
    ClientStatus, Enrolment, EvaluateBody, KeyUpload, Spent, SuiteChoice, proof_context,
    read_evaluated, read_login, route, write_evaluated, write_login,
};
pub use pads::{GrantFault, Opener, PadCall, PadEntry, PadRequest, ReceiptBody};
pub use problem::{Code, Problem};
