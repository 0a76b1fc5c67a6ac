//! tfhe's own blind rotation, which the tests and the benchmark compare the kernel with.

use tfhe::core_crypto::prelude::*;

use super::{Rotate, Switched};

/// A bootstrap key for tfhe's `blind_rotate_assign`, which takes one ciphertext at a time.
pub(crate) struct TfheRotation(pub(crate) FourierLweBootstrapKeyOwned);

impl Rotate for TfheRotation {
    fn rotate(&self, table: &[u64], inputs: &[Switched]) -> Vec<u64> {
        let (degree, native) = (self.0.polynomial_size(), CiphertextModulus::new_native());
        let modulus = degree.to_blind_rotation_input_modulus_log();
        let mut outputs = table.repeat(inputs.len());
        for (output, input) in outputs.chunks_mut(table.len()).zip(inputs) {
            let input = lifted(input, modulus);
            let mut output = GlweCiphertext::from_container(output, degree, native);
            blind_rotate_assign(
                &lwe_ciphertext_modulus_switch(input, modulus),
                &mut output,
                &self.0,
            );
        }
        outputs
    }
}

/// The input as a ciphertext modulo 2^64, which tfhe's modulus switch brings back exactly.
pub(crate) fn lifted(input: &Switched, modulus: CiphertextModulusLog) -> LweCiphertextOwned<u64> {
    let words = input.mask.iter().chain([&input.body]).map(|&a| u64::from(a) << (64 - modulus.0));
    LweCiphertext::from_container(words.collect(), CiphertextModulus::new_native())
}
