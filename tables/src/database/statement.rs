//! The three statements of a run. Every name is quoted, and every value is bound.
//!
//! A row has its key's parts, then its cell, then any cells that belong with that.

use super::driver::{Around, Conversion, Dialect, Row, Value};

/// No more is read of a cell. That is far more than any hash has.
pub(super) const MAX_CELL_LEN: usize = 4096;

/// A table's part in each statement. All names are quoted.
pub(super) struct Statements {
    pub(super) dialect: &'static Dialect,
    pub(super) table: String,
    pub(super) key: Vec<(String, Conversion)>,
    /// The first holds the hashes.
    pub(super) cells: Vec<(String, Around)>,
}

/// A statement's text, and its values.
pub(super) type Statement = (String, Vec<Value>);

/// Gathers values, which must come in the order of the text.
struct Binder<'a> {
    of: &'a Statements,
    values: Vec<Value>,
}

impl Statements {
    /// The next rows in the key's order.
    pub(super) fn page(&self, after: Option<&Row>, len: usize) -> Statement {
        let mut binder = self.binder();
        let condition = after.map(|row| format!("WHERE {}", binder.follows(row)));
        let condition = condition.unwrap_or_default();
        // A bare name would mean the result's column, which may be the key as text.
        let order = join(self.key.iter().map(|(name, _)| format!("{}.{name}", self.table)), ", ");
        (format!("{} {condition} ORDER BY {order} LIMIT {len}", self.select()), binder.values)
    }

    /// Locks these rows, and gives them as they are now.
    pub(super) fn lock(&self, rows: &[&Row]) -> Statement {
        let mut binder = self.binder();
        let condition = binder.is_among(rows);
        (format!("{} WHERE {condition} {}", self.select(), self.dialect.lock), binder.values)
    }

    /// Writes these rows' cells.
    pub(super) fn update(&self, rows: &[&Row]) -> Statement {
        let mut binder = self.binder();
        let case = |row: &&Row| {
            let condition = binder.is(row, self.key.len());
            format!("WHEN {condition} THEN {}", binder.bind(&row[self.key.len()]))
        };
        let cases = join(rows.iter().map(case), " ");
        let condition = binder.is_among(rows);
        let (table, hint, cell) = (&self.table, self.dialect.index_hint, &self.cells[0].0);
        let text = format!("UPDATE {table} {hint} SET {cell} = CASE {cases} END WHERE {condition}");
        (text, binder.values)
    }

    fn select(&self) -> String {
        let key = self.key.iter().map(|(name, conversion)| conversion.read.put(name));
        let cells = self.cells.iter().map(|(name, read)| read.put(name));
        let list = key.chain(cells.map(|cell| format!("substr({cell}, 1, {MAX_CELL_LEN})")));
        format!("SELECT {} FROM {} {}", join(list, ", "), self.table, self.dialect.index_hint)
    }

    fn binder(&self) -> Binder<'_> {
        Binder { of: self, values: Vec::new() }
    }
}

impl Binder<'_> {
    fn bind(&mut self, value: &Value) -> String {
        self.values.push(value.clone());
        match self.of.dialect.numbers_parameters {
            true => format!("${}", self.values.len()),
            false => "?".into(),
        }
    }

    fn key_part(&mut self, row: &Row, part: usize) -> String {
        self.of.key[part].1.bind.put(&self.bind(&row[part]))
    }

    fn compare(&mut self, row: &Row, part: usize, operator: &str) -> String {
        format!("{} {operator} {}", self.of.key[part].0, self.key_part(row, part))
    }

    /// The key's first `parts` are this row's.
    fn is(&mut self, row: &Row, parts: usize) -> String {
        join((0..parts).map(|part| self.compare(row, part, "=")), " AND ")
    }

    fn is_among(&mut self, rows: &[&Row]) -> String {
        match &self.of.key[..] {
            [(name, _)] => {
                format!("{name} IN ({})", join(rows.iter().map(|row| self.key_part(row, 0)), ", "))
            }
            key => join(rows.iter().map(|row| self.is(row, key.len())), " OR "),
        }
    }

    fn follows(&mut self, row: &Row) -> String {
        let key = &self.of.key;
        if self.of.dialect.seeks_by_row {
            let names = join(key.iter().map(|(name, _)| name.clone()), ", ");
            let values = join((0..key.len()).map(|part| self.key_part(row, part)), ", ");
            return format!("({names}) > ({values})");
        }
        let first_differs_at = |part| match part {
            0 => self.compare(row, part, ">"),
            _ => format!("{} AND {}", self.is(row, part), self.compare(row, part, ">")),
        };
        join((0..key.len()).map(first_differs_at), " OR ")
    }
}

fn join(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.collect::<Vec<_>>().join(separator)
}
