//! What the server last said of its keys, so that a decoy can name one without asking.

use std::sync::{Mutex, MutexGuard, PoisonError};

use oprf_core::{KeyId, KeyRing, KeyState};

#[derive(Debug)]
pub(super) struct KnownKeys(Mutex<Seen>);

#[derive(Debug)]
struct Seen {
    active: KeyId,
    /// The keys that are not retired, newest first. It is empty until a ring is noted.
    live: Vec<KeyId>,
}

impl KnownKeys {
    pub(super) fn new(active: KeyId) -> Self {
        Self(Mutex::new(Seen { active, live: Vec::new() }))
    }

    pub(super) fn active(&self) -> KeyId {
        self.seen().active
    }

    /// The key that was active `age` rotations ago, or the oldest that is not retired.
    pub(super) fn recent(&self, age: usize) -> KeyId {
        let seen = self.seen();
        *seen.live.iter().skip(1).take(age).next_back().unwrap_or(&seen.active)
    }

    /// Whether a ring was noted since the last rotation.
    pub(super) fn has_ring(&self) -> bool {
        let seen = self.seen();
        seen.live.first() == Some(&seen.active)
    }

    pub(super) fn note_active(&self, active: KeyId) {
        self.seen().active = active;
    }

    pub(super) fn note_ring(&self, ring: &KeyRing) {
        let earlier = ring.iter().filter(|(_, state)| *state == KeyState::VerifyOnly);
        let mut live: Vec<_> = earlier.map(|(id, _)| id).chain([ring.active()]).collect();
        // A ring lists them oldest first.
        live.reverse();
        *self.seen() = Seen { active: ring.active(), live };
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
