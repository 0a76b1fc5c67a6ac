//! Hashes that other software made.

use zeroize::{ZeroizeOnDrop, Zeroizing};

use super::inner::{HashScheme, InnerHash};
use super::{FormatError, RecordForm, packed};
use oprf_core::labels;

/// A password hash that other software made, parsed from its usual string. It can become a record
/// without its password.
///
/// `docs/spec/hash-formats.md` lists the formats. `parse` takes those whose text says what it is,
/// [`read`](Self::read) also those that must be named, and [`custom`](Self::custom) any other.
#[derive(Clone)]
pub struct ExistingHash {
    pub(super) inner: InnerHash,
    pub(super) digest: Zeroizing<Vec<u8>>,
    format: &'static str,
    open_len: Option<usize>,
    pub(super) may_be_cut: bool,
    pub(super) form: RecordForm,
    /// `None` if no writer gives its text again.
    pub(super) spelling: Option<Spelling>,
}

/// What it takes, beside a hash's values, to write its text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Spelling {
    /// One of the scheme's ways to write it.
    pub(super) style: u32,
    /// The label's place in the list of labels, from 1, or 0 for none. From 32, it is a layout.
    pub(super) label: u32,
    /// Bit i is set if the label's character i has the other case than in that list.
    pub(super) case: u32,
}

impl ExistingHash {
    /// No hash that can be wrapped has more characters than this.
    pub const MAX_LEN: usize = 2048;

    /// The name of its format, such as `bcrypt` or `django-pbkdf2-sha256`.
    pub fn format(&self) -> &'static str {
        self.format
    }

    /// The length in bytes of its last field, if its format does not fix that length.
    ///
    /// Such a hash may still parse after it was cut short, and then matches no password. Only the
    /// other hashes of its table can show that.
    pub fn open_len(&self) -> Option<usize> {
        self.open_len
    }

    /// Its [`open_len`](Self::open_len), if no common library writes that length, and a cut would
    /// spoil the hash. A narrow column cuts every row alike, so have the user confirm it.
    pub fn unusual_len(&self) -> Option<usize> {
        self.open_len.filter(|_| self.may_be_cut)
    }

    /// The form in which the framework that made this hash can store its record.
    pub fn form(&self) -> RecordForm {
        self.form
    }

    /// Says that C's `crypt`, or PHP's, made the hash, and so ignored all input from the first NUL.
    ///
    /// That matters if passwords were pre-hashed to raw bytes. It changes nothing for a format that
    /// `crypt` does not make.
    #[must_use]
    pub fn cut_at_nul(mut self) -> Self {
        self.inner = self.inner.with_cut_at_nul(true);
        self
    }

    /// The tag by which the server throttles checks against the hash while it is not wrapped.
    ///
    /// Hashes that share a salt share a tag.
    pub fn tag(&self) -> [u8; 32] {
        // The server sees the tag, and may guess a salt of any length. With the digest in it, the
        // tag would let the server test passwords.
        labels::UNWRAPPED_TAG.hash(&[&self.inner.salt])
    }

    pub(super) fn new(
        format: &'static str,
        scheme: &'static HashScheme,
        costs: &[u32],
        salt: &[u8],
        digest: Zeroizing<Vec<u8>>,
    ) -> Result<Self, FormatError> {
        let inner = InnerHash::new(scheme, costs, salt, digest.len())?;
        packed::check_room(&inner)?;
        let form = RecordForm::Plain;
        Ok(Self { inner, digest, format, open_len: None, may_be_cut: false, form, spelling: None })
    }

    /// Marks a hash whose format does not fix the length of its digest, which comes last.
    pub(super) fn open_ended(self) -> Self {
        let len = self.digest.len();
        self.with_open_len(len)
    }

    pub(super) fn with_open_len(self, len: usize) -> Self {
        Self { open_len: Some(len), ..self }
    }
}

impl ZeroizeOnDrop for ExistingHash {}

oprf_core::redacted_debug!(ExistingHash);
