//! Hashes whose format the user names, and what a row keeps of one beside it.

use oprf_client::password::{Apart, ExistingHash, FormatError, HashFormat};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::event::Finding;

const USUAL_SALT_COLUMNS: [&str; 7] =
    ["salt", "password_salt", "PasswordSalt", "pass_salt", "pw_salt", "pwd_salt", "user_salt"];

/// The format of a table's hashes that do not say what they are.
#[derive(Clone, Copy, Debug)]
pub struct Named<'a> {
    /// The format.
    pub format: HashFormat,
    /// The column of salts, if those are stored apart. In JSON, a key beside the hash's.
    ///
    /// A format with no such salt refuses a row that has one under a usual name such as `salt`,
    /// unless this is empty.
    pub salt_column: Option<&'a str>,
}

/// A named format, and where the table keeps the rest of each hash.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Located<Column> {
    #[serde(serialize_with = "write_name", deserialize_with = "read_name")]
    format: HashFormat,
    /// Of the salts, and of the algorithms.
    pub(crate) columns: [Option<Column>; 2],
}

/// What one row's hash is read with.
#[derive(Default)]
pub(crate) struct Beside {
    format: Option<HashFormat>,
    has_salt_column: bool,
    salt: Option<String>,
    algorithm: Option<String>,
}

impl<'a> Named<'a> {
    /// Each name that [`locate`](Self::locate) may look for.
    pub(super) fn other_columns(self) -> Vec<&'a str> {
        let given = [self.salt_column, self.format.algorithm_column()];
        given.into_iter().flatten().chain(USUAL_SALT_COLUMNS).collect()
    }

    pub(crate) fn locate<Column, E>(
        self,
        mut find: impl FnMut(&str) -> Result<Column, E>,
    ) -> Result<Located<Column>, E> {
        let salt = match self.salt_column {
            Some("") => None,
            Some(name) => Some(find(name)?),
            None if self.format.takes_salt() => None,
            // If the hashes have these salts, no password would match their records.
            None => USUAL_SALT_COLUMNS.into_iter().find_map(|name| find(name).ok()),
        };
        // If this one is missing, each hash that needs it says so.
        let algorithm = self.format.algorithm_column().and_then(|name| find(name).ok());
        Ok(Located { format: self.format, columns: [salt, algorithm] })
    }
}

impl<Column> Located<Column> {
    /// `cell` gives a row's exact value in a column, unless that is in doubt.
    pub(crate) fn beside(&self, cell: impl Fn(&Column) -> Option<Vec<u8>>) -> Beside {
        let [salt, algorithm] = self.columns.each_ref().map(|column| {
            let bytes = cell(column.as_ref()?).filter(|it| !it.is_empty() && !is_null(it));
            String::from_utf8(bytes?).ok()
        });
        let has_salt_column = self.columns[0].is_some();
        Beside { format: Some(self.format), has_salt_column, salt, algorithm }
    }
}

impl Beside {
    pub(super) fn read(&self, text: &str) -> Result<ExistingHash, FormatError> {
        let apart = Apart { salt: self.salt.as_deref(), algorithm: self.algorithm.as_deref() };
        ExistingHash::read(text, self.format, apart)
    }

    pub(super) fn finding(&self, problem: FormatError) -> Finding {
        match problem {
            FormatError::NeedsSalt if self.has_salt_column => Finding::BadSalt,
            problem => Finding::BadHash(problem),
        }
    }
}

pub(super) fn is_null(text: &[u8]) -> bool {
    text.eq_ignore_ascii_case(b"null") || text == b"\\N"
}

fn write_name<S: Serializer>(format: &HashFormat, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(format)
}

fn read_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<HashFormat, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
}
