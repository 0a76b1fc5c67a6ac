//! The kinds of record that a table is known to hold.

use std::collections::BTreeMap;
use std::fmt;

use super::sample::work;
use crate::password::inner::InnerHash;
use crate::password::{Record, formats, packed};

const LAYERS: &str = "layers";

/// The costliest inner hash of each name, and the most layers, among some records. It holds no
/// secret. Keep it as text, with `to_string` and [`from_text`](Self::from_text).
#[derive(Clone, Debug, Default)]
pub struct RecordKinds {
    hashes: BTreeMap<&'static str, InnerHash>,
    layers: usize,
}

impl RecordKinds {
    /// Reads what `to_string` wrote. It skips a line that it cannot read.
    pub fn from_text(text: &str) -> Self {
        let mut kinds = Self::default();
        for (name, value) in text.lines().filter_map(|line| line.split_once(' ')) {
            if name == LAYERS {
                let layers = value.parse().ok().filter(|layers| *layers <= Record::MAX_LAYERS);
                kinds.add_layers(layers.unwrap_or(1));
            } else if let Ok(inner) = packed::read(value, formats::schemes()) {
                kinds.add_hash(&inner);
            }
        }
        kinds
    }

    /// Adds the kinds of `other`, and says whether that changed anything.
    pub fn merge(&mut self, other: &Self) -> bool {
        let mut is_changed = self.add_layers(other.layers);
        for inner in other.hashes() {
            is_changed |= self.add_hash(inner);
        }
        is_changed
    }

    pub(super) fn hashes(&self) -> impl Iterator<Item = &InnerHash> {
        self.hashes.values()
    }

    pub(super) fn layers(&self) -> usize {
        self.layers.max(1)
    }

    pub(super) fn add_layers(&mut self, layers: usize) -> bool {
        let is_more = layers > self.layers();
        self.layers = self.layers.max(layers);
        is_more
    }

    pub(super) fn add_hash(&mut self, inner: &InnerHash) -> bool {
        // It has no costs, and only a process that has its function can time it.
        if inner.is(&formats::custom::CUSTOM) {
            return false;
        }
        let name = (inner.scheme.name)(inner);
        let rank = |inner: &InnerHash| (work(inner), inner.digest_len);
        let is_costlier = self.hashes.get(name).is_none_or(|known| rank(inner) > rank(known));
        if is_costlier {
            // A salt is one of a record's secrets, and only its length bears on the time.
            let mut kind = inner.clone().with_cut_at_nul(false);
            kind.salt.fill(b'.');
            self.hashes.insert(name, kind);
        }
        is_costlier
    }
}

impl fmt::Display for RecordKinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{LAYERS} {}", self.layers())?;
        for (name, inner) in &self.hashes {
            let mut text = String::new();
            packed::write(inner, &mut text);
            writeln!(f, "{name} {text}")?;
        }
        Ok(())
    }
}
