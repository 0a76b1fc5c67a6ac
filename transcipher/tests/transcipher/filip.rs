//! FiLIP-144 with its whole key of 16,384 bits.

use oprf_transcipher::{Encoding, Error, Layout, Prf, Variant};

use crate::formats::digest;
use crate::*;

/// One test, so that the key's 1.2 GB are loaded once and then freed.
#[test]
fn one_upload_converts_to_every_modulus() {
    let file = written(|file| FILIP.write_evaluation_key(file));
    assert_eq!(file.len(), 314_572_896);
    assert_eq!(digest(&file), "7900fa8ed1a3cf0ad4d9d201f296377f");
    let key = EvaluationKey::read(&file[..]).unwrap();
    drop(file);

    let plain = [0b1011_0110, 0x00, 0xff, 0x49];
    let upload = encrypt(&FILIP, &plain);
    for (bits, padding) in (1..=8).map(|bits| (bits, 0)).chain([(4, 1), (8, 1)]) {
        let layout = Layout::new(Encoding::new(bits, padding).unwrap());
        assert_eq!(decrypt(&FILIP, &convert(&key, &upload, layout)), plain, "{layout:?}");
        let tops = convert(&key, &upload, layout.top_only());
        assert_eq!(tops[7], (bits - 1) + 8 * padding + 128, "the stored form of {layout:?}");
        let tops = decrypt_values(&FILIP, &tops);
        assert_eq!(tops, plain.map(|byte| u16::from(byte >> (8 - bits))), "{layout:?}");
    }
    let threes = convert(&key, &upload, Layout::new(Encoding::new(3, 0).unwrap()));
    assert_eq!(decrypt_values(&FILIP, &threes)[..3], [0b101, 0b101, 0b10]);

    // The values go on through a key switch and a bootstrap.
    let nibbles = convert(&key, &upload, Layout::new(Encoding::PADDED_NIBBLE));
    let nibbles: Vec<_> = Values::read(&nibbles[..]).unwrap().map(Result::unwrap).collect();
    let bootstrap =
        BootstrapKey::read(&written(|file| FILIP.write_bootstrap_key(Addends::One, file))[..])
            .unwrap();
    let weights: Vec<_> = (0..16u8).map(|nibble| nibble.count_ones() as u8).collect();
    let outputs = bootstrap.apply(&nibbles, &[&weights]).unwrap();
    let found: Vec<_> = outputs.iter().map(|row| FILIP.decrypt_value(&row[0]).unwrap()).collect();
    assert_eq!(found, [3, 2, 0, 0, 4, 4, 1, 2]);

    // Every layout goes through a table on bytes.
    let (tables, table) =
        (TableKey::read(&written(|file| FILIP.write_table_key(file))[..]).unwrap(), scramble());
    for (bits, padding) in (1..=8).map(|bits| (bits, 0)).chain([(4, 1), (7, 1), (8, 1), (3, 6)]) {
        let layout = Layout::new(Encoding::new(bits, padding).unwrap());
        let mapped = apply(&tables, &convert(&key, &upload, layout), &table);
        assert_eq!(decrypt(&FILIP, &mapped), plain.map(|x| table[usize::from(x)]), "{layout:?}");
    }
    let top_five = Layout::new(Encoding::new(5, 0).unwrap()).top_only();
    let mapped = apply(&tables, &convert(&key, &upload, top_five), &table);
    assert_eq!(decrypt(&FILIP, &mapped), plain.map(|x| table[usize::from(x & 0xf8)]));

    // Past the first piece of a file.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let (plain, top_bit) = (random_bytes(80), Layout::new(Encoding::new(1, 0).unwrap()).top_only());
    let converted = pool.install(|| convert(&key, &encrypt(&FILIP, &plain), top_bit));
    assert!(decrypt(&FILIP, &converted).into_iter().eq(plain.iter().map(|byte| byte & 0x80)));

    let prf = Prf::new(Variant::Floor, Encoding::NIBBLE).unwrap();
    assert!(matches!(key.evaluate(prf, b"", 1, None), Err(Error::WrongCipher { .. })));
}
