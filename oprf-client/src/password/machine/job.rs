//! Making records and checking passwords, each in the order of its questions.

use chacha20::ChaCha20Rng;
use oprf_core::pads::Receipt;
use oprf_core::rand_core::{Rng, SeedableRng};
use oprf_core::{KeyId, KeyRing, labels};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use super::Policy;
use super::kinds::RecordKinds;
use super::outcome::Verified;
use super::step::{Login, Port, Query, Refund};
use crate::password::inner::{Coverage, InnerHash};
use crate::password::{
    Costs, Error, ErrorKind, ExistingHash, LayeredAttempt, Match, PadDraft, PadError, Record,
    ServiceError, custom, formats,
};

pub(super) struct Job {
    pub(super) policy: Policy,
    pub(super) port: Port,
}

/// Whose record is checked. A decoy, for an unknown user, is evaluated under the newest keys, since
/// it matches under none.
#[derive(Clone, Copy)]
enum Subject {
    Real,
    Decoy,
}

impl Job {
    pub(super) async fn key_ring(&self) -> Result<KeyRing, Error> {
        let ring = self.port.keys().await?;
        self.policy.keys.note_active(ring.active());
        Ok(ring)
    }

    pub(super) async fn hash(
        &self,
        costs: Costs,
        password: &[u8],
        rng: &mut ChaCha20Rng,
    ) -> Result<Record, Error> {
        let mut rng = ChaCha20Rng::from_rng(rng);
        let draft = self.port.hash(password, move |typed| PadDraft::new(typed, costs, &mut rng));
        self.finish_one(draft.await?).await
    }

    /// The records take the key that the answer names, whichever was active when the job began.
    pub(super) async fn finish(&self, drafts: Vec<PadDraft>) -> Result<Vec<Record>, Error> {
        if drafts.is_empty() {
            return Ok(Vec::new());
        }
        let (key_id, issued) = self.port.issue(drafts.iter().map(PadDraft::stem).collect()).await?;
        self.policy.keys.note_active(key_id);
        let finish = |(draft, issued): (PadDraft, _)| draft.finish(key_id, issued).map_err(misfit);
        drafts.into_iter().zip(&issued).map(finish).collect()
    }

    pub(super) async fn verify_record(
        &self,
        password: &[u8],
        record: &Record,
        rng: &mut ChaCha20Rng,
    ) -> Result<Verified, Error> {
        let (matched, login) = self.check(password, record, Subject::Real, rng).await?;
        let charge = matched.pad_id().zip(login.receipt_for);
        if let Some((pad, request_id)) = charge {
            let receipt = Receipt::new(matched.output(), &request_id);
            self.port.receipt(Refund { key_id: record.key_id(), pad, request_id, receipt }).await;
        }
        let is_cut = !matched.may_replace();
        let mut replacement = None;
        if is_cut {
            if login.is_worn || !is_padded_under(record, login.active) {
                replacement = self.wrap_afresh(matched.wrapped_hash(), rng).await;
            }
        } else if login.is_worn || !self.policy.is_current(record, login.active) {
            let costs = self.policy.costs_after(&record.fields.inner);
            replacement = Some(self.hash(costs, password, rng).await);
        }
        Ok(Verified { replacement, is_cut, sent_receipt: charge.is_some() })
    }

    pub(super) async fn verify_hash(
        &self,
        password: &[u8],
        hash: &ExistingHash,
        rng: &mut ChaCha20Rng,
    ) -> Result<Verified, Error> {
        let (digest, coverage) = self.digest(&hash.inner, password).await?;
        self.learn_keys().await?;
        self.idle(hash.tag()).await?;
        self.pad(&hash.tag(), 1, rng).await?;
        if !bool::from(digest.ct_eq(&hash.digest)) {
            return Err(Error::WrongPassword);
        }
        let is_cut = coverage != Coverage::Whole;
        let replacement = if is_cut {
            self.wrap_afresh(formats::rebuilt(&hash.inner, &hash.digest, hash.spelling), rng).await
        } else {
            Some(self.hash(self.policy.costs_after(&hash.inner), password, rng).await)
        };
        Ok(Verified { replacement, is_cut, sent_receipt: false })
    }

    pub(super) async fn refuse(
        &self,
        password: &[u8],
        decoy: &Record,
        rng: &mut ChaCha20Rng,
    ) -> Result<Verified, Error> {
        self.check(password, decoy, Subject::Decoy, rng).await?;
        Err(Error::WrongPassword)
    }

    /// Ends a check of a record of the kind `met`. Every failure is held, since a throttle or an
    /// outage comes after the inner hash too.
    pub(super) async fn conclude(
        &self,
        outcome: Result<Verified, Error>,
        met: RecordKinds,
        password_len: usize,
    ) -> Result<Verified, Error> {
        let Policy { hold_failures, min_layers, pace, custom, .. } = &self.policy;
        if outcome.is_err() && *hold_failures {
            let decoy = (&self.policy.usual_hash(), *min_layers);
            pace.hold(&self.port, met, decoy, custom.is_some(), password_len).await;
        } else {
            self.note(met).await;
        }
        outcome
    }

    pub(super) async fn note(&self, kinds: RecordKinds) {
        self.policy.pace.note(&self.port, kinds).await;
    }

    /// What was typed may not be the password, so the record keeps the hash's own digest. A hash
    /// that no record can hold stays as it is.
    async fn wrap_afresh(
        &self,
        hash: Option<ExistingHash>,
        rng: &mut ChaCha20Rng,
    ) -> Option<Result<Record, Error>> {
        let draft = PadDraft::wrap(&hash?, rng).ok()?;
        Some(self.finish_one(draft).await)
    }

    async fn finish_one(&self, draft: PadDraft) -> Result<Record, Error> {
        Ok(self.finish(vec![draft]).await?.remove(0))
    }

    async fn digest(
        &self,
        inner: &InnerHash,
        password: &[u8],
    ) -> Result<(Zeroizing<Vec<u8>>, Coverage), Error> {
        let function = self.policy.custom.clone().filter(|_| inner.is(&formats::custom::CUSTOM));
        let spent = function.as_ref().map(|function| function.spent);
        let inner = inner.clone();
        let work = move |typed: &[u8]| custom::digest(function.as_ref(), &inner, typed);
        let digest = self.port.hash(password, work).await?;
        if let Some(spent) = spent {
            self.port.count_as_hashing(spent);
            self.policy.pace.note_custom(self.port.laps().hashing);
        }
        Ok(digest)
    }

    /// Gives a match with the answer for the record's last layer.
    async fn check(
        &self,
        password: &[u8],
        record: &Record,
        subject: Subject,
        rng: &mut ChaCha20Rng,
    ) -> Result<(Match, Login), Error> {
        let digest = self.digest(&record.fields.inner, password).await?;
        let mut attempt = LayeredAttempt::of_digest(digest, record);
        self.learn_keys().await?;
        let layers = record.key_ids().len();
        let mut last_login = None;
        let mut age = layers;
        while let Some((key_id, tag, input)) = attempt.query() {
            age -= 1;
            let query = Query::new(tag, input);
            let login = match subject {
                Subject::Real => self.login(key_id, query).await?,
                Subject::Decoy => self.login_under_recent(age, query).await?,
            };
            attempt.answer(&login.output);
            last_login = Some(login);
        }
        self.pad(&record.fields.nonce, layers, rng).await?;
        Ok((attempt.into_match()?, last_login.expect("a record has a layer")))
    }

    /// Only a decoy needs the list of earlier keys. Every login fetches it alike, so that the
    /// request does not show who is unknown.
    async fn learn_keys(&self) -> Result<(), Error> {
        if self.policy.min_layers > 1 && !self.policy.keys.has_ring() {
            self.policy.keys.note_ring(&self.port.keys().await?);
        }
        Ok(())
    }

    /// Adds evaluations to a check of `layers` layers, until it has taken `min_layers`.
    async fn pad(&self, seed: &[u8], layers: usize, rng: &mut ChaCha20Rng) -> Result<(), Error> {
        for layer in layers..self.policy.min_layers {
            // Padding has a fixed tag of its own. Under the next layer's tag, guesses could use up
            // the rate that `rewrap` needs, and each random tag would cost the server a row.
            match self.idle(labels::PADDING_TAG.hash(&[seed, &[layer as u8]])).await {
                // Unlocking a record does not reset its padding tags, so a throttled one must not
                // keep the user out. If the client's own rate is the cause, the random tag fails
                // too.
                Err(Error::Throttled(_)) => {
                    let mut tag = [0; 32];
                    rng.fill_bytes(&mut tag);
                    self.idle(tag).await?
                }
                outcome => outcome?,
            };
        }
        Ok(())
    }

    /// An evaluation that only takes time and counts against a tag's rate, so its input is empty.
    async fn idle(&self, tag: [u8; 32]) -> Result<Login, Error> {
        self.login_under_recent(0, Query::new(tag, &[])).await
    }

    async fn login(&self, key_id: KeyId, query: Query) -> Result<Login, Error> {
        let login = self.port.login(key_id, query).await?;
        self.policy.keys.note_active(login.active);
        Ok(login)
    }

    /// For a query that any live key will serve. It takes the one that was active `age` rotations
    /// ago.
    async fn login_under_recent(&self, age: usize, query: Query) -> Result<Login, Error> {
        let keys = &self.policy.keys;
        match self.login(keys.recent(age), query.clone()).await {
            // The key was retired after we last heard of it. The server refuses such a request
            // before it counts it against any rate, so to ask again under a live key still costs
            // the user one guess, and not two.
            Err(Error::UnknownKey(_)) => {
                keys.note_ring(&self.port.keys().await?);
                self.login(keys.recent(age), query).await
            }
            outcome => outcome,
        }
    }
}

/// Whether the record has format 3 and this key.
pub(super) fn is_padded_under(record: &Record, key_id: KeyId) -> bool {
    record.format() == 3 && record.key_id() == key_id
}

/// The transport's answer does not fit what was asked.
pub(super) fn misfit(error: PadError) -> Error {
    ServiceError::new(ErrorKind::InvalidInput, error.to_string()).into()
}
