//! Drives the state machine through the HTTP service, for async code.

use std::num::NonZero;
use std::sync::Arc;
use std::thread;

use oprf_core::service::wire::ReceiptBody;
use oprf_core::{KeyId, check_batch};
use tokio::sync::Semaphore;

use super::custom::CustomHash;
use super::{
    Costs, CustomDigest, Error, ExistingHash, Grant, HashFormat, Login, NotUnwrapped, Policy,
    Query, Record, RecordKinds, Refund, Rewrapped, Step, Unwrapped, Verified,
};
use crate::http::{self, HttpClient, fresh_rng, in_background};

/// Hashes and verifies passwords with the help of a server. Clones share everything.
///
/// Each call runs the job of the same name of a [`Policy`], which has the details.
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
    policy: Policy,
    grant: Option<Grant>,
    cores: Arc<Semaphore>,
}

impl Passwords {
    /// Uses an enrolled client.
    pub fn new(client: HttpClient) -> Self {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let policy = Policy::new(client.last_active_key());
        Self { client, policy, grant: None, cores: Arc::new(Semaphore::new(cores)) }
    }

    /// Sets the costs of new records, as [`Policy::with_costs`] does.
    #[must_use]
    pub fn with_costs(self, costs: Costs) -> Self {
        Self { policy: self.policy.with_costs(costs), ..self }
    }

    /// Makes every login take this many evaluations, as [`Policy::with_min_layers`] does.
    #[must_use]
    pub fn with_min_layers(self, layers: usize) -> Self {
        Self { policy: self.policy.with_min_layers(layers), ..self }
    }

    /// Says that C's or PHP's `crypt` made the plain hashes, as [`Policy::with_cut_at_nul`] does.
    #[must_use]
    pub fn with_cut_at_nul(self, cut_at_nul: bool) -> Self {
        Self { policy: self.policy.with_cut_at_nul(cut_at_nul), ..self }
    }

    /// Names the format of plain hashes that do not name their own, as [`Policy::with_format`] does.
    #[must_use]
    pub fn with_format(self, format: HashFormat) -> Self {
        Self { policy: self.policy.with_format(format), ..self }
    }

    /// Gives the application's function for custom hashes, as [`Policy::with_custom_hash`] does.
    #[must_use]
    pub fn with_custom_hash(
        self,
        function: impl Fn(&[u8], &str) -> CustomDigest + Send + Sync + 'static,
    ) -> Self {
        Self { policy: self.policy.with_custom_hash(function), ..self }
    }

    pub(super) fn with_custom(self, custom: CustomHash) -> Self {
        Self { policy: self.policy.with_custom(custom), ..self }
    }

    /// Runs at most this many inner hashes at a time, in place of one for each core.
    #[must_use]
    pub fn with_hashes_at_once(self, count: NonZero<usize>) -> Self {
        Self { cores: Arc::new(Semaphore::new(count.get().min(Semaphore::MAX_PERMITS))), ..self }
    }

    /// Refuses to verify plain hashes, as [`Policy::with_records_only`] does.
    #[must_use]
    pub fn with_records_only(self, records_only: bool) -> Self {
        Self { policy: self.policy.with_records_only(records_only), ..self }
    }

    /// Turns the hold on failed checks off or on, as [`Policy::with_hold_failures`] does.
    #[must_use]
    pub fn with_hold_failures(self, hold_failures: bool) -> Self {
        Self { policy: self.policy.with_hold_failures(hold_failures), ..self }
    }

    /// Gives the operator's leave to [`rewrap`](Self::rewrap) or to [`unwrap`](Self::unwrap). Give it
    /// only to the one job that needs it, since it would let a thief move or open a stolen table.
    #[must_use]
    pub fn with_grant(self, grant: Grant) -> Self {
        Self { grant: Some(grant), ..self }
    }

    /// Makes a record under the server's active key.
    ///
    /// # Errors
    /// If the password is empty or too long, or the server issues no pad.
    pub async fn hash(&self, password: &[u8]) -> Result<Record, Error> {
        self.run(self.policy().hash(password, &mut fresh_rng())).await
    }

    /// Checks a password against a record, or a hash that is not wrapped yet. Only a match is `Ok`.
    ///
    /// # Errors
    /// [`Error::WrongPassword`] for a mismatch. Any other error leaves the question open.
    pub async fn verify(&self, password: &[u8], stored: &str) -> Result<Verified, Error> {
        self.run(self.policy().verify(password, stored, &mut fresh_rng())).await
    }

    /// Whether a match would call for a replacement, as a plain hash and a record of format 1 or 2
    /// always do. It makes no request.
    ///
    /// # Errors
    /// [`Error::BadRecord`].
    pub fn needs_rehash(&self, stored: &str) -> Result<bool, Error> {
        self.policy().needs_rehash(stored)
    }

    /// Does for a user who does not exist what [`verify`](Self::verify) does for a wrong password.
    /// [`Policy::verify_unknown`] explains `name` and `secret`.
    ///
    /// # Errors
    /// Always.
    pub async fn verify_unknown(
        &self,
        password: &[u8],
        name: &[u8],
        secret: &[u8; 32],
    ) -> Result<Verified, Error> {
        self.run(self.policy().verify_unknown(password, name, secret, None, &mut fresh_rng())).await
    }

    /// As [`verify_unknown`](Self::verify_unknown), in the time that `like` takes.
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
        let rng = &mut fresh_rng();
        self.run(self.policy().verify_unknown(password, name, secret, Some(like), rng)).await
    }

    /// Turns plain hashes into records under the active key.
    ///
    /// # Errors
    /// If there are none or more than [`MAX_BATCH`](oprf_core::MAX_BATCH), if no record can hold one
    /// of them, or if the server issues no pads.
    pub async fn wrap(&self, hashes: &[ExistingHash]) -> Result<Vec<Record>, Error> {
        check_batch(hashes.len()).map_err(http::Error::from)?;
        self.run(self.policy().wrap(hashes, &mut fresh_rng())).await
    }

    /// Moves records to the active key, without their passwords. Formats 1 and 2 only gain a layer.
    ///
    /// # Errors
    /// Those of [`unwrap`](Self::unwrap), and [`Error::KeyPending`]. Only a record of format 3 that
    /// must move takes a grant.
    pub async fn rewrap(&self, records: &[Record]) -> Result<Vec<Rewrapped>, Error> {
        check_batch(records.len()).map_err(http::Error::from)?;
        self.run(self.policy().rewrap(records)).await
    }

    /// Gives back the hash that each record holds. Anyone who gets it can guess its password offline.
    ///
    /// # Errors
    /// If there are none or more than [`MAX_BATCH`](oprf_core::MAX_BATCH), [`Error::UnknownKey`] if
    /// one names a key that the tenant does not have, and [`Error::GrantNeeded`] or
    /// [`Error::BadGrant`] without [a grant](Self::with_grant) for this.
    pub async fn unwrap(
        &self,
        records: &[Record],
    ) -> Result<Vec<Result<Unwrapped, NotUnwrapped>>, Error> {
        check_batch(records.len()).map_err(http::Error::from)?;
        self.run(self.policy().unwrap(records)).await
    }

    /// Drives any job to its end through the service.
    ///
    /// # Errors
    /// The job's, which include the service's.
    pub async fn run<T: Send + 'static>(&self, mut step: Step<T>) -> Result<T, Error> {
        // Before the inner hash, whose time would show who is a real user.
        if !matches!(step, Step::Done(_)) {
            self.client.admit().await?;
        }
        loop {
            step = match step {
                Step::Hash(hashing) => {
                    let core = Arc::clone(&self.cores).acquire_owned().await;
                    // The thread holds the permit, since it runs on if the caller drops this future.
                    in_background(move || {
                        let _core = core.expect("it is never closed");
                        hashing.run()
                    })
                    .await?
                }
                Step::Keys(reply) => {
                    reply.answer(self.client.key_ring().await.map_err(Error::from))
                }
                Step::Login(key_id, query, reply) => reply.answer(self.login(key_id, &query).await),
                Step::Receipt(Refund { key_id, pad, request_id, receipt }, reply) => {
                    let body = ReceiptBody { key_id, pad, request_id, receipt };
                    reply.answer(self.client.hand_in(&body).await.map_err(Error::from))
                }
                Step::Evaluate(key_id, queries, reply) => {
                    let pairs: Vec<_> = queries.iter().map(|it| (it.tag(), it.input())).collect();
                    let outputs = self.client.batch_evaluate(key_id, &pairs).await;
                    reply.answer(outputs.map_err(Error::from))
                }
                Step::Issue(stems, reply) => {
                    reply.answer(self.client.issue(stems).await.map_err(Error::from))
                }
                Step::Update(key_id, ids, reply) => {
                    let updates = self.client.update(key_id, ids, self.grant.as_ref()).await;
                    reply.answer(updates.map_err(Error::from))
                }
                Step::Release(key_id, ids, reply) => {
                    let pads = self.client.release(key_id, ids, self.grant.as_ref()).await;
                    reply.answer(pads.map_err(Error::from))
                }
                Step::Note(kinds, reply) => reply.answer(self.note(kinds).await),
                Step::Hold(time, reply) => {
                    tokio::time::sleep(time).await;
                    reply.answer(Ok(()))
                }
                Step::Done(result) => return result,
            }
        }
    }

    async fn login(&self, key_id: KeyId, query: &Query) -> Result<Login, Error> {
        let answer = self.client.login(key_id, query.tag(), query.input()).await?;
        Ok(Login {
            output: answer.output,
            active: answer.active,
            // A receipt shows the server that a login matched, so it is sent only when it is needed.
            receipt_for: answer.spent.over_half_of_rate.then_some(answer.request_id),
            is_worn: answer.spent.half_of_cap,
        })
    }

    /// Adds to the folder's note of kinds, and gives all that it holds.
    async fn note(&self, met: RecordKinds) -> Result<RecordKinds, Error> {
        let client = self.client.clone();
        let note = move || {
            let mut kept = RecordKinds::default();
            client.update_record_kinds(|text| {
                kept = RecordKinds::from_text(text);
                kept.merge(&met).then(|| kept.to_string())
            });
            kept
        };
        Ok(in_background(note).await?)
    }

    /// The client also hears of the active key in calls that are not about passwords.
    fn policy(&self) -> &Policy {
        self.policy.note_active_key(self.client.last_active_key());
        &self.policy
    }
}
