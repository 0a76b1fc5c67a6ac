//! Others write to the table during a run, and the run is killed.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStderr, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::*;
use crate::password::deployment;
use crate::service::harness::{block_on, wait_until};

on_each_database!(
    a_value_that_changed_after_it_was_read_is_never_overwritten,
    kills_and_new_passwords_during_each_job_lose_nothing,
);

/// Starts a wrap of these cells, and stalls it between reading and writing them: many bad rows
/// follow, and nobody reads their reports. Those rows are then deleted.
fn stalled(
    server: &Server,
    database: &Database,
    cells: &[&str],
) -> (Child, BufReader<ChildStderr>) {
    database.users("varchar(255)", &[cells, &["x"; 3000]].concat());
    let mut job = beside_key(server, job("wrap", database, USERS));
    let mut run = job.stderr(Stdio::piped()).spawn().unwrap();
    let mut reports = BufReader::new(run.stderr.take().unwrap());
    assert!(reports.by_ref().lines().any(|line| line.unwrap().contains("bad hash")));
    database.execute("DELETE FROM users WHERE pw = 'x'");
    (run, reports)
}

fn rest_of(mut reports: impl Read) -> String {
    let mut text = String::new();
    reports.read_to_string(&mut text).unwrap();
    text
}

fn a_value_that_changed_after_it_was_read_is_never_overwritten(database: &Database) {
    let server = idle_server();
    let (mut wrap, reports) = stalled(&server, database, &[BCRYPT; 5]);
    // MariaDB's default collation takes the first two for the old value.
    let (other_case, padded) = (BCRYPT.replace("qvov", "QVOV"), format!("{BCRYPT} "));
    database.execute(&format!(
        "UPDATE users SET pw = '{other_case}' WHERE id = 1;
         UPDATE users SET pw = '{padded}' WHERE id = 2;
         UPDATE users SET pw = '!' WHERE id = 3;
         DELETE FROM users WHERE id = 4;
         INSERT INTO users VALUES (0, '{}')",
        hash(0)
    ));
    let reports = rest_of(reports);
    assert!(reports.contains("users.pw: 4 wrapped, 4 read again after a change"), "{reports}");
    assert!(wrap.wait().unwrap().success());
    assert!(plainly_accepts(&active_key(&server), &database.cells()[4], "pw"));
    run(&server, "unwrap", database, USERS).succeeds_saying("4 unwrapped");
    assert_eq!(database.cells(), [&hash(0), &other_case, &padded, "!", BCRYPT]);
}

fn kills_and_new_passwords_during_each_job_lose_nothing(database: &Database) {
    const ROWS: usize = 160;
    let (server, client) = deployment(&[]);
    let mut expected: Vec<_> = (0..ROWS).map(hash).collect();
    database.users("varchar(255)", &expected);
    let mut changes = 0;
    for name in ["wrap", "rewrap", "unwrap"] {
        let mut job = job(name, database, USERS);
        job.args(["--dir", &client.dir, "--server", &server.url, "--batch", "2"]);
        if name != "wrap" {
            server.admin("rotate", &[]).success();
            let grant = server.new_path();
            let text = server.admin("grant", &["--tenant", TENANT, name]).success();
            std::fs::write(&grant, text).unwrap();
            job.args(["--grant", &grant]);
        }
        let is_over = AtomicBool::new(false);
        let before = database.cells();
        // Only the job writes to the rows with even places.
        let done = || {
            let cells = database.cells().into_iter().zip(&before).step_by(2);
            cells.filter(|(now, before)| now != *before).count()
        };
        let mut kills_midway = 0;
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(Relaxed) {
                    changes += 1;
                    let (at, new) = (changes * 14 % ROWS + 1, hash(ROWS + changes));
                    database.execute(&format!("UPDATE users SET pw = '{new}' WHERE id = {at} + 1"));
                    expected[at] = new;
                    std::thread::sleep(std::time::Duration::from_millis(50));
                }
            });
            for _ in 0..3 {
                let so_far = done();
                let mut run = job.stderr(Stdio::null()).spawn().unwrap();
                wait_until(|| done() > so_far || run.try_wait().unwrap().is_some());
                run.kill().unwrap();
                run.wait().unwrap();
                kills_midway += usize::from((1..ROWS / 2).contains(&done()));
            }
            is_over.store(true, Relaxed);
        });
        assert!(kills_midway > 0, "{name}");
        // The new passwords are plain hashes, which a rewrap would report.
        if name == "rewrap" {
            run(&server, "wrap", database, USERS).success();
        }
        finish(job, "").success();
        let key = format!("$k={},", server.active_key(TENANT));
        assert!(name == "unwrap" || database.cells().iter().all(|cell| cell.contains(&key)));
    }
    assert_eq!(database.cells(), expected);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_locked_row_holds_up_no_other_and_is_done_once_it_is_free() {
    let (server, database) = (idle_server(), Database::postgres());
    database.users("text", &[BCRYPT; 3]);
    block_on(async {
        let (holder, driver) =
            tokio_postgres::connect(&database.url(), tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(driver);
        let change = format!("BEGIN; UPDATE users SET pw = '{}' WHERE id = 2", hash(2));
        holder.batch_execute(&change).await.unwrap();
        let mut job = beside_key(&server, job("wrap", &database, USERS));
        let mut wrap = job.stderr(Stdio::null()).spawn().unwrap();
        let records = "SELECT 1 FROM users WHERE pw LIKE '$dmoprf%'";
        while holder.query(records, &[]).await.unwrap().len() < 2 {
            assert!(wrap.try_wait().unwrap().is_none());
            tokio::time::sleep(std::time::Duration::from_millis(25)).await;
        }
        holder.batch_execute("COMMIT").await.unwrap();
        assert!(wrap.wait().unwrap().success());
    });
    run(&server, "unwrap", &database, USERS).succeeds_saying("3 unwrapped");
    assert_eq!(database.cells(), [BCRYPT, &hash(2), BCRYPT]);
}

#[test]
fn a_table_that_keeps_gaining_hashes_does_not_pass_as_done() {
    let database = Database::sqlite();
    database.users("text", &[BCRYPT]);
    let copy = "INSERT INTO users VALUES (old.id - 1, old.pw)";
    database.execute(&format!("CREATE TRIGGER copy AFTER UPDATE ON users BEGIN {copy}; END"));
    run(&idle_server(), "wrap", &database, USERS).fails(2, "each of 6 passes found more rows");
}
