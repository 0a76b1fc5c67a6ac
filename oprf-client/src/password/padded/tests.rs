//! Format 3, against a key at hand and vectors from a separate implementation.

use std::sync::LazyLock;

use base64ct::{Base64, Base64Bcrypt, Base64Unpadded, Encoding};
use oprf_core::pads::Receipt;
use oprf_core::{ServerKey, labels};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use super::*;
use crate::password::formats::tests::{cases, sample};
use crate::password::tests::{
    self, Replay, accepts, bytes, cheap, evaluate_under, key, seed, tenant,
};
use crate::password::{LayerDraft, LayeredAttempt, Match, Stored};

static VECTORS: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../fixtures/records-v3.json")).unwrap()
});

const PASSWORD: &[u8] = b"correct horse";
const DJANGO_COLUMN: usize = 128;

fn vectors() -> impl Iterator<Item = &'static Value> {
    VECTORS["cases"].as_array().unwrap().iter()
}

fn vector(name: &str) -> &'static str {
    vectors().find(|case| case["name"] == name).unwrap()["record"].as_str().unwrap()
}

pub(in crate::password) fn server(number: usize) -> ServerKey {
    ServerKey::new_from_seed(&seed(number))
}

/// As it reads back from its text.
pub(in crate::password) fn issue(draft: PadDraft) -> Record {
    let issued = server(0).issue(&tenant(), draft.stem(), &mut rand::rng());
    draft.finish(key(0), &issued).unwrap().to_string().parse().unwrap()
}

fn wrap(text: &str) -> Record {
    let hash: ExistingHash = text.parse().unwrap();
    let draft = PadDraft::wrap(&hash, &mut rand::rng());
    let record = issue(draft.unwrap_or_else(|error| panic!("{text}: {error}")));
    assert_eq!(hash.record_len(), Ok(record.to_string().len()));
    record
}

pub(in crate::password) fn release(record: &Record, number: usize) -> Result<Unwrapped, PadError> {
    record.unwrapped(&server(number).release(&tenant(), &record.pad_id().unwrap()))
}

fn round_trip(text: &str) -> String {
    release(&wrap(text), 0).unwrap().as_str().to_owned()
}

fn log_in(record: &Record, password: &[u8]) -> Result<Match, Error> {
    let mut attempt = LayeredAttempt::new(password, record)?;
    while let Some((key_id, tag, input)) = attempt.query() {
        attempt.answer(&evaluate_under(key_id, &tag, input));
    }
    attempt.into_match()
}

fn with_checksum(text: &str) -> String {
    let checksum = labels::RECORD_CHECKSUM.hash(&[text.as_bytes()]);
    format!("{text}{}", Base64Bcrypt::encode_string(&checksum[..3]))
}

#[test]
fn each_step_gives_the_vector() {
    assert_eq!(vectors().count(), 20);
    for case in vectors() {
        let secret = &mut Replay(bytes(&case["secret"]));
        let draft = match case["existing"].as_str().map(|text| text.parse().unwrap()) {
            Some(hash) if case["name"] == "bcrypt cut at a NUL" => {
                PadDraft::wrap(&ExistingHash::cut_at_nul(hash), secret).unwrap()
            }
            Some(hash) => PadDraft::wrap(&hash, secret).unwrap(),
            None => PadDraft::new(PASSWORD, Costs::default(), &mut Replay(bytes(&case["salt"])))
                .unwrap(),
        };
        assert_eq!(draft.stem().hash()[..], bytes(&case["stem"]), "{}", case["name"]);
        let issued = server(0).issue(&tenant(), draft.stem(), &mut Replay(bytes(&case["nonce"])));
        assert_eq!(*issued.pad.bytes, bytes(&case["pad"]));
        assert_eq!(issued.pad.check[..], bytes(&case["check"]));
        assert_eq!(draft.finish(key(0), &issued).unwrap().to_string(), case["record"]);

        let record: Record = case["record"].as_str().unwrap()[1..].parse().unwrap();
        assert_eq!(record.tag()[..], bytes(&case["tag"]));
        let matched = log_in(&record, PASSWORD).unwrap();
        let request_id = bytes(&VECTORS["request_id"]).try_into().unwrap();
        let receipt = Receipt::new(matched.output(), &request_id);
        assert_eq!(receipt.0[..], bytes(&case["receipt"]));
        let id = matched.pad_id().unwrap();
        assert!(server(0).accepts_receipt(&tenant(), &id, &request_id, &receipt));

        let update = server(0).update(&server(1), &tenant(), &id);
        assert_eq!(*update.shift.bytes, bytes(&case["shift"]));
        assert_eq!(update.shift.check[..], bytes(&case["new_check"]));
        let updated = record.updated(key(1), &update).unwrap();
        assert_eq!(updated.to_string(), case["updated"]);
        assert_eq!(release(&record, 0).unwrap().as_str(), case["unwrapped"]);
        assert_eq!(release(&updated, 1).unwrap().as_str(), case["unwrapped"]);
    }
}

#[test]
fn every_real_hash_verifies_and_comes_back_as_it_was_spelled() {
    let mut refused = 0;
    for [format, password, text] in cases("cheap") {
        if text.parse::<ExistingHash>().unwrap().record_len() == Err(FormatError::DoesNotFit) {
            refused += 1;
            continue;
        }
        let record = wrap(text);
        assert!(accepts(&record.to_string(), password), "{text}");
        assert!(!accepts(&record.to_string(), format!("x{}", &password[1..])), "{text}");
        let back = release(&record, 0).unwrap();
        if format == "django-scrypt" {
            assert_eq!(back.format(), "django-scrypt-short");
            assert!(text.starts_with(&back.as_str()[..back.as_str().len() - 2]));
            assert_eq!(round_trip(back.as_str()), back.as_str());
        } else {
            assert_eq!([back.format(), back.as_str()], [format, text.trim_end_matches('\0')]);
        }
    }
    // The Argon2 hashes with 256 bytes of digest.
    assert_eq!(refused, 3);
    for [_, _, text] in cases("default_costs").filter(|[format, ..]| *format != "django-scrypt") {
        assert_eq!(round_trip(text), text);
    }
}

#[test]
fn labels_in_any_case_and_rarer_spellings_come_back() {
    let argon2 = &sample("argon2")["argon2".len()..];
    let mut texts = vec![
        argon2.replace("t=2,p=8", "p=8,t=2"),
        argon2.replace("v=19$", ""),
        sample("ldap-ssha256").replace("{SSHA", "{sShA"),
        sample("phc-scrypt").replace("ln=4", "n=16").replace('+', "."),
        sample("passlib-pbkdf2").replace("$pbkdf2$", "$pbkdf2-sha1$").replace('.', "+"),
        sample("sha512-crypt").replace("$6$", "$6$rounds=5000$"),
        sample("django-pbkdf2-sha1").replace("$50$", "$50$caf\u{e9}, \"="),
    ];
    for label in formats::LABELS {
        for label in [label.into(), label.to_lowercase(), label.to_uppercase()] {
            let is_encoded = label.to_uppercase().ends_with(".B64}");
            texts.extend([argon2, sample("yescrypt")].map(|text| match is_encoded {
                true => format!("{label}{}", Base64::encode_string(text.as_bytes())),
                false => format!("{label}{text}"),
            }));
        }
    }
    for text in texts {
        assert_eq!(round_trip(&text), text);
    }
    let padded = sample("django-pbkdf2-sha256");
    assert_eq!(round_trip(padded.trim_end_matches('=')), padded);
}

#[test]
fn a_hash_that_could_not_come_back_is_refused() {
    let django = sample("django-pbkdf2-sha256");
    let long_argon2 = format!("$argon2id$v=19$m=8,t=1,p=1$AAAAAAAAAAA${}", "A".repeat(160));
    for (text, fault) in [
        (django.replace("$50$", "$050$"), FormatError::OddSpelling),
        (django.replace("$50$", "$50$\n"), FormatError::OddSpelling),
        (sample("werkzeug-pbkdf2").replace("edce", "EDCE"), FormatError::OddSpelling),
        (django.replace("$50$", &format!("$50${}", "s".repeat(120))), FormatError::DoesNotFit),
        (long_argon2, FormatError::DoesNotFit),
    ] {
        let hash = text.parse().unwrap();
        assert_eq!(PadDraft::wrap(&hash, &mut rand::rng()).unwrap_err(), fault, "{text}");
    }
}

#[test]
fn new_records_have_112_characters_and_djangos_fit_its_column() {
    assert_eq!(vector("new").len(), 112);
    let today: Vec<_> = cases("default_costs").map(|[.., text]| text).take(6).collect();
    let lengths = |texts: &[&str]| {
        texts.iter().map(|text| wrap(text).django_form().len()).collect::<Vec<_>>()
    };
    assert_eq!(lengths(&today), [125, 115, 127, 128, 128, 124]);
    let with_old_salts = [
        &*today[0].replace("Y2d4CpoXy1", ""),
        &today[1].replace("xtv2m034km", ""),
        &today[2].replace("cnM3cUdFTnplTG5qa2VBOEdOdngxOQ", "cnM3cUdFTnplTG5q"),
        &today[5].replace("lwZx933xTL", ""),
    ];
    assert_eq!(lengths(&with_old_salts), [126, 115, DJANGO_COLUMN, 125]);
    assert_eq!(lengths(&[&with_old_salts[0].replace("$1000000$", "$16777216$")]), [127]);
}

#[test]
fn a_new_record_is_current_normalises_and_unwraps_for_django_too() {
    let record = issue(PadDraft::new("cafe\u{301}".as_bytes(), cheap(), &mut rand::rng()).unwrap());
    assert!(record.format() == 3 && record.is_current(key(0), cheap()));
    assert!(!record.summary().is_wrapped && LayerDraft::new(&record).is_none());
    assert!(log_in(&record, "caf\u{e9}".as_bytes()).unwrap().wrapped_hash().is_none());
    let back = release(&record, 0).unwrap();
    assert_eq!(*back.django_form(), format!("argon2{}", back.as_str()));
    assert!(accepts(&wrap(&back.django_form()).to_string(), "caf\u{e9}"));
    let django = sample("bcrypt");
    for text in [django, &django["bcrypt$".len()..]] {
        assert_eq!(*release(&wrap(text), 0).unwrap().django_form(), django);
    }
}

#[test]
fn random_hashes_keep_their_length_and_text_through_rotations() {
    let mut rng = StdRng::seed_from_u64(3);
    for digest_len in 10..=96 {
        let salt_len = rng.random_range(8..=16);
        let [salt, digest] = [salt_len, digest_len].map(|len| {
            Base64Unpadded::encode_string(&(0..len).map(|_| rng.random()).collect::<Vec<u8>>())
        });
        let text =
            format!("$argon2id$v=19$m={},t=1,p=1${salt}${digest}", rng.random_range(8..9999));
        let first = wrap(&text);
        let mut record = first.clone();
        for old in 0..2 {
            let update = server(old).update(&server(old + 1), &tenant(), &record.pad_id().unwrap());
            record = record.updated(key(old + 1), &update).unwrap().to_string().parse().unwrap();
        }
        assert_eq!(record.key_ids(), [key(2)]);
        assert_eq!(record.to_string().len(), first.to_string().len());
        assert_eq!(release(&record, 2).unwrap().as_str(), text);
    }
}

#[test]
fn an_answer_for_another_key_tenant_length_or_format_is_not_applied() {
    for name in ["new", "django a with a salt of 22"] {
        let record: Record = vector(name).parse().unwrap();
        let id = record.pad_id().unwrap();
        let fault = |update: &Update| record.updated(key(2), update).unwrap_err();
        assert_eq!(fault(&server(1).update(&server(2), &tenant(), &id)), PadError::MayBeExposed);
        let blog = "blog".parse().unwrap();
        assert_eq!(fault(&server(0).update(&server(2), &blog, &id)), PadError::MayBeExposed);
        assert_eq!(release(&record, 1).unwrap_err(), PadError::MayBeExposed);

        let mut update = server(0).update(&server(2), &tenant(), &id);
        let older: Record = tests::wrap(&sample("bcrypt").parse().unwrap()).parse().unwrap();
        assert_eq!(older.updated(key(2), &update).unwrap_err(), PadError::OlderFormat);
        assert_eq!(older.unwrapped(&update.shift).unwrap_err(), PadError::OlderFormat);
        update.shift.bytes.pop();
        assert_eq!(fault(&update), PadError::WrongLength);
        let draft = PadDraft::new(PASSWORD, cheap(), &mut rand::rng()).unwrap();
        let issued = Issued { nonce: id.nonce, pad: update.shift };
        assert_eq!(draft.finish(key(0), &issued).unwrap_err(), PadError::WrongLength);
    }
}

#[test]
fn a_cut_match_in_any_format_gives_its_hash_to_wrap_afresh() {
    let long = "0123456789".repeat(20);
    let bcrypt =
        cases("cheap").find(|[_, password, text]| *password == long && text.starts_with("$2b"));
    let bcrypt = bcrypt.unwrap()[2];
    for (text, typed) in [
        (bcrypt, &long[..80]),
        (sample("django-pbkdf2-sha256"), "correct horse\0"),
        (sample("werkzeug-scrypt"), "correct horse\0"),
        (sample("passlib-pbkdf2"), "correct horse\0"),
    ] {
        let older = tests::wrap(&text.parse().unwrap()).parse().unwrap();
        // Format 2 does not say which of bcrypt's three names it was.
        for (record, expected) in [(older, &*text.replace("$2b$", "$2a$")), (wrap(text), text)] {
            let matched = log_in(&record, typed.as_bytes()).unwrap();
            assert!(!matched.may_replace());
            let afresh =
                issue(PadDraft::wrap(&matched.wrapped_hash().unwrap(), &mut rand::rng()).unwrap());
            assert_eq!(release(&afresh, 0).unwrap().as_str(), expected);
            assert_ne!(afresh.tag(), record.tag());
            if record.format() == 2 && (text == bcrypt || text.starts_with("pbkdf2_")) {
                assert!(afresh.django_form().len() <= DJANGO_COLUMN);
            }
        }
    }
}

#[test]
fn a_password_that_is_too_long_does_not_match_a_digest_of_zeros() {
    let locked = wrap(&format!("$1$salt${}", ".".repeat(22)));
    assert!(matches!(log_in(&locked, &[b'a'; 1025]), Err(Error::WrongPassword)));

    let locked: ExistingHash = format!("$1$salt${}", ".".repeat(22)).parse().unwrap();
    let locked = issue(PadDraft::wrap(&locked.cut_at_nul(), &mut rand::rng()).unwrap());
    let before_a_nul = [&[b'a'; 1025][..], &[0]].concat();
    assert!(matches!(log_in(&locked, &before_a_nul), Err(Error::WrongPassword)));
}

#[test]
fn a_decoy_imitates_any_stored_value_under_its_names_tag() {
    let tag = Record::dummy(&[7; 32], b"ann", key(0), cheap()).tag();
    for stored in [vector("bcrypt"), vector("new"), sample("phpass")] {
        let like = stored.parse::<Stored>().unwrap().stand_in();
        let decoy = Record::dummy_like(&[7; 32], b"ann", key(0), &like, 2);
        assert_eq!(decoy.summary().costs, like.summary().costs);
        assert!(decoy.tag() == tag && decoy.key_ids().len() == 2);
        assert!(matches!(log_in(&decoy, PASSWORD), Err(Error::WrongPassword)));
    }
}

#[test]
fn a_right_checksum_excuses_nothing() {
    let second_key = ",$k=0000000000000000,A";
    for (name, from, to) in [
        ("new", ",A", second_key),
        ("new", ",A", ",-A"),
        ("new", ",A", ",+A"),
        ("new", "eeRA", "eeRg."),
        ("new", "=6NFw", "="),
        // A secret of another length than the salt calls for.
        ("django a with a salt of 22", "Zk3v", "Zk3"),
        ("ssha", ",_", ",+"),
        // The long form of what has a letter.
        ("django bcrypt", ",+fC/", ",+DC/A."),
        // A style, a label and a case that do not exist, and a label where none can stand.
        ("bcrypt", ",_DC/.", ",_DCv/."),
        ("bcrypt", ",_DC/.", ",_DC/c."),
        ("bcrypt", ",_DC/.", ",_DC/H/"),
        ("ssha", ",_O..", ",_O.H."),
        // Django's spelling for a salt that is not text, and a digest past the longest pad.
        ("shortened", "GAHUE.", "GAHU/."),
        ("shortened", "GAHU", "GAH99"),
    ] {
        let record = vector(name);
        assert!(record.contains(from), "{record} lacks {from}");
        let changed = with_checksum(&record[..record.len() - 4].replacen(from, to, 1));
        assert!(matches!(changed.parse::<Record>(), Err(FormatError::Damaged { .. })), "{changed}");
    }
    let unknown = with_checksum(&vector("new")[..108].replacen(",A", ",z", 1));
    assert_eq!(unknown.parse::<Record>().unwrap_err(), FormatError::NeedsUpgrade);
}

#[test]
fn damage_is_refused_and_past_the_checksum_never_panics() {
    let mut rng = StdRng::seed_from_u64(4);
    for record in vectors().map(|case| case["record"].as_str().unwrap()) {
        assert!((0..record.len()).all(|end| record[..end].parse::<Record>().is_err()));
        for _ in 0..300 {
            let mut text = record[..record.len() - 4].to_owned();
            let at = rng.random_range(31..60);
            let new = ["", ".", "/", "9", "B", "a", "+", "_", "-", "=", "$", "\u{e9}"];
            text.replace_range(
                at..at + rng.random_range(0..=1),
                new[rng.random_range(..new.len())],
            );
            let damaged = format!("{text}{}", &record[record.len() - 4..]);
            assert_eq!(damaged.parse::<Record>().is_ok(), damaged == record);
            if let Ok(forged) = with_checksum(&text).parse::<Record>() {
                let mut check = [0; 12];
                check[..forged.fields.hash.len()].copy_from_slice(&forged.fields.hash);
                let bytes = Zeroizing::new(vec![1; forged.pad_id().unwrap().stem.pad_len()]);
                let hash = forged.unwrapped(&Pad { bytes, check }).unwrap();
                hash.as_str().parse::<ExistingHash>().unwrap();
            }
        }
    }
}

#[test]
fn debug_shows_no_secret() {
    let record: Record = vector("bcrypt").parse().unwrap();
    let draft = PadDraft::new(PASSWORD, cheap(), &mut rand::rng()).unwrap();
    let shown = format!("{draft:?} {:?} {:?}", release(&record, 0), log_in(&record, PASSWORD));
    assert_eq!(shown, "PadDraft([redacted]) Ok(Unwrapped([redacted])) Ok(Match([redacted]))");
}
