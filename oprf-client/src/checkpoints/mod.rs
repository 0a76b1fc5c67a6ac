//! A spot check on the server: known answers, hidden among the inputs of a batch.
//!
//! It catches a wrong key, a fault, and tampering that is blind to the inputs. It is no proof: a
//! server that computes on the encrypted inputs can pass it and still cheat.
//! `docs/spec/checkpoints.md` gives the limits. [`http::Evaluator`] has the server prove its answers.
//!
//! [`CheckedClient`] does the whole job. [`SpotCheck`] is the same without I/O.

mod client;
mod spot_check;
#[cfg(test)]
mod tests;

pub use oprf_core::service::{Checkpoints, VerifiedCheckpoints};

pub use self::client::CheckedClient;
pub use self::spot_check::SpotCheck;
use crate::http;

/// Why a checked evaluation gave no outputs.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An answer differs from the pinned one, or one input got two answers.
    #[error(
        "the server failed the spot check, so its answers were discarded: \
         it has the wrong key or a fault, or it was tampered with. Do not retry: tell its operator"
    )]
    Mismatch,
    /// The server has a new identity, and its checkpoints differ from those in this file, which its
    /// earlier identity signed.
    #[error(
        "the server's checkpoints differ from those that its earlier identity signed, in {}. It has \
         the wrong key now, or an impostor answered then. Do not retry: tell its operator, and \
         delete that file only to trust the server afresh",
        .0.display()
    )]
    PinDiffers(std::path::PathBuf),
    /// There are no inputs, no checkpoints, or too many of both.
    #[error(
        "a spot check needs at least one input and one checkpoint, and at most {} in all",
        oprf_core::MAX_BATCH
    )]
    BatchSize,
    /// The checkpoints could not be fetched or pinned, or the batch was not evaluated.
    #[error(transparent)]
    Service(#[from] http::Error),
}
