//! A table in PostgreSQL against one in a file, through a service on loopback.
//!
//! `.ci/with-postgres cargo bench --bench tables [-- ROWS [JOB]]` runs `wrap`, `rewrap` and `unwrap`,
//! or stops after JOB. It fails if one misses a target. It needs Linux, which reports peak memory.

#[allow(dead_code, reason = "shared with the tests")]
#[path = "../tests/cli/service/harness.rs"]
mod harness;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../tests/cli/service/postgres.rs"]
mod postgres;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../tests/cli/support.rs"]
mod support;

use std::fs;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use crate::harness::Server;
use crate::postgres::{Database, execute};
use crate::support::command;

const TENANT: &str = "shop";
const TARGET_MB: f64 = 50.0;
const TARGET_OF_FILE: f64 = 0.7;
/// Of the rate on a tenth of the rows. Quadratic time would give 0.1.
const TARGET_OF_TENTH: f64 = 0.8;

fn main() -> ExitCode {
    let mut words = std::env::args().skip(1).filter(|word| word != "--bench");
    let rows: u32 = words.next().map_or(1_000_000, |rows| rows.parse().expect("a number of rows"));
    let last_job = words.next();

    let server = Server::start(&[]);
    let client = server.enrol(TENANT);
    let database = Database::create();
    let url = database.url();
    fill(&url, "whole", rows);
    fill(&url, "tenth", rows / 10);
    let mut file = server.new_path();
    fs::write(&file, execute(&url, "SELECT id || ',' || password FROM tenth").join("\n")).unwrap();

    let mut is_met = true;
    for name in ["wrap", "rewrap", "unwrap"] {
        if name == "rewrap" {
            server.admin("rotate", &[]).success();
        }
        let job = |options: &[&str]| {
            let mut job =
                command(&["password", name, "--dir", &client.dir, "--server", &server.url]);
            if name != "wrap" {
                let (grant, path) =
                    (server.admin("grant", &["--tenant", TENANT, name]), server.new_path());
                fs::write(&path, grant.success()).unwrap();
                job.args(["--grant", &path]);
            }
            job.args(options);
            job
        };
        let in_place = |table| job(&["--in-place", &url, "--table", table, "--column", "password"]);
        let output = server.new_path();
        let (file_rate, _) = measure(job(&[&file, "--output", &output]), rows / 10);
        let (tenth_rate, _) = measure(in_place("tenth"), rows / 10);
        let (rate, peak_mb) = measure(in_place("whole"), rows);
        file = output;

        let [of_file, of_tenth] = [rate / file_rate, rate / tenth_rate];
        println!(
            "{name}: {rows} rows in place at {rate:.0} a second, in {peak_mb:.0} MB (target \
             {TARGET_MB}). That is {of_file:.2} of a file's rate (target {TARGET_OF_FILE}), and \
             {of_tenth:.2} of the rate on a tenth (target {TARGET_OF_TENTH})"
        );
        is_met &= peak_mb < TARGET_MB && of_file >= TARGET_OF_FILE && of_tenth >= TARGET_OF_TENTH;
        if last_job.as_deref() == Some(name) {
            break;
        }
    }
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Makes a table of different hashes in Django's PBKDF2 format.
fn fill(url: &str, table: &str, rows: u32) {
    let hash = "'pbkdf2_sha256$1000000$' || left(md5(id::text), 22) || '$'
        || encode(sha256(id::text::bytea), 'base64')";
    execute(url, &format!("CREATE TABLE {table} (id bigint PRIMARY KEY, password varchar(128))"));
    execute(
        url,
        &format!("INSERT INTO {table} SELECT id, {hash} FROM generate_series(1, {rows}) id"),
    );
    execute(url, &format!("VACUUM ANALYZE {table}"));
}

/// The job's rows a second, and the most memory that it held, in MB.
fn measure(mut job: Command, rows: u32) -> (f64, f64) {
    let start = Instant::now();
    let mut run = job.spawn().unwrap();
    let mut peak_kib: Option<f64> = None;
    while run.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", run.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        peak_kib = peak.and_then(|it| it.trim_end_matches("kB").trim().parse().ok()).or(peak_kib);
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(run.wait().unwrap().success());
    (f64::from(rows) / start.elapsed().as_secs_f64(), peak_kib.unwrap() * 1024.0 / 1e6)
}
