//! tfhe's external product, for work in which no two ciphertexts share a GGSW.

use tfhe::core_crypto::prelude::*;

use crate::glwe::GlweParams;

const NATIVE: CiphertextModulus<u64> = CiphertextModulus::new_native();

/// GGSW ciphertexts in tfhe's Fourier domain.
#[derive(Debug)]
pub(crate) struct FourierGgsws(pub(crate) FourierLweBootstrapKeyOwned);

impl FourierGgsws {
    /// `ggsw(index, words)` writes one: by level, most significant first, then by position.
    pub(crate) fn new(params: GlweParams, count: usize, ggsw: impl Fn(usize, &mut [u64])) -> Self {
        let (size, degree) = (GlweSize(params.rank + 1), params.polynomial_size());
        let base = DecompositionBaseLog(params.base_log as usize);
        let (levels, count) = (DecompositionLevelCount(params.levels), LweDimension(count));
        let mut standard = LweBootstrapKey::new(0, size, degree, base, levels, count, NATIVE);
        for (index, words) in standard.as_mut().chunks_mut(params.ggsw_len()).enumerate() {
            ggsw(index, words);
            // tfhe has the least significant level first.
            let level_len = words.len() / params.levels;
            for done in 0..params.levels - 1 {
                words[done * level_len..].rotate_right(level_len);
            }
        }
        let mut fourier = FourierLweBootstrapKey::new(count, size, degree, base, levels);
        convert_standard_lwe_bootstrap_key_to_fourier(&standard, &mut fourier);
        Self(fourier)
    }
}

/// One thread's working memory.
pub(crate) struct Multiplier {
    degree: PolynomialSize,
    fft: Fft,
    buffers: ComputationBuffers,
}

impl Multiplier {
    pub(crate) fn new(params: GlweParams) -> Self {
        let degree = params.polynomial_size();
        let fft = Fft::new(degree);
        let needed = add_external_product_assign_mem_optimized_requirement::<u64>(
            GlweSize(params.rank + 1),
            degree,
            fft.as_view(),
        );
        let mut buffers = ComputationBuffers::new();
        buffers.resize(needed.unaligned_bytes_required());
        Self { degree, fft, buffers }
    }

    /// Adds the product of a GLWE ciphertext and one of the GGSW ciphertexts.
    pub(crate) fn add_product(
        &mut self,
        sum: &mut [u64],
        list: &FourierGgsws,
        index: usize,
        glwe: &[u64],
    ) {
        add_external_product_assign_mem_optimized(
            &mut GlweCiphertext::from_container(sum, self.degree, NATIVE),
            &list.0.as_view().into_ggsw_iter().nth(index).expect("the list has this entry"),
            &GlweCiphertext::from_container(glwe, self.degree, NATIVE),
            self.fft.as_view(),
            self.buffers.stack(),
        );
    }

    pub(crate) fn product(&mut self, list: &FourierGgsws, index: usize, glwe: &[u64]) -> Vec<u64> {
        let mut product = vec![0; glwe.len()];
        self.add_product(&mut product, list, index, glwe);
        product
    }

    /// Replaces `kept` by `other` if the GGSW ciphertext holds 1.
    pub(crate) fn choose(
        &mut self,
        kept: &mut [u64],
        list: &FourierGgsws,
        index: usize,
        other: &mut [u64],
    ) {
        slice_algorithms::slice_wrapping_sub_assign(other, kept);
        self.add_product(kept, list, index, other);
    }
}
