//! Password records through the HTTP service, for async code.

use std::num::NonZero;
use std::sync::Arc;
use std::thread;

use oprf_core::KeyId;
use oprf_core::check_batch;
use oprf_core::labels;
use rand::RngExt;
use subtle::ConstantTimeEq;
use tokio::sync::Semaphore;
use zeroize::Zeroizing;

use super::formats::argon2;
use super::inner::{Coverage, InnerHash};
use super::{Costs, Draft, Error, ExistingHash, LayerDraft, LayeredAttempt, Record};
use crate::http::{self, ErrorKind, HttpClient, Logins, Under, fresh_rng, in_background};
use crate::stretch::check_length;

/// Hashes and verifies passwords with the help of a server. Clones share everything.
///
/// Inner hashes run on tokio's blocking threads, at most one for each core at a time, so a burst
/// of logins neither stalls the runtime nor multiplies Argon2's memory.
///
/// ```no_run
/// use oprf_client::http::HttpClient;
/// use oprf_client::password::{Error, Passwords};
///
/// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
/// let passwords = Passwords::new(HttpClient::open("client")?);
/// let mut stored = passwords.hash(b"correct horse").await?.to_string();
///
/// match passwords.verify(b"correct horse", &stored).await {
///     Ok(verified) => {
///         if let Some(replacement) = verified.replacement() {
///             stored = replacement.to_string();
///         }
///     }
///     Err(Error::WrongPassword) => println!("wrong password"),
///     Err(Error::Throttled(_)) => println!("too many attempts"),
///     Err(other) => return Err(other.into()),
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Passwords {
    client: HttpClient,
    logins: Arc<Logins>,
    costs: Option<Costs>,
    min_layers: usize,
    cores: Arc<Semaphore>,
}

/// The password was right.
#[derive(Clone, Debug)]
pub struct Verified {
    replacement: Option<Result<Record, Error>>,
    is_cut: bool,
}

/// What [`Passwords::rewrap`] made of a record.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Rewrapped {
    /// The record under the active key too. Store it in place of the old one.
    Layered(Record),
    /// It is under the active key already.
    AlreadyThere,
    /// It has [`Record::MAX_LAYERS`], or would pass [`Record::MAX_LEN`]. Only its password can move it.
    Full,
}

/// Whose record is checked. A dummy, for an unknown user, is evaluated under the newest keys, since
/// it matches under none.
#[derive(Clone, Copy)]
enum Subject {
    Real,
    Dummy,
}

impl Passwords {
    /// Uses an enrolled client. New records get the default costs, and a replacement keeps the
    /// Argon2 costs of its record if they are higher.
    pub fn new(client: HttpClient) -> Self {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let cores = Arc::new(Semaphore::new(cores));
        Self { client, logins: Arc::default(), costs: None, min_layers: 1, cores }
    }

    /// Sets the costs of new records. A record with other costs, even higher ones, is then out of
    /// date.
    #[must_use]
    pub fn with_costs(self, costs: Costs) -> Self {
        Self { costs: Some(costs), ..self }
    }

    /// Makes every login take as many evaluations as a record with this many layers does, so that
    /// its time does not show who is a real user. Give the most that any stored record has, from 1,
    /// the default, to [`Record::MAX_LAYERS`]. Other numbers count as the nearest of those.
    ///
    /// [`verify_unknown`](Self::verify_unknown) then imitates such a record under the newest keys,
    /// and a check of a record with fewer layers makes up the rest with evaluations whose results
    /// it discards.
    #[must_use]
    pub fn with_min_layers(self, layers: usize) -> Self {
        Self { min_layers: layers.clamp(1, Record::MAX_LAYERS), ..self }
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
    /// It takes one request for each layer, right or wrong. If the record is out of date, one more
    /// makes its replacement, where [`LayeredAttempt::may_replace`] allows
    /// one.
    ///
    /// # Errors
    /// [`Error::WrongPassword`] for a mismatch. Any other error leaves the question open.
    pub async fn verify(&self, password: &[u8], record: &str) -> Result<Verified, Error> {
        check_length(password)?;
        let record: Record = record.parse()?;
        let (active, may_replace) = self.check(password, &record, Subject::Real).await?;
        let costs = self.costs_after(&record.fields.inner);
        let replacement = match record.is_current(active, costs) || !may_replace {
            true => None,
            false => Some(self.hash_under(active, costs, password).await),
        };
        Ok(Verified { replacement, is_cut: !may_replace })
    }

    /// Whether a match would call for a replacement, going by the key that was last seen to be
    /// active. It makes no request, and each login brings that key up to date.
    pub fn is_out_of_date(&self, record: &Record) -> bool {
        !record.is_current(self.client.last_active_key(), self.costs_after(&record.fields.inner))
    }

    /// Checks a password against an existing hash. A match yields the record to store in its place.
    ///
    /// The check takes one evaluation under [`ExistingHash::tag`], right or wrong, so it is throttled
    /// as a record's is. A second makes the record: an ordinary one or, where
    /// [`LayeredAttempt::may_replace`] would not allow that, the wrapped hash.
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
        let (digest, coverage) = self.stretch(password, move |typed| inner.digest(typed)).await?;
        self.learn_keys().await?;
        // This evaluation only counts the guess against the rate limit, so its input is empty.
        let tag = hash.tag();
        let active = self.logins.evaluate(&self.client, Under::ACTIVE, &tag, &[]).await?.active;
        self.pad(&tag, 1).await?;
        if !bool::from(digest.ct_eq(&hash.digest)) {
            return Err(Error::WrongPassword);
        }
        let record = match coverage {
            Coverage::Whole => {
                self.hash_under(active, self.costs_after(&hash.inner), password).await
            }
            Coverage::Cut | Coverage::TooLong => {
                let draft = Draft::wrap(hash, &mut fresh_rng());
                self.finish(active, draft).await
            }
        };
        Ok(Verified { replacement: Some(record), is_cut: coverage != Coverage::Whole })
    }

    /// Does for a user who does not exist what [`verify`](Self::verify) does for a wrong password:
    /// the same work, the same requests and the same throttling. Where records have several layers,
    /// set [`with_min_layers`](Self::with_min_layers).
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
        let costs = self.costs.unwrap_or_default();
        self.refuse(password, Record::dummy(secret, name, self.client.key_id(), costs), 1).await
    }

    /// As [`verify_unknown`](Self::verify_unknown), with the inner hash and the number of layers of
    /// `like`, and so with its time. Nothing is charged to that record, and its password is wrong too.
    ///
    /// Where records differ, as in a table that was just wrapped, let a keyed hash of the name choose
    /// a stored one. Unknown names then take the times that real ones do.
    ///
    /// # Errors
    /// Always.
    pub async fn verify_unknown_like(
        &self,
        password: &[u8],
        name: &[u8],
        secret: &[u8; 32],
        like: &Record,
    ) -> Result<Verified, Error> {
        let nonce = Record::dummy(secret, name, like.key_id(), Costs::default()).fields.nonce;
        let dummy = Record::new(like.key_id(), like.fields.inner.clone(), &nonce, &[0; 32]);
        self.refuse(password, dummy, like.key_ids().len()).await
    }

    /// Turns existing hashes into records under the active key, in one request.
    ///
    /// # Errors
    /// If there are none or more than [`MAX_BATCH`](oprf_core::MAX_BATCH), or the server does not
    /// evaluate them.
    pub async fn wrap(&self, hashes: &[ExistingHash]) -> Result<Vec<Record>, Error> {
        let key_id = self.active_key().await?;
        let drafts: Vec<_> =
            hashes.iter().map(|hash| Draft::wrap(hash, &mut fresh_rng())).collect();
        let queries: Vec<_> = drafts.iter().map(|draft| (draft.tag(), draft.input())).collect();
        let outputs = self.client.batch_evaluate(key_id, &queries).await?;
        Ok(drafts.into_iter().zip(&outputs).map(|(draft, out)| draft.finish(key_id, out)).collect())
    }

    /// Puts records under the active key too, without their passwords, with one request for all
    /// their evaluations. Their earlier keys alone then test no guess, but verification still needs
    /// those keys.
    ///
    /// # Errors
    /// If there are none or more than [`MAX_BATCH`](oprf_core::MAX_BATCH), or the server does not
    /// evaluate them. [`Error::UnknownKey`] if one names a key that the tenant does not have, since
    /// no client could verify the result. A retired key is no obstacle.
    pub async fn rewrap(&self, records: &[Record]) -> Result<Vec<Rewrapped>, Error> {
        check_batch(records.len()).map_err(http::Error::from)?;
        let ring = self.client.key_ring().await?;
        let (active, mut drafts) = (ring.active(), Vec::new());
        for (index, record) in records.iter().enumerate() {
            if let Some(key) = record.key_ids().iter().find(|key| ring.state(**key).is_none()) {
                let message = format!(
                    "unknown key: the record at index {index} is under the key {key}, which this \
                     tenant does not have; check the server and the tenant, or leave it out"
                );
                return Err(http::Error::new(ErrorKind::UnknownKey, message).into());
            }
            drafts.push(match record.key_ids().contains(&active) {
                true => Err(Rewrapped::AlreadyThere),
                false => LayerDraft::new(record).ok_or(Rewrapped::Full),
            });
        }
        // Copies of one record share a tag, so each distinct query goes once, to spare that tag's
        // rate.
        let mut queries = Vec::new();
        let places: Vec<_> = (drafts.iter().flatten())
            .map(|draft| {
                let query = (draft.tag(), draft.input());
                queries.iter().position(|known| *known == query).unwrap_or_else(|| {
                    queries.push(query);
                    queries.len() - 1
                })
            })
            .collect();
        let outputs = match queries.is_empty() {
            true => Vec::new(),
            false => self.client.batch_evaluate(active, &queries).await?,
        };
        let mut outputs = places.into_iter().map(|place| &outputs[place]);
        let finish = |draft: Result<LayerDraft, _>| match draft {
            Ok(draft) => Rewrapped::Layered(
                draft.finish(active, outputs.next().expect("one for each draft")),
            ),
            Err(unchanged) => unchanged,
        };
        Ok(drafts.into_iter().map(finish).collect())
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
        let start = move |password: &[u8]| Draft::new(password, costs, &mut fresh_rng());
        self.finish(key_id, self.stretch(password, start).await?).await
    }

    async fn finish(&self, key_id: KeyId, draft: Draft) -> Result<Record, Error> {
        let output = self.client.evaluate(key_id, &draft.tag(), draft.input()).await?;
        Ok(draft.finish(key_id, &output))
    }

    /// Checks a password against a dummy, with at least so many layers.
    async fn refuse(
        &self,
        password: &[u8],
        dummy: Record,
        layers: usize,
    ) -> Result<Verified, Error> {
        check_length(password)?;
        let dummy = (1..layers.max(self.min_layers))
            .fold(dummy, |dummy, _| dummy.with_layer(dummy.key_id(), &[0; 32]));
        self.check(password, &dummy, Subject::Dummy).await?;
        Err(Error::WrongPassword)
    }

    /// On a match, gives the active key and whether a replacement may be made.
    async fn check(
        &self,
        password: &[u8],
        record: &Record,
        subject: Subject,
    ) -> Result<(KeyId, bool), Error> {
        let (layers, copy) = (record.key_ids().len(), record.clone());
        let mut attempt =
            self.stretch(password, move |password| LayeredAttempt::new(password, &copy)).await?;
        self.learn_keys().await?;
        let (mut active, mut age) = (record.key_id(), layers);
        while let Some((key_id, tag, input)) = attempt.query() {
            age -= 1;
            let under = match subject {
                Subject::Real => Under::Key(key_id),
                Subject::Dummy => Under::Recent { age },
            };
            let login = self.logins.evaluate(&self.client, under, &tag, input).await?;
            attempt.answer(&login.output);
            active = login.active;
        }
        self.pad(&record.fields.nonce, layers).await?;
        let may_replace = attempt.may_replace();
        attempt.finish().map(|()| (active, may_replace))
    }

    /// Only a dummy needs the list of earlier keys. Every login fetches it alike, so that the
    /// request does not show who is unknown.
    async fn learn_keys(&self) -> Result<(), Error> {
        if self.min_layers > 1 {
            self.logins.learn_keys(&self.client).await?;
        }
        Ok(())
    }

    /// Adds evaluations to a check of `layers` layers, until it has taken `min_layers`.
    async fn pad(&self, seed: &[u8], layers: usize) -> Result<(), Error> {
        let idle = async |tag: [u8; 32]| {
            Ok::<_, Error>(self.logins.evaluate(&self.client, Under::ACTIVE, &tag, &[]).await?)
        };
        for layer in layers..self.min_layers {
            // Padding has a fixed tag of its own. Under the next layer's tag, guesses could use up
            // the rate that `rewrap` needs, and each random tag would cost the server a row.
            match idle(labels::PADDING_TAG.hash(&[seed, &[layer as u8]])).await {
                // `dmoprf server unlock` does not reset a padding tag, so a throttled one must not
                // keep the user out. If the client's own rate is the cause, the random tag fails
                // too.
                Err(Error::Throttled(_)) => idle(fresh_rng().random()).await?,
                outcome => outcome?,
            };
        }
        Ok(())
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
