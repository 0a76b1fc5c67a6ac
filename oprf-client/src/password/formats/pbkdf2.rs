//! PBKDF2, as Django, Werkzeug, passlib and the PHC string format spell it.

use base64ct::Base64;
use pbkdf2::pbkdf2_hmac;
use sha1::Sha1;
use sha2::{Sha224, Sha256, Sha384, Sha512};

use super::fields::{
    BAD_COSTS, BAD_DIGEST, SecretText, base64, encode, exactly, hex, join, named, number, required,
    split, text_salt, to_base64, to_hex,
};
use super::{DJANGO_STYLE, HashFamily, Parsed, WERKZEUG_STYLE};
use crate::password::inner::{Coverage, HashScheme, InnerHash, within};
use crate::password::{Error, ExistingHash, FormatError};

pub(super) const FAMILY: HashFamily = HashFamily { read, write, schemes: &[&PBKDF2] };

/// Costs: the hash function's place in [`FUNCTIONS`], and the rounds.
pub(super) static PBKDF2: HashScheme = HashScheme {
    code: b'G',
    name: |inner| FUNCTIONS[inner.cost_list()[0] as usize].name,
    cost_names: &["", "rounds"],
    digest_len: None,
    in_crypt: false,
    check,
    run,
};

/// The most rounds, summed over all blocks of the digest: over ten times what Django uses.
const MAX_ROUNDS: usize = 1 << 24;

struct Function {
    name: &'static str,
    output_len: usize,
    derive: fn(&[u8], &[u8], u32, &mut [u8]),
}

/// Records store an index into this list, so only append to it. The first three are in ASP.NET's
/// order.
const FUNCTIONS: [Function; 5] = [
    Function { name: "pbkdf2-sha1", output_len: 20, derive: pbkdf2_hmac::<Sha1> },
    Function { name: "pbkdf2-sha256", output_len: 32, derive: pbkdf2_hmac::<Sha256> },
    Function { name: "pbkdf2-sha512", output_len: 64, derive: pbkdf2_hmac::<Sha512> },
    Function { name: "pbkdf2-sha224", output_len: 28, derive: pbkdf2_hmac::<Sha224> },
    Function { name: "pbkdf2-sha384", output_len: 48, derive: pbkdf2_hmac::<Sha384> },
];

fn read(text: &str) -> Option<Parsed> {
    (text.strip_prefix("pbkdf2_").map(django))
        .or_else(|| text.strip_prefix("pbkdf2:").map(werkzeug))
        .or_else(|| text.strip_prefix("$pbkdf2").map(modular))
}

/// `pbkdf2_sha256$ROUNDS$SALT$BASE64`
fn django(text: &str) -> Parsed {
    let (name, rest) = text.split_once('$').ok_or(FormatError::UnsupportedHash)?;
    let format = match name {
        "sha256" => "django-pbkdf2-sha256",
        "sha1" => "django-pbkdf2-sha1",
        _ => return Err(FormatError::UnsupportedHash),
    };
    let (function, len) = function(name)?;
    let [rounds, salt, digest] = split(rest, '$')?;
    let digest = exactly(len, base64(digest)?)?;
    ExistingHash::new(format, &PBKDF2, &[function, number(rounds)?], salt.as_bytes(), digest)
}

/// `pbkdf2:sha256:ROUNDS$SALT$HEX`
fn werkzeug(text: &str) -> Parsed {
    let [method, salt, digest] = split(text, '$')?;
    let [name, rounds] = split(method, ':')?;
    let (function, len) = function(name)?;
    let costs = [function, number(rounds)?];
    let digest = exactly(len, hex(digest)?)?;
    ExistingHash::new("werkzeug-pbkdf2", &PBKDF2, &costs, salt.as_bytes(), digest)
}

/// passlib's `$pbkdf2-sha256$ROUNDS$SALT$DIGEST`, and PHC's with `i=ROUNDS,l=LENGTH`.
fn modular(text: &str) -> Parsed {
    let [name, list, salt, digest] = split(text, '$')?;
    let (function, len) =
        function(if name.is_empty() { "sha1" } else { name.trim_start_matches('-') })?;
    let salt = base64(salt)?;
    let digest = base64(digest)?;
    if let Ok(rounds) = number(list) {
        let digest = exactly(len, digest)?;
        return ExistingHash::new("passlib-pbkdf2", &PBKDF2, &[function, rounds], &salt, digest);
    }
    let [rounds, stated_len] = named(list, ["i", "l"])?;
    if stated_len.is_some_and(|len| number(len) != Ok(digest.len() as u32)) {
        return Err(BAD_DIGEST);
    }
    let hash =
        ExistingHash::new("phc-pbkdf2", &PBKDF2, &[function, required(rounds)?], &salt, digest)?;
    Ok(if stated_len.is_some() { hash } else { hash.open_ended() })
}

/// Styles 2 to 13 start with `$`. Less 2, such a style is the kind of list, plus 3 with `+` and not
/// passlib's `.`, plus 6 if SHA-1 is named.
fn write(inner: &InnerHash, digest: &[u8], style: u32) -> Option<SecretText> {
    let [function, rounds] = inner.costs();
    let name = FUNCTIONS[function as usize].name.strip_prefix("pbkdf2-")?;
    let salt = &inner.salt;
    Some(match style {
        WERKZEUG_STYLE => {
            join(&[&format!("pbkdf2:{name}:{rounds}$"), text_salt(salt)?, "$", &to_hex(digest)])
        }
        DJANGO_STYLE => {
            let digest = encode::<Base64>(digest);
            join(&[&format!("pbkdf2_{name}${rounds}$"), text_salt(salt)?, "$", &digest])
        }
        2..14 => {
            let style = style - 2;
            let list = match style % 3 {
                0 => rounds.to_string(),
                1 => format!("i={rounds},l={}", digest.len()),
                _ => format!("i={rounds}"),
            };
            let start = match (name, style / 6) {
                ("sha1", 0) => format!("$pbkdf2${list}$"),
                ("sha1", _) | (_, 0) => format!("$pbkdf2-{name}${list}$"),
                _ => return None,
            };
            let has_dots = style % 6 < 3;
            join(&[&start, &to_base64(salt, has_dots), "$", &to_base64(digest, has_dots)])
        }
        _ => return None,
    })
}

/// A hash function's place in the list, and the length of its output.
fn function(name: &str) -> Result<(u32, usize), FormatError> {
    let found = (0..)
        .zip(&FUNCTIONS)
        .find(|(_, function)| function.name.strip_prefix("pbkdf2-") == Some(name));
    found.map(|(place, function)| (place, function.output_len)).ok_or(FormatError::UnsupportedHash)
}

fn check(inner: &InnerHash) -> Result<(), FormatError> {
    let [function, rounds] = inner.costs();
    let function = FUNCTIONS.get(function as usize).ok_or(BAD_COSTS)?;
    let blocks = inner.digest_len.div_ceil(function.output_len);
    within("number of rounds", rounds, 1..=MAX_ROUNDS / blocks)
}

fn run(inner: &InnerHash, password: &[u8], digest: &mut [u8]) -> Result<Coverage, Error> {
    let [function, rounds] = inner.costs();
    (FUNCTIONS[function as usize].derive)(password, &inner.salt, rounds, digest);
    Ok(as_hmac_key(password))
}

/// HMAC pads its key with NULs, and so cannot tell "pw\0" from "pw".
pub(super) fn as_hmac_key(password: &[u8]) -> Coverage {
    if password.ends_with(&[0]) { Coverage::Cut } else { Coverage::Whole }
}
