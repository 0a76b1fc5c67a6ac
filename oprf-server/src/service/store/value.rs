//! The values that both databases hold.

use std::str::FromStr;

use crate::service::Error;

/// A parameter or a column. The schema has no NULL.
#[derive(Clone)]
pub(super) enum SqlValue {
    Int(i64),
    Text(String),
    Bytes(Vec<u8>),
}

impl From<i64> for SqlValue {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<u32> for SqlValue {
    fn from(value: u32) -> Self {
        Self::Int(value.into())
    }
}

impl From<&str> for SqlValue {
    fn from(value: &str) -> Self {
        Self::Text(value.to_owned())
    }
}

impl From<&[u8]> for SqlValue {
    fn from(value: &[u8]) -> Self {
        Self::Bytes(value.to_vec())
    }
}

impl<const N: usize> From<&[u8; N]> for SqlValue {
    fn from(value: &[u8; N]) -> Self {
        Self::Bytes(value.to_vec())
    }
}

pub(super) struct SqlRow(pub(super) Vec<SqlValue>);

impl SqlRow {
    pub(super) fn int<T: TryFrom<i64>>(&self, column: usize) -> Result<T, Error> {
        match self.0.get(column) {
            Some(&SqlValue::Int(value)) => value.try_into().map_err(|_| unexpected()),
            _ => Err(unexpected()),
        }
    }

    pub(super) fn text<T: FromStr>(&self, column: usize) -> Result<T, Error> {
        match self.0.get(column) {
            Some(SqlValue::Text(value)) => value.parse().map_err(|_| unexpected()),
            _ => Err(unexpected()),
        }
    }

    pub(super) fn bytes<'a, T: TryFrom<&'a [u8]>>(&'a self, column: usize) -> Result<T, Error> {
        match self.0.get(column) {
            Some(SqlValue::Bytes(value)) => value[..].try_into().map_err(|_| unexpected()),
            _ => Err(unexpected()),
        }
    }
}

pub(super) fn unexpected() -> Error {
    Error::database("the database holds a value that dmoprf did not write: restore a backup")
}
