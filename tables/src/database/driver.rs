//! What each database's driver gives: values, and the shape of a table.

use std::fmt;

use crate::error::DatabaseError;

pub(super) type Result<T> = std::result::Result<T, DatabaseError>;
pub(super) type Row = Vec<Value>;

pub(super) const IS_VIEW: &str = "it is a view or the like; name the table behind it";

/// Two values are equal only if their bytes are, whatever the column's collation.
#[derive(Clone, PartialEq)]
pub(super) enum Value {
    Null,
    Integer(i64),
    Real(f64),
    Text(Vec<u8>),
    Blob(Vec<u8>),
}

/// Where the databases' SQL differs.
pub(super) struct Dialect {
    pub(super) quote: char,
    /// Whether parameters are `$1`, `$2` and so on, or else `?`.
    pub(super) numbers_parameters: bool,
    /// Whether `(a, b) > (?, ?)` uses an index.
    pub(super) seeks_by_row: bool,
    /// Follows the table's name.
    pub(super) index_hint: &'static str,
    pub(super) begin: &'static str,
    /// Ends a `SELECT`, to lock its rows. It passes over those that others have locked, since
    /// waiting for one would hold up the logins of all the rest.
    pub(super) lock: &'static str,
}

/// A table, as its database describes it.
pub(super) struct Shape {
    pub(super) columns: Vec<Column>,
    pub(super) has_triggers: bool,
}

#[derive(Clone)]
pub(super) struct Column {
    pub(super) name: String,
    pub(super) type_name: String,
    /// Its place in the primary key, from 1.
    pub(super) key_rank: Option<usize>,
    /// How to go through the table by it, if its type allows that.
    pub(super) as_key: Option<Conversion>,
    /// How to read it as text or bytes, if its type can hold a record.
    pub(super) as_cell: Option<Around>,
    /// The most characters that it holds.
    pub(super) width: Option<usize>,
}

/// Takes a key out of the database and back in, with nothing lost.
#[derive(Clone, Default)]
pub(super) struct Conversion {
    pub(super) read: Around,
    pub(super) bind: Around,
}

/// The SQL before and after a name or a parameter.
#[derive(Clone, Default)]
pub(super) struct Around(pub(super) &'static str, pub(super) String);

impl Around {
    pub(super) fn cast(type_name: &str) -> Self {
        Self("CAST(", format!(" AS {type_name})"))
    }

    pub(super) fn put(&self, middle: &str) -> String {
        format!("{}{middle}{}", self.0, self.1)
    }
}

impl Dialect {
    pub(super) fn quoted(&self, name: &str) -> String {
        let quote = self.quote;
        format!("{quote}{}{quote}", name.replace(quote, &format!("{quote}{quote}")))
    }

    pub(super) fn qualified(&self, schema: Option<&str>, table: &str) -> String {
        let names: Vec<_> = schema.into_iter().chain([table]).map(|it| self.quoted(it)).collect();
        names.join(".")
    }
}

impl Value {
    pub(super) fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(bytes) | Self::Blob(bytes) => bytes,
            _ => &[],
        }
    }

    pub(super) fn text(&self) -> String {
        match self {
            Self::Integer(number) => number.to_string(),
            other => String::from_utf8_lossy(other.bytes()).into(),
        }
    }

    pub(super) fn number(&self) -> Option<usize> {
        self.text().parse().ok()
    }

    /// Other bytes, stored as these are. SQLite chooses that for each row.
    pub(super) fn with(&self, bytes: Vec<u8>) -> Self {
        match self {
            Self::Blob(_) => Self::Blob(bytes),
            _ => Self::Text(bytes),
        }
    }
}

impl From<Option<&str>> for Value {
    fn from(text: Option<&str>) -> Self {
        text.map_or(Self::Null, |text| Self::Text(text.into()))
    }
}

/// For a key in a message. Users may have chosen its text.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Real(number) => number.fmt(f),
            Self::Blob(bytes) => f.write_str(&hex::encode(bytes)),
            Self::Integer(_) | Self::Text(_) => self.text().escape_debug().fmt(f),
        }
    }
}

pub(super) fn unusable(message: impl Into<String>) -> DatabaseError {
    DatabaseError::Unusable(message.into())
}
