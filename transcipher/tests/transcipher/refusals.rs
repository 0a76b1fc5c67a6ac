//! Wrong keys, damaged files and arguments out of range.

use std::io::{self, sink};

use oprf_transcipher::{Ciphertext, Encoding, Error, FileInfo, Prf, Variant};
use sha2::{Digest, Sha256};

use crate::formats::{CONVERTED, ENCRYPTED_LWR, SECRET_LWR};
use crate::tables::fresh;
use crate::*;

fn nibbles() -> Layout {
    Layout::new(Encoding::NIBBLE)
}

/// Changes a file and mends both of its checks, as a newer release or an attacker would.
fn resealed(file: &[u8], change: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut file = file[..file.len() - 32].to_vec();
    change(&mut file);
    let check = Sha256::digest(&file[..56]);
    file[56..64].copy_from_slice(&check[..8]);
    file.extend(Sha256::digest(&file));
    file
}

/// Cuts and flips `file` at each of `places`, and lengthens it.
fn check_damage(
    file: &[u8],
    places: impl IntoIterator<Item = usize>,
    open: impl Fn(&[u8]) -> Result<(), Error>,
) {
    open(file).unwrap();
    for place in places {
        let mut flipped = file.to_vec();
        flipped[place] ^= 1 << (place % 8);
        for damaged in [&file[..place], &flipped] {
            match open(damaged) {
                Err(Error::UnknownFormat) if place < 4 => {}
                Err(Error::Damaged) if place >= 4 => {}
                other => panic!("damage at {place} gave {other:?}"),
            }
        }
    }
    assert!(matches!(open(&[file, &[0]].concat()), Err(Error::Damaged)));
}

#[test]
fn any_damage_is_reported_as_damage() {
    check_damage(SECRET_LWR, 0..SECRET_LWR.len(), |file| SecretKey::read(file).map(drop));
    let all = 0..ENCRYPTED_LWR.len();
    check_damage(ENCRYPTED_LWR, all.clone(), |file| LWR.decrypt(file, sink()));
    check_damage(ENCRYPTED_LWR, all, |file| FileInfo::verify(file).map(drop));
    let places = [0, 10, 30, 64, ENCRYPTED_LWR.len() - 1];
    check_damage(ENCRYPTED_LWR, places, |file| LWR_KEY.convert(file, sink(), nibbles()));
    check_damage(CONVERTED, 0..CONVERTED.len(), |file| LWR.decrypt(file, sink()));
    let places = [0, 7, 64, 64 + 8196, CONVERTED.len() - 1];
    check_damage(CONVERTED, places, |file| TABLES.apply(file, sink(), &[0; 256]));
}

#[test]
fn damaged_public_keys_are_refused() {
    let places = [7, 40, 64, LWR_KEY_FILE.len() - 1];
    check_damage(&LWR_KEY_FILE, places, |file| EvaluationKey::read(file).map(drop));
    let places = [7, BOOTSTRAP_FILE.len() - 40];
    check_damage(&BOOTSTRAP_FILE, places, |file| BootstrapKey::read(file).map(drop));
    let places = [7, TABLE_FILE.len() - 40];
    check_damage(&TABLE_FILE, places, |file| TableKey::read(file).map(drop));
}

#[test]
fn a_right_checksum_does_not_excuse_a_wrong_shape() {
    for cut in [1, 8196] {
        let file = resealed(CONVERTED, |file| file.truncate(file.len() - cut));
        assert!(matches!(LWR.decrypt(&file[..], sink()), Err(Error::Damaged)));
        assert!(matches!(TABLES.apply(&file[..], sink(), &[0; 256]), Err(Error::Damaged)));
    }
    let short_key = resealed(&TABLE_FILE[..1000], |_| ());
    assert!(matches!(TableKey::read(&short_key[..]), Err(Error::Damaged)));
    for change in [
        |f: &mut Vec<u8>| f.push(0),
        |f: &mut Vec<u8>| f.truncate(70),
        |f: &mut Vec<u8>| f[64] ^= 1,
    ] {
        assert!(matches!(SecretKey::read(&resealed(SECRET_LWR, change)[..]), Err(Error::Damaged)));
    }
}

#[test]
fn files_of_a_newer_release_say_so() {
    for (place, value) in [(4, 9), (5, 2), (6, 3), (7, 0x7f)] {
        for file in [ENCRYPTED_LWR, CONVERTED] {
            let file = resealed(file, |file| file[place] = value);
            assert!(matches!(LWR.decrypt(&file[..], sink()), Err(Error::NewerFormat)), "{place}");
        }
    }
    let four_addends = resealed(&BOOTSTRAP_FILE[..96], |file| file[7] = 4);
    assert!(matches!(BootstrapKey::read(&four_addends[..]), Err(Error::NewerFormat)));
    let other_design = resealed(&TABLE_FILE[..96], |file| file[7] = 1);
    assert!(matches!(TableKey::read(&other_design[..]), Err(Error::NewerFormat)));
}

#[test]
fn another_key_is_named_before_any_output() {
    let (foreign, mut output) = (encrypt(&STRANGER, b"x"), Vec::new());
    let relabelled =
        resealed(CONVERTED, |file| file[8..24].copy_from_slice(&FILIP.id().to_bytes()));
    for (result, needed, given) in [
        (TABLES.apply(&relabelled[..], &mut output, &[0; 256]), &FILIP, &LWR),
        (LWR.decrypt(&foreign[..], &mut output), &STRANGER, &LWR),
        (LWR_KEY.convert(&foreign[..], &mut output, nibbles()), &STRANGER, &LWR),
        (STRANGER.decrypt(CONVERTED, &mut output), &LWR, &STRANGER),
        (FILIP.decrypt(ENCRYPTED_LWR, &mut output), &LWR, &FILIP),
    ] {
        let (needed, given) = (needed.id(), given.id());
        let expected =
            format!("wrong key: the data was made under key {needed}, but this is key {given}");
        assert_eq!(result.unwrap_err().to_string(), expected);
    }
    assert_eq!(output, []);

    let value = fresh(&STRANGER, 1, Encoding::NIBBLE, 0);
    assert!(matches!(LWR.decrypt_value(&value), Err(Error::WrongKey { .. })));
    let (own, foreign) = (vec![fresh(&LWR, 1, Encoding::NIBBLE, 0); 16], vec![value.clone(); 16]);
    for error in [
        TABLES.look_up(&[&foreign[..1]], &[&[0; 16]]).unwrap_err(),
        TABLES.multiply(&own, &foreign).unwrap_err(),
        TABLES.select(&foreign, &[&own]).unwrap_err(),
        TABLES.select(&own, &[&foreign]).unwrap_err(),
    ] {
        assert!(matches!(error, Error::WrongKey { .. }), "{error}");
    }
    assert!(matches!(BOOTSTRAP.apply(&[value], &[&[0; 16]]), Err(Error::WrongKey { .. })));
    let key =
        EvaluationKey::read(&written(|file| STRANGER.write_evaluation_key(file))[..]).unwrap();
    let prf = Prf::new(Variant::DepthTwo, Encoding::NIBBLE).unwrap();
    assert!(matches!(key.evaluate(prf, b"", 1, Some(&BOOTSTRAP)), Err(Error::WrongKey { .. })));
    assert!(matches!(FILIP.evaluate(prf, b"", 1), Err(Error::WrongCipher { .. })));
}

#[test]
fn files_of_another_kind_are_refused() {
    for error in [
        SecretKey::read(&LWR_KEY_FILE[..]).unwrap_err(),
        EvaluationKey::read(SECRET_LWR).unwrap_err(),
        BootstrapKey::read(&LWR_KEY_FILE[..]).unwrap_err(),
        TableKey::read(&LWR_KEY_FILE[..]).unwrap_err(),
        TABLES.apply(ENCRYPTED_LWR, sink(), &[0; 256]).unwrap_err(),
        Values::read(ENCRYPTED_LWR).unwrap_err(),
        LWR.decrypt(SECRET_LWR, sink()).unwrap_err(),
        LWR_KEY.convert(CONVERTED, sink(), nibbles()).unwrap_err(),
    ] {
        assert!(matches!(error, Error::WrongKind { .. }), "{error}");
    }
}

#[test]
fn arguments_out_of_range_are_refused() {
    let prf = |variant, bits, padding| Prf::new(variant, Encoding::new(bits, padding).unwrap());
    let value = |bits, padding| fresh(&LWR, 0, Encoding::new(bits, padding).unwrap(), 0);
    let (floor, depth_two) =
        (prf(Variant::Floor, 5, 0).unwrap(), prf(Variant::DepthTwo, 4, 0).unwrap());
    for error in [
        Encoding::new(0, 0).unwrap_err(),
        Encoding::new(9, 0).unwrap_err(),
        Encoding::new(8, 2).unwrap_err(),
        Encoding::new(255, 255).unwrap_err(),
        prf(Variant::Floor, 6, 0).unwrap_err(),
        prf(Variant::Floor, 4, 1).unwrap_err(),
        prf(Variant::Nearest, 5, 0).unwrap_err(),
        prf(Variant::Padded, 7, 1).unwrap_err(),
        prf(Variant::DepthTwo, 5, 0).unwrap_err(),
        LWR.evaluate(floor, b"", usize::MAX).unwrap_err(),
        LWR_KEY.evaluate(floor, b"", Prf::MAX_VALUES + 1, None).unwrap_err(),
        LWR_KEY.evaluate(depth_two, b"", 1, None).unwrap_err(),
        LWR_KEY.convert(ENCRYPTED_LWR, sink(), Layout::new(Encoding::BYTE)).unwrap_err(),
        Ciphertext::from_words(vec![0; 2048], Encoding::BYTE, LWR.id()).unwrap_err(),
        BOOTSTRAP.apply(&[value(5, 0)], &[&[0; 32]]).unwrap_err(),
        BOOTSTRAP.apply(&[value(4, 2)], &[&[0; 16]]).unwrap_err(),
        BOOTSTRAP.apply(&[value(4, 0)], &[&[0; 15]]).unwrap_err(),
        BOOTSTRAP.apply(&[value(4, 0)], &[&[16; 16]]).unwrap_err(),
        BOOTSTRAP.apply(&[value(4, 0), value(4, 1)], &[&[0; 16]]).unwrap_err(),
        TABLES.look_up(&[&[]], &[&[0]]).unwrap_err(),
        TABLES.look_up(&[&[value(8, 0), value(8, 0), value(1, 0)]], &[]).unwrap_err(),
        TABLES.look_up(&[&[value(4, 0)], &[value(4, 1)]], &[&[0; 16]]).unwrap_err(),
        TABLES.look_up(&[&[value(4, 0)]], &[&[0; 15]]).unwrap_err(),
        TABLES.look_up(&[&[value(4, 0)]], &[&[16; 16]]).unwrap_err(),
        TABLES.look_up(&[&[value(4, 0)]], &[&[0; 16][..]; 17]).unwrap_err(),
        TABLES.multiply(&[value(4, 0)], &[]).unwrap_err(),
        TABLES.multiply(&[value(4, 0)], &[value(5, 0)]).unwrap_err(),
        TABLES.select(&[value(5, 0)], &[]).unwrap_err(),
        TABLES.select(&[value(1, 0)], &[&[value(4, 0)]]).unwrap_err(),
        TABLES.select(&[value(1, 0)], &[&[value(4, 0), value(4, 1)]]).unwrap_err(),
        TABLES.select(&[value(1, 0)], &[&[value(4, 0), value(4, 0)][..]; 257]).unwrap_err(),
    ] {
        assert!(matches!(error, Error::Unsupported(_)), "{error}");
    }
}

#[test]
fn a_full_output_is_an_error() {
    let error = LWR.decrypt(ENCRYPTED_LWR, &mut [0; 3][..]).unwrap_err();
    assert!(matches!(error, Error::Write(cause) if cause.kind() == io::ErrorKind::WriteZero));
}

#[test]
fn debug_shows_no_secret() {
    let expected = format!("SecretKey {{ cipher: Lwr, id: KeyId({}), .. }}", LWR.id());
    assert_eq!(format!("{:?}", *LWR), expected);
}
