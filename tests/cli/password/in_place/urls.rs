//! Where the URL comes from, and that its password stays secret.

use std::fs;

use super::*;
use crate::support::dmoprf;

pub(super) fn dry_run_at(options: &[&str], variables: &[(&str, &str)]) -> Run {
    let mut job = command(&["password", "wrap", "--dry-run", "--table", "users", "--column", "pw"]);
    job.args(options).envs(variables.iter().copied());
    finish(job, "")
}

#[test]
fn the_url_may_come_from_a_file_or_a_variable() {
    let database = Database::sqlite();
    database.users("text", &[BCRYPT]);
    let (url, file) = (database.url(), tempfile::NamedTempFile::new().unwrap());
    let path = file.path().to_str().unwrap();
    fs::write(path, format!("\u{feff} {url}\r\n\r\n")).unwrap();
    for run in [
        dry_run_at(&["--in-place-file", path], &[("DMOPRF_IN_PLACE", "sqlite:other")]),
        dry_run_at(&[], &[("DMOPRF_IN_PLACE", &url)]),
        dry_run_at(&[], &[("DMOPRF_IN_PLACE_FILE", path)]),
    ] {
        assert!(run.success().contains(" 1  bcrypt"));
    }

    // A variable that lingers never turns a job on a file into one on the database.
    fs::write(path, format!("{BCRYPT}\n{BCRYPT}\n")).unwrap();
    let mut job = command(&["password", "wrap", "--dry-run", path]);
    job.env("DMOPRF_IN_PLACE", &url).env("DMOPRF_TABLE", "users");
    assert!(finish(job, "").success().contains(" 2  bcrypt"));
    dry_run_at(&["--in-place", &url, path], &[]).fails(2, "cannot be used with");
    dmoprf(&["password", "wrap", "--dry-run", "--in-place", &url], "").fails(2, "--table");
}

#[test]
fn a_missing_sqlite_file_is_not_made() {
    let server = idle_server();
    let database = Database::Sqlite(tempfile::tempdir().unwrap());
    run(&server, "wrap", &database, USERS).fails(2, "there is no file");
    assert!(!fs::exists(&database.url()["sqlite:".len()..]).unwrap());
}

#[test]
fn a_password_is_refused_in_an_argument_and_shown_in_no_message() {
    for scheme in ["postgres", "mysql", "oracle"] {
        // No name is looked up, since plain text to another machine is refused first.
        let url = format!("{scheme}://app:hunter2@db.invalid/site");
        let cause = if scheme == "oracle" { "must begin with" } else { "on another machine" };
        for (run, cause) in [
            (dry_run_at(&["--in-place", &url], &[]), "a password in an argument"),
            (dry_run_at(&["--in-place-file", &url], &[]), "takes a file"),
            (dmoprf(&["password", "wrap", "--dry-run", &url], ""), "give its URL to --in-place"),
            (dry_run_at(&[], &[("DMOPRF_IN_PLACE", &url)]), cause),
        ] {
            run.fails(2, cause);
            assert!(!run.stderr.contains("hunter2"), "{run:#?}");
        }
    }
}

#[test]
#[ignore = "needs MariaDB"]
fn mariadb_takes_a_password_and_never_falls_back_from_tls() {
    let database = Database::mariadb();
    let Database::MariaDb(_, name) = &database else { unreachable!() };
    database.users("text", &[BCRYPT]);
    database
        .execute(&format!("GRANT SELECT ON users TO {name}@localhost IDENTIFIED BY 'hunter/2'"));
    let url = |password: &str| database.url().replace("root@", &format!("{name}{password}@"));
    dry_run_at(&[], &[("DMOPRF_IN_PLACE", &url(":hunter%2F2"))]).success();
    dry_run_at(&["--in-place", &url("")], &[("MYSQL_PWD", "hunter/2")]).success();
    let wrong = dry_run_at(&[], &[("DMOPRF_IN_PLACE", &url(":hunter3"))]);
    wrong.fails(4, "Access denied");
    assert!(!wrong.stderr.contains("hunter"), "{wrong:#?}");
    // This server has no certificate that anyone vouches for.
    let secure = format!("{}?ssl-mode=required", database.url());
    dry_run_at(&["--in-place", &secure], &[]).fails(4, "MySQL: ");
    database.execute(&format!("DROP USER {name}@localhost"));
}
