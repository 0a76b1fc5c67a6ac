//! `password verify` on hashes that are not wrapped, and hashes that C's `crypt` made.

use std::fs;

use oprf_client::password::{Costs, ExistingHash, Record};

use super::wrap::{BCRYPT, beside_key, files, read};
use super::{TENANT, active_key, costs, deployment, foreign, plainly_accepts, verify};
use crate::service::harness::{Client, Server};
use crate::support::{Run, dmoprf};

/// MD5-crypt of 1,024 times `a`, from its documented construction.
const LONGEST: &str = "$1$salt$dCIhsfUySWioPK4eLYGca/";

fn verify_file(
    (server, client): &(Server, Client),
    contents: impl AsRef<[u8]>,
    options: &[&str],
    password: impl AsRef<[u8]>,
) -> Run {
    let file = server.new_path();
    fs::write(&file, contents).unwrap();
    client.run(server, &[&["password", "verify", "--unwrapped", &file], options].concat(), password)
}

#[test]
fn a_match_prints_the_record_to_store() {
    let site = deployment(&[]);
    let cases = foreign("cheap");
    let django = cases[0]["hash"].as_str().unwrap();
    let utf16: Vec<u8> =
        format!("\u{feff}{django}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let record = verify_file(&site, utf16, &[], "correct horse\n").success();
    assert!(plainly_accepts(&active_key(&site.0), record.trim_end(), "correct horse"));
    assert_eq!(costs(&record), Costs::default());

    let wrong = verify_file(&site, django, &[], "wrong horse");
    wrong.fails(1, "wrong password");
    assert_eq!(wrong.stdout, "");
    // A mixed table needs one command only.
    assert_eq!(verify_file(&site, &record, &[], "correct horse").success(), "");
    verify_file(&site, &record, &[], "wrong horse").fails(1, "wrong password");
}

#[test]
fn one_command_takes_a_hash_and_then_its_record_unless_told_to_take_records_only() {
    let (server, client) = deployment(&[]);
    let record = verify(&server, &client, BCRYPT, "pw").success();
    assert_eq!(verify(&server, &client, record.trim_end(), "pw").success(), "");
    let strict =
        |stored| client.run(&server, &["password", "verify", "--records-only", stored], "pw");
    strict(record.trim_end()).success();
    strict(BCRYPT).fails(2, "plain hash");
}

#[test]
fn a_check_is_throttled_right_or_wrong_and_by_every_client() {
    let (server, first) = deployment(&["--rate", "2/h"]);
    let second = server.enrol(TENANT);
    let site = (server, first);
    verify_file(&site, BCRYPT, &[], "guess").fails(1, "wrong password");
    verify_file(&site, BCRYPT, &[], "pw").success();

    let site = (site.0, second);
    verify_file(&site, BCRYPT, &[], "guess").fails(3, "/h");
    let refused = verify_file(&site, format!("{{bcrypt}}{BCRYPT}"), &[], "pw");
    refused.fails(3, "--tag-hex");
    assert_eq!(refused.stdout, "");
    let tag = &refused.stderr.split_once("--tag-hex ").unwrap().1[..64];
    site.0.admin("unlock", &["--tag-hex", tag]).success();
    verify_file(&site, BCRYPT, &[], "pw").success();
}

#[test]
fn without_a_hash_or_a_server_nothing_is_a_wrong_password() {
    let mut site = deployment(&[]);
    for (contents, cause) in [
        ("hunter2".into(), "neither a record"),
        (String::new(), "neither a record"),
        (BCRYPT[..59].into(), "damaged"),
        (format!("{BCRYPT}\n{BCRYPT}\n"), "one line"),
        ("x".repeat(1 << 20), "far too long"),
        ("$dmoprf$v=2$x".into(), "checksum"),
    ] {
        let run = verify_file(&site, contents, &[], "pw");
        run.fails(2, cause);
        assert!(!run.stderr.contains("hunter2"));
    }
    let as_argument = site.1.run(&site.0, &["password", "verify", "--unwrapped", BCRYPT], "pw");
    as_argument.fails(2, "takes a file");
    assert!(!as_argument.stderr.contains(BCRYPT));
    site.0.kill();
    for password in ["pw", "guess"] {
        verify_file(&site, BCRYPT, &[], password).fails(4, "cannot reach");
    }
}

#[test]
fn a_match_on_a_cut_input_never_replaces_the_password() {
    let site @ (server, client) = &deployment(&[]);
    let case = &foreign("cut_at_nul")[0];
    let (hash, input) = (case["hash"].as_str().unwrap(), case["input"].as_str().unwrap());
    let input = hex::decode(input).unwrap();
    verify_file(site, hash, &["--raw"], &input).fails(1, "wrong password");
    let warned = |run: Run| {
        assert!(run.stderr.contains("have the user set a new password"), "{run:#?}");
        run.success()
    };
    let printed = warned(verify_file(site, hash, &["--raw", "--cut-at-nul"], &input));
    assert_eq!(printed.trim_end().parse::<Record>().unwrap().costs(), None);

    let (table, output) = files(server, &format!("id,hash\n1,{hash}\n"));
    dmoprf(&[&beside_key(server, TENANT, &table, &output)[..], &["--cut-at-nul"]].concat(), "")
        .success();
    for record in [printed.trim_end(), &read(&output)[0].1] {
        let verify =
            |input: &[u8]| client.run(server, &["password", "verify", "--raw", record], input);
        assert_eq!(warned(verify(&input)), "");
        verify(&input[1..]).fails(1, "wrong password");
    }
}

#[test]
fn the_server_is_told_nothing_of_the_digest() {
    let (server, client) = deployment(&["--rate", "1/h"]);
    let hash = |digit: &str| format!("pbkdf2:sha1:9$one salt for the site${}", digit.repeat(40));
    let tag = |digit| hash(digit).parse::<ExistingHash>().unwrap().tag();
    assert_eq!(tag("0"), tag("1"));
    let site = (server, client);
    verify_file(&site, hash("0"), &[], [b'a'; 1025]).fails(1, "wrong password");
    verify_file(&site, hash("1"), &[], "guess").fails(3, &hex::encode(tag("0")));
}

#[test]
fn a_password_past_the_cap_does_not_match_by_its_start_or_an_empty_digest() {
    let site = deployment(&[]);
    let zeros = format!("$1$salt${}", ".".repeat(22));
    verify_file(&site, zeros, &[], [b'a'; 1025]).fails(1, "wrong password");
    verify_file(&site, LONGEST, &[], [b'a'; 1024]).success();
    verify_file(&site, LONGEST, &[], [b'a'; 1025]).fails(1, "wrong password");
}
