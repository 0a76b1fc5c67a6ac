//! Blind rotation by tfhe itself, one ciphertext at a time.

use std::fmt;

use oprf_core::EvaluationKey;
use oprf_core::tfhe::KeyPart;
use oprf_core::tfhe::parameters::ACCUMULATOR;
use rayon::prelude::*;
use tfhe::core_crypto::algorithms::polynomial_algorithms::polynomial_wrapping_monic_monomial_mul;
use tfhe::core_crypto::prelude::*;

use super::bootstrap::BlindRotation;
use super::extraction::ORDER;

const GLWE_SIZE: GlweSize = GlweSize(ACCUMULATOR.rank + 1);
const DEGREE: PolynomialSize = PolynomialSize(ACCUMULATOR.degree);

pub(crate) struct TfheKey(FourierLweBootstrapKeyOwned);

impl TfheKey {
    pub(crate) fn new(key: &EvaluationKey, part: KeyPart) -> Self {
        let (secret, gadget) = part.payload().expect("a bootstrap key encrypts a secret");
        let bits = LweDimension(secret.shape().dimension());
        let base = DecompositionBaseLog(gadget.base_bits as usize);
        let levels = DecompositionLevelCount(gadget.levels);
        let standard = LweBootstrapKey::from_container(
            least_significant_first(key, part),
            GLWE_SIZE,
            DEGREE,
            base,
            levels,
            CiphertextModulus::new_native(),
        );
        let mut fourier = FourierLweBootstrapKey::new(bits, GLWE_SIZE, DEGREE, base, levels);
        par_convert_standard_lwe_bootstrap_key_to_fourier(&standard, &mut fourier);
        Self(fourier)
    }

    /// tfhe's loop has a fixed order, so this one is made of its external products.
    fn rotate_in_order(
        &self,
        accumulator: &mut GlweCiphertext<&mut [u64]>,
        exponents: &[u16],
        order: &[usize],
    ) {
        let ggsws: Vec<_> = self.0.as_view().into_ggsw_iter().collect();
        let fft = Fft::new(DEGREE);
        let mut buffers = ComputationBuffers::new();
        let stack = add_external_product_assign_mem_optimized_requirement::<u64>(
            GLWE_SIZE,
            DEGREE,
            fft.as_view(),
        );
        buffers.resize(stack.unaligned_bytes_required());
        let mut difference =
            GlweCiphertext::new(0, GLWE_SIZE, DEGREE, CiphertextModulus::new_native());
        for &bit in order {
            for (mut rotated, poly) in difference
                .as_mut_polynomial_list()
                .iter_mut()
                .zip(accumulator.as_polynomial_list().iter())
            {
                polynomial_wrapping_monic_monomial_mul(
                    &mut rotated,
                    &poly,
                    MonomialDegree(exponents[bit].into()),
                );
            }
            glwe_ciphertext_sub_assign(&mut difference, accumulator);
            add_external_product_assign_mem_optimized(
                accumulator,
                &ggsws[bit],
                &difference,
                fft.as_view(),
                buffers.stack(),
            );
        }
    }
}

impl BlindRotation for TfheKey {
    fn rotate(&self, accumulators: &mut [u64], exponents: &[u16], order: Option<&[usize]>) {
        let exponents = exponents.par_chunks(self.0.input_lwe_dimension().0);
        accumulators.par_chunks_mut(ACCUMULATOR.ciphertext_len()).zip(exponents).for_each(
            |(words, exponents)| {
                let mut accumulator =
                    GlweCiphertext::from_container(words, DEGREE, CiphertextModulus::new_native());
                match order {
                    Some(order) => self.rotate_in_order(&mut accumulator, exponents, order),
                    None => blind_rotate_assign(&MaskOnly(exponents), &mut accumulator, &self.0),
                }
            },
        );
    }

    fn memory(&self) -> usize {
        size_of_val(self.0.as_view().data())
    }
}

impl fmt::Debug for TfheKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("TfheKey")
    }
}

/// A part's ciphertexts with each bit's levels reversed, which is how tfhe orders them.
pub(crate) fn least_significant_first(key: &EvaluationKey, part: KeyPart) -> Vec<u64> {
    let levels = part.payload().map_or(1, |(_, gadget)| gadget.levels);
    let mut words = vec![0; part.rows() * part.shape().ciphertext_len()];
    let level_len = part.rows_per_level() * part.shape().ciphertext_len();
    words.par_chunks_mut(level_len).enumerate().for_each(|(index, words)| {
        let reversed = index - index % levels + (levels - 1 - index % levels);
        key.ciphertexts(part, reversed * part.rows_per_level(), words);
    });
    words
}

/// A switched ciphertext whose body is left for the caller to apply.
struct MaskOnly<'a>(&'a [u16]);

impl ModulusSwitchedLweCiphertext<usize> for MaskOnly<'_> {
    fn log_modulus(&self) -> CiphertextModulusLog {
        CiphertextModulusLog(ORDER.ilog2() as usize)
    }

    fn lwe_dimension(&self) -> LweDimension {
        LweDimension(self.0.len())
    }

    fn body(&self) -> usize {
        0
    }

    fn mask(&self) -> impl ExactSizeIterator<Item = usize> + '_ {
        self.0.iter().map(|&exponent| exponent.into())
    }
}
