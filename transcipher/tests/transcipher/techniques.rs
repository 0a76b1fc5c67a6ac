//! One test of each technique of MOSFHET against the plain function, on inputs that tfhe encrypts.

use oprf_transcipher::internal::{
    GaloisKey, GlweParams, LweSample, Rotate, SelectMethod, Switch, Toolkit, small_key,
};
use oprf_transcipher::{Ciphertext, Encoding};
use tfhe::core_crypto::prelude::*;

use crate::seeded::{Generator, SeededKey};
use crate::tables::fresh;
use crate::tree::tree;
use crate::*;

const GLWE: GlweParams = GlweParams::BOOTSTRAP;

fn encrypted(values: impl IntoIterator<Item = u8>, encoding: Encoding) -> Vec<Ciphertext> {
    values.into_iter().map(|value| fresh(&LWR, value.into(), encoding, 0)).collect()
}

fn decrypted(values: &[Ciphertext]) -> Vec<u8> {
    values.iter().map(|value| LWR.decrypt_value(value).unwrap() as u8).collect()
}

fn nibbles(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).collect()
}

fn samples(values: &[Ciphertext]) -> Vec<LweSample> {
    values.iter().map(|value| LweSample(value.as_words().to_vec())).collect()
}

#[test]
fn tables_take_up_to_16_bits_however_they_are_cut() {
    let entries = nibbles(&random_bytes(3 << 15));
    for cut in [&[(4, 0); 4][..], &[(8, 1), (5, 0), (3, 2)], &[(7, 0), (4, 1)], &[(1, 0)]] {
        let len = 1 << cut.iter().map(|(bits, _)| bits).sum::<u8>();
        let numbers = [0, len - 1, len / 2, len / 2 - 1, 0x8888, 0x7777, 0x3a5c, 0xd1e6];
        let numbers = numbers.map(|number: usize| number % len);
        let inputs = numbers.map(|mut number| {
            let values = cut.iter().rev().map(|&(bits, padding)| {
                let value = number as u64 % (1 << bits);
                number >>= bits;
                fresh(&LWR, value, Encoding::new(bits, padding).unwrap(), 0)
            });
            Vec::from_iter(Vec::from_iter(values).into_iter().rev())
        });
        let tables: Vec<_> = entries.chunks(len).take(3).collect();
        let outputs = TABLES.look_up(&inputs.each_ref().map(Vec::as_slice), &tables).unwrap();
        let expected = numbers.iter().flat_map(|&x| tables.iter().map(move |table| table[x]));
        assert_eq!(decrypted(&outputs.concat()), Vec::from_iter(expected), "{cut:?}");
    }
}

/// A nibble's edges, each a `fraction` of a unit below and above its centre.
fn off_centre(encoding: Encoding, fraction: u64) -> (Vec<Ciphertext>, Vec<u8>) {
    let offset = (encoding.unit() / fraction) as i64;
    let values = [0u8, 7, 8, 15].into_iter().flat_map(|x| [(x, -offset), (x, offset)]);
    values.map(|(x, offset)| (fresh(&LWR, x.into(), encoding, offset), x)).unzip()
}

#[test]
fn a_look_up_reads_values_a_quarter_of_a_unit_off() {
    // One digit without and with padding, and several digits of four bits and of three.
    for (bits, padding) in [(4, 0), (4, 1), (8, 0), (8, 1)] {
        let (inputs, plain) = off_centre(Encoding::new(bits, padding).unwrap(), 4);
        let low = Vec::from_iter((0..1 << bits).map(|x: usize| x as u8 & 15));
        let high = Vec::from_iter((0..1 << bits).map(|x: usize| x as u8 >> 4));
        let outputs = TABLES.look_up(&Vec::from_iter(inputs.chunks(1)), &[&high, &low]).unwrap();
        assert_eq!(decrypted(&outputs.concat()), nibbles(&plain), "{bits} bits, padding {padding}");
    }
}

#[test]
fn indices_and_factors_may_be_a_quarter_of_a_box_off() {
    let (identity, threes) =
        (encrypted(0..16, Encoding::NIBBLE), encrypted([3; 8], Encoding::PADDED_NIBBLE));
    // Without padding, a value is folded into a box of half a unit.
    for (encoding, fraction) in [(Encoding::PADDED_NIBBLE, 4), (Encoding::NIBBLE, 8)] {
        let (inputs, plain) = off_centre(encoding, fraction);
        let selected = TABLES.select(&inputs, &[&identity]).unwrap().concat();
        assert_eq!(decrypted(&selected), plain, "{encoding:?}");
        let tripled = Vec::from_iter(plain.iter().map(|x| 3 * x % 16));
        assert_eq!(decrypted(&TABLES.multiply(&inputs, &threes).unwrap()), tripled, "{encoding:?}");
    }
}

#[test]
fn a_look_up_ignores_what_has_carried_into_the_padding() {
    let (input, identity) = (encrypted([16 + 5], Encoding::PADDED_NIBBLE), Vec::from_iter(0..16));
    assert_eq!(decrypted(&TABLES.look_up(&[&input], &[&identity]).unwrap()[0]), [5]);
}

#[test]
fn no_inputs_or_no_tables_give_no_outputs() {
    let one = encrypted([1], Encoding::NIBBLE);
    assert!(TABLES.look_up(&[], &[&[0; 16]]).unwrap().is_empty());
    assert_eq!(TABLES.look_up(&[&one], &[]).unwrap(), [[]]);
    assert_eq!(TABLES.select(&one, &[]).unwrap(), [[]]);
    assert_eq!(TABLES.multiply(&[], &[]).unwrap(), []);
}

#[test]
fn the_tree_maps_bytes() {
    // Every value of each nibble, and the corners.
    let plain = Vec::from_iter((0..16).map(|x| 16 * x + (5 * x + 3) % 16).chain([0, 255]));
    let (inputs, table) = (encrypted(nibbles(&plain), Encoding::NIBBLE), scramble());
    let outputs = tree(Toolkit::of(&TABLES).with(&BOOTSTRAP), &inputs, &table);
    let expected = Vec::from_iter(plain.iter().map(|&x| table[usize::from(x)]));
    assert_eq!(decrypted(&outputs), nibbles(&expected));
}

#[test]
fn the_tensor_product_multiplies_modulo_16() {
    let pairs = (0..16).map(|x| (x, (7 * x + 2) % 16)).chain([(15, 15), (0, 0), (8, 8), (1, 15)]);
    let left = encrypted(pairs.clone().map(|pair| pair.0), Encoding::NIBBLE);
    let right = encrypted(pairs.clone().map(|pair| pair.1), Encoding::PADDED_NIBBLE);
    let expected: Vec<_> = pairs.map(|(x, y)| x * y % 16).collect();
    let noise = failure::variance(&LWR, &TABLES.multiply(&left, &right).unwrap(), &expected);
    assert!(noise.log2() / 2.0 < -14.0, "the variance is {noise}");
}

#[test]
fn each_method_reads_encrypted_tables() {
    let plain = nibbles(&random_bytes(40));
    let entries = encrypted(plain.clone(), Encoding::NIBBLE);
    let tables: Vec<_> = entries.chunks(16).collect();
    let expected = |indices: &[u8], count| -> Vec<u8> {
        let row = |x: u8| plain.chunks(16).take(count).map(move |table| table[usize::from(x)]);
        indices.iter().flat_map(|&x| row(x)).collect()
    };

    // One table takes a rotation of its own, and five take the full RGSW bootstrap.
    let all = Vec::from_iter(0..16);
    for (count, encoding) in [(1, Encoding::NIBBLE), (5, Encoding::PADDED_NIBBLE)] {
        let outputs = TABLES.select(&encrypted(all.clone(), encoding), &tables[..count]).unwrap();
        assert_eq!(decrypted(&outputs.concat()), expected(&all, count), "{count} tables");
    }
    let edges = [0, 7, 8, 15];
    let indices = encrypted(edges, Encoding::PADDED_NIBBLE);
    let outputs = Toolkit::of(&TABLES).select(SelectMethod::Unfolded, &indices, &tables[..3]);
    assert_eq!(decrypted(&outputs.concat()), expected(&edges, 3));
}

#[test]
fn many_tables_of_encrypted_bytes_stay_readable() {
    let plain = random_bytes(256);
    let entries = encrypted(plain.clone(), Encoding::BYTE);
    let index = encrypted([1], Encoding::new(1, 2).unwrap());
    let outputs = TABLES.select(&index, &Vec::from_iter(entries.chunks(2))).unwrap();
    let expected: Vec<_> = plain.chunks(2).map(|table| table[1]).collect();
    assert!(failure::variance(&LWR, &outputs[0], &expected).log2() / 2.0 < -20.0);
}

fn check_many_tables(rotation: &dyn Rotate) {
    let (toolkit, unit) = (Toolkit::of(&TABLES), Encoding::NIBBLE.unit());
    let plain = [[3, 14, 0, 15, 9, 2, 6, 5], [8, 1, 15, 0, 7, 12, 4, 10]];
    let tables = plain.map(|table| table.map(|entry| u64::from(entry) * unit).to_vec());
    let inputs = toolkit.bootstrapper.in_boxes(&encrypted(0..8, Encoding::new(3, 1).unwrap()));
    let rotated = toolkit.bootstrapper.many_tables(rotation, &inputs, &tables);
    for (index, table) in plain.iter().enumerate() {
        let outputs = rotated.chunks(GLWE.glwe_len()).map(|glwe| GLWE.extract(glwe, index));
        let outputs: Vec<_> = outputs.map(|y| y.labelled(Encoding::NIBBLE, LWR.id())).collect();
        assert!(failure::variance(&LWR, &outputs, table).log2() / 2.0 < -19.0);
    }
}

#[test]
fn the_many_lut_bootstrap_reads_two_tables() {
    check_many_tables(&Toolkit::of(&TABLES).bootstrapper.rotation);
}

#[test]
fn automorphisms_rotate_as_the_kernel_does() {
    check_many_tables(&GaloisKey::new(&LWR));
}

#[test]
fn tfhe_decrypts_what_is_converted_to_the_ring() {
    let (keys, plain) = (Toolkit::of(&TABLES).ring_keys, [255, 0, 128, 77]);
    let inputs = samples(&encrypted(plain, Encoding::BYTE));
    let key = GlweSecretKey::from_container(LWR.tfhe_key().to_vec(), PolynomialSize(GLWE.degree));
    let check = |glwe: &[u64], expected: &dyn Fn(usize) -> u8| {
        let native = CiphertextModulus::new_native();
        let mut phases = PlaintextList::new(0, PlaintextCount(GLWE.degree));
        let glwe = GlweCiphertext::from_container(glwe, key.polynomial_size(), native);
        decrypt_glwe_ciphertext(&key, &glwe, &mut phases);
        for (power, phase) in phases.as_ref().iter().enumerate() {
            let error = phase.wrapping_sub(u64::from(expected(power)) << 56) as i64;
            assert!(error.unsigned_abs() < 1 << 43, "{error} at {power}");
        }
    };
    let constants = keys.to_ring(&inputs);
    for (index, value) in plain.into_iter().enumerate() {
        let glwe = &constants[index * GLWE.glwe_len()..][..GLWE.glwe_len()];
        check(glwe, &|power| if power == 0 { value } else { 0 });
    }
    check(&keys.to_tables(&inputs, 4), &|power| plain[power / 512]);
}

#[test]
fn the_other_full_domain_bootstraps_read_the_whole_table() {
    let (toolkit, inputs) =
        (Toolkit::of(&TABLES).with(&BOOTSTRAP), encrypted(0..16, Encoding::NIBBLE));
    let table = [15, 3, 0, 9, 15, 1, 12, 6, 15, 0, 7, 2, 14, 11, 4, 8];
    assert_eq!(decrypted(&full_domain::by_tensor(toolkit, &inputs, &table)), table);
    assert_eq!(decrypted(&full_domain::by_public_mux(toolkit, &inputs, &table)), table);
}

#[test]
fn a_seeded_key_switches_as_the_expanded_one_does() {
    let (small, inputs) = (small_key(&LWR), samples(&encrypted(0..16, Encoding::NIBBLE)));
    let digits = Switch::TABLES.digits(&inputs);
    for generator in [Generator::ChaCha20, Generator::Xoshiro] {
        let key = SeededKey::new(generator, &LWR.tfhe_key(), &small);
        let products = key.multiply(&digits);
        assert!(products == key.expanded().multiply(&digits), "{generator:?}");
        let found = products.chunks(seeded::LEN).zip(&inputs).map(|(product, input)| {
            let phase = seeded::switched_phase(product, input.0[Ciphertext::DIMENSION], &small);
            phase.wrapping_add(1 << 59) >> 60
        });
        assert!(found.eq(0..16), "{generator:?}");
    }
}
