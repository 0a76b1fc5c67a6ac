//! `password wrap` on the tables that people have.

use std::fs;

use oprf_client::password::Costs;
use serde_json::{Value, json};

use super::wrap::{BCRYPT, beside_key, files, idle_server, read, wrappable};
use super::{TENANT, active_key, costs, deployment, foreign, plainly_accepts, verify};
use crate::service::harness::Server;
use crate::support::{Run, dmoprf};

/// Wraps a table beside the key, and gives the output's path too.
fn wrap(server: &Server, table: &str, options: &[&str]) -> (Run, String) {
    let (input, output) = files(server, table);
    (dmoprf(&[&beside_key(server, TENANT, &input, &output), options].concat(), ""), output)
}

fn dry_run(table: impl AsRef<[u8]>) -> Run {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, table).unwrap();
    dmoprf(&["password", "wrap", "--dry-run", file.path().to_str().unwrap()], "")
}

#[test]
fn every_format_wraps_from_an_unquoted_table_and_a_login_replaces_it() {
    let (server, client) = deployment(&[]);
    let cases = wrappable();
    let rows =
        cases.iter().map(|case| format!("{},{}\n", case["format"], case["hash"].as_str().unwrap()));
    let (run, output) = wrap(&server, &format!("format,hash\n{}", rows.collect::<String>()), &[]);
    assert!(run.stderr.contains(&format!("{} wrapped", cases.len())), "{run:#?}");
    run.success();
    let (rows, key) = (read(&output), active_key(&server));
    assert_eq!(rows.len(), cases.len());
    for ((_, record), case) in rows.iter().zip(&cases) {
        assert!(plainly_accepts(&key, record, case["password"].as_str().unwrap()), "{case}");
    }

    let record = |format| &rows.iter().find(|(name, _)| name == format).unwrap().1;
    let replacement =
        verify(&server, &client, record("django-bcrypt-sha256"), "correct horse").success();
    assert_eq!(costs(&replacement), Costs::default());
    assert!(plainly_accepts(&key, replacement.trim_end(), "correct horse"));
    // A password past a format's cap costs what an unknown user's does.
    for format in ["sha512-crypt", "md5-crypt", "yescrypt", "phpass"] {
        let before = server.metric("evaluations_total");
        verify(&server, &client, record(format), [b'a'; 1025]).fails(1, "wrong password");
        assert_eq!(server.metric("evaluations_total"), before + 1);
    }
}

#[test]
fn a_django_dump_stays_json_and_fits_its_column() {
    let server = idle_server();
    let cases = foreign("default_costs");
    let hashes = cases[..6].iter().map(|case| case["hash"].clone());
    let cells = hashes.chain([json!(format!("!{}", "Zq3x".repeat(10))), json!("")]);
    let users = cells.map(|cell| json!({"model": "auth.user", "fields": {"password": cell}}));
    let dump = format!("{:#}", Value::from_iter(users));

    let counts = dry_run(&dump);
    assert!(counts.stderr.contains("--django"), "{counts:#?}");
    let counts = counts.success().split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(
        counts,
        "1 argon2 1 bcrypt 1 django-bcrypt-sha256 1 django-pbkdf2-sha1 1 django-pbkdf2-sha256 \
         1 django-scrypt 0 already records 2 no password 0 comments 0 bad"
    );

    let (run, output) = wrap(&server, &dump, &["--django", "--column", "password"]);
    assert!(run.stderr.contains("6 wrapped, 0 already records, 0 bad, 2 with no password"));
    run.success();
    let wrapped = fs::read_to_string(output).unwrap();
    let changed = wrapped.lines().zip(dump.lines()).filter(|(new, old)| new != old);
    let records: Vec<_> = changed.map(|(line, _)| line.split('"').nth(3).unwrap()).collect();
    assert_eq!(records.len(), 6);
    assert!(
        records.iter().all(|record| record.starts_with("dmoprf$v=3$k=") && record.len() <= 128)
    );
    assert!(plainly_accepts(&active_key(&server), records[2], "correct horse"));
    assert!(dry_run(&wrapped).success().contains("6  already records"));
}

#[test]
fn plaintext_exits_2_and_is_never_quoted() {
    let table = format!("1,al,hunter2\n2,cy,letmein99\n3,di,Password1\n4,ed,{BCRYPT}\n");
    for run in [wrap(&idle_server(), &table, &[]).0, dry_run(&table)] {
        (1..=3).for_each(|line| run.fails(2, &format!("line {line}: bad hash")));
        assert!(!format!("{run:?}").contains("hunter2"));
    }
}

#[test]
fn a_shadow_file_exits_0_with_no_hash_left() {
    let table = format!("# accounts\nroot:*:1::\nann:!{BCRYPT}:1::\nbob:!:1::\n");
    let server = idle_server();
    let (run, output) = wrap(&server, &table, &[]);
    assert!(
        run.stderr.contains("1 wrapped, 0 already records, 0 bad, 2 with no password, 1 comments")
    );
    run.success();
    let wrapped = fs::read_to_string(output).unwrap();
    let record = wrapped.split(['!', ':']).find(|cell| cell.starts_with("$dmoprf$")).unwrap();
    assert_eq!(wrapped, table.replace(BCRYPT, record));
    assert!(plainly_accepts(&active_key(&server), record, "pw"));
}

#[test]
fn a_digest_of_an_odd_length_draws_a_warning() {
    let cases = foreign("default_costs");
    let whole = cases[2]["hash"].as_str().unwrap();
    let table = |last: &str| format!("id,hash\n1,{whole}\n2,{whole}\n3,{last}\n");
    assert!(!dry_run(table(whole)).stderr.contains("warning"));
    let cut = table(&whole[..whole.len() - 11]);
    for run in [wrap(&idle_server(), &cut, &[]).0, dry_run(&cut)] {
        let warning = "warning: line 4: the argon2 digest has the odd length of 24 bytes";
        assert!(run.stderr.contains(warning), "{run:#?}");
        run.success();
    }
}

#[test]
fn batches_in_flight_land_in_order_and_wait_for_the_queue() {
    for options in [&[][..], &["--threads", "1", "--queue", "0"]] {
        let (server, client) = deployment(options);
        // Neighbours have different passwords, so a record in the wrong row would show.
        let cases: Vec<_> = wrappable().into_iter().step_by(4).take(20).collect();
        let rows = cases.iter().map(|case| format!("x,{}\n", case["hash"].as_str().unwrap()));
        let (input, output) = files(&server, &format!("id,hash\n{}", rows.collect::<String>()));
        let words = ["password", "wrap", &input, "--output", &output, "--batch", "2"];
        client.run(&server, &words, "").success();
        let (rows, key) = (read(&output), active_key(&server));
        assert_eq!(rows.len(), cases.len());
        for ((_, record), case) in rows.iter().zip(&cases) {
            assert!(plainly_accepts(&key, record, case["password"].as_str().unwrap()));
        }
    }
}

#[test]
fn what_may_be_a_password_outside_the_hashes_is_named() {
    let keyed = json!({"al": {"password": "hunter2"}, "bo": {"password": BCRYPT}}).to_string();
    dry_run(&keyed).fails(2, "has the key of the hashes but another path");
    let server = idle_server();
    wrap(&server, &keyed, &["--column", "password"])
        .0
        .fails(2, "1 wrapped, 0 already records, 1 bad");
    for (run, warning) in [
        (wrap(&server, &keyed, &["--column", "bo.password"]).0, "warning: 1 values"),
        (dry_run(format!("#al,hunter2\nbo,{BCRYPT}\n")), "warning: line 1: this comment may be"),
    ] {
        assert!(run.stderr.contains(warning) && !run.stderr.contains("hunter2"), "{run:#?}");
        run.success();
    }
}

#[test]
fn a_row_that_is_not_valid_utf16_is_reported() {
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let table = |unit: u16| -> Vec<u8> {
            let text = format!("\u{feff}name,hash\nal,{BCRYPT}\nzo?x,{BCRYPT}\n");
            let units = text.encode_utf16().map(|it| if it == u16::from(b'?') { unit } else { it });
            units.flat_map(order).collect()
        };
        dry_run(table(0xd83d)).fails(2, "line 3: text that is not valid UTF-16");
        dry_run(table(0xfffd)).success();
    }
}

#[test]
fn an_unclear_table_is_answered_with_the_option_that_settles_it() {
    for (table, advice) in [
        ("old,new\nH,H\n", "columns 1 and 2 both hold hashes; choose one with --column"),
        ("7,x;H\n", "equally well; say which is right with --separator"),
        ("id,name\n1,x\n", "near its start; name it with --column"),
        ("[{\"pw\":\"H\"},", "it ends early; mend it there, or if it is a table of rows"),
        ("id,hash\n1,H\n2,x H\n", "if the cells were split wrongly, give --separator"),
        ("id,hash\n1,H\n2,x\n", "can be wrapped; `dmoprf password wrap --help` lists them\n"),
    ] {
        dry_run(table.replace('H', BCRYPT)).fails(2, advice);
    }
    let doubtful = dry_run(format!("ann,letmein\nbob,{BCRYPT}\n"));
    doubtful.succeeds_saying("warning: line 1: the header could also be an account");
}
