//! `password hash` and `password verify`, and the library beneath them.

use std::fs;

use oprf_client::MAX_INPUT_LEN;
use oprf_client::password::{Costs, Error, Passwords};

use super::{
    FORBIDDEN, TENANT, active_key, cheap, costs, deployment, padded_record, past_one_login,
    plain_record, plainly_accepts, verify,
};
use crate::service::harness::{Server, block_on};
use crate::service::relay::{Fault, Relay};
use crate::support::dmoprf;

fn line(stdout: String) -> String {
    stdout.strip_suffix('\n').unwrap().to_owned()
}

#[test]
fn a_password_matches_in_any_spelling_and_with_any_line_ending() {
    let (server, client) = deployment(&[]);
    let record = line(client.run(&server, &["password", "hash"], "caf\u{e9}\n").success());
    assert!(record.starts_with("$dmoprf$v=3$k=") && record.len() == 112, "{record}");
    assert_eq!(costs(&record), Costs::default());
    assert!(plainly_accepts(&active_key(&server), &record, "caf\u{e9}"));

    assert_eq!(verify(&server, &client, &record, "cafe\u{301}\r\n").success(), "");
    let spaced = verify(&server, &client, &record, "caf\u{e9} ");
    spaced.fails(1, "wrong password");
    assert_eq!(spaced.stdout, "");
    client
        .run(&server, &["password", "verify", "--raw", &record], "caf\u{e9}\n")
        .fails(1, "wrong password");

    let raw = |input| server.plain(TENANT, "tag", input);
    assert_ne!(raw("caf\u{e9}"), raw("cafe\u{301}"));
}

#[test]
fn only_a_wrong_password_exits_1() {
    let (mut server, client) = deployment(&[]);
    let record = padded_record(&server, "pw", Costs::default());
    for (bad, cause) in [
        (String::new(), "single quotes"),
        (record[..record.len() - 1].to_owned(), "damaged"),
        (format!("{record}A"), "damaged"),
        (record.replace(",A", ",B"), "checksum"),
        (record.replace("$v=3$", "$v=4$"), "newer version"),
    ] {
        verify(&server, &client, &bad, "pw").fails(2, cause);
    }
    let too_long = vec![b'a'; MAX_INPUT_LEN + 1];
    verify(&server, &client, &record, &too_long).fails(2, "65535");
    client.run(&server, &["password", "hash"], &too_long).fails(2, "65535");
    client
        .run(&server, &["password", "hash", "--memory", "4294967295"], "pw")
        .fails(2, "out of range");
    assert_eq!(server.metric("evaluations_total"), 0);

    server.kill();
    verify(&server, &client, &record, "pw").fails(4, &server.url);
    let passwords = Passwords::new(client.http(&server));
    let outcome = |password, record| block_on(passwords.verify(password, record)).unwrap_err();
    assert!(matches!(outcome(b"pw", &record), Error::Unavailable(_)));
    assert!(matches!(outcome(b"pw", &record[2..]), Error::BadRecord(_)));
    assert!(matches!(outcome(&too_long, &record), Error::PasswordTooLong));
}

#[test]
fn the_empty_password_gets_no_record_but_a_stored_one_verifies() {
    let (server, client) = deployment(&[]);
    for typed in ["", "\n"] {
        let run = client.run(&server, &["password", "hash"], typed);
        run.fails(2, "the password is empty");
        assert_eq!(run.stdout, "");
    }
    // bcrypt of the empty password, from the vectors of Openwall's crypt_blowfish.
    let hash = "$2a$05$CCCCCCCCCCCCCCCCCCCCC.7uG0VCzI2bS7j6ymqJi9CdcdxiRTWNy";
    let record = line(verify(&server, &client, hash, "\n").success());
    assert_eq!(verify(&server, &client, &record, "\n").success(), "");
}

#[test]
fn guessing_is_throttled_for_each_record_and_each_unknown_name() {
    let (server, client) = deployment(&["--rate", "1/h"]);
    let record = padded_record(&server, "pw", Costs::default());
    verify(&server, &client, &record, "guess").fails(1, "wrong password");
    verify(&server, &client, &record, "pw").fails(3, "/h");
    server.admin("unlock", &["$dmoprf$"]).fails(2, "bad record");
    server.admin("unlock", &[&record]).success();
    verify(&server, &client, &record, "pw").success();
    verify(&server, &client, &record, "guess").fails(1, "wrong password");

    let passwords = Passwords::new(client.http(&server));
    let unknown = |name| block_on(passwords.verify_unknown(b"pw", name, &[7; 32])).unwrap_err();
    assert!(matches!(unknown(b"nobody"), Error::WrongPassword));
    for refusal in [unknown(b"nobody"), block_on(passwords.verify(b"pw", &record)).unwrap_err()] {
        assert!(
            matches!(&refusal, Error::Throttled(error) if error.retry_after().is_some()),
            "{refusal:?}"
        );
    }
    assert!(matches!(unknown(b"somebody"), Error::WrongPassword));
}

#[test]
fn old_records_outlive_a_rotation_and_the_clients_folder() {
    let (server, client) = deployment(&[]);
    let strong = Costs::new(20_000, 3, 1).unwrap();
    let old = padded_record(&server, "pw", strong);
    server.admin("rotate", &[]).success();

    let new = line(verify(&server, &client, &old, "pw").success());
    assert!(plainly_accepts(&active_key(&server), &new, "pw"));
    assert_eq!(costs(&new), strong);
    let fresh =
        line(client.run(&server, &["password", "hash", "--passes", "1"], "other").success());
    assert!(costs(&fresh).passes() == 1 && plainly_accepts(&active_key(&server), &fresh, "other"));

    fs::remove_dir_all(&client.dir).unwrap();
    let client = server.enrol(TENANT);
    assert_ne!(verify(&server, &client, &old, "pw").success(), "");
    assert_eq!(verify(&server, &client, &new, "pw").success(), "");
    // Only its costs are out of date.
    let stronger = line(verify(&server, &client, &fresh, "other").success());
    assert_eq!(costs(&stronger), Costs::default());

    server.admin("retire", &["1", "--force"]).success();
    verify(&server, &client, &old, "pw").fails(4, "retired");
}

#[test]
fn making_and_replacing_records_spends_no_rate() {
    let (server, client) = deployment(&["--rate", "1/h", "--client-rate", "1/h"]);
    for _ in 0..2 {
        client.run(&server, &["password", "hash", "--memory", "8"], "pw").success();
    }
    let hashes = vec![super::wrap::BCRYPT.parse().unwrap(); oprf_client::MAX_BATCH];
    block_on(Passwords::new(client.http(&server)).wrap(&hashes)).unwrap();

    let older = plain_record(&server, "pw", Costs::default());
    let new = line(verify(&server, &client, &older, "pw").success());
    assert!(new.starts_with("$dmoprf$v=3$") && plainly_accepts(&active_key(&server), &new, "pw"));
    assert_eq!(server.metric("evaluations_total"), 1);
}

#[test]
fn a_match_stands_when_its_replacement_is_refused() {
    let (server, client) = deployment(&[]);
    let record = padded_record(&server, "pw", cheap());
    let proxy =
        Relay::start(server.address(), Fault::Answer(past_one_login(&server, &client), FORBIDDEN));
    let words = ["password", "verify", &record, "--dir", &client.dir, "--server", &proxy.url()];
    let run = dmoprf(&words, "pw");
    run.succeeds_saying("no replacement could be made");
    assert_eq!(run.success(), "");
}

#[test]
fn a_server_without_the_routes_is_to_be_upgraded() {
    let (server, client) = deployment(&[]);
    let record = plain_record(&server, "pw", cheap());
    // Under this prefix it signs the refusal that a server without those routes does.
    let options = ["--dir", &client.dir, "--server", &format!("{}/old", server.url)];
    for words in [&["password", "hash"][..], &["password", "verify", &record]] {
        dmoprf(&[words, &options].concat(), "pw").fails(4, "upgrade the server");
    }
}

#[test]
fn a_server_with_another_key_is_not_a_wrong_password() {
    let (original, client) = deployment(&[]);
    let backup = original.new_path();
    original.admin("backup", &[&backup]).success();
    original.admin("rotate", &[]).success();
    let record = padded_record(&original, "pw", Costs::default());

    // The same server to its clients, but restored without the record's key.
    let mut restored = Server::init(&["--restore", &backup]);
    restored.run(&[]);
    let returning = restored.enrol(TENANT);
    verify(&restored, &returning, &record, "pw").fails(4, "unknown key");
    let error = block_on(Passwords::new(returning.http(&restored)).verify(b"pw", &record));
    assert!(matches!(error, Err(Error::UnknownKey(_))), "{error:?}");
    restored.admin("unlock", &[&record]).fails(4, "unknown key");

    let other_tenant = original.enrol("blog");
    verify(&original, &other_tenant, &record, "pw").fails(4, "unknown key");
    // A server made anew has another identity too.
    verify(&Server::start(&[]), &client, &record, "pw").fails(4, "sign");
}
