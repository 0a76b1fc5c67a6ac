//! Hashes that the real implementations made.

use std::collections::HashSet;
use std::sync::LazyLock;

use serde_json::Value;

use super::*;
use crate::password::tests::{accepts, bytes, wrap};
use crate::password::{Error, LayeredAttempt, Record};

static FIXTURES: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../fixtures/records-foreign.json")).unwrap()
});

/// Each as its format, password and hash.
pub(in crate::password) fn cases(kind: &str) -> impl Iterator<Item = [&'static str; 3]> {
    let cases = FIXTURES[kind].as_array().unwrap().iter();
    cases.map(|case| ["format", "password", "hash"].map(|field| case[field].as_str().unwrap()))
}

/// A hash of "correct horse".
pub(in crate::password) fn sample(format: &str) -> &'static str {
    cases("cheap").find(|[name, ..]| *name == format).unwrap()[2]
}

fn attempt(hash: &ExistingHash, password: impl AsRef<[u8]>) -> Result<LayeredAttempt, Error> {
    LayeredAttempt::new(password.as_ref(), &wrap(hash).parse::<Record>().unwrap())
}

#[test]
fn every_format_accepts_its_password_and_no_other() {
    let mut schemes_seen = HashSet::new();
    for [format, password, text] in cases("cheap") {
        let hash: ExistingHash = text.parse().unwrap_or_else(|error| panic!("{text}: {error}"));
        let record = wrap(&hash);
        assert_eq!(hash.format(), format);
        assert!(accepts(&record, password), "{text}");
        let is_cut = password.len() >= 72 && format == "bcrypt";
        assert_eq!(attempt(&hash, password).unwrap().may_replace(), !is_cut, "{text}");
        assert!(!accepts(&record, format!("x{}", &password[1..])), "{text}");
        let composed = password.replace("e\u{301}", "\u{e9}");
        assert!(composed == password || !accepts(&record, composed), "{text}");
        if password.len() > 72 && format != "bcrypt" {
            assert!(!accepts(&record, &password[..password.len() - 1]), "{text}");
        }
        schemes_seen.insert(hash.inner.scheme.code);
    }
    schemes_seen.extend(layouts::tests::cases().map(|case| case.read().inner.scheme.code));
    // Each scheme has its own letter, and all are met but those of new records and custom hashes.
    let all: HashSet<_> = schemes().map(std::ptr::from_ref).collect();
    assert_eq!(schemes_seen.len() + 2, all.len());
}

#[test]
fn default_costs_are_under_the_caps_and_verify() {
    for [format, password, text] in cases("default_costs") {
        let record = wrap(&text.parse().unwrap());
        // One of each costly family is enough.
        if !["django-pbkdf2-sha1", "bcrypt"].contains(&format) {
            assert!(accepts(&record, password), "{text}");
        }
    }
}

/// `records-v2.json` pins the other schemes.
#[test]
fn the_letters_and_costs_in_records_never_change() {
    let expected = [
        ("apr1", "J[]"),
        ("aspnet-v2", "G[0, 1000]"),
        ("aspnet-v3", "G[2, 100]"),
        ("ldap-ssha256", "P[]"),
        ("ldap-ssha512", "Q[]"),
        ("md5-crypt", "I[]"),
        ("phpass", "N[7]"),
        ("sha256-crypt", "K[5000]"),
        ("sha512-crypt", "L[5000]"),
        ("yescrypt", "M[10, 8]"),
    ];
    let spelled = |text: &str| format!("{:?}", text.parse::<ExistingHash>().unwrap().inner);
    for (format, inner) in expected {
        assert_eq!(spelled(sample(format)), inner);
    }
    let werkzeug = cases("cheap").filter(|[format, ..]| *format == "werkzeug-pbkdf2").step_by(3);
    let places: Vec<_> = werkzeug.map(|[.., text]| spelled(text)).collect();
    assert_eq!(places, [0, 3, 1, 4, 2].map(|place| format!("G[{place}, 50]")));
}

#[test]
fn a_hash_that_was_cut_short_is_refused_or_shows_its_length() {
    let mut open = HashSet::new();
    for [format, _, text] in cases("cheap").step_by(3) {
        let whole = text.parse::<ExistingHash>().unwrap().open_len();
        for end in 0..text.trim_end_matches(['=', '\0']).len() {
            if let Ok(cut) = text[..end].parse::<ExistingHash>() {
                assert!(cut.open_len().unwrap() < whole.unwrap(), "{}", &text[..end]);
                open.insert(format);
            }
        }
    }
    assert_eq!(open.len(), 7, "{open:?}");
}

#[test]
fn each_cap_refuses_with_its_limit() {
    let argon2 = |salt: usize, digest: usize, data: usize| {
        let [salt, digest, data] = [salt, digest, data].map(|len| "/".repeat(len / 3 * 4));
        format!("$argon2id$v=19$m=8,t=1,p=1,data={data}${salt}${digest}")
    };
    let changed = |format, from, to| {
        assert!(sample(format).contains(from), "{format}");
        sample(format).replacen(from, to, 1)
    };
    assert!(argon2(99, 1023, 0).parse::<ExistingHash>().is_ok());
    for (hash, limit) in [
        (argon2(9, 9, 0), "10 to 1024"),
        (argon2(9, 1026, 0), "10 to 1024"),
        (argon2(9, 3000, 0), "2048"),
        (argon2(6, 30, 0), "8 bytes"),
        (argon2(120, 30, 0), "255"),
        (argon2(9, 30, 33), "0 to 32"),
        (changed("django-pbkdf2-sha256", "$50$", "$16777217$"), "1 to 16777216"),
        (changed("django-pbkdf2-sha256", "$50$", "$0$"), "1 to 16777216"),
        (format!("$pbkdf2$i=9000000$AAAA${}", "A".repeat(43)), "1 to 8388608"),
        (changed("django-scrypt", "$16$", "$4194304$"), "0 to 2097152"),
        (changed("django-scrypt", "$16$", "$2097152$"), "0 to 8388608"),
        (changed("werkzeug-scrypt", ":8:1", ":257:1"), "1 to 256"),
        (changed("werkzeug-scrypt", ":8:1", ":8:0"), "1 to 255"),
        (changed("phc-scrypt", "ln=4", "ln=64"), "1 to 24"),
        (changed("django-bcrypt-sha256", "$04$", "$17$"), "4 to 16"),
        (changed("sha512-crypt", "$6$", "$6$rounds=5000001$"), "1000 to 5000000"),
        (changed("sha256-crypt", "$5$", "$5$x"), "0 to 16"),
        (changed("md5-crypt", "$1$", "$1$x"), "0 to 8"),
        (changed("yescrypt", "$j75$", "$jHT$"), "0 to 2097152"),
        (changed("phpass", "$H$5", "$H$L"), "7 to 22"),
    ] {
        let error = hash.parse::<ExistingHash>().unwrap_err().to_string();
        assert!(error.contains(limit), "{hash}: {error}");
    }
}

#[test]
fn the_crypt_formats_cap_the_password() {
    for format in ["md5-crypt", "apr1", "sha256-crypt", "sha512-crypt", "yescrypt", "phpass"] {
        let hash = sample(format).parse().unwrap();
        assert!(attempt(&hash, [b'a'; 1024]).is_ok());
        assert!(attempt(&hash, "").is_ok());
        let [longest, longer] =
            [1024, 1025].map(|len| hash.inner.digest(&vec![b'a'; len]).unwrap());
        assert!(!longest.0.is_empty() && longer.0.is_empty(), "{format}");
        assert!(!accepts(&wrap(&hash), [b'a'; 1025]), "{format}");
    }
}

#[test]
fn a_hash_from_c_matches_up_to_the_nul_and_yields_no_replacement() {
    for case in FIXTURES["cut_at_nul"].as_array().unwrap() {
        let (mut input, text) = (bytes(&case["input"]), case["hash"].as_str().unwrap());
        let hash: ExistingHash = text.parse().unwrap();
        assert!(!accepts(&wrap(&hash), &input), "{text}");
        let hash = hash.cut_at_nul();
        assert!(accepts(&wrap(&hash), &input), "{text}");
        assert!(!attempt(&hash, &input).unwrap().may_replace());
        input[0] ^= 1;
        assert!(!accepts(&wrap(&hash), &input), "{text}");
    }
    let whole = sample("bcrypt").parse::<ExistingHash>().unwrap().cut_at_nul();
    assert!(attempt(&whole, "correct horse").unwrap().may_replace());
    let not_from_c = sample("argon2").parse::<ExistingHash>().unwrap().cut_at_nul();
    assert!(!accepts(&wrap(&not_from_c), "correct horse\0"));
}

#[test]
fn a_match_on_what_a_scheme_ignores_yields_no_replacement() {
    for (format, typed) in [
        ("wordpress-bcrypt", " correct horse\n"),
        ("django-pbkdf2-sha256", "correct horse\0"),
        ("django-scrypt", "correct horse\0"),
    ] {
        let hash = sample(format).parse().unwrap();
        assert!(accepts(&wrap(&hash), typed) && !attempt(&hash, typed).unwrap().may_replace());
    }
}

#[test]
fn in_no_format_does_a_near_miss_both_match_and_yield_a_replacement() {
    for [_, password, text] in cases("cheap") {
        let hash: ExistingHash = text.parse().unwrap();
        let start = |len| password[..password.floor_char_boundary(len)].to_owned();
        let mut misses = vec![start(72), start(password.len() - 1), format!(" {password}")];
        misses.extend(["x", " ", "\0", "\0x"].map(|end| format!("{password}{end}")));
        misses.push(format!("{password}\0{password}"));
        let inner = hash.inner.clone().with_cut_at_nul(true);
        for typed in misses.iter().filter(|typed| *typed != password) {
            let (digest, coverage) = inner.digest(typed.as_bytes()).unwrap();
            assert!(digest != hash.digest || coverage == Coverage::Cut, "{text}: {typed:?}");
        }
    }
}

#[test]
fn labels_and_other_spellings_are_read() {
    for hash in [
        format!("{{CRYPT}}{}", sample("sha512-crypt")),
        format!("{{SHA256-CRYPT}}{}", sample("sha256-crypt")),
        sample("ldap-ssha").replace("{SSHA}", "{ssha}"),
        sample("phc-scrypt").replace("ln=4", "n=16"),
    ] {
        assert!(accepts(&wrap(&hash.parse().unwrap()), "correct horse"), "{hash}");
    }
}

#[test]
fn an_unwrapped_hash_has_one_tag_that_tells_nothing_of_its_digest() {
    let tag = |text: &str| text.parse::<ExistingHash>().unwrap().tag();
    let with_digest =
        |salt: &str, digit: &str| format!("pbkdf2:sha1:9${salt}${}", digit.repeat(40));
    for salt in ["short", "twelve bytes", "one long salt for the whole site"] {
        assert_eq!(tag(&with_digest(salt, "0")), tag(&with_digest(salt, "1")));
        assert_ne!(tag(&with_digest(salt, "0")), tag(&with_digest("another", "0")));
    }
}
