//! The stored form of a password: one line of ASCII.

#[cfg(test)]
mod tests;
mod v1;
mod v2;
mod v3;

use std::fmt;
use std::str::FromStr;

use oprf_core::KeyId;
use oprf_core::labels;
use oprf_core::pads::{Check, PadId};
use oprf_core::prf;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest, Sha256};

use super::existing::Spelling;
use super::form::SPRING_LABEL;
use super::formats::argon2;
use super::inner::{InnerHash, within};
use super::limits::MAX_RECORD_LEN;
use super::query::{layer_tag, stem_of};
use super::{Costs, ExistingHash, FormatError, RecordForm};

/// The width of Django's column, and of many others.
const USUAL_COLUMN: usize = 128;
const PREFIX: &str = "$dmoprf$";
pub(super) const NONCE_LEN: usize = 16;
/// The nonce's length in format 1. Dummy records keep it, so that their tags stay the same.
const LONG_NONCE_LEN: usize = 32;
/// Format 2 keeps this much of the PRF's output.
pub(super) const HASH_LEN: usize = 16;

/// What an application stores for a password. Write it with `to_string`, and read it with `parse`.
///
/// ```text
/// $dmoprf$v=3$k=KEY,PACKED
/// ```
///
/// `parse` also takes it in each [`RecordForm`], and takes formats 1 and 2.
///
/// Format 3 has one key, which can be [swapped](Self::updated). The older formats take more
/// [layers](super::LayerDraft) instead, each with a key and a tag of its own.
#[derive(Clone)]
pub struct Record {
    /// A record keeps the format that it came in.
    text: String,
    pub(super) fields: Fields,
}

/// What a record says about itself, less its salt, nonce and hash.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The key of each layer, innermost first.
    pub key_ids: Vec<KeyId>,
    /// The inner hash's name, such as `argon2id` or `pbkdf2-sha256`.
    pub inner_hash: &'static str,
    /// The inner hash's costs by name, such as `("rounds", 1000000)`.
    pub costs: Vec<(&'static str, u32)>,
    /// Whether other software made the inner hash.
    pub is_wrapped: bool,
}

#[derive(Clone)]
pub(super) struct Fields {
    /// Each layer's key, in the order of evaluation. There is at least one.
    keys: Vec<KeyId>,
    pub(super) inner: InnerHash,
    pub(super) nonce: Vec<u8>,
    /// The start of the PRF's output.
    pub(super) hash: Vec<u8>,
    /// Only in format 3.
    pub(super) masked: Option<Box<Masked>>,
}

/// A digest that a pad hides.
#[derive(Clone)]
pub(super) struct Masked {
    pub(super) spelling: Spelling,
    /// With the salt, the key of the mixing.
    pub(super) secret: Vec<u8>,
    /// The mixed digest XOR the pad.
    pub(super) digest: Vec<u8>,
}

impl Record {
    /// No record has more characters than this, all of them ASCII.
    pub const MAX_LEN: usize = MAX_RECORD_LEN;
    /// No record has more layers than this, counting its first.
    pub const MAX_LAYERS: usize = 8;

    /// A record for a user who does not exist. No password matches it.
    ///
    /// Its tag depends only on `name` and the application's `secret`, so that guesses at one name
    /// are throttled together, as guesses at a real record are.
    pub fn dummy(secret: &[u8; 32], name: &[u8], key_id: KeyId, costs: Costs) -> Self {
        let name: [u8; 32] = Sha256::digest(name).into();
        let nonce = prf::hash(labels::DUMMY_NONCE, &[secret.into(), (&name).into()]);
        // A match would take an output of the PRF that starts with 128 zero bits.
        let inner = argon2::native(&argon2::NATIVE, costs, &[0; argon2::SALT_LEN]);
        Self::new(key_id, inner, &nonce, &[0; 32])
    }

    /// A [`dummy`](Self::dummy) with the inner hash of `like`, and its layers or `layers`, whichever
    /// are more. The server cannot tell one format's logins from another's.
    pub fn dummy_like(
        secret: &[u8; 32],
        name: &[u8],
        key_id: KeyId,
        like: &Self,
        layers: usize,
    ) -> Self {
        let nonce = Self::dummy(secret, name, key_id, Costs::default()).fields.nonce;
        let mut decoy = Self::new(key_id, like.fields.inner.clone(), &nonce, &[0; 32]);
        for _ in 1..layers.clamp(like.key_ids().len(), Self::MAX_LAYERS) {
            decoy = decoy.with_layer(key_id, &[0; 32]);
        }
        decoy
    }

    /// The version of its format: 1, 2 or 3.
    pub fn format(&self) -> u32 {
        let version = self.text[PREFIX.len()..].chars().find_map(|it| it.to_digit(10));
        version.expect("a record starts with its version")
    }

    /// What names its pad to the server. Formats 1 and 2 have none.
    pub fn pad_id(&self) -> Option<PadId> {
        let Fields { inner, nonce, masked, .. } = &self.fields;
        let stem = stem_of(&masked.as_ref()?.secret, inner);
        Some(PadId { stem, nonce: nonce[..].try_into().expect("format 3 fixes its length") })
    }

    /// The server key that verifies this record. Of several, it is the innermost and oldest.
    pub fn key_id(&self) -> KeyId {
        self.fields.keys[0]
    }

    /// The key of each layer, innermost first. Verification needs them all.
    pub fn key_ids(&self) -> &[KeyId] {
        &self.fields.keys
    }

    /// The tag, by which the server throttles this record under [`key_id`](Self::key_id).
    pub fn tag(&self) -> [u8; 32] {
        self.tag_of_layer(0)
    }

    /// The tag of each layer, innermost first. Each has a rate of its own.
    pub fn tags(&self) -> impl Iterator<Item = [u8; 32]> {
        (0..self.key_ids().len()).map(|layer| self.tag_of_layer(layer))
    }

    /// Names this record through every rewrap, for a session that must end when the password changes.
    /// It tests no guess, and the server cannot compute it.
    pub fn identity(&self) -> [u8; 32] {
        let Fields { inner, nonce, masked, .. } = &self.fields;
        let secret = masked.as_ref().map_or(&[][..], |masked| &masked.secret);
        let mut hash = Sha256::new_with_prefix("dmoprf record identity");
        for part in [&inner.salt, secret, nonce] {
            hash.update((part.len() as u16).to_be_bytes());
            hash.update(part);
        }
        hash.finalize().into()
    }

    /// The text without its first `$`, as Django stores it.
    pub fn django_form(&self) -> &str {
        &self.text[1..]
    }

    /// A description that is safe to show, since it helps no guess.
    pub fn summary(&self) -> Summary {
        let inner = &self.fields.inner;
        let costs = inner.scheme.cost_names.iter().copied().zip(inner.cost_list().iter().copied());
        Summary {
            key_ids: self.key_ids().to_vec(),
            inner_hash: (inner.scheme.name)(inner),
            costs: costs.filter(|(name, _)| !name.is_empty()).collect(),
            is_wrapped: !inner.is(&argon2::NATIVE),
        }
    }

    /// The inner hash's costs, or `None` if it is not Argon2.
    pub fn costs(&self) -> Option<Costs> {
        argon2::costs_of(&self.fields.inner)
    }

    /// Whether a new record would have this key and these costs. A wrapped hash is never current,
    /// nor is a record with several layers. The format does not matter.
    pub fn is_current(&self, active_key: KeyId, costs: Costs) -> bool {
        self.key_ids() == [active_key]
            && self.fields.inner.is(&argon2::NATIVE)
            && self.costs() == Some(costs)
    }

    pub(super) fn new(key_id: KeyId, inner: InnerHash, nonce: &[u8], output: &[u8; 32]) -> Self {
        let nonce = nonce.to_vec();
        let hash = output[..HASH_LEN].to_vec();
        let fields = Fields { keys: vec![key_id], inner, nonce, hash, masked: None };
        Self { text: v2::write(&fields), fields }
    }

    /// A record of format 3.
    pub(super) fn padded(
        key_id: KeyId,
        inner: InnerHash,
        masked: Masked,
        nonce: &[u8],
        check: &Check,
    ) -> Self {
        let hash = check[..v3::check_len(&inner, masked.spelling)].to_vec();
        let fields =
            Fields { keys: vec![key_id], inner, nonce: nonce.to_vec(), hash, masked: None };
        Self {
            text: v3::write(&fields, &masked),
            fields: Fields { masked: Some(masked.into()), ..fields },
        }
    }

    pub(super) fn tag_of_layer(&self, layer: usize) -> [u8; 32] {
        self.pad_id().map_or_else(|| layer_tag(&self.fields.nonce, layer), |id| id.tag())
    }

    /// This record under one more key, which gave `output`. It may pass the limits.
    pub(super) fn with_layer(&self, key_id: KeyId, output: &[u8; 32]) -> Self {
        let mut fields = self.fields.clone();
        fields.keys.push(key_id);
        fields.hash = output[..HASH_LEN].to_vec();
        Self { text: v2::write(&fields), fields }
    }

    /// The length with one more layer, if the format and the limits allow one.
    pub(super) fn len_with_layer(&self) -> Option<usize> {
        if self.fields.masked.is_some() {
            return None;
        }
        let len = self.with_layer(self.key_id(), &[0; 32]).text.len();
        (self.key_ids().len() < Self::MAX_LAYERS && len <= Self::MAX_LEN).then_some(len)
    }
}

impl RecordForm {
    /// The record's text in this form.
    pub fn write(self, record: &Record) -> String {
        match self {
            Self::Plain => record.to_string(),
            Self::Django => record.django_form().to_owned(),
            Self::Spring => format!("{SPRING_LABEL}{record}"),
        }
    }

    /// How long a record in this form may grow by a layer: to `max_length`, if the column's width is
    /// known. Otherwise one that fits 128 characters must go on fitting them.
    pub fn width_for(self, record: &Record, max_length: Option<usize>) -> usize {
        let fits_usual = self.len(record.text.len()) <= USUAL_COLUMN;
        max_length.unwrap_or(if fits_usual { USUAL_COLUMN } else { usize::MAX })
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl FromStr for Record {
    type Err = FormatError;

    fn from_str(text: &str) -> Result<Self, FormatError> {
        let plain = text.strip_prefix(SPRING_LABEL).unwrap_or(text);
        let Some(rest) = plain.strip_prefix(PREFIX).or(text.strip_prefix(&PREFIX[1..])) else {
            let is_hash = text.parse::<ExistingHash>().is_ok();
            return Err(if is_hash { FormatError::NotWrapped } else { FormatError::NotARecord });
        };
        // The version comes first, since nothing else is known about a later format.
        let version = rest.strip_prefix("v=").and_then(|rest| rest.split_once('$')?.0.parse().ok());
        let read = match version {
            Some(1) => v1::read,
            Some(2) => v2::read,
            Some(3) => v3::read,
            Some(newer @ 4..) => return Err(FormatError::NewerVersion(newer)),
            _ => return Err(FormatError::Damaged { part: "version" }),
        };
        if PREFIX.len() + rest.len() > Self::MAX_LEN || rest.trim_end().len() != rest.len() {
            return Err(FormatError::Damaged { part: "end" });
        }
        let text = [PREFIX, rest].concat();
        let fields = read(&text)?;
        within("number of layers", fields.keys.len() as u64, 1..=Self::MAX_LAYERS)?;
        Ok(Self { text, fields })
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record")
            .field("key_ids", &self.key_ids())
            .field("inner", &self.fields.inner)
            .finish_non_exhaustive()
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
