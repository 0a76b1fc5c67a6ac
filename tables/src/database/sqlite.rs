//! SQLite. Its statements run on the caller's thread.

use std::path::Path;
use std::time::Duration;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, params_from_iter};

use super::driver::{
    Around, Column, Conversion, Dialect, IS_VIEW, Result, Row, Shape, Value, unusable,
};
use crate::error::DatabaseError;

pub(super) const DIALECT: Dialect = Dialect {
    quote: '"',
    numbers_parameters: false,
    seeks_by_row: true,
    index_hint: "",
    // This locks the whole file.
    begin: "BEGIN IMMEDIATE",
    lock: "",
};

/// For another program's write to end.
const PATIENCE: Duration = Duration::from_secs(30);

const TABLE: &str = "SELECT type FROM pragma_table_list(?2) WHERE schema = ?1";
const COLUMNS: &str = "SELECT name, type, nullif(pk, 0) FROM pragma_table_info(?2, ?1)";
const TRIGGERS: &str = "SELECT 1 FROM sqlite_schema
    WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE AND sql LIKE '%UPDATE%'";

pub(super) struct Sqlite(Connection);

impl Sqlite {
    pub(super) fn open(path: &str, may_write: bool) -> Result<Self> {
        if !Path::new(path).is_file() {
            return Err(unusable(format!("there is no file {path:?}")));
        }
        let flags = match may_write {
            true => OpenFlags::SQLITE_OPEN_READ_WRITE,
            false => OpenFlags::SQLITE_OPEN_READ_ONLY,
        };
        let connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(PATIENCE)?;
        // Free space would keep the old hashes.
        connection.pragma_update(None, "secure_delete", true)?;
        Ok(Self(connection))
    }

    pub(super) fn describe(&self, schema: Option<&str>, table: &str) -> Result<Option<Shape>> {
        let name = [schema.or(Some("main")).into(), Some(table).into()];
        let Some(about) = self.query(TABLE, &name)?.pop() else { return Ok(None) };
        if about[0].bytes() != b"table" {
            return Err(unusable(IS_VIEW));
        }
        let columns: Vec<_> = self.query(COLUMNS, &name)?.iter().map(column).collect();
        for key in columns.iter().filter(|column| column.key_rank.is_some()) {
            let [table, key] = [table, &key.name].map(|name| DIALECT.quoted(name));
            let nulls = format!("SELECT 1 FROM {table} WHERE {key} IS NULL LIMIT 1");
            if !self.query(&nulls, &[])?.is_empty() {
                return Err(unusable(format!(
                    "its primary key {key} is NULL in some row; fill it"
                )));
            }
        }
        let key = columns.iter().filter(|column| column.key_rank.is_some());
        let key = Vec::from_iter(key.map(|column| DIALECT.quoted(&column.name))).join(", ");
        let twins =
            format!("SELECT 1 FROM {} GROUP BY {key} HAVING count(*) > 1", DIALECT.quoted(table));
        if !key.is_empty() && !self.query(&format!("{twins} LIMIT 1"), &[])?.is_empty() {
            return Err(unusable("two rows have one key by its columns' collation; export it"));
        }
        Ok(Some(Shape { columns, has_triggers: !self.query(TRIGGERS, &name[1..])?.is_empty() }))
    }

    pub(super) fn query(&self, sql: &str, values: &[Value]) -> Result<Vec<Row>> {
        let mut statement = self.0.prepare_cached(sql)?;
        let width = statement.column_count();
        let read =
            |row: &rusqlite::Row<'_>| (0..width).map(|at| row.get_ref(at).map(value)).collect();
        let rows = statement.query_map(params_from_iter(values.iter().map(bound)), read)?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    pub(super) fn run(&self, script: &str) -> Result<()> {
        Ok(self.0.execute_batch(script)?)
    }
}

/// Any column holds any value, whatever type and width it declares.
fn column(about: &Row) -> Column {
    Column {
        name: about[0].text(),
        type_name: about[1].text(),
        key_rank: about[2].number(),
        as_key: Some(Conversion::default()),
        as_cell: Some(Around::default()),
        width: None,
    }
}

fn bound(value: &Value) -> ValueRef<'_> {
    match value {
        Value::Null => ValueRef::Null,
        Value::Integer(number) => ValueRef::Integer(*number),
        Value::Real(number) => ValueRef::Real(*number),
        Value::Text(bytes) => ValueRef::Text(bytes),
        Value::Blob(bytes) => ValueRef::Blob(bytes),
    }
}

fn value(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(number) => Value::Real(number),
        ValueRef::Text(bytes) => Value::Text(bytes.into()),
        ValueRef::Blob(bytes) => Value::Blob(bytes.into()),
    }
}

impl From<rusqlite::Error> for DatabaseError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::NotADatabase) => unusable("the file is no SQLite database"),
            _ => Self::Failed(format!("SQLite: {error}")),
        }
    }
}
