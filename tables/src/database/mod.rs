//! Tables that are changed where they live: in PostgreSQL, MySQL, MariaDB or SQLite.

mod connection;
mod driver;
mod mysql;
mod passes;
mod postgres;
mod sqlite;
mod statement;
mod table;

pub use self::passes::{InPlace, convert, survey};
pub use self::table::{Access, LiveTable, Names, Salts};
