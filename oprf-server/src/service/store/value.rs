//! The values that both databases hold, and the reading of rows into types.

use std::collections::VecDeque;

use crate::service::{ClientId, Error, Tenant};

/// A parameter or a column.
pub(super) enum SqlValue {
    Int(i64),
    Text(String),
    Bytes(Vec<u8>),
}

/// The columns of a row that are still unread. `None` is NULL, or a type that the schema lacks.
pub(super) struct Row(pub(super) VecDeque<Option<SqlValue>>);

/// What one statement of a write gives.
#[derive(Default)]
pub(super) struct Effect {
    /// How many rows it changed, or as a query yielded.
    pub(super) rows: u64,
    /// The first column of what it yielded, which must be whole numbers.
    pub(super) numbers: Vec<i64>,
}

impl Row {
    /// Reads as many columns as `T` has.
    pub(super) fn read<T: FromRow>(&mut self) -> Result<T, Error> {
        T::from_row(self)
    }
}

/// What a query can yield: a column, or a tuple or struct of columns in the order of the `SELECT`.
/// A column that is missing, NULL, of another type or out of range is an error.
pub(super) trait FromRow: Sized {
    fn from_row(row: &mut Row) -> Result<Self, Error>;
}

/// For a caller that can do without what is damaged. If `T` has several columns, it must come last,
/// since it may leave some unread.
impl<T: FromRow> FromRow for Result<T, Error> {
    fn from_row(row: &mut Row) -> Result<Self, Error> {
        Ok(row.read())
    }
}

/// Each line is a type, the kind of value that stores it, and the ways there and back.
macro_rules! columns {
    ($($type:ty: $kind:ident, $write:expr, $read:expr;)*) => {$(
        impl From<$type> for SqlValue {
            fn from(value: $type) -> Self {
                Self::$kind($write(value))
            }
        }

        impl FromRow for $type {
            fn from_row(row: &mut Row) -> Result<Self, Error> {
                let column = row.0.pop_front().flatten();
                let Some(SqlValue::$kind(value)) = column else { return Err(unexpected()) };
                $read(value).ok_or_else(unexpected)
            }
        }
    )*};
}

columns! {
    i64: Int, i64::from, Some;
    u32: Int, i64::from, |number| u32::try_from(number).ok();
    bool: Int, i64::from, |number| Some(number != 0);
    String: Text, String::from, Some;
    Tenant: Text, |tenant: Tenant| tenant.to_string(), |text: String| text.parse().ok();
    Vec<u8>: Bytes, Vec::from, Some;
    [u8; 16]: Bytes, Vec::from, |bytes: Vec<u8>| bytes.try_into().ok();
    [u8; 32]: Bytes, Vec::from, |bytes: Vec<u8>| bytes.try_into().ok();
    ClientId: Bytes, |id: ClientId| id.as_bytes().to_vec(),
        |bytes| <[u8; 32]>::try_from(bytes).ok().map(ClientId::from);
}

macro_rules! tuples {
    ($(($($part:ident),*))*) => {$(
        impl<$($part: FromRow),*> FromRow for ($($part,)*) {
            fn from_row(_row: &mut Row) -> Result<Self, Error> {
                Ok(($(_row.read::<$part>()?,)*))
            }
        }
    )*};
}

tuples! { () (A, B) (A, B, C) (A, B, C, D) (A, B, C, D, E, F) }

pub(super) fn unexpected() -> Error {
    Error::database("the database holds a value that dmoprf did not write: restore a backup")
}
