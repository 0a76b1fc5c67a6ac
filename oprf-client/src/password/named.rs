//! Hashes whose text does not say what they are, so that their format must be named.

use std::fmt;
use std::str::FromStr;

use super::formats::{self, layouts};
use super::{ExistingHash, FormatError};

/// The formats whose rounds differ by row, each with the column in which its software keeps them.
const ALGORITHM_COLUMNS: [(&str, &str); 2] =
    [("discourse", "password_algorithm"), ("gitea", "passwd_hash_algo")];

/// The format of hashes that do not name their own, such as `md5`. Read it with `parse`.
///
/// `discourse` and `gitea` take each row's rounds from [`Apart::algorithm`]. Where all rows have the
/// same, they may follow the name instead, as in `discourse:64000`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HashFormat {
    name: &'static str,
    rounds: Option<u32>,
}

/// What a table keeps of a hash in other columns.
#[derive(Clone, Copy, Debug, Default)]
pub struct Apart<'a> {
    /// The salt, as the table has it.
    pub salt: Option<&'a str>,
    /// The row's value in [`HashFormat::algorithm_column`].
    pub algorithm: Option<&'a str>,
}

/// No [`HashFormat`] has that name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "no format has that name. The names are {}. Only discourse and gitea take rounds, as in \
     discourse:64000, and a hash that says what it is needs no name",
    HashFormat::names().join(", ")
)]
pub struct UnknownFormat;

impl HashFormat {
    /// Every format's name.
    pub fn names() -> Vec<&'static str> {
        let mut names: Vec<_> = layouts::named().map(layouts::Layout::option).collect();
        // The layouts of one name are next to each other.
        names.dedup();
        names
    }

    /// The names of the formats that this text could have.
    pub fn fitting(text: &str) -> Vec<&'static str> {
        Self::names().into_iter().filter(|name| layouts::fit(name, text).is_some()).collect()
    }

    /// Whether its salt may be [stored apart](Apart::salt).
    pub fn takes_salt(&self) -> bool {
        layouts::named().any(|layout| layout.option() == self.name && layout.takes_salt())
    }

    /// The column that gives each row's rounds, if this format needs one.
    pub fn algorithm_column(&self) -> Option<&'static str> {
        let found = ALGORITHM_COLUMNS.iter().find(|(name, _)| *name == self.name);
        found.filter(|_| self.rounds.is_none()).map(|(_, column)| *column)
    }

    /// `None` if the text does not fit this format.
    fn read(&self, text: &str, apart: Apart) -> Option<Result<ExistingHash, FormatError>> {
        let fit = layouts::fit(self.name, text)?;
        if apart.salt.is_some() && !self.takes_salt() {
            return Some(Err(FormatError::UnusedSalt));
        }
        let rounds = self.rounds.or_else(|| self.rounds_in(apart.algorithm?.trim_ascii()));
        Some(fit.into_hash(apart.salt, rounds).map(|hash| formats::as_spelled(hash, text)))
    }

    fn rounds_in(&self, algorithm: &str) -> Option<u32> {
        let between = |start, end| algorithm.strip_prefix(start)?.strip_suffix(end)?.parse().ok();
        match (self.name, algorithm) {
            ("gitea", "pbkdf2") => Some(10_000),
            ("gitea", _) => between("pbkdf2$", "$50"),
            _ => between("$pbkdf2-sha256$i=", ",l=32$"),
        }
    }
}

impl ExistingHash {
    /// Reads a table's value, less any space round it. One that does not fit `format` is read as
    /// `parse` reads it, so a table may also hold hashes that say what they are.
    ///
    /// # Errors
    /// Those of `parse`, and [`FormatError::NeedsFormat`] if it fits other formats than the one given.
    pub fn read(text: &str, format: Option<HashFormat>, apart: Apart) -> Result<Self, FormatError> {
        let text = text.trim_ascii();
        if let Some(named) = format.and_then(|format| format.read(text, apart)) {
            return named;
        }
        text.parse().map_err(|error| match HashFormat::fitting(text) {
            names if names.is_empty() || error == FormatError::HexForBase64 => error,
            names => FormatError::NeedsFormat(names),
        })
    }
}

impl FromStr for HashFormat {
    type Err = UnknownFormat;

    fn from_str(text: &str) -> Result<Self, UnknownFormat> {
        let (name, rounds) = match text.split_once(':') {
            Some((name, rounds)) => (name, Some(rounds.parse().map_err(|_| UnknownFormat)?)),
            None => (text, None),
        };
        let name = Self::names().into_iter().find(|known| known.eq_ignore_ascii_case(name));
        let format = Self { name: name.ok_or(UnknownFormat)?, rounds: None };
        match rounds {
            Some(_) if format.algorithm_column().is_none() => Err(UnknownFormat),
            _ => Ok(Self { rounds, ..format }),
        }
    }
}

impl fmt::Display for HashFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)?;
        self.rounds.map_or(Ok(()), |rounds| write!(f, ":{rounds}"))
    }
}
