//! Names, keys, columns and triggers of many kinds.

use oprf_client::password::{Costs, Stored};

use super::*;
use crate::password::named::{SALTED, salted};
use crate::password::plain_record;

on_each_database!(
    names_with_quotes_and_capitals_stay_names,
    every_row_is_reached_by_any_key,
    each_kind_of_column_takes_records_and_gives_its_hashes_back,
    a_narrow_column_is_refused_before_the_first_write,
    salts_come_from_their_own_column,
    a_hash_in_another_column_or_of_mysql_itself_is_reported,
    a_trigger_that_changes_the_value_spoils_nothing,
    bad_rows_are_named_by_key_and_a_dry_run_writes_nothing,
    a_table_that_does_not_suit_is_refused_with_the_cause,
);

fn names_with_quotes_and_capitals_stay_names(database: &Database) {
    let server = idle_server();
    let (table, column) = (r#"My "Us`ers'; --.x"#, r#"Pass"wo`rd ?$1"#);
    let quoted = |name: &str| format!("\"{}\"", name.replace('"', "\"\""));
    let [table_sql, column_sql] = [table, column].map(quoted);
    database.execute(&format!(
        r#"CREATE TABLE {table_sql} ("Or""der" int PRIMARY KEY, {column_sql} varchar(255))"#
    ));
    database.insert(&table_sql, [format!("1, '{BCRYPT}'")]);
    run(&server, "wrap", database, [table, column]).succeeds_saying("1 wrapped");
    let record = database.execute(&format!("SELECT {column_sql} FROM {table_sql}")).remove(0);
    assert!(plainly_accepts(&active_key(&server), &record, "pw"));

    let schema = match database {
        Database::Postgres(_) => "public",
        Database::MariaDb(_, name) => name,
        Database::Sqlite(_) => "main",
    };
    let names = [&*format!("{schema}.{table}"), &column.to_uppercase()];
    run(&server, "unwrap", database, names).succeeds_saying("1 unwrapped");
}

fn every_row_is_reached_by_any_key(database: &Database) {
    type Part = (&'static str, fn(usize) -> String);
    // Neighbours are the same as doubles, and their order is not that of their text.
    let big: Part =
        ("bigint", |n| (9_007_199_254_740_993 * (n as i64 % 3 - 1) + n as i64).to_string());
    let text: Part = ("varchar(40)", |n| format!("'{}''{n}'", ["a", "B", "é", "_"][n % 4]));
    let few: Part = ("char(3)", |n| format!("'{}'", ["b", "A", "10"][n % 3]));
    let uuid: Part = ("uuid", |n| format!("'{:08x}-0000-4000-8000-{n:012x}'", n * 7919 % 4099));
    let day: Part = ("timestamp", |n| format!("'2030-01-0{} 10:00:00'", n % 3 + 1));
    let decimal: Part = ("decimal(30,2)", |n| format!("1234567890123456789{n}.5"));
    let own: Vec<Vec<Part>> = match database {
        Database::Postgres(_) => vec![vec![("bytea", |n| format!("'\\xff00{n:04x}'"))]],
        Database::MariaDb(..) => vec![
            vec![("binary(6)", |n| format!("x'ff00{n:04x}'"))],
            vec![("enum('z','a','m')", |n| (n % 3 + 1).to_string()), decimal],
            vec![("bigint unsigned", |n| (u64::MAX - n as u64).to_string())],
            vec![("varchar(40) CHARACTER SET latin1", text.1)],
        ],
        Database::Sqlite(_) => vec![vec![("", |n| match n % 4 {
            0 => format!("x'ff00{n:04x}'"),
            1 => format!("{n}.25"),
            2 => format!("'{n}'"),
            _ => n.to_string(),
        })]],
    };
    let server = idle_server();
    for key in [vec![big], vec![text], vec![uuid], vec![few, day, big]].into_iter().chain(own) {
        let columns = key.iter().enumerate().map(|(at, (kind, _))| format!("k{at} {kind}, "));
        let names: Vec<_> = (0..key.len()).map(|at| format!("k{at}")).collect();
        let (columns, names) = (columns.collect::<String>(), names.join(", "));
        database.execute(&format!("CREATE TABLE t (pw text, {columns} PRIMARY KEY ({names}))"));
        let row = |n| {
            let cell = if n % 21 == 0 { format!("'{}'", hash(n)) } else { "NULL".into() };
            key.iter().fold(cell, |row, (_, value)| format!("{row}, {}", value(n)))
        };
        database.insert("t", (0..2100).map(row));
        let cells = || database.execute(&format!("SELECT pw FROM t ORDER BY {names}"));
        let before = cells();
        let wrap = run(&server, "wrap", database, ["t", "pw"]);
        let counts =
            "100 wrapped, 0 read again after a change, 0 left as they were, 0 bad, 2000 with";
        assert!(wrap.stderr.contains(counts), "{columns}: {wrap:#?}");
        run(&server, "unwrap", database, ["t", "pw"]).succeeds_saying("100 unwrapped");
        assert_eq!(cells(), before, "{columns}");
        database.execute("DROP TABLE t");
    }
}

fn each_kind_of_column_takes_records_and_gives_its_hashes_back(database: &Database) {
    let (own, as_text): (&[_], _) = match database {
        Database::Postgres(_) => {
            database.execute("CREATE DOMAIN secret AS varchar(200)");
            (&["secret", "bytea"], "convert_from(pw, 'UTF8')")
        }
        Database::MariaDb(..) => (&["varbinary(200)", "tinyblob", "text CHARSET utf16"], "pw"),
        Database::Sqlite(_) => (&["blob"], "CAST(pw AS text)"),
    };
    let server = idle_server();
    for kind in ["char(200)", "text"].iter().chain(own) {
        database.users(kind, &[BCRYPT, &format!("!{BCRYPT}")]);
        let is_blob = matches!(database, Database::Sqlite(_)) && *kind == "blob";
        if is_blob {
            database.execute("UPDATE users SET pw = CAST(pw AS blob)");
        }
        let cell = if is_blob || *kind == "bytea" { as_text } else { "pw" };
        let cells = || database.execute(&format!("SELECT {cell} FROM users ORDER BY id"));
        let before = cells();
        run(&server, "wrap", database, USERS).succeeds_saying("2 wrapped");
        assert!(matches!(cells()[0].parse(), Ok(Stored::Record(_))), "{kind}");
        assert!(cells()[1].starts_with("!$dmoprf$"), "{kind}");
        assert!(!is_blob || database.execute("SELECT typeof(pw) FROM users") == ["blob"; 2]);
        run(&server, "unwrap", database, USERS).success();
        assert_eq!(cells(), before, "{kind}");
        database.execute("DROP TABLE users");
    }
}

fn a_narrow_column_is_refused_before_the_first_write(database: &Database) {
    let server = idle_server();
    // SQLite heeds no declared width, so there it takes a constraint.
    if let Database::Sqlite(_) = database {
        database.users("varchar(60) CHECK (length(pw) <= 60)", &[BCRYPT]);
        run(&server, "wrap", database, USERS).fails(4, "CHECK constraint failed");
        return assert_eq!(database.cells(), [BCRYPT]);
    }
    // Only the last row's record is too long, by its lock.
    let cells = [vec![BCRYPT.to_owned(); 1100], vec![format!("!{BCRYPT}")]].concat();
    database.users("varchar(142)", &cells);
    for refusal in [run(&server, "wrap", database, USERS), dry_run(database, USERS)] {
        refusal.fails(2, "holds 142 characters, and 1 records would have up to 143, so nothing");
    }
    assert_eq!(database.cells(), cells);

    database.execute("DROP TABLE users");
    let older = plain_record(&server, "pw", Costs::default());
    database.users("varchar(120)", &[&older]);
    server.admin("rotate", &[]).success();
    run(&server, "rewrap", database, USERS).fails(2, "1 records would have up to 127");
    assert_eq!(database.cells(), [older]);
}

fn salts_come_from_their_own_column(database: &Database) {
    let server = idle_server();
    database.execute("CREATE TABLE users (id int PRIMARY KEY, pw varchar(255), salt char(20))");
    let rows = (1..).zip(["abc", " d"]).map(|(id, it)| format!("{id}, '{}', '{it}'", salted(it)));
    database.insert("users", rows.chain([format!("3, '{BCRYPT}', NULL")]));
    let before = database.cells();
    dry_run(database, USERS).fails(2, "row id=2: bad hash: its text does not say");
    let mut wrap = beside_key(&server, job("wrap", database, USERS));
    wrap.args(SALTED);
    finish(wrap, "").succeeds_saying("3 wrapped");
    let key = active_key(&server);
    assert!(database.cells().iter().all(|record| plainly_accepts(&key, record, "pw")));
    database.execute("UPDATE users SET salt = NULL WHERE id = 1");
    run(&server, "unwrap", database, USERS).fails(2, "row id=1: its hash would need a salt");
    assert!(plainly_accepts(&key, &database.cells()[0], "pw"));
    database.execute("UPDATE users SET salt = 'abc' WHERE id = 1");
    database.execute("ALTER TABLE users RENAME COLUMN salt TO spice");
    let mut unwrap = beside_key(&server, job("unwrap", database, USERS));
    unwrap.args(["--salt-column", "spice"]);
    finish(unwrap, "").succeeds_saying("1 unwrapped");
    assert_eq!(database.cells(), before);
}

fn a_hash_in_another_column_or_of_mysql_itself_is_reported(database: &Database) {
    let server = idle_server();
    database.execute("CREATE TABLE users (id int PRIMARY KEY, pw text, old_password_hash text)");
    database.insert("users", [format!("1, NULL, '{BCRYPT}'")]);
    run(&server, "wrap", database, USERS).fails(2, "1 rows keep a hash in another column");
    run(&server, "wrap", database, ["users", "old_password_hash"]).succeeds_saying("1 wrapped");
    run(&server, "wrap", database, USERS).success();
    database.execute(&format!("UPDATE users SET pw = '*{}'", "2470C0C06D".repeat(4)));
    dry_run(database, USERS).fails(2, "MySQL's PASSWORD()");
}

#[test]
fn a_key_whose_column_takes_two_rows_for_one_is_refused() {
    let database = Database::sqlite();
    database.execute(
        "CREATE TABLE users (id text COLLATE NOCASE, pw text, PRIMARY KEY (id COLLATE BINARY))",
    );
    database.insert("users", [format!("'ann', '{BCRYPT}'"), "'Ann', NULL".into()]);
    run(&idle_server(), "wrap", &database, USERS).fails(2, "two rows have one key");
}

fn a_trigger_that_changes_the_value_spoils_nothing(database: &Database) {
    database.users("text", &[BCRYPT]);
    database.execute(match database {
        Database::Postgres(_) => {
            "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN new.pw = lower(new.pw); RETURN new; END';
            CREATE TRIGGER t BEFORE UPDATE ON users FOR EACH ROW EXECUTE FUNCTION f()"
        }
        Database::MariaDb(..) => {
            "CREATE TRIGGER t BEFORE UPDATE ON users FOR EACH ROW SET new.pw = lower(new.pw)"
        }
        Database::Sqlite(_) => {
            "CREATE TRIGGER t AFTER UPDATE ON users BEGIN UPDATE users SET pw = lower(pw); END"
        }
    });
    let wrap = run(&idle_server(), "wrap", database, USERS);
    wrap.fails(2, "that write was rolled back");
    wrap.fails(2, "warning: each changed row sets off the table's triggers");
    assert_eq!(database.cells(), [BCRYPT]);
}

fn bad_rows_are_named_by_key_and_a_dry_run_writes_nothing(database: &Database) {
    let cells = [BCRYPT, "hunter2", "", &format!("{BCRYPT}{:5000}x", "")];
    database.users("text", &cells);
    let counts = dry_run(database, USERS);
    assert!(
        counts.stdout.contains(" 1  bcrypt") && counts.stdout.contains(" 2  bad"),
        "{counts:#?}"
    );
    assert_eq!(database.cells(), cells);
    assert!(!counts.stderr.contains("Django"));
    database.execute("CREATE TABLE django_session (id int PRIMARY KEY)");
    database.execute("INSERT INTO django_session VALUES (1)");
    run(&idle_server(), "wrap", database, USERS).fails(2, "manage.py dmoprf_wrap");
    assert_eq!(database.cells(), cells);
    database.execute("DELETE FROM django_session");
    for run in [counts, run(&idle_server(), "wrap", database, USERS)] {
        run.fails(2, "row id=4: bad hash");
        assert_eq!(run.stderr.matches("row id=2: bad hash").count(), 1, "{run:#?}");
        assert!(!run.stderr.contains("hunter2") && !run.stderr.contains("triggers"));
    }
    assert!(database.cells()[0].starts_with("$dmoprf$") && database.cells()[1..] == cells[1..]);
}

fn a_table_that_does_not_suit_is_refused_with_the_cause(database: &Database) {
    database.users("text", &[BCRYPT]);
    database.execute("CREATE VIEW seen AS SELECT * FROM users; CREATE TABLE heap (pw text)");
    dry_run(database, ["seen", "pw"]).fails(2, "it is a view");
    dry_run(database, ["heap", "pw"]).fails(2, "no primary key");
    dry_run(database, ["absent", "pw"]).fails(2, "no such table");
    dry_run(database, ["users", "hash"]).fails(2, r#"no column "hash", only "id", "pw""#);
    dry_run(database, ["users", "id"]).fails(2, "part of the primary key");

    let own: &[_] = match database {
        Database::Postgres(_) => &[
            ("(id int PRIMARY KEY, pw jsonb)", "is jsonb"),
            ("(id int PRIMARY KEY, pw text); CREATE TABLE heir () INHERITS (TABLE_)", "inherit"),
        ],
        Database::MariaDb(..) => &[
            ("(id int PRIMARY KEY, pw binary(200))", "is binary(200)"),
            ("(id float PRIMARY KEY, pw text)", "is float"),
            ("(id int PRIMARY KEY, pw text) ENGINE=MyISAM", "no transactions"),
            ("(id int PRIMARY KEY, pw text) WITH SYSTEM VERSIONING", "its history"),
        ],
        Database::Sqlite(_) => {
            &[("(id text PRIMARY KEY, pw); INSERT INTO TABLE_ VALUES (NULL, '')", "is NULL")]
        }
    };
    for (at, (definition, cause)) in own.iter().enumerate() {
        let table = format!("t{at}");
        database.execute(&format!("CREATE TABLE TABLE_ {definition}").replace("TABLE_", &table));
        dry_run(database, [&table, "pw"]).fails(2, cause);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn rows_that_a_role_cannot_see_do_not_pass_as_done() {
    let database = Database::postgres();
    database.users("text", &[BCRYPT]);
    database.execute("ALTER TABLE users ENABLE ROW LEVEL SECURITY");
    let url = format!("{}?options=-crole%3Dpg_read_all_data", database.url());
    urls::dry_run_at(&["--in-place", &url], &[]).fails(2, "row-level security");
}
