//! tfhe's counterparts of the kernel's batches and of its several key bits a step, on one thread.

use oprf_transcipher::Ciphertext;
use oprf_transcipher::internal::{Rotate, Switched};
use tfhe::core_crypto::fft_impl::fft64::math::polynomial::FourierPolynomial;
use tfhe::core_crypto::prelude::*;

use crate::tfhe_reference::lifted;

pub(crate) const NATIVE: CiphertextModulus<u64> = CiphertextModulus::new_native();
pub(crate) const DEGREE: PolynomialSize = PolynomialSize(Ciphertext::DIMENSION);
pub(crate) const SIZE: GlweSize = GlweSize(2);

/// The rotation inside tfhe's batched bootstrap.
pub(crate) struct Batched(pub(crate) FourierLweBootstrapKeyOwned);

impl Rotate for Batched {
    fn rotate(&self, table: &[u64], inputs: &[Switched]) -> Vec<u64> {
        let (mut outputs, modulus) =
            (table.repeat(inputs.len()), DEGREE.to_blind_rotation_input_modulus_log());
        let inputs =
            inputs.iter().map(|x| lwe_ciphertext_modulus_switch(lifted(x, modulus), modulus));
        self.0.as_view().batch_blind_rotate_assign(
            GlweCiphertextList::from_container(&mut outputs[..], SIZE, DEGREE, NATIVE),
            &Vec::from_iter(inputs),
            Fft::new(DEGREE).as_view(),
            scratch().stack(),
        );
        outputs
    }
}

/// tfhe's multi-bit rotation.
///
/// Its own driver always spawns a second thread. This one calls the same two steps in turn, and
/// takes the whole batch through each part of the key while that is in the cache.
pub(crate) struct MultiBit(pub(crate) FourierLweMultiBitBootstrapKeyOwned);

impl MultiBit {
    /// As [`Rotate::rotate`], with tfhe's modulus switch.
    pub(crate) fn rotate_by(&self, table: &[u64], inputs: &[LweCiphertextOwned<u64>]) -> Vec<u64> {
        let (key, fft, mut scratch) = (&self.0, Fft::new(DEGREE), scratch());
        let switched = inputs.iter().map(|input| StandardMultiBitModulusSwitchedCt {
            input: input.as_view(),
            grouping_factor: key.grouping_factor(),
            log_modulus: DEGREE.to_blind_rotation_input_modulus_log(),
        });
        let table = GlweCiphertext::from_container(table.to_vec(), DEGREE, NATIVE);
        let mut rotations = Vec::from_iter(switched.map(|input| {
            let (mut glwe, body) = (table.clone(), input.switched_modulus_input_lwe_body());
            for mut poly in glwe.as_mut_polynomial_list().iter_mut() {
                polynomial_algorithms::polynomial_wrapping_monic_monomial_div_assign(
                    &mut poly,
                    MonomialDegree(body),
                );
            }
            (input, glwe)
        }));

        let (base, levels) = (key.decomposition_base_log(), key.decomposition_level_count());
        let mut sum = FourierGgswCiphertext::new(SIZE, DEGREE, base, levels);
        let (mut monomial, mut next) = (FourierPolynomial::new(DEGREE), table);
        let (ggsws, len) =
            (Vec::from_iter(key.ggsw_iter()), key.grouping_factor().ggsw_per_multi_bit_element().0);
        for (step, group) in ggsws.chunks(len).enumerate() {
            for (input, glwe) in &mut rotations {
                let (powers, fft) =
                    (input.switched_modulus_input_mask_per_group(step), fft.as_view());
                prepare_multi_bit_ggsw_mem_optimized(&mut sum, group, powers, &mut monomial, fft);
                next.as_mut().fill(0);
                add_external_product_assign_mem_optimized(
                    &mut next,
                    &sum,
                    glwe,
                    fft,
                    scratch.stack(),
                );
                std::mem::swap(glwe, &mut next);
            }
        }
        rotations.into_iter().flat_map(|(_, glwe)| glwe.into_container()).collect()
    }
}

impl Rotate for MultiBit {
    fn rotate(&self, table: &[u64], inputs: &[Switched]) -> Vec<u64> {
        let modulus = DEGREE.to_blind_rotation_input_modulus_log();
        self.rotate_by(table, &Vec::from_iter(inputs.iter().map(|x| lifted(x, modulus))))
    }
}

/// Working memory that is enough for any call in the benchmark.
pub(crate) fn scratch() -> ComputationBuffers {
    let mut buffers = ComputationBuffers::new();
    buffers.resize(1 << 23);
    buffers
}
