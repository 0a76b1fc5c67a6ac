//! `password wrap` on the tables that people have.

use std::fs;

use oprf_client::password::Costs;
use serde_json::{Value, json};

use super::wrap::{BCRYPT, SHORT_DIGESTS, beside_key, files, idle_server, read, wrappable};
use super::{TENANT, active_key, costs, deployment, foreign, plainly_accepts, verify};
use crate::service::harness::Server;
use crate::support::{Run, dmoprf};

/// Wraps a table beside the key, and gives the output's path too.
pub(super) fn wrap(server: &Server, table: &str, options: &[&str]) -> (Run, String) {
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
    let (run, output) =
        wrap(&server, &format!("format,hash\n{}", rows.collect::<String>()), &[SHORT_DIGESTS]);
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
    let counts = counts.success().split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(
        counts,
        "1 argon2 1 bcrypt 1 django-bcrypt-sha256 1 django-pbkdf2-sha1 1 django-pbkdf2-sha256 \
         1 django-scrypt 0 already records 2 no password 0 comments 0 bad"
    );

    let (run, output) = wrap(&server, &dump, &[]);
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
fn a_digest_that_may_be_cut_is_refused_until_its_length_is_confirmed() {
    let cases = foreign("default_costs");
    let whole = cases[2]["hash"].as_str().unwrap();
    let cut = format!("id,hash\n1,{0}\n2,{0}\n", &whole[..whole.len() - 11]);
    let server = idle_server();
    for run in [wrap(&server, &cut, &[]).0, dry_run(&cut)] {
        run.fails(2, "line 3: its digest has 24 bytes");
        run.fails(2, "give --digest-length 24");
    }
    wrap(&server, &cut, &["--digest-length", "23"]).0.fails(2, "0 wrapped");
    wrap(&server, &cut, &["--digest-length", "24"]).0.succeeds_saying("2 wrapped");
}

#[test]
fn batches_in_flight_land_in_order_and_wait_for_the_queue() {
    for options in [&[][..], &["--threads", "1", "--queue", "0"]] {
        let (server, client) = deployment(options);
        // Neighbours have different passwords, so a record in the wrong row would show.
        let cases: Vec<_> = wrappable().into_iter().step_by(4).take(20).collect();
        let rows = cases.iter().map(|case| format!("x,{}\n", case["hash"].as_str().unwrap()));
        let (input, output) = files(&server, &format!("id,hash\n{}", rows.collect::<String>()));
        let words =
            ["password", "wrap", &input, "--output", &output, "--batch", "2", SHORT_DIGESTS];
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
    dry_run(&keyed).fails(2, "a value outside the hashes may be a password");
    let server = idle_server();
    wrap(&server, &keyed, &["--column", "password"])
        .0
        .fails(2, "1 wrapped, 0 already records, 1 bad");
    wrap(&server, &keyed, &["--column", "bo.password"]).0.succeeds_saying("warning: 1 values");

    let legacy =
        json!({"legacy_password": {"hash": {"value": "5f4dcc3b5aa765d61d8327deb882cf99"}}});
    let accounts = json!([{"password_hash": BCRYPT}, legacy]).to_string();
    for options in [&[][..], &["--column", "password_hash"]] {
        wrap(&server, &accounts, options).0.fails(2, "a value outside the hashes is one too");
    }
}

#[test]
fn a_doubt_exits_2_unless_the_column_settles_it() {
    let server = idle_server();
    for (table, column, doubt) in [
        ("ann,hunter\nbo,H\n", "hunter", "line 1: the header could also be an account"),
        ("id,hash\n#al,hunter2\nbo,H\n", "hash", "line 2: this comment may be an account"),
        ("id,hash\n# was H\nbo,H\n", "2", "line 2: a comment holds a hash"),
    ] {
        let table = table.replace('H', BCRYPT);
        let run = wrap(&server, &table, &[]).0;
        run.fails(2, doubt);
        assert!(!run.stderr.contains("hunter"), "{run:#?}");
        wrap(&server, &table, &["--column", column]).0.success();
    }
    wrap(&server, &format!("ann,hunter\nbo,{BCRYPT}\n"), &["--column", "2"])
        .0
        .fails(2, "its heading");
}

#[test]
fn a_record_under_a_retired_key_does_not_pass_as_done() {
    let server = idle_server();
    let table = fs::read_to_string(wrap(&server, BCRYPT, &[]).1).unwrap();
    server.admin("rotate", &[]).success();
    server.admin("retire", &["1", "--force"]).success();
    wrap(&server, &table, &[]).0.fails(2, "line 1: the record's key is retired");
}

#[test]
fn a_file_that_is_no_table_gets_one_message_with_its_kind_and_the_way() {
    let secret = json!({"secretData": json!({"value": "AAAA", "salt": "AAAA"}).to_string()});
    let realm = json!({"realm": "r", "users": [{"credentials": [secret]}]}).to_string();
    let firebase = json!({"users": [{"localId": "1", "passwordHash": "AAAA"}]}).to_string();
    let dump = format!("-- dump\nINSERT INTO `u` VALUES\n(1,'{BCRYPT}'),\n(2,'{BCRYPT}');\n");
    for (file, kind, way) in [
        (dump.as_str(), "an SQL dump", "--in-place"),
        ("dn: uid=al,dc=example\nuserPassword:: e1NTSEF9\n", "LDIF", "as CSV"),
        (&realm, "Keycloak", "CSV table"),
        (&firebase, "Firebase", "general way"),
    ] {
        let run = dry_run(file);
        run.fails(2, kind);
        assert!(run.stderr.contains(way) && run.stderr.lines().count() == 1, "{run:#?}");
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
}
