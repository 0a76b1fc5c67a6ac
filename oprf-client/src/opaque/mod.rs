//! OPAQUE logins from the [`opaque_ke`] crate, with this OPRF beside its elliptic-curve one.
//!
//! Our request travels with OPAQUE's first message and our response with its second, so there is
//! no extra round trip. Our output enters the key stretching through [`HybridKsf`], and a hash of
//! both of our messages is OPAQUE's [`context`].
//!
//! | | [`HybridClient`] | Message | [`HybridServer`] |
//! |---|---|---|---|
//! | Registration | `start_registration` | [`RegistrationRequest`] → | |
//! | | | ← [`RegistrationResponse`] | `answer_registration` |
//! | | `finish_registration` | [`RegistrationUpload`] → | `finish_registration` |
//! | Login | `start_login` | [`LoginRequest`] → | |
//! | | | ← [`LoginResponse`] | `answer_login` |
//! | | `finish_login` | [`LoginConfirmation`] → | [`ServerLogin::finish`] |
//!
//! The server verifies, **throttles** and evaluates our request itself, with `oprf-server`, and
//! passes the result in. [`LinearLoginServer`] does all of that but the throttling, and
//! `examples/opaque` is a whole client and server.
//!
//! A quantum computer then no longer lets an outsider guess the password offline. On the linear
//! suite a login also carries ML-KEM-768, so a recorded one keeps its session key. Authentication
//! is not post-quantum, and the composition has no security proof: see `docs/spec/opaque.md`.

mod adapter;
mod client;
mod encoding;
mod error;
mod kem;
mod keys;
mod linear_server;
mod messages;
mod rotating_server;
mod server;
mod states;
#[cfg(test)]
mod tests;

pub use opaque_ke;
pub use oprf_core::{KeyId, Tenant};

pub use self::adapter::{HybridKsf, context};
pub use self::client::HybridClient;
pub use self::error::Error;
pub use self::keys::{ClientKeys, SecretKey};
pub use self::linear_server::LinearLoginServer;
pub use self::messages::{
    LoginConfirmation, LoginRequest, LoginResponse, Registration, RegistrationRequest,
    RegistrationResponse, RegistrationUpload,
};
pub use self::rotating_server::RotatingLoginServer;
pub use self::server::HybridServer;
pub use self::states::{ClientLogin, ClientRegistration, ServerLogin};
pub use crate::stretch::{Costs, InvalidCosts};
