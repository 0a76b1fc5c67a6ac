//! Feeds the parsers of records, existing hashes and tables. None may panic, a record must keep its
//! spelling, a hash, a layer or an update must give a record that reads back, a wrapped hash must
//! come back, and a table's pieces must add up to it.
//!
//! Valid inputs are too hard to find by chance, so most are read as edits to one, or as a table with
//! hashes to be filled in.

#![no_main]

use std::io::Read;
use std::sync::LazyLock;

use base64ct::{Base64Bcrypt, Encoding};
use chacha20::ChaCha20Rng;
use libfuzzer_sys::fuzz_target;
use oprf_client::password::{
    Apart, Draft, ExistingHash, HashFormat, LayerDraft, PadDraft, Record, RecordForm, Stored,
};
use oprf_core::labels;
use oprf_core::pads::{Issued, Pad, Stem, Update};
use oprf_core::rand_core::SeedableRng;
use oprf_tables::table::{self, Content, Hints, TableLayout};
use serde_json::Value;

fuzz_target!(init: { LazyLock::force(&RECORDS); LazyLock::force(&MORE_RECORDS); }, |data: &[u8]| {
    let Some(([mode, choice], data)) = data.split_first_chunk() else { return };
    let pick = |samples: &'static [String]| &samples[usize::from(*choice) % samples.len()];
    match mode {
        0 => parse(&String::from_utf8_lossy(data)),
        1 => parse(&edited(pick(&HASHES), data)),
        2 => parse(&edited(pick(&RECORDS), data)),
        3 => parse(&with_checksum(&edited(pick(&RECORDS), data))),
        4 => cut(&filled(data, pick(&HASHES), pick(&RECORDS)), None),
        5 => cut(&filled(data, pick(&HASHES), pick(&RECORDS)), Some("2")),
        6 => cut(&filled(data, pick(&HASHES), pick(&RECORDS)), Some("a.b")),
        7 => parse(&edited(pick(&MORE_HASHES), data)),
        8 => parse(&with_checksum(&edited(pick(&MORE_RECORDS), data))),
        _ => {}
    }
});

static MORE_HASHES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let cases = include_str!("../../oprf-client/fixtures/more-hashes.json");
    let cases: Vec<Value> = serde_json::from_str(cases).unwrap();
    let texts = cases.iter().map(|case| case["hash"].as_str().unwrap().to_owned());
    // Each format comes once for each of two passwords.
    texts.take(cases.len() / 2).chain([format!("$custom$salt${}", "5a".repeat(32))]).collect()
});

static MORE_RECORDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    MORE_HASHES.iter().filter_map(|text| wrap_padded(&readings(text).last()?)).collect()
});

static HASHES: LazyLock<Vec<String>> = LazyLock::new(|| {
    strings(include_str!("../../oprf-client/fixtures/records-foreign.json"), "cheap", "hash")
});

static RECORDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let old =
        strings(include_str!("../../oprf-client/fixtures/records-v1.json"), "cases", "record");
    let layered =
        strings(include_str!("../../oprf-client/fixtures/records-v2.json"), "layered", "record");
    let padded =
        strings(include_str!("../../oprf-client/fixtures/records-v3.json"), "cases", "record");
    old.into_iter()
        .chain(layered)
        .chain(padded)
        .chain(HASHES.iter().step_by(3).map(|hash| wrap(&hash.parse().unwrap())))
        .chain(HASHES.iter().step_by(3).filter_map(|hash| wrap_padded(&hash.parse().unwrap())))
        .collect()
});

fn strings(fixture: &str, list: &str, field: &str) -> Vec<String> {
    let fixture: Value = serde_json::from_str(fixture).unwrap();
    let cases = fixture[list].as_array().unwrap().iter();
    cases.map(|case| case[field].as_str().unwrap().to_owned()).collect()
}

fn wrap(hash: &ExistingHash) -> String {
    let draft = Draft::wrap(hash, &mut ChaCha20Rng::seed_from_u64(0));
    draft.finish([0; 8].into(), &[0; 32].into()).to_string()
}

/// Its check is zeros, so that an edited record still takes it.
fn pad(stem: Stem) -> Pad {
    Pad { bytes: vec![0x5a; stem.pad_len()].into(), check: [0; 12] }
}

fn wrap_padded(hash: &ExistingHash) -> Option<String> {
    let draft = PadDraft::wrap(hash, &mut ChaCha20Rng::seed_from_u64(0)).ok()?;
    let issued = Issued { nonce: [0; 8], pad: pad(draft.stem()) };
    Some(draft.finish([0; 8].into(), &issued).unwrap().to_string())
}

fn unwrap(record: &Record) -> Option<String> {
    Some(record.unwrapped(&pad(record.pad_id()?.stem)).ok()?.as_str().to_owned())
}

/// The hash that the text says it is, and the one of each named format that it fits.
fn readings(text: &str) -> impl Iterator<Item = ExistingHash> {
    let named = HashFormat::fitting(text).into_iter().filter_map(|name| {
        let format: HashFormat = name.parse().unwrap();
        let format = format!("{name}:9").parse().unwrap_or(format);
        let apart = Apart { salt: format.takes_salt().then_some("5a17"), algorithm: None };
        ExistingHash::read(text, Some(format), apart).ok()
    });
    text.parse().into_iter().chain(named)
}

fn parse(text: &str) {
    let text = text.trim_ascii();
    let is_either = text.parse::<Record>().is_ok() || text.parse::<ExistingHash>().is_ok();
    assert_eq!(text.parse::<Stored>().is_ok(), is_either);
    if let Ok(record) = text.parse::<Record>() {
        assert_eq!(RecordForm::of(text).write(&record), text);
        assert!(!record.summary().inner_hash.is_empty());
        if let Some(draft) = LayerDraft::new(&record) {
            let layered = draft.finish([1; 8].into(), &[0; 32].into()).to_string();
            assert_eq!(layered.parse::<Record>().unwrap().tag(), record.tag());
        }
        if unwrap(&record).is_some() {
            let update = Update { old_check: [0; 12], shift: pad(record.pad_id().unwrap().stem) };
            let updated = record.updated([1; 8].into(), &update).unwrap().to_string();
            assert_eq!(updated.parse::<Record>().unwrap().tag(), record.tag());
        }
    }
    for hash in readings(text) {
        let hash = hash.cut_at_nul();
        wrap(&hash).parse::<Record>().unwrap();
        let record = wrap_padded(&hash);
        assert_eq!(record.as_ref().map(String::len), hash.record_len().ok());
        if let Some(record) = record {
            let back = unwrap(&record.parse().unwrap()).unwrap();
            let bare = |text: &str| text.replace(['=', '\0'], "");
            let can_shorten = hash.format().contains("pbkdf2")
                || hash.format().contains("-scrypt")
                || hash.format() == "aspnet-v3";
            assert!(bare(&back) == bare(text) || can_shorten && back.len() < text.len());
        }
    }
}

fn cut(bytes: &[u8], column: Option<&str>) {
    let hints = Hints { column, ..Hints::default() };
    let Ok((layout, _)) = TableLayout::detect(table::decoded(bytes), hints) else { return };
    let (mut whole, mut joined) = (Vec::new(), Vec::new());
    table::decoded(bytes).read_to_end(&mut whole).unwrap();
    for piece in layout.pieces(&whole[..], Some(oprf_core::KeyId::from([1; 8]).into())) {
        let piece = piece.unwrap();
        assert_eq!(
            piece.around_record().is_some(),
            matches!(piece.content, Content::Hash(..) | Content::Record(..))
        );
        joined.extend(piece.bytes);
    }
    assert_eq!(joined, whole);
}

/// Each three bytes say where to cut, how much, and what to put there.
fn edited(sample: &str, edits: &[u8]) -> String {
    let mut bytes = sample.as_bytes().to_vec();
    for [at, len, new] in edits.as_chunks().0 {
        let start = usize::from(*at).min(bytes.len());
        let end = (start + usize::from(*len)).min(bytes.len());
        bytes.splice(start..end, Some(*new).filter(|new| *new != 0xff));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Lets edits past a record's checksum.
fn with_checksum(record: &str) -> String {
    let text = &record[..record.floor_char_boundary(record.len().saturating_sub(4))];
    let checksum = labels::RECORD_CHECKSUM.hash(&[text.as_bytes()]);
    format!("{text}{}", Base64Bcrypt::encode_string(&checksum[..3]))
}

/// The bytes 1 and 2 stand for a hash and a record.
fn filled(table: &[u8], hash: &str, record: &str) -> Vec<u8> {
    let part = |byte: &u8| match byte {
        1 => hash.as_bytes().to_vec(),
        2 => record.as_bytes().to_vec(),
        _ => vec![*byte],
    };
    table.iter().flat_map(part).collect()
}
