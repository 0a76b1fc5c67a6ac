//! Steps 1 and 4: the PRF's two matrices, whose reductions mod 2 and mod 3 the torus does for free.

use std::sync::LazyLock;

use oprf_core::Seed;
use oprf_core::prf::{ENCODED_BITS, HIDDEN_BITS, OUTPUT_CODE, TagKey};
use oprf_core::tfhe::parameters::{ACCUMULATOR, INPUT};
use oprf_core::tfhe::{EncryptedInput, Label};
use oprf_kernel::{Backend, WordMatrix, bits};
use zeroize::Zeroizing;

use super::Ciphertexts;

/// A_t·(y, 1), each term under a random sign so that a client cannot line its noise up.
pub(crate) fn apply_key(
    backend: Backend,
    key: &TagKey,
    input: &EncryptedInput,
    signs: &Seed,
) -> Ciphertexts<u32> {
    let ciphertexts =
        WordMatrix::new(backend, ENCODED_BITS, INPUT.ciphertext_len(), |row, words| {
            let (mask, body) =
                words.split_first_chunk_mut().expect("a row holds a mask and a body");
            input.mask(row, mask);
            body[0] = input.body(row);
            words.iter_mut().for_each(|word| *word <<= u64::BITS - INPUT.modulus_bits);
        });

    let mut weights = Zeroizing::new(vec![0_i8; HIDDEN_BITS * ENCODED_BITS]);
    let mut negative = Zeroizing::new([0; ENCODED_BITS / 8]);
    for (index, (weights, row)) in weights.chunks_mut(ENCODED_BITS).zip(key.rows()).enumerate() {
        signs.fill(Label::Fresh, index, negative.as_mut_slice());
        for (column, weight) in weights.iter_mut().enumerate() {
            let sign = 1 - 2 * bits::bit(negative.as_slice(), column) as i8;
            *weight = sign * bits::bit(row, column) as i8;
        }
    }

    let mut sums = Zeroizing::new(ciphertexts.multiply(&weights));
    for (sum, row) in sums.chunks_mut(INPUT.ciphertext_len()).zip(key.rows()) {
        sum[INPUT.dimension()] ^= u32::from(bits::bit(row, ENCODED_BITS)) << (u32::BITS - 1);
    }
    sums
}

/// G_out·w, with -1 for 2. The key switch reads only 15 bits of the result, so 32 are plenty.
pub(crate) fn apply_output_code(backend: Backend, hidden: &[u64]) -> Ciphertexts<u32> {
    static WEIGHTS: LazyLock<Vec<i8>> = LazyLock::new(|| {
        OUTPUT_CODE.as_flattened().iter().map(|&trit| [0, 1, -1][usize::from(trit)]).collect()
    });
    let len = ACCUMULATOR.dimension() + 1;
    let ciphertexts = WordMatrix::new(backend, HIDDEN_BITS, len, |row, words| {
        words.copy_from_slice(&hidden[row * len..][..len]);
    });
    Zeroizing::new(Zeroizing::new(ciphertexts).multiply(&WEIGHTS))
}
