//! The application's own function, for the records of custom hashes.

use std::sync::Arc;
use std::time::Duration;

use zeroize::Zeroizing;

use super::Error;
use super::formats::{bcrypt, custom};
use super::inner::{Coverage, InnerHash};

/// What the application's function gives: a digest, or why it has none.
pub type CustomDigest = Result<Vec<u8>, Box<dyn std::error::Error + Send + Sync>>;

type Function = dyn Fn(&[u8], &str) -> CustomDigest + Send + Sync;

#[derive(Clone)]
pub(super) struct CustomHash {
    pub(super) function: Arc<Function>,
    /// The time that a caller in another language spent on the digest before the check began.
    pub(super) spent: Duration,
}

/// Runs any inner hash, with the application's function for a custom one.
pub(super) fn digest(
    custom: Option<&CustomHash>,
    inner: &InnerHash,
    password: &[u8],
) -> Result<(Zeroizing<Vec<u8>>, Coverage), Error> {
    let Some((custom, setting)) = custom.zip(custom::setting(inner)) else {
        return inner.digest(password);
    };
    let digest = (custom.function)(password, setting);
    let digest = Zeroizing::new(digest.map_err(|error| Error::CustomHash(error.to_string()))?);
    if digest.len() != inner.digest_len {
        return Err(Error::CustomHash(format!(
            "it gave {} bytes, where the wrapped digest has {}; give both in one encoding",
            digest.len(),
            inner.digest_len
        )));
    }
    // Many functions end in bcrypt or C's strings, and a typo that they ignore must not become the password.
    let may_be_cut = password.len() >= bcrypt::KEY_LEN || password.contains(&0);
    Ok((digest, if may_be_cut { Coverage::Cut } else { Coverage::Whole }))
}

oprf_core::redacted_debug!(CustomHash);
