//! Argon2: the scheme of new records, and `$argon2id$v=19$m=…,t=…,p=…$SALT$DIGEST`.

use argon2::{Algorithm, AssociatedData, Version};
use base64ct::{Base64, Base64Unpadded};

use super::fields::{SecretText, base64, encode, join, named, number, required, split};
use super::{HashFamily, Parsed};
use crate::password::inner::{Coverage, HashScheme, InnerHash, within};
use crate::password::{Costs, Error, ExistingHash, FormatError};
use crate::stretch::{self, ARGON2ID};

pub(super) const FAMILY: HashFamily = HashFamily { read, write, schemes: &[&NATIVE, &USUAL, &ANY] };

pub(in crate::password) const SALT_LEN: usize = 16;
const DIGEST_LEN: usize = 32;
const SHORT_DIGEST_LEN: usize = 16;
/// The orders in which libraries list the costs.
const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
/// In the order of RFC 9106's numbers for them.
const TYPES: [Algorithm; 3] = [Algorithm::Argon2d, Algorithm::Argon2i, Algorithm::Argon2id];

/// Argon2id of the normalised password. Costs: m, t, p.
pub(in crate::password) static NATIVE: HashScheme =
    HashScheme { code: b'A', digest_len: Some(DIGEST_LEN), run: run_native, ..PLAIN };
/// The same in format 3, which stores the digest.
pub(in crate::password) static SHORT_NATIVE: HashScheme =
    HashScheme { digest_len: Some(SHORT_DIGEST_LEN), ..NATIVE };
/// Argon2id, version 19, without associated data. Costs: m, t, p.
static USUAL: HashScheme = PLAIN;
/// Costs: m, t, p, the type, the version, and how many bytes of the salt's start are really data.
static ANY: HashScheme =
    HashScheme { code: b'C', cost_names: &["m", "t", "p", "", "", ""], ..PLAIN };

const PLAIN: HashScheme = HashScheme {
    code: b'B',
    name,
    cost_names: &["m", "t", "p"],
    digest_len: None,
    in_crypt: false,
    check,
    run,
};

/// The inner hash of a new record, for [`NATIVE`] or [`SHORT_NATIVE`].
pub(in crate::password) fn native(
    scheme: &'static HashScheme,
    costs: Costs,
    salt: &[u8; SALT_LEN],
) -> InnerHash {
    let costs = [costs.memory_kib(), costs.passes(), costs.lanes()];
    let len = scheme.digest_len.expect("both fix it");
    InnerHash::new(scheme, &costs, salt, len).expect("Costs holds only valid ones")
}

/// The costs, if the scheme is any Argon2.
pub(in crate::password) fn costs_of(inner: &InnerHash) -> Option<Costs> {
    FAMILY.has(inner).then(|| Some(Argon2Inputs::of(inner).ok()?.costs)).flatten()
}

/// The scheme and the costs that stand for a variant, by its name in PHC strings.
pub(in crate::password) fn variant(
    (name, version): (&str, u32),
    [m, t, p]: [u32; 3],
    data_len: u32,
) -> Result<(&'static HashScheme, Vec<u32>), FormatError> {
    let kind = (0..).zip(TYPES).find(|(_, kind)| kind.as_str() == name);
    Ok(match (kind.ok_or(FormatError::UnsupportedHash)?, version, data_len) {
        ((_, Algorithm::Argon2id), 19, 0) => (&USUAL, vec![m, t, p]),
        ((kind, _), ..) => (&ANY, vec![m, t, p, kind, version, data_len]),
    })
}

fn read(text: &str) -> Option<Parsed> {
    text.starts_with("$argon2").then(|| {
        let (name, rest) = text[1..].split_once('$').unwrap_or((&text[1..], ""));
        // Strings from before version 19 name no version.
        let versioned = rest.strip_prefix("v=").and_then(|rest| rest.split_once('$'));
        let (version, rest) = versioned.unwrap_or(("16", rest));
        let [list, salt, digest] = split(rest, '$')?;
        let [m, t, p, data, key] = named(list, ["m", "t", "p", "data", "keyid"])?;
        if key.is_some() {
            return Err(FormatError::SecretKey);
        }
        let data = base64(data.unwrap_or_default())?;
        let costs = [required(m)?, required(t)?, required(p)?];
        let (scheme, costs) = variant((name, number(version)?), costs, data.len() as u32)?;
        let salt = [&data[..], &base64(salt)?].concat();
        Ok(ExistingHash::new("argon2", scheme, &costs, &salt, base64(digest)?)?.open_ended())
    })
}

/// The style is the order of the costs, plus 6 without a version, plus 12 with padding.
fn write(inner: &InnerHash, digest: &[u8], style: u32) -> Option<SecretText> {
    let Argon2Inputs { variant: (kind, version), data, salt, .. } = Argon2Inputs::of(inner).ok()?;
    let version = match style / 6 % 2 {
        0 => format!("v={}$", u32::from(version)),
        _ => String::new(),
    };
    let encode = match style / 12 {
        0 => encode::<Base64Unpadded>,
        1 => encode::<Base64>,
        _ => return None,
    };
    let costs = ORDERS[style as usize % 6]
        .map(|place| format!("{}={}", PLAIN.cost_names[place], inner.cost_list()[place]));
    let mut list = costs.join(",");
    if !data.is_empty() {
        list += &format!(",data={}", *encode(data.as_bytes()));
    }
    Some(join(&[
        &format!("${}${version}{list}$", kind.as_str()),
        &encode(salt),
        "$",
        &encode(digest),
    ]))
}

struct Argon2Inputs<'a> {
    variant: (Algorithm, Version),
    costs: Costs,
    data: AssociatedData,
    salt: &'a [u8],
}

impl<'a> Argon2Inputs<'a> {
    fn of(inner: &'a InnerHash) -> Result<Self, FormatError> {
        let damaged = || FormatError::Damaged { part: "Argon2 version" };
        let ([m, t, p], variant, data_len) = if inner.is(&ANY) {
            let [m, t, p, kind, version, data_len] = inner.costs();
            let kind = *TYPES.get(kind as usize).ok_or_else(damaged)?;
            ([m, t, p], (kind, version.try_into().map_err(|_| damaged())?), data_len)
        } else {
            (inner.costs(), ARGON2ID, 0)
        };
        if inner.is(&ANY) && variant == ARGON2ID && data_len == 0 {
            return Err(FormatError::Damaged { part: "scheme, which has a shorter spelling," });
        }
        within("associated data's length in bytes", data_len, 0..=AssociatedData::MAX_LEN)?;
        let (data, salt) = inner.salt.split_at_checked(data_len as usize).unwrap_or_default();
        if salt.len() < argon2::MIN_SALT_LEN {
            return Err(FormatError::Damaged { part: "salt, which must have 8 bytes or more," });
        }
        let data = AssociatedData::new(data).expect("its length was checked");
        Ok(Self { variant, costs: Costs::new(m, t, p)?, data, salt })
    }
}

fn name(inner: &InnerHash) -> &'static str {
    Argon2Inputs::of(inner).map_or("argon2", |inputs| inputs.variant.0.as_str())
}

fn check(inner: &InnerHash) -> Result<(), FormatError> {
    Argon2Inputs::of(inner).map(drop)
}

fn run(inner: &InnerHash, password: &[u8], digest: &mut [u8]) -> Result<Coverage, Error> {
    let Argon2Inputs { variant, costs, data, salt } = Argon2Inputs::of(inner)?;
    stretch::argon2_with_data(variant, costs, data, password, salt, digest)?;
    Ok(Coverage::Whole)
}

fn run_native(inner: &InnerHash, password: &[u8], digest: &mut [u8]) -> Result<Coverage, Error> {
    let Argon2Inputs { costs, salt, .. } = Argon2Inputs::of(inner)?;
    stretch::argon2(ARGON2ID, costs, &stretch::normalise(password)?, salt, digest)?;
    Ok(Coverage::Whole)
}
