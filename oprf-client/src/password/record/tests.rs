//! Format 2, against vectors from a separate implementation.

use std::sync::LazyLock;

use serde_json::Value;

use super::*;
use crate::password::tests::{Replay, accepts, bytes, cases, finish, key_id, wrap};
use crate::password::{Draft, LayerDraft};

static VECTORS: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../fixtures/records-v2.json")).unwrap()
});

const DJANGO_COLUMN: usize = 128;

fn records(kind: &str) -> impl Iterator<Item = &'static str> {
    VECTORS[kind].as_array().unwrap().iter().map(|case| case["record"].as_str().unwrap())
}

fn password() -> &'static str {
    VECTORS["password"].as_str().unwrap()
}

/// The record's spelling once it has a second key.
fn with_layer(record: &str) -> String {
    let draft = LayerDraft::new(&record.parse().unwrap()).unwrap();
    let (len, layered) = (draft.record_len(), draft.finish([0xab; 8].into(), &[0; 32].into()));
    assert_eq!(layered.text.len(), len);
    layered.text
}

#[test]
fn the_vectors_verify_with_and_without_their_first_dollar() {
    assert_eq!(records("cases").count(), 10);
    for record in records("cases") {
        assert!(accepts(record, password()) && !accepts(record, "wrong horse"), "{record}");
        assert_eq!(record[1..].parse::<Record>().unwrap().to_string(), record);
        assert_eq!(record.parse::<Record>().unwrap().django_form(), &record[1..]);
    }
}

#[test]
fn a_new_record_is_the_vector() {
    let case = &VECTORS["cases"][0];
    let mut rng = Replay([bytes(&case["salt"]), bytes(&case["nonce"])].concat());
    let record = finish(Draft::new(password().as_bytes(), Costs::default(), &mut rng).unwrap());
    assert_eq!(record, case["record"]);
    assert!(record.parse::<Record>().unwrap().is_current(key_id(), Costs::default()));
}

#[test]
fn any_changed_lost_or_added_character_makes_a_bad_record() {
    for record in records("cases").take(2) {
        for at in 1..=record.len() {
            let (start, end) = (&record[..at], record.get(at + 1..).unwrap_or_default());
            for new in (' '..='~').chain(['\0', '\u{e9}']).map(String::from).chain([String::new()])
            {
                for damaged in
                    [format!("{start}{new}{end}"), format!("{start}{new}{}", &record[at..])]
                {
                    assert_eq!(damaged.parse::<Record>().is_ok(), damaged == record, "{damaged}");
                }
            }
            assert_eq!(start.parse::<Record>().is_ok(), start == record);
        }
    }
}

#[test]
fn a_right_checksum_excuses_nothing() {
    let record = records("cases").next().unwrap();
    let fault = |from, to| {
        let text = record[..record.len() - 4].replacen(from, to, 1);
        assert!(record.contains(from));
        format!("{text}{}", v2::checksum(&text)).parse::<Record>().unwrap_err()
    };
    assert!(matches!(fault(",AeeRA", ",A9999RA"), FormatError::Costs(_)));
    assert!(matches!(fault(",A", ",Z"), FormatError::NeedsUpgrade));
    // Argon2id, version 19, with no data is `B`, and not `C` too.
    let respelled = |scheme| {
        let text = record[..record.len() - 4].replacen(",AeeRA/", scheme, 1);
        format!("{text}{}", v2::checksum(&text)).parse::<Record>()
    };
    assert!(respelled(",BeeRA/U").is_ok() && respelled(",CeeRA//R.U").is_ok());
    assert!(matches!(respelled(",CeeRA/AR.U"), Err(FormatError::Damaged { .. })));
    // A number with a leading zero, one that never ends, a mark that has no meaning here, a salt
    // that is too short, and a key in capitals or missing.
    for (from, to) in [
        ("eeRA", "eeRg."),
        ("eeRA", "9999999A"),
        (",A", ",-A"),
        ("=6NFw69Rz7td28dp59N189u", "salt"),
        ("3a4a", "3A4A"),
        ("k=3a4ac1eaa7bcabb1,", "k=,"),
    ] {
        assert!(matches!(fault(from, to), FormatError::Damaged { .. }), "{to}");
    }
}

#[test]
fn a_summary_names_the_inner_hash_and_its_costs() {
    let summaries = records("cases").map(|record| {
        let Summary { key_ids, inner_hash, costs, is_wrapped } =
            record.parse::<Record>().unwrap().summary();
        assert_eq!(key_ids, [key_id()]);
        let costs: String = costs.iter().map(|(name, cost)| format!(" {name}={cost}")).collect();
        format!("{}{inner_hash}{costs}", if is_wrapped { "" } else { "new " })
    });
    let expected = [
        "new argon2id m=19456 t=2 p=1",
        "argon2id m=64 t=2 p=8",
        "argon2i m=8 t=1 p=1",
        "bcrypt cost=4",
        "bcrypt cost=4",
        "django-bcrypt-sha256 cost=4",
        "wordpress-bcrypt cost=4",
        "pbkdf2-sha256 rounds=1000",
        "scrypt log2_n=4 r=8 p=5",
        "ldap-ssha",
    ];
    assert_eq!(summaries.collect::<Vec<_>>(), expected);
}

#[test]
fn new_records_and_djangos_fit_its_column_with_a_layer() {
    let native = |m, t, p| {
        let inner = argon2::native(&argon2::NATIVE, Costs::new(m, t, p).unwrap(), &[0xff; 16]);
        Record::new(key_id(), inner, &[0; NONCE_LEN], &[0; 32]).to_string()
    };
    assert_eq!(with_layer(&native(19456, 2, 1)).len(), 127);
    // A replacement keeps the costs of Django's Argon2.
    assert_eq!(with_layer(&native(102_400, 2, 8)).len(), DJANGO_COLUMN);

    let foreign: Value =
        serde_json::from_str(include_str!("../../../fixtures/records-foreign.json")).unwrap();
    let hashes = foreign["default_costs"].as_array().unwrap().iter();
    let hashes: Vec<_> = hashes.map(|case| case["hash"].as_str().unwrap()).take(6).collect();
    let length = |hash: &str| with_layer(&wrap(&hash.parse().unwrap())).len();
    let lengths: Vec<_> = hashes.iter().map(|hash| length(hash)).collect();
    assert_eq!(lengths, [127, 127, 128, 123, 123, 126]);
    assert_eq!(length(&hashes[0].replace("$1000000$", "$16777216$")), DJANGO_COLUMN);
}

#[test]
fn every_record_has_room_for_a_layer() {
    let longest_v1 = cases().map(|case| case["record"].as_str().unwrap()).max_by_key(|it| it.len());
    let longest_v1 = longest_v1.unwrap();
    assert!(longest_v1.contains("h=argon2d,hv=19,m=64,t=1,p=1,l=64,"));
    let longest_v1 = longest_v1
        .replace("m=64,t=1,p=1", "m=100000,t=80,p=255")
        .replace(longest_v1.rsplit('$').nth(1).unwrap(), &"/".repeat(64));
    assert_eq!(with_layer(&longest_v1).len(), 199);

    let hash = |salt_len| format!("pbkdf2_sha1$9${}${}=", "s".repeat(salt_len), "A".repeat(27));
    assert_eq!(with_layer(&wrap(&hash(153).parse().unwrap())).len(), Record::MAX_LEN);
    let error = hash(154).parse::<ExistingHash>().unwrap_err();
    assert!(error == FormatError::TooLong && error.to_string().contains("255"), "{error}");
}
