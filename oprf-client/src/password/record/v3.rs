//! Format 3, which keeps the digest under a pad. `docs/spec/records.md` specifies it.
//!
//! ```text
//! $dmoprf$v=3 $k=KEY, [+|_] [-] LETTER NUMBERS… [=] SALT SECRET‖NONCE‖DIGEST‖CHECK CHECKSUM
//! ```

use base64ct::{Base64Bcrypt, Encoding};
use oprf_core::pads::{Check, Stem};

use super::v2::{KEY_MARK, checksum, digits_for, open, split_end};
use super::{Fields, Masked};
use crate::password::FormatError;
use crate::password::existing::Spelling;
use crate::password::formats::{self, argon2};
use crate::password::inner::InnerHash;
use crate::password::packed::{self, CUT_AT_NUL_MARK, MALFORMED, take_mark};

const START: &str = "$dmoprf$v=3";
/// The mark for each length of a secret. An empty one has none.
const SECRET_MARKS: [(char, usize); 2] = [('+', 7), ('_', 16)];
const NONCE_LEN: usize = 8;
const CHECK_LEN: usize = size_of::<Check>();
/// Leaves room for a digest of 32 bytes in Django's column.
const SHORT_CHECK_LEN: usize = 8;

/// A letter that stands for a scheme and some of its numbers. Where one fits, it must be used.
struct Shorthand {
    letter: u8,
    scheme: u8,
    /// The costs, any length less 10, the style, the label and any case. Only `None` is written.
    numbers: &'static [Option<u32>],
    check_len: usize,
}

macro_rules! shorthands {
    (@number _) => { None };
    (@number $number:literal) => { Some($number) };
    ($($letter:literal = $scheme:literal [$($number:tt)*] $check_len:ident;)*) => {
        &[$(Shorthand {
            letter: $letter,
            scheme: $scheme,
            numbers: &[$(shorthands!(@number $number)),*],
            check_len: $check_len,
        }),*]
    };
}

/// New records, and then Django's hashers: `pbkdf2_sha256`, `pbkdf2_sha1`, `argon2` as Argon2id and
/// as Argon2i, `scrypt`, `bcrypt` and `bcrypt_sha256`. Then bcrypt from an older record, and Django's
/// `md5` and `sha1`.
const SHORTHANDS: &[Shorthand] = shorthands! {
    b'A' = b'A' [_ _ _ 0 0] CHECK_LEN;
    b'a' = b'G' [1 _ 22 1 0] SHORT_CHECK_LEN;
    b'b' = b'G' [0 _ 10 1 0] CHECK_LEN;
    b'c' = b'B' [_ _ _ 22 0 1 0] SHORT_CHECK_LEN;
    b'd' = b'C' [_ _ _ 1 19 0 22 0 1 0] SHORT_CHECK_LEN;
    b'e' = b'H' [_ _ _ 22 1 0] SHORT_CHECK_LEN;
    b'f' = b'D' [_ _ 2 0] CHECK_LEN;
    b'g' = b'E' [_ _ 0] CHECK_LEN;
    b'h' = b'D' [_ 48 0] CHECK_LEN;
    b'i' = b'R' [0 1 6 0 32 0] CHECK_LEN;
    b'j' = b'R' [1 1 10 0 33 0] SHORT_CHECK_LEN;
};

pub(super) fn write(fields: &Fields, masked: &Masked) -> String {
    let Fields { keys, inner, nonce, hash, .. } = fields;
    let numbers = numbers_of(inner, masked.spelling);
    let shorthand = shorthand_for(inner, &numbers);
    let mut text = format!("{START}{KEY_MARK}{},", keys[0]);
    let secret = SECRET_MARKS.iter().find(|(_, len)| *len == masked.secret.len());
    text.extend(secret.map(|(mark, _)| mark));
    text.extend(inner.cut_at_nul.then_some(CUT_AT_NUL_MARK));
    text.push(shorthand.map_or(inner.scheme.code, |it| it.letter).into());
    for (place, number) in numbers.iter().enumerate() {
        if shorthand.is_none_or(|it| it.numbers[place].is_none()) {
            packed::write_number(*number, &mut text);
        }
    }
    packed::write_salt(&inner.salt, &mut text);
    text +=
        &Base64Bcrypt::encode_string(&[&masked.secret[..], nonce, &masked.digest, hash].concat());
    let checksum = checksum(&text);
    text + &checksum
}

pub(super) fn read(text: &str) -> Result<Fields, FormatError> {
    let (keys, mut rest) = open(text, START)?;
    let secret = SECRET_MARKS.iter().find(|(mark, _)| take_mark(&mut rest, *mark));
    let secret_len = secret.map_or(0, |(_, len)| *len);
    let cut_at_nul = take_mark(&mut rest, CUT_AT_NUL_MARK);
    let letter = packed::take_letter(&mut rest)?;
    let shorthand = SHORTHANDS.iter().find(|it| it.letter == letter);
    let code = shorthand.map_or(letter, |it| it.scheme);
    let mut schemes = [&argon2::SHORT_NATIVE].into_iter().chain(formats::schemes());
    let scheme = schemes.find(|scheme| scheme.code == code).ok_or(FormatError::NeedsUpgrade)?;

    let mut fixed = shorthand.map_or(&[][..], |it| it.numbers).iter().copied();
    let mut next = || fixed.next().flatten().map_or_else(|| packed::take_number(&mut rest), Ok);
    let (costs, digest_len) = packed::read_numbers(scheme, &mut next)?;
    let style = next()?;
    let label = next()?;
    let case = if label == 0 { 0 } else { next()? };
    let spelling = Spelling { style, label, case };
    if digest_len > Stem::MAX_PAD_LEN {
        return Err(MALFORMED);
    }

    let pad_len = digest_len.max(Stem::MIN_PAD_LEN);
    let body_len =
        secret_len + NONCE_LEN + pad_len + shorthand.map_or(CHECK_LEN, |it| it.check_len);
    let (salt, body) = split_end(rest, digits_for(body_len)).ok_or(MALFORMED)?;
    let mut secret = Base64Bcrypt::decode_vec(body).map_err(|_| MALFORMED)?;
    let mut nonce = secret.split_off(secret_len);
    let mut digest = nonce.split_off(NONCE_LEN);
    let hash = digest.split_off(pad_len);
    let inner = InnerHash::new(scheme, &costs, &packed::read_salt(salt)?, digest_len)?;
    let inner = inner.with_cut_at_nul(cut_at_nul);

    let is_sound = keys.len() == 1
        && secret_len == formats::secret_len(&inner, spelling)
        && (!inner.is(&argon2::NATIVE) || inner.salt.len() == argon2::SALT_LEN)
        && formats::spell(&inner, &digest[..digest_len], spelling).is_some();
    let masked = Masked { spelling, secret, digest };
    let fields = Fields { keys, inner, nonce, hash, masked: None };
    // Only the canonical spelling passes.
    if !is_sound || write(&fields, &masked) != text {
        return Err(MALFORMED);
    }
    Ok(Fields { masked: Some(masked.into()), ..fields })
}

/// How much of the server's check a record of this hash keeps.
pub(super) fn check_len(inner: &InnerHash, spelling: Spelling) -> usize {
    shorthand_for(inner, &numbers_of(inner, spelling)).map_or(CHECK_LEN, |it| it.check_len)
}

fn numbers_of(inner: &InnerHash, Spelling { style, label, case }: Spelling) -> Vec<u32> {
    packed::numbers_of(inner).chain([style, label]).chain((label != 0).then_some(case)).collect()
}

fn shorthand_for(inner: &InnerHash, numbers: &[u32]) -> Option<&'static Shorthand> {
    SHORTHANDS.iter().find(|shorthand| {
        let mut pairs = shorthand.numbers.iter().zip(numbers);
        shorthand.scheme == inner.scheme.code
            && pairs.all(|(fixed, number)| fixed.is_none_or(|fixed| fixed == *number))
    })
}
