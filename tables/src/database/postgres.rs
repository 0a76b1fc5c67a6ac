//! PostgreSQL. Nothing outlasts a transaction, so a pooler may stand in between.

use std::sync::Arc;

use oprf_io::postgres::{Connection, Target, explain};
use tokio_postgres::types::{ToSql, Type};

use super::driver::{
    Around, Column, Conversion, Dialect, IS_VIEW, Result, Row, Shape, Value, unusable,
};
use crate::error::DatabaseError;

pub(super) const DIALECT: Dialect = Dialect {
    quote: '"',
    numbers_parameters: true,
    seeks_by_row: true,
    index_hint: "",
    // A run that stalls loses its locks.
    begin: "BEGIN ISOLATION LEVEL READ COMMITTED;
        SET LOCAL idle_in_transaction_session_timeout = '30s'",
    lock: "FOR NO KEY UPDATE SKIP LOCKED",
};

const TABLE: &str = "SELECT
        CASE WHEN relkind NOT IN ('r', 'p') THEN 'view'
            WHEN row_security_active(oid) THEN 'guarded'
            WHEN relkind = 'r' AND oid IN (SELECT inhparent FROM pg_inherits) THEN 'inherited'
        END,
        ((SELECT count(*) FROM pg_trigger WHERE NOT tgisinternal AND tgtype & 16 <> 0
                AND tgrelid IN (SELECT pg_class.oid UNION SELECT relid FROM pg_partition_tree(pg_class.oid)))
            + (SELECT count(*) FROM pg_rewrite WHERE ev_class = pg_class.oid AND ev_type = '2'))::text
    FROM pg_class WHERE oid = to_regclass($1)";

/// A domain stands for the type beneath it.
const COLUMNS: &str = "SELECT attname::text, format_type(atttypid, atttypmod),
        array_position(conkey, attnum)::text,
        CASE WHEN typcategory = 'S' THEN 'text'
            WHEN 'bytea'::regtype IN (atttypid, typbasetype) THEN 'bytea'
        END,
        (greatest(atttypmod, typtypmod) - 4)::text
    FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
        LEFT JOIN pg_constraint ON conrelid = attrelid AND contype = 'p'
    WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum";

pub(super) struct Postgres(Connection);

impl Postgres {
    pub(super) async fn open(url: &str) -> Result<Self> {
        Ok(Self(Arc::new(Target::new(url)?).connect().await?))
    }

    pub(super) async fn describe(
        &self,
        schema: Option<&str>,
        table: &str,
    ) -> Result<Option<Shape>> {
        let name = [Value::Text(DIALECT.qualified(schema, table).into())];
        let Some(about) = self.query(TABLE, &name).await?.pop() else { return Ok(None) };
        match about[0].bytes() {
            b"view" => Err(unusable(IS_VIEW)),
            b"guarded" => Err(unusable(
                "row-level security may hide some of its rows; connect as a role with BYPASSRLS",
            )),
            b"inherited" => Err(unusable(
                "other tables inherit from it, so its primary key may not tell its rows apart; \
                 export it",
            )),
            _ => {
                let columns = self.query(COLUMNS, &name).await?.iter().map(column).collect();
                Ok(Some(Shape { columns, has_triggers: about[1].number() != Some(0) }))
            }
        }
    }

    pub(super) async fn query(&self, sql: &str, values: &[Value]) -> Result<Vec<Row>> {
        let bytes: Vec<_> = values.iter().map(Value::bytes).collect();
        let texts: Vec<_> = bytes.iter().map(|bytes| String::from_utf8_lossy(bytes)).collect();
        let typed = |(at, value): (usize, &Value)| match value {
            Value::Blob(_) => (&bytes[at] as &(dyn ToSql + Sync), Type::BYTEA),
            _ => (&texts[at] as _, Type::TEXT),
        };
        let values: Vec<_> = values.iter().enumerate().map(typed).collect();
        let rows = self.0.client.query_typed(sql, &values).await.map_err(failed)?;
        rows.iter().map(|row| (0..row.len()).map(|at| value(row, at)).collect()).collect()
    }

    pub(super) async fn run(&self, script: &str) -> Result<()> {
        self.0.client.batch_execute(script).await.map_err(failed)
    }
}

fn column(about: &Row) -> Column {
    let type_name = about[1].text();
    Column {
        name: about[0].text(),
        key_rank: about[2].number(),
        as_key: Some(Conversion { read: Around::cast("text"), bind: Around::cast(&type_name) }),
        // The cast drops the padding of a CHAR.
        as_cell: (about[3] != Value::Null).then(|| Around::cast(&about[3].text())),
        width: about[4].number(),
        type_name,
    }
}

fn value(row: &tokio_postgres::Row, at: usize) -> Result<Value> {
    let value = match *row.columns()[at].type_() {
        Type::BYTEA => {
            row.try_get::<_, Option<_>>(at).map(|it| it.map_or(Value::Null, Value::Blob))
        }
        _ => row.try_get::<_, Option<&str>>(at).map(Value::from),
    };
    value.map_err(failed)
}

fn failed(error: tokio_postgres::Error) -> DatabaseError {
    DatabaseError::Failed(format!("PostgreSQL: {}", explain(&error)))
}

impl From<oprf_io::Error> for DatabaseError {
    fn from(error: oprf_io::Error) -> Self {
        match error {
            oprf_io::Error::Invalid(message) => Self::Unusable(message),
            oprf_io::Error::Unreachable(message) => Self::Failed(message),
        }
    }
}
