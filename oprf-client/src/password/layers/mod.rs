//! Adding a layer to a record, and checking a password through all of a record's layers.
//!
//! ```text
//! tag(i)  = SHA-256(frame("dmoprf-v1 layer tag", nonce, i))
//! hash(i) = the first 16 bytes of OPRF(tag(i), frame(nonce, hash(i − 1)))
//! ```

#[cfg(test)]
mod tests;

use oprf_core::KeyId;
use oprf_core::pads::PadId;
use oprf_core::{Output, redacted_debug};
use subtle::{Choice, ConstantTimeEq};
use zeroize::{ZeroizeOnDrop, Zeroizing};

use super::formats::{self, argon2};
use super::inner::Coverage;
use super::query::{input_of, layer_tag, mix, xor};
use super::record::HASH_LEN;
use super::{Error, ErrorKind, ExistingHash, Record, ServiceError};

/// A record's next layer, which still lacks the PRF's output on [`tag`](Self::tag) and
/// [`input`](Self::input).
pub struct LayerDraft {
    record: Record,
    input: Zeroizing<Vec<u8>>,
    len: usize,
}

impl LayerDraft {
    /// `None` if the record has [`Record::MAX_LAYERS`], or would pass [`Record::MAX_LEN`]. Also for
    /// format 3, which takes no layers, and is [updated](Record::updated) instead.
    ///
    /// The new key must be of the same server and tenant as the record's others, or no client can
    /// verify the result.
    pub fn new(record: &Record) -> Option<Self> {
        let len = record.len_with_layer()?;
        let input = input_of(&record.fields.nonce, &record.fields.hash[..HASH_LEN]);
        Some(Self { len, record: record.clone(), input })
    }

    /// How many characters the record will have, with its first `$`.
    pub fn record_len(&self) -> usize {
        self.len
    }

    /// The tag to evaluate under, as for [`Draft::tag`](super::Draft::tag).
    pub fn tag(&self) -> [u8; 32] {
        layer_tag(&self.record.fields.nonce, self.record.key_ids().len())
    }

    /// The secret input to evaluate.
    pub fn input(&self) -> &[u8] {
        &self.input
    }

    /// Completes the record with the output of the key that `key_id` names.
    pub fn finish(self, key_id: KeyId, output: &Output) -> Record {
        self.record.with_layer(key_id, output.as_bytes())
    }
}

/// A password on its way to being checked against a record of any format and number of layers.
///
/// ```
/// # use oprf_client::{Output, password::{Error, KeyId, LayeredAttempt, Record}};
/// # fn check(password: &[u8], record: &Record, evaluate: fn(KeyId, &[u8], &[u8]) -> Output)
/// # -> Result<(), Error> {
/// let mut attempt = LayeredAttempt::new(password, record)?;
/// while let Some((key_id, tag, input)) = attempt.query() {
///     attempt.answer(&evaluate(key_id, &tag, input));
/// }
/// attempt.finish()
/// # }
/// ```
///
/// A record keeps only its last layer's hash, so a wrong password goes through every layer too.
pub struct LayeredAttempt {
    record: Record,
    input: Zeroizing<Vec<u8>>,
    digest: Zeroizing<Vec<u8>>,
    coverage: Coverage,
    answers: usize,
    /// The latest answer, boxed so that moves leave no copy.
    output: Box<Output>,
}

/// A password that matched its record.
pub struct Match(LayeredAttempt);

impl LayeredAttempt {
    /// Runs the record's inner hash on the password, so it blocks.
    ///
    /// # Errors
    /// [`Error::PasswordTooLong`], [`Error::OutOfMemory`] and [`Error::NeedsCustomHash`].
    pub fn new(password: &[u8], record: &Record) -> Result<Self, Error> {
        Ok(Self::of_digest(record.fields.inner.digest(password)?, record))
    }

    pub(super) fn of_digest(
        (digest, coverage): (Zeroizing<Vec<u8>>, Coverage),
        record: &Record,
    ) -> Self {
        let fields = &record.fields;
        let input = match &fields.masked {
            // For the right password, this is the pad.
            Some(masked) => xor(&masked.digest, &mix(&masked.secret, &fields.inner, &digest)),
            None => input_of(&fields.nonce, &digest),
        };
        let output = Box::new([0; 32].into());
        Self { record: record.clone(), input, digest, coverage, answers: 0, output }
    }

    /// Whether, after a match, a new record of this password may replace the old one.
    ///
    /// It may not if a wrapped hash ignored part of the password, as bcrypt does from 72 bytes on.
    /// The match may then be another password's, and the owner would be locked out.
    pub fn may_replace(&self) -> bool {
        self.coverage == Coverage::Whole
    }

    /// The key, the tag and the secret input of the next evaluation, or `None` after the last.
    pub fn query(&self) -> Option<(KeyId, [u8; 32], &[u8])> {
        let key_id = *self.record.key_ids().get(self.answers)?;
        Some((key_id, self.record.tag_of_layer(self.answers), &self.input))
    }

    /// Takes the output for the last [`query`](Self::query). With none open, it does nothing.
    pub fn answer(&mut self, output: &Output) {
        if self.answers < self.record.key_ids().len() {
            *self.output = output.clone();
            self.input = input_of(&self.record.fields.nonce, &output.as_bytes()[..HASH_LEN]);
            self.answers += 1;
        }
    }

    /// Only a match is `Ok`. The comparison takes constant time.
    ///
    /// # Errors
    /// [`Error::WrongPassword`], or [`Error::Service`] if a query has no answer yet.
    pub fn finish(self) -> Result<(), Error> {
        self.into_match().map(drop)
    }

    /// Ends as [`finish`](Self::finish) does, with what a replacement or a receipt takes.
    ///
    /// # Errors
    /// Those of `finish`.
    pub fn into_match(self) -> Result<Match, Error> {
        if self.query().is_some() {
            let message = "a layer of the record was not evaluated; answer every query first";
            return Err(ServiceError::new(ErrorKind::InvalidInput, message).into());
        }
        let hash = &self.record.fields.hash;
        let is_equal = self.output.as_bytes()[..hash.len()].ct_eq(hash);
        // In format 3 the empty digest of a password that is too long is filled up with zeros, and
        // a hash that was written to lock an account may have just those.
        let matches = is_equal & Choice::from(u8::from(self.coverage != Coverage::TooLong));
        if matches.into() { Ok(Match(self)) } else { Err(Error::WrongPassword) }
    }
}

impl Match {
    /// As [`LayeredAttempt::may_replace`]. If not, wrap [`wrapped_hash`](Self::wrapped_hash) afresh.
    pub fn may_replace(&self) -> bool {
        self.0.may_replace()
    }

    /// The hash that the record wraps, or `None` for a record that was made from its password.
    ///
    /// Formats 1 and 2 do not say how it was spelled, so it takes its likeliest spelling.
    pub fn wrapped_hash(&self) -> Option<ExistingHash> {
        let fields = &self.0.record.fields;
        if fields.inner.is(&argon2::NATIVE) {
            return None;
        }
        let spelling = fields.masked.as_ref().map(|masked| masked.spelling);
        formats::rebuilt(&fields.inner, &self.0.digest, spelling)
    }

    /// What a receipt names. Formats 1 and 2 have no receipts.
    pub fn pad_id(&self) -> Option<PadId> {
        self.0.record.pad_id()
    }

    /// The whole output, from which [`Receipt::new`](oprf_core::pads::Receipt::new) makes a receipt.
    pub fn output(&self) -> &Output {
        &self.0.output
    }
}

impl ZeroizeOnDrop for LayerDraft {}
impl ZeroizeOnDrop for LayeredAttempt {}
impl ZeroizeOnDrop for Match {}

redacted_debug!(LayerDraft);
redacted_debug!(LayeredAttempt);
redacted_debug!(Match);
