//! Hashes whose format must be named, and records in their frameworks' forms.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::tables::wrap;
use super::wrap::{BCRYPT, files, idle_server, read};
use super::{TENANT, active_key, deployment, foreign, plainly_accepts};
use crate::service::harness::Server;
use crate::support::dmoprf;

pub(super) const SALTED: [&str; 4] = ["--format", "sha256-salt-password", "--salt-column", "Salt"];

/// Of the salt and then `pw`.
pub(super) fn salted(salt: &str) -> String {
    hex::encode(Sha256::digest(format!("{salt}pw")))
}

/// The hashes of the password `correct horse` that other software made in the newer formats.
pub(super) fn fixtures() -> Vec<Value> {
    let all = include_str!("../../../oprf-client/fixtures/more-hashes.json");
    let all: Vec<Value> = serde_json::from_str(all).unwrap();
    all.into_iter().filter(|case| case["password"] == "correct horse").collect()
}

/// What a job beside the key makes of a file.
fn changed(server: &Server, job: &str, input: &str) -> String {
    let output = server.new_path();
    let key = ["--server-dir", &server.dir, "--tenant", TENANT];
    dmoprf(&[&["password", job, input, "--output", &output], &key[..]].concat(), "").success();
    output
}

fn records(path: &str) -> Vec<String> {
    let text = fs::read_to_string(path).unwrap();
    let cells = text.split(['"', '\t', '\n']).filter(|cell| cell.contains("dmoprf$"));
    cells.map(String::from).collect()
}

#[test]
fn each_newer_format_wraps_and_unwraps_to_the_same_file() {
    let server = idle_server();
    let mut by_name = BTreeMap::<_, Vec<Value>>::new();
    for case in fixtures() {
        let options = (case["name"].as_str().map(String::from), case["salt"].is_string());
        by_name.entry(options).or_default().push(case);
    }
    for ((name, has_salt), cases) in by_name {
        let mut table = csv::WriterBuilder::new();
        let mut table = table.quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
        table.write_record(["hash", "salt", "password_algorithm", "passwd_hash_algo"]).unwrap();
        for case in &cases {
            let keys = ["hash", "salt", "algorithm", "algorithm"];
            table.write_record(keys.map(|key| case[key].as_str().unwrap_or_default())).unwrap();
        }
        let table = String::from_utf8(table.into_inner().unwrap()).unwrap();
        let mut options = vec!["--max-length", "255"];
        options.extend(name.iter().flat_map(|name| ["--format", name]));
        options.extend(has_salt.then_some("--salt-column=salt"));
        let (run, wrapped) = wrap(&server, &table, &options);
        run.success();
        assert_eq!(records(&wrapped).len(), cases.len(), "{name:?}");
        let key = active_key(&server);
        // The library's tests check the slow ones, none of which has a salt apart.
        for record in records(&wrapped).iter().filter(|_| has_salt) {
            assert!(plainly_accepts(&key, record, "correct horse"), "{name:?}");
        }
        let back = changed(&server, "unwrap", &wrapped);
        assert_eq!(fs::read_to_string(&back).unwrap(), table, "{name:?}");
        dmoprf(&["password", "unwrap", "--dry-run", &back], "").success();
    }
}

#[test]
fn a_format_is_never_guessed() {
    let server = idle_server();
    let table = format!("name,password,salt\nal,{},abc\nbo,{BCRYPT},\n", salted("abc"));
    for (options, cause) in [
        (&[][..], "It would fit sha256, sha256-salt-password, sha256-password-salt"),
        (&["--format", "md5"], "It would fit sha256, "),
        (&["--format", "sha256"], "the table has salts"),
        (&["--format", "md6"], "The names are "),
        (&SALTED[..2], "line 2: bad hash: its format has a salt"),
        (&["--format", "sha256", "--salt-column", "salt"], "takes no salt"),
        (&["--format", "discourse", "--salt-column", "salt"], "discourse:64000"),
        (&["--format", "discourse", "--salt-column", "pepper"], "no column or key \"pepper\""),
        (&["--format", "discourse", "--salt-column", "2"], "cannot have one column"),
    ] {
        wrap(&server, &table, options).0.fails(2, cause);
    }
    wrap(&server, &table, &["--format", "sha256", "--salt-column", ""]).0.success();
    wrap(&server, &table, &SALTED).0.succeeds_saying("2 wrapped");
}

#[test]
fn each_hash_gets_its_own_salt_byte_for_byte() {
    let server = idle_server();
    let [a, b] = ["abc", " q\"\\ "];
    let [of_a, of_b] = [a, b].map(salted);
    let [in_a, in_b] = [a, b].map(|salt| json!(salt));
    for table in [
        format!("salt,password\n{a},{of_a}\n\" q\"\"\\ \",{of_b}\n"),
        format!("id, password, salt\n1, {of_a}, {a}\n2, {of_a}, {a} \n"),
        format!(
            r#"[{{"salt": {in_a}, "old": {{"salt": "x"}}, "password": "{of_a}"}},
                {{"password": "{of_b}", "old": {{"salt": "x"}}, "salt": {in_b}}}]"#
        ),
    ] {
        let (run, wrapped) = wrap(&server, &table, &SALTED);
        run.succeeds_saying("2 wrapped");
        let key = active_key(&server);
        let accepted = records(&wrapped).into_iter().filter(|it| plainly_accepts(&key, it, "pw"));
        assert_eq!(accepted.count(), 2, "{table}");
    }
    for table in [
        format!("password,salt\n{of_a}, {a}\n"),
        format!("password,salt\n{of_a},NULL\n"),
        format!("password\tsalt\n{of_a}\ta\\\\b\n"),
        format!(r#"[{{"salt": "x"}}, {{"password": "{of_a}"}}, {{"salt": "x"}}]"#),
    ] {
        wrap(&server, &table, &SALTED).0.fails(2, "its salt is empty or not UTF-8, or has spaces");
    }
}

#[test]
fn verify_takes_a_format_too_and_refuses_a_hash_with_no_salt() {
    let (server, client) = deployment(&[]);
    let verify = |hash: String, options: &[&str]| {
        let words = ["password", "verify", "--unwrapped", &files(&server, &hash).0];
        client.run(&server, &[&words, options].concat(), "pw")
    };
    let with_salt = format!("{}:abc", salted("abc"));
    verify(with_salt.clone(), &[]).fails(2, "--format NAME");
    assert!(verify(with_salt, &SALTED[..2]).success().starts_with("$dmoprf$"));
    verify(salted(""), &["--format", "sha256"]).fails(2, "wrap it first");
}

#[test]
fn a_record_has_its_frameworks_form_through_every_job() {
    let server = idle_server();
    let cases = foreign("default_costs");
    let django = cases[0]["hash"].as_str().unwrap();
    let table = format!("id,hash\n1,\"{django}\"\n2,\"{{bcrypt}}{BCRYPT}\"\n3,\"{BCRYPT}\"\n");
    let (run, wrapped) = wrap(&server, &table, &[]);
    run.success();
    server.admin("rotate", &[]).success();
    let moved = changed(&server, "rewrap", &wrapped);
    for rows in [read(&wrapped), read(&moved)] {
        let starts: Vec<_> = rows.iter().map(|row| row.1.split("v=3").next().unwrap()).collect();
        assert_eq!(starts, ["dmoprf$", "{dmoprf}$dmoprf$", "$dmoprf$"]);
    }
    assert!(plainly_accepts(&active_key(&server), &read(&moved)[1].1, "pw"));
    assert_eq!(fs::read_to_string(changed(&server, "unwrap", &moved)).unwrap(), table);
}
