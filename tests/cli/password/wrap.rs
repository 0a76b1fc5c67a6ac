//! `password wrap`, in both of its forms.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use oprf_client::password::Costs;

use super::{TENANT, active_key, costs, deployment, foreign, plainly_accepts, verify};
use crate::service::harness::{Server, needed_program};
use crate::support::{Run, command, dmoprf};

/// htpasswd's hash of `pw`.
pub(super) const BCRYPT: &str = "$2y$04$qvovkXt73XK3V5tCJCKnWeI0zlnh4z5RJ7OUqTUgp/Ik2BrOe.wiS";

/// Writes a table, and gives its path and one for the output.
pub(super) fn files(server: &Server, table: &str) -> (String, String) {
    let input = server.new_path();
    fs::write(&input, table).unwrap();
    (input, server.new_path())
}

pub(super) fn beside_key<'a>(
    server: &'a Server,
    tenant: &'a str,
    input: &'a str,
    output: &'a str,
) -> [&'a str; 9] {
    ["password", "wrap", "--server-dir", &server.dir, "--tenant", tenant, input, "--output", output]
}

fn wrap(server: &Server, input: &str, output: &str) -> Run {
    dmoprf(&beside_key(server, TENANT, input, output), "")
}

/// A server that is not running, and knows the tenant.
pub(super) fn idle_server() -> Server {
    let server = Server::init(&[]);
    server.invite(TENANT);
    server
}

/// The rows below the header, as another CSV reader sees them.
pub(super) fn read(path: &str) -> Vec<(String, String)> {
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

/// A few of the [`wrappable`] hashes have a digest this short.
pub(super) const SHORT_DIGESTS: &str = "--digest-length=10";

/// The fixtures' cheap hashes, less those with a digest of 256 bytes, which no record can hold.
pub(super) fn wrappable() -> Vec<serde_json::Value> {
    let mut cases = foreign("cheap");
    cases.retain(|case| !case["source"].as_str().unwrap().ends_with("a long salt and digest"));
    cases
}

/// What another program prints for a password.
pub(super) fn foreign_hash(words: &str, password: &str) -> String {
    let mut words = words.split(' ');
    let mut program = Command::new(needed_program(words.next().unwrap()));
    let mut child =
        program.args(words).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(password.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap().trim().trim_start_matches("user:").to_owned()
}

#[test]
#[ignore = "needs argon2 and htpasswd"]
fn hashes_from_other_programs_wrap_and_verify() {
    let long = "0123456789".repeat(8);
    let sources = [
        ("argon2 somesalt -id -t 4 -k 16384 -p 2 -e", "cafe\u{301}"),
        ("htpasswd -niB -C 5 user", &long),
        ("argon2 a-longer-salt -i -t 3 -k 100 -l 16 -v 10 -e", "two words"),
        ("argon2 somesalt -d -t 1 -k 64 -l 64 -e", "a,\"b\""),
        ("htpasswd -niB -C 4 user", "\u{1f511}"),
    ];
    let hashes = sources.iter().map(|(words, password)| foreign_hash(words, password));
    let rows: String = hashes.enumerate().map(|(id, hash)| format!("{id},\"{hash}\"\n")).collect();
    let (server, client) = deployment(&[]);
    let (input, output) = files(&server, &format!("id,hash\n{rows}"));
    assert_eq!(wrap(&server, &input, &output).success(), "");

    let (rows, key) = (read(&output), active_key(&server));
    assert_eq!(rows.len(), sources.len());
    for ((_, record), (_, password)) in rows.iter().zip(sources) {
        assert!(plainly_accepts(&key, record, password), "{record}");
        assert!(!plainly_accepts(&key, record, &format!("x{password}")), "{record}");
    }
    let replacement = |row: usize| verify(&server, &client, &rows[row].1, sources[row].1).success();
    let after_argon2 = replacement(0);
    assert!(plainly_accepts(&key, after_argon2.trim_end(), "caf\u{e9}"));
    assert_eq!(costs(&after_argon2), Costs::new(16384, 4, 2).unwrap());
    // bcrypt checked only 72 bytes, so the rest of what was typed may not be the password.
    assert_eq!(replacement(1), "");
    assert!(plainly_accepts(&key, &rows[1].1, &long[..72]));
}

#[test]
fn the_oblivious_form_batches_and_spends_no_rate() {
    let (server, client) = deployment(&["--client-rate", "1/h"]);
    let [a, b] = ["$2a$", "$2b$"].map(|version| BCRYPT.replace("$2y$", version));
    let (input, output) =
        files(&server, &format!("id,hash\n1,{a}\n2,hunter2\n3,{b}\n4,{BCRYPT}\n"));
    let run =
        client.run(&server, &["password", "wrap", &input, "--output", &output, "--batch", "2"], "");
    run.fails(2, "line 3: bad hash");
    assert!(run.stderr.contains("3 wrapped") && !run.stderr.contains("hunter2"), "{run:#?}");
    assert_eq!(server.metric("evaluations_total"), 0);
    let calls = || server.metric(r#"requests_total{route="/v1/pads",outcome="ok"}"#);
    assert_eq!(calls(), 2);

    let (full, out) = files(&server, &format!("ann:{BCRYPT}\n").repeat(512));
    client.run(&server, &["password", "wrap", &full, "--output", &out], "").success();
    assert_eq!(calls(), 4);

    let mut rows = read(&output);
    assert_eq!(rows.remove(1), ("2".into(), "hunter2".into()));
    let key = active_key(&server);
    assert_eq!(rows.iter().filter(|(_, record)| plainly_accepts(&key, record, "pw")).count(), 3);
}

#[test]
fn a_killed_run_resumes_and_only_as_the_same_job() {
    let server = idle_server();
    // Nobody reads the reports of the bad rows, so the first run stops among them, some batches in.
    let (good, bad) = (4200, 10_000);
    let hash = |id| if (good..good + bad).contains(&id) { "x" } else { BCRYPT };
    let rows: String = (0..=good + bad).map(|id| format!("{id},{}\n", hash(id))).collect();
    let table = format!("id,hash\n{rows}");
    let (input, output) = files(&server, &table);
    let mut first = command(&beside_key(&server, TENANT, &input, &output))
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut reports = BufReader::new(first.stderr.take().unwrap()).lines();
    let reached = reports.any(|line| line.unwrap().starts_with("line "));
    let concurrent = wrap(&server, &input, &output);
    first.kill().unwrap();
    first.wait().unwrap();
    assert!(reached);
    concurrent.fails(4, "another run is writing");

    let (partial, progress) = (format!("{output}.partial"), format!("{output}.progress"));
    let (done, note) =
        (fs::read_to_string(&partial).unwrap(), fs::read_to_string(&progress).unwrap());
    server.invite("blog");
    dmoprf(&beside_key(&server, "blog", &input, &output), "").fails(2, "another server or tenant");
    for (path, changed, original, cause) in [
        (&input, &table.replacen("\n0,", "\n9,", 1)[..], &table, "another table"),
        (&partial, &done[..done.len() - 1], &done, "cut short"),
        (&progress, &note[..note.len() - 1], &note, "damaged"),
        (&progress, r#"{"format":5}"#, &note, "newer version"),
    ] {
        fs::write(path, changed).unwrap();
        wrap(&server, &input, &output).fails(2, cause);
        fs::write(path, original).unwrap();
    }

    let with_options = [&beside_key(&server, TENANT, &input, &output)[..], &["--django"]].concat();
    dmoprf(&with_options, "").fails(2, "other options");

    // A lost block, one changed character in a record, and one in a row's other cell.
    let (record, id) = (done.find("\n3000,").unwrap() + 80, done.find("\n2000,").unwrap() + 1);
    let changed = if &done[record..=record] == "x" { "y" } else { "x" };
    for (at, damage, cause) in [
        (8192, &"\0".repeat(4096)[..], "was damaged"),
        (record, changed, "was damaged at the table's line 3002"),
        (id, "9", "was damaged at the table's line 2002"),
    ] {
        let mut damaged = done.clone();
        damaged.replace_range(at..at + damage.len(), damage);
        fs::write(&partial, damaged).unwrap();
        fs::write(&progress, &note).unwrap();
        wrap(&server, &input, &output).fails(2, cause);
        let kept = fs::read_to_string(&partial).unwrap();
        assert!(done.starts_with(&kept) && (at - 170..=at).contains(&kept.len()));
    }

    let done = fs::read_to_string(&partial).unwrap();
    fs::write(&partial, format!("{done}2000,\"$dmoprf$v=3$half a row")).unwrap();
    wrap(&server, &input, &output).fails(2, "4201 wrapped, 0 already records, 10000 bad");
    assert!(
        done.lines().count() == 2001 && fs::read_to_string(&output).unwrap().starts_with(&done)
    );
    let (rows, key) = (read(&output), active_key(&server));
    assert!(rows.iter().map(|(id, _)| id.parse::<usize>().unwrap()).eq(0..=good + bad));
    assert!([0, 1999, 2000, 4096, good + bad].iter().all(|id| plainly_accepts(
        &key,
        &rows[*id].1,
        "pw"
    )));
    assert!(!Path::new(&partial).exists() && !Path::new(&progress).exists());
}

#[test]
fn no_old_hash_stays_unmentioned() {
    let server = idle_server();
    let run = |table: &str, options: &[&str]| {
        let (input, output) = files(&server, &table.replace('H', BCRYPT));
        dmoprf(&[&beside_key(&server, TENANT, &input, &output), options].concat(), "")
    };
    // Two stray quotes make three rows into one.
    run("id,hash\n\"1,H\n2,H\n3\",H\n", &["--column", "hash"])
        .fails(2, "line 2: the row holds a second");
    run("id,hash,note\n1,H,was H\n", &[]).fails(2, "line 2: the row holds a second");
    run("old,new\nH,H\n", &["--column", "new"]).fails(2, "1 rows keep a hash in another column");
}

#[test]
fn the_output_is_private_overwrites_nothing_and_can_be_wrapped_again() {
    let server = idle_server();
    let (input, output) = files(&server, &format!("id,hash\n1,{BCRYPT}\n"));
    dmoprf(&beside_key(&server, "shopp", &input, &output), "").fails(2, "unknown tenant");
    wrap(&server, &server.new_path(), &output).fails(2, "cannot wrap");
    wrap(&server, &input, &input).fails(2, "exists");
    wrap(&server, &input, &output).success();
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&fs::metadata(&output).unwrap()) & 0o777,
        0o600
    );

    let again = server.new_path();
    wrap(&server, &output, &again).success();
    assert_eq!(read(&again), read(&output));
    assert_eq!(read(&input)[0].1, BCRYPT);
}

#[test]
fn only_the_tenants_own_records_pass_as_done() {
    let server = idle_server();
    server.invite("blog");
    let (input, output) = files(&server, &format!("id,hash\n1,{BCRYPT}\n"));
    wrap(&server, &input, &output).success();
    server.admin("rotate", &[]).success();
    wrap(&server, &output, &server.new_path()).success();

    let copy = server.new_path();
    let foreign = dmoprf(&beside_key(&server, "blog", &output, &copy), "");
    foreign.fails(2, "line 2: the record is under a key that this tenant does not have");
    foreign.fails(2, "0 wrapped, 0 already records, 1 bad");
    assert_eq!(read(&copy), read(&output));
}

/// Never regenerate these fixtures: they stand for a run that a user's upgrade interrupted.
#[test]
fn a_journal_of_version_1_still_resumes() {
    let fixture = |name: &str| format!("{}/tests/cli/{name}", env!("CARGO_MANIFEST_DIR"));
    let server = Server::init(&["--restore", &fixture("service/fixtures/v1/backup.txt")]);
    let output = server.new_path();
    let [done, _] = ["partial", "progress"].map(|suffix| {
        let text = fs::read_to_string(fixture(&format!("password/fixtures/v1/out.{suffix}")));
        let text = text.unwrap();
        fs::write(format!("{output}.{suffix}"), &text).unwrap();
        text
    });
    wrap(&server, &fixture("password/fixtures/v1/users.csv"), &output).success();
    // Records are random, so a run that started afresh would differ.
    assert!(done.contains("$dmoprf$") && fs::read_to_string(&output).unwrap().starts_with(&done));
    let (rows, key) = (read(&output), active_key(&server));
    assert!(rows.iter().map(|(name, _)| name).eq(["ann", "bob", "cy"]));
    assert!(rows.iter().all(|(_, record)| plainly_accepts(&key, record, "pw")));
}

#[cfg(unix)]
#[test]
fn files_in_the_way_lend_neither_their_mode_nor_their_links() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

    let server = idle_server();
    let (input, output) = files(&server, &format!("id,hash\n1,{BCRYPT}\n"));
    let (partial, other) = (format!("{output}.partial"), server.new_path());
    symlink(&other, &partial).unwrap();
    wrap(&server, &input, &output).fails(2, "is not a regular file");
    assert!(!Path::new(&other).exists());
    fs::write(&other, "").unwrap();
    wrap(&server, &input, &output).fails(2, "is not a regular file");

    fs::remove_file(&partial).unwrap();
    fs::set_permissions(&other, fs::Permissions::from_mode(0o666)).unwrap();
    fs::hard_link(&other, &partial).unwrap();
    wrap(&server, &input, &output).success();
    assert_eq!(fs::metadata(&output).unwrap().mode() & 0o777, 0o600);
    assert_eq!(fs::read_to_string(&other).unwrap(), "");
}

#[test]
fn rows_that_version_1_could_not_wrap_are_done_again() {
    let server = idle_server();
    let table = format!("id,hash\n1,{{SSHA}}{}\n2,{BCRYPT}\n", "A".repeat(32));
    let (input, output) = files(&server, &table);
    let done = &table[..table.find("2,$").unwrap()];
    let note = serde_json::json!({
        "format": 1,
        "job": {
            "input_sha256": hex::encode(<sha2::Sha256 as sha2::Digest>::digest(&table)),
            "layout": {"delimiter": 44, "column": 1, "header_line": 1},
        },
        "key_id": active_key(&server).id(),
        "rows": 2,
        "offset": done.len(),
        "bytes": done.len(),
    });
    fs::write(format!("{output}.partial"), done).unwrap();
    fs::write(format!("{output}.progress"), note.to_string()).unwrap();
    wrap(&server, &input, &output).success();
    assert!(read(&output).iter().all(|(_, cell)| cell.starts_with("$dmoprf$")));
}
