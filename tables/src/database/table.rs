//! A table in a database, which others go on reading and writing.

use std::fmt;

use super::connection::Connection;
use super::driver::{Column, Result, Row, Shape, Value, unusable};
use super::statement::{MAX_CELL_LEN, Statement, Statements};
use crate::error::{DatabaseError, SourceError};
use crate::event::{Finding, Place};
use crate::table::{Content, Located, Named, Piece, is_suspect, stray_under};

const PAGE_LEN: usize = 1000;

/// A column of hashes or records in a database's table.
pub struct LiveTable {
    connection: Connection,
    statements: Statements,
    /// For messages.
    name: String,
    key_names: Vec<String>,
    /// With places in a row.
    named: Option<Located<usize>>,
    /// The names of the columns that end a row: those that may hold salts if `unwraps`, and
    /// otherwise those that may hold more hashes.
    others: Vec<String>,
    unwraps: bool,
    pub(super) width: Option<usize>,
    has_triggers: bool,
}

/// Where in a database the hashes are. No name takes quotes.
#[derive(Clone, Copy, Debug)]
pub struct Names<'a> {
    /// `TABLE` or `SCHEMA.TABLE`.
    pub table: &'a str,
    /// The column of hashes or records.
    pub column: &'a str,
    /// How to read hashes that do not say what they are.
    pub named: Option<Named<'a>>,
    /// For an unwrap, where the salts are that were stored apart. A record whose salt is gone from
    /// there is kept, since it has the only copy.
    pub salts: Option<Salts<'a>>,
}

/// The columns in which to look for a row's salt.
#[derive(Clone, Copy, Debug)]
pub enum Salts<'a> {
    /// Each with "salt" in its name.
    Usual,
    /// This one.
    In(&'a str),
}

/// What a table is opened for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Only for a [`survey`](super::survey).
    Read,
    /// To [`convert`](super::convert) it.
    Write,
}

/// A row as it was read, and as it is to be.
pub(super) struct Edit {
    old: Row,
    new: Row,
}

impl LiveTable {
    /// Connects to `postgres://…`, `mysql://…`, `mariadb://…` or `sqlite:PATH`, and checks that the
    /// table suits. It needs a tokio runtime.
    pub async fn open(url: &str, names: Names<'_>, access: Access) -> Result<Self> {
        let mut connection = Connection::open(url, access == Access::Write).await?;
        let dialect = connection.dialect();
        let (table, Shape { columns, has_triggers }) = find(&mut connection, names.table).await?;

        let mut key: Vec<_> = columns.iter().filter(|it| it.key_rank.is_some()).collect();
        key.sort_by_key(|column| column.key_rank);
        if key.is_empty() {
            return Err(unusable(
                "it has no primary key to go through it by; add one, or export it",
            ));
        }
        let key_part = |column: &&Column| match &column.as_key {
            Some(conversion) => Ok((dialect.quoted(&column.name), conversion.clone())),
            None => Err(unsuited(column, "go through the table by; export it")),
        };
        let cell = |column: &Column, purpose| match &column.as_cell {
            Some(read) => Ok((dialect.quoted(&column.name), read.clone())),
            None => Err(unsuited(column, purpose)),
        };
        let column = column_named(&columns, names.column)?;
        if column.key_rank.is_some() {
            return Err(unusable("the column is part of the primary key; name that of the hashes"));
        }
        let mut cells = vec![cell(column, "hold a record; make it VARCHAR(255)")?];
        let locate = |name: &str| -> Result<usize> {
            let other = column_named(&columns, name)?;
            if other.name == column.name {
                return Err(unusable(SourceError::SaltsAreHashes.to_string()));
            }
            cells.push(cell(other, "read a salt from; export it as text")?);
            Ok(key.len() + cells.len() - 1)
        };
        let named = names.named.map(|named| named.locate(locate)).transpose()?;
        let is_wanted = |other: &&Column| match names.salts {
            Some(_) => other.name.to_lowercase().contains("salt"),
            // A hashed token is random, so it tests no guess.
            None if ["reset", "token"].iter().any(|it| other.name.to_lowercase().contains(it)) => {
                false
            }
            None => is_suspect(other.name.as_bytes()),
        };
        let others = match names.salts {
            Some(Salts::In(name)) => vec![column_named(&columns, name)?],
            _ => columns.iter().filter(is_wanted).filter(|it| it.as_cell.is_some()).collect(),
        };
        let others = Vec::from_iter(others.into_iter().filter(|other| other.name != column.name));
        for other in &others {
            cells.push(cell(other, "read a salt from; export it as text")?);
        }
        let statements = Statements {
            dialect,
            table,
            key: key.iter().map(key_part).collect::<Result<_>>()?,
            cells,
        };
        Ok(Self {
            connection,
            statements,
            name: format!("{}.{}", names.table, column.name),
            key_names: key.iter().map(|column| column.name.clone()).collect(),
            named,
            others: others.iter().map(|other| other.name.clone()).collect(),
            unwraps: names.salts.is_some(),
            width: column.width,
            has_triggers,
        })
    }

    /// Whether updates set off triggers, which may copy the old values or act on the change.
    pub fn has_triggers(&self) -> bool {
        self.has_triggers
    }

    /// Whether the same database has a table of this name, with rows or with none that can be read.
    pub async fn has_filled_sibling(&mut self, name: &str) -> bool {
        let any_row = format!("SELECT '' FROM {} LIMIT 1", self.connection.dialect().quoted(name));
        matches!(self.connection.describe(None, name).await, Ok(Some(_)))
            && !self.connection.query(&any_row, &[]).await.is_ok_and(|rows| rows.is_empty())
    }

    /// The rows that follow `last`, which then becomes the last of them. None at the table's end.
    pub(super) async fn page(&mut self, last: &mut Option<Row>) -> Result<Vec<Row>> {
        let rows = self.query(self.statements.page(last.as_ref(), PAGE_LEN)).await?;
        *last = rows.last().cloned();
        Ok(rows)
    }

    /// The row's cell, as the piece that is the table's `number`th.
    pub(super) fn piece(&self, row: &Row, number: u64) -> Piece {
        let parts = self.key_names.iter().zip(row).map(|(name, value)| format!("{name}={value}"));
        let key = parts.collect::<Vec<_>>().join(", ");
        let bytes = row[self.key_names.len()].bytes().to_vec();
        let beside = self.named.as_ref().map(|it| it.beside(|at| Some(row[*at].bytes().into())));
        let content = match bytes.len() {
            MAX_CELL_LEN.. => Content::Bad(Finding::NotAString),
            _ => Content::of_cell(&bytes, 0, &beside.unwrap_or_default()),
        };
        let mut others = self.others.iter().zip(&row[row.len() - self.others.len()..]);
        let mut lacks = |salt: &[u8]| {
            let in_hex = hex::encode(salt);
            let holds = |cell: &[u8]| cell == salt || cell.eq_ignore_ascii_case(in_hex.as_bytes());
            !others.any(|(_, value)| holds(value.bytes()))
        };
        let (content, stray) = match content {
            Content::Record(record, _)
                if self.unwraps && record.salt_apart().is_some_and(&mut lacks) =>
            {
                (Content::Bad(Finding::SaltGone), None)
            }
            content if self.unwraps => (content, None),
            content => (content, others.find_map(|(name, value)| stray_under(name, value.bytes()))),
        };
        Piece { place: Place { key: Some(key), ..Place::line(number) }, bytes, content, stray }
    }

    pub(super) fn edit(&self, old: Row, cell: Vec<u8>) -> Edit {
        let mut new = old.clone();
        let value: &mut Value = &mut new[self.key_names.len()];
        *value = value.with(cell);
        Edit { old, new }
    }

    /// In one transaction, writes those rows that are still as they were read, and counts them.
    pub(super) async fn write(&mut self, edits: &[Edit]) -> Result<usize> {
        self.connection.run(self.statements.dialect.begin).await?;
        let written = self.write_unchanged(edits).await;
        let ended = self.connection.run(if written.is_ok() { "COMMIT" } else { "ROLLBACK" }).await;
        written.and_then(|count| ended.map(|()| count))
    }

    async fn write_unchanged(&mut self, edits: &[Edit]) -> Result<usize> {
        let old: Vec<_> = edits.iter().map(|edit| &edit.old).collect();
        let now = self.query(self.statements.lock(&old)).await?;
        let unchanged = edits.iter().filter(|edit| now.contains(&edit.old));
        let new: Vec<_> = unchanged.map(|edit| &edit.new).collect();
        if new.is_empty() {
            return Ok(0);
        }
        self.query(self.statements.update(&new)).await?;
        let stored = self.query(self.statements.lock(&new)).await?;
        // A trigger may well change the other columns, such as `password_changed_at`.
        let own = ..=self.key_names.len();
        let is_stored = |row: &&Row| stored.iter().any(|stored| stored[own] == row[own]);
        if stored.len() != new.len() || !new.iter().all(is_stored) {
            return Err(DatabaseError::Altered);
        }
        Ok(new.len())
    }

    async fn query(&mut self, (sql, values): Statement) -> Result<Vec<Row>> {
        self.connection.query(&sql, &values).await
    }
}

impl fmt::Display for LiveTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl fmt::Debug for LiveTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LiveTable").field("name", &self.name).finish_non_exhaustive()
    }
}

/// The table's quoted name, and its shape. A dot is part of the name if such a table exists.
async fn find(connection: &mut Connection, name: &str) -> Result<(String, Shape)> {
    let in_schema = name.split_once('.').map(|(schema, table)| (Some(schema), table));
    for (schema, table) in [(None, name)].into_iter().chain(in_schema) {
        if let Some(shape) = connection.describe(schema, table).await? {
            return Ok((connection.dialect().qualified(schema, table), shape));
        }
    }
    Err(unusable(
        "the database has no such table; write TABLE or SCHEMA.TABLE, with its capitals and no quotes",
    ))
}

/// The column with this name, or else the only one that has it in another case.
fn column_named<'a>(columns: &'a [Column], name: &str) -> Result<&'a Column> {
    let alike: Vec<_> = columns.iter().filter(|it| it.name.eq_ignore_ascii_case(name)).collect();
    match (alike.iter().find(|column| column.name == name), &alike[..]) {
        (Some(column), _) | (None, [column]) => Ok(column),
        _ => {
            let names: Vec<_> = columns.iter().map(|it| format!("{:?}", it.name)).collect();
            Err(unusable(format!("it has no column {name:?}, only {}", names.join(", "))))
        }
    }
}

fn unsuited(column: &Column, purpose: &str) -> DatabaseError {
    let Column { name, type_name, .. } = column;
    unusable(format!("the column {name:?} is {type_name}, which is no type to {purpose}"))
}
