//! The stored form of a password: one PHC string.

use std::fmt;
use std::str::FromStr;

use base64ct::{Base64Unpadded, Encoding};
use oprf_core::internal::prf;
use oprf_core::service::KeyId;
use phc::PasswordHash;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest, Sha256};

use super::inner::{InnerHash, SALT_LEN};
use super::steps::{Nonce, tag_of};
use super::{Costs, ExistingHash, FormatError};

const PREFIX: &str = "$dmoprf$";
const VERSION: u32 = 1;

/// What an application stores for a password. Write it with `to_string`, and read it with `parse`.
///
/// ```text
/// $dmoprf$v=1$k=KEY,h=argon2id,hv=19,m=19456,t=2,p=1,l=32,n=nfc,r=NONCE$SALT$HASH
/// ```
#[derive(Clone)]
pub struct Record {
    pub(super) key_id: KeyId,
    pub(super) inner: InnerHash,
    pub(super) nonce: Nonce,
    pub(super) hash: [u8; 32],
}

impl Record {
    /// No record has more characters than this, all of them ASCII.
    pub const MAX_LEN: usize = 255;

    /// A record for a user who does not exist. No password matches it.
    ///
    /// Its tag depends only on `name` and the application's `secret`, so that guesses at one name
    /// are throttled together, as guesses at a real record are.
    pub fn dummy(secret: &[u8; 32], name: &[u8], key_id: KeyId, costs: Costs) -> Self {
        let name: [u8; 32] = Sha256::digest(name).into();
        let nonce = prf::hash("dummy nonce", &[secret.into(), (&name).into()]);
        // A match would take a preimage of zero under SHA-256.
        Self { key_id, inner: InnerHash::new(costs, &[0; SALT_LEN]), nonce, hash: [0; 32] }
    }

    /// The server key that verifies this record.
    pub fn key_id(&self) -> KeyId {
        self.key_id
    }

    /// The tag, by which the server throttles this record.
    pub fn tag(&self) -> [u8; 32] {
        tag_of(&self.nonce)
    }

    /// The inner hash's costs, or `None` if it is bcrypt.
    pub fn costs(&self) -> Option<Costs> {
        self.inner.argon2_costs()
    }

    /// Whether a new record would have this key and these costs. A wrapped hash is never current.
    pub fn is_current(&self, active_key: KeyId, costs: Costs) -> bool {
        self.key_id == active_key && self.inner.native_costs() == Some(costs)
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{PREFIX}v={VERSION}$k={},{},r={}${}${}",
            self.key_id,
            self.inner.params(),
            Base64Unpadded::encode_string(&self.nonce),
            self.inner.salt(),
            Base64Unpadded::encode_string(&self.hash),
        )
    }
}

impl FromStr for Record {
    type Err = FormatError;

    fn from_str(text: &str) -> Result<Self, FormatError> {
        check_version(text)?;
        if text.len() > Self::MAX_LEN || text.trim_end().len() != text.len() {
            return Err(FormatError::Damaged { part: "end" });
        }
        let Ok(PasswordHash { params, salt: Some(salt), hash: Some(hash), .. }) =
            PasswordHash::new(text)
        else {
            return Err(FormatError::Damaged { part: "PHC string" });
        };
        let key_id = params.get_str("k").and_then(|id| id.parse().ok());
        let mut nonce = Nonce::default();
        let decoded = params.get("r").and_then(|r| Some(r.b64_decode(&mut nonce).ok()?.len()));
        if decoded != Some(nonce.len()) {
            return Err(FormatError::Damaged { part: "nonce" });
        }
        let record = Self {
            key_id: key_id.ok_or(FormatError::Damaged { part: "key id" })?,
            inner: InnerHash::from_params(&params, salt)?,
            nonce,
            hash: hash.as_bytes().try_into().map_err(|_| FormatError::Damaged { part: "hash" })?,
        };
        // One spelling for each record, which also rules out unknown and repeated parameters.
        if record.to_string() != text {
            return Err(FormatError::Damaged { part: "list of parameters" });
        }
        Ok(record)
    }
}

/// Comes first, since nothing else is known about a later format.
fn check_version(text: &str) -> Result<(), FormatError> {
    let Some(rest) = text.strip_prefix(PREFIX) else {
        let plain = text.parse::<ExistingHash>().is_ok();
        return Err(if plain { FormatError::NotWrapped } else { FormatError::NotARecord });
    };
    let version = rest.strip_prefix("v=").and_then(|rest| rest.split_once('$')?.0.parse().ok());
    match version {
        Some(VERSION) => Ok(()),
        Some(newer) if newer > VERSION => Err(FormatError::NewerVersion(newer)),
        _ => Err(FormatError::Damaged { part: "version" }),
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record")
            .field("key_id", &self.key_id)
            .field("inner", &self.inner.params())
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
