//! A server's PRF keys, as one tenant sees them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::KeyId;

/// What a PRF key is still used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum KeyState {
    /// Not evaluated until a backup holds it. Only the operator sees such a key.
    Pending,
    /// New records take this key. A ring has exactly one.
    Active,
    /// Still evaluated, for records made earlier. The server cannot see a request's purpose, so
    /// this is advice to clients.
    VerifyOnly,
    /// No longer evaluated.
    Retired,
}

impl fmt::Display for KeyState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pending => "pending",
            Self::Active => "active",
            Self::VerifyOnly => "verify-only",
            Self::Retired => "retired",
        })
    }
}

/// The ids and states of a server's PRF keys.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyRing {
    active: KeyId,
    verify_only: Vec<KeyId>,
    retired: Vec<KeyId>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pending: bool,
}

impl KeyRing {
    /// A ring of these keys.
    pub fn new(active: KeyId, verify_only: Vec<KeyId>, retired: Vec<KeyId>) -> Self {
        Self { active, verify_only, retired, pending: false }
    }

    /// Says whether the server also has a [pending](KeyState::Pending) key.
    #[must_use]
    pub fn with_pending_key(self, pending: bool) -> Self {
        Self { pending, ..self }
    }

    /// Whether a rotation is under way, so that the active key is about to change.
    pub fn has_pending_key(&self) -> bool {
        self.pending
    }

    /// The key that new records take.
    pub fn active(&self) -> KeyId {
        self.active
    }

    /// The state of a key, if the ring has it.
    pub fn state(&self, id: KeyId) -> Option<KeyState> {
        self.iter().find(|(other, _)| *other == id).map(|(_, state)| state)
    }

    /// Every key, the active one first.
    pub fn iter(&self) -> impl Iterator<Item = (KeyId, KeyState)> {
        std::iter::once((self.active, KeyState::Active))
            .chain(self.verify_only.iter().map(|&id| (id, KeyState::VerifyOnly)))
            .chain(self.retired.iter().map(|&id| (id, KeyState::Retired)))
    }
}
