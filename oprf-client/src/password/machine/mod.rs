//! The state machine for passwords: every decision, and no I/O.

mod at_hand;
mod batch;
mod hold;
mod job;
mod keys;
mod kinds;
mod outcome;
mod sample;
mod step;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use chacha20::ChaCha20Rng;
use oprf_core::KeyId;
use oprf_core::rand_core::{CryptoRng, SeedableRng};
use zeroize::Zeroizing;

pub use self::at_hand::KeysAtHand;
use self::hold::Pace;
use self::job::{Job, is_padded_under};
use self::keys::KnownKeys;
pub use self::kinds::RecordKinds;
pub use self::outcome::{NotUnwrapped, Rewrapped, Verified};
pub use self::step::{Hashing, Login, Query, Refund, Reply, Step};
use super::custom::CustomHash;
use super::formats::{self, argon2};
use super::inner::InnerHash;
use super::{
    Costs, CustomDigest, Error, ExistingHash, FormatError, HashFormat, PadDraft, Record, Stored,
    Unwrapped,
};
use crate::stretch::check_length;

/// An application's settings for passwords. Each job that it starts is a [`Step`] to drive.
///
/// Keep one for as long as the process runs, since it remembers the server's keys and the kinds
/// of record that it has met. Clones share that memory.
#[derive(Clone, Debug)]
pub struct Policy {
    costs: Option<Costs>,
    min_layers: usize,
    cut_at_nul: bool,
    format: Option<HashFormat>,
    custom: Option<CustomHash>,
    records_only: bool,
    hold_failures: bool,
    keys: Arc<KnownKeys>,
    pace: Arc<Pace>,
}

impl Policy {
    /// Takes the key that was last seen to be active. If it is stale, jobs find the new one.
    pub fn new(active_key: KeyId) -> Self {
        Self {
            costs: None,
            min_layers: 1,
            cut_at_nul: false,
            format: None,
            custom: None,
            records_only: false,
            hold_failures: true,
            keys: Arc::new(KnownKeys::new(active_key)),
            pace: Arc::default(),
        }
    }

    /// Sets the costs of new records. A record with other costs, even higher ones, is then out of
    /// date.
    ///
    /// Until then new records get the default costs, and a replacement keeps the Argon2 costs of
    /// its record if they are higher.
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

    /// Applies [`ExistingHash::cut_at_nul`] to each plain hash that is verified or wrapped.
    #[must_use]
    pub fn with_cut_at_nul(self, cut_at_nul: bool) -> Self {
        Self { cut_at_nul, ..self }
    }

    /// Names the format of plain hashes whose text does not say what they are, so that they verify.
    /// One with no salt still ends in [`FormatError::MustBeWrapped`].
    #[must_use]
    pub fn with_format(self, format: HashFormat) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Gives the function that turns a password and the setting of a [custom
    /// hash](ExistingHash::custom) into its digest. It runs as any inner hash does.
    ///
    /// It must give a digest for every password, since an error would show that the user exists. A
    /// match yields an ordinary record of all that was typed. So if the function ignores part of a
    /// password, do not store the replacement for such a password.
    ///
    /// Every failed check is then [held](Self::with_hold_failures) for twice the longest that the
    /// function has taken of late, and for at least half a second.
    #[must_use]
    pub fn with_custom_hash(
        self,
        function: impl Fn(&[u8], &str) -> CustomDigest + Send + Sync + 'static,
    ) -> Self {
        self.with_custom(CustomHash { function: Arc::new(function), spent: Duration::ZERO })
    }

    pub(super) fn with_custom(self, custom: CustomHash) -> Self {
        Self { custom: Some(custom), ..self }
    }

    /// Makes [`verify`](Self::verify) refuse a plain hash, with [`FormatError::NotWrapped`].
    ///
    /// Set it once the table holds only records. Anyone can make a plain hash of a password that
    /// they choose, so whoever can write to the table could plant one.
    #[must_use]
    pub fn with_records_only(self, records_only: bool) -> Self {
        Self { records_only, ..self }
    }

    /// By default, once records of several kinds are known, each failed check is held for as long as
    /// the costliest would take, so that its time does not show who is a real user. Turn that off
    /// only if every unknown user imitates a stored record, by `like`.
    #[must_use]
    pub fn with_hold_failures(self, hold_failures: bool) -> Self {
        Self { hold_failures, ..self }
    }

    /// Makes a record under the server's active key, with no evaluation. It refuses the empty
    /// password.
    pub fn hash(&self, password: &[u8], rng: &mut impl CryptoRng) -> Step<Record> {
        if password.is_empty() {
            return Step::Done(Err(Error::PasswordEmpty));
        }
        self.start_with(password, rng, |job, password, mut rng| async move {
            job.hash(job.policy.costs.unwrap_or_default(), &password, &mut rng).await
        })
    }

    /// Checks a password against whatever is [`Stored`]. Only a match ends in `Ok`, and only a
    /// mismatch in [`Error::WrongPassword`]. Any other error leaves the question open.
    ///
    /// A record takes one evaluation, or in formats 1 and 2 one for each layer. A plain hash takes one
    /// under [`ExistingHash::tag`], right or wrong. Only a match asks more: a receipt if the server
    /// wants one, and a replacement if what is stored [needs it](Self::needs_rehash) or its tag
    /// [is worn](Login::is_worn).
    pub fn verify(
        &self,
        password: &[u8],
        stored: &str,
        rng: &mut impl CryptoRng,
    ) -> Step<Verified> {
        let stored = Stored::read(stored, self.format);
        self.start_with(password, rng, |job, password, mut rng| async move {
            match stored.map_err(Error::BadRecord)? {
                Stored::Record(record) => {
                    let outcome = job.verify_record(&password, &record, &mut rng).await;
                    job.conclude(outcome, job.policy.kinds_of([&record]), password.len()).await
                }
                Stored::Hash(_) if job.policy.records_only => Err(FormatError::NotWrapped.into()),
                Stored::Hash(hash) if formats::may_lack_salt(&hash.inner) => {
                    Err(FormatError::MustBeWrapped.into())
                }
                Stored::Hash(hash) => {
                    let hash = job.policy.as_made(&hash);
                    let outcome = job.verify_hash(&password, &hash, &mut rng).await;
                    let met = job.policy.kinds_of([&Stored::Hash(hash).stand_in()]);
                    job.conclude(outcome, met, password.len()).await
                }
            }
        })
    }

    /// Does for a user who does not exist what [`verify`](Self::verify) does for a wrong password:
    /// the same work, the same requests and the same throttling. It always ends in an error, with
    /// the type of `verify`, so that one `match` serves both.
    ///
    /// `secret` is 32 random bytes that the application keeps, the same on all of its machines.
    /// `name` must be in the form by which users are looked up, such as lower case.
    ///
    /// It imitates a new record, or else the inner hash and the number of layers of `like`. Nothing
    /// is charged to that record, and its password is wrong too. If a keyed hash of the name chooses
    /// a stored record as `like`, unknown names take the times that real ones do, even without
    /// [the hold](Self::with_hold_failures).
    pub fn verify_unknown(
        &self,
        password: &[u8],
        name: &[u8],
        secret: &[u8; 32],
        like: Option<&Record>,
        rng: &mut impl CryptoRng,
    ) -> Step<Verified> {
        let key_id = self.keys.active();
        let is_custom = |like: &Record| like.fields.inner.is(&formats::custom::CUSTOM);
        let like = like.filter(|like| self.custom.is_some() || !is_custom(like));
        let usual = Record::dummy(secret, name, key_id, self.costs.unwrap_or_default());
        let decoy =
            Record::dummy_like(secret, name, key_id, like.unwrap_or(&usual), self.min_layers);
        let met = self.kinds_of(like);
        self.start_with(password, rng, |job, password, mut rng| async move {
            let outcome = job.refuse(&password, &decoy, &mut rng).await;
            job.conclude(outcome, met, password.len()).await
        })
    }

    /// Whether a match would call for a replacement, as a plain hash and a record of format 1 or 2
    /// always do. It asks nothing, so it knows of no worn tag, and goes by the key that was last seen
    /// to be active, which each login brings up to date.
    ///
    /// # Errors
    /// [`Error::BadRecord`].
    pub fn needs_rehash(&self, stored: &str) -> Result<bool, Error> {
        Ok(match Stored::read(stored, self.format)? {
            Stored::Record(record) => !self.is_current(&record, self.keys.active()),
            Stored::Hash(_) => true,
        })
    }

    /// Turns plain hashes into records under the active key, with no evaluation.
    ///
    /// It ends in [`Error::BadRecord`] if no record can hold one of them, which
    /// [`ExistingHash::record_len`] tells in advance.
    pub fn wrap(&self, hashes: &[ExistingHash], rng: &mut impl CryptoRng) -> Step<Vec<Record>> {
        let drafts = hashes.iter().map(|hash| PadDraft::wrap(&self.as_made(hash), rng));
        let drafts: Result<Vec<_>, _> = drafts.collect();
        self.start(|job| async move {
            let records = job.finish(drafts?).await?;
            job.note(job.policy.kinds_of(&records)).await;
            Ok(records)
        })
    }

    /// Moves records to the active key without their passwords, with one [`Step::Update`] for each
    /// key that they are under. The old key is then of no use to anyone.
    ///
    /// Formats 1 and 2 only gain a layer, by one batch of evaluations. Their earlier keys alone then
    /// test no guess, but verification still needs those keys.
    ///
    /// It ends in [`Error::UnknownKey`] if a record names a key that the tenant does not have, and in
    /// [`Error::KeyPending`] while the server has a newer key that is not active yet.
    pub fn rewrap(&self, records: &[Record]) -> Step<Vec<Rewrapped>> {
        let records = records.to_vec();
        self.start(|job| async move { job.rewrap(&records).await })
    }

    /// Gives back the hash that each record holds, with one [`Step::Release`] for each key that they
    /// are under. Anyone who gets such a hash can guess its password offline.
    ///
    /// It ends in [`Error::UnknownKey`] if a record names a key that the tenant does not have.
    pub fn unwrap(&self, records: &[Record]) -> Step<Vec<Result<Unwrapped, NotUnwrapped>>> {
        let records = records.to_vec();
        self.start(|job| async move { job.unwrap(&records).await })
    }

    /// Takes news of the active key that came outside any job.
    #[cfg(feature = "password")]
    pub(super) fn note_active_key(&self, active_key: KeyId) {
        self.keys.note_active(active_key);
    }

    fn is_current(&self, record: &Record, active_key: KeyId) -> bool {
        is_padded_under(record, active_key)
            && record.is_current(active_key, self.costs_after(&record.fields.inner))
    }

    /// The inner hash of a new record, and so of a decoy.
    fn usual_hash(&self) -> InnerHash {
        argon2::native(
            &argon2::SHORT_NATIVE,
            self.costs.unwrap_or_default(),
            &[0; argon2::SALT_LEN],
        )
    }

    /// How these records differ from a new one.
    fn kinds_of<'a>(&self, records: impl IntoIterator<Item = &'a Record>) -> RecordKinds {
        let usual = self.usual_hash();
        let mut kinds = RecordKinds::default();
        for record in records {
            let inner = &record.fields.inner;
            if !inner.is(usual.scheme) || inner.cost_list() != usual.cost_list() {
                kinds.add_hash(inner);
            }
            kinds.add_layers(record.key_ids().len());
        }
        kinds
    }

    /// The costs of the record that replaces this hash.
    fn costs_after(&self, inner: &InnerHash) -> Costs {
        self.costs.or(argon2::costs_of(inner).map(Costs::at_least_default)).unwrap_or_default()
    }

    /// The hash, with what the application says of how it was made.
    fn as_made(&self, hash: &ExistingHash) -> ExistingHash {
        if self.cut_at_nul { hash.clone().cut_at_nul() } else { hash.clone() }
    }

    fn start<T, F>(&self, work: impl FnOnce(Job) -> F) -> Step<T>
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        Step::start(|port| work(Job { policy: self.clone(), port }))
    }

    /// Starts a job that owns a copy of the password and a generator, so that it borrows nothing.
    fn start_with<T, F>(
        &self,
        password: &[u8],
        rng: &mut impl CryptoRng,
        work: impl FnOnce(Job, Zeroizing<Vec<u8>>, ChaCha20Rng) -> F,
    ) -> Step<T>
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        if let Err(error) = check_length(password) {
            return Step::Done(Err(error.into()));
        }
        self.start(|job| work(job, Zeroizing::new(password.to_vec()), ChaCha20Rng::from_rng(rng)))
    }
}
