//! Grants, which let one job move records to the active key, or give their hashes back.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use zeroize::Zeroizing;

use crate::{InvalidValue, KeyId, Tenant, labels};

const PREFIX: &str = "dmoprf-grant1:";
const CHECK_LEN: usize = 4;

/// What a [`Grant`] allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Right {
    /// Moving records to the active key.
    Rewrap,
    /// Getting their hashes back.
    Unwrap,
}

/// An operator's leave for any client of one tenant, until it expires or the server has another
/// active key or root secret. Its secret never travels, and the server stores nothing of it.
#[derive(Clone)]
pub struct Grant {
    tenant: Tenant,
    right: Right,
    pub(super) active_key: KeyId,
    /// Seconds since 1970.
    pub(super) expires_at: u64,
    pub(super) secret: Zeroizing<[u8; 32]>,
}

crate::redacted_debug!(Grant);

impl Right {
    /// `rewrap` or `unwrap`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Rewrap => "rewrap",
            Self::Unwrap => "unwrap",
        }
    }
}

impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Right {
    type Err = InvalidValue;

    fn from_str(name: &str) -> Result<Self, InvalidValue> {
        let named = |right: &Self| name.eq_ignore_ascii_case(right.as_str());
        let right = [Self::Rewrap, Self::Unwrap].into_iter().find(named);
        right.ok_or(InvalidValue("a grant is for rewrap or unwrap"))
    }
}

impl Grant {
    /// The longest that a grant lasts.
    pub const MAX_LIFETIME: Duration = Duration::from_secs(86_400);

    /// The grant on these terms, of the server with this root secret. `expires_at` is in seconds
    /// since 1970.
    pub fn derive(
        root: &[u8; 32],
        tenant: &Tenant,
        right: Right,
        active_key: KeyId,
        expires_at: u64,
    ) -> Self {
        let secret = Zeroizing::new(labels::GRANT.hash(&[
            root,
            tenant.as_str().as_bytes(),
            right.as_str().as_bytes(),
            active_key.as_bytes(),
            &expires_at.to_be_bytes(),
        ]));
        Self { tenant: tenant.clone(), right, active_key, expires_at, secret }
    }

    /// The tenant whose clients can use it.
    pub fn tenant(&self) -> &Tenant {
        &self.tenant
    }

    /// What it allows.
    pub fn right(&self) -> Right {
        self.right
    }

    /// The key that must still be active.
    pub fn active_key(&self) -> KeyId {
        self.active_key
    }

    /// Whether it has expired by this clock.
    pub fn is_expired(&self, now: SystemTime) -> bool {
        now.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|now| now.as_secs() >= self.expires_at)
    }

    /// The secret token to hand to a job, which [`FromStr`] reads.
    pub fn to_token(&self) -> Zeroizing<String> {
        let expires_at = self.expires_at.to_be_bytes();
        let parts = [&self.active_key.as_bytes()[..], &expires_at, &*self.secret, &self.check()];
        let digits = Zeroizing::new(hex::encode(Zeroizing::new(parts.concat())));
        [PREFIX, self.tenant.as_str(), ":", self.right.as_str(), ":", &digits].concat().into()
    }

    /// A checksum, by which a mistyped token is told apart from a refused one.
    fn check(&self) -> [u8; CHECK_LEN] {
        let hash = labels::GRANT_CHECK.hash(&[
            self.tenant.as_str().as_bytes(),
            self.right.as_str().as_bytes(),
            self.active_key.as_bytes(),
            &self.expires_at.to_be_bytes(),
            &*self.secret,
        ]);
        std::array::from_fn(|i| hash[i])
    }

    fn read(token: &str) -> Option<Self> {
        let (tenant, rest) = token.strip_prefix(PREFIX)?.split_once(':')?;
        let (right, digits) = rest.split_once(':')?;
        let mut bytes = Zeroizing::new([0; 8 + 8 + 32 + CHECK_LEN]);
        hex::decode_to_slice(digits, &mut *bytes).ok()?;
        let (active_key, rest) = bytes.split_first_chunk::<8>()?;
        let (expires_at, rest) = rest.split_first_chunk()?;
        let (secret, check) = rest.split_first_chunk()?;
        let grant = Self {
            tenant: tenant.parse().ok()?,
            right: right.parse().ok()?,
            active_key: (*active_key).into(),
            expires_at: u64::from_be_bytes(*expires_at),
            secret: Zeroizing::new(*secret),
        };
        (grant.check() == check).then_some(grant)
    }
}

impl FromStr for Grant {
    type Err = InvalidValue;

    fn from_str(token: &str) -> Result<Self, InvalidValue> {
        Self::read(token.trim_start_matches('\u{feff}').trim()).ok_or(InvalidValue(
            "this is no grant, or it is cut short or mistyped: copy its whole line",
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grant() -> Grant {
        Grant::derive(&[1; 32], &"shop".parse().unwrap(), Right::Rewrap, [2; 8].into(), 1000)
    }

    #[test]
    fn a_token_reads_back_as_files_hold_it_and_its_debug_form_hides_it() {
        let token = grant().to_token();
        let read: Grant = format!("\u{feff}{}\r\n", *token).parse().unwrap();
        assert_eq!(read.to_token(), token);
        assert_eq!(format!("{read:?}"), "Grant([redacted])");
    }

    #[test]
    fn a_cut_or_altered_token_is_refused() {
        let token = grant().to_token();
        for place in 0..token.len() {
            assert!(token[..place].parse::<Grant>().is_err());
            let other = if &token[place..=place] == "0" { "1" } else { "0" };
            let altered = [&token[..place], other, &token[place + 1..]].concat();
            assert!(altered.parse::<Grant>().is_err(), "{place}");
        }
        assert!(token.replace("rewrap", "unwrap").parse::<Grant>().is_err());
    }
}
