//! The jobs that take stored records to another key, or back to their hashes, without a password.

use std::collections::HashMap;

use oprf_core::pads::PadId;
use oprf_core::{KeyId, KeyRing, KeyState};

use super::job::{Job, misfit};
use super::outcome::{NotUnwrapped, Rewrapped};
use super::step::Query;
use crate::password::{Error, ErrorKind, LayerDraft, PadError, Record, ServiceError, Unwrapped};

/// A batch's records of format 3 under one key, which one call serves.
struct Group {
    key_id: KeyId,
    indices: Vec<usize>,
    pads: Vec<PadId>,
}

impl Job {
    pub(super) async fn rewrap(&self, records: &[Record]) -> Result<Vec<Rewrapped>, Error> {
        let ring = self.key_ring().await?;
        // The active key is then the one that the rotation is leaving, and may be the one that leaked.
        if ring.has_pending_key() {
            return Err(Error::KeyPending);
        }
        refuse_foreign(records, &ring)?;
        let mut outcomes = vec![Rewrapped::AlreadyThere; records.len()];
        // Updates go first, so that a missing grant wastes no tag's rate on layers.
        for group in groups(records).into_iter().filter(|group| group.key_id != ring.active()) {
            if ring.state(group.key_id) == Some(KeyState::Retired) {
                group.indices.iter().for_each(|&index| outcomes[index] = Rewrapped::KeyRetired);
                continue;
            }
            // The answer names its own key, since the server may have rotated after it gave the ring.
            let (new_key, updates) = self.port.update(group.key_id, group.pads).await?;
            for (index, update) in group.indices.into_iter().zip(&updates) {
                outcomes[index] = match records[index].updated(new_key, update) {
                    Ok(record) => Rewrapped::Moved(record),
                    Err(PadError::MayBeExposed) => Rewrapped::MayBeExposed,
                    Err(other) => return Err(misfit(other)),
                };
            }
        }
        self.add_layers(records, ring.active(), &mut outcomes).await?;
        let stored = outcomes.iter().zip(records).map(|(new, old)| new.record().unwrap_or(old));
        let kinds = self.policy.kinds_of(stored);
        self.note(kinds).await;
        Ok(outcomes)
    }

    pub(super) async fn unwrap(
        &self,
        records: &[Record],
    ) -> Result<Vec<Result<Unwrapped, NotUnwrapped>>, Error> {
        let ring = self.key_ring().await?;
        refuse_foreign(records, &ring)?;
        let mut outcomes: Vec<_> = records.iter().map(|_| Err(NotUnwrapped::OlderFormat)).collect();
        for group in groups(records) {
            if ring.state(group.key_id) == Some(KeyState::Retired) {
                for index in group.indices {
                    outcomes[index] = Err(NotUnwrapped::KeyRetired);
                }
                continue;
            }
            let pads = self.port.release(group.key_id, group.pads).await?;
            for (index, pad) in group.indices.into_iter().zip(&pads) {
                outcomes[index] = match records[index].unwrapped(pad) {
                    Ok(hash) => Ok(hash),
                    Err(PadError::MayBeExposed) => Err(NotUnwrapped::MayBeExposed),
                    Err(other) => return Err(misfit(other)),
                };
            }
        }
        Ok(outcomes)
    }

    /// Sets the outcome of each record of an older format that is not under `active` yet.
    async fn add_layers(
        &self,
        records: &[Record],
        active: KeyId,
        outcomes: &mut [Rewrapped],
    ) -> Result<(), Error> {
        let mut queries = Vec::new();
        // Copies of one record share a tag, so each distinct query goes once, to spare that tag's
        // rate.
        let mut places = HashMap::new();
        let mut plans = Vec::new();
        for (record, outcome) in records.iter().zip(outcomes) {
            if record.pad_id().is_some() || record.key_ids().contains(&active) {
                continue;
            }
            let Some(draft) = LayerDraft::new(record) else {
                *outcome = Rewrapped::Full;
                continue;
            };
            let place = *places.entry((draft.tag(), &record.fields.hash)).or_insert_with(|| {
                queries.push(Query::new(draft.tag(), draft.input()));
                queries.len() - 1
            });
            plans.push((draft, place, outcome));
        }
        let outputs = self.port.evaluate(active, queries).await?;
        for (draft, place, outcome) in plans {
            *outcome = Rewrapped::Layered(draft.finish(active, &outputs[place]));
        }
        Ok(())
    }
}

fn groups(records: &[Record]) -> Vec<Group> {
    let mut groups = Vec::<Group>::new();
    for (index, record) in records.iter().enumerate() {
        let Some(pad) = record.pad_id() else { continue };
        let key_id = record.key_id();
        match groups.iter_mut().find(|group| group.key_id == key_id) {
            Some(group) => {
                group.indices.push(index);
                group.pads.push(pad);
            }
            None => groups.push(Group { key_id, indices: vec![index], pads: vec![pad] }),
        }
    }
    groups
}

fn refuse_foreign(records: &[Record], ring: &KeyRing) -> Result<(), ServiceError> {
    for (index, record) in records.iter().enumerate() {
        if let Some(key) = record.key_ids().iter().find(|key| ring.state(**key).is_none()) {
            let message = format!(
                "unknown key: the record at index {index} is under the key {key}, which this \
                 tenant does not have; check the server and the tenant, or leave it out"
            );
            return Err(ServiceError::new(ErrorKind::UnknownKey, message));
        }
    }
    Ok(())
}
