//! `password rewrap` on records of formats 1 and 2, in both of its forms.

mod interruptions;

use std::fs;

use oprf_client::password::{Costs, Error, Passwords, Record};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::wrap::{BCRYPT, beside_key, files, idle_server, read};
use super::{TENANT, active_key, cheap, deployment, plain_record, plainly_accepts, verify};
use crate::service::harness::{Server, block_on};
use crate::support::{Run, dmoprf};

fn rewrap_beside_key<'a>(server: &'a Server, input: &'a str, output: &'a str) -> [&'a str; 9] {
    let mut words = beside_key(server, TENANT, input, output);
    words[1] = "rewrap";
    words
}

/// Rewraps a table beside the key, and gives the output too.
fn rewrap(server: &Server, table: &str, options: &[&str]) -> (Run, String) {
    let (input, output) = files(server, table);
    let run = dmoprf(&[&rewrap_beside_key(server, &input, &output), options].concat(), "");
    (run, fs::read_to_string(output).unwrap())
}

/// The record, or its Django form, after a rewrap that must succeed.
fn rewrapped(server: &Server, record: &str, options: &[&str]) -> String {
    let (run, output) = rewrap(server, &format!("ann:{record}"), options);
    run.success();
    output.strip_prefix("ann:").unwrap().to_owned()
}

pub(super) fn rotate(server: &Server) {
    server.admin("rotate", &[]).success();
}

fn layers(record: &str) -> usize {
    record.parse::<Record>().unwrap().key_ids().len()
}

pub(super) fn csv(cells: &[impl AsRef<str>]) -> String {
    let rows = cells.iter().enumerate().map(|(id, cell)| format!("{id},\"{}\"\n", cell.as_ref()));
    format!("id,hash\n{}", rows.collect::<String>())
}

/// A server that has the key of the records in `oprf-client/fixtures`.
fn server_of_the_fixtures() -> Server {
    let server = Server::empty();
    let seed = server.new_path();
    fs::write(&seed, hex::encode((0..32).collect::<Vec<u8>>())).unwrap();
    server.admin("init", &["--disposable", "--seed-file", &seed]).success();
    server.invite(TENANT);
    server
}

/// The records of formats 1 and 2 that have one layer, each with its password.
fn fixtures() -> Vec<(String, Vec<u8>)> {
    let [v1, v2] = [
        include_str!("../../../../oprf-client/fixtures/records-v1.json"),
        include_str!("../../../../oprf-client/fixtures/records-v2.json"),
    ]
    .map(|text| serde_json::from_str::<Value>(text).unwrap());
    let cases = [&v1, &v2].into_iter().flat_map(|file| file["cases"].as_array().unwrap());
    let with_password = |case: &Value| {
        let password = case["password"].as_str().map(|text| hex::decode(text).unwrap());
        (case["record"].as_str().unwrap().into(), password.unwrap_or(b"correct horse".into()))
    };
    cases.map(with_password).collect()
}

#[test]
fn both_forms_give_the_same_table_of_every_kind_of_record() {
    let (mut server, cases) = (server_of_the_fixtures(), fixtures());
    server.run(&[]);
    let client = server.enrol(TENANT);
    rotate(&server);
    let table = csv(&cases.iter().map(|(record, _)| record).collect::<Vec<_>>());
    let (input, output) = files(&server, &table);
    let run = client.run(&server, &["password", "rewrap", &input, "--output", &output], "");
    run.succeeds_saying("19 rewrapped, 0 already there, 19 still need an old key, 0 with no room");
    assert!(run.stdout.is_empty() && run.stderr.contains("of the 19 records"), "{run:#?}");
    assert_eq!(server.metric(r#"requests_total{route="/v1/evaluate",outcome="ok"}"#), 2);
    assert_eq!(rewrap(&server, &table, &[]).1, fs::read_to_string(&output).unwrap());

    let (rows, key) = (read(&output), active_key(&server));
    assert_eq!(rows.len(), cases.len());
    let passwords = Passwords::new(client.http(&server)).with_costs(cheap());
    for ((_, record), (_, password)) in rows.iter().zip(&cases) {
        assert_eq!(layers(record), 2);
        let verified = block_on(passwords.verify(password, record)).unwrap();
        assert!(verified.replacement().is_none_or(|new| new.key_ids() == [key.id()]));
    }
    let replacement = verify(&server, &client, &rows[9].1, "correct horse").success();
    assert!(plainly_accepts(&key, replacement.trim_end(), "correct horse"));
    verify(&server, &client, &rows[9].1, "wrong horse").fails(1, "wrong password");

    let (before, again) = (server.metric("evaluations_total"), server.new_path());
    let run = client.run(&server, &["password", "rewrap", &output, "--output", &again], "");
    run.succeeds_saying("0 rewrapped, 19 already there");
    assert_eq!(fs::read(again).unwrap(), fs::read(output).unwrap());
    assert_eq!(server.metric("evaluations_total"), before);
}

/// Follows docs/spec/records.md, with none of the library's code for records.
#[test]
fn each_layer_is_the_plain_prf_of_the_hash_before() {
    const DIGITS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    let decode = |text: &str, digits: String| -> Vec<u8> {
        let bits: String =
            text.chars().map(|c| format!("{:06b}", digits.find(c).unwrap())).collect();
        (0..bits.len() / 8).map(|at| u8::from_str_radix(&bits[8 * at..][..8], 2).unwrap()).collect()
    };
    let nonce_and_hash = |record: &str| {
        if let Some((_, end)) = record.split_once(",r=") {
            let part = |at| decode(end.split('$').nth(at).unwrap(), format!("{DIGITS}+/"));
            return (part(0), part(2)[..16].to_vec());
        }
        let len = if record.contains(",_") { 64 } else { 43 };
        let both = decode(&record[record.len() - 4 - len..][..len], format!("./{DIGITS}"));
        (both[..both.len() - 16].to_vec(), both[both.len() - 16..].to_vec())
    };
    let frame = |fields: &[&[u8]]| -> Vec<u8> {
        fields.iter().flat_map(|field| [&[0, field.len() as u8], *field].concat()).collect()
    };

    let (server, cases) = (server_of_the_fixtures(), fixtures());
    let mut records = [cases[0].0.clone(), cases[9].0.clone()];
    assert!(records[0].contains("$v=1$") && records[1].contains("$v=2$"));
    for layer in 1..=2 {
        rotate(&server);
        for record in &mut records {
            let (nonce, hash) = nonce_and_hash(record);
            let tag =
                hex::encode(Sha256::digest(frame(&[b"dmoprf-v1 layer tag", &nonce, &[layer]])));
            let words = ["server", "eval", "--raw", "--dir", &server.dir, "--tag-hex", &tag];
            let key = server.active_key(TENANT);
            let words = [&words[..], &["--tenant", TENANT, "--key-id", &key]].concat();
            let output = dmoprf(&words, frame(&[&nonce, &hash])).success();
            *record = rewrapped(&server, record, &["--max-length", "255"]);
            assert_eq!(nonce_and_hash(record), (nonce, hex::decode(&output[..32]).unwrap()));
        }
    }
}

#[test]
fn a_mixed_table_loses_nothing_and_says_what_is_left() {
    let (server, client) = deployment(&[]);
    let retired = plain_record(&server, "retired", cheap());
    rotate(&server);
    server.admin("retire", &["1", "--force"]).success();
    let (old, old_key) = (plain_record(&server, "old", cheap()), active_key(&server).id());
    rotate(&server);
    let foreign = plain_record(&idle_server(), "pw", cheap());
    let cells = [
        old.clone(),
        format!("!{old}"),
        retired,
        plain_record(&server, "new", cheap()),
        BCRYPT.into(),
        String::new(),
        format!("!{}", "x".repeat(40)),
        old[..old.len() - 1].into(),
        "hunter2".into(),
        foreign,
    ];
    let (run, output) = rewrap(&server, &csv(&cells), &[]);
    for report in [
        "3 rewrapped, 1 already there, 3 still need an old key",
        "0 with no room, 1 plain hashes, 3 bad, 2 with no password",
        "line 6: this is a plain hash",
        "line 9: bad record",
        "line 10: bad hash",
        "line 11: the record is under a key that this tenant does not have",
        "line 4: the record's key is retired",
    ] {
        run.fails(2, report);
    }
    assert!(!run.stderr.contains("hunter2"));
    let mut rows: Vec<_> =
        output.lines().skip(1).map(|row| row.split('"').nth(1).unwrap()).collect();
    assert_eq!(rows.split_off(3), cells[3..]);
    assert_eq!(rows[1], format!("!{}", rows[0]));
    verify(&server, &client, rows[0], "old").success();
    server.admin("retire", &["--undo", "1"]).success();
    assert_eq!(layers(rows[2]), 2);
    verify(&server, &client, rows[2], "retired").success();
    rewrap(&server, &csv(&[old.as_str(), BCRYPT]), &[]).0.fails(2, "1 plain hashes, 0 bad");

    // Another tenant of the same server gets nothing layered, in either form.
    let (input, copy) = files(&server, &csv(&[&old]));
    let run =
        server.enrol("blog").run(&server, &["password", "rewrap", &input, "--output", &copy], "");
    run.fails(2, "0 rewrapped, 0 already there, 0 still need an old key, 0 with no room, 0 plain hashes, 1 bad");
    assert_eq!(read(&copy), read(&input));

    let (input, _) = files(&server, &output);
    let dry_run = dmoprf(&["password", "rewrap", "--dry-run", &input], "");
    dry_run.fails(2, "line 6: this is a plain hash");
    let counts = format!(" 2  under {old_key}, {}\n", active_key(&server).id());
    assert!(dry_run.stdout.contains(&counts) && dry_run.stdout.contains(" 1  plain hashes"));
}

#[test]
fn djangos_records_keep_their_form_and_stay_within_its_column() {
    let (server, client) = deployment(&[]);
    let record = plain_record(&server, "pw", Costs::default());
    // As PHP escapes it.
    let dump = |password: &str| {
        json!([{"pk": 1, "fields": {"password": password}}]).to_string().replace('/', "\\/")
    };
    let password = |dump: &str| {
        let dump: Value = serde_json::from_str(dump).unwrap();
        dump[0]["fields"]["password"].as_str().unwrap().to_owned()
    };
    rotate(&server);
    rewrap(&server, &dump(&record[1..]), &["--max-length", "125"]).0.fails(2, "126 characters");
    let (run, once) = rewrap(&server, &dump(&record[1..]), &["--max-length", "126"]);
    run.success();
    assert!(password(&once).starts_with("dmoprf$") && layers(&password(&once)) == 2);
    assert_eq!(rewrap(&server, &dump(&record[1..]), &[]).1, once);

    rotate(&server);
    let (run, unchanged) = rewrap(&server, &once, &[]);
    run.fails(2, "146 characters, and the column is taken to hold 128");
    assert!(unchanged == once && run.stderr.contains("1 with no room"));
    let twice = rewrapped(&server, &password(&once), &["--max-length", "255"]);
    // A record that is past 128 shows that the column is wider.
    rotate(&server);
    let thrice = rewrapped(&server, &twice, &[]);
    assert!(thrice.starts_with("dmoprf$") && layers(&thrice) == 4);
    verify(&server, &client, &thrice, "pw").success();
}

#[test]
fn no_record_that_fits_128_characters_outgrows_them_unasked() {
    let server = idle_server();
    let record = plain_record(&server, "pw", Costs::default());
    rotate(&server);
    let once = rewrapped(&server, &record, &[]);
    rotate(&server);
    let (run, unchanged) = rewrap(&server, &once, &[]);
    run.fails(2, "147 characters, and the column is taken to hold 128");
    assert_eq!(unchanged, once);
    assert_eq!(rewrapped(&server, &once, &["--max-length", "147"]).len(), 147);
}

#[test]
fn a_record_with_the_most_layers_is_reported_and_kept() {
    let server = idle_server();
    let mut table = format!("id,hash\n1,{}\n", plain_record(&server, "pw", cheap()));
    for _ in 1..Record::MAX_LAYERS {
        rotate(&server);
        let (run, output) = rewrap(&server, &table, &["--max-length", "255"]);
        run.succeeds_saying("1 rewrapped");
        // Its commas must not split it, even without quotes.
        table = output.replace('"', "");
    }
    rewrap(&server, &table, &[]).0.succeeds_saying("1 already there");
    rotate(&server);
    let (run, output) = rewrap(&server, &table, &[]);
    run.fails(2, "line 2: the record is full, since none may pass 8 layers");
    assert_eq!(output, table);
    let (input, _) = files(&server, &table);
    dmoprf(&["password", "rewrap", "--dry-run", &input], "")
        .succeeds_saying("1 records have no room");
}

#[test]
fn no_record_stays_under_the_old_key_unmentioned() {
    let server = idle_server();
    let old = plain_record(&server, "pw", cheap());
    rotate(&server);
    let run = |table: &str, options: &[&str]| rewrap(&server, &table.replace('R', &old), options);
    run("id;hash;note\n1;R;was R\n", &[]).0.fails(2, "line 2: the row holds a second");
    run("id;hash\n# was R\n1;R\n", &[]).0.fails(2, "line 2: a comment holds a hash");
    for table in ["old;new\nR;R\n", r#"{"old": "R", "new": "R"}"#] {
        let (first, half) = run(table, &["--column", "new"]);
        first.fails(2, "1 rows keep a hash in another column; rewrap that one too");
        let (second, whole) = rewrap(&server, &half, &["--column", "old"]);
        assert!(second.status == Some(0) && !whole.contains(&old), "{second:#?}");
    }
}

#[test]
fn a_rewrap_waits_for_the_backup_of_the_new_key() {
    let mut server = Server::lasting(&[]);
    server.back_up();
    server.run(&[]);
    let client = server.enrol(TENANT);
    let record = plain_record(&server, "pw", cheap());
    rotate(&server);
    let (input, output) = files(&server, &format!("ann:{record}"));
    let through_service =
        || client.run(&server, &["password", "rewrap", &input, "--output", &output], "");
    through_service().fails(2, "`dmoprf server backup`");
    dmoprf(&rewrap_beside_key(&server, &input, &output), "").fails(2, "`dmoprf server backup`");
    let refusal = block_on(Passwords::new(client.http(&server)).rewrap(&[record.parse().unwrap()]));
    assert!(matches!(refusal, Err(Error::KeyPending)), "{refusal:?}");

    server.back_up();
    through_service().success();
    assert_eq!(layers(&fs::read_to_string(&output).unwrap()["ann:".len()..]), 2);
}
