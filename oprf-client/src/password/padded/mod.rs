//! Records of format 3: making one, moving it to another key, and giving its hash back. Each takes
//! one of the calls in [`oprf_core::pads`].

#[cfg(test)]
pub(super) mod tests;

use oprf_core::pads::{Check, Issued, Pad, Stem, Update};
use oprf_core::rand_core::CryptoRng;
use oprf_core::{KeyId, redacted_debug};
use subtle::ConstantTimeEq;
use zeroize::{ZeroizeOnDrop, Zeroizing};

use super::existing::Spelling;
use super::formats::{self, SecretText, argon2};
use super::inner::InnerHash;
use super::query::{mix, pad_len, stem_of, unmix, xor};
use super::record::Masked;
use super::{Costs, Error, ExistingHash, FormatError, Record, RecordForm};

/// A record that still lacks the pad that the server issues for its [`stem`](Self::stem).
///
/// ```
/// use oprf_client::password::{Costs, PadDraft};
/// use oprf_core::ServerKey;
///
/// let rng = &mut rand::rng();
/// let tenant = "shop".parse()?;
/// let old = ServerKey::new(rng);
/// let draft = PadDraft::new(b"correct horse", Costs::default(), rng)?;
/// let issued = old.issue(&tenant, draft.stem(), rng);
/// let record = draft.finish(old.id(&tenant), &issued)?;
///
/// // Neither a new key nor leaving takes the password.
/// let id = record.pad_id().expect("it has format 3");
/// let new = ServerKey::new(rng);
/// let record = record.updated(new.id(&tenant), &old.update(&new, &tenant, &id))?;
/// let hash = record.unwrapped(&new.release(&tenant, &id))?;
/// assert!(hash.as_str().starts_with("$argon2id$v=19$"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct PadDraft {
    inner: InnerHash,
    spelling: Spelling,
    secret: Vec<u8>,
    mixed: Zeroizing<Vec<u8>>,
}

/// The ordinary hash that a record held. Anyone who has it can guess its password offline.
pub struct Unwrapped {
    text: SecretText,
    format: &'static str,
}

/// Why the server's answer was not applied to a record. The record is as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PadError {
    /// The record has format 1 or 2.
    #[error("the record has an older format, with no pad; its user's next login replaces it")]
    OlderFormat,
    /// The server's check is not the record's.
    #[error(
        "the record does not hold the pad that its key gives, so it may be exposed: it was altered, \
         or a cheating server issued it. If the server and the tenant are the right ones, have its \
         user set a new password"
    )]
    MayBeExposed,
    /// The pad has another length than was asked for.
    #[error("the server's pad has another length than the record's; check the transport")]
    WrongLength,
}

impl PadDraft {
    /// Starts a record for a password. This runs Argon2id, so it blocks.
    ///
    /// # Errors
    /// [`Error::PasswordTooLong`] and [`Error::OutOfMemory`].
    pub fn new(password: &[u8], costs: Costs, rng: &mut impl CryptoRng) -> Result<Self, Error> {
        let mut salt = [0; argon2::SALT_LEN];
        rng.fill_bytes(&mut salt);
        let inner = argon2::native(&argon2::SHORT_NATIVE, costs, &salt);
        let (digest, _) = inner.digest(password)?;
        Ok(Self::of_digest(inner, &digest, Spelling::default(), rng))
    }

    /// Starts a record that accepts the password of an existing hash, and can give that hash back.
    ///
    /// Of a PBKDF2 or scrypt digest that cannot fit, it keeps the first 32 bytes.
    ///
    /// # Errors
    /// [`FormatError::DoesNotFit`], [`FormatError::OddSpelling`] and [`FormatError::DigestInSetting`].
    pub fn wrap(hash: &ExistingHash, rng: &mut impl CryptoRng) -> Result<Self, FormatError> {
        let (hash, spelling, _) = fitted(hash)?;
        Ok(Self::of_digest(hash.inner, &hash.digest, spelling, rng))
    }

    /// What to ask the server's pad for. It says nothing of the password.
    pub fn stem(&self) -> Stem {
        stem_of(&self.secret, &self.inner)
    }

    /// Completes the record with what the key that `key_id` names issued.
    ///
    /// # Errors
    /// [`PadError::WrongLength`].
    pub fn finish(self, key_id: KeyId, issued: &Issued) -> Result<Record, PadError> {
        let digest = shifted(&self.mixed, &issued.pad)?.to_vec();
        let masked = Masked { spelling: self.spelling, secret: self.secret, digest };
        Ok(Record::padded(key_id, self.inner, masked, &issued.nonce, &issued.pad.check))
    }

    fn of_digest(
        inner: InnerHash,
        digest: &[u8],
        spelling: Spelling,
        rng: &mut impl CryptoRng,
    ) -> Self {
        let mut secret = vec![0; formats::secret_len(&inner, spelling)];
        rng.fill_bytes(&mut secret);
        Self { mixed: mix(&secret, &inner, digest), inner, spelling, secret }
    }
}

impl ExistingHash {
    /// How many characters its record will have, with the first `$`.
    ///
    /// # Errors
    /// Those of [`PadDraft::wrap`].
    pub fn record_len(&self) -> Result<usize, FormatError> {
        fitted(self).map(|(.., len)| len)
    }
}

impl Record {
    /// This record under `new_key` and no other, with its length and tag unchanged.
    ///
    /// # Errors
    /// Any [`PadError`].
    pub fn updated(&self, new_key: KeyId, update: &Update) -> Result<Self, PadError> {
        let masked = self.masked_under(&update.old_check)?;
        let digest = shifted(&masked.digest, &update.shift)?.to_vec();
        let masked = Masked { digest, ..masked.clone() };
        let inner = self.fields.inner.clone();
        Ok(Self::padded(new_key, inner, masked, &self.fields.nonce, &update.shift.check))
    }

    /// The hash that this record holds, from the pad that its key released.
    ///
    /// # Errors
    /// Any [`PadError`].
    pub fn unwrapped(&self, pad: &Pad) -> Result<Unwrapped, PadError> {
        let masked = self.masked_under(&pad.check)?;
        let inner = &self.fields.inner;
        let digest = unmix(&masked.secret, inner, &shifted(&masked.digest, pad)?);
        let spelled = formats::spell(inner, &digest, masked.spelling);
        // Reading a record tries its spelling, and no spelling depends on the digest's bytes.
        let (text, format) = spelled.expect("a record's spelling holds its hash");
        Ok(Unwrapped { text, format })
    }

    /// The salt that its hash was [read with](super::Apart::salt), if any. The hash that it unwraps to
    /// lacks that, so the table must still have it, as it is or in hex.
    pub fn salt_apart(&self) -> Option<&[u8]> {
        let spelling = self.fields.masked.as_ref()?.spelling;
        let layout = formats::layouts::of(spelling)?;
        layout.leaves_salt_apart(spelling).then_some(&self.fields.inner.salt)
    }

    fn masked_under(&self, check: &Check) -> Result<&Masked, PadError> {
        let masked = self.fields.masked.as_deref().ok_or(PadError::OlderFormat)?;
        let ours = &self.fields.hash;
        if check[..ours.len()].ct_eq(ours).into() {
            Ok(masked)
        } else {
            Err(PadError::MayBeExposed)
        }
    }
}

impl Unwrapped {
    /// A wrapped hash as its own library spelled it, or else an Argon2id hash as a PHC string, of
    /// the password in NFC.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The same with the label that Django needs before an Argon2 or bcrypt hash, if it lacks that.
    pub fn django_form(&self) -> Zeroizing<String> {
        self.in_form(RecordForm::Django)
    }

    /// The same for a record that was stored in this form, with its framework's label.
    pub fn in_form(&self, form: RecordForm) -> Zeroizing<String> {
        let label = match (form, self.format) {
            _ if !self.text.starts_with('$') => "",
            (RecordForm::Django, "argon2") => "argon2",
            (RecordForm::Django, "bcrypt") => "bcrypt$",
            (RecordForm::Spring, "argon2") => "{argon2}",
            (RecordForm::Spring, "bcrypt") => "{bcrypt}",
            (RecordForm::Spring, "spring-scrypt") => "{scrypt}",
            _ => "",
        };
        Zeroizing::new([label, &self.text].concat())
    }

    /// The name of its format, as [`ExistingHash::format`] gives it.
    pub fn format(&self) -> &'static str {
        self.format
    }
}

/// The hash as a record keeps it, its spelling, and that record's length.
fn fitted(hash: &ExistingHash) -> Result<(ExistingHash, Spelling, usize), FormatError> {
    hash.spelling.ok_or(FormatError::OddSpelling)?;
    formats::custom::check_setting(hash)?;
    let fit = |hash: ExistingHash| {
        let spelling = hash.spelling.filter(|_| hash.digest.len() <= Stem::MAX_PAD_LEN)?;
        let secret = vec![0; formats::secret_len(&hash.inner, spelling)];
        let masked = Masked { spelling, secret, digest: vec![0; pad_len(&hash.inner)] };
        let blank = Record::padded([0; 8].into(), hash.inner.clone(), masked, &[0; 8], &[0; 12]);
        let len = blank.to_string().len();
        (len <= Record::MAX_LEN).then_some((hash, spelling, len))
    };
    let whole = if formats::is_djangos_scrypt(hash) { None } else { fit(hash.clone()) };
    whole.or_else(|| fit(formats::shortened(hash)?)).ok_or(FormatError::DoesNotFit)
}

fn shifted(bytes: &[u8], pad: &Pad) -> Result<Zeroizing<Vec<u8>>, PadError> {
    match bytes.len() == pad.bytes.len() {
        true => Ok(xor(bytes, &pad.bytes)),
        false => Err(PadError::WrongLength),
    }
}

impl ZeroizeOnDrop for PadDraft {}
impl ZeroizeOnDrop for Unwrapped {}

redacted_debug!(PadDraft);
redacted_debug!(Unwrapped);
