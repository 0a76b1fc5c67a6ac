//! The inner hash: what turns a password into the digest that the OPRF hardens.

use std::ops::RangeInclusive;

use argon2::{Algorithm, Version};
use phc::{Output, ParamsString, Salt};
use subtle::{Choice, ConstantTimeEq};
use zeroize::Zeroizing;

use super::{Costs, Error, FormatError};
use crate::stretch::{self, ARGON2ID};

/// Cost 16 takes seconds, as the cap on Argon2's work does.
pub(super) const BCRYPT_COSTS: RangeInclusive<u32> = 4..=16;
pub(super) const BCRYPT_DIGEST_LEN: usize = 23;
pub(super) const SALT_LEN: usize = 16;
const BCRYPT_KEY_LEN: usize = 72;
const DIGEST_LEN: usize = 32;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum InnerHash {
    Argon2 { variant: (Algorithm, Version), costs: Costs, salt: Salt, length: usize, nfc: bool },
    Bcrypt { version: &'static str, cost: u32, salt: [u8; SALT_LEN] },
}

impl InnerHash {
    /// The inner hash of a new record.
    pub(super) fn new(costs: Costs, salt: &[u8; SALT_LEN]) -> Self {
        let salt = Salt::new(salt).expect("16 bytes is a valid salt");
        Self::Argon2 { variant: ARGON2ID, costs, salt, length: DIGEST_LEN, nfc: true }
    }

    /// Argon2 as a PHC string describes it, whether that is a record or an existing hash.
    pub(super) fn argon2(
        (name, version): (&str, u32),
        params: &ParamsString,
        salt: Salt,
        length: usize,
        nfc: bool,
    ) -> Result<Self, FormatError> {
        let algorithm = name.parse().map_err(|_| FormatError::UnsupportedHash)?;
        let version =
            version.try_into().map_err(|_| FormatError::Damaged { part: "Argon2 version" })?;
        let cost =
            |name| params.get_decimal(name).ok_or(FormatError::Damaged { part: "list of costs" });
        let costs = Costs::new(cost("m")?, cost("t")?, cost("p")?)?;
        if !(Output::MIN_LENGTH..=Output::MAX_LENGTH).contains(&length) {
            return Err(FormatError::Damaged { part: "digest length" });
        }
        Ok(Self::Argon2 { variant: (algorithm, version), costs, salt, length, nfc })
    }

    /// The three versions are one function. `2x` marks the hashes of a buggy implementation.
    pub(super) fn bcrypt(version: &str, cost: u32, salt: &[u8]) -> Result<Self, FormatError> {
        let version = ["2a", "2b", "2y"].into_iter().find(|known| *known == version);
        let version = version.ok_or(FormatError::UnsupportedHash)?;
        if !BCRYPT_COSTS.contains(&cost) {
            return Err(FormatError::BcryptCost(cost));
        }
        let salt = salt.try_into().map_err(|_| FormatError::Damaged { part: "salt" })?;
        Ok(Self::Bcrypt { version, cost, salt })
    }

    pub(super) fn argon2_costs(&self) -> Option<Costs> {
        match self {
            Self::Argon2 { costs, .. } => Some(*costs),
            Self::Bcrypt { .. } => None,
        }
    }

    /// The costs, if this is the kind of hash that new records get.
    pub(super) fn native_costs(&self) -> Option<Costs> {
        match self {
            Self::Argon2 { variant: ARGON2ID, costs, length: DIGEST_LEN, nfc: true, .. } => {
                Some(*costs)
            }
            _ => None,
        }
    }

    pub(super) fn salt(&self) -> Salt {
        match self {
            Self::Argon2 { salt, .. } => *salt,
            Self::Bcrypt { salt, .. } => Salt::new(salt).expect("16 bytes is a valid salt"),
        }
    }

    /// The record's parameters that describe this hash.
    pub(super) fn params(&self) -> String {
        match self {
            Self::Argon2 { variant: (algorithm, version), costs, length, nfc, .. } => format!(
                "h={algorithm},hv={},m={},t={},p={},l={length},n={}",
                u32::from(*version),
                costs.memory_kib(),
                costs.passes(),
                costs.lanes(),
                if *nfc { "nfc" } else { "none" },
            ),
            Self::Bcrypt { version, cost, .. } => {
                format!("h=bcrypt,hv={version},c={cost},l={BCRYPT_DIGEST_LEN},n=none")
            }
        }
    }

    /// The inverse of [`Self::params`]. The caller checks that the spelling is the same.
    pub(super) fn from_params(params: &ParamsString, salt: Salt) -> Result<Self, FormatError> {
        let damaged = || FormatError::Damaged { part: "list of parameters" };
        let text = |name| params.get_str(name).ok_or_else(damaged);
        let number = |name| params.get_decimal(name).ok_or_else(damaged);
        match text("h")? {
            "bcrypt" => Self::bcrypt(text("hv")?, number("c")?, &salt),
            name => {
                let (length, nfc) = (number("l")? as usize, text("n")? == "nfc");
                Self::argon2((name, number("hv")?), params, salt, length, nfc)
            }
        }
    }

    pub(super) fn digest(&self, password: &[u8]) -> Result<Zeroizing<Vec<u8>>, Error> {
        stretch::check_length(password)?;
        match self {
            Self::Argon2 { variant, costs, salt, length, nfc } => {
                let normal = nfc.then(|| stretch::normalise(password)).transpose()?;
                let password = normal.as_deref().map_or(password, Vec::as_slice);
                let mut digest = Zeroizing::new(vec![0; *length]);
                stretch::argon2(*variant, *costs, password, salt, &mut digest)?;
                Ok(digest)
            }
            Self::Bcrypt { cost, salt, .. } => Ok(bcrypt_digest(*cost, *salt, password)),
        }
    }
}

fn bcrypt_digest(cost: u32, salt: [u8; SALT_LEN], password: &[u8]) -> Zeroizing<Vec<u8>> {
    // bcrypt's key is the password and a NUL, repeated or cut to 72 bytes.
    let mut key = Zeroizing::new([0; BCRYPT_KEY_LEN]);
    for (byte, source) in key.iter_mut().zip(password.iter().chain(&[0]).cycle()) {
        *byte = *source;
    }
    let mut digest = Zeroizing::new(bcrypt::bcrypt(cost, salt, &*key));

    // So "pw\0pw" has the key of "pw". It must not pass for it, and then replace its record.
    let mut repeats = Choice::from(0);
    for end in 0..password.len().min(BCRYPT_KEY_LEN) {
        let rest = &key[end + 1..];
        repeats |= key[end].ct_eq(&0) & rest.ct_eq(&key[..rest.len()]);
    }
    digest[0] ^= repeats.unwrap_u8();
    Zeroizing::new(digest[..BCRYPT_DIGEST_LEN].to_vec())
}
