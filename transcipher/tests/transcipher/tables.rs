//! Bootstraps: several tables, the full domain and several addends, on inputs that tfhe encrypts.

use oprf_transcipher::{Ciphertext, Encoding};
use tfhe::core_crypto::prelude::*;

use crate::formats::digest;
use crate::*;

/// `value`, off its centre by `offset`.
pub(crate) fn fresh(secret: &SecretKey, value: u64, encoding: Encoding, offset: i64) -> Ciphertext {
    let mut seeder = new_seeder();
    let ciphertext = allocate_and_encrypt_new_lwe_ciphertext(
        &LweSecretKey::from_container(secret.tfhe_key().to_vec()),
        Plaintext((value * encoding.unit()).wrapping_add_signed(offset)),
        TUniform::new(17),
        CiphertextModulus::new_native(),
        &mut EncryptionRandomGenerator::<DefaultRandomGenerator>::new(seeder.seed(), &mut *seeder),
    );
    Ciphertext::from_words(ciphertext.into_container(), encoding, secret.id()).unwrap()
}

/// The identity, a scramble, a constant, and large jumps, which add the most noise.
fn tables(len: u8) -> [Vec<u8>; 4] {
    let table = |entry: fn(u8) -> u8| (0..len).map(entry).collect();
    [table(|x| x), table(|x| (7 * x + 3) % 16), table(|_| 15), table(|x| 15 * (x % 2))]
}

fn check(key: &BootstrapKey, encoding: Encoding, offsets: &[i64]) {
    let tables = tables(1 << encoding.bits());
    let values = (0..1 << encoding.bits()).flat_map(|x| offsets.iter().map(move |&e| (x, e)));
    let inputs: Vec<_> = values.clone().map(|(x, e)| fresh(&LWR, x, encoding, e)).collect();
    let outputs = key.apply(&inputs, &tables.each_ref().map(Vec::as_slice)).unwrap();
    assert_eq!(outputs.len(), inputs.len());
    for ((x, _), row) in values.zip(outputs) {
        let found: Vec<_> = row.iter().map(|y| LWR.decrypt_value(y).unwrap()).collect();
        let expected = tables.each_ref().map(|table| u16::from(table[x as usize]));
        assert_eq!(found, expected, "{encoding:?} at {x}");
    }
}

/// Half of the margin of 1/64, which leaves 6.6 deviations for the key and modulus switches.
const FAR: [i64; 2] = [-(1 << 57), 1 << 57];

#[test]
fn one_rotation_serves_several_tables() {
    check(&BOOTSTRAP, Encoding::PADDED_NIBBLE, &FAR);
    check(&BOOTSTRAP, Encoding::new(2, 2).unwrap(), &[0]);
}

#[test]
fn the_chained_bootstrap_covers_the_full_domain() {
    check(&BOOTSTRAP, Encoding::NIBBLE, &FAR);
    check(&BOOTSTRAP, Encoding::new(1, 0).unwrap(), &FAR);
}

#[test]
fn two_and_three_addends_give_the_same_values() {
    for (addends, pinned) in [
        (Addends::Two, "e96407e456a4edb6aa6253cedc038d66"),
        (Addends::Three, "8aca3d25a20adc166ab33c97158d4e98"),
    ] {
        let file = written(|file| LWR.write_bootstrap_key(addends, file));
        check(&BootstrapKey::read(&file[..]).unwrap(), Encoding::NIBBLE, &[0]);
        assert_eq!(digest(&file), pinned);
    }
}

#[test]
fn transciphered_values_go_through_tables_again_and_again() {
    let converted = convert(&LWR_KEY, &encrypt(&LWR, &[0x0f, 0x87]), Cipher::Lwr.default_layout());
    let mut values: Vec<_> = Values::read(&converted[..]).unwrap().map(Result::unwrap).collect();
    let successor: Vec<_> = (1..=16).map(|x| x % 16).collect();
    for _ in 0..3 {
        values = BOOTSTRAP.apply(&values, &[&successor]).unwrap().concat();
    }
    let found: Vec<_> = values.iter().map(|value| LWR.decrypt_value(value).unwrap()).collect();
    assert_eq!(found, [3, 2, 11, 10]);
}
