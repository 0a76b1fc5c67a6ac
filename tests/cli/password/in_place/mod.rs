//! `--in-place`, on a real database of each kind.

mod databases;
mod live;
mod shapes;
mod urls;

use std::process::Command;

use self::databases::Database;
use super::wrap::{BCRYPT, idle_server};
use super::{TENANT, active_key, plainly_accepts};
use crate::service::harness::Server;
use crate::support::{Run, command, finish};

/// Makes each of these functions a test on each database.
macro_rules! on_each_database {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use super::Database;

            #[test]
            #[ignore = "needs PostgreSQL"]
            fn postgres() {
                super::$test(&Database::postgres());
            }

            #[test]
            #[ignore = "needs MariaDB"]
            fn mariadb() {
                super::$test(&Database::mariadb());
            }

            #[test]
            fn sqlite() {
                super::$test(&Database::sqlite());
            }
        }
    )*};
}
use on_each_database;

/// A job on a column, which still needs its way to the key.
fn job(name: &str, database: &Database, [table, column]: [&str; 2]) -> Command {
    command(&[
        "password",
        name,
        "--in-place",
        &database.url(),
        "--table",
        table,
        "--column",
        column,
    ])
}

const USERS: [&str; 2] = ["users", "pw"];

fn beside_key(server: &Server, mut job: Command) -> Command {
    job.args(["--server-dir", &server.dir, "--tenant", TENANT]);
    job
}

fn run(server: &Server, name: &str, database: &Database, names: [&str; 2]) -> Run {
    finish(beside_key(server, job(name, database, names)), "")
}

fn dry_run(database: &Database, names: [&str; 2]) -> Run {
    let mut job = job("wrap", database, names);
    job.arg("--dry-run");
    finish(job, "")
}

/// A hash that no other number has, so that one in the wrong row would show.
fn hash(number: usize) -> String {
    format!("$2b$04$row{number:08}{}", &BCRYPT[18..])
}
