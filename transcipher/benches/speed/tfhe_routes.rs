//! What tfhe itself offers for a table on two transciphered nibbles.

use oprf_transcipher::internal::{List, Ring, TfheRotation, small_key};
use oprf_transcipher::{Ciphertext, Encoding, Error, SecretKey};
use tfhe::core_crypto::prelude::*;

const NATIVE: CiphertextModulus<u64> = CiphertextModulus::new_native();
const DEGREE: PolynomialSize = PolynomialSize(Ciphertext::DIMENSION);
const SIZE: GlweSize = GlweSize(2);
const LARGE: LweSize = LweSize(Ciphertext::DIMENSION + 1);
const SELECTOR_BASE: DecompositionBaseLog = DecompositionBaseLog(8);
const SELECTOR_LEVELS: DecompositionLevelCount = DecompositionLevelCount(2);

pub(crate) struct TfheKeys {
    /// The rotation of a table key, at one key bit a step.
    pub(crate) rotation: TfheRotation,
    /// Those of `PARAM_MESSAGE_2_CARRY_2`.
    standard: Bootstrap,
    /// tfhe has no set for its WoP-PBS that fails as seldom as 2^-128. This one has just enough
    /// key to read one bit so, and the fewest levels that leave noise like `apply`'s.
    bitwise: Bootstrap,
    packing: LwePrivateFunctionalPackingKeyswitchKeyListOwned<u64>,
}

struct Bootstrap {
    switch: LweKeyswitchKeyOwned<u64>,
    rotation: FourierLweBootstrapKeyOwned,
}

impl TfheKeys {
    pub(crate) fn new(secret: &SecretKey) -> Self {
        let mut seeder = new_seeder();
        let mut secrets = SecretRandomGenerator::<DefaultRandomGenerator>::new(seeder.seed());
        let mut noise =
            EncryptionRandomGenerator::<DefaultRandomGenerator>::new(seeder.seed(), &mut *seeder);
        let words = secret.tfhe_key();
        let large = GlweSecretKey::from_container(&words[..], DEGREE);

        // Each gadget is a base and its levels.
        let mut bootstrap = |dimension, noise_bits, switch: [usize; 2], gadget: [usize; 2]| {
            let dimension = LweDimension(dimension);
            let small: LweSecretKeyOwned<u64> =
                allocate_and_generate_new_binary_lwe_secret_key(dimension, &mut secrets);
            let switch = allocate_and_generate_new_lwe_keyswitch_key(
                &large.as_lwe_secret_key(),
                &small,
                DecompositionBaseLog(switch[0]),
                DecompositionLevelCount(switch[1]),
                TUniform::new(noise_bits),
                NATIVE,
                &mut noise,
            );
            let (base, levels) =
                (DecompositionBaseLog(gadget[0]), DecompositionLevelCount(gadget[1]));
            let key = par_allocate_and_generate_new_lwe_bootstrap_key(
                &small,
                &large,
                base,
                levels,
                TUniform::new(17),
                NATIVE,
                &mut noise,
            );
            let mut rotation = FourierLweBootstrapKey::new(dimension, SIZE, DEGREE, base, levels);
            convert_standard_lwe_bootstrap_key_to_fourier(&key, &mut rotation);
            Bootstrap { switch, rotation }
        };
        let (standard, bitwise) =
            (bootstrap(918, 45, [4, 4], [23, 1]), bootstrap(640, 51, [2, 5], [12, 3]));
        let packing = par_allocate_and_generate_new_circuit_bootstrap_lwe_pfpksk_list(
            &large.as_lwe_secret_key(),
            &large,
            DecompositionBaseLog(15),
            DecompositionLevelCount(2),
            TUniform::new(17),
            NATIVE,
            &mut noise,
        );
        let rotation =
            TfheRotation::new(&List::encrypt(Ring::TABLES, secret, &small_key(secret), 0));
        Self { rotation, standard, bitwise, packing }
    }

    /// One key switch and one bootstrap for each nibble, which only find its top bit.
    pub(crate) fn top_bits(&self, nibbles: &[Ciphertext]) -> Result<Vec<Ciphertext>, Error> {
        let half = Encoding::NIBBLE.unit() / 2;
        let table = PlaintextList::new(half.wrapping_neg(), PlaintextCount(DEGREE.0));
        let table = allocate_and_trivially_encrypt_new_glwe_ciphertext(SIZE, &table, NATIVE);
        let Bootstrap { switch, rotation } = &self.standard;
        let top_bit = |nibble: &Ciphertext| {
            let mut large = LweCiphertext::from_container(nibble.as_words().to_vec(), NATIVE);
            let mut small = LweCiphertext::new(0, switch.output_lwe_size(), NATIVE);
            lwe_ciphertext_plaintext_add_assign(&mut large, Plaintext(half));
            keyswitch_lwe_ciphertext(switch, &large, &mut small);
            programmable_bootstrap_lwe_ciphertext(&small, &mut large, &table, rotation);
            lwe_ciphertext_plaintext_add_assign(&mut large, Plaintext(half));
            Ciphertext::from_words(large.into_container(), Encoding::NIBBLE, nibble.key_id())
        };
        nibbles.iter().map(top_bit).collect()
    }

    /// Bit extraction, circuit bootstraps and vertical packing, with a table for each nibble.
    pub(crate) fn without_padding(
        &self,
        nibbles: &[Ciphertext],
        halves: &[[u8; 256]; 2],
    ) -> Result<Vec<Ciphertext>, Error> {
        let Bootstrap { switch, rotation } = &self.bitwise;
        let (small, fft) = (switch.output_lwe_size(), Fft::new(DEGREE));
        let mut tables = PolynomialList::new(0, DEGREE, PolynomialCount(2));
        for (words, half) in tables.as_mut().chunks_mut(DEGREE.0).zip(halves) {
            words[..256].copy_from_slice(&half.map(|x| u64::from(x) * Encoding::NIBBLE.unit()));
        }
        let mut buffers = ComputationBuffers::new();
        buffers.resize(1 << 23);

        let mut outputs = Vec::new();
        for byte in nibbles.chunks(2) {
            let mut bits = LweCiphertextList::new(0, small, LweCiphertextCount(8), NATIVE);
            for (nibble, mut bits) in byte.iter().zip(bits.chunks_exact_mut(4)) {
                extract_bits_from_lwe_ciphertext_mem_optimized(
                    &LweCiphertext::from_container(nibble.as_words(), NATIVE),
                    &mut bits,
                    rotation,
                    switch,
                    DeltaLog(60),
                    ExtractedBitsCount(4),
                    fft.as_view(),
                    buffers.stack(),
                );
            }
            let mut results = LweCiphertextList::new(0, LARGE, LweCiphertextCount(2), NATIVE);
            circuit_bootstrap_boolean_vertical_packing_lwe_ciphertext_list_mem_optimized(
                &bits,
                &mut results,
                &tables,
                rotation,
                &self.packing,
                SELECTOR_BASE,
                SELECTOR_LEVELS,
                fft.as_view(),
                buffers.stack(),
            );
            for words in results.as_ref().chunks(LARGE.0) {
                outputs.push(Ciphertext::from_words(
                    words.into(),
                    Encoding::NIBBLE,
                    byte[0].key_id(),
                )?);
            }
        }
        Ok(outputs)
    }
}
