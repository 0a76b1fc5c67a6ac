//! Kills, throttling and rotations in the middle of a run.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use super::*;
use crate::service::harness::{Client, wait_until};
use crate::support::command;

/// Through the service, a row at a time.
fn row_by_row<'a>(server: &'a Server, client: &'a Client, files: [&'a str; 2]) -> Vec<&'a str> {
    let remote = ["--dir", &client.dir, "--server", &server.url, "--batch", "1"];
    [&["password", "rewrap", files[0], "--output", files[1]][..], &remote].concat()
}

fn old_records(server: &Server, count: usize) -> Vec<String> {
    let records = (0..count).map(|_| plain_record(server, "pw", cheap())).collect();
    rotate(server);
    records
}

#[test]
fn kills_at_many_points_lose_no_record() {
    let (server, client) = deployment(&["--rate", "100/h"]);
    let table = csv(&old_records(&server, 60));
    let (input, output) = files(&server, &table);
    let words = row_by_row(&server, &client, [&input, &output]);
    let written = || fs::metadata(format!("{output}.partial")).map_or(0, |file| file.len());
    let is_done = || Path::new(&output).exists();
    let (mut kills, mut midway) = (0, 0);
    while !is_done() {
        let (before, mut run) = (written(), command(&words).stderr(Stdio::null()).spawn().unwrap());
        // Every other kill falls near the start, while the earlier rows are checked.
        wait_until(|| kills % 2 == 0 || written() > before || is_done());
        std::thread::sleep(Duration::from_millis(kills * 7 % 40));
        run.kill().unwrap();
        assert!(run.wait().unwrap().code().is_none_or(|status| status == 0));
        kills += 1;
        midway += usize::from(written() > 0 && !is_done());
    }
    assert!(midway > 0);
    assert_eq!(fs::read_to_string(&output).unwrap(), rewrap(&server, &table, &[]).1);
    assert_eq!(fs::read_to_string(&input).unwrap(), table);
}

#[test]
fn a_throttled_run_resumes_and_only_as_the_same_job() {
    let (server, client) = deployment(&["--client-rate", "1/h"]);
    let table = csv(&old_records(&server, 2));
    let (input, output) = files(&server, &table);
    let words = row_by_row(&server, &client, [&input, &output]);
    dmoprf(&words, "").fails(3, "2 rows are done; run the same command again");
    dmoprf(&beside_key(&server, TENANT, &input, &output), "").fails(2, "another command");
    dmoprf(&[&words[..], &["--max-length", "200"]].concat(), "").fails(2, "other options");

    // A whole record of the right keys is not enough: it must be this row's.
    let [partial, progress] = ["partial", "progress"].map(|suffix| format!("{output}.{suffix}"));
    let (done, note) = (fs::read(&partial).unwrap(), fs::read(&progress).unwrap());
    let expected = rewrap(&server, &table, &[]).1;
    let records: Vec<_> = expected.split('"').collect();
    fs::write(&partial, [records[0], records[3], "\n"].join("\"")).unwrap();
    dmoprf(&words, "").fails(2, "was damaged at the table's line 2");
    fs::write(&partial, done).unwrap();
    fs::write(&progress, note).unwrap();

    server.admin("unlock", &["--client", &client.http(&server).id().to_string()]).success();
    dmoprf(&words, "").succeeds_saying("resuming after 2 rows");
    assert_eq!(fs::read_to_string(&output).unwrap(), expected);
    assert_eq!(server.metric("evaluations_total"), 2);
}

#[test]
fn a_rotation_in_the_middle_ends_the_run_and_the_next_starts_afresh() {
    let (server, client) = deployment(&[]);
    for (is_beside_key, has_last_record) in [(false, true), (false, false), (true, true)] {
        // Nobody reads the reports of the bad rows, so the run stops among them.
        let mut cells = old_records(&server, 1 + usize::from(has_last_record));
        cells.splice(1..1, vec!["x".to_owned(); 3000]);
        let table = csv(&cells);
        let (input, output) = files(&server, &table);
        let words = match is_beside_key {
            true => rewrap_beside_key(&server, &input, &output).to_vec(),
            false => row_by_row(&server, &client, [&input, &output]),
        };
        let mut run = command(&words).stderr(Stdio::piped()).spawn().unwrap();
        let mut reports = BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap);
        assert!(reports.any(|line| line.starts_with("line ")));
        rotate(&server);
        assert!(reports.last().unwrap().contains("the active key changed"));
        assert_eq!(run.wait().unwrap().code(), Some(4));
        assert!(!Path::new(&output).exists());

        dmoprf(&words, "").fails(2, "starting afresh");
        let first: Record = read(&output)[0].1.parse().unwrap();
        assert_eq!(first.key_ids()[1..], [active_key(&server).id()]);
        assert_eq!(fs::read_to_string(&output).unwrap(), rewrap(&server, &table, &[]).1);
    }
}

#[test]
fn layers_wait_for_the_clients_rate() {
    let (server, client) = deployment(&["--client-rate", "8/s"]);
    let table = csv(&old_records(&server, 20));
    let (input, output) = files(&server, &table);
    dmoprf(&row_by_row(&server, &client, [&input, &output]), "").success();
    assert_eq!(server.metric("evaluations_total"), 20);
    assert_eq!(fs::read_to_string(&output).unwrap(), rewrap(&server, &table, &[]).1);
}
