//! A server's PRF keys, as one tenant sees them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::KeyId;

/// What a PRF key is still used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum KeyState {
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
}

impl KeyRing {
    /// A ring of these keys.
    pub fn new(active: KeyId, verify_only: Vec<KeyId>, retired: Vec<KeyId>) -> Self {
        Self { active, verify_only, retired }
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
