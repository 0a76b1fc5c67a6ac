//! The names of keys, servers and clients.

use std::fmt;
use std::str::FromStr;

use crate::labels;
use crate::{InvalidValue, Tenant};

macro_rules! hex_id {
    ($(#[$doc:meta])* $name:ident, $len:literal, $expected:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(into = "String", try_from = "String")]
        pub struct $name([u8; $len]);

        impl $name {
            /// The bytes that the hex digits stand for.
            pub fn as_bytes(&self) -> &[u8; $len] {
                &self.0
            }
        }

        impl From<[u8; $len]> for $name {
            fn from(bytes: [u8; $len]) -> Self {
                Self(bytes)
            }
        }

        impl FromStr for $name {
            type Err = InvalidValue;

            fn from_str(text: &str) -> Result<Self, InvalidValue> {
                let mut bytes = [0; $len];
                hex::decode_to_slice(text, &mut bytes).map_err(|_| InvalidValue($expected))?;
                Ok(Self(bytes))
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidValue;

            fn try_from(text: String) -> Result<Self, InvalidValue> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.to_string()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&hex::encode(self.0))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({self})", stringify!($name))
            }
        }
    };
}

hex_id!(
    /// Names one PRF key as one tenant sees it, so that the wrong key and the wrong tenant both
    /// show as an unknown key. Written as 16 hex digits.
    KeyId, 8, "a key id is 16 hex digits"
);

hex_id!(
    /// Holds a server to one PRF key under one tag. Written as 64 hex digits.
    PublicKey, 32, "a public key is 64 hex digits"
);

#[cfg(feature = "service")]
hex_id!(
    /// The Ed25519 public key with which a server, and each of its replicas, signs responses.
    ServerIdentity, 32, "a server identity is 64 hex digits"
);

#[cfg(feature = "service")]
hex_id!(
    /// The Ed25519 public key with which a client signs requests.
    ClientId, 32, "a client id is 64 hex digits"
);

impl KeyId {
    /// The id under which `tenant` knows the PRF key `seed`.
    pub fn derive(seed: &[u8; 32], tenant: &Tenant) -> Self {
        let hash = labels::KEY_ID.hash(&[seed, tenant.as_str().as_bytes()]);
        Self(std::array::from_fn(|i| hash[i]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stored records carry key ids. The value comes from Python's hashlib.
    #[test]
    fn key_id_is_pinned() {
        let seed = std::array::from_fn(|i| i as u8);
        let id = KeyId::derive(&seed, &"shop".parse().unwrap());
        assert_eq!(id.to_string(), "3a4ac1eaa7bcabb1");
        assert_ne!(id, KeyId::derive(&seed, &"blog".parse().unwrap()));
    }

    #[test]
    fn only_the_exact_length_parses() {
        assert_eq!("00000000000000FF".parse::<KeyId>().unwrap().as_bytes()[7], 255);
        for text in ["", "00000000000000f", "00000000000000fff", "00000000000000fg"] {
            assert!(text.parse::<KeyId>().is_err(), "{text}");
        }
    }
}
