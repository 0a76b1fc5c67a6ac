//! Wrapping changes nothing but hash cells, as other writers and readers see it.

use std::sync::LazyLock;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::{ARGON2, BCRYPT, Hints, WERKZEUG, joined, pieces, record, rewrite};

static HASHES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let fixtures = include_str!("../../../../oprf-client/fixtures/records-foreign.json");
    let fixtures: Value = serde_json::from_str(fixtures).unwrap();
    let cases = fixtures["cheap"].as_array().unwrap().iter();
    cases.map(|case| case["hash"].as_str().unwrap().to_owned()).collect()
});

const PLAIN: [&str; 16] = [
    "\"", ",", ";", ":", "|", "\t", "\n", "\r", " ", "x", "t=", "\u{e9}", "$argon2=", "\\", "{",
    "]",
];

fn noise(rng: &mut StdRng, len: usize, with_hashes: bool) -> String {
    // Without its space, Argon2's digest would grow by whatever came next.
    let argon2 = format!("{ARGON2} ");
    let hashes = if with_hashes { &[BCRYPT, &argon2, WERKZEUG][..] } else { &[] };
    let parts = [&PLAIN[..], hashes].concat();
    (0..rng.random_range(0..len)).map(|_| *parts.choose(rng).unwrap()).collect()
}

/// Accounts as a name, a password cell and a note, before and after wrapping.
fn accounts(rng: &mut StdRng, with_hashes: bool) -> [Vec<[String; 3]>; 2] {
    let account = |index| {
        let (name, note) = (noise(rng, 6, with_hashes), noise(rng, 6, with_hashes));
        let cells = match ["", "NULL", "hunter2"].get(rng.random_range(0..12)) {
            Some(other) if index > 0 => [other.to_string(), other.to_string()],
            _ => [HASHES.choose(rng).unwrap().clone(), record().to_string()],
        };
        cells.map(|cell| [name.clone(), cell, note.clone()]).into()
    };
    let (before, after) = (0..8).map(account).unzip();
    [before, after]
}

#[test]
fn the_csv_crate_reads_back_the_same_cells() {
    let mut rng = StdRng::seed_from_u64(1);
    for round in 0..200 {
        let (delimiter, is_named) = (b",;\t|"[round % 4], round % 8 < 4);
        let [before, after] = accounts(&mut rng, is_named);
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        writer.write_record(["name", "hash", "note"]).unwrap();
        before.iter().for_each(|account| writer.write_record(account).unwrap());
        let table = writer.into_inner().unwrap();
        let shown = String::from_utf8_lossy(&table);
        let result = rewrite(&table, is_named.then_some("hash"));
        let (out, _) = result.unwrap_or_else(|error| panic!("{error}: {shown:?}"));
        let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).from_reader(&out[..]);
        let read: Vec<[String; 3]> = reader.deserialize().map(Result::unwrap).collect();
        assert_eq!(read, after, "{shown:?}");
    }
}

#[test]
fn json_is_byte_for_byte_what_its_writer_makes_of_the_records() {
    let mut rng = StdRng::seed_from_u64(2);
    for round in 0..120 {
        let is_named = round % 2 == 0;
        let [before, after] = accounts(&mut rng, is_named).map(|accounts| {
            let values = accounts
                .iter()
                .map(|[name, cell, note]| json!({"in": {"pw": cell}, name: [note, 1.5]}));
            match round % 3 {
                0 => values.map(|value| value.to_string() + "\n").collect(),
                1 => Value::from_iter(values).to_string(),
                _ => format!("{:#}", Value::from_iter(values)),
            }
        });
        let (out, _) = rewrite(before.as_bytes(), is_named.then_some("pw")).unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), after);
    }
}

#[test]
fn any_input_keeps_every_byte_but_its_hashes() {
    let (mut rng, record, mut wrapped) = (StdRng::seed_from_u64(3), record().to_string(), 0);
    // Quotes come with a record, in place of the spaces around it, and noise has its own.
    let masked = |text: &str| {
        let hashes = [BCRYPT, ARGON2, WERKZEUG, &record];
        let text = hashes.iter().fold(text.replace('"', ""), |text, hash| text.replace(hash, "#"));
        text.split('#').map(|part| part.trim_matches([' ', '\t'])).collect::<Vec<_>>().join("#")
    };
    for _ in 0..1000 {
        let input = noise(&mut rng, 30, true);
        let Ok(pieces) = pieces(input.as_bytes(), Hints::default()) else { continue };
        assert!(pieces.iter().flat_map(|piece| &piece.bytes).eq(input.as_bytes()));
        let out = String::from_utf8(joined(&pieces)).unwrap();
        assert_eq!(masked(&out), masked(&input));
        wrapped += out.matches(&record).count();
    }
    assert!(wrapped > 100, "{wrapped}");
}
