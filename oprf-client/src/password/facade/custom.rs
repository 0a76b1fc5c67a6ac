//! Custom hashes, whose function runs in the caller's language, before the check that needs it.
//!
//! A binding that was given a function opens its client [`with_custom_hash`](Client::with_custom_hash).
//! Before `verify`, or `verify_unknown` with `like`, it asks for the
//! [`custom_setting`](Client::custom_setting). If there is one, it calls the function, and makes the
//! check [`with_custom_digest`](Client::with_custom_digest).

use std::sync::Arc;
use std::time::Duration;

use oprf_core::MAX_INPUT_LEN;
use zeroize::Zeroizing;

use super::{Client, Error, Secret, Text};
use crate::password::ExistingHash;
use crate::password::custom::CustomHash;
use crate::password::formats::custom;

/// The text of [`ExistingHash::custom`], for [`Client::wrap`].
pub fn custom_hash(setting: &str, digest: &[u8]) -> Result<Text, Error> {
    ExistingHash::custom(setting, digest)?.record_len()?;
    Ok(custom::text_of(setting, digest))
}

/// The setting and the digest in such a text, as [`Client::unwrap`] gives it. `None` for any other.
pub fn custom_parts(hash: &str) -> Option<(String, Zeroizing<Vec<u8>>)> {
    let hash: ExistingHash = hash.parse().ok()?;
    hash.custom_parts().map(|(setting, digest)| (setting.to_owned(), digest.to_vec().into()))
}

impl Client {
    /// Says that the application has a function, so that every failed check is held for its time.
    #[must_use]
    pub fn with_custom_hash(self) -> Self {
        let not_called = |_: &[u8], _: &str| Err("it was not called before the check".into());
        Self { passwords: self.passwords.with_custom_hash(not_called), ..self }
    }

    /// The setting to call the function with, if a check of `password` against `stored` needs it.
    ///
    /// It fails as that check would while the server hangs, before the function's time could show who
    /// is a real user. Any other fault is left for the check.
    pub async fn custom_setting(
        self,
        password: Secret,
        stored: Text,
    ) -> Result<Option<String>, Error> {
        let record = self.stand_in(&stored).filter(|_| password.0.len() <= MAX_INPUT_LEN);
        let setting = record.and_then(|it| custom::setting(&it.fields.inner).map(str::to_owned));
        if setting.is_some() {
            self.http.admit().await?;
        }
        Ok(setting)
    }

    /// For one check, takes what the function gave, and the time that it took.
    #[must_use]
    pub fn with_custom_digest(self, digest: Secret, spent: Duration) -> Self {
        let function = Arc::new(move |_: &[u8], _: &str| Ok(digest.0.to_vec()));
        Self { passwords: self.passwords.with_custom(CustomHash { function, spent }), ..self }
    }
}
