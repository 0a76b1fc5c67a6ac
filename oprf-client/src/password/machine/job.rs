//! The work of each job, in the order of its questions.

use std::collections::HashMap;

use chacha20::ChaCha20Rng;
use oprf_core::rand_core::{Rng, SeedableRng};
use oprf_core::{KeyId, KeyRing, labels};
use subtle::ConstantTimeEq;

use super::Policy;
use super::kinds::RecordKinds;
use super::outcome::{Rewrapped, Verified};
use super::step::{Login, Port, Query};
use crate::password::inner::Coverage;
use crate::password::{
    Costs, Draft, Error, ErrorKind, ExistingHash, LayerDraft, LayeredAttempt, Record, ServiceError,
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

/// A record's password was right.
struct Match {
    active: KeyId,
    may_replace: bool,
}

impl Job {
    pub(super) async fn key_ring(&self) -> Result<KeyRing, Error> {
        let ring = self.port.keys().await?;
        self.policy.keys.note_active(ring.active());
        Ok(ring)
    }

    pub(super) async fn hash(
        &self,
        key_id: KeyId,
        costs: Costs,
        password: &[u8],
        rng: &mut ChaCha20Rng,
    ) -> Result<Record, Error> {
        let mut rng = ChaCha20Rng::from_rng(rng);
        let draft = self.port.hash(password, move |typed| Draft::new(typed, costs, &mut rng));
        self.finish_one(key_id, draft.await?).await
    }

    pub(super) async fn finish(
        &self,
        key_id: KeyId,
        drafts: Vec<Draft>,
    ) -> Result<Vec<Record>, Error> {
        let queries = drafts.iter().map(|draft| Query::new(draft.tag(), draft.input())).collect();
        let outputs = self.port.evaluate(key_id, queries).await?;
        Ok(drafts.into_iter().zip(&outputs).map(|(draft, out)| draft.finish(key_id, out)).collect())
    }

    pub(super) async fn verify_record(
        &self,
        password: &[u8],
        record: &Record,
        rng: &mut ChaCha20Rng,
    ) -> Result<Verified, Error> {
        let Match { active, may_replace } =
            self.check(password, record, Subject::Real, rng).await?;
        let mut replacement = None;
        if may_replace && !self.policy.is_current(record, active) {
            let costs = self.policy.costs_after(&record.fields.inner);
            replacement = Some(self.hash(active, costs, password, rng).await);
        }
        Ok(Verified { replacement, is_cut: !may_replace })
    }

    pub(super) async fn verify_hash(
        &self,
        password: &[u8],
        hash: &ExistingHash,
        rng: &mut ChaCha20Rng,
    ) -> Result<Verified, Error> {
        let inner = hash.inner.clone();
        let (digest, coverage) = self.port.hash(password, move |typed| inner.digest(typed)).await?;
        self.learn_keys().await?;
        let active = self.idle(hash.tag()).await?.active;
        self.pad(&hash.tag(), 1, rng).await?;
        if !bool::from(digest.ct_eq(&hash.digest)) {
            return Err(Error::WrongPassword);
        }
        let record = match coverage {
            Coverage::Whole => {
                self.hash(active, self.policy.costs_after(&hash.inner), password, rng).await
            }
            // What was typed may not be the password, so the record keeps the hash's own digest.
            Coverage::Cut | Coverage::TooLong => {
                self.finish_one(active, Draft::wrap(hash, rng)).await
            }
        };
        Ok(Verified { replacement: Some(record), is_cut: coverage != Coverage::Whole })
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
        let Policy { hold_failures, min_layers, pace, .. } = &self.policy;
        if outcome.is_err() && *hold_failures {
            let decoy = (&self.policy.usual_hash(), *min_layers);
            pace.hold(&self.port, met, decoy, password_len).await;
        } else {
            self.note(met).await;
        }
        outcome
    }

    pub(super) async fn note(&self, kinds: RecordKinds) {
        self.policy.pace.note(&self.port, kinds).await;
    }

    pub(super) async fn rewrap(&self, records: &[Record]) -> Result<Vec<Rewrapped>, Error> {
        let ring = self.key_ring().await?;
        // The active key is then the one that the rotation is leaving, and may be the one that leaked.
        if ring.has_pending_key() {
            return Err(Error::KeyPending);
        }
        let active = ring.active();
        let mut queries = Vec::new();
        // Copies of one record share a tag, so each distinct query goes once, to spare that tag's
        // rate.
        let mut places = HashMap::new();
        let mut plans = Vec::new();
        for (index, record) in records.iter().enumerate() {
            if let Some(key) = record.key_ids().iter().find(|key| ring.state(**key).is_none()) {
                let message = format!(
                    "unknown key: the record at index {index} is under the key {key}, which this \
                     tenant does not have; check the server and the tenant, or leave it out"
                );
                return Err(ServiceError::new(ErrorKind::UnknownKey, message).into());
            }
            let draft = match record.key_ids().contains(&active) {
                true => Err(Rewrapped::AlreadyThere),
                false => LayerDraft::new(record).ok_or(Rewrapped::Full),
            };
            plans.push(draft.map(|draft| {
                let place =
                    *places.entry((draft.tag(), &record.fields.hash)).or_insert_with(|| {
                        queries.push(Query::new(draft.tag(), draft.input()));
                        queries.len() - 1
                    });
                (draft, place)
            }));
        }
        let outputs = self.port.evaluate(active, queries).await?;
        let finished = plans.into_iter().map(|plan| match plan {
            Ok((draft, place)) => Rewrapped::Layered(draft.finish(active, &outputs[place])),
            Err(unchanged) => unchanged,
        });
        let finished: Vec<_> = finished.collect();
        let stored = finished.iter().zip(records).map(|(outcome, old)| match outcome {
            Rewrapped::Layered(new) => new,
            _ => old,
        });
        let kinds = self.policy.kinds_of(stored);
        self.note(kinds).await;
        Ok(finished)
    }

    async fn finish_one(&self, key_id: KeyId, draft: Draft) -> Result<Record, Error> {
        Ok(self.finish(key_id, vec![draft]).await?.remove(0))
    }

    async fn check(
        &self,
        password: &[u8],
        record: &Record,
        subject: Subject,
        rng: &mut ChaCha20Rng,
    ) -> Result<Match, Error> {
        let copy = record.clone();
        let attempt = self.port.hash(password, move |typed| LayeredAttempt::new(typed, &copy));
        let mut attempt = attempt.await?;
        self.learn_keys().await?;
        let layers = record.key_ids().len();
        let mut active = record.key_id();
        let mut age = layers;
        while let Some((key_id, tag, input)) = attempt.query() {
            age -= 1;
            let query = Query::new(tag, input);
            let login = match subject {
                Subject::Real => self.login(key_id, query).await?,
                Subject::Decoy => self.login_under_recent(age, query).await?,
            };
            attempt.answer(&login.output);
            active = login.active;
        }
        self.pad(&record.fields.nonce, layers, rng).await?;
        let may_replace = attempt.may_replace();
        attempt.finish().map(|()| Match { active, may_replace })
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
                let ring = self.port.keys().await?;
                keys.note_ring(&ring);
                let output = self.port.evaluate(keys.recent(age), vec![query]).await?.remove(0);
                Ok(Login { output, active: ring.active() })
            }
            outcome => outcome,
        }
    }
}
