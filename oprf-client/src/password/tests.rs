//! The record logic, against the plain PRF. The command's tests take it through the service.

use std::convert::Infallible;
use std::sync::LazyLock;

use oprf_core::rand_core::{TryCryptoRng, TryRng, utils};
use oprf_core::{MAX_INPUT_LEN, Output};
use oprf_server::OprfServer;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use super::*;

static VECTORS: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../fixtures/records-v1.json")).unwrap());

pub(super) fn cases() -> impl Iterator<Item = &'static Value> {
    VECTORS["cases"].as_array().unwrap().iter()
}

fn text(case: &str, field: &str) -> &'static str {
    cases().find(|other| other["name"] == case).unwrap()[field].as_str().unwrap()
}

pub(super) fn bytes(value: &Value) -> Vec<u8> {
    hex::decode(value.as_str().unwrap()).unwrap()
}

/// The vectors' seeds, and more like them.
pub(super) fn seed(number: usize) -> [u8; 32] {
    std::array::from_fn(|at| (32 * number + at + number / 8) as u8)
}

pub(super) fn tenant() -> Tenant {
    VECTORS["tenant"].as_str().unwrap().parse().unwrap()
}

pub(super) fn key(number: usize) -> KeyId {
    KeyId::derive(&seed(number), &tenant())
}

pub(super) fn key_id() -> KeyId {
    key(0)
}

pub(super) fn evaluate_under(key_id: KeyId, tag: &[u8], input: &[u8]) -> Output {
    let seed = seed((0..9).find(|number| key(*number) == key_id).unwrap());
    OprfServer::new_from_seed(&seed).evaluate(&tenant().prf_tag(tag).unwrap(), input).unwrap()
}

fn evaluate(tag: [u8; 32], input: &[u8]) -> Output {
    evaluate_under(key_id(), &tag, input)
}

pub(super) fn finish(draft: Draft) -> String {
    let output = evaluate(draft.tag(), draft.input());
    draft.finish(key_id(), &output).to_string()
}

pub(super) fn wrap(hash: &ExistingHash) -> String {
    finish(Draft::wrap(hash, &mut rand::rng()))
}

pub(super) fn cheap() -> Costs {
    Costs::new(8, 1, 1).unwrap()
}

fn hash(password: &[u8]) -> String {
    finish(Draft::new(password, cheap(), &mut rand::rng()).unwrap())
}

/// Asserts that every layer is asked for, in order, and that the result is a match or a mismatch.
pub(super) fn accepts(record: &str, password: impl AsRef<[u8]>) -> bool {
    let record: Record = record.parse().unwrap();
    let mut attempt = LayeredAttempt::new(password.as_ref(), &record).unwrap();
    let mut asked = Vec::new();
    while let Some((key_id, tag, input)) = attempt.query() {
        asked.push((key_id, tag));
        attempt.answer(&evaluate_under(key_id, &tag, input));
    }
    assert!(asked.into_iter().eq(record.key_ids().iter().copied().zip(record.tags())));
    attempt.finish().inspect_err(|error| assert!(matches!(error, Error::WrongPassword))).is_ok()
}

/// Yields a vector's salt and nonce.
pub(super) struct Replay(pub(super) Vec<u8>);

impl TryRng for Replay {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        utils::next_word_via_fill(self)
    }

    fn try_fill_bytes(&mut self, out: &mut [u8]) -> Result<(), Infallible> {
        out.copy_from_slice(self.0.drain(..out.len()).as_slice());
        Ok(())
    }
}

impl TryCryptoRng for Replay {}

#[test]
fn the_vectors_of_format_1_still_verify() {
    assert_eq!(cases().count(), 9);
    for case in cases() {
        let (password, record) = (bytes(&case["password"]), case["record"].as_str().unwrap());
        assert_eq!(record.parse::<Record>().unwrap().to_string(), record);
        let attempt = LayeredAttempt::new(&password, &record.parse().unwrap()).unwrap();
        let (_, tag, input) = attempt.query().unwrap();
        assert_eq!(tag.to_vec(), bytes(&case["tag"]), "{}", case["name"]);
        assert!(input.ends_with(&bytes(&case["digest"])), "{}", case["name"]);
        assert!(accepts(&record[1..], &password), "{}", case["name"]);
        assert!(accepts(record, &password), "{}", case["name"]);
        assert!(!accepts(record, [b"x", &password[..]].concat()), "{}", case["name"]);
    }
}

#[test]
fn each_record_has_its_own_salt_and_tag() {
    let [first, second] = [hash(b"pw"), hash(b"pw")].map(|text| text.parse::<Record>().unwrap());
    assert_ne!(first.tag(), second.tag());
    assert_ne!(first.fields.inner.salt, second.fields.inner.salt);
}

#[test]
fn new_records_normalise_and_wrapped_ones_do_not() {
    let (composed, decomposed) = ("caf\u{e9}", "cafe\u{301}");
    assert!(accepts(&hash(composed.as_bytes()), decomposed));
    assert!(accepts(text("decomposed text", "record"), composed));
    assert!(!accepts(text("argon2id", "record"), composed));
    assert!(!accepts(text("bcrypt of decomposed text", "record"), composed));
    assert_ne!(evaluate([0; 32], composed.as_bytes()), evaluate([0; 32], decomposed.as_bytes()));
}

#[test]
fn every_byte_of_a_long_or_odd_password_counts() {
    let mut long: Vec<u8> = (0..=255).cycle().take(MAX_INPUT_LEN).collect();
    let record = hash(&long);
    assert!(accepts(&record, &long));
    *long.last_mut().unwrap() ^= 1;
    assert!(!accepts(&record, &long));

    let passwords: [&[u8]; 7] = [b"", b"\0", b"pw", b"pw ", b"pw\0", b"pw\xff", b"pw\xfe"];
    for hashed in passwords {
        let record = hash(hashed);
        assert!(passwords.iter().all(|typed| accepts(&record, typed) == (*typed == hashed)));
    }
}

#[test]
fn one_limit_holds_for_every_kind_of_record() {
    let too_long = vec![b'a'; MAX_INPUT_LEN + 1];
    assert!(matches!(
        Draft::new(&too_long, cheap(), &mut rand::rng()),
        Err(Error::PasswordTooLong)
    ));
    for case in cases() {
        let record = case["record"].as_str().unwrap().parse().unwrap();
        assert!(matches!(LayeredAttempt::new(&too_long, &record), Err(Error::PasswordTooLong)));
    }
}

#[test]
fn wrapped_bcrypt_checks_72_bytes_and_a_new_record_all() {
    let (record, password) = (text("bcrypt of 80 bytes", "record"), "0123456789".repeat(8));
    assert!(accepts(record, &password[..72]));
    assert!(!accepts(record, &password[..71]));
    assert!(!accepts(&hash(password.as_bytes()), &password[..72]));
}

#[test]
fn a_nul_neither_ends_nor_repeats_a_bcrypt_password() {
    for typed in ["pw\0", "pw\0x", "pw\0pw"] {
        assert!(!accepts(text("bcrypt", "record"), typed), "{typed:?}");
    }
    let hash = bcrypt::hash_with_salt("a\0b", 4, [1; 16]).unwrap().to_string();
    let record = wrap(&hash.parse().unwrap());
    assert!(accepts(&record, "a\0b"));
    assert!(!accepts(&record, "a"));
}

#[test]
fn prefixes_and_extra_bytes_are_bad_records() {
    for record in cases().map(|case| case["record"].as_str().unwrap()) {
        for end in 0..record.len() {
            assert!(record[..end].parse::<Record>().is_err(), "{}", &record[..end]);
        }
        for extra in '\0'..='\u{ff}' {
            assert!(format!("{record}{extra}").parse::<Record>().is_err(), "{extra:?}");
        }
    }
}

#[test]
fn damaged_strings_never_panic_or_match() {
    let mut rng = StdRng::seed_from_u64(1);
    let damage = |text: &str, rng: &mut StdRng| {
        let mut text = text.to_owned();
        let at = rng.random_range(0..text.len());
        let new = ["", "$", ",", "=", "0", "A", "\u{e9}", "-1", "+"][rng.random_range(..9_usize)];
        text.replace_range(at..at + rng.random_range(0..=1), new);
        text
    };
    for (case, password) in [("argon2i without a version", "hunter2"), ("bcrypt", "pw")] {
        let original = text(case, "record");
        for _ in 0..300 {
            let _ = damage(text(case, "existing"), &mut rng).parse::<ExistingHash>();
            let damaged = damage(original, &mut rng);
            // Another key id is the server's to refuse.
            if damaged.parse::<Record>().is_ok_and(|record| record.key_id() == key_id()) {
                assert_eq!(accepts(&damaged, password), damaged == original, "{damaged}");
            }
        }
    }
}

#[test]
fn bad_records_name_their_fault() {
    let record = text("default costs", "record");
    let fault = |from, to| record.replace(from, to).parse::<Record>().unwrap_err();
    assert!(matches!(fault("m=19456", "m=4294967295"), FormatError::Costs(_)));
    assert!(matches!(fault("t=2", "t=4294967295"), FormatError::Costs(_)));
    assert_eq!(fault("l=32", "l=4294967295"), FormatError::Damaged { part: "digest length" });
    assert_eq!(
        fault("m=19456", "m=18446744073709551615"),
        FormatError::Damaged { part: "list of costs" }
    );
    for (from, to) in
        [("n=nfc", "n=nfkc"), ("p=1", "p=1,p=2"), ("p=1", "p=1,x=1"), ("t=2,p=1", "p=1,t=2")]
    {
        assert_eq!(fault(from, to), FormatError::Damaged { part: "list of parameters" }, "{to}");
    }
    assert_eq!("$dmoprf$v=4$anything".parse::<Record>().unwrap_err(), FormatError::NewerVersion(4));
    assert_eq!(text("bcrypt", "existing").parse::<Record>().unwrap_err(), FormatError::NotWrapped);
    let costly = text("bcrypt", "record").replace("c=4", "c=31");
    assert_eq!(costly.parse::<Record>().unwrap_err(), FormatError::BcryptCost(31));
}

#[test]
fn hashes_are_read_as_frameworks_store_them() {
    let (argon2, bcrypt) = (text("argon2id", "existing"), text("bcrypt", "existing"));
    for (hash, password) in [
        (format!("argon2{argon2}"), "cafe\u{301}"),
        (argon2.replace("t=2,p=1", "p=1,t=2"), "cafe\u{301}"),
        (format!("bcrypt${bcrypt}"), "pw"),
        (format!("{{bcrypt}}{bcrypt}"), "pw"),
    ] {
        assert!(accepts(&wrap(&hash.parse().unwrap()), password));
    }
}

#[test]
fn hashes_that_would_never_verify_are_not_wrapped() {
    let (argon2, bcrypt) = (text("argon2id", "existing"), text("bcrypt", "existing"));
    let mut refused = vec![
        format!("bcrypt_sha512${bcrypt}"),
        format!("{bcrypt}A"),
        bcrypt.replace("$2y$", "$2x$"),
        bcrypt.replace("$04$", "$31$"),
        argon2.replace("p=1", "p=1,keyid=AAAA"),
        argon2.replace("m=64", "m=4294967295"),
        argon2.replace("v=19", "v=20"),
    ];
    refused.extend((0..bcrypt.len()).map(|end| bcrypt[..end].to_owned()));
    for hash in refused {
        assert!(hash.parse::<ExistingHash>().is_err(), "{hash}");
    }
}

#[test]
fn a_record_is_current_only_with_the_active_key_and_costs() {
    let record: Record = text("default costs", "record").parse().unwrap();
    assert!(record.is_current(key_id(), Costs::default()));
    assert!(!record.is_current(key_id(), cheap()));
    assert!(!record.is_current([0; 8].into(), Costs::default()));
    let wrapped: Record = text("argon2id", "record").parse().unwrap();
    assert!(!wrapped.is_current(key_id(), Costs::new(64, 2, 1).unwrap()));
}

#[test]
fn a_dummy_has_one_tag_for_each_name_and_secret() {
    let dummy =
        |secret, name: &str| Record::dummy(&[secret; 32], name.as_bytes(), key_id(), cheap());
    assert_eq!(dummy(7, "nobody").tag().to_vec(), bytes(&VECTORS["dummy"]["tag"]));
    assert_ne!(dummy(7, "nobody").tag(), dummy(8, "nobody").tag());
    assert_ne!(dummy(7, "nobody").tag(), dummy(7, &"n".repeat(70_000)).tag());
    assert!(!accepts(&dummy(7, "nobody").to_string(), ""));
}

#[test]
fn serde_uses_the_text() {
    let json = Value::from(text("bcrypt", "record"));
    let record: Record = serde_json::from_value(json.clone()).unwrap();
    assert_eq!(serde_json::to_value(record).unwrap(), json);
}

#[test]
fn debug_shows_no_secret() {
    let hash: ExistingHash = text("bcrypt", "existing").parse().unwrap();
    let record: Record = text("bcrypt", "record").parse().unwrap();
    let (draft, attempt) =
        (Draft::wrap(&hash, &mut rand::rng()), LayeredAttempt::new(b"pw", &record).unwrap());
    assert_eq!(
        format!("{hash:?} {draft:?} {attempt:?} {record:?}"),
        "ExistingHash([redacted]) Draft([redacted]) LayeredAttempt([redacted]) Record { \
         key_ids: [KeyId(3a4ac1eaa7bcabb1)], inner: D[4], .. }"
    );
}

/// The process reads its own freed memory through `/proc`, which takes no `unsafe`.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn digests_and_inputs_are_wiped_on_drop() {
    use std::os::unix::fs::FileExt;

    fn is_wiped<T>(owner: T, secret: fn(&T) -> &[u8]) -> bool {
        let memory = std::fs::File::open("/proc/self/mem").unwrap();
        // glibc keeps its own data in the first 16 and the last 8 bytes of a freed block.
        let inside = &secret(&owner)[16..secret(&owner).len() - 8];
        let (address, mut bytes) = (inside.as_ptr() as u64, vec![0; inside.len()]);
        memory.read_exact_at(&mut bytes, address).unwrap();
        assert!(bytes == inside && bytes.iter().any(|byte| *byte != 0));
        drop(owner);
        memory.read_exact_at(&mut bytes, address).unwrap();
        bytes.iter().all(|byte| *byte == 0)
    }
    assert!(!is_wiped(vec![7; 64], |plain| plain));

    let costs = Costs::new(8, 1, 1).unwrap();
    let record = Record::dummy(&[0; 32], b"", [0; 8].into(), costs);
    let existing: ExistingHash = format!("$5$salt${}.", "a".repeat(42)).parse().unwrap();
    assert!(is_wiped(existing, |hash| &hash.digest));
    assert!(is_wiped(record.fields.inner.digest(b"pw").unwrap().0, |digest| digest));
    assert!(is_wiped(Draft::new(b"pw", costs, &mut rand::rng()).unwrap(), Draft::input));
    assert!(is_wiped(LayerDraft::new(&record).unwrap(), LayerDraft::input));
    assert!(is_wiped(LayeredAttempt::new(b"pw", &record).unwrap(), |it| it.query().unwrap().2));
}
