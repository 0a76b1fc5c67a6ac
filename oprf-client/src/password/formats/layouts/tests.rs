//! Weak, labelled and named hashes that the real implementations made.

use std::sync::LazyLock;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::*;
use crate::password::formats::tests::sample;
use crate::password::padded::tests::{issue, release, server};
use crate::password::tests::{accepts, key, tenant};
use crate::password::{Apart, HashFormat, PadDraft, Record, RecordForm, Stored};

static FIXTURES: LazyLock<Vec<Value>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../../fixtures/more-hashes.json")).unwrap()
});

pub(in crate::password) struct Case {
    format: &'static str,
    password: &'static str,
    text: &'static str,
    name: Option<HashFormat>,
    apart: Apart<'static>,
}

impl Case {
    pub(in crate::password) fn read(&self) -> ExistingHash {
        let hash = ExistingHash::read(self.text, self.name, self.apart);
        hash.unwrap_or_else(|error| panic!("{}: {error}", self.text))
    }
}

pub(in crate::password) fn cases() -> impl Iterator<Item = Case> {
    FIXTURES.iter().map(|case| Case {
        format: case["format"].as_str().unwrap(),
        password: case["password"].as_str().unwrap(),
        text: case["hash"].as_str().unwrap(),
        name: case["name"].as_str().map(|name| name.parse().unwrap()),
        apart: Apart { salt: case["salt"].as_str(), algorithm: case["algorithm"].as_str() },
    })
}

fn case(format: &str) -> Case {
    cases().find(|case| case.format == format).unwrap()
}

fn wrap(hash: &ExistingHash) -> Record {
    issue(PadDraft::wrap(hash, &mut rand::rng()).unwrap())
}

fn read_as(name: &str, text: &str, apart: Apart) -> Parsed {
    ExistingHash::read(text, Some(name.parse().unwrap()), apart)
}

#[test]
fn every_real_hash_wraps_moves_verifies_and_comes_back_as_it_was() {
    for case @ Case { text, password, .. } in cases() {
        let hash = case.read();
        assert_eq!(hash.format(), case.format, "{text}");
        assert_eq!(hash.unusual_len(), None, "{text}");
        let record = wrap(&hash);
        let update = server(0).update(&server(1), &tenant(), &record.pad_id().unwrap());
        let moved = record.updated(key(1), &update).unwrap().to_string();
        assert_eq!(hash.record_len(), Ok(moved.len()));
        assert!(accepts(&moved, password), "{text}");
        if !password.is_ascii() && case.format != "bcrypt" {
            assert!(!accepts(&moved, &password[..password.len() - 1]), "{text}");
        }
        let back = release(&moved.parse().unwrap(), 1).unwrap();
        assert_eq!([back.format(), back.as_str()], [case.format, text]);
    }
    for name in HashFormat::names() {
        assert!(cases().any(|case| case.name == name.parse().ok()), "{name}");
    }
}

#[test]
fn a_text_that_does_not_say_what_it_is_is_never_guessed() {
    for case in cases() {
        let Some(format) = case.name else { continue };
        assert!(case.text.parse::<ExistingHash>().is_err(), "{}", case.text);
        match ExistingHash::read(case.text, None, case.apart).unwrap_err() {
            FormatError::NeedsFormat(names) => {
                assert!(names.iter().any(|name| format.to_string().starts_with(name)));
            }
            other => assert_eq!((case.format, other), ("pbkdf2-hex", FormatError::HexForBase64)),
        }
    }
    for (format, names) in [
        ("md5", "md5 md5-salt-password md5-password-salt"),
        ("sha256", "sha256 sha256-salt-password sha256-password-salt discourse"),
        ("better-auth", "better-auth lucia lucia-v1"),
        ("werkzeug-hmac", "django werkzeug-hmac"),
    ] {
        assert_eq!(HashFormat::fitting(case(format).text).join(" "), names);
    }
    let magento = format!("{}:salt:1", case("sha256").text);
    for text in [&*magento, "sunshine", "", &"0".repeat(33), &"0".repeat(4000)] {
        assert!(HashFormat::fitting(text).is_empty(), "{text}");
    }
}

#[test]
fn a_named_format_takes_only_what_fits_it_and_needs_all_its_parts() {
    let none = Apart::default();
    let salted = Apart { salt: Some("0011"), ..none };
    let with = |algorithm| Apart { algorithm: Some(algorithm), ..salted };
    let [md5, sha256, gitea] = ["md5", "sha256", "gitea"].map(|format| case(format).text);
    assert_eq!(read_as("MD5", &format!(" {md5}\t"), none).unwrap().format(), "md5");
    assert_eq!(read_as("md5", sample("bcrypt"), salted).unwrap().format(), "bcrypt");
    let djangos = case("django-md5").text;
    assert_eq!(read_as("werkzeug-hmac", djangos, none).unwrap().format(), "werkzeug-hmac");
    let dovecots = case("dovecot-pbkdf2").text;
    for (refusal, message) in [
        (dovecots.replace("$5000$", "$16777217$").parse(), "1 to 16777216"),
        (case("drupal").text.replacen("$5", "$L", 1).parse(), "7 to 22"),
        (case("passlib-bcrypt-sha256").text.replacen(",4$", ",17$", 1).parse(), "4 to 16"),
        (case("spring-scrypt").text.replacen("$e08", "$1808", 1).parse(), "0 to 2097152"),
        (format!("{{BLF-CRYPT.B64}}{}", sample("aspnet-v2")).parse(), "damaged"),
        (read_as("md5-salt-password", md5, Apart { salt: Some(&"s".repeat(200)), ..none }), "255"),
        (read_as("sha384", sha256, none), "would fit sha256"),
        (read_as("md5", &md5[1..], none), "not in a format"),
        (read_as("md5", md5, salted), "takes no salt"),
        (read_as("md5-salt-password", md5, none), "give the salt"),
        (read_as("discourse", sha256, salted), "rounds"),
        (read_as("discourse", sha256, with("$pbkdf2-sha512$i=9,l=32$")), "rounds"),
        (read_as("discourse:0", sha256, salted), "1 to 16777216"),
        (read_as("gitea", gitea, with("argon2$2$65536$8$50")), "rounds"),
        (read_as("gitea:9", gitea, Apart { salt: Some("no hex"), ..none }), "salt is damaged"),
        (read_as("werkzeug-hmac", &format!("sha256$${sha256}"), none), "damaged"),
    ] {
        let error = refusal.unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    let mixed_case = read_as("md5", &format!("aB{}", &md5[2..]), none).unwrap();
    assert_eq!(mixed_case.record_len(), Err(FormatError::OddSpelling));
    for name in ["", "bcrypt", "md5:9", "discourse:", "discourse:many"] {
        assert!(name.parse::<HashFormat>().unwrap_err().to_string().contains("better-auth"));
    }
}

#[test]
fn a_cut_hash_is_refused_unless_its_length_is_open_and_then_that_shows() {
    for case in cases().filter(|case| case.name.is_none()) {
        let whole = case.read().open_len();
        for end in 0..case.text.trim_end_matches('=').len() {
            if let Ok(cut) = case.text[..end].parse::<ExistingHash>() {
                assert!(cut.open_len().unwrap() < whole.unwrap(), "{}", &case.text[..end]);
            }
        }
    }
    let unusual = |text: &str| text.parse::<ExistingHash>().unwrap().unusual_len();
    let argon2 = sample("argon2");
    assert_eq!(unusual(&argon2[..argon2.len() - 7]), Some(27));
    assert_eq!(unusual(&sample("ldap-ssha256")[.."{SSHA256}".len() + 44]), Some(33));
    for format in ["argon2", "ldap-ssha", "ldap-ssha512", "phc-pbkdf2", "bcrypt"] {
        assert_eq!(unusual(sample(format)), None);
    }
}

#[test]
fn hex_where_base64_belongs_is_refused_with_that_cause() {
    let hex = case("sha256").text;
    for start in [
        "$pbkdf2-sha256$i=64000$c2FsdA$",
        "pbkdf2_sha256$10000$salt$",
        "{argon2}$argon2id$v=19$m=8,t=1,p=1$c2FsdHNhbHQ$",
        "$scrypt$ln=4,r=8,p=1$c2FsdA$",
        "{ssha}",
        "{SMD5}",
    ] {
        for hex in [hex, &hex.to_uppercase()] {
            let refusal = format!("{start}{hex}").parse::<ExistingHash>().unwrap_err();
            assert_eq!(refusal, FormatError::HexForBase64, "{start}");
        }
    }
}

#[test]
fn djangos_weak_hashes_fit_its_column_with_a_whole_secret() {
    for case in cases().filter(|case| case.format.starts_with("django-")) {
        let hash = case.read();
        let record = wrap(&hash);
        assert_eq!(hash.form(), RecordForm::Django);
        assert!(record.django_form().len() <= 128, "{}", case.text);
        assert_eq!(record.fields.masked.as_ref().unwrap().secret.len(), 16);
        assert_eq!(*release(&record, 0).unwrap().django_form(), case.text);
    }
}

#[test]
fn a_record_takes_its_frameworks_form_and_gives_its_label_back() {
    let bcrypt = &sample("bcrypt")["bcrypt$".len()..];
    let argon2 = &sample("argon2")["argon2".len()..];
    for (text, form, start) in [
        (bcrypt, RecordForm::Plain, "$dmoprf$"),
        (&format!("{{ARGON2}}{argon2}"), RecordForm::Plain, "$dmoprf$"),
        (case("dovecot-pbkdf2").text, RecordForm::Plain, "$dmoprf$"),
        (sample("bcrypt"), RecordForm::Django, "dmoprf$"),
        (sample("argon2"), RecordForm::Django, "dmoprf$"),
        (sample("django-pbkdf2-sha256"), RecordForm::Django, "dmoprf$"),
        (&format!("{{bcrypt}}{bcrypt}"), RecordForm::Spring, "{dmoprf}$dmoprf$"),
        (case("spring-ldap").text, RecordForm::Spring, "{dmoprf}$dmoprf$"),
        (case("spring-scrypt").text, RecordForm::Spring, "{dmoprf}$dmoprf$"),
        (case("spring-md5").text, RecordForm::Spring, "{dmoprf}$dmoprf$"),
    ] {
        let hash: ExistingHash = text.parse().unwrap();
        assert_eq!(hash.form(), form, "{text}");
        let stored = form.write(&wrap(&hash));
        assert!(stored.starts_with(start) && RecordForm::of(&stored) == form);
        assert_eq!(stored.len(), form.len(hash.record_len().unwrap()));
        let Ok(Stored::Record(record)) = format!(" {stored}  ").parse() else { panic!("{stored}") };
        assert_eq!(*release(&record, 0).unwrap().in_form(form), text);
    }
    let unlabelled = release(&wrap(&argon2.parse().unwrap()), 0).unwrap();
    assert_eq!(*unlabelled.in_form(RecordForm::Spring), format!("{{argon2}}{argon2}"));
}

#[test]
fn only_a_record_that_fits_128_characters_is_held_to_them() {
    let record = wrap(&case("django-md5").read());
    assert_eq!(RecordForm::Django.width_for(&record, None), 128);
    assert_eq!(RecordForm::Django.width_for(&record, Some(255)), 255);
    assert_eq!(RecordForm::Plain.width_for(&record, None), usize::MAX);
}

#[test]
fn a_layout_holds_no_other_function_and_any_digest_of_its_own() {
    for case in cases().take(FIXTURES.len() / 2) {
        let hash = case.read();
        let Some(spelling) = hash.spelling.filter(|spelling| of(*spelling).is_some()) else {
            continue;
        };
        let layout = of(spelling).unwrap();
        for byte in [0, 0xd3, 0xff] {
            assert!(layout.write(&hash.inner, &vec![byte; hash.digest.len()], spelling).is_some());
        }
        let other: ExistingHash = sample("django-scrypt").parse().unwrap();
        assert!(layout.write(&other.inner, &other.digest, spelling).is_none());
        for wrong in [Spelling { style: 10, ..spelling }, Spelling { case: 1 << 29, ..spelling }] {
            assert!(layout.write(&hash.inner, &hash.digest, wrong).is_none());
        }
    }
}

/// Stored records name a row and a template by their places. When you append one, count it here.
#[test]
fn the_rows_and_letters_that_records_name_never_change() {
    let mut rows = Sha256::new();
    for Layout { start, templates, function, .. } in &LAYOUTS[..55] {
        let Function { scheme, costs, digest_len } = function;
        rows.update(format!("{start} {templates:?} {} {costs:?} {digest_len}\n", scheme.code));
    }
    assert_eq!(hex::encode(&rows.finalize()[..8]), "c30a4881b40be33e");
    let inner = |start: &str| {
        format!("{:?}", cases().find(|case| case.text.starts_with(start)).unwrap().read().inner)
    };
    let starts = ["$S$", "U$S$", "U$P$", "$bcrypt-sha256$2", "$bcrypt-sha256$v", "{scrypt}"];
    assert_eq!(starts.map(inner), ["S[7]", "T[7]", "U[7]", "W[4]", "X[4]", "H[14, 8, 1]"]);
}

/// Worked out from `docs/spec/records.md`: the secret's mark, the letter and the numbers.
#[test]
fn records_start_as_the_specification_says() {
    let by_start = |start| cases().find(|case| case.text.starts_with(start)).unwrap().read();
    for (hash, start) in [
        (by_start("md5$"), "_i"),
        (by_start("sha1$"), "_j"),
        (by_start("s2:"), "_VMO/0/.1/."),
        (by_start("{SHA512-CRYPT.B64}"), "_Lm6C.T."),
        (by_start("{scrypt}"), "_HMG/UEL."),
        (ExistingHash::custom("salt", &[1; 32]).unwrap(), "_YU..salt"),
    ] {
        let record = wrap(&hash).to_string();
        assert!(record.split_once(',').unwrap().1.starts_with(start), "{record}");
    }
}
