//! The library's errors, as the package's `DmoprfError`.

use oprf_client::opaque;
use wasm_bindgen::prelude::*;

#[wasm_bindgen(raw_module = "../src/error.js")]
extern "C" {
    pub type DmoprfError;

    #[wasm_bindgen(constructor)]
    pub fn new(code: &str, message: &str, parameter: Option<&str>) -> DmoprfError;
}

pub type Result<T> = std::result::Result<T, DmoprfError>;

pub fn invalid(parameter: &str, cause: impl ToString) -> DmoprfError {
    DmoprfError::new("invalid-argument", &cause.to_string(), Some(parameter))
}

pub fn rejected(cause: impl ToString) -> DmoprfError {
    DmoprfError::new("response-rejected", &cause.to_string(), Some("response"))
}

/// For `map_err`. A failure that names no other parameter is put down to this one.
pub fn blame<E: Into<opaque::Error>>(parameter: &str) -> impl Fn(E) -> DmoprfError {
    use opaque::Error::*;
    use oprf_client::Error::{ProofMissing, ProofRejected, TooLong, WrongProofSystem};

    move |error| match error.into() {
        LoginFailed => DmoprfError::new("login-failed", &LoginFailed.to_string(), None),
        OutOfMemory => DmoprfError::new(
            "out-of-memory",
            "there is not enough memory for Argon2id at these costs; choose less",
            Some("keyStretching"),
        ),
        Oprf(ProofMissing | ProofRejected(_) | WrongProofSystem { .. }) => DmoprfError::new(
            "proof-refused",
            "its proof was refused; give both sides the same userIdentifier and tenant, \
             or the same tag and context",
            Some(parameter),
        ),
        error @ (PasswordTooLong | PasswordChanged) => invalid("password", error),
        UnknownKey { needed, .. } => invalid(
            "registrationRecord",
            format_args!(
                "it was made for another userIdentifier or serverSetup, or this serverSetup is out \
                 of date: it never held the key {needed}"
            ),
        ),
        error @ ForeignRegistration => invalid(
            "registrationRecord",
            format_args!("it was made for another userIdentifier or serverSetup ({error})"),
        ),
        error @ Oprf(TooLong { what, .. }) => invalid(what, error),
        error => invalid(parameter, error),
    }
}
