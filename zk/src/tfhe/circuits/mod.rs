//! The built-in proofs of both relations, on [`ligero`](crate::ligero).

pub(crate) mod key;
mod lwe;
pub(crate) mod request;
#[cfg(test)]
mod tests;

use oprf_core::Error;

use crate::ligero;

pub(crate) fn unproved(error: ligero::Error) -> Error {
    Error::ProvingFailed(error.to_string())
}

pub(crate) fn rejected(error: ligero::Error) -> Error {
    Error::ProofRejected(error.to_string())
}
