//! scrypt, as Django, Werkzeug, passlib, Spring Security and the PHC string format spell it.

use base64ct::Base64;
use unicode_normalization::UnicodeNormalization;
use zeroize::Zeroizing;

use super::fields::{
    BAD_COSTS, SecretText, base64, encode, exactly, hex, join, named, number, required, split,
    text_salt, to_base64, to_hex,
};
use super::pbkdf2::as_hmac_key;
use super::{DJANGO_STYLE, HashFamily, Parsed, SHORTENED_LEN, WERKZEUG_STYLE};
use crate::password::inner::{Coverage, HashScheme, InnerHash, within};
use crate::password::{Costs, Error, ExistingHash, FormatError};

pub(super) const FAMILY: HashFamily = HashFamily { read, write, schemes: &[&SCRYPT] };

/// Costs: log₂ N, r, p.
pub(super) static SCRYPT: HashScheme = HashScheme {
    code: b'H',
    name: |_| "scrypt",
    cost_names: &["log2_n", "r", "p"],
    digest_len: None,
    in_crypt: false,
    check,
    run,
};

/// The same of the password in NFKC, as better-auth and Lucia have it.
pub(super) static NFKC_SCRYPT: HashScheme = HashScheme { code: b'V', run: run_on_nfkc, ..SCRYPT };

const SPRING_STYLE: u32 = 6;
/// The length that Django and Werkzeug use.
const DIGEST_LEN: usize = 64;
const MAX_BLOCK_SIZE: usize = 256;

fn read(text: &str) -> Option<Parsed> {
    (text.strip_prefix("scrypt$").map(django))
        .or_else(|| text.strip_prefix("scrypt:").map(werkzeug))
        .or_else(|| text.strip_prefix("$scrypt$").map(modular))
        .or_else(|| spring(text))
}

/// `$COSTS$SALT$DIGEST`, where the costs are the bytes log₂ N, r and p as one number in hex.
fn spring(text: &str) -> Option<Parsed> {
    let (costs, rest) = text.strip_prefix('$')?.split_once('$')?;
    let costs = u32::from_str_radix(costs, 16).ok().filter(|_| matches!(costs.len(), 5 | 6))?;
    let [_, costs @ ..] = costs.to_be_bytes().map(u32::from);
    Some(split(rest, '$').and_then(|[salt, digest]| {
        let salt = base64(salt)?;
        Ok(ExistingHash::new("spring-scrypt", &SCRYPT, &costs, &salt, base64(digest)?)?
            .open_ended())
    }))
}

/// `scrypt$N$SALT$R$P$BASE64`
fn django(text: &str) -> Parsed {
    let [n, salt, r, p, digest] = split(text, '$')?;
    let costs = [log2(n)?, number(r)?, number(p)?];
    // The padding tells a digest that was shortened to fit a record from one that was cut off.
    let (format, len) = match digest.len() == 44 && digest.ends_with('=') {
        true => ("django-scrypt-short", SHORTENED_LEN),
        false => ("django-scrypt", DIGEST_LEN),
    };
    ExistingHash::new(format, &SCRYPT, &costs, salt.as_bytes(), exactly(len, base64(digest)?)?)
}

/// `scrypt:N:R:P$SALT$HEX`
fn werkzeug(text: &str) -> Parsed {
    let [method, salt, digest] = split(text, '$')?;
    let [n, r, p] = split(method, ':')?;
    let costs = [log2(n)?, number(r)?, number(p)?];
    let digest = exactly(DIGEST_LEN, hex(digest)?)?;
    ExistingHash::new("werkzeug-scrypt", &SCRYPT, &costs, salt.as_bytes(), digest)
}

/// `$scrypt$ln=LOG_N,r=R,p=P$SALT$DIGEST`, or with `n=N`.
fn modular(text: &str) -> Parsed {
    let [list, salt, digest] = split(text, '$')?;
    let costs = match named(list, ["ln", "n", "r", "p"])? {
        [Some(log_n), None, r, p] => [number(log_n)?, required(r)?, required(p)?],
        [None, Some(n), r, p] => [log2(n)?, required(r)?, required(p)?],
        _ => return Err(BAD_COSTS),
    };
    Ok(ExistingHash::new("phc-scrypt", &SCRYPT, &costs, &base64(salt)?, base64(digest)?)?
        .open_ended())
}

/// Styles 2 and 3 have `ln=` and `n=`, and 4 and 5 are those with `.` for `+`.
fn write(inner: &InnerHash, digest: &[u8], style: u32) -> Option<SecretText> {
    let [log_n, r, p] = inner.costs();
    let n = 1_u32 << log_n;
    let salt = &inner.salt;
    Some(match style {
        WERKZEUG_STYLE => {
            join(&[&format!("scrypt:{n}:{r}:{p}$"), text_salt(salt)?, "$", &to_hex(digest)])
        }
        DJANGO_STYLE => {
            let start = format!("scrypt${n}${}${r}${p}$", text_salt(salt)?);
            join(&[&start, &encode::<Base64>(digest)])
        }
        2..6 => {
            let size =
                if matches!(style, 2 | 4) { format!("ln={log_n}") } else { format!("n={n}") };
            let [salt, digest] = [salt, digest].map(|bytes| to_base64(bytes, style >= 4));
            join(&[&format!("$scrypt${size},r={r},p={p}$"), &salt, "$", &digest])
        }
        SPRING_STYLE => {
            let [salt, digest] = [salt, digest].map(encode::<Base64>);
            join(&[&format!("${log_n:x}{r:02x}{p:02x}$"), &salt, "$", &digest])
        }
        _ => return None,
    })
}

fn log2(n: &str) -> Result<u32, FormatError> {
    Some(number(n)?).filter(|n| n.is_power_of_two()).map(u32::ilog2).ok_or(BAD_COSTS)
}

fn check(inner: &InnerHash) -> Result<(), FormatError> {
    check_costs(inner.costs())
}

/// The caps are Argon2's.
pub(super) fn check_costs([log_n, r, p]: [u32; 3]) -> Result<(), FormatError> {
    within("log2(N)", log_n, 1..=24)?;
    within("block size r", r, 1..=MAX_BLOCK_SIZE)?;
    within("parallelism p", p, 1..=Costs::MAX_LANES as usize)?;
    let kib = memory(log_n, r) / 1024;
    within("memory in KiB", kib, 0..=Costs::MAX_MEMORY_KIB as usize)?;
    within("memory in KiB times p", kib * u64::from(p), 0..=Costs::MAX_WORK as usize)
}

/// The scrypt and yescrypt crates abort the process if an allocation fails, so this tries it first.
pub(super) fn check_memory(log_n: u32, r: u32) -> Result<(), Error> {
    let bytes = memory(log_n, r).try_into().map_err(|_| Error::OutOfMemory)?;
    let mut trial = Vec::<u8>::new();
    trial.try_reserve_exact(bytes).map_err(|_| Error::OutOfMemory)?;
    std::hint::black_box(&trial);
    Ok(())
}

fn memory(log_n: u32, r: u32) -> u64 {
    (128 * u64::from(r)) << log_n
}

fn run(inner: &InnerHash, password: &[u8], digest: &mut [u8]) -> Result<Coverage, Error> {
    let [log_n, r, p] = inner.costs();
    check_memory(log_n, r)?;
    let params = scrypt::Params::new(log_n as u8, r, p).expect("they were checked");
    scrypt::scrypt(password, &inner.salt, &params, digest).expect("its length was checked");
    Ok(as_hmac_key(password))
}

fn run_on_nfkc(inner: &InnerHash, password: &[u8], digest: &mut [u8]) -> Result<Coverage, Error> {
    // ASCII skips the table look-ups, which are not constant time.
    let Some(text) = str::from_utf8(password).ok().filter(|text| !text.is_ascii()) else {
        return run(inner, password, digest);
    };
    // NFKC multiplies the bytes by 11 at most, so no unwiped copy is left by growing.
    let mut normal = Zeroizing::new(String::with_capacity(11 * text.len()));
    normal.extend(text.nfkc());
    let coverage = run(inner, normal.as_bytes(), digest)?;
    // New records take NFC, so a full-width spelling must not replace the plain password.
    Ok(if text.nfc().eq(normal.chars()) { coverage } else { Coverage::Cut })
}
