//! Layers, against the plain PRF and vectors from a separate implementation.

use std::sync::LazyLock;

use serde_json::Value;

use super::*;
use crate::password::tests::{self, bytes, cases, evaluate_under, key, wrap};
use crate::password::{Costs, FormatError};

static VECTORS: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../fixtures/records-v2.json")).unwrap()
});

const PASSWORD: &[u8] = b"correct horse";

fn vector(kind: &str, index: usize) -> Record {
    VECTORS[kind][index]["record"].as_str().unwrap().parse().unwrap()
}

/// As it reads back from its text.
fn layered(record: &Record, number: usize) -> Option<Record> {
    let draft = LayerDraft::new(record)?;
    let output = evaluate_under(key(number), &draft.tag(), draft.input());
    Some(draft.finish(key(number), &output).to_string().parse().unwrap())
}

fn accepts(record: &Record, password: &[u8]) -> bool {
    tests::accepts(&record.to_string(), password)
}

#[test]
fn a_layer_is_the_vector() {
    assert_eq!(
        layered(&vector("cases", 0), 1).unwrap().to_string(),
        vector("layered", 0).to_string()
    );
    for record in [vector("layered", 0), vector("layered", 1)] {
        assert_eq!(record.key_ids(), [key(0), key(1)]);
        assert!(accepts(&record, PASSWORD) && !accepts(&record, b"wrong horse"));
    }
}

#[test]
fn records_of_both_formats_take_a_layer_and_keep_their_first_key_and_tag() {
    let old = cases()
        .map(|case| (case["record"].as_str().unwrap().parse().unwrap(), bytes(&case["password"])));
    for (record, password) in old.chain((1..10).map(|at| (vector("cases", at), PASSWORD.into()))) {
        let new = layered(&record, 1).unwrap();
        assert!(accepts(&new, &password) && !accepts(&new, &[b"x", &password[..]].concat()));
        assert_eq!((new.key_id(), new.tag()), (record.key_id(), record.tag()));
        assert_eq!(new.summary().costs, record.summary().costs);
    }
}

#[test]
fn one_evaluation_gives_no_verdict() {
    let record = vector("layered", 0);
    assert!(record.key_ids().iter().all(|key| !record.is_current(*key, Costs::default())));

    // Not even if the first layer's output is the stored hash.
    let mut stored = [0; 32];
    stored[..HASH_LEN].copy_from_slice(&record.fields.hash);
    let mut attempt = LayeredAttempt::new(b"wrong horse", &record).unwrap();
    attempt.answer(&stored.into());
    assert!(matches!(attempt.finish(), Err(Error::Service(_))));

    // Nor does a spare answer overturn one.
    let mut attempt = LayeredAttempt::new(b"wrong horse", &record).unwrap();
    [[1; 32], [2; 32], stored].into_iter().for_each(|output| attempt.answer(&output.into()));
    assert!(matches!(attempt.finish(), Err(Error::WrongPassword)));
}

#[test]
fn every_key_is_needed() {
    let record = layered(&vector("cases", 3), 1).unwrap();
    for only in [key(0), key(1)] {
        let mut attempt = LayeredAttempt::new(PASSWORD, &record).unwrap();
        while let Some((_, tag, input)) = attempt.query() {
            attempt.answer(&evaluate_under(only, &tag, input));
        }
        assert!(matches!(attempt.finish(), Err(Error::WrongPassword)));
    }
}

#[test]
fn layers_end_at_the_most_or_at_the_longest_record() {
    let fill = |mut record: Record| {
        while let Some(next) = layered(&record, record.key_ids().len()) {
            record = next;
        }
        record
    };
    let full = fill(vector("cases", 3));
    assert_eq!(full.key_ids().len(), Record::MAX_LAYERS);
    assert_eq!(full.tags().collect::<std::collections::HashSet<_>>().len(), Record::MAX_LAYERS);
    assert!(accepts(&full, PASSWORD) && !accepts(&full, b"wrong horse"));

    let salted = |len| format!("pbkdf2_sha1$9${}${}=", "s".repeat(len), "A".repeat(27));
    let filled = |len| fill(wrap(&salted(len).parse().unwrap()).parse().unwrap());
    assert_eq!([133, 134].map(|len| filled(len).key_ids().len()), [3, 2]);
    let ninth = filled(8).with_layer(key(8), &[0; 32]).to_string();
    assert!(ninth.len() <= Record::MAX_LEN);
    assert!(matches!(ninth.parse::<Record>(), Err(FormatError::OutOfRange { value: 9, .. })));
}

#[test]
fn debug_shows_no_secret() {
    let record = vector("cases", 3);
    let steps = (LayerDraft::new(&record).unwrap(), LayeredAttempt::new(b"pw", &record).unwrap());
    assert_eq!(format!("{steps:?}"), "(LayerDraft([redacted]), LayeredAttempt([redacted]))");
}
