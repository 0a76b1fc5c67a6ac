use oprf_transcipher::{Cipher, EvaluationKey, SecretKey};

#[test]
fn the_dice_decrypt_to_their_values_in_the_clear() {
    let secret = SecretKey::new(Cipher::Lwr, &mut rand::rng());
    let mut public = Vec::new();
    secret.write_evaluation_key(&mut public).unwrap();
    block_1::roll(&EvaluationKey::read(&public[..]).unwrap(), &secret).unwrap();
}
