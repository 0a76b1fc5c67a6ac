//! What tfhe itself offers for a table on two transciphered nibbles.

use oprf_transcipher::internal::{GgswList, GlweParams, small_key};
use oprf_transcipher::{Ciphertext, Encoding, Error, SecretKey};
use tfhe::core_crypto::prelude::*;

use crate::tfhe_reference::TfheRotation;
use crate::tfhe_rotations::{Batched, DEGREE, MultiBit, NATIVE, SIZE, scratch};

const LARGE: LweSize = LweSize(Ciphertext::DIMENSION + 1);
const SELECTOR_BASE: DecompositionBaseLog = DecompositionBaseLog(8);
const SELECTOR_LEVELS: DecompositionLevelCount = DecompositionLevelCount(2);

pub(crate) struct TfheKeys {
    /// The rotation of a table key, at one key bit a step.
    pub(crate) rotation: TfheRotation,
    /// The same for a batch, and at two and three key bits a step.
    pub(crate) batched: Batched,
    pub(crate) multi_bit: [MultiBit; 2],
    /// The bootstrap of tfhe's `PARAM_MESSAGE_2_CARRY_2`.
    standard: Bootstrap,
    /// Its rotation at two and three key bits a step. tfhe's own sets for those are larger.
    standard_multi_bit: [MultiBit; 2],
    /// tfhe has no parameters for its WoP-PBS that fail as seldom as 2^-128. These have the
    /// shortest key that reads one bit so reliably, and the fewest levels that leave noise like
    /// `apply`'s.
    bitwise: Bootstrap,
    packing: LwePrivateFunctionalPackingKeyswitchKeyListOwned<u64>,
}

/// A way to run tfhe's bootstrap.
#[derive(Clone, Copy)]
pub(crate) enum Bare {
    OneByOne,
    Batched,
    /// With this many key bits a step, 2 or 3.
    MultiBit(usize),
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

        let [standard_key, bitwise_key]: [LweSecretKeyOwned<u64>; 2] = [918, 640].map(|len| {
            allocate_and_generate_new_binary_lwe_secret_key(LweDimension(len), &mut secrets)
        });
        let table_key = small_key(secret).iter().map(|&bit| u64::from(bit)).collect::<Vec<_>>();
        let table_key = LweSecretKey::from_container(table_key);
        let gadget = |base, levels| (DecompositionBaseLog(base), DecompositionLevelCount(levels));
        let (standard_gadget, table_gadget) = (
            gadget(23, 1),
            gadget(GlweParams::TABLES.base_log as usize, GlweParams::TABLES.levels),
        );

        let mut switch = |small: &LweSecretKeyOwned<u64>, noise_bits, (base, levels)| {
            allocate_and_generate_new_lwe_keyswitch_key(
                &large.as_lwe_secret_key(),
                small,
                base,
                levels,
                TUniform::new(noise_bits),
                NATIVE,
                &mut noise,
            )
        };
        let (standard_switch, bitwise_switch) =
            (switch(&standard_key, 45, gadget(4, 4)), switch(&bitwise_key, 51, gadget(2, 5)));

        let mut rotation = |small: &LweSecretKeyOwned<u64>, (base, levels)| {
            let key = par_allocate_and_generate_new_lwe_bootstrap_key(
                small,
                &large,
                base,
                levels,
                TUniform::new(17),
                NATIVE,
                &mut noise,
            );
            let mut fourier =
                FourierLweBootstrapKey::new(small.lwe_dimension(), SIZE, DEGREE, base, levels);
            convert_standard_lwe_bootstrap_key_to_fourier(&key, &mut fourier);
            fourier
        };
        let standard = Bootstrap {
            switch: standard_switch,
            rotation: rotation(&standard_key, standard_gadget),
        };
        let bitwise =
            Bootstrap { switch: bitwise_switch, rotation: rotation(&bitwise_key, gadget(12, 3)) };
        let batched = Batched(rotation(&table_key, table_gadget));

        let mut grouped = |small: &LweSecretKeyOwned<u64>, (base, levels)| {
            [2, 3].map(LweBskGroupingFactor).map(|bits| {
                let key = par_allocate_and_generate_new_lwe_multi_bit_bootstrap_key(
                    small,
                    &large,
                    base,
                    levels,
                    bits,
                    TUniform::new(17),
                    NATIVE,
                    &mut noise,
                );
                let len = small.lwe_dimension();
                let mut fourier =
                    FourierLweMultiBitBootstrapKey::new(len, SIZE, DEGREE, base, levels, bits);
                convert_standard_lwe_multi_bit_bootstrap_key_to_fourier(&key, &mut fourier);
                MultiBit(fourier)
            })
        };
        let (multi_bit, standard_multi_bit) =
            (grouped(&table_key, table_gadget), grouped(&standard_key, standard_gadget));
        let packing = par_allocate_and_generate_new_circuit_bootstrap_lwe_pfpksk_list(
            &large.as_lwe_secret_key(),
            &large,
            DecompositionBaseLog(15),
            DecompositionLevelCount(2),
            TUniform::new(17),
            NATIVE,
            &mut noise,
        );
        let rotation = TfheRotation(
            GgswList::encrypt(GlweParams::TABLES, secret, &small_key(secret), 0).to_tfhe_key(),
        );
        Self { rotation, batched, multi_bit, standard, standard_multi_bit, bitwise, packing }
    }

    /// One key switch and one bootstrap for each nibble, which only find its top bit.
    pub(crate) fn top_bits(
        &self,
        way: Bare,
        nibbles: &[Ciphertext],
    ) -> Result<Vec<Ciphertext>, Error> {
        let half = Encoding::NIBBLE.unit() / 2;
        let table = PlaintextList::new(half.wrapping_neg(), PlaintextCount(DEGREE.0));
        let table = allocate_and_trivially_encrypt_new_glwe_ciphertext(SIZE, &table, NATIVE);
        let Bootstrap { switch, rotation } = &self.standard;
        let small = Vec::from_iter(nibbles.iter().map(|nibble| {
            let mut large = LweCiphertext::from_container(nibble.as_words().to_vec(), NATIVE);
            let mut small = LweCiphertext::new(0, switch.output_lwe_size(), NATIVE);
            lwe_ciphertext_plaintext_add_assign(&mut large, Plaintext(half));
            keyswitch_lwe_ciphertext(switch, &large, &mut small);
            small
        }));

        let mut signs = LweCiphertextList::new(0, LARGE, LweCiphertextCount(small.len()), NATIVE);
        match way {
            Bare::OneByOne => {
                for (small, mut sign) in small.iter().zip(signs.iter_mut()) {
                    programmable_bootstrap_lwe_ciphertext(small, &mut sign, &table, rotation);
                }
            }
            Bare::Batched => {
                let words = Vec::from_iter(small.iter().flat_map(|small| small.as_ref()).copied());
                let tables = table.as_ref().repeat(small.len());
                batch_programmable_bootstrap_lwe_ciphertext_mem_optimized(
                    &LweCiphertextList::from_container(words, switch.output_lwe_size(), NATIVE),
                    &mut signs,
                    &GlweCiphertextList::from_container(tables, SIZE, DEGREE, NATIVE),
                    rotation,
                    Fft::new(DEGREE).as_view(),
                    scratch().stack(),
                );
            }
            Bare::MultiBit(bits) => {
                let rotated = self.standard_multi_bit[bits - 2].rotate_by(table.as_ref(), &small);
                let rotated = GlweCiphertextList::from_container(rotated, SIZE, DEGREE, NATIVE);
                for (glwe, mut sign) in rotated.iter().zip(signs.iter_mut()) {
                    extract_lwe_sample_from_glwe_ciphertext(&glwe, &mut sign, MonomialDegree(0));
                }
            }
        }
        let top_bit = |mut sign: LweCiphertextMutView<'_, u64>| {
            lwe_ciphertext_plaintext_add_assign(&mut sign, Plaintext(half));
            Ciphertext::from_words(sign.as_ref().into(), Encoding::NIBBLE, nibbles[0].key_id())
        };
        signs.iter_mut().map(top_bit).collect()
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
        let mut buffers = scratch();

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
