//! A server counts the bright pixels of an image that it cannot see, with tfhe itself.
//!
//! The client uploads one byte a pixel. The server transciphers the top nibble of each, bootstraps
//! it to 0 or 1, and adds the results.
//!
//! `cargo run --release -p oprf-transcipher --example bright_pixels`

use oprf_transcipher::{
    Cipher, Ciphertext, Encoding, Error, EvaluationKey, Layout, SecretKey, Values,
};
use rand::RngExt;
use tfhe::core_crypto::prelude::*;

/// The count. Every pixel adds noise, so for more than 64 of them bootstrap partial sums.
const COUNT: Encoding = Encoding::BYTE;
const NATIVE: CiphertextModulus<u64> = CiphertextModulus::new_native();
const DEGREE: PolynomialSize = PolynomialSize(Ciphertext::DIMENSION);

fn main() -> Result<(), Error> {
    let image: [u8; 64] = rand::rng().random();

    let secret = SecretKey::new(Cipher::Lwr, &mut rand::rng());
    let (mut public, mut upload) = (Vec::new(), Vec::new());
    secret.write_evaluation_key(&mut public)?;
    let tfhe_keys = TfheKeys::new(&secret);
    secret.encrypt(&image[..], &mut upload, &mut rand::rng())?;
    println!("client: {} pixels go up as {} bytes", image.len(), upload.len());

    let count = count_bright(&EvaluationKey::read(&public[..])?, &tfhe_keys, &upload)?;

    let count = secret.decrypt_value(&count)?;
    println!("client: {count} of them are bright");
    assert_eq!(usize::from(count), image.iter().filter(|&&pixel| pixel >= 128).count());
    Ok(())
}

/// The server's part. It sees public keys and ciphertext only.
fn count_bright(key: &EvaluationKey, tfhe: &TfheKeys, upload: &[u8]) -> Result<Ciphertext, Error> {
    let mut converted = Vec::new();
    key.convert(upload, &mut converted, Layout::new(Encoding::NIBBLE).top_only())?;
    println!("server: they convert to {} bytes of TFHE ciphertexts", converted.len());

    // Nibbles below 8 fill the lower half of the torus, where a constant table gives -1/2. The
    // others get the negative. Adding 1/2 makes that 0 and 1.
    let half = COUNT.unit() / 2;
    let table = PlaintextList::new(half.wrapping_neg(), PlaintextCount(DEGREE.0));
    let table = allocate_and_trivially_encrypt_new_glwe_ciphertext(GlweSize(2), &table, NATIVE);

    let mut count = LweCiphertext::new(0, LweSize(Ciphertext::DIMENSION + 1), NATIVE);
    let mut bright = count.clone();
    let mut switched = LweCiphertext::new(0, tfhe.switch.output_lwe_size(), NATIVE);
    for nibble in Values::read(&converted[..])? {
        let mut nibble = LweCiphertext::from_container(nibble?.as_words().to_vec(), NATIVE);
        // Keep 0 and 8 clear of the borders between the halves.
        lwe_ciphertext_plaintext_add_assign(&mut nibble, Plaintext(Encoding::NIBBLE.unit() / 2));
        keyswitch_lwe_ciphertext(&tfhe.switch, &nibble, &mut switched);
        programmable_bootstrap_lwe_ciphertext(&switched, &mut bright, &table, &tfhe.bootstrap);
        lwe_ciphertext_plaintext_add_assign(&mut bright, Plaintext(half));
        lwe_ciphertext_add_assign(&mut count, &bright);
    }
    Ciphertext::from_words(count.into_container(), COUNT, key.id())
}

/// tfhe's own public keys, at the parameters of its `PARAM_MESSAGE_2_CARRY_2`.
struct TfheKeys {
    switch: LweKeyswitchKeyOwned<u64>,
    bootstrap: FourierLweBootstrapKeyOwned,
}

impl TfheKeys {
    fn new(secret: &SecretKey) -> Self {
        let mut seeder = new_seeder();
        let mut secrets = SecretRandomGenerator::<DefaultRandomGenerator>::new(seeder.seed());
        let mut noise =
            EncryptionRandomGenerator::<DefaultRandomGenerator>::new(seeder.seed(), &mut *seeder);
        let words = secret.tfhe_key();
        let large = GlweSecretKey::from_container(&words[..], DEGREE);
        let small: LweSecretKeyOwned<u64> =
            allocate_and_generate_new_binary_lwe_secret_key(LweDimension(918), &mut secrets);

        let switch = allocate_and_generate_new_lwe_keyswitch_key(
            &large.as_lwe_secret_key(),
            &small,
            DecompositionBaseLog(4),
            DecompositionLevelCount(4),
            TUniform::new(45),
            NATIVE,
            &mut noise,
        );
        let (base, levels) = (DecompositionBaseLog(23), DecompositionLevelCount(1));
        let standard = par_allocate_and_generate_new_lwe_bootstrap_key(
            &small,
            &large,
            base,
            levels,
            TUniform::new(17),
            NATIVE,
            &mut noise,
        );
        let mut bootstrap =
            FourierLweBootstrapKey::new(small.lwe_dimension(), GlweSize(2), DEGREE, base, levels);
        convert_standard_lwe_bootstrap_key_to_fourier(&standard, &mut bootstrap);
        Self { switch, bootstrap }
    }
}
