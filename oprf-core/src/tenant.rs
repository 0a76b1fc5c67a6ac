//! Tenants, and the tags that keep them apart.

use std::fmt;
use std::str::FromStr;

use crate::InvalidValue;

const MAX_NAME_LEN: usize = 64;

/// The longest tag that the service takes: what is left of the PRF's limit beside any tenant.
pub const MAX_TAG_LEN: usize = u16::MAX as usize - 4 - MAX_NAME_LEN;

/// An application. No tenant can evaluate another's tags.
///
/// A name is 1 to 64 ASCII letters, digits, `.`, `_` or `-`. It enters every output, so it is kept
/// to characters that have one spelling. Case counts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Tenant(String);

impl Tenant {
    /// The tenant's name.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The PRF's tag for this tenant's `tag`: both, each behind its length as two big-endian bytes.
    ///
    /// # Errors
    ///
    /// If `tag` is longer than [`MAX_TAG_LEN`].
    pub fn prf_tag(&self, tag: &[u8]) -> Result<Vec<u8>, InvalidValue> {
        if tag.len() > MAX_TAG_LEN {
            return Err(InvalidValue("the tag is too long: the limit is 65,467 bytes"));
        }
        let length = |part: &[u8]| (part.len() as u16).to_be_bytes();
        let name = self.0.as_bytes();
        Ok([&length(name), name, &length(tag), tag].concat())
    }
}

impl TryFrom<String> for Tenant {
    type Error = InvalidValue;

    fn try_from(name: String) -> Result<Self, InvalidValue> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        if (1..=MAX_NAME_LEN).contains(&name.len()) && name.bytes().all(allowed) {
            Ok(Self(name))
        } else {
            Err(InvalidValue("a tenant's name is 1 to 64 ASCII letters, digits, '.', '_' or '-'"))
        }
    }
}

impl FromStr for Tenant {
    type Err = InvalidValue;

    fn from_str(name: &str) -> Result<Self, InvalidValue> {
        name.to_owned().try_into()
    }
}

impl fmt::Display for Tenant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn framing_is_pinned() {
        let tenant: Tenant = "ab".parse().unwrap();
        assert_eq!(tenant.prf_tag(b"c").unwrap(), b"\0\x02ab\0\x01c");
        assert_eq!(tenant.prf_tag(b"").unwrap(), b"\0\x02ab\0\0");
    }

    #[test]
    fn the_longest_tag_fits_beside_the_longest_name() {
        let tenant: Tenant = "n".repeat(64).parse().unwrap();
        assert_eq!(tenant.prf_tag(&vec![0; 65_467]).unwrap().len(), 65_535);
        assert!(tenant.prf_tag(&vec![0; 65_468]).is_err());
    }

    #[test]
    fn odd_names_are_refused() {
        for name in ["", "a b", "a:b", "caf\u{e9}", "a\n", "'; --", &"n".repeat(65)] {
            assert!(name.parse::<Tenant>().is_err(), "{name}");
        }
    }
}
