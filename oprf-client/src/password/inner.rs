//! The inner hash: what turns a password into the digest that the OPRF hardens.

use std::fmt;
use std::ops::RangeInclusive;

use zeroize::{Zeroize, Zeroizing};

use super::{Error, FormatError};
use crate::stretch;

/// A shorter digest would let wrong passwords through. The cap only bounds the work.
pub(super) const DIGEST_LENS: RangeInclusive<usize> = 10..=1024;

/// A function from a password, costs and a salt to a digest, with any pre-hash of its own.
pub(super) struct HashScheme {
    /// The letter that stands for it in records. It can never change.
    pub(super) code: u8,
    /// For people to read.
    pub(super) name: fn(&InnerHash) -> &'static str,
    /// A name for each of its costs. The name is empty for a number that only picks a variant.
    pub(super) cost_names: &'static [&'static str],
    /// `None` if each hash has a length of its own.
    pub(super) digest_len: Option<usize>,
    /// Whether C's `crypt` has this scheme, and so may have stopped reading the password at a NUL.
    pub(super) in_crypt: bool,
    /// Refuses what `run` cannot take, or would take too long over.
    pub(super) check: fn(&InnerHash) -> Result<(), FormatError>,
    pub(super) run: RunScheme,
}

type RunScheme = fn(&InnerHash, password: &[u8], digest: &mut [u8]) -> Result<Coverage, Error>;

/// How much of a password a scheme took in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Coverage {
    Whole,
    /// Some was ignored, so a password that matches may differ from the real one.
    Cut,
    /// It is past the scheme's cap, and matches nothing.
    TooLong,
}

/// A scheme with all of its inputs but the password. Every value has passed the scheme's check.
#[derive(Clone)]
pub(super) struct InnerHash {
    pub(super) scheme: &'static HashScheme,
    costs: Vec<u32>,
    pub(super) salt: Vec<u8>,
    pub(super) digest_len: usize,
    pub(super) cut_at_nul: bool,
}

impl InnerHash {
    pub(super) fn new(
        scheme: &'static HashScheme,
        costs: &[u32],
        salt: &[u8],
        digest_len: usize,
    ) -> Result<Self, FormatError> {
        if scheme.digest_len.is_some_and(|fixed| fixed != digest_len) {
            return Err(FormatError::Damaged { part: "digest" });
        }
        within("digest's length in bytes", digest_len as u64, DIGEST_LENS)?;
        assert_eq!(costs.len(), scheme.cost_names.len());
        let costs = costs.to_vec();
        let salt = salt.to_vec();
        let inner = Self { scheme, costs, salt, digest_len, cut_at_nul: false };
        (scheme.check)(&inner).map(|()| inner)
    }

    /// Only a scheme that C's `crypt` makes can have stopped at a NUL.
    pub(super) fn with_cut_at_nul(self, cut_at_nul: bool) -> Self {
        Self { cut_at_nul: cut_at_nul && self.scheme.in_crypt, ..self }
    }

    pub(super) fn is(&self, scheme: &HashScheme) -> bool {
        self.scheme.code == scheme.code
    }

    pub(super) fn cost_list(&self) -> &[u32] {
        &self.costs
    }

    /// The costs, for the scheme's own functions, which know their number.
    pub(super) fn costs<const N: usize>(&self) -> [u32; N] {
        self.costs[..].try_into().expect("a scheme has one number of costs")
    }

    pub(super) fn digest(&self, password: &[u8]) -> Result<(Zeroizing<Vec<u8>>, Coverage), Error> {
        stretch::check_length(password)?;
        let nul = self.cut_at_nul.then(|| password.iter().position(|byte| *byte == 0)).flatten();
        let mut digest = Zeroizing::new(vec![0; self.digest_len]);
        let taken = &password[..nul.unwrap_or(password.len())];
        let coverage = (self.scheme.run)(self, taken, &mut digest)?;
        // The empty digest matches nothing, but is still evaluated. An early error would show that
        // the user exists, at no cost to the rate limit.
        if coverage == Coverage::TooLong {
            digest.zeroize();
        }
        let is_cut = nul.is_some() && coverage == Coverage::Whole;
        Ok((digest, if is_cut { Coverage::Cut } else { coverage }))
    }
}

impl fmt::Debug for InnerHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", char::from(self.scheme.code), self.costs)
    }
}

/// Refuses a cost or a length that is out of range, in a message that gives the range.
pub(super) fn within(
    what: &'static str,
    value: impl Into<u64>,
    range: RangeInclusive<usize>,
) -> Result<(), FormatError> {
    let value = value.into();
    let min = *range.start() as u64;
    let max = *range.end() as u64;
    match (min..=max).contains(&value) {
        true => Ok(()),
        false => Err(FormatError::OutOfRange { what, value, min, max }),
    }
}
