//! Password records through the HTTP service, for async code.

use std::num::NonZero;
use std::sync::Arc;
use std::thread;

use oprf_core::service::KeyId;
use subtle::ConstantTimeEq;
use tokio::sync::Semaphore;
use zeroize::Zeroizing;

use super::formats::argon2;
use super::inner::{InnerHash, Reading};
use super::{Attempt, Costs, Draft, Error, ExistingHash, Record};
use crate::http::{HttpClient, Logins, in_background};
use crate::stretch::check_length;

/// Hashes and verifies passwords with the help of a server. Clones share everything.
///
/// Inner hashes run on tokio's blocking threads, at most one for each core at a time, so a burst
/// of logins neither stalls the runtime nor multiplies Argon2's memory.
#[derive(Clone, Debug)]
pub struct Passwords {
    client: HttpClient,
    logins: Arc<Logins>,
    costs: Option<Costs>,
    cores: Arc<Semaphore>,
}

/// The password was right.
#[derive(Clone, Debug)]
pub struct Verified {
    replacement: Option<Result<Record, Error>>,
    is_cut: bool,
}

impl Passwords {
    /// Uses an enrolled client. New records get the default costs, and a replacement keeps the
    /// Argon2 costs of its record if they are higher.
    pub fn new(client: HttpClient) -> Self {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        Self { client, logins: Arc::default(), costs: None, cores: Arc::new(Semaphore::new(cores)) }
    }

    /// Sets the costs of new records. A record with other costs, even higher ones, is then out of
    /// date.
    #[must_use]
    pub fn with_costs(self, costs: Costs) -> Self {
        Self { costs: Some(costs), ..self }
    }

    /// Makes a record under the server's active key.
    ///
    /// # Errors
    /// If the password is too long, or the server does not evaluate it.
    pub async fn hash(&self, password: &[u8]) -> Result<Record, Error> {
        check_length(password)?;
        self.hash_under(self.active_key().await?, self.costs.unwrap_or_default(), password).await
    }

    /// Checks a password against a stored record. Only a match is `Ok`.
    ///
    /// It takes one request. If the record is out of date, a second makes its replacement, where
    /// [`Attempt::may_replace`] allows one.
    ///
    /// # Errors
    /// [`Error::WrongPassword`] for a mismatch. Any other error leaves the question open.
    pub async fn verify(&self, password: &[u8], record: &str) -> Result<Verified, Error> {
        check_length(password)?;
        let record: Record = record.parse()?;
        let (active, may_replace) = self.check(password, &record, Some(record.key_id())).await?;
        let costs = self.costs_after(&record.fields.inner);
        let replacement = match record.is_current(active, costs) || !may_replace {
            true => None,
            false => Some(self.hash_under(active, costs, password).await),
        };
        Ok(Verified { replacement, is_cut: !may_replace })
    }

    /// Checks a password against an existing hash. A match yields the record to store in its place.
    ///
    /// The check takes one evaluation under [`ExistingHash::tag`], right or wrong, so it is throttled
    /// as a record's is. A second makes the record: an ordinary one or, where
    /// [`Attempt::may_replace`] would not allow that, the wrapped hash.
    ///
    /// # Errors
    /// As for [`verify`](Self::verify).
    pub async fn verify_unwrapped(
        &self,
        password: &[u8],
        hash: &ExistingHash,
    ) -> Result<Verified, Error> {
        check_length(password)?;
        let inner = hash.inner.clone();
        let (digest, reading) = self.stretch(password, move |typed| inner.digest(typed)).await?;
        // Only the charge matters, so the server gets nothing of the password.
        let active = self.logins.evaluate(&self.client, None, &hash.tag(), &[]).await?.active;
        if !bool::from(digest.ct_eq(&hash.digest)) {
            return Err(Error::WrongPassword);
        }
        let record = match reading {
            Reading::Whole => {
                self.hash_under(active, self.costs_after(&hash.inner), password).await
            }
            Reading::Cut | Reading::TooLong => {
                let draft = Draft::wrap(hash, &mut rand::rng());
                self.finish(active, draft).await
            }
        };
        Ok(Verified { replacement: Some(record), is_cut: reading != Reading::Whole })
    }

    /// Does for a user who does not exist what [`verify`](Self::verify) does for a wrong password:
    /// the same work, the same requests and the same throttling.
    ///
    /// `secret` is 32 random bytes that the application keeps, the same on all of its machines.
    /// `name` must be in the form by which users are looked up, such as lower case.
    ///
    /// # Errors
    /// Always. The type is that of `verify`, so that one `match` serves both.
    pub async fn verify_unknown(
        &self,
        password: &[u8],
        name: &[u8],
        secret: &[u8; 32],
    ) -> Result<Verified, Error> {
        check_length(password)?;
        let costs = self.costs.unwrap_or_default();
        self.check(password, &Record::dummy(secret, name, self.client.key_id(), costs), None)
            .await?;
        Err(Error::WrongPassword)
    }

    /// Turns existing hashes into records under the active key, in one request.
    ///
    /// # Errors
    /// If there are none or more than [`MAX_BATCH`](oprf_core::MAX_BATCH), or the server does not
    /// evaluate them.
    pub async fn wrap(&self, hashes: &[ExistingHash]) -> Result<Vec<Record>, Error> {
        let key_id = self.active_key().await?;
        let drafts: Vec<_> =
            hashes.iter().map(|hash| Draft::wrap(hash, &mut rand::rng())).collect();
        let queries: Vec<_> = drafts.iter().map(|draft| (draft.tag(), draft.input())).collect();
        let outputs = self.client.batch_evaluate(key_id, &queries).await?;
        Ok(drafts.into_iter().zip(&outputs).map(|(draft, out)| draft.finish(key_id, out)).collect())
    }

    /// The costs of the record that replaces this hash.
    fn costs_after(&self, inner: &InnerHash) -> Costs {
        self.costs.or(argon2::costs_of(inner).map(Costs::at_least_default)).unwrap_or_default()
    }

    async fn active_key(&self) -> Result<KeyId, Error> {
        Ok(self.client.key_ring().await?.active())
    }

    async fn hash_under(
        &self,
        key_id: KeyId,
        costs: Costs,
        password: &[u8],
    ) -> Result<Record, Error> {
        let start = move |password: &[u8]| Draft::new(password, costs, &mut rand::rng());
        self.finish(key_id, self.stretch(password, start).await?).await
    }

    async fn finish(&self, key_id: KeyId, draft: Draft) -> Result<Record, Error> {
        let output = self.client.evaluate(key_id, &draft.tag(), draft.input()).await?;
        Ok(draft.finish(key_id, &output))
    }

    /// On a match, gives the active key and whether a replacement may be made. A dummy matches under
    /// no key, so `None` takes any live one.
    async fn check(
        &self,
        password: &[u8],
        record: &Record,
        under: Option<KeyId>,
    ) -> Result<(KeyId, bool), Error> {
        let (key_id, record) = (record.key_id(), record.clone());
        let attempt =
            self.stretch(password, move |password| Attempt::new(password, &record)).await?;
        let login =
            self.logins.evaluate(&self.client, under, &attempt.tag(), attempt.input()).await?;
        let may_replace = attempt.may_replace();
        attempt.finish(key_id, &login.output).map(|()| (login.active, may_replace))
    }

    async fn stretch<T: Send + 'static>(
        &self,
        password: &[u8],
        work: impl FnOnce(&[u8]) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let core = Arc::clone(&self.cores).acquire_owned().await.expect("it is never closed");
        let password = Zeroizing::new(password.to_vec());
        // The thread holds the permit, since it runs on if the caller drops this future.
        in_background(move || {
            let _core = core;
            work(&password)
        })
        .await?
    }
}

impl Verified {
    /// The record to store in place of one whose key, costs or inner hash are out of date.
    pub fn replacement(&self) -> Option<&Record> {
        self.replacement.as_ref()?.as_ref().ok()
    }

    /// Why an out-of-date record has no replacement. The login stands, and the next one tries again.
    ///
    /// [`Error::PasswordCut`] calls for a new password instead. After
    /// [`Passwords::verify_unwrapped`] it comes beside a replacement, which is the wrapped hash.
    pub fn replacement_error(&self) -> Option<&Error> {
        static CUT: Error = Error::PasswordCut;
        match &self.replacement {
            Some(Err(error)) => Some(error),
            _ => self.is_cut.then_some(&CUT),
        }
    }
}
