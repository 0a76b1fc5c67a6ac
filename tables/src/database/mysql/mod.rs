//! MySQL and MariaDB.

mod url;

use mysql_async::Conn;
use mysql_async::prelude::Queryable;

use super::driver::{
    Around, Column, Conversion, Dialect, IS_VIEW, Result, Row, Shape, Value, unusable,
};
use crate::error::DatabaseError;

pub(super) const DIALECT: Dialect = Dialect {
    quote: '`',
    numbers_parameters: false,
    seeks_by_row: false,
    // A scan would lock every row that it passes.
    index_hint: "FORCE INDEX (PRIMARY)",
    begin: "START TRANSACTION",
    lock: "FOR UPDATE SKIP LOCKED",
};

/// Whatever the server's defaults: a long value is refused, not cut, and no read leaves a
/// transaction open.
const SAFEGUARDS: &str = "SET NAMES utf8mb4; SET sql_mode = 'STRICT_ALL_TABLES', autocommit = 1";

const TABLE: &str = "SELECT table_type,
        engine IN (SELECT engine FROM information_schema.engines WHERE transactions = 'YES')
    FROM information_schema.tables WHERE table_schema = ? AND table_name = ?";
const COLUMNS: &str = "SELECT column_name, data_type, column_type, character_maximum_length
    FROM information_schema.columns WHERE table_schema = ? AND table_name = ?
    ORDER BY ordinal_position";
const KEY: &str = "SELECT column_name, seq_in_index FROM information_schema.statistics
    WHERE table_schema = ? AND table_name = ? AND index_name = 'PRIMARY'";
const TRIGGERS: &str = "SELECT 1 FROM information_schema.triggers
    WHERE event_object_schema = ? AND event_object_table = ? AND event_manipulation = 'UPDATE'";

pub(super) struct MySql(Conn);

impl MySql {
    pub(super) async fn open(url: &str) -> Result<Self> {
        let options = url::read(url, std::env::var("MYSQL_PWD").ok())?;
        let mut this = Self(Conn::new(options).await.map_err(failed)?);
        this.run(SAFEGUARDS).await?;
        Ok(this)
    }

    pub(super) async fn describe(
        &mut self,
        schema: Option<&str>,
        table: &str,
    ) -> Result<Option<Shape>> {
        let name = [schema.or(self.0.opts().db_name()).into(), Some(table).into()];
        let Some(about) = self.query(TABLE, &name).await?.pop() else { return Ok(None) };
        match (about[0].bytes(), about[1].number()) {
            (b"BASE TABLE", Some(1)) => {}
            (b"BASE TABLE", _) => {
                return Err(unusable(
                    "its engine has no transactions; convert it with ALTER TABLE … ENGINE=InnoDB",
                ));
            }
            (b"SYSTEM VERSIONED", _) => {
                return Err(unusable(
                    "its history would keep every old value; first DROP SYSTEM VERSIONING",
                ));
            }
            _ => return Err(unusable(IS_VIEW)),
        }
        let key = self.query(KEY, &name).await?;
        let columns = self.query(COLUMNS, &name).await?;
        let columns: Vec<_> = columns.iter().map(|about| column(about, &key)).collect();
        // A local time can name two instants. Others keep their zone, which triggers may use.
        if columns.iter().any(|it| it.key_rank.is_some() && it.type_name.starts_with("timestamp")) {
            self.run("SET time_zone = '+00:00'").await?;
        }
        let has_triggers = !self.query(TRIGGERS, &name).await?.is_empty();
        Ok(Some(Shape { columns, has_triggers }))
    }

    pub(super) async fn query(&mut self, sql: &str, values: &[Value]) -> Result<Vec<Row>> {
        let bound = |value: &Value| match value {
            Value::Null => mysql_async::Value::NULL,
            other => other.bytes().into(),
        };
        let values: Vec<_> = values.iter().map(bound).collect();
        let read = |row: mysql_async::Row| row.unwrap().into_iter().map(value).collect();
        self.0.exec_map(sql, values, read).await.map_err(failed)
    }

    pub(super) async fn run(&mut self, script: &str) -> Result<()> {
        self.0.query_drop(script).await.map_err(failed)
    }
}

fn column(about: &Row, key: &[Row]) -> Column {
    let (kind, type_name) = (about[1].text(), about[2].text());
    let as_text = |bind| Some(Conversion { read: Around::cast("CHAR"), bind });
    let as_key = match kind.as_str() {
        // Compared with text, a number would be rounded to a double.
        "tinyint" | "smallint" | "mediumint" | "int" | "bigint" => {
            as_text(Around::cast(if type_name.contains("unsigned") {
                "UNSIGNED"
            } else {
                "SIGNED"
            }))
        }
        "decimal" => as_text(Around::cast(type_name.split(' ').next().unwrap_or_default())),
        // These are ordered by their numbers.
        "enum" | "set" | "bit" | "year" => Some(Conversion {
            read: Around("CAST(", " + 0 AS CHAR)".into()),
            bind: Around::cast("UNSIGNED"),
        }),
        "binary" | "varbinary" => Some(Conversion {
            read: Around("HEX(", ")".into()),
            bind: Around("UNHEX(", ")".into()),
        }),
        "char" | "varchar" | "uuid" | "date" | "datetime" | "timestamp" | "time" => {
            as_text(Around::default())
        }
        _ => None,
    };
    // BINARY is left out, since it pads with NULs.
    let holds_text = ["char", "text", "blob", "varbinary"].iter().any(|end| kind.ends_with(end));
    Column {
        name: about[0].text(),
        type_name,
        key_rank: key.iter().find(|part| part[0] == about[0]).and_then(|part| part[1].number()),
        as_key,
        as_cell: holds_text.then(Around::default),
        width: about[3].number(),
    }
}

fn value(value: mysql_async::Value) -> Value {
    match value {
        mysql_async::Value::NULL => Value::Null,
        mysql_async::Value::Bytes(bytes) => Value::Text(bytes),
        number => Value::Text(number.as_sql(true).into()),
    }
}

fn failed(error: mysql_async::Error) -> DatabaseError {
    let cause = match error {
        mysql_async::Error::Server(reported) => reported.message,
        mysql_async::Error::Io(cause) => cause.to_string(),
        other => other.to_string(),
    };
    DatabaseError::Failed(format!("MySQL: {cause}"))
}
