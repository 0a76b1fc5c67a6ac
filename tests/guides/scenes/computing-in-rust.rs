use std::fs::File;

use oprf_transcipher::{Cipher, EvaluationKey, SecretKey};

#[test]
fn the_nibbles_of_each_byte_are_multiplied() {
    let scratch = tempfile::tempdir().unwrap();
    let [tables, converted] = ["tables.key", "converted"].map(|name| scratch.path().join(name));
    let secret = SecretKey::new(Cipher::Lwr, &mut rand::rng());
    secret.write_table_key(File::create(&tables).unwrap()).unwrap();
    let mut public = Vec::new();
    secret.write_evaluation_key(&mut public).unwrap();
    let mut upload = Vec::new();
    secret.encrypt(&[0xfd_u8, 0x23][..], &mut upload, &mut rand::rng()).unwrap();
    let key = EvaluationKey::read(&public[..]).unwrap();
    let layout = Cipher::Lwr.default_layout();
    key.convert(&upload[..], File::create(&converted).unwrap(), layout).unwrap();

    let products = block_1::products(File::open(tables).unwrap(), File::open(converted).unwrap());
    let products = products.unwrap().concat();
    let nibbles: Vec<_> =
        products.iter().map(|value| secret.decrypt_value(value).unwrap()).collect();
    assert_eq!(nibbles, [15 * 13 / 16, 15 * 13 % 16, 0, 2 * 3]);
}

#[test]
fn the_dice_decrypt_to_their_values_in_the_clear() {
    let secret = SecretKey::new(Cipher::Lwr, &mut rand::rng());
    let mut public = Vec::new();
    secret.write_evaluation_key(&mut public).unwrap();
    block_2::roll(&EvaluationKey::read(&public[..]).unwrap(), &secret).unwrap();
}
